//! One folder for each language: what can be called, how a call and a test are written, and the worker.

pub(crate) mod common;
mod javascript;
mod python;
mod rust;
#[cfg(test)]
mod tests;

use breaker_runners::Language;

use self::common::language::{ProbeLanguage, ProbedProject};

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
