//! A shop of its own for each test, and a client for its service.

mod programs;
mod service;
mod site;

use std::{
    thread,
    time::{Duration, Instant},
};

pub use service::{Service, encoded, ids};
pub use site::{Ran, SAMPLE_MODELS, Site, fixture};

/// Waits for something that another process does. The limit only keeps a broken build from hanging.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "never happened: {what}");
        thread::sleep(Duration::from_millis(20));
    }
}
