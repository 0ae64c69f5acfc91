//! Asks GitHub about a pull request.

use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use breaker_models::variable;
use breaker_personas::Document;
use itertools::Itertools;
use regex::Regex;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::exit::{Stop, usage};
use crate::git::Repository;

const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_ISSUES: usize = 8;

/// Where a repository lives.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Address {
    pub host: String,
    /// `owner/name`.
    pub slug: String,
}

pub(crate) struct GitHub {
    api: String,
    slug: String,
    token: Option<String>,
    /// The git remote that holds the repository's pull requests.
    pub remote: String,
}

#[derive(Debug, Deserialize)]
pub(crate) struct PullRequest {
    pub title: String,
    pub body: Option<String>,
    pub head: Tip,
    pub base: Tip,
}

#[derive(Deserialize)]
struct Issue {
    title: String,
    body: Option<String>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Tip {
    pub r#ref: String,
    pub sha: String,
}

impl Address {
    /// From any form of remote address that git accepts, except a local path.
    pub(crate) fn of_remote(url: &str) -> Option<Self> {
        static REMOTE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^(?:\w+://)?(?:[^@/]+@)?([\w.-]+)(?::\d+/|:/?|/)([\w.-]+/[\w.-]+?)(?:\.git)?/?$").unwrap()
        });
        let (_, [host, slug]) =
            REMOTE.captures(url).filter(|_| url.contains(':') && !url.starts_with("file:"))?.extract();
        Some(Self { host: host.to_ascii_lowercase(), slug: slug.to_owned() })
    }

    fn api(&self) -> String {
        match self.host.as_str() {
            "github.com" | "ssh.github.com" => "https://api.github.com".to_owned(),
            host if host.ends_with(".ghe.com") => format!("https://api.{host}"),
            host => format!("https://{host}/api/v3"),
        }
    }
}

impl GitHub {
    /// `asked` is the repository in a pull request's URL.
    pub(crate) fn locate(repository: &Repository, asked: Option<&Address>) -> Result<Self, Stop> {
        let mut remotes: Vec<_> =
            repository.remotes().into_iter().map(|(name, url)| (name, Address::of_remote(&url))).collect();
        // In a clone of a fork, pull requests live on `upstream`.
        remotes.sort_by_key(|(name, _)| (name != "upstream", name != "origin"));
        let slug = asked.map(|asked| asked.slug.clone()).or(variable("GITHUB_REPOSITORY"));
        let has_slug = |address: &Address| slug.as_ref().is_none_or(|slug| address.slug.eq_ignore_ascii_case(slug));
        let matching = remotes.iter().find(|(_, address)| address.as_ref().is_some_and(has_slug));
        let Some((remote, address)) = matching.or(remotes.iter().find(|(_, address)| address.is_none())) else {
            let slug = slug.as_deref().unwrap_or("OWNER/NAME");
            usage!(
                "no remote of this repository leads to {slug}; add one with `git remote add upstream https://github.com/{slug}`"
            );
        };
        let Some(slug) = slug.clone().or(address.as_ref().map(|address| address.slug.clone())) else {
            usage!("the remote {remote} is not a GitHub address; set GITHUB_REPOSITORY to OWNER/NAME");
        };
        // The host is never taken from the URL on the command line: the token goes there.
        let address = address.clone().unwrap_or(Address { host: "github.com".to_owned(), slug: slug.clone() });
        let token = variable("GITHUB_TOKEN").or(variable("GH_TOKEN"));
        let (api, token) = match variable("GITHUB_API_URL") {
            Some(api) => (api.trim_end_matches('/').to_owned(), token),
            None => (address.api(), token.or_else(|| token_from_gh(&address.host))),
        };
        Ok(Self { api, slug, token, remote: remote.clone() })
    }

    pub(crate) async fn pull_request(&self, number: u64) -> Result<PullRequest, Stop> {
        self.get("pull request", "pulls", number).await
    }

    /// The issues of this repository that `text` refers to, other than `own`. One that cannot be read is an error.
    pub(crate) async fn linked_issues(&self, text: &str, own: u64) -> Vec<Result<Document, Stop>> {
        let slug = regex::escape(&self.slug);
        let reference =
            Regex::new(&format!(r"(?i)(?:^|[\s(,:\[])(?:(?:{slug})?#|https?://[^/\s]+/{slug}/issues/)([0-9]+)\b"))
                .expect("the slug is escaped");
        let numbers = reference.captures_iter(text).filter_map(|found| found[1].parse().ok());
        let read = async |number: u64| {
            let Issue { title, body } = self.get("issue", "issues", number).await?;
            Ok(Document { name: format!("issue #{number}"), text: format!("{title}\n\n{}", body.unwrap_or_default()) })
        };
        futures_util::future::join_all(numbers.filter(|number| *number != own).unique().take(MAX_ISSUES).map(read))
            .await
    }

    async fn get<T: DeserializeOwned>(&self, noun: &str, collection: &str, number: u64) -> Result<T, Stop> {
        let action = format!("ask {} for {noun} {number}", self.api);
        let unreachable = |error: reqwest::Error| {
            Stop::cannot(
                &action,
                format!("{}. Check the network and GITHUB_API_URL", breaker_models::root_cause(&error)),
            )
        };
        let mut request = breaker_models::http_client()
            .map_err(unreachable)?
            .get(format!("{}/repos/{}/{collection}/{number}", self.api, self.slug));
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        let request = request
            .timeout(TIME_LIMIT)
            .header("Accept", "application/vnd.github+json")
            .header("X-GitHub-Api-Version", "2022-11-28");
        let response = request.send().await.map_err(unreachable)?;
        let is_limited = response.headers().contains_key("retry-after")
            || response.headers().get("x-ratelimit-remaining").is_some_and(|left| left == "0");
        match response.status().as_u16() {
            200 => response.json().await.map_err(unreachable),
            404 => usage!(
                "{} has no {noun} {number}. If the repository is private, set GITHUB_TOKEN or run `gh auth login`",
                self.slug
            ),
            403 | 429 if is_limited => {
                Err(Stop::cannot(action, "its rate limit is used up. Wait, or set GITHUB_TOKEN for a higher one"))
            }
            401 | 403 => usage!(
                "GitHub refused the token ({}); set GITHUB_TOKEN to one that can read {}",
                response.status(),
                self.slug
            ),
            _ => Err(Stop::cannot(action, format!("it answered {}. Try again later", response.status()))),
        }
    }
}

fn token_from_gh(host: &str) -> Option<String> {
    let output = Command::new("gh").args(["auth", "token", "--hostname", host]).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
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
            let address = Address::of_remote(remote).unwrap();
            assert_eq!((address.slug.as_str(), address.api().as_str()), ("ann/my.app", api), "{remote}");
        }
        for remote in ["/srv/ann/app.git", "../ann/app", "file:///ann/app"] {
            assert_eq!(Address::of_remote(remote), None, "{remote}");
        }
    }
}
