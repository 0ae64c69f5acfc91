//! Where a repository lives, as the address of a git remote tells.

use regex::regex;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct RemoteAddress {
    pub host: String,
    /// `owner/name`.
    pub slug: String,
}

impl RemoteAddress {
    /// From any form of remote address that git accepts, except a local path.
    pub(crate) fn of_remote(url: &str) -> Option<Self> {
        let remote_pattern = regex!(r"^(?:\w+://)?(?:[^@/]+@)?([\w.-]+)(?::\d+/|:/?|/)([\w.-]+/[\w.-]+?)(?:\.git)?/?$");
        let (_, [host, slug]) =
            remote_pattern.captures(url).filter(|_| url.contains(':') && !url.starts_with("file:"))?.extract();
        Some(Self { host: host.to_ascii_lowercase(), slug: slug.to_owned() })
    }

    /// Any other host may be an Enterprise Server, or another forge altogether.
    pub(super) fn is_githubs_own(&self) -> bool {
        matches!(self.host.as_str(), "github.com" | "ssh.github.com") || self.host.ends_with(".ghe.com")
    }

    pub(super) fn api(&self) -> String {
        match self.host.as_str() {
            host if !self.is_githubs_own() => format!("https://{host}/api/v3"),
            host => format!("https://api.{}", host.trim_start_matches("ssh.")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_remote_leads_to_its_api() {
        for (remote, api) in [
            ("git@github.com:ann/my.app.git", "https://api.github.com"),
            ("https://user:token@GitHub.com/ann/my.app/", "https://api.github.com"),
            ("ssh://git@git.example.com:2222/ann/my.app.git", "https://git.example.com/api/v3"),
            ("https://acme.ghe.com/ann/my.app", "https://api.acme.ghe.com"),
        ] {
            let address = RemoteAddress::of_remote(remote).unwrap();
            assert_eq!((address.slug.as_str(), address.api().as_str()), ("ann/my.app", api), "{remote}");
        }
        for remote in ["/srv/ann/app.git", "../ann/app", "file:///ann/app"] {
            assert_eq!(RemoteAddress::of_remote(remote), None, "{remote}");
        }
    }
}
