// The entry marker for Rust. Each marked function includes its own copy, in a module of its own, so that the marker
// works in any edition, in `no_std` crates and without touching the manifest.

extern crate std;

use self::std::io::Write;
use self::std::sync::atomic::{AtomicUsize, Ordering};

const MAX_LOGGED_CALLS: usize = 1000;
static CALLS: AtomicUsize = AtomicUsize::new(0);

pub struct Mark(usize, bool);

pub fn enter(function: usize) -> Mark {
    let logged = CALLS.load(Ordering::Relaxed) < MAX_LOGGED_CALLS;
    if logged {
        CALLS.fetch_add(1, Ordering::Relaxed);
        log('+', function);
    }
    Mark(function, logged)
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
