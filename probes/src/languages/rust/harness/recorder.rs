// Records what the variants of a project's tests look at, in place of asserting anything of it. It is the body of a
// module in their file, and works in any edition and in `no_std` crates.
//
// Each line of the request names a variant, its seed and its time limit in milliseconds. A variant adds one line of
// JSON to the reply when it starts, and another when it ends.

extern crate std;

use self::std::io::{Read, Seek, SeekFrom, Write};
use self::std::prelude::v1::*;
use self::std::sync::{mpsc, Mutex};
use self::std::time::{Duration, Instant};
use self::std::{any, env, fmt, format, fs, ops, panic, process, thread};

const MAX_LOOKS: usize = 200;
const MAX_TEXT_BYTES: usize = 4000;
const TRACE: &str = "/breaker/out/trace";

static LOOKS: Mutex<Vec<String>> = Mutex::new(Vec::new());
// The reply's words for the last panic.
static PANIC: Mutex<String> = Mutex::new(String::new());

fn request() -> Vec<Vec<u64>> {
    let text = fs::read_to_string("/breaker/out/request").unwrap();
    text.lines().map(|line| line.split(' ').map(|word| word.parse().unwrap()).collect()).collect()
}

// The variants are tests, so that their attributes work. This one starts its own program again to run them.
#[test]
fn breaker_driver() {
    let names = request().into_iter().map(|line| format!("breaker_v{:05}", line[0]));
    let mut command = process::Command::new(env::current_exe().unwrap());
    command.args(names).arg("--test-threads=1").env("BREAKER_TRACE_ONCE", "1").env("RUST_BACKTRACE", "0");
    command.stdout(process::Stdio::null()).stderr(process::Stdio::null()).status().unwrap();
}

fn reply(line: &str) {
    let mut file = fs::OpenOptions::new().append(true).create(true).open("/breaker/out/reply").unwrap();
    file.write_all(format!("{}\n", line).as_bytes()).unwrap();
}

fn json(text: &str) -> String {
    let escaped = text.chars().map(|letter| match letter {
        '"' | '\\' | '\0'..=' ' => format!("\\u{:04x}", letter as u32),
        _ => letter.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

// `text` is its own method if `T` has `Debug`, and otherwise that of `Opaque`.
pub struct Subject<'a, T: ?Sized + 'a>(pub &'a T);
pub struct Opaque;

impl<'a, T: fmt::Debug + ?Sized> Subject<'a, T> {
    pub fn text(&self) -> String {
        match format!("{:?}", self.0) {
            ref text if text.len() > MAX_TEXT_BYTES => Opaque.text(),
            text => format!(
                r#"{{"is":"value","type":{},"content":{{"plain":{}}}}}"#,
                json(any::type_name::<T>()),
                json(&text)
            ),
        }
    }
}

impl<'a, T: ?Sized> ops::Deref for Subject<'a, T> {
    type Target = Opaque;

    fn deref(&self) -> &Opaque {
        &Opaque
    }
}

impl Opaque {
    pub fn text(&self) -> String {
        r#"{"is":"value","type":"","content":"opaque"}"#.to_owned()
    }
}

pub fn see(check: usize, values: &[String]) {
    let mut looks = LOOKS.lock().unwrap();
    if looks.len() < MAX_LOOKS {
        looks.push(format!("[{},[{}]]", check, values.join(",")));
    }
}

// It lives for as long as the variant runs.
pub struct Variant {
    pub is_unfinished: bool,
    number: u64,
    started: Instant,
    traced: u64,
    _watched: mpsc::Sender<()>,
}

pub fn start(number: u64, is_unfinished: bool) -> Variant {
    reply(&format!(r#"{{"variant":{}}}"#, number));
    LOOKS.lock().unwrap().clear();
    panic::set_hook(Box::new(|panic| {
        let is_in_test = panic.location().map_or(true, |place| place.file().contains("breaker_v"));
        let message = panic.to_string().chars().take(200).collect::<String>();
        let end = format!(r#"{{"is":"raised","error":"panic","message":{}}}"#, json(&message));
        *PANIC.lock().unwrap() = format!(r#""end":{},"has_ended_in_test":{},"#, end, is_in_test);
    }));
    let millis = request().into_iter().find(|line| line[0] == number).unwrap()[2];
    let (watched, ended) = mpsc::channel();
    // Nothing can interrupt a hang, so this reports one and ends the process.
    thread::spawn(move || {
        if ended.recv_timeout(Duration::from_millis(millis)) == Err(mpsc::RecvTimeoutError::Timeout) {
            reply(&format!(r#"{{"variant":{},"run":{{"end":{{"is":"hang"}}}}}}"#, number));
            process::exit(1);
        }
    });
    let traced = fs::metadata(TRACE).map(|file| file.len()).unwrap_or(0);
    Variant { is_unfinished, number, started: Instant::now(), traced, _watched: watched }
}

impl Drop for Variant {
    fn drop(&mut self) {
        let mut trace = String::new();
        let _ = fs::File::open(TRACE)
            .and_then(|mut file| file.seek(SeekFrom::Start(self.traced)).and_then(|_| file.read_to_string(&mut trace)));
        let entered = trace.lines().filter(|line| line.starts_with('+')).map(|line| &line[1..]).collect::<Vec<_>>();
        let refusal = if self.is_unfinished { r#""end":{"is":"refused"},"has_ended_in_test":true,"# } else { "" };
        reply(&format!(
            r#"{{"variant":{},"run":{{{}"looks":[{}],"entered":[{}],"micros":{}}}}}"#,
            self.number,
            if thread::panicking() { PANIC.lock().unwrap().clone() } else { refusal.to_owned() },
            LOOKS.lock().unwrap().join(","),
            entered.join(","),
            self.started.elapsed().as_micros()
        ));
    }
}
