//! The markers that show which changed code ran.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Change;

/// The names of the markers that were passed on each side.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reached {
    pub head: BTreeSet<String>,
    pub base: BTreeSet<String>,
}

impl Change {
    /// Names the markers with these numbers.
    pub fn reached(&self, head: &BTreeSet<usize>, _base: &BTreeSet<usize>) -> Reached {
        Reached {
            head: head.iter().filter_map(|number| Some(self.symbols.get(*number)?.key())).collect(),
            base: BTreeSet::new(),
        }
    }
}
