//! What the CI job that runs a project's tests installs for them.

use camino::Utf8Path;
use itertools::Itertools;

use super::need::{ListPurpose, Need, is_published, name_of, path_from};
use super::package::Package;
use super::pip;
use crate::files::{CiJob, workflows};

/// These make environments, or send results away. A test does not use them.
const LAUNCHERS: &str = "pip pipx uv poetry pdm pipenv hatch tox nox virtualenv build twine wheel codecov coveralls";

/// One job is enough: the others tend to try older or unreleased versions, or other people's projects.
pub(super) fn needs(package: &Package) -> Vec<Need> {
    let jobs = workflows::jobs(package.tree).into_iter().filter(|job| works_in(job, &package.dir));
    let commands = jobs.map(|job| job.commands()).filter(|commands| commands.iter().any(|words| runs_tests(words)));
    let needs = commands.map(|commands| commands.iter().flat_map(|words| installed_by(words, package)).collect_vec());
    let mut needs = needs.map(|needs| needs.into_iter().filter(is_of_use).collect_vec());
    needs.find(|needs| !needs.is_empty()).unwrap_or_default()
}

fn works_in(job: &CiJob, dir: &Utf8Path) -> bool {
    let folders = job.values("working-directory");
    let is_named = folders.iter().any(|folder| path_from("".into(), folder).is_some_and(|folder| folder == dir));
    is_named || dir.as_str().is_empty()
}

fn runs_tests(words: &[String]) -> bool {
    let is_about_tests =
        |word: &String| Utf8Path::new(word).file_name().is_some_and(|name| ListPurpose::of(name) == ListPurpose::Tests);
    let is_other_work =
        |word: &String| matches!(word.as_str(), "install" | "sync" | "echo" | "npm" | "yarn" | "pnpm" | "cargo");
    words.iter().any(is_about_tests) && words[0] != "test" && !words.iter().any(is_other_work)
}

fn installed_by(words: &[String], package: &Package) -> Vec<Need> {
    let dir = &package.dir;
    let program = |word: &String| Utf8Path::new(word).file_stem().unwrap_or_default().trim_end_matches('3').to_owned();
    let after = |tools: &[&str], verbs: &[&str]| {
        let starts = |pair: &[String]| tools.contains(&program(&pair[0]).as_str()) && verbs.contains(&pair[1].as_str());
        Some(&words[words.windows(2).position(starts)? + 2..])
    };
    if let Some(arguments) = after(&["pip"], &["install"]) {
        let arguments = arguments.iter().take_while(|word| !word.starts_with(['>', '<']) && !word.starts_with("2>"));
        return pip::in_arguments(&without_expressions(arguments), dir, dir);
    }
    let arguments = after(&["uv", "poetry", "pdm"], &["sync", "run", "install"]).unwrap_or_default();
    let arguments = arguments.iter().flat_map(|word| word.splitn(2, '=')).chain([""]);
    let chosen = |(option, value): (&str, &str)| {
        let names = value.split([',', ' ']).map(name_of);
        match option {
            "--all-extras" => package.extras().into_iter().map(|(name, _)| Need::Extra(dir.clone(), name)).collect(),
            "--extra" | "--extras" | "-E" => names.map(|name| Need::Extra(dir.clone(), name)).collect(),
            "--with" if words.iter().any(|word| word == "uv") => vec![Need::Package(value.to_owned())],
            "--group" | "--only-group" | "--with" | "-G" => names.map(|name| Need::Group(dir.clone(), name)).collect(),
            _ => Vec::new(),
        }
    };
    arguments.tuple_windows().flat_map(chosen).collect()
}

/// Each word of a `${{ }}` becomes a `$`, which is no requirement.
fn without_expressions<'a>(words: impl Iterator<Item = &'a String>) -> Vec<String> {
    let blank = |is_open: &mut bool, word: &String| {
        let is_inside = *is_open || word.contains("${{");
        *is_open = is_inside && !word.contains("}}");
        Some(if is_inside { "$".to_owned() } else { word.clone() })
    };
    words.scan(false, blank).collect()
}

fn is_of_use(need: &Need) -> bool {
    match need {
        Need::Package(requirement) => {
            let name = name_of(requirement);
            is_published(requirement) && !name.starts_with("tox-") && !LAUNCHERS.split(' ').contains(&name.as_str())
        }
        _ => need.purpose() != ListPurpose::OtherTools,
    }
}
