//! One folder for each language: what can be called, how calls and tests are read and written, and the harness.

pub(crate) mod common;
mod go;
mod javascript;
mod python;
mod rust;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod variation_tests;

use breaker_runners::{Language, Project};

use self::common::language::{ProbeLanguage, ProbedProject};
pub(crate) use self::javascript::style::RunnerStyle;
use crate::variations::code::syntax::TestSyntax;

/// The files that the workers and the variants load in the sandbox, by their names there.
pub const HARNESS: &[(&str, &str)] = &[
    ("breaker_recorder.cjs", include_str!("javascript/harness/breaker_recorder.cjs")),
    ("breaker_values.cjs", include_str!("javascript/harness/breaker_values.cjs")),
    ("breaker_recorder.py", include_str!("python/harness/breaker_recorder.py")),
    ("breaker_rows.py", include_str!("../migrations/harness/breaker_rows.py")),
    ("breaker_values.py", include_str!("python/harness/breaker_values.py")),
];

/// `None` for a language whose tests cannot be varied.
pub(crate) fn test_syntax(project: &Project) -> Option<Box<dyn TestSyntax>> {
    Some(match project.language() {
        Language::Go => Box::new(go::GoTests),
        Language::JavaScript => Box::new(javascript::JavaScriptTests { runner: project.runner_name() }),
        Language::Python => Box::new(python::PythonTests),
        Language::Rust => Box::new(rust::RustTests { dir: project.dir().to_owned() }),
        _ => return None,
    })
}

/// `None` for a language that has no probes, or a runner whose tests breaker cannot write.
pub(crate) fn of(probed: ProbedProject<'_>) -> Option<Box<dyn ProbeLanguage + '_>> {
    Some(match probed.project.language() {
        _ if probed.project.runner_name() == "wrapper" => return None,
        Language::Rust => Box::new(rust::RustProbes::new(probed)),
        Language::Python => Box::new(python::PythonProbes::new(probed)),
        Language::JavaScript => Box::new(javascript::JavaScriptProbes::new(probed)),
        _ => return None,
    })
}
