//! What comes before the first stage: a test command if none was detected, the sandbox, and the opening summary.

use breaker_models::Model;
use itertools::Itertools;

use super::change::ReviewedChange;
use super::sandboxes::Sandboxes;
use crate::exit::Fatal;
use crate::findings::GapKind;
use crate::record::{Event, Record};
use crate::terminal::counted;
use crate::{questions, terminal};

const REMEDY: &str = "Give --test, or `test` in breaker.toml, a command that starts a usual runner, or one that takes {file} and {name} and writes JUnit XML to {report}";

pub(super) async fn ask_for_a_command(change: &mut ReviewedChange, record: &mut Record) -> Result<(), Fatal> {
    let question = "No test runner was detected. Test command (none to only write the tests)";
    let (Some(answer), mut settings) = (questions::ask(question).await, record.settings().clone()) else {
        return Ok(());
    };
    let invalid = |problem| Fatal::Usage(format!("that is not a command: {problem}"));
    match answer.trim() {
        "" | "none" => settings.write_only = true,
        command => settings.test = Some(command.parse().map_err(invalid)?),
    }
    change.use_test_command(settings.test.clone());
    record.append(Event::Configured { settings: settings.into() })
}

/// Returns the words for the opening summary.
pub(super) async fn connect_sandbox(
    change: &ReviewedChange,
    record: &mut Record,
    sandboxes: &mut Sandboxes<'_>,
) -> String {
    if change.projects.is_empty() {
        let cause = match &record.settings().test {
            Some(command) => format!("`{command}` starts no runner that breaker knows for the changed files. {REMEDY}"),
            None => format!("no test runner was detected for the changed files. {REMEDY}; or use --write-only"),
        };
        record.add_gap(GapKind::SetUp, cause);
        return "none: there is no test runner".to_owned();
    }
    let Some(sandbox) = sandboxes.connect(record).await else { return "none is usable".to_owned() };
    let has_images = record.header.config.projects.iter().any(|project| project.image.is_some());
    let usual = if has_images || !sandbox.shares_files() { "each project's image" } else { "this machine's toolchain" };
    format!("{}, with {}", sandbox.name(), record.settings().image.as_deref().unwrap_or(usual))
}

pub(super) fn announce(change: &ReviewedChange, record: &Record, posting: String, sandbox: String) {
    let settings = record.settings();
    let last_resort = settings.last_resort.iter().map(|model| format!(", or as a last resort {model}")).join("");
    let or_none = |text: String| if text.is_empty() { "none".to_owned() } else { text };
    let chain = |models: &[Model]| or_none(models.iter().join(", then "));
    let functions = change.symbols.iter().filter(|symbol| symbol.can_be_entered()).count();
    let share = record.header.shard.map_or(String::new(), |shard| {
        format!(
            ", {} of them in shard {shard}",
            change.symbols_in_shard().filter(|symbol| symbol.can_be_entered()).count()
        )
    });
    terminal::table(&[
        ("target", record.header.snapshot.description.clone()),
        ("size", format!("{}, {}{share}", change.scope.size, counted(functions, "changed function"))),
        record.header.config_row(),
        ("tests", or_none(change.projects.iter().join("; "))),
        ("sandbox", sandbox),
        ("breaker", chain(&settings.breaker) + &last_resort),
        ("judge", chain(&settings.judge)),
        ("focus", or_none(settings.focus.clone().unwrap_or_default())),
        ("post", posting),
        ("record", record.dir.to_string()),
    ]);
    let found = breaker_models::available_backends().iter().map(|available| available.found).join(", ");
    if settings.breaker.is_empty() && settings.judge.is_empty() && !settings.no_user_config && !found.is_empty() {
        terminal::hint(&format!(
            "this machine has {found}, but no model is used until you name one. Run `breaker init`"
        ));
    }
}
