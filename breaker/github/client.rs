//! GitHub's REST API as a transport: headers, pages, and what each kind of refusal calls for.

use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Method, Response};
use serde::de::DeserializeOwned;
use serde_json::Value;

const TIME_LIMIT: Duration = Duration::from_secs(30);
/// GitHub asks for a second between writes.
const SHORT_WAIT: Duration = Duration::from_secs(1);
/// What it asks for after a secondary limit that names no time. Nobody is kept waiting for longer.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const MAX_PAGES: usize = 100;

pub(super) struct RestClient {
    pub api: String,
    pub token: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum GitHubError {
    #[error("GitHub has no such thing, or hides it from this token (404)")]
    Missing,
    #[error("GitHub refused the token ({0})")]
    Denied(String),
    #[error("GitHub rejected the request ({0})")]
    Rejected(String),
    #[error("GitHub's rate limit is used up. Wait, or set GITHUB_TOKEN for a higher one")]
    Limited { wait: Duration },
    #[error("{0}. Try again later")]
    Unavailable(String),
}

impl From<reqwest::Error> for GitHubError {
    fn from(error: reqwest::Error) -> Self {
        Self::Unavailable(format!("{}. Check the network and GITHUB_API_URL", breaker_models::root_cause(&error)))
    }
}

/// Tries once more after a failure that may pass. `attempt` must be safe to repeat.
pub(super) async fn persisting<T>(attempt: impl AsyncFn() -> Result<T, GitHubError>) -> Result<T, GitHubError> {
    let wait = match attempt().await {
        Err(GitHubError::Unavailable(_)) => SHORT_WAIT,
        Err(GitHubError::Limited { wait }) if wait <= LONGEST_WAIT => wait.max(SHORT_WAIT),
        settled => return settled,
    };
    tokio::time::sleep(wait).await;
    attempt().await
}

impl RestClient {
    pub(super) async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, GitHubError> {
        Ok(self.send(Method::GET, &format!("{}/{path}", self.api), None).await?.json().await?)
    }

    pub(super) async fn write<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<T, GitHubError> {
        Ok(self.send(method, &format!("{}/{path}", self.api), Some(body)).await?.json().await?)
    }

    /// Every page.
    pub(super) async fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &[(&str, &str)],
    ) -> Result<Vec<T>, GitHubError> {
        let query = url::form_urlencoded::Serializer::new("per_page=100".to_owned()).extend_pairs(query).finish();
        let (mut url, mut items) = (format!("{}/{path}?{query}", self.api), Vec::new());
        for _ in 0..MAX_PAGES {
            let response = self.send(Method::GET, &url, None).await?;
            let next = next_page(response.headers());
            items.extend(response.json::<Vec<T>>().await?);
            match next {
                None => return Ok(items),
                // The token goes with it.
                Some(next) if next.starts_with(&format!("{}/", self.api)) => url = next,
                Some(_) => return Err(GitHubError::Rejected("its next page is on another server".to_owned())),
            }
        }
        Err(GitHubError::Rejected(format!("the list is longer than {MAX_PAGES} pages")))
    }

    async fn send(&self, method: Method, url: &str, body: Option<&Value>) -> Result<Response, GitHubError> {
        let mut request = breaker_models::http_client()?
            .request(method, url)
            .timeout(TIME_LIMIT)
            .header("Accept", "application/vnd.github+json")
            .header("X-GitHub-Api-Version", "2022-11-28");
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        if let Some(body) = body {
            request = request.json(body);
        }
        let response = request.send().await?;
        if response.status().is_success() { Ok(response) } else { Err(error(response).await) }
    }
}

async fn error(response: Response) -> GitHubError {
    let (status, wait) = (response.status(), wait_asked_for(response.headers()));
    let body: Value = response.json().await.unwrap_or_default();
    let words = body["message"].as_str().map_or(status.to_string(), |words| format!("{}: {words}", status.as_u16()));
    match (status.as_u16(), wait) {
        (403 | 429, Some(wait)) => GitHubError::Limited { wait },
        (code @ (403 | 429), None) if code == 429 || words.contains("rate limit") => {
            GitHubError::Limited { wait: LONGEST_WAIT }
        }
        (401 | 403, _) => GitHubError::Denied(words),
        (404, _) => GitHubError::Missing,
        (500.., _) => GitHubError::Unavailable(format!("GitHub answered {status}")),
        _ => GitHubError::Rejected(words),
    }
}

fn wait_asked_for(headers: &HeaderMap) -> Option<Duration> {
    let number = |name: &str| headers.get(name)?.to_str().ok()?.parse::<i64>().ok();
    let until_reset = || {
        let seconds =
            number("x-ratelimit-reset").unwrap_or(i64::MAX).saturating_sub(jiff::Timestamp::now().as_second());
        Duration::from_secs(seconds.max(0).unsigned_abs())
    };
    breaker_models::retry_after(headers).or_else(|| (number("x-ratelimit-remaining") == Some(0)).then(until_reset))
}

fn next_page(headers: &HeaderMap) -> Option<String> {
    let link = headers.get("link")?.to_str().ok()?.split(',').find(|link| link.contains(r#"rel="next""#))?;
    Some(link.split_once('<')?.1.split_once('>')?.0.to_owned())
}
