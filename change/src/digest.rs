//! The hash that run records know a part of a change by. No release may work it out in another way.

use serde::Serialize;
use sha2::{Digest, Sha256};

pub(crate) fn digest(inputs: &impl Serialize) -> String {
    hex::encode(Sha256::digest(serde_json::to_vec(inputs).expect("plain data serialises")))
}
