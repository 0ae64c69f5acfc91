//! What is said on a pull request: breaker's one review, its comments on lines, and people's comments.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::GitHub;
use super::client::{GitHubError, persisting};

/// Our review starts with it, and is known by it and by its author.
pub(crate) const MARKER: &str = "<!-- breaker-review -->";

/// A comment, or a review.
#[derive(Deserialize)]
pub(crate) struct Comment {
    pub id: u64,
    /// `None` once the account is deleted.
    user: Option<User>,
    pub body: Option<String>,
    html_url: String,
    created_at: Option<String>,
    /// Of a comment on a line, until that line is edited.
    pub line: Option<u32>,
}

#[derive(Deserialize)]
struct User {
    login: String,
    r#type: String,
}

#[derive(Deserialize)]
struct UserPermission {
    permission: String,
}

impl Comment {
    pub(crate) fn author(&self) -> Option<&str> {
        self.user.as_ref().map(|user| user.login.as_str())
    }

    pub(crate) fn time(&self) -> Option<jiff::Timestamp> {
        self.created_at.as_ref()?.parse().ok()
    }
}

impl GitHub {
    /// Oldest first.
    pub(crate) async fn comments(&self, number: u64) -> Result<Vec<Comment>, GitHubError> {
        let path = self.path(&format!("issues/{number}/comments"));
        persisting(async || self.client.list(&path, &[]).await).await
    }

    /// A comment's `author_association` would not do: a member or a collaborator may only be able to read.
    pub(crate) async fn may_write(&self, login: &str) -> Result<bool, GitHubError> {
        let path = self.path(&format!("collaborators/{}/permission", utf8_percent_encode(login, NON_ALPHANUMERIC)));
        match persisting(async || self.client.get(&path).await).await {
            // A maintainer is given as `write`.
            Ok(UserPermission { permission }) => Ok(matches!(permission.as_str(), "admin" | "write")),
            Err(GitHubError::Missing) => Ok(false),
            Err(error) => Err(error),
        }
    }

    pub(crate) async fn our_review_text(&self, number: u64) -> Result<Option<String>, GitHubError> {
        persisting(async || Ok(self.our_review(number).await?.and_then(|review| review.body))).await
    }

    /// Returns the review's address. Each attempt looks for it first, since one that seemed to fail may have arrived.
    pub(crate) async fn publish(&self, number: u64, commit: &str, body: &str) -> Result<String, GitHubError> {
        let reviews = self.path(&format!("pulls/{number}/reviews"));
        let attempt = async || {
            if let Some(Comment { id, .. }) = self.our_review(number).await? {
                match self.client.write(Method::PUT, &format!("{reviews}/{id}"), &json!({"body": body})).await {
                    // It is another app's.
                    Err(GitHubError::Denied(_) | GitHubError::Missing) => {}
                    updated => return updated,
                }
            }
            let review = json!({"commit_id": commit, "body": body, "event": "COMMENT"});
            self.client.write(Method::POST, &reviews, &review).await
        };
        persisting(attempt).await.map(|review: Comment| review.html_url)
    }

    pub(crate) async fn our_line_comments(&self, number: u64, marker: &str) -> Result<Vec<Comment>, GitHubError> {
        persisting(async || self.ours_among(&format!("pulls/{number}/comments"), marker).await).await
    }

    /// It is not tried twice, since one that seemed to fail may have arrived. The next run adds what is missing.
    pub(crate) async fn add_line_comment(
        &self,
        number: u64,
        commit: &str,
        (path, line): (&str, u32),
        body: &str,
    ) -> Result<(), GitHubError> {
        let comment = json!({"commit_id": commit, "path": path, "line": line, "side": "RIGHT", "body": body});
        self.client
            .write::<Comment>(Method::POST, &self.path(&format!("pulls/{number}/comments")), &comment)
            .await
            .map(drop)
    }

    pub(crate) async fn edit_line_comment(&self, id: u64, body: &str) -> Result<(), GitHubError> {
        let (path, edit) = (self.path(&format!("pulls/comments/{id}")), json!({"body": body}));
        match persisting(async || self.client.write::<Comment>(Method::PATCH, &path, &edit).await).await {
            // Somebody has just deleted it.
            Err(GitHubError::Missing) => Ok(()),
            edited => edited.map(drop),
        }
    }

    async fn our_review(&self, number: u64) -> Result<Option<Comment>, GitHubError> {
        Ok(self.ours_among(&format!("pulls/{number}/reviews"), MARKER).await?.pop())
    }

    /// Anybody can write a marker, so the author counts too.
    async fn ours_among(&self, list: &str, marker: &str) -> Result<Vec<Comment>, GitHubError> {
        let mut marked: Vec<Comment> = self.client.list(&self.path(list), &[]).await?;
        marked.retain(|comment| comment.body.as_ref().is_some_and(|body| body.starts_with(marker)));
        if marked.is_empty() {
            return Ok(marked);
        }
        // An app's token, which is what Actions has, cannot ask whose it is.
        let own = match self.client.get::<User>("user").await {
            Ok(user) => Some(user.login),
            Err(GitHubError::Denied(_) | GitHubError::Missing) => None,
            Err(error) => return Err(error),
        };
        let is_us = |user: &User| own.as_ref().map_or(user.r#type == "Bot", |own| user.login == *own);
        Ok(marked.into_iter().filter(|comment| comment.user.as_ref().is_some_and(is_us)).collect())
    }
}
