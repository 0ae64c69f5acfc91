//! Every row of the evidence table and every runner, each on its fixture, in both sandboxes.

use std::process::Command;

use serde_json::Value;

use crate::support::{Fixture, Outcome, Repo};

/// Reviews the repository with the fixture's candidates, and checks all that the fixture expects.
pub(crate) fn review(fixture: &Fixture, repo: &Repo, sandbox: &str, adjust: impl FnOnce(&mut Command)) -> Outcome {
    let mut command = repo
        .command(&format!("main..change --no-probes --candidates ../candidates.json --out ../run --sandbox {sandbox}"));
    adjust(command.args(fixture.words("args")));
    let outcome = repo.run(&mut command);
    let report: Value = serde_json::from_str(&repo.read("../run/report.json")).unwrap();

    for candidate in fixture.data["candidates"].as_array().unwrap() {
        let finding = report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .find(|finding| finding["title"] == candidate["title"])
            .unwrap();
        let found = format!("{} {}", finding["status"].as_str().unwrap(), finding["reason"].as_str().unwrap());
        assert_eq!(candidate["expect"], found, "{finding:#}\n{outcome}");
        assert_eq!(finding["confidence"] == "high", finding["status"] == "verified", "{finding:#}");
    }
    assert_eq!(report["result"], fixture.data["result"], "{outcome}");
    assert_eq!(report["sandbox"], sandbox);
    let exit =
        [("pass", 0), ("unjudged", 3), ("inconclusive", 4)].into_iter().find(|(result, _)| report["result"] == *result);
    fixture.words("says").fold(outcome.exits(exit.unwrap().1), Outcome::says)
}

/// One snapshot serves both sandboxes, which must not differ in anything else.
fn with_snapshot(name: &str, sandbox: &str) {
    let report = without_snapshot(name, sandbox).report();
    insta::assert_snapshot!(name, report.replace(&format!("sandbox  {sandbox}"), "sandbox  SANDBOX"));
}

/// For a fixture whose report holds the words of a toolchain that comes from the system.
fn without_snapshot(name: &str, sandbox: &str) -> Outcome {
    let fixture = Fixture::load(name);
    review(&fixture, &fixture.repo(), sandbox, |_| {})
}

macro_rules! fixtures {
    ($check:ident in $sandbox:literal: $($(#[$attribute:meta])* $name:ident),+ $(,)?) => {
        $(
            #[test]
            $(#[$attribute])*
            fn $name() {
                super::$check(&stringify!($name).replace('_', "-"), $sandbox);
            }
        )+
    };
}

mod local {
    fixtures! {
        with_snapshot in "local":
        regression, new_code, unmet_claim, no_oracle, pre_existing, no_baseline, refuted, flaky, api_changed, invalid,
        not_run, not_entered, no_function, not_new, broken_head, broken_base, dying, cargo_attach, cargo_features,
        #[ignore = "needs Node"] node_test,
        #[ignore = "needs Node"] unloadable_module,
        #[ignore = "needs Node"] broken_data,
        #[ignore = "needs Node"] new_manifest,
        #[ignore = "needs Node and the npm registry"] vitest,
        #[ignore = "needs Node and the npm registry"] jest,
        #[ignore = "needs Python and its package index"] pytest,
    }

    fixtures! {
        without_snapshot in "local":
        wrapper, wrapper_lies, cargo_workspace, failing_setup, failing_service,
        #[ignore = "needs Cargo's registry"] unused_dev_dependency,
        #[ignore = "needs cargo-nextest"] nextest,
        #[ignore = "needs Node"] install_hook,
        #[ignore = "needs Node"] missing_variable,
        #[ignore = "needs Node and the npm registry"] dependency_only,
        #[ignore = "needs Node and the npm registry"] mocha,
        #[ignore = "needs Node and the npm registry"] tape,
        #[ignore = "needs Bun"] bun,
        #[ignore = "needs Python and its package index"] unittest,
        #[ignore = "needs Python and its package index"] uv_workspace,
        #[ignore = "needs Python and its package index"] poetry,
        #[ignore = "needs PostgreSQL, Python and its package index"] postgres,
        #[ignore = "needs Go"] go,
        #[ignore = "needs Bundler and RSpec"] rspec,
        #[ignore = "needs Bundler, rake and Minitest"] rake,
        #[ignore = "needs Composer and PHPUnit"] phpunit,
        #[ignore = "needs Elixir"] mix,
        #[ignore = "needs Maven and Debian's Maven repository"] maven,
    }
}

/// Each takes minutes, so `.ci/run` leaves them out unless it is given `--slow`.
mod slow {
    fixtures! {
        without_snapshot in "local":
        #[ignore = "needs Gradle and Debian's Maven repository"] gradle,
        #[ignore = "needs the .NET 10 SDK"] dotnet,
    }
}

mod docker {
    fixtures! {
        with_snapshot in "docker":
        #[ignore = "needs Docker"] regression,
        #[ignore = "needs Docker"] dying,
        #[ignore = "needs Docker"] cargo_attach,
        #[ignore = "needs Docker and Node"] node_test,
        #[ignore = "needs Docker, Python and its package index"] pytest,
    }

    fixtures! {
        without_snapshot in "docker":
        #[ignore = "needs Docker, Node and the npm registry"] dependency_only,
        #[ignore = "needs Docker, PostgreSQL, Python and its package index"] postgres,
    }
}
