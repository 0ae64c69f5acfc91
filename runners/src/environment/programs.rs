//! Chooses where a project's compilers and interpreters come from.

use crate::files::Tree;
use crate::outcome::Error;
use crate::project::Project;
use crate::sandbox::{ImageDownload, ProgramSource, Sandbox};
use crate::toolchain::{InstalledToolchains, Toolchain, WantedVersions};

impl Sandbox {
    /// A named image; else a toolchain of the host's that suits; else the official image; else the host's usual
    /// toolchain. Also gives what the report should say of the choice. `other` is the side that `tree` is compared with.
    pub(crate) async fn programs_for(
        &self,
        project: &Project,
        [tree, other]: [&Tree; 2],
        progress: &dyn Fn(ImageDownload),
    ) -> Result<(ProgramSource, Option<String>), Error> {
        let (spec, pin) = (&project.spec().toolchain, project.pin(tree));
        let image = |name| self.programs_in_image(name, spec, progress);
        if let Some(name) = self.image.as_ref().or(project.settings().image.as_ref()) {
            return Ok((image(name).await?, None));
        }
        let wanted_by = |tree| {
            let stated = project.ecosystem().wanted_versions(tree, project.dir());
            stated.or_else(|| WantedVersions::of_workflows(spec, tree)).unwrap_or_default()
        };
        let wanted = wanted_by(tree).shared_with(&wanted_by(other));
        let tag = pin.clone().or_else(|| wanted.tag(spec.releases.filter(|_| !wanted.required.is_everything())?));
        let official = spec.official_image(tag.as_deref());
        let in_image =
            |programs| (programs, official.as_ref().map(|name| format!("`{project}` ran in the image {name}")));
        if !self.shares_files() {
            let name = official.as_ref().ok_or(Error::Sandbox {
                problem: format!(
                    "the engine cannot see this machine's programs, and no image is known for `{project}`"
                ),
                remedy: "Name one with `image` in breaker.toml, or with --image",
            })?;
            return image(name).await.map(in_image);
        }
        let other_programs =
            |tree| project.ecosystem().programs(tree, project.dir()).iter().chain(project.runner().spec().programs);
        let with_other_programs = |first: Toolchain| {
            let other_programs = other_programs(tree).map(|name| Toolchain::of_program(name));
            [Ok(first)].into_iter().chain(other_programs).collect::<Result<_, _>>().map(ProgramSource::Host)
        };
        let usual = Toolchain::locate(spec);
        let installed = InstalledToolchains { spec, usual: usual.as_ref().ok(), home: std::env::home_dir() };
        if let Some(chosen) = pin.as_ref().map_or_else(|| installed.best_for(&wanted), |pin| installed.pinned(pin)) {
            let is_a_surprise = pin.is_none() && installed.usual != Some(&chosen);
            let note = is_a_surprise.then(|| format!("`{project}` ran with {}", chosen.version(spec)));
            return Ok((with_other_programs(chosen)?, note));
        }
        // The official image has no other programs, and doing without them is worse than a version out of range.
        let needs_the_host =
            !project.settings().services.is_empty() || other_programs(tree).chain(other_programs(other)).count() > 0;
        let is_better = pin.is_some() || usual.is_err() || tag.is_some() && !needs_the_host;
        if let Some(name) = official.as_ref().filter(|_| is_better)
            && let Ok(programs) = image(name).await
        {
            return Ok(in_image(programs));
        }
        let usual = usual?;
        let wish = match pin {
            Some(pin) => format!("is pinned to {} {pin}", spec.program),
            None => format!("asks for {} `{}`", spec.program, wanted.required),
        };
        let note = format!(
            "`{project}` {wish}, which neither this machine nor an image could give. It ran with {}",
            usual.version(spec)
        );
        Ok((with_other_programs(usual)?, Some(note)))
    }
}
