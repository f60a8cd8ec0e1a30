//! Checks that keep other sites' pages, and clients without the token, away from a TCP port.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};
use comem_client::{ApiError, ErrorCode};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::api::server::LocalAddress;

/// Refuses a request from a page of another origin, or made to a host name that is not this machine's.
///
/// A page can point a name of its own at loopback, so names other than `localhost` pass only if they are in `hosts`.
pub fn check_site(request: &Request, hosts: &[String]) -> Result<(), ApiError> {
    let local = request.extensions().get::<LocalAddress>().map(|local| local.0.ip().to_canonical());
    let mut given = request.headers().get_all(header::HOST).iter();
    let host = given.next().filter(|_| given.next().is_none()).and_then(|host| host.to_str().ok());
    let Some(host) = host.filter(|host| is_own_host(host, local, hosts)) else {
        return Err(ApiError::forbidden(
            "the request's Host is not this node's; use its address, or add the name to the setting http.hosts",
        ));
    };
    let is_own = |origin: &str| {
        origin.split_once("://").is_some_and(|(_, site)| site.eq_ignore_ascii_case(host))
    };
    if request
        .headers()
        .get_all(header::ORIGIN)
        .iter()
        .all(|origin| origin.to_str().is_ok_and(is_own))
    {
        Ok(())
    } else {
        Err(ApiError::forbidden(
            "pages of another origin may not use this node; call it from a program instead",
        ))
    }
}

fn is_own_host(host: &str, local: Option<IpAddr>, hosts: &[String]) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host();
    let address = name.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>();
    let listed =
        |allowed: &String| allowed.eq_ignore_ascii_case(name) || allowed.eq_ignore_ascii_case(host);
    !host.contains('@')
        && (name.eq_ignore_ascii_case("localhost")
            || address.is_ok_and(|address| address.is_loopback() || Some(address) == local)
            || hosts.iter().any(listed))
}

/// The token of an `Authorization: Bearer` header.
pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// Compares in a time that tells nothing of the secret, not even its length.
pub fn same_secret(given: &str, secret: &str) -> bool {
    Sha256::digest(given).as_slice().ct_eq(Sha256::digest(secret).as_slice()).into()
}

pub(super) fn check_token(request: &Request, token: &str) -> Result<(), ApiError> {
    let given = bearer(request.headers()).map(str::to_owned).or_else(|| websocket_token(request));
    if given.is_some_and(|given| same_secret(&given, token)) {
        return Ok(());
    }
    let message = "send `Authorization: Bearer TOKEN`, with the token that `comem config get http.token` prints";
    Err(ApiError::new(ErrorCode::Unauthorized, message))
}

/// The standard WebSocket interface cannot set headers, so that one route takes the token in its query too.
fn websocket_token(request: &Request) -> Option<String> {
    let query = request.uri().query().filter(|_| request.uri().path() == super::websocket::PATH)?;
    let pairs: Vec<(String, String)> = serde_urlencoded::from_str(query).ok()?;
    pairs.into_iter().find_map(|(name, value)| (name == "token").then_some(value))
}
