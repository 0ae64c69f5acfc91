//! Where Python's interpreters are, and which of them a project asks for.

use camino::Utf8Path;
use regex::{Captures, regex};

use crate::files::Tree;
use crate::toolchain::{ReleaseScheme, ToolchainSpec, VersionRange, WantedVersions};

pub(super) const TOOLCHAIN: ToolchainSpec = ToolchainSpec {
    locating_arguments: &["-I", "-c", "import sys; print(sys._base_executable)"],
    image: Some("python:3"),
    releases: Some(ReleaseScheme { name: "python", oldest: "3.9", known: "3.13" }),
    other_versions: &[
        "~/.pyenv/versions/*/bin/python3",
        "~/.local/share/uv/python/*/bin/python3",
        "~/.local/share/mise/installs/python/*/bin/python3",
        "~/.asdf/installs/python/*/bin/python3",
        "/opt/hostedtoolcache/Python/*/x64/bin/python3",
        "./python*",
        "/usr/local/bin/python*",
        "/usr/bin/python*",
    ],
    ..ToolchainSpec::of("python3")
};

/// What the nearest folder that says anything says.
pub(super) fn wanted_versions(tree: &Tree, dir: &Utf8Path) -> Option<WantedVersions> {
    let stated_in = |dir| statements(tree, dir).iter().filter_map(|text| range(text)).reduce(|all, one| all.and(&one));
    dir.ancestors().find_map(stated_in).map(WantedVersions::from)
}

fn statements(tree: &Tree, dir: &Utf8Path) -> Vec<String> {
    let in_setup_pattern = regex!(r#"(?m)^[^#\n]*\bpython_requires["']?\s*[=:]\s*["']?([<>=!~][^"'#\n]*)"#);
    let text = |name| tree.text(dir.join(name)).unwrap_or_default();
    let manifest: serde_json::Value = toml::from_str(&text("pyproject.toml")).unwrap_or_default();
    let declared = ["/project/requires-python", "/tool/poetry/dependencies/python"]
        .map(|pointer| Some(manifest.pointer(pointer)?.as_str()?.to_owned()));
    let in_setup = ["setup.cfg", "setup.py"].map(|name| Some(in_setup_pattern.captures(&text(name))?[1].to_owned()));
    declared.into_iter().chain(in_setup).flatten().collect()
}

/// To Python, `>3.8` is `>3.8.0`. To npm it is `>=3.9`.
fn range(text: &str) -> Option<VersionRange> {
    let short_pattern = regex!(r"(>|<=|!=)\s*(\d[\d.*]*)");
    VersionRange::parse(&short_pattern.replace_all(text, |limit: &Captures| format!("{}{}.0.0", &limit[1], &limit[2])))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::scratch_folder;

    #[test]
    fn every_manifest_is_read_however_it_was_saved() {
        for (name, text, expected) in [
            ("pyproject.toml", "[project]\nrequires-python = '>=3.12'\n", Some(">=3.12")),
            ("pyproject.toml", "[tool.poetry.dependencies]\npython = '^3.12'\n", Some("^3.12")),
            ("app/setup.cfg", "[options]\npython_requires = >3.8, <=3.11 # not 4\n", Some(">3.8.0, <=3.11.0")),
            (
                "app/setup.py",
                "# python_requires='>=2'\nsetup(python_requires=\"!=3.9.*\", x=1)\n",
                Some("* and <3.9 or >3.9"),
            ),
            ("app/setup.py", "setup(python_requires=PY3)\n", None),
        ] {
            for text in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
                let (_scratch, tree) = scratch_folder(&[(name, &text)]);
                let found = wanted_versions(&tree, "app".into()).map(|wanted| wanted.required.to_string());
                assert_eq!(found.as_deref(), expected, "{text}");
            }
        }
    }
}
