//! The variables that tox or Hatch sets for the tests.

use camino::Utf8Path;
use regex::regex;

use super::hatch::Hatch;
use super::package::Package;
use super::tox::Tox;
use crate::files::Tree;
use crate::sandbox::inside;
use crate::words::Env;

/// Those that depend on the tool's own folders are left out, and so are those that the sandbox relies on.
pub(super) fn for_tests(tree: &Tree, dir: &Utf8Path) -> Env {
    let root_pattern = regex!(r"\{(toxinidir|tox_root|root|root:real)\}");
    let ours_pattern = regex!(r"^(BREAKER_.*|COVERAGE_.*|PATH|HOME|TMPDIR|PYTHONHOME|.*\W.*|)$");
    let package = Package::read(tree, dir);
    let set = Tox::of(&package).map(|tox| tox.variables()).or_else(|| Some(Hatch::of(&package)?.variables()));
    let filled = set.into_iter().flatten().map(|(name, value)| {
        let value = root_pattern.replace_all(&value, regex::NoExpand(inside::repo(dir).as_str())).replace("{/}", "/");
        (name, regex!(r"\{env:\w+:([^{}]*)\}").replace_all(&value.replace("{:}", ":"), "$1").into_owned())
    });
    filled.filter(|(name, value)| !ours_pattern.is_match(name) && !value.contains(['{', '\0'])).collect()
}
