//! Passes, by which a relay knows the holder of an invite that it has never seen.

use std::time::{Duration, SystemTime};

use libp2p::PeerId;
use libp2p::identity::{PublicKey, ed25519};
use prost::Message;

use crate::wire;

const DOMAIN: &[u8] = b"comem relay pass v1";

fn signed_bytes(expires: u64) -> Vec<u8> {
    [DOMAIN, &expires.to_be_bytes()].concat()
}

pub(crate) fn issue(keypair: &ed25519::Keypair, expires: u64) -> Vec<u8> {
    let issuer = keypair.public().to_bytes().to_vec();
    wire::Pass { issuer, expires, signature: keypair.sign(&signed_bytes(expires)) }.encode_to_vec()
}

/// Who issued a pass, if it is genuine and has not expired.
pub(crate) fn issuer(pass: &[u8], now: SystemTime) -> Option<PeerId> {
    let pass = wire::Pass::decode(pass).ok()?;
    let key = ed25519::PublicKey::try_from_bytes(&pass.issuer).ok()?;
    let current =
        now.duration_since(SystemTime::UNIX_EPOCH).ok()? < Duration::from_secs(pass.expires);
    (current && key.verify(&signed_bytes(pass.expires), &pass.signature))
        .then(|| PublicKey::from(key).to_peer_id())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_holds_until_it_expires_and_cannot_be_extended() {
        let keypair = ed25519::Keypair::generate();
        let at = |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
        let pass = issue(&keypair, 100);
        assert_eq!(issuer(&pass, at(99)), Some(PublicKey::from(keypair.public()).to_peer_id()));
        assert_eq!(issuer(&pass, at(100)), None);

        let extended = wire::Pass { expires: 200, ..wire::Pass::decode(&*pass).unwrap() };
        assert_eq!(issuer(&extended.encode_to_vec(), at(150)), None);
    }
}
