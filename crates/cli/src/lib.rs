//! What Standin's two programs share: logs, progress, option parsing and exit codes.

mod choice;
mod logs;
mod stage;

pub use choice::one_of;
pub use logs::{LOG_FORMAT_VARIABLE, LogFormat, LogOptions, note, report_failure};
pub use stage::Stage;

/// The exit code of a command that stored a model, but did not activate it because it failed its checks.
pub const EXIT_NOT_ACTIVATED: u8 = 3;
