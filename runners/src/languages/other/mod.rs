//! Code with no manifest that breaker knows. It has nothing to fetch, and the system's programs to run with.

pub(crate) mod wrapper;

use camino::Utf8Path;

use crate::ecosystem::{Ecosystem, EcosystemSpec, Step};
use crate::files::Tree;
use crate::words::Env;

pub(crate) struct Other;

impl Ecosystem for Other {
    fn spec(&self) -> &'static EcosystemSpec {
        &EcosystemSpec::DEFAULT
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
