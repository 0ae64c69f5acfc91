//! Tries the migrations of any tool, through the commands that `breaker.toml` gives for it.

use std::time::Duration;

use breaker_runners::{Error, MigrationCommands, Test, TestEnvironment};
use camino::Utf8Path;
use itertools::Itertools;

use super::harm::{Harm, Trial, Trials};
use super::rows::read_dump;
use super::shell_test::shell_test;
use crate::search::ProbeSearch;

/// The rows that the tests have written by then count.
const SECONDS_TO_FILL: u64 = 120;
const TIME_LIMIT: Duration = Duration::from_secs(3 * SECONDS_TO_FILL);
/// A test holds the dump, and gives it to a shell as a part of one argument.
const MAX_DUMP_BYTES: usize = 100_000;
/// A reply starts with one of these, which says how far its script got.
const DUMPED: &str = "dumped\n";
const FAILED: &str = "failed\n";
/// Takes the names of tables and columns out of a dump, since they are no values.
const VALUES_ALONE: &str = r"awk '/^INSERT/ { sub(/^.* VALUES/, x); on = 1 } on; /\);$/ { on = 0 }'";

pub(super) struct CommandMigrations<'a> {
    pub search: &'a ProbeSearch<'a>,
    pub commands: &'a MigrationCommands,
    /// The first that the change touches.
    pub file: &'a Utf8Path,
    /// Base's database, once it is filled.
    pub dump: String,
}

impl CommandMigrations<'_> {
    pub(super) async fn trials(
        &mut self,
        head: &mut TestEnvironment,
        base: &mut TestEnvironment,
    ) -> Result<Trials, Error> {
        let MigrationCommands { run, fill, dump, load } = self.commands;
        let obstructed = |obstacle| Trials { obstacles: vec![obstacle], ..Default::default() };
        let tests = format!("cd \"$project\" && {}", self.search.project.command());
        let [run, fill, load] = [run, fill.as_ref().unwrap_or(&tests), load].map(|command| shell_words::quote(command));
        let seeded = read_dump(&self.ask(base, &format!("step {run}"), dump).await?);
        let reply = self.ask(base, &format!("step {run}\ntimeout {SECONDS_TO_FILL} sh -c {fill}"), dump).await?;
        self.dump = match reply.strip_prefix(DUMPED) {
            Some(dump) if dump.len() <= MAX_DUMP_BYTES => dump.to_owned(),
            Some(_) => {
                return Ok(obstructed(format!("base's dump is over {MAX_DUMP_BYTES} bytes. Give a smaller `fill`")));
            }
            None => return Ok(obstructed(format!("on base, {}", last_lines(&reply)))),
        };
        let on_head = format!("step {load} </breaker/out/request\nheading='{FAILED}'\nstep {run}\nheading=");
        let (reply, before) = (self.ask(head, &on_head, dump).await?, read_dump(&self.dump));
        // What an older migration wrote is a newer one's to change.
        let mut added = before.clone();
        added
            .iter_mut()
            .for_each(|(name, rows)| rows.retain(|row| seeded.get(name).is_none_or(|it| !it.contains(row))));
        let trial = match (reply.strip_prefix(DUMPED), reply.strip_prefix(FAILED)) {
            (Some(after), _) => Trial { added, before, after: read_dump(after), ..Default::default() },
            (_, Some(output)) => Trial { added, before, error: Some(last_lines(output)), ..Default::default() },
            _ => {
                return Ok(obstructed(format!("on head, {}", last_lines(&reply))));
            }
        };
        Ok(Trials { made: vec![trial], ..Default::default() })
    }

    /// Runs the script and then `dump`. A `step` that fails ends it, and what that printed is the reply.
    async fn ask(&self, side: &mut TestEnvironment, script: &str, dump: &str) -> Result<String, Error> {
        let script = format!(
            r#"export project="$PWD"; cd "$BREAKER_DIR"; reply=/breaker/out/reply; heading=
            step() {{ output=$(sh -c "$1" 2>&1) || {{ printf '%s`%s` failed: %s' "$heading" "$1" "$output" >$reply; exit; }}; }}
            {script}
            printf '{DUMPED}' >$reply; step {}"#,
            shell_words::quote(&format!("{{ {dump}\n}} >>/breaker/out/reply"))
        );
        let mut worker = side.place_worker_script(self.search.project, &script).await?;
        let reply = side.ask_worker(&mut worker, &self.dump, TIME_LIMIT).await?;
        side.remove_worker(worker).map(|()| reply)
    }

    pub(super) fn test(&self, harm: &Harm) -> Option<Test> {
        let MigrationCommands { run, dump, load, .. } = self.commands;
        let (name, check) = match harm {
            Harm::Fails { .. } => ("migration_runs_over_old_rows", String::new()),
            Harm::LosesRows { table, before, .. } => {
                let rows = shell_words::quote(&format!("^INSERT INTO {table}[ (]")).into_owned();
                ("migration_keeps_its_rows", format!("test $( ({dump}) | tr -d '\"`' | grep -c {rows}) = {before}"))
            }
            Harm::LosesValue { word, .. } => {
                ("migration_keeps_its_values", format!("({dump}) | {VALUES_ALONE} | grep -qi {word}"))
            }
        };
        let script = format!(
            "set -e\ncd \"${{BREAKER_DIR:-.}}\"\n({load}) <<'END_OF_THE_OLD_ROWS'\n{}\nEND_OF_THE_OLD_ROWS\n({run})\n{check}",
            self.dump.trim()
        );
        shell_test(self.search, name, self.file, &script)
    }
}

fn last_lines(output: &str) -> String {
    let lines = output.lines().map(str::trim).filter(|line| !line.is_empty()).collect_vec();
    if lines.is_empty() { "the commands gave no result in time".to_owned() } else { lines.iter().tail(3).join(" ") }
}
