//! One type per kind of id.

use std::{borrow::Borrow, fmt, ops::Deref};

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(CompactString);

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl Deref for $name {
            type Target = str;
            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }
    };
}

text_id! {
    /// Ids are text: `0017` is not `17`.
    ProductId
}
text_id! {
    /// The empty id stands for the whole shop, in stock feeds that name no store.
    StoreId
}

/// Counts committed writes. Replicas at the same revision give the same answers.
pub type Revision = i64;

/// Numbers the stored models of both tasks in one series.
pub type ModelVersion = i32;

/// A collision-resistant digest of a list of values.
pub type Digest = [u8; 16];

pub fn digest(parts: &[&[u8]]) -> Digest {
    let mut hasher = Sha256::new();
    for part in parts {
        // The length keeps ("ab", "c") apart from ("a", "bc").
        hasher.update((part.len() as u32).to_le_bytes());
        hasher.update(part);
    }
    *hasher.finalize().first_chunk().expect("SHA-256 is longer than a digest")
}

/// Like [`digest`], for uses that can bear a rare collision. It is the same in every release.
pub fn short_digest(parts: &[&[u8]]) -> u64 {
    u128::from_le_bytes(digest(parts)) as u64
}

/// A shopper as Standin knows them: a keyed hash of the shop's id, which itself is never stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ShopperKey(pub Digest);

/// The installation's secret, which turns user ids into [`ShopperKey`]s.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct ShopperSecret(pub Digest);

impl ShopperSecret {
    /// An e-mail address names the same shopper in any case.
    pub fn key(&self, user_id: &str) -> ShopperKey {
        let lowered = user_id.contains('@').then(|| user_id.to_lowercase());
        ShopperKey(digest(&[&self.0, lowered.as_deref().unwrap_or(user_id).as_bytes()]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_addresses_ignore_case() {
        let secret = ShopperSecret([1; 16]);
        assert_eq!(secret.key("Ann@Example.com"), secret.key("ann@example.com"));
        assert_ne!(secret.key("Ann"), secret.key("ann"));
        assert_ne!(secret.key("ann"), ShopperSecret([2; 16]).key("ann"));
    }

    #[test]
    fn a_digest_keeps_its_parts_apart() {
        assert_ne!(digest(&[b"ab", b"c"]), digest(&[b"a", b"bc"]));
    }
}
