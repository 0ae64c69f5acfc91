//! Makes benches: their folders and their sandboxes.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;

use super::Bench;
use crate::checkout::Checkout;
use crate::sandbox::{Layout, Mount, inside};
use crate::shelf::Shelf;
use crate::toolchain::Toolchain;
use crate::{Error, Folder, Project, Sandbox};

const HARNESS_FILES: &[(&str, &str)] = &[
    ("mark.rs", include_str!("../../harness/mark.rs")),
    ("mark.cjs", include_str!("../../harness/mark.cjs")),
    ("breaker_mark.py", include_str!("../../harness/breaker_mark.py")),
    ("breaker_pytest.py", include_str!("../../harness/breaker_pytest.py")),
    ("node_reporter.mjs", include_str!("../../harness/node_reporter.mjs")),
];
const COMMON_ENV: [(&str, &str); 5] =
    [("HOME", "/tmp"), ("LANG", "C.UTF-8"), ("TZ", "UTC"), ("CI", "true"), ("NO_COLOR", "1")];

/// What the benches of one review have in common.
pub struct Workshop<'a> {
    sandbox: &'a Sandbox,
    toolchains: Vec<Toolchain>,
    scratch: &'a Path,
    cache: &'a Path,
    time_limit: Duration,
}

impl<'a> Workshop<'a> {
    /// `scratch` is a private folder that the caller removes afterwards, and `cache` one that lasts between reviews.
    /// `time_limit` is for one run of one test.
    pub fn new(
        sandbox: &'a Sandbox,
        projects: &[Project],
        scratch: &'a Path,
        cache: &'a Path,
        time_limit: Duration,
    ) -> Result<Self, Error> {
        let from_host = projects.iter().unique_by(|project| project.language()).filter(|_| sandbox.image().is_none());
        let toolchains = from_host.map(|project| project.ecosystem().toolchain()).try_collect()?;
        Ok(Self { sandbox, toolchains, scratch, cache, time_limit })
    }

    /// A bench with a copy of `snapshot`. It shares nothing writable with any other.
    pub fn bench(&self, name: &str, snapshot: Arc<Folder>) -> Result<Bench, Error> {
        let guest = self.sandbox.guest();
        let folder = |part: &str| Folder::create_for(self.scratch.join(name).join(part), guest);
        let (copy, build, out, harness) = (folder("repo")?, folder("build")?, folder("out")?, folder("harness")?);
        HARNESS_FILES.iter().try_for_each(|(name, content)| harness.write(name, content))?;
        let downloads = Folder::create_for(self.cache.join("downloads"), guest)?;

        let [online, offline] = [true, false].map(|network| {
            let mount = |folder: &Folder, target: &str, writable| Mount {
                source: folder.path().into(),
                target: target.into(),
                writable,
            };
            let mounts = vec![
                mount(&copy, inside::REPO, true),
                mount(&build, inside::BUILD, true),
                mount(&out, inside::OUT, true),
                mount(&harness, inside::HARNESS, false),
                mount(&downloads, inside::DOWNLOADS, network),
            ];
            let env = COMMON_ENV.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
            self.sandbox.open(Layout { mounts, env, network }, &self.toolchains)
        });
        let shelf =
            Shelf { dir: self.cache.join("installed").join(Shelf::key(&(self.sandbox.image(), &self.toolchains))) };
        Ok(Bench {
            checkout: Checkout::create(snapshot, copy)?,
            build,
            out,
            shelf,
            offline,
            online,
            time_limit: self.time_limit,
        })
    }
}
