//! Refusing writes that hold an API key, a token or a private key.

mod rules;

use std::sync::LazyLock;

use comem_client::ApiError;
use comem_core::{Patch, field};
use regex::bytes::Captures;
use secrets_scanner::entropy::shannon_entropy_bytes;

use self::rules::{Pattern, RULES, Rule};

const MIN_SECRET_BYTES: usize = 8;
/// A shorter run of hex digits is an abbreviated hash, whatever stands before it.
const MIN_HEX_SECRET_BYTES: usize = 32;
/// How far before a value its name is looked for.
const NAME_BYTES: usize = 48;

static NAMES_A_SECRET: LazyLock<Pattern> = LazyLock::new(|| {
    Pattern::new(
        r#"(?i)(?:(?:(?:api|access|secret|private)[ _-]?key|token|secret|passw(?:or)?d|密钥|令牌|密码)["'`]?\s*(?:[:=>]+|is:?|是|为|：)|bearer|\bsk-)\s*["'`]?$"#,
    )
});

/// Refuses the patch if any of its texts holds a secret. The error names the kind, never the secret.
pub fn check(patch: &Patch, key: Option<&str>) -> Result<(), ApiError> {
    let refuse = |place: &str, text: &str| match find(text) {
        None => Ok(()),
        Some((kind, at)) => {
            let line = text.as_bytes()[..at].iter().filter(|byte| **byte == b'\n').count() + 1;
            let line = if line > 1 { format!(", line {line},") } else { String::new() };
            Err(ApiError::invalid(format!(
                "the {place}{line} seems to hold a secret ({kind}), which others would receive; \
                 leave it out, write to the team `private`, or pass --allow-secret"
            )))
        }
    };
    refuse("key", key.unwrap_or_default())?;
    refuse("appended text", patch.append.as_deref().unwrap_or_default())?;
    for (name, value) in
        patch.fields.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)))
    {
        let text = match value {
            // Nested `meta` is stored as JSON.
            comem_core::Value::Data(json) => std::str::from_utf8(json).unwrap_or_default(),
            other => other.as_str().unwrap_or_default(),
        };
        if let Some(tag) = name.strip_prefix(field::TAG) {
            refuse("tag", tag)?;
        } else if let Some(name) = name.strip_prefix(field::META) {
            refuse("meta", &format!("{name}={text}"))?;
        } else {
            refuse(if name.contains('/') { "text" } else { name }, text)?;
        }
    }
    Ok(())
}

/// The kind and place of a secret in the text.
fn find(text: &str) -> Option<(&'static str, usize)> {
    // Most texts end here, without the rules ever being read.
    if is_wordy(text.as_bytes()) {
        return None;
    }
    let lower = text.to_ascii_lowercase();
    let mut rules =
        RULES.iter().filter(|rule| rule.keywords.iter().any(|keyword| lower.contains(keyword)));
    rules.find_map(|rule| {
        let mut matches = rule.pattern.regex()?.captures_iter(text.as_bytes());
        Some((
            rule.kind.as_str(),
            matches.find_map(|found| confirm(rule, text.as_bytes(), &found))?,
        ))
    })
}

/// Where the secret starts, unless the match is a placeholder, a name, a hash or a UUID.
fn confirm(rule: &Rule, text: &[u8], found: &Captures) -> Option<usize> {
    let whole = found.get(0)?;
    let first_group = || found.iter().skip(1).flatten().find(|group| !group.is_empty());
    let place = rule.group.map_or_else(first_group, |group| found.get(group)).unwrap_or(whole);
    let secret = place.as_bytes().strip_suffix(b".").unwrap_or(place.as_bytes());
    let lower = String::from_utf8_lossy(secret).to_ascii_lowercase();
    let is_named =
        || NAMES_A_SECRET.is_match(&text[place.start().saturating_sub(NAME_BYTES)..place.start()]);
    let is_hex = secret.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-');
    let is_harmless = secret.len() < MIN_SECRET_BYTES
        || is_wordy(secret)
        || secret.iter().any(|byte| b"$<{".contains(byte))
        || shannon_entropy_bytes(secret) < rule.min_entropy
        || (is_hex && !(secret.len() >= MIN_HEX_SECRET_BYTES && is_named()))
        || rule.exceptions.secrets.iter().any(|pattern| pattern.is_match(secret))
        || rule.exceptions.matches.iter().any(|pattern| pattern.is_match(whole.as_bytes()))
        || rule.exceptions.stopwords.iter().any(|word| lower.contains(word));
    (!is_harmless).then_some(place.start())
}

/// Whether every run of letters and digits could be a word, a number or a short code such as `v2`.
fn is_wordy(text: &[u8]) -> bool {
    const CODE: usize = 6;
    const NUMBER: usize = 10;
    const WORD: usize = 15;
    text.split(|byte| !byte.is_ascii_alphanumeric()).all(|run| {
        run.len() <= CODE
            || (run.len() <= NUMBER && run.iter().all(u8::is_ascii_digit))
            || (run.len() <= WORD && run.iter().all(u8::is_ascii_alphabetic))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Secrets are made up at run time, so that no scanner takes this file for a leak.
    fn random(seed: u64, length: usize) -> String {
        let mut rng = fastrand::Rng::with_seed(seed);
        (0..length).map(|at| if at == 3 { '7' } else { rng.alphanumeric() }).collect()
    }

    fn hex(seed: u64, length: usize) -> String {
        let mut rng = fastrand::Rng::with_seed(seed);
        (0..length).map(|_| rng.digit(16)).collect()
    }

    #[test]
    fn every_rule_compiles_and_the_generic_one_has_its_exceptions() {
        assert!(RULES.len() > 250, "only {} rules were read", RULES.len());
        for rule in RULES.iter() {
            let patterns = rule.exceptions.secrets.iter().chain(&rule.exceptions.matches);
            assert!(
                patterns.chain([&rule.pattern]).all(|it| it.regex().is_some()),
                "{}",
                rule.kind
            );
        }
        assert!(NAMES_A_SECRET.regex().is_some());
        assert!(RULES.last().unwrap().exceptions.stopwords.len() > 1000);
    }

    #[test]
    fn secrets_are_found_in_prose_of_any_script() {
        let secrets = [
            ("GitHub personal access token", format!("ghp_{}", random(1, 36))),
            ("AWS access", format!("AKIA{}", random(2, 16).to_uppercase())),
            ("Anthropic API key", format!("sk-ant-api03-{}AA", random(3, 93))),
            ("OpenAI", format!("sk-proj-{}", random(4, 48))),
            ("DeepSeek", format!("sk-{}", hex(4, 32))),
            ("Groq", format!("gsk_{}", random(5, 52))),
            ("stripe", format!("sk_live_{}", random(6, 24))),
            ("Slack bot token", format!("xoxb-{0}-{0}-{1}", "283746501928", random(7, 24))),
            ("JWT", format!("eyJ{}.eyJ{}.{}", random(8, 30), random(9, 40), random(10, 43))),
            ("private key", format!("-----BEGIN RSA {0} KEY-----\n{1}", "PRIVATE", random(11, 64))),
            ("bearer token", format!("Authorization: Bearer {}", random(12, 40))),
            ("password in a URL", format!("postgres://app:{}@db.example/app", random(13, 18))),
            ("generic API key", format!("SERVICE_API_KEY={}", hex(14, 40))),
            ("generic API key", format!("the token is {}", random(15, 32))),
        ];
        for (kind, secret) in secrets {
            for text in
                [secret.clone(), format!("Use {secret}, then deploy."), format!("请用{secret}。")]
            {
                let found = find(&text).map(|(kind, _)| kind);
                assert!(found.is_some_and(|found| found.contains(kind)), "{text}: {found:?}");
            }
        }
    }

    #[test]
    fn hashes_ids_and_placeholders_pass() {
        let (commit, uuid) =
            (hex(1, 40), [8, 4, 4, 4, 12].map(|length| hex(length as u64, length)).join("-"));
        for text in [
            format!("Fixed the auth token refresh in commit {commit}."),
            format!("api commit: {commit}"),
            format!("sourcegraph indexed {commit}"),
            format!("idempotency key: {uuid}"),
            format!("cache key = {}", hex(2, 64)),
            "export OPENAI_API_KEY=sk-your-own-key-goes-right-here".into(),
            format!("GITHUB_TOKEN=ghp_{}", "x".repeat(36)),
            "curl -H 'Authorization: Bearer $DEPLOYMENT_TOKEN' https://example.com".into(),
            "postgres://user:password@localhost:5432/AnExampleDatabase".into(),
            "key: AbstractSingletonProxyFactoryBean".into(),
            format!("ssh-ed25519 AAAAC3NzaC1lZDI1NTE5{} li@laptop", random(3, 48)),
            "A file that starts with -----BEGIN PRIVATE KEY----- is PKCS8v1234".into(),
        ] {
            assert_eq!(find(&text), None, "{text}");
        }
    }
}
