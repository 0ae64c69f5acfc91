//! How a model's context is shared out.

use breaker_models::BYTES_PER_TOKEN;

/// What our own instructions take, beside the change.
const INSTRUCTION_BYTES: usize = 8000;

/// The size of a model's context. What its shares leave is for the answer.
#[derive(Debug, Clone, Copy)]
pub struct ContextWindow {
    pub tokens: usize,
}

impl ContextWindow {
    pub(crate) fn change_bytes(self) -> usize {
        (self.tokens * BYTES_PER_TOKEN * 6 / 10).saturating_sub(INSTRUCTION_BYTES)
    }

    pub(crate) fn diff_bytes(self) -> usize {
        self.change_bytes() * 4 / 10
    }

    /// For all that is added later: files that were asked for, or a test and its output.
    pub fn extra_bytes(self) -> usize {
        self.tokens * BYTES_PER_TOKEN * 15 / 100
    }
}

/// Takes `bytes` out of `room`, if it has them.
pub(crate) fn take_room(room: &mut usize, bytes: usize) -> bool {
    room.checked_sub(bytes).map(|left| *room = left).is_some()
}

/// The items, in their order, in as few runs as keep each within `most`.
pub(crate) fn packed<T>(items: impl IntoIterator<Item = T>, most: usize, size: impl Fn(&T) -> usize) -> Vec<Vec<T>> {
    let (mut runs, mut room) = (Vec::<Vec<T>>::new(), 0);
    for item in items {
        if runs.is_empty() || size(&item) > room {
            runs.push(Vec::new());
            room = most;
        }
        room = room.saturating_sub(size(&item));
        runs.last_mut().expect("there is one by now").push(item);
    }
    runs
}
