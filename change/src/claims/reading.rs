//! Checks on what people and models write.

use serde::{Deserialize, Deserializer};
use strum::VariantNames;

/// The error for a word that names no variant of `T`.
pub fn not_among<T: VariantNames>(word: &str) -> String {
    format!("{word:?} is not one of {}", T::VARIANTS.join(", "))
}

pub fn at_most<'de, D: Deserializer<'de>, T: Deserialize<'de>, const MOST: usize>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    match Vec::deserialize(deserializer)? {
        items if items.len() <= MOST => Ok(items),
        items => Err(serde::de::Error::custom(format!("a list of {} is more than the limit of {MOST}", items.len()))),
    }
}
