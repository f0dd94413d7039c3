//! A command's result, for a person or for a program.

use std::{
    fmt::Display,
    io::{self, Write},
};

use anyhow::Result;
use serde::Serialize;

use crate::Context;

impl Context {
    pub fn print(&self, result: &impl Serialize, text: impl Display) -> Result<()> {
        let line = if self.json { serde_json::to_string(result)? } else { text.to_string() };
        match writeln!(io::stdout(), "{line}") {
            // As when piped into `head`. The work itself is done.
            Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            outcome => Ok(outcome?),
        }
    }
}
