//! Reads the files that a review is given, before any work starts.

use std::fs::File;
use std::io::Read;

use breaker_change::{CandidateList, Document, Intent};
use breaker_runners::Folder;
use camino::{Utf8Path, Utf8PathBuf};

use crate::exit::{Fatal, usage};
use crate::git::Repository;
use crate::record::{CandidateSource, Event};
use crate::settings::{RepositoryConfig, Shard, config};
use crate::target::{Snapshot, Target, TargetChoice};
use crate::terminal;

const MAX_FILE_BYTES: u64 = 16 << 20;

/// Every shard is given the same file, and takes its share.
pub(crate) fn candidates(path: &Utf8Path, shard: Option<Shard>) -> Result<Event, Fatal> {
    match serde_json::from_str(&read("--candidates", path)?) {
        Ok(CandidateList { candidates }) => Ok(Event::Proposed {
            source: CandidateSource::File { name: path.file_name().unwrap_or_default().to_owned() },
            candidates: (0..)
                .zip(candidates)
                .filter(|(position, _)| shard.is_none_or(|shard| shard.takes(*position)))
                .map(|(_, candidate)| candidate)
                .collect(),
        }),
        Err(error) => usage!(
            "{path} is not a valid candidates file: {error}. Its form is \
             {{\"candidates\": [{{\"title\": \"...\", \"test\": {{\"name\": \"...\", \"path\": \"...\", \"code\": \"...\"}}}}]}}"
        ),
    }
}

pub(crate) fn specs(paths: &[Utf8PathBuf]) -> Result<Vec<Document>, Fatal> {
    paths.iter().map(|path| Ok(Document { name: path.to_string(), text: read("--spec", path)? })).collect()
}

pub(crate) fn intent(arguments: &TargetChoice, specs: Vec<Document>, target: &Target) -> Intent {
    Intent {
        why: arguments.why.clone(),
        specs,
        pull_request: target.pull_request_text.clone(),
        issues: target.issues.clone(),
        commits: target.commit_messages.clone(),
    }
}

/// Where a review is a gate, its settings come from the branch that it guards, so a change cannot switch it off.
pub(crate) fn config(repository: &Repository, target: &Target) -> Result<RepositoryConfig, Fatal> {
    let read = |tree, origin| {
        repository
            .file(tree, config::FILE_NAME)
            .map_or(Ok(RepositoryConfig::default()), |text| RepositoryConfig::parse(&text, origin))
    };
    let trusted = read(&target.destination, "on the base branch");
    if target.snapshot.is_gate() {
        return trusted;
    }
    let mut config = read(&target.snapshot.head, "in the change")?;
    distrust_new_images(&mut config, &trusted.unwrap_or_default());
    Ok(config)
}

pub(crate) fn distrust_new_images(config: &mut RepositoryConfig, trusted: &RepositoryConfig) {
    if config.take_images_from(trusted) {
        terminal::warning("an `image` that the base branch's breaker.toml lacks is not used; try it with --image");
    }
}

/// For the opening summary: which `breaker.toml` is in force, and whether the one that the user can see is another.
pub(crate) fn config_origin(repository: &Repository, snapshot: &Snapshot) -> String {
    let (tree, place) = match &snapshot.destination {
        Some(tip) if snapshot.is_gate() => (tip, "on the base branch"),
        _ if snapshot.commit.is_some() => (&snapshot.head, "in your working tree"),
        _ => (&snapshot.head, "in the reviewed commit"),
    };
    let in_force = repository.file(tree, config::FILE_NAME);
    let on_disk = Folder::create(&repository.root).ok().and_then(|folder| folder.text(config::FILE_NAME));
    match (&in_force, on_disk.is_some() && on_disk != in_force) {
        (None, false) => "none".to_owned(),
        (None, true) => {
            format!("none: the breaker.toml in your working tree is not read, since there is none {place}")
        }
        (Some(_), false) => format!("breaker.toml {place}"),
        (Some(_), true) => format!("breaker.toml {place}; the one in your working tree differs, and is not read"),
    }
}

fn read(option: &str, path: &Utf8Path) -> Result<String, Fatal> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)).map(|_| bytes) {
        Ok(bytes) if bytes.len() as u64 > MAX_FILE_BYTES => {
            usage!("{path} is larger than the {} MiB that {option} takes", MAX_FILE_BYTES >> 20)
        }
        Ok(bytes) if bytes.contains(&0) => usage!("{path} is not UTF-8 text, which {option} needs; save it as that"),
        Ok(bytes) => Ok(breaker_runners::decode(&bytes)),
        Err(error) => usage!("cannot read {path}: {error}. Check the path given to {option}"),
    }
}
