//! A test in a project's own language that fails if a shell script does.

use breaker_runners::{Language, Test};
use camino::Utf8Path;
use itertools::Itertools;
use regex::regex;
use serde_json::json;

use crate::languages::RunnerStyle;
use crate::search::ProbeSearch;

/// `subject` is the file that it is a test of. `None` for a language whose tests breaker cannot write.
pub(super) fn shell_test(search: &ProbeSearch, name: &str, subject: &Utf8Path, script: &str) -> Option<Test> {
    let (project, tree) = (search.project, &search.change.head);
    let (path, subject) = (project.test_path(tree, name), json!(subject.as_str()));
    let lines = |indent: &str| script.lines().map(|line| format!("{indent}{},\n", json!(line))).join("");
    let (name, code) = match project.language() {
        Language::Python => (
            format!("test_{name}"),
            format!(
                "import subprocess\nimport unittest\n\nSCRIPT = [\n{}]\n\n\nclass Migrations(unittest.TestCase):\n    \
                 def test_{name}(self):\n        \
                 self.assertEqual(subprocess.call([\"sh\", \"-c\", \"\\n\".join(SCRIPT)]), 0, {subject})\n",
                lines("    ")
            ),
        ),
        Language::JavaScript => {
            let style = RunnerStyle::of(project.runner_name());
            let body = format!(
                "  const {{ status, stderr }} = child.spawnSync(\"sh\", [\"-c\", script.join(\"\\n\")]);\n  \
                 assert.strictEqual(status, 0, {subject} + \": \" + stderr);\n"
            );
            let code = format!(
                "import assert from \"node:assert\";\nimport child from \"node:child_process\";\n{}\n\n\
                 const script = [\n{}];\n\n{}",
                style.import.unwrap_or_default(),
                lines("  "),
                style.test(name, &body)
            );
            (name.to_owned(), project.in_test_style(code))
        }
        Language::Go => {
            let beside = tree.names(path.parent()?).into_iter().filter(|name| name.ends_with(".go"));
            let texts = beside.filter_map(|name| tree.text(path.with_file_name(name))).join("\n");
            let package = regex!(r"(?m)^package \w+").find(&texts).map_or("package migrations", |it| it.as_str());
            let code = format!(
                "{package}\n\nimport (\n\t\"os/exec\"\n\t\"strings\"\n\t\"testing\"\n)\n\nfunc Test_{name}(t *testing.T) {{\n\t\
                 script := strings.Join([]string{{\n{}\t}}, \"\\n\")\n\t\
                 if output, err := exec.Command(\"sh\", \"-c\", script).CombinedOutput(); err != nil {{\n\t\t\
                 t.Fatalf(\"%s: %v: %s\", {subject}, err, output)\n\t}}\n}}\n",
                lines("\t\t")
            );
            (format!("Test_{name}"), code)
        }
        Language::Rust => {
            let code = format!(
                "#[test]\nfn {name}() {{\n    let script = [\n{}    ];\n    \
                 let status = std::process::Command::new(\"sh\").args([\"-c\", &script.join(\"\\n\")]).status();\n    \
                 assert!(status.unwrap().success(), \"{{}}\", {subject});\n}}\n",
                script.lines().map(|line| format!("        {line:?},\n")).join("")
            );
            (name.to_owned(), code)
        }
        _ => return None,
    };
    Some(Test { name, path: path.as_str().parse().ok()?, code, attach: None, own: None })
}
