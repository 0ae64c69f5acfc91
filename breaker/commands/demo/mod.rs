//! `breaker demo`: a real review of a small repository that is made for the purpose.

use std::process::Command;

use breaker_judge::EvidenceStatus;
use breaker_runners::Folder;
use camino::{Utf8Path, Utf8PathBuf};

use super::review::start_review;
use crate::cli::{DemoArguments, ReviewArguments, SettingsArguments, TargetArguments};
use crate::exit::{Exit, Fatal};
use crate::report::ReportFormat;
use crate::terminal;

const MANIFEST: &str = "[package]\nname = \"preview\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[workspace]\n";
const ACTION: &str = "make the demo's repository";

pub(crate) async fn run(arguments: &DemoArguments) -> Result<Exit, Fatal> {
    // It is kept, so that the commands that are suggested afterwards have something to work on.
    let home = tempfile::Builder::new()
        .prefix("breaker-demo-")
        .tempdir()
        .map_err(|error| Fatal::cannot(ACTION, error))?
        .keep();
    let home = Utf8PathBuf::try_from(home).map_err(|error| Fatal::cannot(ACTION, error))?;
    make_repository(&home).map_err(|error| Fatal::cannot(ACTION, error))?;
    terminal::print(&format!(
        "This demo made a repository with a regression in {home}.\n\
         No model is asked: the built-in probes look for it, in a sandbox.\n\n"
    ))?;
    let arguments = ReviewArguments {
        change: TargetArguments { target: Some("main..faster-preview".to_owned()), ..Default::default() },
        settings: SettingsArguments {
            sandbox: arguments.sandbox,
            probe_time: Some(1),
            no_own_tests: true,
            no_user_config: true,
            ..Default::default()
        },
        ..Default::default()
    };
    let report = start_review(&home, &arguments).await?.report;
    terminal::print(&report.render(ReportFormat::Text))?;
    if !report.findings.iter().any(|finding| finding.status == EvidenceStatus::Verified) {
        return Ok(Exit::Inconclusive);
    }
    terminal::print("\nNext, run this in a repository of your own:\n\n    breaker\n")?;
    Ok(Exit::Success)
}

fn make_repository(home: &Utf8Path) -> std::io::Result<()> {
    let git = |arguments: &[&str]| {
        let mut command = Command::new("git");
        // The user's hooks, templates and signing have no place here.
        command
            .current_dir(home)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        let output = command
            .args(["-c", "user.name=breaker", "-c", "user.email=demo@breaker.invalid"])
            .args(arguments)
            .output()?;
        if output.status.success() {
            Ok(())
        } else {
            Err(std::io::Error::other(breaker_runners::decode(&output.stderr)))
        }
    };
    let folder = Folder::create(home)?;
    git(&["init", "--initial-branch=main"])?;
    folder.write("Cargo.toml", MANIFEST)?;
    folder.write("src/lib.rs", include_str!("base.rs"))?;
    git(&["add", "."])?;
    git(&["commit", "--message=Add previews"])?;
    git(&["switch", "--create", "faster-preview"])?;
    folder.write("src/lib.rs", include_str!("head.rs"))?;
    git(&["commit", "--all", "--message=Slice the text instead of collecting characters"])
}
