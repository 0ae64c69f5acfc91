// The entry marker for Rust. Each marked function includes its own copy, in a module of its own, so that the marker
// works in any edition, in `no_std` crates and without touching the manifest.

extern crate std;

use self::std::cell::{Cell, RefCell};
use self::std::io::Write;

const MAX_LOGGED_CALLS: usize = 1000;

self::std::thread_local! {
    static CALLS_TO_LOG: Cell<usize> = Cell::new(if is_once_enough() { 1 } else { MAX_LOGGED_CALLS });
    static PASSED: RefCell<self::std::vec::Vec<usize>> = RefCell::new(self::std::vec::Vec::new());
}

// A probe, which has a thread of its own, and one test among many only ask whether the function was entered at all.
fn is_once_enough() -> bool {
    self::std::thread::current().name() == self::std::option::Option::Some("probe")
        || self::std::env::var_os("BREAKER_TRACE_ONCE").is_some()
}

// Logs that a statement was reached, once for each thread.
pub fn pass(statement: usize) {
    let _ = PASSED.try_with(|passed| {
        if let self::std::result::Result::Ok(mut passed) = passed.try_borrow_mut() {
            if !passed.contains(&statement) {
                passed.push(statement);
                log('+', statement);
            }
        }
    });
}

pub struct Mark(usize, bool);

pub fn enter(function: usize) -> Mark {
    let logged = CALLS_TO_LOG.try_with(|left| left.replace(left.get().saturating_sub(1)) > 0).unwrap_or(false);
    if logged {
        log('+', function);
    }
    Mark(function, logged && !is_once_enough())
}

impl Drop for Mark {
    fn drop(&mut self) {
        if self.1 {
            log('-', self.0);
        }
    }
}

fn log(sign: char, function: usize) {
    if let Ok(mut file) = self::std::fs::OpenOptions::new().append(true).create(true).open("/breaker/out/trace") {
        let _ = file.write_all(self::std::format!("{}{}\n", sign, function).as_bytes());
    }
}
