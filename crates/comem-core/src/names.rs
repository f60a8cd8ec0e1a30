//! Names of topics, teams and agents, and the patterns that match topics.

use std::{fmt, str::FromStr};

use unicode_normalization::UnicodeNormalization;

use crate::limits;

/// A name that cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NameError {
    /// Nothing but white space.
    #[error("a name cannot be empty")]
    Empty,
    /// Longer than [`limits::NAME`].
    #[error("a name of {0} bytes is over the limit of {max}; choose a shorter one", max = limits::NAME)]
    TooLong(usize),
    /// Holds a separator, a wildcard or a control character.
    #[error(
        "the name {name:?} holds {found:?}; leave out slashes, commas, stars and control characters"
    )]
    Forbidden {
        /// The name as given.
        name: String,
        /// The first character that is not allowed.
        found: char,
    },
}

/// Brings a name that a user typed into its one stored form: trimmed, case-folded and NFC.
pub fn fold_name(name: &str) -> Result<String, NameError> {
    let name = name.trim();
    let folded = if name.is_ascii() {
        name.to_ascii_lowercase()
    } else {
        caseless::default_case_fold_str(&name.nfd().collect::<String>()).nfc().collect()
    };
    check_name(&folded)?;
    Ok(folded)
}

/// The rules for a name in a record. They leave folding out, which changes with the Unicode
/// version, so that nodes of any age agree on which records are well formed.
pub(crate) fn check_name(name: &str) -> Result<(), NameError> {
    if name.is_empty() {
        return Err(NameError::Empty);
    }
    if name.len() > limits::NAME {
        return Err(NameError::TooLong(name.len()));
    }
    let forbidden = |c: &char| {
        c.is_control()
            || matches!(c, '/' | '*' | ',' | '，' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    match name.chars().find(forbidden) {
        Some(found) => Err(NameError::Forbidden { name: name.to_owned(), found }),
        None => Ok(()),
    }
}

/// `wished` if it is free, or else the first free one of `wished-2`, `wished-3` and so on, cut to fit the limit.
pub(crate) fn free_name(wished: &str, is_free: impl Fn(&str) -> bool) -> String {
    const ROOM_FOR_NUMBER: usize = 8;
    let stem = &wished[..wished.floor_char_boundary(limits::NAME - ROOM_FOR_NUMBER)];
    let numbered = (2u32..).map(|number| format!("{stem}-{number}"));
    std::iter::once(wished.to_owned())
        .chain(numbered)
        .find(|name| is_free(name))
        .unwrap_or_default()
}

/// A topic's name within its team. Parsing folds it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Topic(String);

impl Topic {
    pub(crate) fn from_wire(name: String) -> Result<Self, NameError> {
        check_name(&name).map(|()| Self(name))
    }

    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Topic {
    type Err = NameError;

    fn from_str(name: &str) -> Result<Self, NameError> {
        fold_name(name).map(Self)
    }
}

impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// `name`, `prefix*` or `*`. Parsing folds it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pattern {
    stem: String,
    is_prefix: bool,
}

impl Pattern {
    /// `*`.
    pub fn all() -> Self {
        Self { stem: String::new(), is_prefix: true }
    }

    pub(crate) fn from_wire(text: &str) -> Result<Self, NameError> {
        Self::read(text, |stem| check_name(stem).map(|()| stem.to_owned()))
    }

    fn read(
        text: &str,
        stem: impl Fn(&str) -> Result<String, NameError>,
    ) -> Result<Self, NameError> {
        match text.strip_suffix('*') {
            Some("") => Ok(Self::all()),
            Some(prefix) => Ok(Self { stem: stem(prefix)?, is_prefix: true }),
            None => Ok(Self { stem: stem(text)?, is_prefix: false }),
        }
    }

    /// Whether the topic is one of this pattern's.
    pub fn matches(&self, topic: &Topic) -> bool {
        if self.is_prefix { topic.0.starts_with(&self.stem) } else { topic.0 == self.stem }
    }

    /// Whether every topic of `other` is one of this pattern's.
    pub fn covers(&self, other: &Self) -> bool {
        if self.is_prefix { other.stem.starts_with(&self.stem) } else { self == other }
    }
}

impl FromStr for Pattern {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        Self::read(text.trim(), fold_name)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.stem, if self.is_prefix { "*" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_fold_case_and_composition() {
        assert_eq!(fold_name(" Cafe\u{301} ").unwrap(), fold_name("CAFÉ").unwrap());
        assert_eq!(fold_name("部署").unwrap(), "部署");
        for bad in ["", "a/b", "a*", "a,b", "a\u{1b}[2J", &"x".repeat(129)] {
            assert!(fold_name(bad).is_err(), "{bad:?}");
        }
    }

    #[test]
    fn a_plain_pattern_matches_one_topic_only() {
        let matches = |pattern: &str, topic: &str| {
            pattern.parse::<Pattern>().unwrap().matches(&topic.parse().unwrap())
        };
        assert!(matches("proj", "Proj") && matches("proj*", "proj2") && matches("*", "x"));
        assert!(
            !matches("proj", "proj2")
                && !matches("proj", "proj-secret")
                && !matches("proj*", "pro")
        );
    }
}
