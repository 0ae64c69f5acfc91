//! `dotnet test`, read from its TRX report.

use camino::{Utf8Path, Utf8PathBuf};

use crate::files::{Tree, dot_relative, files_in};
use crate::runner::{
    CanaryNames, ProjectView, Reading, Runner, RunnerCommand, RunnerOptions, RunnerOutput, RunnerSpec, Selection,
    SuiteCommand, Test, TestTarget, arguments_of_test, stack,
};
use crate::sandbox::inside;
use crate::words::Argv;

/// `dotnet build` is given them too, and knows few of those that only `dotnet test` takes.
const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "--* -l -s -v -t -d -e -o",
    with_value: "--configuration -c --framework -f --property --runtime --arch",
    flags: "",
};

/// What marks a class of tests, and a test.
type Attributes = (&'static str, &'static str);

const FRAMEWORKS: &[(&str, Attributes)] = &[
    ("xunit", ("", "[Xunit.Fact]")),
    ("nunit", ("", "[NUnit.Framework.Test]")),
    (
        "mstest",
        (
            "[Microsoft.VisualStudio.TestTools.UnitTesting.TestClass]",
            "[Microsoft.VisualStudio.TestTools.UnitTesting.TestMethod]",
        ),
    ),
];

pub(crate) struct DotnetTest;

impl Runner for DotnetTest {
    fn spec(&self) -> RunnerSpec {
        RunnerSpec::new("dotnet", "dotnet test", OPTIONS)
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        Some(self.spec().with(arguments_of_test("dotnet", words)?))
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        let project = test_projects(tree, dir).next().map_or_else(|| dir.join("Tests.csproj"), |(path, _)| path);
        project.with_file_name(format!("{stem}.cs"))
    }

    fn canary(&self, tree: &Tree, dir: &Utf8Path, names: &CanaryNames, _: &[String]) -> String {
        let (on_class, on_method) =
            test_projects(tree, dir).next().map_or(FRAMEWORKS[0].1, |(_, attributes)| attributes);
        let method = |name: &str, body: &str| format!("  {on_method} public void {name}() {{ {body} }}\n");
        let methods = names.declared("", "throw new System.Exception(\"as it should\");", method);
        format!("{on_class} public class {} {{\n{methods}}}\n", names.class)
    }

    fn targets(&self, project: &ProjectView, _: &Tree, test: &Test) -> Vec<TestTarget> {
        let owners = test_projects(project.tree, project.dir).map(|(path, _)| path);
        let owner = owners.filter(|path| test.path.starts_with(path.with_file_name(""))).last();
        let argument = owner.map_or(".".to_owned(), |path| dot_relative(project.dir, &path));
        let compile = Some(argv!["dotnet", "build", "--no-restore", project.launch[2..], argument]);
        vec![TestTarget { argument, compile }]
    }

    fn command(&self, project: &ProjectView, selection: &Selection) -> Argv {
        let (filter, logger) =
            (format!("FullyQualifiedName~{}", selection.name), format!("trx;LogFileName={}", inside::REPORT));
        argv![project.launch, selection.target, "--no-build", "--filter", filter, "--logger", logger]
    }

    fn suite(&self, project: &ProjectView) -> Option<SuiteCommand> {
        Some((argv![project.launch, "--no-restore"], None))
    }

    fn read(&self, output: &RunnerOutput) -> Reading {
        let Ok(report) = roxmltree::Document::parse(output.report) else { return Reading::Silent };
        let ending = format!(".{}", output.name);
        let is_named = |name: &str| format!(".{}", name.split('(').next().unwrap_or(name)).ends_with(&ending);
        let mut all = report.descendants().filter(|node| node.has_tag_name("UnitTestResult"));
        let results = all.clone().filter(|node| node.attribute("testName").is_some_and(is_named));
        let succeeded = output.finished.succeeded();
        let Some(result) = results.max_by_key(|result| result.attribute("outcome") == Some("Failed")) else {
            return if succeeded { Reading::NoSuchTest } else { Reading::Silent };
        };
        let text = |tag: &str| {
            result.descendants().find(|node| node.has_tag_name(tag)).and_then(|node| node.text()).unwrap_or_default()
        };
        match result.attribute("outcome") {
            // A filter cannot say where a name ends, so tests with longer names run too, and their failure sets the status.
            Some("Passed") => {
                Reading::passed(succeeded != all.any(|other| other.attribute("outcome") == Some("Failed")), None)
            }
            Some("Failed") => {
                let error =
                    text("Message").split([' ', ':']).find(|word| word.ends_with("Exception")).unwrap_or("failure");
                Reading::failed(stack::from_text(error, text("Message"), text("StackTrace"), output), !succeeded)
            }
            _ => Reading::skipped(),
        }
    }
}

fn test_projects(tree: &Tree, dir: &Utf8Path) -> impl Iterator<Item = (Utf8PathBuf, Attributes)> {
    files_in(tree, dir).filter(|file| file.extension() == Some("csproj")).filter_map(|file| {
        let text = tree.text(&file)?.to_ascii_lowercase();
        Some((file, FRAMEWORKS.iter().find(|(package, _)| text.contains(package))?.1))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::outcome::Outcome;
    use crate::runner::reading;

    #[test]
    fn a_result_is_read_with_its_stack() {
        let report = "<TestRun xmlns='urn:any'><Results><UnitTestResult testName='Shop.Tests.cuts' outcome='Failed'><Output><ErrorInfo>\
            <Message>System.DivideByZeroException : no</Message><StackTrace>at Shop.Cut() in /breaker/repo/Shop/Cut.cs:line 7</StackTrace>\
            </ErrorInfo></Output></UnitTestResult></Results></TestRun>";
        let read = |output: &RunnerOutput| DotnetTest.read(output);
        let Reading::Clear(Outcome::Failed(failure)) = reading(read, 1, report) else {
            panic!("not read as a failure")
        };
        assert_eq!(failure.origin.unwrap().line, 7);
        assert_eq!(
            reading(read, 0, &report.replace("Failed", "Passed")),
            Reading::Clear(Outcome::Passed { test_millis: None })
        );
        assert_eq!(reading(read, 0, &report.replace("cuts", "undercuts")), Reading::NoSuchTest);
        let beside = report.replace("cuts'", "cuts' outcome='Passed'/><UnitTestResult testName='cutsMore'");
        assert_eq!(reading(read, 1, &beside), Reading::Clear(Outcome::Passed { test_millis: None }));
    }
}
