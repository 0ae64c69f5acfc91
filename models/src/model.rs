//! A model, as the user names it.

use std::str::FromStr;
use std::sync::Arc;

use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::backend::{self, Backend};
use crate::family::ModelFamily;
use crate::keys::{SHORTEST_REAL_KEY, redacted};

#[derive(Clone, SerializeDisplay, DeserializeFromStr)]
pub struct Model {
    /// Such as `claude` or `openai:gpt-x`.
    name: String,
    pub(crate) backend: Arc<dyn Backend>,
}

impl Model {
    pub fn family(&self) -> Option<ModelFamily> {
        self.backend.family()
    }

    /// An unknown family matches only the very same model.
    pub fn shares_family_with(&self, other: &Self) -> bool {
        self.family().is_some() && self.family() == other.family() || self == other && self.is_one_model()
    }

    /// False for a command or a folder, behind which there may be any number of models.
    pub fn is_one_model(&self) -> bool {
        self.backend.is_one_model()
    }

    /// What its answers are remembered under. `None` if they must not be.
    pub fn identity(&self) -> Option<String> {
        self.backend.identity(&self.name)
    }
}

impl PartialEq for Model {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Model {}

impl std::hash::Hash for Model {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        self.name.hash(hasher);
    }
}

impl FromStr for Model {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if redacted(text, SHORTEST_REAL_KEY) != text {
            return Err(
                "a model is shown in reports, so it must not hold a key; have it read the key's variable".to_owned()
            );
        }
        let (scheme, argument) = text.split_once(':').unwrap_or((text, ""));
        let Some(kind) = backend::ALL.iter().find(|kind| kind.scheme().eq_ignore_ascii_case(scheme)) else {
            let forms: Vec<_> = backend::ALL.iter().map(|kind| kind.form).collect();
            return Err(format!("a model is one of {}", forms.join(", ")));
        };
        let backend = (kind.parse)(argument.trim()).map_err(|problem| format!("{problem}; write {}", kind.form))?;
        let name = match backend.argument(argument.trim()) {
            argument if argument.is_empty() => kind.scheme().to_owned(),
            argument => format!("{}:{argument}", kind.scheme()),
        };
        Ok(Self { name, backend: backend.into() })
    }
}

impl std::fmt::Display for Model {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.name)
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.name)
    }
}
