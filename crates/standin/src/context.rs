//! What every command is given, and how it prints its result for a person or for a program.

use std::{
    fmt::Display,
    io::{self, Write},
};

use anyhow::Result;
use serde::Serialize;
use standin_cli::LogOptions;
use standin_store::DatabaseOptions;

#[derive(Clone, clap::Args)]
pub struct Context {
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    #[command(flatten)]
    pub log: LogOptions,
    #[command(flatten)]
    pub database: DatabaseOptions,
}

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
