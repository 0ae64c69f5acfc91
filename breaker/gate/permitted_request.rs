//! A request to accept something, from somebody who may make it.

use crate::findings::{AcceptRequest, AcceptedVia, FailingTest, FailureFingerprint, root_of};

pub(super) struct PermittedRequest {
    pub request: AcceptRequest,
    pub by: String,
    pub via: AcceptedVia,
    /// The failure that they saw. A gap or a commit has none.
    pub seen: Option<Vec<FailureFingerprint>>,
}

impl PermittedRequest {
    pub(super) fn covers(&self, failures: &[FailingTest]) -> bool {
        let mut own = failures.iter().filter(|failing| root_of(failing.id) == root_of(&self.request.id));
        self.seen.as_ref().is_none_or(|seen| own.all(|failing| failing.is_covered_by(seen)))
    }
}
