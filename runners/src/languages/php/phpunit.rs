//! PHPUnit.

use camino::{Utf8Path, Utf8PathBuf};

use crate::files::Tree;
use crate::runner::{
    CanaryNames, ProjectView, Reading, Runner, RunnerOptions, RunnerOutput, RunnerSpec, Selection, junit,
};
use crate::sandbox::inside;
use crate::words::Argv;

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "--coverage* --no-coverage --log-* --testdox* --teamcity --color* --filter --testsuite --group \
        --exclude-group --stop-on-* --order-by --random* --repeat --cache-result* --do-not-cache-result",
    with_value: "--configuration -c --bootstrap -d",
    flags: "",
};

pub(crate) struct PhpUnit;

impl Runner for PhpUnit {
    fn spec(&self) -> RunnerSpec {
        RunnerSpec::new("phpunit", "phpunit", OPTIONS)
    }

    fn test_path(&self, _: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        dir.join(format!("tests/{stem}Test.php"))
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, _: &[String]) -> String {
        let method = |name: &str, body: &str| format!("  public function {name}(): void {{ {body} }}\n");
        let methods = names.declared("$this->assertTrue(true);", "throw new Exception('as it should');", method);
        format!("<?php\nfinal class {} extends PHPUnit\\Framework\\TestCase {{\n{methods}}}\n", names.class)
    }

    fn command(&self, project: &ProjectView, selection: &Selection) -> Argv {
        let filter = format!("--filter=/::{}( |$)/", regex::escape(&selection.name));
        let report = format!("--log-junit={}", inside::REPORT);
        argv![project.launch, filter, report, "--do-not-cache-result", "--no-coverage", selection.target]
    }

    fn read(&self, output: &RunnerOutput) -> Reading {
        junit::read(output)
    }
}
