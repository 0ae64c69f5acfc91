//! PHPUnit.

use camino::{Utf8Path, Utf8PathBuf};

use super::{CanaryCode, Reading, Runner, RunnerCommand, RunnerOptions, RunnerOutput, Selection, arguments_of, junit};
use crate::canary::CanaryNames;
use crate::ecosystem::{Argv, Ecosystem, argv, php};
use crate::sandbox::inside;
use crate::{Project, Tree};

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "--coverage* --no-coverage --log-* --testdox* --teamcity --color* --filter --testsuite --group \
        --exclude-group --stop-on-* --order-by --random* --repeat --cache-result* --do-not-cache-result",
    with_value: "--configuration -c --bootstrap -d",
    flags: "",
};

pub(super) struct PhpUnit;

impl Runner for PhpUnit {
    fn name(&self) -> &'static str {
        "phpunit"
    }

    fn ecosystem(&self) -> &'static dyn Ecosystem {
        &php::Php
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        Some(RunnerCommand::new(&["phpunit"], arguments_of("phpunit", words)?, &OPTIONS))
    }

    fn detect(&self, _: &Tree, _: &Utf8Path) -> Option<Argv> {
        Some(argv(["phpunit"]))
    }

    fn test_path(&self, _: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        dir.join(format!("tests/{stem}Test.php"))
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, _: &[String]) -> CanaryCode {
        let CanaryNames { passes, fails, loads, class, .. } = names;
        let method = |name: &str, body: &str| format!("  public function {name}(): void {{ {body} }}\n");
        let (holds, throws) = ("$this->assertTrue(true);", "throw new Exception('as it should');");
        (
            format!(
                "<?php\nfinal class {class} extends PHPUnit\\Framework\\TestCase {{\n{}{}{}}}\n",
                method(passes, holds),
                method(fails, throws),
                method(loads, holds)
            ),
            None,
        )
    }

    fn command(&self, _: &Tree, project: &Project, selection: &Selection) -> Argv {
        let (filter, report) = (
            format!("--filter=/::{}( |$)/", regex::escape(&selection.name)),
            format!("--log-junit={}", inside::REPORT),
        );
        [project.launch(), &argv([&filter, &report, "--do-not-cache-result", "--no-coverage"]), &selection.target]
            .concat()
    }

    fn read(&self, attempt: &RunnerOutput) -> Reading {
        junit::read(attempt)
    }
}
