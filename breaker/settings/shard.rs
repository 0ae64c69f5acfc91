//! One machine's share of a review.

use std::str::FromStr;

use serde_with::{DeserializeFromStr, SerializeDisplay};

/// What a matrix in GitHub Actions can have.
const MAX_SHARDS: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, SerializeDisplay, DeserializeFromStr)]
pub(crate) struct Shard {
    /// From 1.
    pub number: usize,
    pub count: usize,
}

impl Shard {
    /// Things are dealt out like cards, so that neighbours, which tend to cost alike, go to different machines.
    pub(crate) fn takes(self, position: usize) -> bool {
        position % self.count + 1 == self.number
    }

    /// Its share of a list whose neighbours are better kept together.
    pub(crate) fn stretch_of(self, length: usize) -> std::ops::Range<usize> {
        length * (self.number - 1) / self.count..length * self.number / self.count
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parsed = text.split_once('/').and_then(|(k, n)| Some((k.trim().parse().ok()?, n.trim().parse().ok()?)));
        match parsed {
            Some((number @ 1.., count @ ..=MAX_SHARDS)) if number <= count => Ok(Self { number, count }),
            _ => Err(format!("a shard is K/N, such as 2/3, with K from 1 to N and N up to {MAX_SHARDS}")),
        }
    }
}

impl std::fmt::Display for Shard {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}/{}", self.number, self.count)
    }
}
