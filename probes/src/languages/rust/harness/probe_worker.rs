// Runs probe programs against a Rust crate, from inside one of its integration tests.
//
// breaker puts one `operation!` for each public function before this text, and a `register` that lists them. Programs
// then arrive as data, so one build serves any number of them. Each line of the request gets one line of JSON in the
// reply. This is compiled in the project's edition, so it keeps to what every edition has.
//
// Results are leaked and handed out as `'static`, since no lifetime can be known before a program is. A program that
// misuses one can only crash this worker: the test that is written from it has to pass the borrow checker.

use std::any::type_name;
use std::collections::{HashMap, HashSet};
use std::fmt::{Debug, Write as _};
use std::io::Write as _;
use std::ops::{Range, RangeInclusive};
use std::sync::{mpsc, Mutex};
use std::time::{Duration, Instant};

const MAX_LITERAL_LENGTH: usize = 2000;
static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

/// What an earlier step returned.
struct Slot {
    type_name: &'static str,
    pointer: *mut (),
    text: Option<&'static str>,
}

/// The words of one step, and the results before it.
struct Input<'a> {
    words: std::slice::Iter<'a, &'a str>,
    slots: &'a mut Vec<Option<Slot>>,
    counter: i128,
}

impl<'a> Input<'a> {
    fn word(&mut self) -> Option<&'a str> {
        self.words.next().cloned()
    }

    fn slot(&mut self, word: &str) -> Option<&mut Option<Slot>> {
        self.slots.get_mut(word.strip_prefix('$')?.parse::<usize>().ok()?)
    }

    fn object<T>(&mut self, takes: bool) -> Option<*mut T> {
        let word = self.word()?;
        let slot = self.slot(word)?;
        let pointer = slot.as_ref().filter(|slot| slot.type_name == type_name::<T>())?.pointer;
        if takes {
            *slot = None;
        }
        Some(pointer as *mut T)
    }
}

trait Argument: Sized {
    fn read(input: &mut Input) -> Option<Self>;

    /// For each argument, the type of object that it needs, or nothing.
    fn needs() -> Vec<&'static str> {
        vec![""]
    }
}

struct Own<T>(T);
struct Ref<T: 'static>(&'static T);
struct Mut<T: 'static>(&'static mut T);

macro_rules! objects {
    ($($holder:ident, $takes:expr, |$pointer:ident| $get:expr;)*) => {$(
        impl<T: 'static> Argument for $holder<T> {
            fn read(input: &mut Input) -> Option<Self> {
                input.object::<T>($takes).map(|$pointer| $holder(unsafe { $get }))
            }

            fn needs() -> Vec<&'static str> {
                vec![type_name::<T>()]
            }
        }
    )*};
}
objects! {
    Own, true, |pointer| pointer.read();
    Ref, false, |pointer| &*pointer;
    Mut, false, |pointer| &mut *pointer;
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        /// A number, or `STRIDE*i+OFFSET` in a repeated step.
        impl Argument for $integer {
            fn read(input: &mut Input) -> Option<Self> {
                let word = input.word()?;
                let (stride, offset) = word.split_once("*i+").unwrap_or(("0", word));
                Some((stride.parse::<i128>().ok()? * input.counter + offset.parse::<i128>().ok()?) as Self)
            }
        }
    )*};
}
integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

macro_rules! arguments {
    ($(<$($parameter:ident),*> $type:ty = |$input:ident| $read:expr;)*) => {$(
        impl<$($parameter: Argument + 'static),*> Argument for $type {
            fn read($input: &mut Input) -> Option<Self> {
                Some($read)
            }
        }
    )*};
}
arguments! {
    <> bool = |input| input.word()? == "true";
    <> f32 = |input| input.word()?.parse().ok()?;
    <> f64 = |input| input.word()?.parse().ok()?;
    <> char = |input| <&str>::read(input)?.chars().next()?;
    <> &'static str = |input| std::str::from_utf8(<&[u8]>::read(input)?).ok()?;
    <> &'static [u8] = |input| bytes(input)?;
    <T> &'static T = |input| &*Box::leak(Box::new(T::read(input)?));
    <T> Option<T> = |input| if bool::read(input)? { Some(T::read(input)?) } else { None };
    <T> Vec<T> = |input| (0..usize::read(input)?).map(|_| T::read(input)).collect::<Option<_>>()?;
    <T> Range<T> = |input| T::read(input)?..T::read(input)?;
    <T> RangeInclusive<T> = |input| T::read(input)?..=T::read(input)?;
    <A, B> (A, B) = |input| (A::read(input)?, B::read(input)?);
}

/// `TIMES*HEX`, or the text that an earlier step returned.
fn bytes(input: &mut Input) -> Option<&'static [u8]> {
    let word = input.word()?;
    let (times, hex) = match word.split_once('*') {
        Some(parts) => parts,
        None => return input.slot(word)?.as_ref()?.text.map(str::as_bytes),
    };
    let once: Option<Vec<u8>> =
        (0..hex.len() / 2).map(|at| u8::from_str_radix(&hex[2 * at..2 * at + 2], 16).ok()).collect();
    Some(once?.repeat(times.parse().ok()?).leak())
}

/// An argument list of any length.
struct Then<First, Rest>(First, Rest);
struct End;

impl Argument for End {
    fn read(_: &mut Input) -> Option<Self> {
        Some(End)
    }

    fn needs() -> Vec<&'static str> {
        Vec::new()
    }
}

impl<First: Argument, Rest: Argument> Argument for Then<First, Rest> {
    fn read(input: &mut Input) -> Option<Self> {
        Some(Then(First::read(input)?, Rest::read(input)?))
    }

    fn needs() -> Vec<&'static str> {
        [First::needs(), Rest::needs()].concat()
    }
}

/// Method lookup prefers the receiver with fewer references, which lets a macro ask whether a type has a trait.
struct Inspect<'a, T: 'a>(&'a T);

/// Declares a method that gives `None`, and the same method for the types that can do better.
macro_rules! optional {
    ($has:ident, $lacks:ident, $method:ident -> $result:ty) => {
        trait $has {
            fn $method(&self) -> Option<$result>;
        }

        trait $lacks {
            fn $method(&self) -> Option<$result> {
                None
            }
        }

        impl<'a, T> $lacks for &'a Inspect<'a, T> {}
    };
}
optional!(Plain, NotPlain, plain -> String);
optional!(Foreign, NotForeign, foreign -> String);
optional!(Hashed, NotHashed, hashed -> String);
optional!(Textual, NotTextual, text -> &'static str);

impl<'a, T: Debug> Plain for Inspect<'a, T> {
    /// A struct's `Debug` shows private fields, which promise nothing.
    fn plain(&self) -> Option<String> {
        let text = paths::<T>().all(is_plain).then(|| format!("{:?}", self.0))?;
        (text.len() <= MAX_LITERAL_LENGTH).then(|| format!(r#"{{"plain":{}}}"#, quoted(&text)))
    }
}

impl<'a, T: Debug + PartialEq> Foreign for Inspect<'a, T> {
    /// A type with no equality, such as an iterator, has no value that its `Debug` could show.
    fn foreign(&self) -> Option<String> {
        shown::<T>(r#"format!("{:?}", {0})"#, || format!("{:?}", self.0))
    }
}

impl<'a, K: Debug + PartialEq, V: Debug + PartialEq, S> Hashed for Inspect<'a, HashMap<K, V, S>> {
    fn hashed(&self) -> Option<String> {
        sorted::<(K, V)>(self.0.iter().map(|entry| format!("{:?}", entry)))
    }
}

impl<'a, T: Debug + PartialEq, S> Hashed for Inspect<'a, HashSet<T, S>> {
    fn hashed(&self) -> Option<String> {
        sorted::<T>(self.0.iter().map(|item| format!("{:?}", item)))
    }
}

fn sorted<T>(items: impl Iterator<Item = String>) -> Option<String> {
    let view = r#"Vec::from_iter({0}.iter().map(|item| format!("{:?}", item)).collect::<std::collections::BTreeSet<_>>()).join(", ")"#;
    let set = || items.collect::<std::collections::BTreeSet<_>>();
    shown::<T>(view, || set().into_iter().collect::<Vec<_>>().join(", "))
}

/// `view` is the expression with which a test gets the same text from `{0}`.
fn shown<T>(view: &str, text: impl FnOnce() -> String) -> Option<String> {
    let is_foreign = |path: &str| !OWN_CRATES.contains(&path.split("::").next().unwrap_or(""));
    let text = paths::<T>().all(|path| is_plain(path) || is_foreign(path)).then(text)?;
    (text.len() <= MAX_LITERAL_LENGTH).then(|| format!(r#"{{"shown":[{},{}]}}"#, quoted(view), quoted(&text)))
}

impl<'a, T: AsRef<str>> Textual for Inspect<'a, T> {
    fn text(&self) -> Option<&'static str> {
        Some(Box::leak(self.0.as_ref().into()))
    }
}

fn paths<T>() -> impl Iterator<Item = &'static str> {
    type_name::<T>().split(|letter: char| !letter.is_alphanumeric() && letter != '_' && letter != ':')
}

fn is_plain(path: &str) -> bool {
    const STANDARD: &[&str] =
        &["Option", "Vec", "String", "Cow", "Box", "Ordering", "Range", "RangeInclusive", "Duration"];
    path.rsplit_once("::").map_or(true, |(_, name)| STANDARD.contains(&name) || ENUMS.contains(&name))
}

/// `None` if the arguments were not to be had; within that, `None` if the function returned an error.
type Call = Box<dyn Fn(&mut Input) -> Option<Option<(Slot, Option<String>)>> + Send + Sync>;

struct Operation {
    number: usize,
    needs: Vec<&'static str>,
    returns: &'static str,
    call: Call,
}

impl Operation {
    fn new<A: Argument + 'static, R: 'static>(
        number: usize,
        call: fn(A) -> Option<R>,
        inspect: fn(&R) -> (Option<String>, Option<&'static str>),
    ) -> Self {
        let call = move |input: &mut Input| {
            Some(call(A::read(input)?).map(|result| {
                let (content, text) = inspect(&result);
                (
                    Slot { type_name: type_name::<R>(), pointer: Box::into_raw(Box::new(result)) as *mut (), text },
                    content,
                )
            }))
        };
        Operation { number, needs: A::needs(), returns: type_name::<R>(), call: Box::new(call) }
    }
}

fn quoted(text: &str) -> String {
    let mut json = String::from("\"");
    for letter in text.chars() {
        let _ = if letter < ' ' || letter == '"' || letter == '\\' {
            write!(json, "\\u{:04x}", letter as u32)
        } else {
            write!(json, "{}", letter)
        };
    }
    json + "\""
}

/// A step is `OPERATION TIMES ARGUMENTS...`.
fn run_step(operations: &[Operation], step: &str, slots: &mut Vec<Option<Slot>>) -> (Option<Slot>, String) {
    let words: Vec<&str> = step.split_whitespace().collect();
    let operation = match operations.iter().find(|operation| words[0].parse() == Ok(operation.number)) {
        Some(operation) => operation,
        None => return (None, r#"{"is":"absent"}"#.to_owned()),
    };
    let mut result = None;
    for counter in 0..words[1].parse().unwrap_or(1) {
        result = (operation.call)(&mut Input { words: words[2..].iter(), slots, counter });
    }
    match result {
        None => (None, r#"{"is":"skipped"}"#.to_owned()),
        Some(None) => (None, r#"{"is":"refused"}"#.to_owned()),
        Some(Some((slot, content))) => {
            let content = content.unwrap_or_else(|| quoted("opaque"));
            (Some(slot), format!(r#"{{"is":"value","type":{},"content":{}}}"#, quoted(operation.returns), content))
        }
    }
}

/// On a thread of its own, so that a panic ends only that thread and a hang can be seen. Returns whether it hung.
/// Each observation comes with the length that the trace had by then.
fn run_program(
    operations: &'static [Operation],
    program: &'static str,
    limit: Duration,
    seen: &mut Vec<(String, u64)>,
) -> bool {
    let (sender, receiver) = mpsc::channel();
    // By this name the entry markers know to log each function only once.
    let _ = std::thread::Builder::new().name("probe".to_owned()).spawn(move || {
        let mut slots = Vec::new();
        for step in program.split(';') {
            let (slot, observation) = run_step(operations, step, &mut slots);
            slots.push(slot);
            let _ = sender.send((observation, trace_length()));
        }
    });
    for _ in program.split(';') {
        match receiver.recv_timeout(limit) {
            Ok(observation) => seen.push(observation),
            Err(mpsc::RecvTimeoutError::Timeout) => {
                seen.push((r#"{"is":"hang"}"#.to_owned(), trace_length()));
                return true;
            }
            Err(mpsc::RecvTimeoutError::Disconnected) => {
                let message = quoted(&LAST_PANIC.lock().unwrap());
                seen.push((format!(r#"{{"is":"raised","error":"panic","message":{}}}"#, message), trace_length()));
                break;
            }
        }
    }
    false
}

fn trace_length() -> u64 {
    std::fs::metadata("/breaker/out/trace").map_or(0, |file| file.len())
}

#[test]
fn probe() {
    use std::io::{Read as _, Seek as _, SeekFrom};

    let operations: &'static [Operation] = register().leak();
    let request: &'static str = Box::leak(std::fs::read_to_string("/breaker/out/request").unwrap().into_boxed_str());
    let mut reply = std::fs::File::create("/breaker/out/reply").unwrap();
    std::fs::write("/breaker/out/trace", "").unwrap();
    let mut markers = std::fs::File::open("/breaker/out/trace").unwrap();
    std::panic::set_hook(Box::new(|panic| *LAST_PANIC.lock().unwrap() = panic.to_string().chars().take(300).collect()));
    for line in request.lines() {
        let (millis, program) = match line.split_once(' ') {
            Some(parts) => parts,
            None => {
                let describe = |operation: &Operation| format!("[{},{:?}]", operation.number, operation.needs);
                writeln!(reply, "[{}]", operations.iter().map(describe).collect::<Vec<_>>().join(",")).unwrap();
                continue;
            }
        };
        let mut read = markers.seek(SeekFrom::End(0)).unwrap();
        let (started, mut seen) = (Instant::now(), Vec::new());
        let hung = run_program(operations, program, Duration::from_millis(millis.parse().unwrap()), &mut seen);
        let micros = started.elapsed().as_micros();
        let (mut trace, mut counts) = (String::new(), Vec::new());
        for &(_, length) in &seen {
            read += (&markers).take(length.saturating_sub(read)).read_to_string(&mut trace).unwrap() as u64;
            counts.push(trace.matches('+').count());
        }
        let entered = trace.lines().filter_map(|line| line.strip_prefix('+')).collect::<Vec<_>>().join(",");
        let steps = seen.into_iter().map(|(step, _)| step).collect::<Vec<_>>().join(",");
        let answer = format!(
            "{{\"steps\":[{}],\"entered\":[{}],\"entered_counts\":{:?},\"micros\":{}}}\n",
            steps, entered, counts, micros
        );
        reply.write_all(answer.as_bytes()).unwrap();
        // A thread cannot be stopped, so the next program gets a new process.
        if hung {
            std::process::exit(0);
        }
    }
}
