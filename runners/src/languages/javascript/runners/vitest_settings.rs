//! What in a project's settings for Vitest would keep one package's tests from running.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use crate::files::Tree;
use crate::sandbox::inside;
use crate::words::Argv;

/// `launch`, for the package in `dir`, with what it needs to run the tests in `files`.
pub(super) fn start(tree: &Tree, dir: &Utf8Path, launch: &[String], files: &[String]) -> Argv {
    let mut command = launch.to_vec();
    let all = dir.ancestors().filter_map(|dir| settings_in(tree, dir)).collect_vec();
    let needs_types = files.is_empty() || files.iter().any(|file| file.contains("-d."));
    // Where its checks of types take in ordinary tests, each run of one would first compile the whole project.
    if all.iter().any(|(_, text)| text.contains("typecheck")) && !needs_types {
        command.push("--typecheck.enabled=false".to_owned());
    }
    let chooses_settings =
        |word: &String| ["--config", "-c", "--root", "-r", "--project"].iter().any(|it| word.starts_with(it));
    if let [(own, text), above @ ..] = &all[..]
        && own.parent() == Some(dir)
        && text.contains("../")
        && !text.contains("projects")
        && above.iter().any(|(_, text)| text.contains("projects"))
        && !launch.iter().any(chooses_settings)
    {
        command.splice(..0, argv!["env", format!("BREAKER_VITEST_CONFIG={}", inside::repo(own))]);
        // The usual loader writes beside the file, which is read-only.
        command.extend(argv![format!("--config={}/vitest_project.mjs", inside::HARNESS), "--configLoader=native"]);
    }
    command
}

/// The file that Vitest reads in this folder, and its text without the lines that are comments.
fn settings_in(tree: &Tree, dir: &Utf8Path) -> Option<(Utf8PathBuf, String)> {
    let names = ["vitest", "vite"].into_iter().cartesian_product(["ts", "mts", "cts", "js", "mjs", "cjs"]);
    names.map(|(tool, extension)| dir.join(format!("{tool}.config.{extension}"))).find_map(|path| {
        let text = tree.text(&path)?.lines().filter(|line| !line.trim_start().starts_with(['/', '*'])).join("\n");
        Some((path, text))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::scratch_folder;

    #[test]
    fn a_package_is_spared_the_workspaces_list_of_projects_and_its_check_of_types() {
        let (_scratch, tree) = scratch_folder(&[]);
        let command = |file| start(&tree, "a".into(), &argv!["vitest"], &argv![file]).join(" ");
        tree.write("a/vitest.config.ts", "import root from '../vitest.config';").unwrap();
        tree.write("vitest.config.ts", "// projects, typecheck").unwrap();
        assert_eq!(command("b.test.ts"), "vitest");
        tree.write("vitest.config.ts", "test: { projects: ['*'], typecheck: { enabled: true } }").unwrap();
        assert!(command("b.test.ts").contains("a/vitest.config.ts vitest --typecheck.enabled=false --config="));
        assert!(!command("b.test-d.ts").contains("typecheck"));
    }
}
