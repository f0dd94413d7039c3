//! A file's bytes and text, unpacked and decoded, within limits that no real export reaches.

use std::{
    fs::File,
    io::{self, Read, Seek},
    path::{Path, PathBuf},
};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::{Problem, ReadOptions};

pub const MAX_ROW_BYTES: u64 = 4 << 20;
const MAX_EXPANSION: u64 = 200;
/// A small file may expand to this, however well it packs.
const ALWAYS_ALLOWED_BYTES: u64 = 64 << 20;

/// How many bytes a packed file of this size may expand to.
pub fn expansion_limit(packed_bytes: u64) -> u64 {
    (packed_bytes * MAX_EXPANSION).max(ALWAYS_ALLOWED_BYTES)
}

pub const BOMB: Problem = Problem::Bomb(MAX_EXPANSION);

fn is_gzipped(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

fn open(path: &Path) -> Result<Box<dyn Read>, Problem> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(Problem::NotAFile);
    }
    let file = File::open(path)?;
    Ok(if is_gzipped(path) {
        Box::new(Bounded(MultiGzDecoder::new(file).take(expansion_limit(metadata.len()))))
    } else {
        Box::new(file)
    })
}

/// For the formats that need to seek.
pub fn unpacked_file(path: &Path) -> Result<File, Problem> {
    let mut bytes = open(path)?;
    if !is_gzipped(path) {
        return Ok(File::open(path)?);
    }
    let mut unpacked = tempfile::tempfile()?;
    io::copy(&mut bytes, &mut unpacked)?;
    unpacked.rewind()?;
    Ok(unpacked)
}

/// Fails at its limit, where `Take` would pretend that the file ends.
struct Bounded<R>(io::Take<R>);

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.limit() == 0 { Err(io::Error::other(BOMB.to_string())) } else { self.0.read(buffer) }
    }
}

#[derive(Clone)]
pub struct TextFile {
    path: PathBuf,
    /// `None` for UTF-8, whose bytes pass unchanged so that the parser can point at an invalid one.
    encoding: Option<&'static Encoding>,
}

impl TextFile {
    pub fn new(path: &Path, options: &ReadOptions) -> Self {
        Self { path: path.to_owned(), encoding: options.encoding.filter(|&encoding| encoding != UTF_8) }
    }

    pub fn open(&self) -> Result<impl Read + use<>, Problem> {
        let mut decoder = DecodeReaderBytesBuilder::new();
        Ok(decoder
            .encoding(self.encoding)
            .bom_override(true)
            .strip_bom(true)
            .utf8_passthru(true)
            .build(open(&self.path)?))
    }

    pub fn not_text(&self) -> Problem {
        Problem::NotText(self.encoding.unwrap_or(UTF_8).name())
    }

    /// The decoder marks the bytes that it cannot read.
    pub fn check(&self, decoded: &str) -> Result<(), Problem> {
        if self.encoding.is_some() && decoded.contains(char::REPLACEMENT_CHARACTER) {
            Err(self.not_text())
        } else {
            Ok(())
        }
    }
}
