//! One stage of long work: a span in the log, and a progress bar or, off a terminal, a line now and then.

use std::{
    io::{IsTerminal, stderr},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use tracing::{Dispatch, Span, dispatcher, span::EnteredSpan};

use crate::logs;

const LOG_INTERVAL: Duration = Duration::from_secs(10);
const SPINNER_INTERVAL: Duration = Duration::from_millis(200);

/// The stage ends when this is dropped.
pub struct Stage {
    bar: ProgressBar,
    /// Dropping it stops the thread that logs the progress.
    _running: Option<mpsc::Sender<()>>,
    _span: EnteredSpan,
}

impl Stage {
    pub fn start(name: &'static str) -> Self {
        Self::new(name, ProgressBar::no_length(), "{spinner} {msg}")
    }

    /// For work that counts what it has done, and cannot know how much is left.
    pub fn counting(name: &'static str) -> Self {
        Self::new(name, ProgressBar::no_length(), "{spinner} {msg} {human_pos}")
    }

    pub fn of_length(name: &'static str, length: usize) -> Self {
        Self::new(name, ProgressBar::new(length as u64), "{msg} {wide_bar} {pos}/{len}, {eta} left")
    }

    /// Runs `work` as a stage.
    pub fn run<T>(name: &'static str, work: impl FnOnce() -> T) -> T {
        let _stage = Self::start(name);
        work()
    }

    pub fn advance(&self, count: usize) {
        self.bar.inc(count as u64);
    }

    fn new(name: &'static str, bar: ProgressBar, template: &str) -> Self {
        let span = tracing::info_span!("stage", stage = name).entered();
        let style = ProgressStyle::with_template(template).expect("a valid template");
        let bar = bar.with_style(style).with_message(name).with_finish(ProgressFinish::AndClear);
        let mut running = None;
        if stderr().is_terminal() && !logs::is_json() {
            bar.enable_steady_tick(SPINNER_INTERVAL);
        } else {
            bar.set_draw_target(ProgressDrawTarget::hidden());
            running = Some(log_progress(bar.clone(), span.clone(), LOG_INTERVAL));
        }
        Self { bar, _running: running, _span: span }
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        tracing::debug!(seconds = self.bar.elapsed().as_secs_f64(), "finished");
    }
}

/// Logs until the sender is dropped.
fn log_progress(bar: ProgressBar, span: Span, interval: Duration) -> mpsc::Sender<()> {
    let (running, stopped) = mpsc::channel();
    let log = dispatcher::get_default(Dispatch::clone);
    thread::spawn(move || {
        let _log = dispatcher::set_default(&log);
        while stopped.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
            let done = Some(bar.position()).filter(|&done| done > 0);
            tracing::info!(parent: &span, done, total = bar.length(), seconds = bar.elapsed().as_secs(), "in progress");
        }
    });
    running
}

#[cfg(test)]
mod tests {
    use std::{
        io::{self, BufRead, BufReader},
        sync::Mutex,
    };

    use super::*;

    #[test]
    fn long_work_logs_how_far_it_is_until_it_ends() {
        let (reader, writer) = io::pipe().unwrap();
        let log = tracing_subscriber::fmt().with_ansi(false).with_writer(Mutex::new(writer)).finish();
        let running = tracing::subscriber::with_default(log, || {
            let bar = ProgressBar::with_draw_target(Some(9), ProgressDrawTarget::hidden()).with_position(4);
            log_progress(bar, tracing::info_span!("stage", stage = "Encoding"), Duration::from_millis(1))
        });
        let mut lines = BufReader::new(reader).lines().map(Result::unwrap);
        for line in lines.by_ref().take(2) {
            assert!(line.contains("stage=\"Encoding\"") && line.contains("in progress done=4 total=9"), "{line}");
        }
        drop(running);
        // The pipe closes only once the thread has let go of the log.
        lines.for_each(drop);
    }
}
