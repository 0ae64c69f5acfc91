//! Django's `manage.py test`.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::regex;

use super::report;
use super::unittest::Unittest;
use crate::files::{Tree, files_in, is_test_path_in, relative, workflows};
use crate::languages::python::uses_pytest_django;
use crate::runner::{
    CanaryNames, FILES_AT_ONCE, ProjectView, Reading, ReportedTest, Runner, RunnerCommand, RunnerOptions, RunnerOutput,
    RunnerSpec, Selection, SuiteCommand, TestGroup, targets_of,
};
use crate::words::Argv;

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "-k* --tag -v* --verbosity --parallel --shuffle --durations --failfast --pdb --debug-sql -d",
    with_value: "--settings --configuration --pythonpath --testrunner --exclude-tag -t --top-level-directory -p --pattern",
    flags: "--keepdb --noinput --no-input --debug-mode --reverse -r --buffer -b --timing",
};

pub(crate) struct Django;

impl Runner for Django {
    fn spec(&self) -> RunnerSpec {
        RunnerSpec { groups_at_once: FILES_AT_ONCE, ..RunnerSpec::new("django", "python -m django test", OPTIONS) }
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        let program = |word: &String| Utf8Path::new(word).file_name().unwrap_or_default().to_owned();
        let starts = |pair: &[String]| {
            matches!(program(&pair[0]).as_str(), "manage.py" | "django-admin" | "django") && pair[1] == "test"
        };
        let at = words.windows(2).position(starts)?;
        let (script, mut command) = (words[at].trim_start_matches("./"), self.spec().with(&words[at + 2..]));
        if script.ends_with(".py") {
            command.start = argv!["python", script, "test"];
        }
        Some(command)
    }

    /// pytest can run Django's tests only with its plug-in, or with a `conftest.py` that does the same.
    fn detect(&self, tree: &Tree, dir: &Utf8Path) -> Option<Argv> {
        let script = script_in(tree, dir)?;
        let is_for_pytest =
            files_in(tree, dir).any(|file| file.file_name() == Some("conftest.py")) || uses_pytest_django(tree, dir);
        (!is_for_pytest).then(|| argv!["python", relative(dir, &script), "test"])
    }

    /// A folder `tests` would hide a `tests.py`.
    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        script_in(tree, dir).unwrap_or_else(|| dir.join("manage.py")).with_file_name(format!("test_{stem}.py"))
    }

    /// They ask for the test database, so that a side on which it cannot be made is not believed.
    fn canary(&self, tree: &Tree, dir: &Utf8Path, names: &CanaryNames, imports: &[String]) -> String {
        let code = Unittest.canary(tree, dir, names, imports);
        let start = "import django.db\nimport django.test\n\n\
                     has_database = django.db.connection.settings_dict['ENGINE'] != 'django.db.backends.dummy'\n";
        let parent = "django.test.TestCase if has_database else django.test.SimpleTestCase";
        code.replace("import unittest\n", start).replace("unittest.TestCase", parent)
    }

    fn command(&self, project: &ProjectView, selection: &Selection) -> Argv {
        in_harness(project, &argv![selection.target, selection.name.replace("::", ".")])
    }

    fn suite(&self, project: &ProjectView) -> Option<SuiteCommand> {
        let mut command = argv![launch(project), "--noinput", "--verbosity=2", "--buffer"];
        // Discovery starts in the working folder, which need not be the script's.
        let folder = Utf8Path::new(&command[1]).parent().map(Utf8Path::to_string);
        command.extend(folder.filter(|folder| !folder.is_empty()));
        Some((command, Some(r"^(.+) \.\.\. ok$")))
    }

    fn command_for_groups(&self, project: &ProjectView, groups: &[&TestGroup], limit: Duration) -> Argv {
        in_harness(project, &argv!["--each-within", limit.as_secs().to_string(), targets_of(groups)])
    }

    fn read_groups(&self, output: &RunnerOutput) -> Vec<ReportedTest> {
        report::read_all(output)
    }

    fn read(&self, output: &RunnerOutput) -> Reading {
        report::read(output)
    }
}

fn in_harness(project: &ProjectView, tests: &[String]) -> Argv {
    argv!["python", "-m", "breaker_django", tests, "--", launch(project)[1..]]
}

/// A command that was typed at the repository's root names the script from there.
fn launch(project: &ProjectView) -> Argv {
    let mut words = project.launch.to_vec();
    if !project.tree.is_file(project.dir.join(&words[1])) && project.tree.is_file(&words[1]) {
        words[1] = relative(project.dir, words[1].as_str().into());
    }
    words
}

/// Flask's projects have a `manage.py` too. In a library, one in a folder below is an example's.
fn script_in(tree: &Tree, dir: &Utf8Path) -> Option<Utf8PathBuf> {
    let is_library = tree.is_file(dir.join("setup.py"))
        || tree.text(dir.join("pyproject.toml")).is_some_and(|manifest| manifest.contains("[build-system]"));
    let below = tree.names(dir).into_iter().filter(|name| name == "src" || !is_library).map(|name| dir.join(name));
    let scripts = [dir.to_owned()].into_iter().chain(below).map(|folder| folder.join("manage.py"));
    let mut scripts = scripts.filter(|script| tree.is_file(script) && !is_test_path_in(dir, script));
    scripts.find(|script| tree.text(script).is_some_and(|code| code.contains("execute_from_command_line")))
}

/// For a `manage.py` that leaves the choice to its caller: the module that CI names, or else the one named for tests.
/// That guess comes last, or a change that only adds such a module would give the two sides different settings.
pub(crate) fn settings_variable(tree: &Tree, dir: &Utf8Path) -> Option<(String, String)> {
    const NAME: &str = "DJANGO_SETTINGS_MODULE";
    let script = script_in(tree, dir)?;
    let dotenv_files = script.ancestors().skip(1).map(|folder| folder.join(".env"));
    if tree.texts(dotenv_files.chain([script.clone()])).any(|(_, text)| text.contains(NAME)) {
        return None;
    }
    // Under pytest, the variable would override the module that the project's own settings name.
    Django.detect(tree, dir)?;
    let root = script.parent()?;
    let files = files_in(tree, root).filter(|file| file.extension() == Some("py"));
    let modules = files.map(|file| relative(root, &file.with_extension("")).replace('/', ".")).collect_vec();
    let in_ci = workflows::jobs(tree).iter().flat_map(|job| job.values(NAME)).find(|module| modules.contains(module));
    let is_for_tests = |module: &String| regex!(r"\bsettings[._]test(s|ing)?$").is_match(module);
    Some((NAME.to_owned(), in_ci.or_else(|| modules.into_iter().find(is_for_tests))?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::scratch_folder;

    #[test]
    fn a_command_keeps_its_settings_but_not_its_selection() {
        for (command, kept) in [
            (
                "./manage.py test shop --settings a.b --parallel 4 -v2 --keepdb",
                Some("python manage.py test --settings a.b --keepdb"),
            ),
            (
                "coverage run src/manage.py test --tag=slow --exclude-tag=e2e",
                Some("python src/manage.py test --exclude-tag=e2e"),
            ),
            ("django-admin test --settings=a -k one", Some("python -m django test --settings=a")),
            ("python manage.py migrate", None),
        ] {
            let found = Django.recognise(&shell_words::split(command).unwrap());
            assert_eq!(found.map(|typed| typed.sort(|_| false).all.join(" ")).as_deref(), kept);
        }
    }

    #[test]
    fn settings_are_chosen_only_where_the_project_leaves_that_to_its_caller() {
        let script = "execute_from_command_line(sys.argv)";
        let naming = format!("os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'conf')\n{script}");
        let workflow = "unit:\n  variables: { DJANGO_SETTINGS_MODULE: conf.ci }";
        let for_tests = ("conf/settings/test.py", "");
        for (files, expected) in [
            (&[("site/manage.py", script), ("site/conf/settings/test.py", "")][..], Some("conf.settings.test")),
            (&[("manage.py", script), ("conf/ci.py", ""), for_tests], Some("conf.ci")),
            (&[("manage.py", script), ("conf/live.py", "")], None),
            (&[("manage.py", &naming), for_tests], None),
            (&[("manage.py", script), (".env", "DJANGO_SETTINGS_MODULE=conf"), for_tests], None),
        ] {
            let (_scratch, tree) = scratch_folder(files);
            tree.write(".gitlab-ci.yml", workflow).unwrap();
            assert_eq!(settings_variable(&tree, "".into()).map(|(_, module)| module).as_deref(), expected, "{files:?}");
            tree.write("conftest.py", "").unwrap();
            assert_eq!(settings_variable(&tree, "".into()), None);
        }
    }

    #[test]
    fn it_is_chosen_only_for_a_django_project_without_pytest() {
        let script = "execute_from_command_line(sys.argv)";
        for (files, expected) in [
            ([("manage.py", script), ("requirements.txt", "django")], Some("python manage.py test")),
            ([("site/manage.py", script), ("requirements.txt", "django")], Some("python site/manage.py test")),
            ([("site/manage.py", script), ("setup.py", "")], None),
            ([("manage.py", script), ("requirements-dev.txt", "pytest_django")], None),
            ([("manage.py", "import flask"), ("requirements.txt", "flask")], None),
        ] {
            let (_scratch, tree) = scratch_folder(&files[..]);
            assert_eq!(Django.detect(&tree, "".into()).map(|words| words.join(" ")).as_deref(), expected, "{files:?}");
        }
    }
}
