//! The log, which goes to stderr.

use std::{
    fmt::Display,
    io::{IsTerminal, stderr},
    sync::OnceLock,
};

use tracing_subscriber::EnvFilter;

pub const LOG_FORMAT_VARIABLE: &str = "STANDIN_LOG_FORMAT";
/// Without `RUST_LOG`. sqlx warns of every slow connection to a database that is away.
const DEFAULT_FILTER: &str = "warn,standin=info,sqlx=error";

static FORMAT: OnceLock<LogFormat> = OnceLock::new();

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum LogFormat {
    #[default]
    Text,
    /// One object a line, with the fields of its spans
    Json,
}

#[derive(Clone, clap::Args)]
pub struct LogOptions {
    /// How to write the log. RUST_LOG chooses what it holds
    #[arg(long, global = true, env = LOG_FORMAT_VARIABLE, value_enum, default_value_t, value_name = "FORMAT")]
    pub log_format: LogFormat,
}

impl LogOptions {
    /// Call it once.
    pub fn start_logging(&self) {
        let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| DEFAULT_FILTER.into());
        let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr);
        match FORMAT.get_or_init(|| self.log_format) {
            LogFormat::Text => log.with_target(false).with_ansi(stderr().is_terminal()).init(),
            LogFormat::Json => log.json().flatten_event(true).with_current_span(false).init(),
        }
    }
}

pub(crate) fn is_json() -> bool {
    FORMAT.get() == Some(&LogFormat::Json)
}

/// Text for a person that must stay off stdout. It does not break a log in JSON.
pub fn note(text: impl Display) {
    if is_json() { tracing::info!("{text}") } else { eprintln!("{text}") }
}

/// Says why the command failed.
pub fn report_failure(cause: impl Display) {
    if is_json() { tracing::error!("{cause:#}") } else { eprintln!("error: {cause:#}") }
}
