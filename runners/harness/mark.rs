// The entry marker for Rust. Each marked function includes its own copy, in a module of its own, so that the marker
// works in any edition, in `no_std` crates and without touching the manifest.

extern crate std;

use self::std::cell::Cell;
use self::std::io::Write;

const MAX_LOGGED_CALLS: usize = 1000;

self::std::thread_local! {
    // A probe has a thread of its own, and only asks whether the function was entered at all.
    static CALLS_TO_LOG: Cell<usize> = Cell::new(if is_probe() { 1 } else { MAX_LOGGED_CALLS });
}

fn is_probe() -> bool {
    self::std::thread::current().name() == self::std::option::Option::Some("probe")
}

pub struct Mark(usize, bool);

pub fn enter(function: usize) -> Mark {
    let logged = CALLS_TO_LOG.try_with(|left| left.replace(left.get().saturating_sub(1)) > 0).unwrap_or(false);
    if logged {
        log('+', function);
    }
    Mark(function, logged && !is_probe())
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
