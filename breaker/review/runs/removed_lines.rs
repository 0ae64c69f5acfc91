//! Whether base is still to be asked about the lines that the change removes. One test that counts is enough for a line.

use breaker_change::{ChangedLine, ReachedMarkers, Side};
use breaker_runners::Trace;

use crate::record::Record;
use crate::review::change::ReviewedChange;
use crate::review::classification::{classify_all, reached_markers};

#[derive(Clone)]
pub(super) struct RemovedLines<'a> {
    change: &'a ReviewedChange,
    reached: ReachedMarkers,
}

impl<'a> RemovedLines<'a> {
    pub(super) fn of(change: &'a ReviewedChange, record: &Record) -> Self {
        Self { change, reached: reached_markers(change, record, &classify_all(change, record)) }
    }

    pub(super) fn are_checked(&self) -> bool {
        let is_checked = |line: &ChangedLine| line.side == Side::Head || line.has_run(&self.reached, true);
        self.change.changed_lines().iter().all(is_checked)
    }

    /// As they would be if the test counted that left this trace on base.
    pub(super) fn with(mut self, on_base: Option<&Trace>) -> Self {
        if let Some(trace) = on_base {
            self.reached.add(&self.change.reached(&Default::default(), &trace.entered));
        }
        self
    }
}
