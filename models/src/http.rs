//! The one HTTP client. It honours the proxy variables and the system's certificates.

pub fn http_client() -> reqwest::Result<reqwest::Client> {
    reqwest::Client::builder().user_agent(concat!("breaker/", env!("CARGO_PKG_VERSION"))).build()
}

/// The outer errors say only that a request failed; the innermost says why.
pub fn root_cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| (*error).source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
