//! `dotnet test`, read from its TRX report.

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};

use super::{
    BuildFailure, CanaryCode, Reading, Runner, RunnerCommand, RunnerOptions, RunnerOutput, Selection, SuiteCommand,
    arguments_of,
};
use crate::bench::Station;
use crate::canary::CanaryNames;
use crate::ecosystem::{Argv, Ecosystem, argv, dotnet, files_in, relative};
use crate::sandbox::inside;
use crate::{Error, Project, Test, Tree, stack};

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

pub(super) struct DotnetTest;

#[async_trait]
impl Runner for DotnetTest {
    fn name(&self) -> &'static str {
        "dotnet"
    }

    fn ecosystem(&self) -> &'static dyn Ecosystem {
        &dotnet::Dotnet
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        let (subcommand, arguments) = arguments_of("dotnet", words)?.split_first()?;
        (subcommand == "test").then(|| RunnerCommand::new(&["dotnet", "test"], arguments, &OPTIONS))
    }

    fn detect(&self, _: &Tree, _: &Utf8Path) -> Option<Argv> {
        Some(argv(["dotnet", "test"]))
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        test_projects(tree, dir)
            .next()
            .map_or_else(|| dir.join("Tests.csproj"), |(path, ..)| path)
            .with_file_name(format!("{stem}.cs"))
    }

    fn canary(&self, tree: &Tree, dir: &Utf8Path, names: &CanaryNames, _: &[String]) -> CanaryCode {
        let CanaryNames { passes, fails, loads, class, .. } = names;
        let (on_class, on_method) =
            test_projects(tree, dir).next().map_or(FRAMEWORKS[0].1, |(_, attributes)| attributes);
        let method = |name: &str, body: &str| format!("  {on_method} public void {name}() {{ {body} }}\n");
        (
            format!(
                "{on_class} public class {class} {{\n{}{}{}}}\n",
                method(passes, ""),
                method(fails, "throw new System.Exception(\"as it should\");"),
                method(loads, "")
            ),
            None,
        )
    }

    async fn build(&self, station: &mut Station<'_>, test: &Test) -> Result<Result<Selection, BuildFailure>, Error> {
        let (project, owners) = (station.project, test_projects(station.snapshot(), station.project.dir()));
        let owner = owners.map(|(path, _)| path).filter(|path| test.path.starts_with(path.with_file_name(""))).last();
        let target = vec![owner.map_or(".".to_owned(), |path| format!("./{}", relative(project.dir(), &path)))];
        let compile = [&argv(["dotnet", "build", "--no-restore"]), &project.launch()[2..], &target].concat();
        Selection { target, name: test.name.clone() }.after(station, &compile).await
    }

    fn command(&self, _: &Tree, project: &Project, selection: &Selection) -> Argv {
        let (filter, logger) =
            (format!("FullyQualifiedName~{}", selection.name), format!("trx;LogFileName={}", inside::REPORT));
        [project.launch(), &selection.target, &argv(["--no-build", "--filter", &filter, "--logger", &logger])].concat()
    }

    fn suite(&self, _: &Tree, project: &Project) -> Option<SuiteCommand> {
        Some(([project.launch(), &argv(["--no-restore"])].concat(), None))
    }

    fn read(&self, attempt: &RunnerOutput) -> Reading {
        let Ok(report) = roxmltree::Document::parse(attempt.report) else { return Reading::Silent };
        let is_named = |name: &str| {
            name.split('(')
                .next()
                .is_some_and(|name| name == attempt.name || name.ends_with(&format!(".{}", attempt.name)))
        };
        let results = report
            .descendants()
            .filter(|node| node.has_tag_name("UnitTestResult") && node.attribute("testName").is_some_and(is_named));
        let succeeded = attempt.finished.succeeded();
        let Some(result) = results.max_by_key(|result| result.attribute("outcome") == Some("Failed")) else {
            return if succeeded { Reading::NoSuchTest } else { Reading::Silent };
        };
        let text = |tag: &str| {
            result.descendants().find(|node| node.has_tag_name(tag)).and_then(|node| node.text()).unwrap_or_default()
        };
        match result.attribute("outcome") {
            // A filter cannot say where a name ends, so tests with longer names run too, and their failure sets the status.
            Some("Passed") => {
                let mut others = report.descendants().filter(|node| node.has_tag_name("UnitTestResult"));
                Reading::passed(succeeded != others.any(|other| other.attribute("outcome") == Some("Failed")), None)
            }
            Some("Failed") => {
                let error =
                    text("Message").split([' ', ':']).find(|word| word.ends_with("Exception")).unwrap_or("failure");
                Reading::failed(stack::from_text(error, text("Message"), text("StackTrace"), attempt), !succeeded)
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
    use crate::Outcome;
    use crate::runner::reading::tests::reading;

    #[test]
    fn a_result_is_read_with_its_stack() {
        let report = "<TestRun xmlns='urn:any'><Results><UnitTestResult testName='Shop.Tests.cuts' outcome='Failed'><Output><ErrorInfo>\
            <Message>System.DivideByZeroException : no</Message><StackTrace>at Shop.Cut() in /breaker/repo/Shop/Cut.cs:line 7</StackTrace>\
            </ErrorInfo></Output></UnitTestResult></Results></TestRun>";
        let read = |attempt: &RunnerOutput| DotnetTest.read(attempt);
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
