//! The report as it is posted: within a limit, and without what only concerns the machine that made it.

use breaker_models::Model;
use serde_json::Value;

use super::{Report, markdown, sections};

impl Report {
    /// Also says whether anything was cut.
    pub(crate) fn for_the_public(&self, named: &[Model], max_characters: usize) -> (String, bool) {
        // A command or a server's address can name private things.
        let named: Vec<_> = named
            .iter()
            .map(Model::to_string)
            .chain(self.models.iter().map(|model_for_role| model_for_role.model.clone()))
            .collect();
        let models = named.iter().map(String::as_str);
        let unnamed = models.filter_map(|model| match model.split_once(':')? {
            (scheme @ ("cmd" | "handoff"), _) => Some((model, scheme)),
            ("compat", _) => Some((model, model.split_once('@')?.0)),
            _ => None,
        });
        let mut private: Vec<_> = unnamed.chain([(self.run.as_str(), "RUN")]).collect();
        // One command can be the start of another.
        private.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
        let mut public = serde_json::to_value(self).expect("a report serialises");
        for key in ["run", "gaps", "gap_details", "notes", "models"] {
            replace_in(&mut public[key], &private);
        }
        let public = serde_json::from_value(public).expect("only free text was changed");
        markdown::within(&sections::of(&public), max_characters)
    }
}

fn replace_in(value: &mut Value, pairs: &[(&str, &str)]) {
    match value {
        Value::String(text) => pairs.iter().for_each(|(private, public)| *text = text.replace(private, public)),
        Value::Array(items) => items.iter_mut().for_each(|item| replace_in(item, pairs)),
        Value::Object(fields) => fields.values_mut().for_each(|field| replace_in(field, pairs)),
        _ => {}
    }
}
