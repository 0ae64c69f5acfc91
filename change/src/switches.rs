//! The switches, such as Cargo features and Go build tags, without which the changed code is not compiled.

use std::collections::BTreeSet;

use breaker_runners::BuildSwitches;
use camino::{Utf8Path, Utf8PathBuf};

use crate::change::Change;
use crate::file::{FileRole, Side};
use crate::patch::Patch;
use crate::syntax::rules::BuildCondition;
use crate::syntax::{LANGUAGES, rules_for};

impl Change {
    /// For those of the changed `files` that belong to one project.
    ///
    /// It refuses a switch that would hide what the change does to those who have it off, and a new one that alters
    /// old code: base cannot have that on, so its effect would look like a regression.
    pub fn switches_for(&self, files: &[Utf8PathBuf]) -> BuildSwitches {
        let (mut wanted, mut refused) = (BTreeSet::new(), BTreeSet::new());
        for file in self.files.iter().filter(|file| files.contains(&file.path)) {
            let Some(text) = self.head.text(&file.path) else { continue };
            let rules = rules_for(&file.path);
            if rules.traits().keeps_test_switches_off && file.role() == FileRole::Test {
                continue;
            }
            let patch = Patch::parse(&file.patch);
            let added = patch.numbers_on(Side::Head);
            let edits: Vec<_> = patch.lines.iter().filter(|line| line.text.starts_with(['+', '-'])).collect();
            for BuildCondition { needs, forbids, line, covers, only_adds, .. } in rules.build_conditions(&text) {
                if edits.iter().any(|edit| covers.contains(&edit.head)) {
                    wanted.extend(needs.iter().cloned());
                    refused.extend(forbids.iter().cloned());
                }
                if !added.contains(&line) {
                    continue;
                } else if !covers.into_iter().all(|line| added.contains(&line)) {
                    refused.extend(needs.into_iter().chain(forbids));
                } else {
                    let altering = forbids.into_iter().chain(needs.into_iter().filter(|_| !only_adds));
                    refused.extend(altering.filter(|name| !self.base_knows(name, &file.path)));
                }
            }
            wanted.extend(rules.switches_above(&self.head, &file.path));
        }
        BuildSwitches { wanted, refused }
    }

    /// Going by its manifests above the file, and by the files beside it.
    fn base_knows(&self, switch: &str, file: &Utf8Path) -> bool {
        let folder = file.parent().unwrap_or(file);
        let beside = self.base.names(folder).into_iter().map(|name| folder.join(name));
        let mut conditions = self.base.texts(beside).flat_map(|(path, text)| rules_for(&path).build_conditions(&text));
        LANGUAGES.iter().any(|rules| rules.declares_switch(&self.base, file, switch))
            || conditions.any(|it| it.needs.iter().chain(&it.forbids).any(|name| name == switch))
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::change;

    /// `patch` is that of the one changed file, which is the first.
    fn switches(files: &[(&str, &str)], patch: &str) -> Vec<String> {
        let (mut change, _scratch) = change(&[("Cargo.toml", "[features]\nold = []")], files);
        change.files.retain(|file| file.path == files[0].0);
        change.files[0].patch = format!("\n{patch}");
        let found = change.switches_for(&[files[0].0.into()]);
        found.wanted.difference(&found.refused).cloned().collect()
    }

    #[test]
    fn only_the_switches_around_a_changed_line_are_needed() {
        let code = "#[cfg(feature = \"far\")]\nfn a() {}\n#[cfg(feature = \"near\")]\n/// Docs.\nfn b() {\n    2\n}";
        let (root, parent) = ("#[cfg(feature = \"top\")] mod net;\n#[cfg(feature = \"other\")] mod disk;", "mod tcp;");
        let files = [("src/net/tcp.rs", code), ("src/lib.rs", root), ("src/net.rs", parent)];
        assert_eq!(switches(&files, "@@ -6 +6 @@\n-    1\n+    2"), ["near", "top"]);
        assert_eq!(
            switches(&[("a.go", "//go:build fast\npackage a\nvar A = 2")], "@@ -3 +3 @@\n-var A = 1\n+var A = 2"),
            ["fast"]
        );
    }

    #[test]
    fn a_switch_that_would_hide_a_loss_or_invent_one_stays_off() {
        let gated = [("src/lib.rs", "#[cfg(feature = \"old\")]\nfn a() {}")];
        assert_eq!(switches(&gated, "@@ -1 +1 @@\n+#[cfg]\n fn a() {}"), [""; 0]);
        assert_eq!(switches(&gated, "@@ -1 +1 @@\n+#[cfg]\n+fn a() {}"), ["old"]);
        let twins = [("src/lib.rs", "#[cfg(feature = \"old\")]\nfn a() {}\n#[cfg(not(feature = \"old\"))]\nfn a() {}")];
        assert_eq!(switches(&twins, "@@ -2 +2 @@\n+fn a() {}\n #[cfg]\n+fn a() {}"), [""; 0]);
        for (feature, is_on) in [("old", true), ("new", false)] {
            let code = format!("fn a() {{\n    #[cfg(feature = \"{feature}\")]\n    check();\n}}");
            assert_eq!(!switches(&[("src/lib.rs", &code)], "@@ -2 +2 @@\n+#[cfg]\n+check();").is_empty(), is_on);
        }
    }
}
