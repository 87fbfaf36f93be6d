//! Names of objects, and fingerprints of values.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

/// A namespace, or "" for all: what one watch covers.
pub type Scope = Arc<str>;

/// A namespace and a name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(Arc<str>);

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self([namespace, name].join("/").into())
    }

    pub fn namespace(&self) -> &str {
        self.0.split_once('/').unwrap_or_default().0
    }

    pub fn name(&self) -> &str {
        self.0.split_once('/').unwrap_or_default().1
    }

    pub fn is_in(&self, scope: &str) -> bool {
        scope.is_empty() || scope == self.namespace()
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// Stands for a value in memory. It differs between builds, so it is never stored.
pub fn fingerprint(value: &(impl Hash + ?Sized)) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The first digits of a text's SHA-1, for what is stored.
pub fn digest(text: &str, digits: usize) -> String {
    let mut digest = sha1_smol::Sha1::from(text).digest().to_string();
    digest.truncate(digits);
    digest
}
