//! The run record: a folder from which a run can be read or resumed, even after a crash.

mod header;
mod journal;
mod location;
mod origin;
mod own_tests;
mod rounds;
mod rounds_request;

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;

use breaker_change::Severity;
use breaker_models::ModelClient;
use breaker_runners::{Folder, decode};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub(crate) use self::header::{EarlierCounterexample, RecordHeader};
pub(crate) use self::journal::{CandidateSource, Event, GapsAndNotes, Journal, OWN_TESTS, PROBES, RecordedCandidate};
pub(crate) use self::location::{answer_cache, counterexample_cache};
pub(crate) use self::own_tests::{OwnTestSummary, PassedOwnTest};
pub(crate) use self::rounds::{
    ChoiceAfterStop, FinderSubmission, FixAttempt, FixOutcome, Round, RoundEvent, RoundsEnd, StopReason,
};
pub(crate) use self::rounds_request::{NamedFile, ReviewSubject, ReviewerMemory, RoundOptions, RoundsRequest};
use crate::exit::{Fatal, usage};
use crate::findings::{Gap, GapKind};
use crate::secrets;
use crate::settings::{RepositoryConfig, Settings};

/// It rises only if an older reader would misunderstand a newer record.
const FORMAT: u32 = 1;

const HEADER: &str = "run.json";
const JOURNAL: &str = "journal.jsonl";
const SEAL: &str = ".seal";
const OUR_NAMES: &[&str] = &[
    HEADER,
    JOURNAL,
    SEAL,
    "candidates.json",
    "report.json",
    "report.md",
    "review.md",
    "tests",
    "judge",
    "rounds",
    "fixes",
    "fix.patch",
    "backup",
    "escalation.md",
    "backtest.json",
];

#[derive(Serialize, Deserialize)]
struct HeaderFile<H> {
    format: u32,
    seal: String,
    #[serde(flatten)]
    header: H,
}

pub(crate) struct Record {
    pub dir: Utf8PathBuf,
    pub header: RecordHeader,
    pub journal: Journal,
    /// False for a record that was copied or downloaded. The models and paths that such a one names are not obeyed.
    pub made_here: bool,
    /// The one that this process has connected to.
    pub sandbox: Option<String>,
    /// Those that the next report is to give. A review's `Finished` event stores them.
    pub gaps: Vec<Gap>,
    /// The same for what the reader should know, though it does not change the result.
    pub notes: Vec<String>,
    folder: Folder,
    log: File,
}

impl Record {
    pub(crate) fn create(dir: &Utf8Path, header: &RecordHeader) -> Result<Self, Fatal> {
        let unwritable = |error: io::Error| {
            Fatal::Usage(format!("cannot write the run record in {dir}: {error}. Name another folder with --out"))
        };
        let was_empty = dir.read_dir().map_or(true, |mut entries| entries.next().is_none());
        let folder = Folder::create(dir).map_err(unwritable)?;
        if folder.exists(SEAL) {
            // Holding its lock shows that the earlier run is over.
            let _earlier = lock(dir)?;
            set_aside(dir).map_err(unwritable)?;
        } else if let Some(name) = OUR_NAMES.iter().find(|name| folder.exists(name)) {
            usage!("{dir} already has a {name} that is not breaker's; name a new or empty folder with --out");
        }
        let write = || {
            if was_empty {
                // Inside the working tree, the record must not become part of the next change.
                folder.write(".gitignore", "*\n")?;
            }
            folder.write(SEAL, "")?;
            folder.write(
                HEADER,
                serde_json::to_string_pretty(&HeaderFile { format: FORMAT, seal: seal(dir)?, header })? + "\n",
            )
        };
        write().map_err(unwritable)?;
        Self::open(dir)
    }

    pub(crate) fn is_in(dir: &Utf8Path) -> bool {
        dir.join(HEADER).is_file()
    }

    /// For reading, with no lock. No link in it leads outside, and no file in it can be endless.
    pub(crate) fn folder(dir: &Utf8Path) -> Result<Folder, Fatal> {
        if !Self::is_in(dir) {
            usage!("{dir} is not a run record; give the folder that the run printed, or `last`");
        }
        Folder::create(dir).map_err(|error| damaged(dir, error))
    }

    pub(crate) fn open(dir: &Utf8Path) -> Result<Self, Fatal> {
        let folder = Self::folder(dir)?;
        let text = folder.text(HEADER).ok_or_else(|| unreadable(dir, HEADER))?;
        refuse_if_newer(&text, FORMAT, dir)?;
        let saved: HeaderFile<RecordHeader> = serde_json::from_str(&text).map_err(|error| damaged(dir, error))?;
        if !saved.header.snapshot.has_plain_ids() {
            return Err(damaged(dir, "its commits are not object ids"));
        }
        let dir = dir.canonicalize_utf8().map_err(|error| damaged(dir, error))?;
        let log = lock(&dir)?;
        let lines = folder.bytes(JOURNAL).ok_or_else(|| unreadable(&dir, JOURNAL))?;
        // A crash can leave half a line, which never counted.
        let whole = lines.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1);
        let events = parse(&dir, &lines[..whole])?;
        log.set_len(whole as u64).map_err(|error| damaged(&dir, error))?;
        let made_here = seal(&dir).is_ok_and(|seal| seal == saved.seal) && !saved.header.is_merged_from_copies;
        let mut record = Self {
            made_here,
            dir,
            header: saved.header,
            journal: Journal::default(),
            sandbox: None,
            gaps: vec![],
            notes: vec![],
            folder,
            log,
        };
        events.into_iter().for_each(|event| record.journal.apply(event));
        if !made_here {
            // An image would see the user's credentials.
            record.header.config.take_images_from(&RepositoryConfig::default());
        }
        Ok(record)
    }

    pub(crate) fn events(&self) -> Result<Vec<Event>, Fatal> {
        parse(&self.dir, &self.folder.bytes(JOURNAL).ok_or_else(|| unreadable(&self.dir, JOURNAL))?)
    }

    /// Those of its settings that may be obeyed.
    pub(crate) fn safe_settings(&self) -> Settings {
        if self.made_here { self.journal.settings.clone() } else { self.journal.settings.harmless() }
    }

    pub(crate) fn fail_on(&self) -> Severity {
        self.journal.settings.fail_on.or(self.header.config.fail_on).unwrap_or(Severity::Medium)
    }

    pub(crate) fn text(&self, name: &str) -> Option<String> {
        self.folder.text(name)
    }

    pub(crate) fn append(&mut self, event: Event) -> Result<(), Fatal> {
        // A test must run as it was written, so only its saved copy is masked.
        let holds_tests = matches!(event, Event::Proposed { .. } | Event::Repaired { .. });
        let event = if holds_tests { event } else { secrets::masked(event) };
        let line = secrets::masked(serde_json::to_value(&event).expect("events serialise")).to_string() + "\n";
        self.log.write_all(line.as_bytes()).map_err(|error| Fatal::cannot(format!("write to {}", self.dir), error))?;
        self.journal.apply(event);
        Ok(())
    }

    /// Takes down what the models have cost since the last time, and notes those that were passed over.
    pub(crate) fn add_usage(&mut self, client: &ModelClient) -> Result<(), Fatal> {
        self.add_notes(client.take_passed_over().into_iter().map(|failure| format!("Passed over: {failure}")));
        let usage = client.take_usage();
        if usage.is_empty() { Ok(()) } else { self.append(Event::Spent { usage }) }
    }

    pub(crate) fn add_notes(&mut self, notes: impl IntoIterator<Item = String>) {
        self.notes = self.notes.drain(..).chain(notes).unique().collect();
    }

    pub(crate) fn add_gap(&mut self, kind: GapKind, cause: impl std::fmt::Display) {
        self.gaps.push(Gap::new(kind, cause));
    }

    /// For gaps that `resume` can close. Each problem ends with its remedy.
    pub(crate) fn add_resumable_gaps(&mut self, kind: GapKind, problems: impl IntoIterator<Item = String>) {
        let resume = self.resume_command();
        let gaps =
            problems.into_iter().sorted().map(|problem| Gap::new(kind, format!("{problem}, then run `{resume}`")));
        self.gaps = self.gaps.drain(..).chain(gaps).unique().collect();
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.journal.settings
    }

    pub(crate) fn resume_command(&self) -> String {
        resume_command(&self.dir)
    }

    /// Saves a file that is derived from the journal.
    pub(crate) fn save(&self, path: impl AsRef<Utf8Path>, text: &str) -> Result<Utf8PathBuf, Fatal> {
        let (path, full) = (path.as_ref(), self.dir.join(&path));
        self.folder.write(path, text).map_err(|error| Fatal::cannot(format!("write {full}"), error))?;
        Ok(full)
    }
}

/// `json` is what `place` holds, and `known` is the newest format of it that this release reads.
pub(crate) fn refuse_if_newer(json: &str, known: u32, place: &Utf8Path) -> Result<(), Fatal> {
    #[derive(Deserialize)]
    struct Numbered {
        format: u32,
    }
    match serde_json::from_str(json) {
        Ok(Numbered { format }) if format > known => {
            usage!("{place} has format {format}, from a newer breaker; upgrade to open it")
        }
        _ => Ok(()),
    }
}

fn parse(dir: &Utf8Path, lines: &[u8]) -> Result<Vec<Event>, Fatal> {
    serde_json::Deserializer::from_str(&decode(lines))
        .into_iter()
        .collect::<Result<_, _>>()
        .map_err(|error| damaged(dir, error))
}

pub(crate) fn damaged(dir: &Utf8Path, problem: impl std::fmt::Display) -> Fatal {
    Fatal::Usage(format!("the run record in {dir} is damaged ({problem}); start a new run"))
}

fn unreadable(dir: &Utf8Path, name: &str) -> Fatal {
    damaged(dir, format!("{name} is not an ordinary file of up to 64 MiB"))
}

pub(crate) fn resume_command(dir: &Utf8Path) -> String {
    shell_words::join(["breaker", "resume", dir.as_str()])
}

/// The moment at which the seal's file was made, to the nanosecond. No copy has it and no forger can foresee it.
fn seal(dir: &Utf8Path) -> io::Result<String> {
    let metadata = dir.join(SEAL).symlink_metadata()?;
    Ok(format!("{}-{}-{}", metadata.ino(), metadata.ctime(), metadata.ctime_nsec()))
}

fn lock(dir: &Utf8Path) -> Result<File, Fatal> {
    let path = dir.join(JOURNAL);
    if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
        usage!("{path} is a link or a special file, which no run record holds");
    }
    let log = File::options()
        .create(true)
        .append(true)
        .open(&path)
        .map_err(|error| Fatal::cannot(format!("open {path}"), error))?;
    match log.try_lock() {
        Err(fs::TryLockError::WouldBlock) => {
            usage!("another breaker is using {dir}; wait for it, or name another folder")
        }
        _ => Ok(log),
    }
}

/// A folder that is used again keeps its earlier runs.
fn set_aside(dir: &Utf8Path) -> io::Result<()> {
    let earlier = dir.join("earlier").join(Record::fresh_name());
    fs::create_dir_all(&earlier)?;
    OUR_NAMES
        .iter()
        .filter(|name| dir.join(name).exists())
        .try_for_each(|name| fs::rename(dir.join(name), earlier.join(name)))
}
