//! The one HTTP client. It honours the proxy variables and the system's certificates.

use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

/// It follows no redirect to another host, which would be sent a key that is not a bearer token.
pub fn http_client() -> reqwest::Result<reqwest::Client> {
    // Making one reads all of the system's certificates.
    static CLIENT: OnceLock<reqwest::Client> = OnceLock::new();
    if let Some(client) = CLIENT.get() {
        return Ok(client.clone());
    }
    let redirects = reqwest::redirect::Policy::custom(|attempt| match attempt.previous() {
        [first, later @ ..] if later.len() < 5 && first.origin() == attempt.url().origin() => attempt.follow(),
        _ => attempt.stop(),
    });
    let builder = reqwest::Client::builder().user_agent(concat!("breaker/", env!("CARGO_PKG_VERSION")));
    // A request on a kept connection that the server has closed would fail, and a post is not simply tried again.
    let client = builder.redirect(redirects).pool_max_idle_per_host(0).build()?;
    Ok(CLIENT.get_or_init(|| client).clone())
}

/// The outer errors say only that a request failed; the innermost says why.
pub fn root_cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| (*error).source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

/// How long a server asks us to wait, in any of the three ways that servers say it.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    let until =
        |date| Some(httpdate::parse_http_date(date).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    let exact = header("retry-after-ms").and_then(seconds).map(|wait| wait / 1000);
    exact.or_else(|| header("retry-after").and_then(|text| seconds(text).or_else(|| until(text))))
}

/// The JSON that each server-sent event carries.
pub(crate) fn event_data(stream: &str) -> Vec<Value> {
    let data = |event: &str| event.lines().filter_map(|line| line.strip_prefix("data:")).collect::<String>();
    stream.replace("\r\n", "\n").split("\n\n").flat_map(|event| serde_json::from_str(&data(event))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_events_are_read() {
        let stream = ": wait\r\n\r\nevent: a\r\ndata: [1,\r\ndata:2]\r\n\r\ndata: 3\n\ndata: [4";
        assert_eq!(Value::from(event_data(stream)), serde_json::json!([[1, 2], 3]));
    }

    #[test]
    fn a_wait_is_read_in_every_form() {
        let wait = |headers: &[(&'static str, &str)]| {
            retry_after(&headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect())
        };
        assert_eq!(wait(&[("retry-after", "2"), ("retry-after-ms", "1500")]), Some(Duration::from_millis(1500)));
        assert_eq!(wait(&[("retry-after", "2")]), Some(Duration::from_secs(2)));
        assert_eq!(wait(&[("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT")]), Some(Duration::ZERO));
        assert_eq!(wait(&[("retry-after", "-1")]), None);
    }
}
