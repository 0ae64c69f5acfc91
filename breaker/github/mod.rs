//! Finds a repository on GitHub, and asks about its pull requests.

mod address;
mod client;
mod discussion;

use std::process::{Command, Stdio};

use breaker_change::Document;
use breaker_models::env_variable;
use itertools::Itertools;
use regex::{Regex, regex};
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub(crate) use self::address::RemoteAddress;
pub(crate) use self::client::GitHubError;
use self::client::{RestClient, persisting};
pub(crate) use self::discussion::{Comment, MARKER};
use crate::exit::{Fatal, usage};
use crate::git::Repository;

const MAX_ISSUES: usize = 8;

pub(crate) struct GitHub {
    client: RestClient,
    slug: String,
    /// Whether anything but a remote's address says that the host is GitHub.
    is_certain: bool,
    /// The git remote that holds the repository's pull requests.
    pub remote: String,
}

#[derive(Debug, Deserialize)]
pub(crate) struct PullRequest {
    pub number: u64,
    pub title: String,
    pub body: Option<String>,
    pub head: BranchTip,
    pub base: BranchTip,
}

#[derive(Deserialize)]
struct Issue {
    title: String,
    body: Option<String>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct BranchTip {
    pub r#ref: String,
    pub sha: String,
}

impl GitHub {
    /// `asked` is the repository in a pull request's URL.
    pub(crate) fn locate(repository: &Repository, asked: Option<&RemoteAddress>) -> Result<Self, Fatal> {
        let mut remotes: Vec<_> =
            repository.remotes().into_iter().map(|(name, url)| (name, RemoteAddress::of_remote(&url))).collect();
        // In a clone of a fork, pull requests live on `upstream`.
        remotes.sort_by_key(|(name, _)| (name != "upstream", name != "origin"));
        let slug = asked.map(|asked| asked.slug.clone()).or(env_variable("GITHUB_REPOSITORY"));
        let has_slug =
            |address: &RemoteAddress| slug.as_ref().is_none_or(|slug| address.slug.eq_ignore_ascii_case(slug));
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
        let address = address.clone().unwrap_or(RemoteAddress { host: "github.com".to_owned(), slug: slug.clone() });
        let token = env_variable("GITHUB_TOKEN").or(env_variable("GH_TOKEN"));
        let (api, is_certain, token) = match (env_variable("GITHUB_API_URL"), token) {
            (Some(api), token) => (api.trim_end_matches('/').to_owned(), true, token),
            (None, None) => (address.api(), true, token_from_gh(&address.host)),
            (None, token) => (address.api(), address.is_githubs_own(), token),
        };
        Ok(Self { client: RestClient { api, token }, slug, is_certain, remote: remote.clone() })
    }

    pub(crate) fn slug(&self) -> &str {
        &self.slug
    }

    pub(crate) fn has_token(&self) -> bool {
        self.client.token.is_some()
    }

    /// Unless the user has named a pull request, a token must not go to what may be another forge.
    pub(crate) fn is_certain(&self) -> bool {
        self.is_certain
    }

    pub(crate) async fn pull_request(&self, number: u64) -> Result<PullRequest, Fatal> {
        self.numbered("pull request", "pulls", number).await
    }

    /// The open ones. The branch may be in any fork that this clone has as a remote.
    pub(crate) async fn pull_requests_of(
        &self,
        repository: &Repository,
        branch: &str,
    ) -> Result<Vec<PullRequest>, GitHubError> {
        let forks = repository.remotes().into_iter().filter_map(|(_, url)| Some(RemoteAddress::of_remote(&url)?.slug));
        let owners = forks.chain([self.slug.clone()]).filter_map(|slug| Some(slug.split_once('/')?.0.to_lowercase()));
        let mut pulls = Vec::new();
        for owner in owners.unique() {
            let (path, head) = (self.path("pulls"), format!("{owner}:{branch}"));
            let query = [("state", "open"), ("head", &head)];
            pulls.extend(persisting(async || self.client.list::<PullRequest>(&path, &query).await).await?);
        }
        // GitHub ignores a filter that it does not understand.
        Ok(pulls.into_iter().filter(|pull| pull.head.r#ref == branch).unique_by(|pull| pull.number).collect())
    }

    /// The issues of this repository that `text` refers to, other than `own`. One that cannot be read is an error.
    pub(crate) async fn linked_issues(&self, text: &str, own: u64) -> Vec<Result<Document, Fatal>> {
        let slug = regex::escape(&self.slug);
        let reference =
            Regex::new(&format!(r"(?i)(?:^|[\s(,:\[])(?:(?:{slug})?#|https?://[^/\s]+/{slug}/issues/)([0-9]+)\b"))
                .expect("the slug is escaped");
        let numbers = reference.captures_iter(text).filter_map(|found| found[1].parse().ok());
        let read = async |number: u64| {
            let Issue { title, body } = self.numbered("issue", "issues", number).await?;
            Ok(Document { name: format!("issue #{number}"), text: format!("{title}\n\n{}", body.unwrap_or_default()) })
        };
        futures_util::future::join_all(numbers.filter(|number| *number != own).unique().take(MAX_ISSUES).map(read))
            .await
    }

    fn path(&self, rest: &str) -> String {
        format!("repos/{}/{rest}", self.slug)
    }

    async fn numbered<T: DeserializeOwned>(&self, noun: &str, collection: &str, number: u64) -> Result<T, Fatal> {
        let path = self.path(&format!("{collection}/{number}"));
        match persisting(async || self.client.get(&path).await).await {
            Ok(found) => Ok(found),
            Err(GitHubError::Missing) => usage!(
                "{} has no {noun} {number}. If the repository is private, set GITHUB_TOKEN or run `gh auth login`",
                self.slug
            ),
            Err(denied @ GitHubError::Denied(_)) => {
                usage!("{denied}; set GITHUB_TOKEN to one that can read {}", self.slug)
            }
            Err(error) => Err(Fatal::cannot(format!("ask {} for {noun} {number}", self.client.api), error)),
        }
    }
}

/// A queue's event names no pull request, but the branch that it makes does.
pub(crate) fn queued_pull_request() -> Option<u64> {
    let queue_branch_pattern = regex!(r"^refs/heads/gh-readonly-queue/.+/pr-([0-9]+)-[0-9a-f]+$");
    let is_queue = env_variable("GITHUB_EVENT_NAME")? == "merge_group";
    queue_branch_pattern.captures(&env_variable("GITHUB_REF").filter(|_| is_queue)?)?[1].parse().ok()
}

fn token_from_gh(host: &str) -> Option<String> {
    let output = Command::new("gh").args(["auth", "token", "--hostname", host]).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
