//! What the canaries say about a side.

use breaker_runners::{Canaries, FailureKind, ModuleLoad, Run};

/// The canaries of one project. A side that could not even be set up has none.
#[derive(Debug, Clone, Copy, Default)]
pub struct ProjectCanaries<'a> {
    pub head: Option<&'a Canaries>,
    pub base: Option<&'a Canaries>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CanaryHealth<'a> {
    Sound,
    /// Nothing that this side's runner says can be believed.
    Misbehaved {
        canary: &'static str,
        run: &'a Run,
    },
}

impl<'a> CanaryHealth<'a> {
    /// One module that loads is enough, since another may need an optional dependency on both sides.
    pub fn of(canaries: &'a Canaries) -> Self {
        let Canaries { passing, failing, loads, is_blank, .. } = canaries;
        if *is_blank {
            let invented = [passing, failing].into_iter().find(|run| run.passed() || run.failure().is_some());
            return invented.map_or(Self::Sound, |run| Self::Misbehaved { canary: "a test that does not exist", run });
        }
        let failed_as_told =
            failing.failure().is_some_and(|failure| matches!(failure.kind, FailureKind::Raised { .. }));
        match loads.first() {
            _ if !passing.passed() => Self::Misbehaved { canary: "a test that must pass", run: passing },
            _ if !failed_as_told => Self::Misbehaved { canary: "a test that must fail", run: failing },
            Some(first) if !loads.iter().any(|load| load.run.passed()) => {
                Self::Misbehaved { canary: "a test that only loads the changed code", run: &first.run }
            }
            _ => Self::Sound,
        }
    }
}

impl ProjectCanaries<'_> {
    pub fn head_is_sound(self) -> bool {
        self.head.map(CanaryHealth::of) == Some(CanaryHealth::Sound)
    }

    pub fn base_is_sound(self) -> bool {
        self.base.map(CanaryHealth::of) == Some(CanaryHealth::Sound)
    }
}

/// The modules that cannot be loaded on head, unless base could not load them either. No test can reach them, so a
/// review that finds nothing else must not pass.
pub fn modules_broken_by_the_change(both: ProjectCanaries<'_>) -> Vec<&ModuleLoad> {
    fn broken(canaries: Option<&Canaries>) -> impl Iterator<Item = &ModuleLoad> {
        let loads = canaries.filter(|canaries| !canaries.is_blank).into_iter().flat_map(|canaries| &canaries.loads);
        loads.filter(|load| !load.run.passed())
    }
    broken(both.head).filter(|load| !broken(both.base).any(|before| before.files == load.files)).collect()
}
