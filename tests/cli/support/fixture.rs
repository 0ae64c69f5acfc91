//! A folder of `fixtures/`.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::Repo;

pub(crate) struct Fixture {
    dir: PathBuf,
    pub data: Value,
}

impl Fixture {
    pub(crate) fn load(name: &str) -> Self {
        let dir = PathBuf::from_iter([env!("CARGO_MANIFEST_DIR"), "fixtures", name]);
        Self { data: toml::from_str(&std::fs::read_to_string(dir.join("fixture.toml")).unwrap()).unwrap(), dir }
    }

    /// For a test of something other than the fixture's results, which each take several runs.
    pub(crate) fn with_one_candidate(mut self) -> Self {
        self.data["candidates"].as_array_mut().unwrap().truncate(1);
        self
    }

    pub(crate) fn candidates(&self) -> Value {
        json!({"candidates": self.data["candidates"].as_array().cloned().unwrap_or_default()})
    }

    pub(crate) fn words(&self, key: &str) -> impl Iterator<Item = &str> {
        self.data[key].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    /// Has the candidates beside it, in `../candidates.json`.
    pub(crate) fn repo(&self) -> Repo {
        self.repo_with(|_| {})
    }

    /// `adjust` may edit base before it is committed.
    pub(crate) fn repo_with(&self, adjust: impl FnOnce(&Repo)) -> Repo {
        let repo = Repo::empty();
        self.lay_out("base", &repo);
        adjust(&repo);
        repo.commit("Open the shop");
        repo.git("switch --create change");
        self.lay_out("head", &repo);
        repo.commit("Tidy up");
        repo.write("../candidates.json", self.candidates().to_string());
        repo
    }

    fn lay_out(&self, side: &str, repo: &Repo) {
        let entries = walkdir::WalkDir::new(self.dir.join(side)).into_iter().map(Result::unwrap);
        for file in entries.filter(|entry| entry.file_type().is_file()) {
            let path = file.relative_path().to_str().unwrap();
            repo.write(path.strip_suffix(".in").unwrap_or(path), std::fs::read(file.path()).unwrap());
        }
    }
}
