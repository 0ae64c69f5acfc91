//! Finds the repository that a saved run is about.

use super::Record;
use crate::exit::{Fatal, usage};
use crate::git::Repository;
use crate::target::Target;

impl Record {
    pub(crate) fn home(&self) -> Result<Repository, Fatal> {
        let home = Some(self.header.repository.as_path()).filter(|home| self.made_here && home.is_dir());
        Repository::discover(home.unwrap_or(".".into()))
    }

    /// The repository that has the run's commits. Those of a pull request are fetched if need be.
    pub(crate) async fn repository(&self) -> Result<Repository, Fatal> {
        let (repository, snapshot) = (self.home()?, &self.header.snapshot);
        let missing = || [&snapshot.base, &snapshot.head].into_iter().find(|id| repository.tree(id).is_none());
        if let Some(number) = snapshot.pull_request.filter(|_| missing().is_some()) {
            Target::of_pull_request(&repository, None, number, None).await?;
        }
        if let Some(missing) = missing() {
            usage!(
                "the run reviewed {missing}, which {} does not have; go to the repository that has it, or start a new run",
                repository.root
            );
        }
        Ok(repository)
    }

    /// The same for a run of `review`, `fix` or `ask`, whose documents may lie in none.
    pub(crate) async fn repository_if_any(&self) -> Result<Option<Repository>, Fatal> {
        if self.header.snapshot.head.is_empty() { Ok(None) } else { self.repository().await.map(Some) }
    }
}
