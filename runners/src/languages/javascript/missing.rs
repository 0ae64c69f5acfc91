//! Development dependencies that cannot be had. `harness/fetch_packages.cjs` installs the rest, and lists them.

use camino::Utf8Path;

use super::{LOCK_FILES, workspace};
use crate::ecosystem::Step;
use crate::files::{Tree, relative};
use crate::sandbox::inside;

/// In the build folder.
pub(super) const INCOMPLETE_MARK: &str = "node-shortfall";
/// In the workspace's root.
const LIST: &str = "node_modules/.breaker-missing";
/// Without its runner a project has no tests, so the fetch's own error is the one to show.
const RUNNERS: &[&str] = &["vitest", "jest", "react-scripts", "mocha", "ava", "tap", "tape", "borp"];

/// `install`, which runs in the workspace's root, made to do without a few packages. `bin` holds its program.
pub(super) fn tolerating(install: Step, tree: &Tree, bin: Option<&str>) -> Step {
    let packages = workspace::members(tree, &install.dir).into_iter().chain([install.dir.clone()]);
    let plan = serde_json::json!({
        "bin": bin,
        "manifests": packages.map(|dir| relative(&install.dir, &dir.join("package.json"))).collect::<Vec<_>>(),
        "locks": ([LOCK_FILES, &["npm-shrinkwrap.json"]].concat()),
        "needed": RUNNERS,
        "list": LIST,
        "shortfall": format!("{}/{INCOMPLETE_MARK}", inside::BUILD),
        "earlier": format!("{}/missing-packages", inside::DOWNLOADS),
    });
    let argv = argv!["node", inside::harness("fetch_packages.cjs"), install.argv];
    Step { argv, ..install }.with([("BREAKER_FETCH", &plan.to_string())])
}

/// A hook that reports each as missing. So one that head alone lacks stops the review, and cannot fail a test there.
pub(super) fn reporting_hooks(tree: &Tree, root: &Utf8Path) -> Vec<Step> {
    let line = |name| serde_json::json!([name, format!("{name} could not be fetched")]).to_string();
    let hook = |name| Step::new(root, argv!["printf", r"missing %s\n", line(name)]);
    tree.text(root.join(LIST)).unwrap_or_default().lines().map(hook).collect()
}

/// What a missing package would have brought with it is not known, so any package that is not found may be such.
pub(super) fn may_explain(tree: &Tree, root: &Utf8Path, message: &str) -> bool {
    let lacks_a_package = ["Cannot find module '", "Cannot find package '", "Failed to load url ", "resolve import \""]
        .iter()
        .filter_map(|words| message.split_once(words))
        .any(|(_, name)| !name.starts_with(['.', '/']));
    lacks_a_package && !reporting_hooks(tree, root).is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::scratch_folder;

    #[test]
    fn a_package_that_is_not_found_is_excused_only_where_one_is_missing() {
        let (_scratch, tree) = scratch_folder(&[]);
        let excuses = |message| may_explain(&tree, "".into(), message);
        assert!(!excuses("Error: Cannot find module 'rules'"));
        tree.write(LIST, "").unwrap();
        assert!(!excuses("Error: Cannot find module 'rules'"));
        tree.write(LIST, "linter").unwrap();
        assert!(excuses("Error: Cannot find module 'rules'"));
        assert!(!excuses("Error: Cannot find module './ours'") && !excuses("AssertionError: 1 == 2"));
    }
}
