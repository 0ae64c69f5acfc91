//! One changed file, and what part it plays in its project.

use std::sync::LazyLock;

use breaker_runners::{Language, is_test_path};
use camino::{Utf8Path, Utf8PathBuf};
use regex::Regex;

#[derive(Debug, Clone, Default)]
pub struct ChangedFile {
    /// Its name on head, or on base if it was deleted.
    pub path: Utf8PathBuf,
    /// Its name on base, if it was renamed.
    pub old_path: Option<Utf8PathBuf>,
    /// Whether it is executable on either side.
    pub is_program: bool,
    pub is_submodule: bool,
    /// Its part of the unified diff.
    pub patch: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Anything that can change behaviour: source, manifests, lock files, SQL, config.
    Product,
    Test,
    Prose,
}

impl ChangedFile {
    pub fn role(&self) -> Role {
        if self.is_submodule {
            return Role::Product;
        }
        let role = self.paths().map(role_of).min().unwrap_or(Role::Product);
        if role == Role::Prose && self.path.extension().is_none() && self.is_program { Role::Product } else { role }
    }

    /// Its names on both sides.
    pub fn paths(&self) -> impl Iterator<Item = &Utf8Path> {
        [&self.path].into_iter().chain(&self.old_path).map(Utf8PathBuf::as_path)
    }

    /// The numbers of lines added and removed.
    pub fn size(&self) -> (usize, usize) {
        let count = |sign| {
            self.patch.lines().skip_while(|line| !line.starts_with("@@")).filter(|line| line.starts_with(sign)).count()
        };
        (count('+'), count('-'))
    }
}

/// What is not known to be prose is code: skipping a review by mistake is the worse error.
fn role_of(path: &Utf8Path) -> Role {
    const MARKUP: &[&str] = &["md", "markdown", "rst", "adoc"];
    const PICTURES: &[&str] = &["png", "jpg", "jpeg", "gif", "svg"];
    const NOTICES: &[&str] =
        &["readme", "license", "licence", "copying", "notice", "authors", "changelog", "changes", "history"];
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let stem = path.file_stem().unwrap_or_default().to_ascii_lowercase();
    let is_notice = NOTICES.contains(&stem.split('-').next().unwrap_or_default());
    let in_docs = path.iter().any(|part| matches!(part, "doc" | "docs"));
    match extension.as_str() {
        extension if MARKUP.contains(&extension) => Role::Prose,
        "" | "txt" if is_notice => Role::Prose,
        extension if in_docs && PICTURES.contains(&extension) => Role::Prose,
        _ if is_test_path(path) => Role::Test,
        _ => Role::Product,
    }
}

/// Whether a file should be kept out of prompts, going by its name and by `text` from it.
pub fn looks_secret(path: &Utf8Path, text: &str) -> bool {
    const PARTS: &[&str] = &[
        "env",
        "pem",
        "key",
        "p12",
        "pfx",
        "jks",
        "keystore",
        "tfvars",
        "tfstate",
        "netrc",
        "npmrc",
        "pypirc",
        "pgpass",
        "htpasswd",
        "vars",
        "secret",
        "secrets",
        "credentials",
        "git-credentials",
    ];
    const STARTS: &[&str] = &[".env", "id_rsa", "id_ed25519", "id_ecdsa", "credentials", "secret"];
    let lowered = Utf8PathBuf::from(path.as_str().to_ascii_lowercase());
    let name = lowered.file_name().unwrap_or_default();
    let by_name = STARTS.iter().any(|start| name.starts_with(start))
        || name.split('.').skip(1).any(|part| PARTS.contains(&part))
        || lowered.iter().any(|folder| matches!(folder, "secrets" | ".secrets" | ".ssh" | ".aws" | ".gnupg"));
    // Code that handles keys mentions the header too, but is not followed by one.
    static KEY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)PRIVATE KEY( BLOCK)?-----.{0,150}?[A-Za-z0-9+/]{40}").unwrap());
    let holds_key = KEY.is_match(text);
    by_name && Language::of(path).is_none() || holds_key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_known_by_any_part_of_their_path_or_by_a_key() {
        for path in [
            ".git-credentials",
            "secrets/prod.yaml",
            "prod.secrets.json",
            "terraform.tfstate.backup",
            ".dev.vars",
            "a.PEM",
        ] {
            assert!(looks_secret(path.into(), ""), "{path}");
        }
        for path in ["secrets/store.py", "key.json", "src/env.ts"] {
            assert!(!looks_secret(path.into(), "starts_with('-----BEGIN PRIVATE KEY-----')"), "{path}");
        }
        assert!(looks_secret(
            "a.txt".into(),
            &format!("-----BEGIN PGP PRIVATE KEY BLOCK-----\nVersion: 2\n\n{}", "A".repeat(64))
        ));
    }
}
