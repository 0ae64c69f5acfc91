//! Code with no manifest that breaker knows. It has nothing to fetch, and the system's programs to run with.

use camino::Utf8Path;

use super::{Ecosystem, Env, Step};
use crate::toolchain::ToolchainSpec;
use crate::{Language, Tree};

pub(crate) struct Bare;

impl Ecosystem for Bare {
    fn language(&self) -> Language {
        Language::Other
    }

    fn dependency_files(&self) -> &'static [&'static str] {
        &[]
    }

    fn spec(&self) -> ToolchainSpec {
        ToolchainSpec { program: "sh", ..Default::default() }
    }

    fn has_project(&self, _: &Tree, _: &Utf8Path) -> bool {
        false
    }

    fn env(&self, _: &Tree, _: &Utf8Path) -> Env {
        Env::new()
    }

    fn fetch(&self, _: &Tree, _: &Utf8Path) -> Vec<Step> {
        Vec::new()
    }
}
