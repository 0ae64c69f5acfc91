//! Which files no model may see: those that look like secrets, and untracked ones that are no part of the work.

use std::collections::BTreeSet;
use std::sync::RwLock;

use breaker_runners::{Language, is_manifest_or_lock};
use camino::{Utf8Path, Utf8PathBuf};
use regex::regex;

use crate::words::is_among;

/// For the whole process, which works on one snapshot. Everything that reads a file for a prompt then passes them by.
static PRIVATE: RwLock<BTreeSet<Utf8PathBuf>> = RwLock::new(BTreeSet::new());

/// From now on `looks_secret` holds for these, whatever they contain.
pub fn keep_private(paths: impl IntoIterator<Item = Utf8PathBuf>) {
    PRIVATE.write().expect("nothing panics while it holds the paths").extend(paths);
}

pub fn is_private(path: &Utf8Path) -> bool {
    PRIVATE.read().expect("nothing panics while it holds the paths").contains(path)
}

/// Whether a file should be kept out of prompts, going by its name and by `text` from it.
pub fn looks_secret(path: &Utf8Path, text: &str) -> bool {
    is_secret(path, text) || is_private(path)
}

/// Whether not even the user's naming it sends it to a model.
pub fn is_secret(path: &Utf8Path, text: &str) -> bool {
    // Code that handles keys mentions the header too, but is not followed by one.
    let key_pattern = regex!(r"(?s)PRIVATE KEY( BLOCK)?-----.{0,150}?[A-Za-z0-9+/]{40}");
    has_secret_name(path) && Language::of(path).is_none() || key_pattern.is_match(text)
}

fn has_secret_name(path: &Utf8Path) -> bool {
    const STARTS: &str = ".env id_rsa id_ed25519 id_ecdsa credentials secret .mcp.json kubeconfig";
    const ENDINGS: &str = "env pem key p12 pfx jks keystore tfvars tfstate netrc npmrc pypirc pgpass htpasswd vars \
                           secret secrets credentials git-credentials";
    const FOLDERS: &str = "secrets .secrets .ssh .aws .gnupg .kube .azure";
    // Only in a file of settings, since a page or a migration may be named for its subject.
    let word_pattern =
        regex!(r"(?:^|[._-])(?:secrets?|credentials?|creds|token|api[_-]?keys?|service[_-]?account)(?:[._-]|$)");
    let lowered = Utf8PathBuf::from(path.as_str().to_ascii_lowercase());
    let name = lowered.file_name().unwrap_or_default();
    STARTS.split(' ').any(|start| name.starts_with(start))
        || name.split('.').skip(1).any(|part| is_among(ENDINGS, part))
        || lowered.iter().any(|folder| is_among(FOLDERS, folder))
        || holds_settings(path) && word_pattern.is_match(name)
}

/// Whether it is in a format that programs keep settings in.
pub fn holds_settings(path: &Utf8Path) -> bool {
    const FORMATS: &str = "json jsonc yaml yml toml ini cfg conf config properties xml plist txt local";
    !is_source(path) && path.extension().is_none_or(|extension| is_among(FORMATS, &extension.to_ascii_lowercase()))
}

/// Whether it is code, in any language, or says how code is built.
pub fn is_source(path: &Utf8Path) -> bool {
    const EXTENSIONS: &str = "c h cc cpp cxx hpp m mm swift dart zig lua pl r hs ml erl clj fs kts gradle pyi pyx sh bash \
                              zsh ps1 sql proto graphql gql prisma tf html css scss less vue svelte astro erb j2 jinja \
                              hbs ejs cmake mk";
    const NAMES: &str = "Makefile Dockerfile Justfile Rakefile CMakeLists.txt breaker.toml .gitattributes .gitignore";
    Language::of(path).is_some()
        || is_manifest_or_lock(path)
        || path.extension().is_some_and(|extension| is_among(EXTENSIONS, &extension.to_ascii_lowercase()))
        || path.file_name().is_some_and(|name| is_among(NAMES, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_known_by_any_part_of_their_path_or_by_a_key() {
        let paths = ".git-credentials secrets/prod.yaml prod.secrets.json terraform.tfstate.backup .dev.vars a.PEM \
                     token.json google-credentials.json app-secrets.yaml .kube/config .mcp.json";
        for path in paths.split(' ') {
            assert!(looks_secret(path.into(), ""), "{path}");
        }
        for path in ["secrets/store.py", "key.json", "src/env.ts", "tokenizer.json", "db/2_add_credentials.sql"] {
            assert!(!looks_secret(path.into(), "starts_with('-----BEGIN PRIVATE KEY-----')"), "{path}");
        }
        assert!(looks_secret(
            "a.txt".into(),
            &format!("-----BEGIN PGP PRIVATE KEY BLOCK-----\nVersion: 2\n\n{}", "A".repeat(64))
        ));
    }
}
