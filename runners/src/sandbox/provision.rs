//! Decides where a project's compilers and interpreters come from.

use super::Sandbox;
use crate::toolchain::Toolchain;
use crate::{Error, Project, Tree};

#[derive(Debug, Clone, serde::Serialize)]
pub(crate) enum Programs {
    /// The first on `PATH` first.
    Host(Vec<Toolchain>),
    Image {
        name: String,
        id: String,
    },
}

/// How far the download of an image has come, in bytes.
pub struct Pull<'a> {
    pub image: &'a str,
    pub done: u64,
    pub total: u64,
}

impl Sandbox {
    /// A named image; else the host's toolchain, if it is the pinned one; else the official image; else whichever
    /// toolchain the host has. Also gives what the report should say of the choice.
    pub(crate) async fn programs_for(
        &self,
        project: &Project,
        tree: &Tree,
        progress: &dyn Fn(Pull),
    ) -> Result<(Programs, Option<String>), Error> {
        let image = async |name: &str| {
            let id = self.engine.obtain(name, progress).await?;
            Ok::<_, Error>(Programs::Image { name: name.to_owned(), id })
        };
        if let Some(name) = self.image.as_ref().or(project.settings().image.as_ref()) {
            return Ok((image(name).await?, None));
        }
        let (kit, pin) = (project.ecosystem().kit(), project.pin(tree));
        let official = kit.official_image(pin.as_deref());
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
        let with_companions = |first: Toolchain| {
            let names = project.ecosystem().programs(tree, project.dir()).iter().chain(project.runner().programs());
            let companions = names.map(|name| Toolchain::of_program(name));
            [Ok(first)].into_iter().chain(companions).collect::<Result<_, _>>().map(Programs::Host)
        };
        let usual = Toolchain::locate(&kit);
        let pinned =
            usual.as_ref().ok().and_then(|usual| pin.as_ref().map_or(Some(usual.clone()), |pin| usual.at_version(pin)));
        if let Some(pinned) = pinned {
            return Ok((with_companions(pinned)?, None));
        }
        if let Some(name) = &official
            && let Ok(programs) = image(name).await
        {
            return Ok(in_image(programs));
        }
        let usual = usual?;
        let note = format!(
            "`{project}` is pinned to {} {}, which neither this machine nor an image could give. It ran with {}",
            kit.program,
            pin.unwrap_or_default(),
            usual.version()
        );
        Ok((with_companions(usual)?, Some(note)))
    }
}
