//! A test that stays in place and is run many times, each time with a request to answer.
//!
//! It is how code of ours gets to call the project through the project's own runner, with its transforms, aliases
//! and fixtures. What it reports is never evidence.

use std::time::Duration;

use super::{Bench, Purpose, Station};
use crate::ecosystem::Argv;
use crate::{Error, Project, Refusal, Run, Test};

pub struct Resident {
    project: Project,
    command: Argv,
}

impl Bench {
    /// Puts the test in place and builds it.
    pub async fn lodge(&mut self, project: &Project, test: &Test) -> Result<Result<Resident, Refusal>, Error> {
        if let Err(why) = self.place(project, test)? {
            return Ok(Err(Refusal { run: Run::not_started(why), blamed_lines: Default::default() }));
        }
        match project.runner().build(&mut Station { bench: self, project }, test).await? {
            Ok(selection) => Ok(Ok(Resident {
                project: project.clone(),
                command: project.runner().command(self.checkout.tree(), project, &selection),
            })),
            Err(refusal) => {
                self.checkout.pop()?;
                Ok(Err(refusal))
            }
        }
    }

    /// The test finds `request` in `/breaker/out/request`. Returns what it wrote to `reply` there, however it ended.
    pub async fn exchange(
        &mut self,
        resident: &Resident,
        request: &str,
        time_limit: Duration,
    ) -> Result<String, Error> {
        self.out.empty()?;
        self.out.write("request", request)?;
        self.run(&resident.project, &resident.command, Purpose::Test { time_limit }).await?;
        self.checkout.restore()?;
        Ok(self.out.text("reply").unwrap_or_default())
    }

    pub fn evict(&mut self, _: Resident) -> Result<(), Error> {
        Ok(self.checkout.pop()?)
    }
}
