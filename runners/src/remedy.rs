//! Reads from a failed step's log which setting would most likely mend it.

use std::sync::LazyLock;

use regex::RegexSet;

/// The first whose words are in the log wins.
const SYMPTOMS: &[(&str, &str)] = &[
    (
        r"\bE?40[13]\b|unauthori[sz]ed|authenticat|could not read Username|no token found",
        "If a registry or a git server wants credentials, name them with --fetch-env or --fetch-file",
    ),
    (r"a service did not start", "Mend `services` in breaker.toml, or raise --timeout if it is only slow"),
    (
        r"ECONNREFUSED|connection refused|could not connect|failed to connect",
        "If the tests need a server, such as a database, add it to `services` in breaker.toml",
    ),
    (
        r"environment variable|KeyError|field required|must have required property|NotPresent",
        "If a variable is missing, set it under `env` in breaker.toml",
    ),
    (
        r"must enable one|enable (the|a|one|at least one) .*feature|requires the features",
        "If a feature must be on, give `test` in breaker.toml, or --test, a command with --features",
    ),
    (
        r"command not found|: not found|requires (rustc|python|at least node)|unsupported engine|pkg-config|GLIBC",
        "If a program, a library or a newer toolchain is missing, install it here or set `image` in breaker.toml",
    ),
    (
        r"cannot find module|no module named|failed to resolve|no such file|ENOENT|couldn't read|file not found",
        "If a file has to be generated, add that to `setup` in breaker.toml; if git ignores it, name it with --include",
    ),
];
const OTHERWISE: &str =
    "If it works outside breaker, give it the same `test`, `env`, `setup` or `image` in breaker.toml";

pub fn remedy_for(log: &str) -> &'static str {
    static PATTERNS: LazyLock<RegexSet> =
        LazyLock::new(|| RegexSet::new(SYMPTOMS.iter().map(|(words, _)| format!("(?i){words}"))).unwrap());
    PATTERNS.matches(log).iter().next().map_or(OTHERWISE, |symptom| SYMPTOMS[symptom].1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symptom_leads_to_its_setting() {
        for (log, setting) in [
            ("npm error code E401", "--fetch-env"),
            ("Error: connect ECONNREFUSED 127.0.0.1:3306", "`services`"),
            ("KeyError: 'DATABASE_URL'", "`env`"),
            ("sh: 1: protoc: not found", "`image`"),
            ("Cannot find module './generated/client'", "`setup`"),
            ("error[E0308]: mismatched types", "If it works outside"),
        ] {
            assert!(remedy_for(log).contains(setting), "{log}");
        }
    }
}
