//! Three tests whose results are known beforehand. They show whether a side's runner can be believed.

use camino::Utf8PathBuf;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::TestEnvironment;
use crate::ecosystem::Arrangement;
use crate::files::RepoPath;
use crate::outcome::{Error, Outcome, Run};
use crate::project::Project;
use crate::runner::{CanaryNames, Test};

/// When the changed modules do not load together, this many are tried one by one, and the rest together.
const MAX_SEPARATE_LOADS: usize = 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Canaries {
    pub passing: Run,
    pub failing: Run,
    /// One run for all the changed modules if they load together, else one for each.
    pub loads: Vec<ModuleLoad>,
    /// No test can be written for a runner that breaker does not know. `passing` and `failing` are then runs of a
    /// file with no test in it, which must do neither.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_blank: bool,
    /// Install hooks and builds of siblings that failed. They matter if a canary misbehaves, or if base's did not fail.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_hooks: Vec<Run>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModuleLoad {
    pub files: Vec<Utf8PathBuf>,
    pub run: Run,
}

impl TestEnvironment {
    /// `changed` are the project's changed source files; the third canary loads those that this side has.
    pub async fn canaries(&mut self, project: &Project, changed: &[Utf8PathBuf]) -> Result<Canaries, Error> {
        let [stem, passes, fails, loads] = std::array::from_fn(|_| format!("test_{:016x}", fastrand::u64(..)));
        let path = project.runner().canary_path(self.snapshot(), project.dir(), &stem);
        let path = path.unwrap_or_else(|| project.test_path(self.snapshot(), &stem));
        let [passes, fails, loads] = [passes, fails, loads].map(|name| project.runner().test_name(name));
        let (class, loads_need_application) =
            (path.file_stem().unwrap_or_default().to_owned(), project.arrangement().loads_need_application);
        let names = CanaryNames { passes, fails, loads, class, loads_need_application };
        let present = changed.iter().filter(|file| self.snapshot().is_file(file));
        let modules =
            present.filter_map(|file| Some((project.import_name(self.snapshot(), file, &path)?, file.clone())));
        let modules: Vec<(String, Vec<Utf8PathBuf>)> = modules.into_group_map().into_iter().sorted().collect();

        let all = self.canary_file(project, &path, &names, &modules)?;
        let [together, failing] = self.run_each(project, &all, [&names.loads, &names.fails]).await?;
        // One that loads the modules and passes has shown all that the first canary could.
        let [passing] = match together.outcome {
            Outcome::Failed(_) => self.run_each(project, &all, [&names.passes]).await?,
            _ => [together.clone()],
        };
        let mut loads = Vec::new();
        if together.passed() || !passing.passed() || modules.len() < 2 {
            loads.push(ModuleLoad { files: modules.into_iter().flat_map(|(_, files)| files).collect(), run: together });
        } else {
            for module in modules.chunks(1).take(MAX_SEPARATE_LOADS) {
                let one = self.canary_file(project, &path, &names, module)?;
                let [run] = self.run_each(project, &one, [&names.loads]).await?;
                loads.push(ModuleLoad { files: module[0].1.clone(), run });
            }
            // Any of the rest may be the one that does not load.
            if let Some(rest @ [_, ..]) = modules.get(MAX_SEPARATE_LOADS..) {
                let all = self.canary_file(project, &path, &names, rest)?;
                let [run] = self.run_each(project, &all, [&names.loads]).await?;
                loads.push(ModuleLoad { files: rest.iter().flat_map(|(_, files)| files).cloned().collect(), run });
            }
        }
        let (is_blank, failed_hooks) = (all.code.is_empty(), self.failed_hooks(project));
        Ok(Canaries { passing, failing, loads, is_blank, failed_hooks })
    }

    /// What to try if the canaries misbehave under the project's present arrangement, likeliest first.
    /// `head` is the other side, if this is base.
    pub fn other_arrangements(
        &self,
        project: &Project,
        changed: &[Utf8PathBuf],
        head: Option<&Self>,
    ) -> Vec<Arrangement> {
        let copies = |side: &Self| project.ecosystem().built_copies(side.snapshot(), &side.generated(project));
        project.other_arrangements(self.snapshot(), changed, [self].into_iter().chain(head).flat_map(copies).collect())
    }

    fn canary_file(
        &self,
        project: &Project,
        path: &Utf8PathBuf,
        names: &CanaryNames,
        modules: &[(String, Vec<Utf8PathBuf>)],
    ) -> Result<Test, Error> {
        let imports: Vec<String> = modules.iter().map(|(import, _)| import.clone()).collect();
        let code = project.runner().canary(self.snapshot(), project.dir(), names, &imports);
        let attach = project.runner().canary_parent(self.snapshot(), project.dir());
        let checked = |path: &Utf8PathBuf| RepoPath::try_from(path.to_string()).map_err(std::io::Error::other);
        let (path, attach) = (checked(path)?, attach.as_ref().map(checked).transpose()?);
        Ok(Test { name: names.passes.clone(), path, code: project.in_test_style(code), attach, own: None })
    }
}
