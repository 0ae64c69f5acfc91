//! What breaker is doing now: a spinner on a terminal, and one plain line for each step anywhere else.

use std::fmt::Display;
use std::sync::Mutex;
use std::time::Duration;

use breaker_runners::ImageDownload;
use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};

use crate::terminal;
use crate::terminal::one_line;

/// A process has one terminal, so any stage can report without being handed it.
static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);
static WORK: Mutex<String> = Mutex::new(String::new());
static IMAGE_BEING_PULLED: Mutex<String> = Mutex::new(String::new());

/// The spinner turns for as long as this is held.
pub(crate) struct Spinner;

impl Spinner {
    #[must_use]
    pub(crate) fn start() -> Self {
        show(ProgressBar::new_spinner());
        Self
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        BAR.lock().unwrap().take();
    }
}

/// The spinner is off the screen for as long as this is held, and then goes on with the same message and time.
pub(crate) struct PausedSpinner(Option<ProgressBar>);

impl PausedSpinner {
    #[must_use]
    pub(crate) fn new() -> Self {
        Self(BAR.lock().unwrap().take().inspect(ProgressBar::finish_and_clear))
    }
}

impl Drop for PausedSpinner {
    fn drop(&mut self) {
        if let Some(paused) = self.0.take() {
            show(ProgressBar::new_spinner().with_elapsed(paused.elapsed()).with_message(paused.message()));
        }
    }
}

fn show(bar: ProgressBar) {
    if !bar.is_hidden() && !terminal::is_ci() {
        let bar = bar.with_finish(ProgressFinish::AndClear);
        bar.set_style(ProgressStyle::with_template("{spinner} {elapsed:>4} {wide_msg}").expect("it is valid"));
        bar.enable_steady_tick(Duration::from_millis(100));
        *BAR.lock().unwrap() = Some(bar);
    }
}

fn bar() -> Option<ProgressBar> {
    BAR.lock().unwrap().clone()
}

/// Where one command makes several reviews. The name comes before each later step.
pub(crate) fn name_the_work(name: impl Display) {
    *WORK.lock().unwrap() = format!("[{name}] ");
}

pub(crate) fn step(message: impl Display) {
    let message = one_line(&format!("{}{message}", WORK.lock().unwrap()));
    match bar() {
        Some(bar) => bar.set_message(message),
        None => terminal::status(&message),
    }
}

/// Shows that a long step is getting on, and is left out of a log.
pub(crate) fn detail(message: impl std::fmt::Display) {
    if let Some(bar) = bar() {
        bar.set_message(format!("{}{message}", WORK.lock().unwrap()));
    }
}

/// A bar on a terminal. A log gets a line only when the download starts.
pub(crate) fn download(ImageDownload { image, done, total }: ImageDownload) {
    const WIDTH: u64 = 24;
    if std::mem::replace(&mut *IMAGE_BEING_PULLED.lock().unwrap(), image.to_string()) != *image {
        step(format!("pulling {image}"));
    }
    let filled = (done * WIDTH / total.max(1)).min(WIDTH) as usize;
    let bar = format!("{:#<filled$}{:.<rest$}", "", "", rest = WIDTH as usize - filled);
    detail(one_line(&format!("pulling {image} [{bar}] {} of {}", HumanBytes(done), HumanBytes(total))));
}

/// Keeps the spinner out of the way of what `print` prints.
pub(crate) fn aside<T>(print: impl FnOnce() -> T) -> T {
    match bar() {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}
