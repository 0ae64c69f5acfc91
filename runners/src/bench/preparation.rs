//! Runs what a project runs before its tests, such as a build into `dist/`, and again whenever the source is swapped.

use camino::Utf8PathBuf;

use super::{Bench, Purpose};
use crate::ecosystem::Step;
use crate::{Error, Project, cache};

#[derive(Default)]
pub(super) struct Prepared {
    /// Only those that wrote something. Any other has nothing to renew.
    steps: Vec<Step>,
    /// The hash of the overlays that they last ran under.
    overlays: String,
}

impl Bench {
    /// The first time. A step that fails is kept with the failed hooks, and the canaries tell whether that matters.
    pub(super) async fn prepare(&mut self, project: &Project) -> Result<(), Error> {
        let mut steps = Vec::new();
        for step in project.preparation(self.snapshot()) {
            if self.run_hook(project, &step).await? {
                steps.push(step);
            }
        }
        self.post(project).prepared = Prepared { steps, overlays: self.overlay_key() };
        Ok(())
    }

    /// Without this, a test would run what was built from other source than it is meant to test.
    pub(super) async fn prepare_again(&mut self, project: &Project) -> Result<(), Error> {
        let overlays = self.overlay_key();
        let prepared = &mut self.post(project).prepared;
        if std::mem::replace(&mut prepared.overlays, overlays.clone()) != overlays {
            for step in prepared.steps.clone() {
                self.run(project, &step.argv, Purpose::Install(&step)).await?;
                self.checkout.accept();
            }
        }
        Ok(())
    }

    fn overlay_key(&self) -> String {
        cache::key(&self.overlays.iter().flatten().collect::<Vec<_>>())
    }

    /// The files that the project's own steps have made.
    pub(crate) fn generated(&self, project: &Project) -> Vec<Utf8PathBuf> {
        let has_steps = !self.posts[project].prepared.steps.is_empty() || !project.settings().setup.is_empty();
        let files = if has_steps { self.checkout.generated() } else { Vec::new() };
        files.into_iter().filter(|file| file.starts_with(project.dir())).collect()
    }
}
