//! The options that the trainer's commands share, and their output.

use std::{
    fmt::Display,
    io::{self, Write},
};

use standin_trainer::TrainOptions;

use crate::source::SourceOptions;

#[derive(clap::Args)]
pub struct Common {
    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub options: TrainOptions,
    #[command(flatten)]
    pub source: SourceOptions,
}

/// Unlike `println`, it does not stop a training when the reader has gone, as after `| head`.
pub fn print(text: impl Display) {
    writeln!(io::stdout(), "{text}").ok();
}
