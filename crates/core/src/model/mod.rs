//! Trained models as plain values, and the format in which they are stored.

mod links;
mod substitutes;

pub use links::*;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use strum::{Display, EnumString, IntoStaticStr};
pub use substitutes::*;

use crate::{Matrix, Revision, ShopperKey, Snapshot};

/// Raise it with any change to the layout or meaning of a stored value, and convert the older ones in `from_bytes`.
const FORMAT_VERSION: u32 = 1;

/// The exit code of a command that stored a model, but did not activate it because it failed its checks.
pub const EXIT_NOT_ACTIVATED: u8 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, Serialize, clap::ValueEnum)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Task {
    /// What to offer in place of a product
    Substitutes,
    /// How likely a shopper is to buy a product
    Links,
}

impl Task {
    pub const ALL: [Self; 2] = [Self::Substitutes, Self::Links];
}

#[derive(Serialize, Deserialize)]
pub enum Model {
    Substitutes(Box<SubstituteModel>),
    Links(Box<LinkModel>),
}

impl Model {
    pub fn task(&self) -> Task {
        match self {
            Self::Substitutes(_) => Task::Substitutes,
            Self::Links(_) => Task::Links,
        }
    }
}

/// A training's result, ready to publish.
#[derive(Serialize, Deserialize)]
pub struct Trained {
    pub model: Model,
    pub revision: Revision,
    /// Settings, data counts and held-out figures, as JSON.
    pub report: String,
    /// Why the model should not go live unforced.
    pub objections: Vec<String>,
    /// Only for the published link models. They are stored apart from the model, so that an erasure can delete them.
    pub shopper_vectors: Vec<(ShopperKey, Vec<f32>)>,
}

/// A small dense network with ReLU between its layers and one output.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Mlp {
    pub layers: Vec<Dense>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dense {
    /// `[inputs, outputs]`
    pub weights: Matrix,
    pub bias: Vec<f32>,
}

#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    #[error("it is not a Standin {0}")]
    Foreign(&'static str),
    #[error("it has format {0}, and this release reads format {FORMAT_VERSION}. Upgrade Standin")]
    Newer(u32),
    #[error("it is cut short or damaged")]
    Damaged,
}

/// A value that outlives the process: its name, the format version, the content and a checksum.
pub trait Stored: Serialize + DeserializeOwned {
    const NAME: &str;

    fn to_bytes(&self) -> Vec<u8> {
        let header = [b"standin ", Self::NAME.as_bytes(), &FORMAT_VERSION.to_le_bytes()].concat();
        let mut bytes = postcard::to_extend(self, header).expect("plain values can be encoded");
        bytes.extend(crate::digest(&[&bytes]));
        bytes
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        let named = bytes.strip_prefix(b"standin ").and_then(|rest| rest.strip_prefix(Self::NAME.as_bytes()));
        let (version, rest) = named.and_then(<[u8]>::split_first_chunk).ok_or(FormatError::Foreign(Self::NAME))?;
        let (content, checksum) = rest.split_last_chunk().ok_or(FormatError::Damaged)?;
        match u32::from_le_bytes(*version) {
            FORMAT_VERSION if crate::digest(&[&bytes[..bytes.len() - checksum.len()]]) == *checksum => {
                postcard::from_bytes(content).map_err(|_| FormatError::Damaged)
            }
            ..=FORMAT_VERSION => Err(FormatError::Damaged),
            newer => Err(FormatError::Newer(newer)),
        }
    }
}

impl Stored for Model {
    const NAME: &str = "model";
}

impl Stored for Vec<Trained> {
    const NAME: &str = "file of models";
}

impl Stored for Snapshot {
    const NAME: &str = "snapshot";
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damaged_foreign_and_newer_bytes_are_told_apart() {
        let mut bytes = Snapshot { revision: 7, ..Snapshot::default() }.to_bytes();
        assert_eq!(Snapshot::from_bytes(&bytes).unwrap().revision, 7);
        assert!(matches!(Model::from_bytes(&bytes), Err(FormatError::Foreign("model"))));
        assert!(matches!(Snapshot::from_bytes(&bytes[..bytes.len() - 1]), Err(FormatError::Damaged)));
        bytes["standin snapshot".len()] = 2;
        assert!(matches!(Snapshot::from_bytes(&bytes), Err(FormatError::Newer(2))));
    }
}
