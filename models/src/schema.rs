//! The JSON Schema of an answer, in the subset that every provider's strict structured output accepts.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

/// A model must give every field of `T`, in their order. An `Option` may be null unless it has `#[serde(default)]`,
/// which marks what is asked for and can be done without.
pub fn answer_schema<T: JsonSchema>() -> Value {
    let generator = SchemaSettings::default().with(|settings| settings.inline_subschemas = true).into_generator();
    strict(generator.into_root_schema_for::<T>().as_value())
}

/// Providers refuse bounds, formats and references. Doc comments are written for us, so they are left out too.
fn strict(schema: &Value) -> Value {
    let kind = schema["type"].get(0).unwrap_or(&schema["type"]);
    assert!(kind.is_string(), "an answer is made of structs, lists, plain values and plain enums, unlike {schema}");
    let mut kept = json!({"type": kind});
    if let Some(words) = schema["enum"].as_array() {
        kept["enum"] = words.iter().filter(|word| !word.is_null()).cloned().collect();
    }
    if let Some(item) = schema.get("items") {
        kept["items"] = strict(item);
    }
    if let Some(fields) = schema["properties"].as_object() {
        kept["properties"] =
            fields.iter().map(|(name, field)| (name.clone(), strict(field))).collect::<Map<_, _>>().into();
        kept["required"] = fields.keys().cloned().collect();
        kept["additionalProperties"] = false.into();
    }
    match schema["type"].is_array() && schema.get("default").is_none() {
        false => kept,
        true if kept == json!({"type": kind}) => json!({"type": [kind, "null"]}),
        true => json!({"anyOf": [kept, {"type": "null"}]}),
    }
}

#[cfg(test)]
#[expect(dead_code, reason = "only the schemas of these types are used")]
mod tests {
    use super::*;

    /// Not for the model.
    #[derive(JsonSchema)]
    struct Fault {
        line: Option<u32>,
        #[serde(default)]
        note: Option<String>,
        layers: Vec<Option<Layer>>,
    }

    #[derive(JsonSchema)]
    enum Layer {
        Code,
    }

    #[test]
    fn every_field_is_required_in_order_and_nothing_is_bounded_described_or_referred_to() {
        let layer = json!({"anyOf": [{"type": "string", "enum": ["Code"]}, {"type": "null"}]});
        let expected = json!({
            "type": "object",
            "properties": {
                "line": {"type": ["integer", "null"]},
                "note": {"type": "string"},
                "layers": {"type": "array", "items": layer},
            },
            "required": ["line", "note", "layers"],
            "additionalProperties": false,
        });
        assert_eq!(answer_schema::<Fault>().to_string(), expected.to_string());
    }
}
