//! What is read from a project's files. Each is read as written, and as Windows saves it.

use super::requirements::Requirements;
use super::variables;
use crate::ecosystem::Ecosystem;
use crate::files::{Tree, scratch_folder};
use crate::words::env;

type Files<'a> = &'a [(&'a str, &'a str)];

#[track_caller]
fn check<T: PartialEq<E> + std::fmt::Debug, E: std::fmt::Debug>(files: Files, read: impl Fn(&Tree) -> T, expected: &E) {
    for (mark, line_end) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let (_scratch, tree) = scratch_folder(&[]);
        for (path, text) in files {
            tree.write(path, mark.to_owned() + &text.replace('\n', line_end)).unwrap();
        }
        assert_eq!(&read(&tree), expected);
    }
}

#[track_caller]
fn publishes(files: Files, expected: &[&str]) {
    check(files, |tree| Requirements::of(tree, "".into()).published, &expected);
}

#[test]
fn only_published_packages_are_fetched() {
    let pyproject = "[project]\ndependencies = ['attrs>=22', 'own @ file:///own']";
    let listed = "six==1.16.0 \\\n  --hash=sha256:0\n./vendored\nown.tar.gz\n# note\n-i https://a.invalid\na===${KEY}";
    publishes(&[("pyproject.toml", pyproject), ("requirements.txt", listed)], &["attrs>=22", "six==1.16.0"]);
}

#[test]
fn circles_end_and_a_workspaces_git_source_is_not_looked_for_in_the_index() {
    let files = [
        ("pyproject.toml", "tool.uv.sources.ours.git = 'https://example.invalid'"),
        ("app/pyproject.toml", "dependency-groups.test = ['a', { include-group = 'test' }]"),
        ("app/requirements.txt", "ours\n-r ../app/requirements.txt\n-e git+https://b.invalid/b#egg=b"),
    ];
    let read = |tree: &Tree| {
        let Requirements { published, unobtainable, .. } = Requirements::of(tree, "app".into());
        [published, unobtainable]
    };
    check(&files, read, &[vec!["a"], vec!["ours", "git+https://b.invalid/b#egg=b"]]);
}

#[test]
fn every_list_for_tests_counts_and_of_the_others_only_what_tests_use() {
    let pyproject = "[project.optional-dependencies]\ntests = ['a']\ndocs = ['sphinx']\nyaml = ['PyYAML']\ntest-gpu = ['torch']\n\
                     [dependency-groups]\ntest = ['b']\ndev = ['black', 'pytest-mock', 'freezegun']";
    let files = [
        ("pyproject.toml", pyproject),
        ("test-requirements.txt", "c"),
        ("tests/test_a.py", "import yaml\nfrom freezegun import x"),
    ];
    publishes(&files, &["pytest-mock", "freezegun", "PyYAML", "b", "a", "c"]);
}

#[test]
fn with_no_list_for_tests_the_developers_is_taken_with_its_files_and_extras() {
    let files = [
        ("setup.cfg", "[options]\ninstall_requires =\n  a # why\n[options.extras_require]\nfast = b\nslow = c"),
        ("setup.py", ""),
        ("requirements/dev.txt", "-rmore.txt\n-c ../pins.txt\n-e .[fast]"),
        ("requirements/more.txt", "d"),
        ("requirements/docs.txt", "sphinx"),
        ("pins.txt", "e==1"),
    ];
    publishes(&files, &["a", "d", "setuptools", "wheel", "b"]);
    check(&files, |tree| Requirements::of(tree, "".into()).pins, &["e==1"]);
    check(&files, |tree| Requirements::of(tree, "".into()).local, &[""]);
}

#[test]
fn a_setup_script_is_read_through_its_variables() {
    let script = r#"
BASE = ["a[x]>1",  # "no"
        'b']
EXTRAS = {"tests": ["c"] + MORE, "docs": ["sphinx"], ":python_version<'3'": ["d"]}
MORE = ("e",)
setup(name="own", install_requires=BASE + open("more.txt", "r", encoding="utf-8").read().split("x"),
      extras_require=EXTRAS, tests_require=["f", "own"], packages=["own"])"#;
    let expected = ["a[x]>1", "b", "g", "d; python_version<'3'", "f", "c", "e"];
    publishes(&[("setup.py", script), ("more.txt", "g")], &expected);
}

#[test]
fn poetry_and_lock_files_are_read() {
    let pyproject = "[tool.poetry.dependencies]\npython = '^3.9'\na = '^1.2'\nb = { version = '2', extras = ['x'] }\n\
                     c = { version = '*', optional = true }\n[tool.poetry.group.test.dependencies]\nd = '*'";
    let lock = "package = [{ name = 'a', version = '1.3' }, { name = 'b', version = '1' }, { name = 'b', version = '2' },\n\
                { name = 'c', version = '1', resolution-markers = ['m', 'n'] }, { name = 'c', version = '2' },\n\
                { name = 'own', version = '1', source = { editable = '.' } }]";
    let files = [("pyproject.toml", pyproject), ("poetry.lock", lock)];
    publishes(&files, &["a>=1.2,<2", "b[x]==2", "d"]);
    check(&files, |tree| Requirements::of(tree, "".into()).pins, &["a==1.3", "c==1; m or n"]);
}

const TOX: &str = "[tox]
envlist = lint,
    py3{9,12}-web{1,2,main}, docs
[base]
deps = a
[testenv]
deps =
    {[base]deps}
    -r{toxinidir}/more.txt
    web1: web<2
    web2: web>=2,<3
    webmain: https://example.invalid/web.zip
    py39,py38: old
    !lint-!py39: new
    lint: flake8
extras = fast
setenv =
    MODE = {env:MODE:quick}
    DATA={toxinidir}/data
    OUT = {envtmpdir}
    PATH = /nowhere
    lint: STRICT = 1
[testenv:docs]
deps = sphinx
";

#[test]
fn tox_gives_what_its_newest_released_environment_has() {
    let extras = ("setup.cfg", "[options.extras_require]\nfast = c");
    let old = "old; python_version == '3.9' or python_version == '3.8'";
    let expected = ["a", "b", "web>=2,<3", old, "new; python_version != '3.9'", "c"];
    publishes(&[("tox.ini", TOX), ("more.txt", "b"), extras], &expected);
    let embedded = format!("[tool.tox]\nlegacy_tox_ini = '''{TOX}'''");
    publishes(&[("pyproject.toml", &embedded), ("more.txt", "b"), extras], &expected);
    let native =
        "dependency-groups.checks = ['b']\n[tool.tox.env_run_base]\ndeps = ['a']\ndependency_groups = ['checks']";
    publishes(&[("pyproject.toml", native)], &["a", "b"]);
}

#[test]
fn the_variables_of_tox_and_hatch_reach_the_tests_and_not_the_fetch() {
    let read = |tree: &Tree| variables::for_tests(tree, "".into());
    check(&[("tox.ini", TOX)], read, &env([("MODE", "quick"), ("DATA", "/breaker/repo/data")]));
    check(&[("hatch.toml", "envs.default.env-vars.A = '{root}'")], read, &env([("A", "/breaker/repo")]));
    let is_in_a_fetch = |tree: &Tree| super::Python.env(tree, "".into()).iter().any(|(name, _)| name == "MODE");
    check(&[("tox.ini", TOX)], is_in_a_fetch, &false);
}

#[test]
fn a_hatch_environment_inherits_from_the_default_one() {
    let pyproject = "project.optional-dependencies.fast = ['c']\n[tool.hatch.envs]\ndefault.dependencies = ['a']\n\
                     test = { extra-dependencies = ['b'], features = ['fast'] }\ndocs.dependencies = ['sphinx']";
    publishes(&[("pyproject.toml", pyproject)], &["a", "b", "c"]);
}

#[test]
fn the_ci_job_that_runs_the_tests_is_followed() {
    let workflow = "jobs:
  lint: { steps: [run: pip install flake8 && flake8] }
  check:
    steps:
      - run: python -m pip install -U pip a web==${{ matrix.web }} -r odd.txt -r docs/requirements.txt --timeout 60
      - run: uv sync --extra=fast --group dev
      - run: make test";
    let pyproject = "project.optional-dependencies.fast = ['c']\ndependency-groups = { test = ['d'], dev = ['black'] }";
    let files = [
        (".github/workflows/ci.yml", workflow),
        ("pyproject.toml", pyproject),
        ("odd.txt", "b"),
        ("docs/requirements.txt", "sphinx"),
    ];
    publishes(&files, &["d", "a", "b", "c"]);
}

#[test]
fn a_library_does_without_the_tools_that_no_test_names() {
    let (_scratch, tree) = scratch_folder(&[
        ("requirements.txt", "mkdocs-material\nmypy\nruff\ntrio"),
        ("tests/test_types.py", "run(['mypy'])"),
    ]);
    assert_eq!(Requirements::of(&tree, "".into()).published.len(), 4);
    tree.write("pyproject.toml", "[project]\ndependencies = ['sphinx']").unwrap();
    assert_eq!(Requirements::of(&tree, "".into()).published, ["sphinx", "mypy", "trio"]);
}

#[test]
fn a_script_that_only_a_tool_runs_is_no_module_to_load() {
    let (_scratch, tree) = scratch_folder(&[]);
    let name = |file: &str| super::Python.import_name(&tree, "".into(), file.into(), "".into());
    assert_eq!(["setup.py", "docs/source/conf.py", "shop/conf.py"].map(name), [None, None, Some("shop.conf".into())]);
}
