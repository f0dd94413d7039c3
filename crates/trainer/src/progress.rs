//! Shows long work on a terminal. Elsewhere the bars are hidden.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub fn bar(work: &str, length: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}, {eta} left").expect("a valid template");
    ProgressBar::new(length as u64)
        .with_style(style)
        .with_message(work.to_owned())
        .with_finish(ProgressFinish::AndClear)
}

pub fn spinner(work: &'static str) -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_message(work).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(std::time::Duration::from_millis(200));
    spinner
}
