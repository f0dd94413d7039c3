//! How a value is written to the database or to a file, and how each released format is read.

use serde::{Serialize, de::DeserializeOwned};

use super::{Model, Trained, format_1};
use crate::{Snapshot, digest};

/// Raise it with any change to a stored value's layout, and convert the older ones as `format_1` does.
const FORMAT_VERSION: u32 = 2;

#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    #[error("it is not a Standin {0}")]
    Foreign(&'static str),
    #[error("it has format {0}, and this release reads formats up to {FORMAT_VERSION}. Upgrade Standin")]
    Newer(u32),
    #[error("it is cut short or damaged")]
    Damaged,
}

impl From<postcard::Error> for FormatError {
    fn from(_: postcard::Error) -> Self {
        Self::Damaged
    }
}

/// A value that outlives the process: its name, the format version, the content and a checksum.
pub trait Stored: Serialize + DeserializeOwned {
    const NAME: &str;

    fn from_format_1(content: &[u8]) -> postcard::Result<Self>;

    fn to_bytes(&self) -> Vec<u8> {
        let header = [b"standin ", Self::NAME.as_bytes(), &FORMAT_VERSION.to_le_bytes()].concat();
        let mut bytes = postcard::to_extend(self, header).expect("plain values can be encoded");
        bytes.extend(digest(&[&bytes]));
        bytes
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        let named = bytes.strip_prefix(b"standin ").and_then(|rest| rest.strip_prefix(Self::NAME.as_bytes()));
        let (version, rest) = named.and_then(<[u8]>::split_first_chunk).ok_or(FormatError::Foreign(Self::NAME))?;
        let (content, checksum) = rest.split_last_chunk().ok_or(FormatError::Damaged)?;
        let is_whole = digest(&[&bytes[..bytes.len() - checksum.len()]]) == *checksum;
        match u32::from_le_bytes(*version) {
            1 if is_whole => Ok(Self::from_format_1(content)?),
            FORMAT_VERSION if is_whole => Ok(postcard::from_bytes(content)?),
            ..=FORMAT_VERSION => Err(FormatError::Damaged),
            newer => Err(FormatError::Newer(newer)),
        }
    }
}

impl Stored for Model {
    const NAME: &str = "model";

    fn from_format_1(content: &[u8]) -> postcard::Result<Self> {
        postcard::from_bytes::<format_1::ModelV1>(content)?.convert()
    }
}

impl Stored for Vec<Trained> {
    const NAME: &str = "file of models";

    fn from_format_1(content: &[u8]) -> postcard::Result<Self> {
        let models: Vec<format_1::TrainedV1> = postcard::from_bytes(content)?;
        models.into_iter().map(format_1::TrainedV1::convert).collect()
    }
}

impl Stored for Snapshot {
    const NAME: &str = "snapshot";

    fn from_format_1(content: &[u8]) -> postcard::Result<Self> {
        postcard::from_bytes(content).map(format_1::SnapshotV1::convert)
    }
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
        bytes["standin snapshot".len()] = 9;
        assert!(matches!(Snapshot::from_bytes(&bytes), Err(FormatError::Newer(9))));
    }
}
