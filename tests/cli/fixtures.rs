//! Every row of the evidence table and every runner, each on its fixture, in both sandboxes.

use serde_json::Value;

use crate::support::Fixture;

fn check(name: &str, sandbox: &str) {
    let fixture = Fixture::load(name);
    let repo = fixture.repo();
    let mut command = repo
        .command(&format!("main..change --no-probes --candidates ../candidates.json --out ../run --sandbox {sandbox}"));
    command.args(fixture.data["args"].as_array().into_iter().flatten().filter_map(Value::as_str));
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
    let outcome = outcome.exits(exit.unwrap().1);
    // One snapshot serves both sandboxes, which must not differ in anything else.
    insta::assert_snapshot!(name, outcome.report().replace(&format!("sandbox  {sandbox}"), "sandbox  SANDBOX"));
}

macro_rules! fixtures {
    ($sandbox:literal: $($(#[$attribute:meta])* $name:ident),+ $(,)?) => {
        $(
            #[test]
            $(#[$attribute])*
            fn $name() {
                super::check(&stringify!($name).replace('_', "-"), $sandbox);
            }
        )+
    };
}

mod local {
    fixtures! {
        "local":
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
}

mod docker {
    fixtures! {
        "docker":
        #[ignore = "needs Docker"] regression,
        #[ignore = "needs Docker"] dying,
        #[ignore = "needs Docker"] cargo_attach,
        #[ignore = "needs Docker and Node"] node_test,
        #[ignore = "needs Docker, Node and the npm registry"] vitest,
        #[ignore = "needs Docker, Node and the npm registry"] jest,
        #[ignore = "needs Docker, Python and its package index"] pytest,
    }
}
