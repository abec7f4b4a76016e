//! The JSON Schema of a pipeline file, with which an editor completes and checks one.
//!
//! It requires nothing, since a variant or an axis may supply any value, and takes `"${NAME}"` for any value.

use super::stage::RESERVED;
use crate::engine::{Catalog, OpSpec, Resources, schema_of};
use serde_json::{Map, Value, json};

pub fn schema(catalog: &Catalog) -> Value {
    let names = |about: &str| json!({ "description": about, "type": ["array", "string"], "items": { "type": "string" } });
    let ops = catalog
        .ops()
        .map(|op| json!({ "const": op.name, "description": op.about }));
    let mut settings = shared_settings();
    settings["op"] = json!({ "description": "What the stage does. `itemflow ops` describes each.", "anyOf": Vec::from_iter(ops.chain([template()])) });
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "An itemflow pipeline",
        "type": "object",
        "additionalProperties": false,
        "properties": {
            "description": { "description": "The title of its report.", "type": "string" },
            "extends": { "description": "The pipeline file that this one is a variant of.", "type": "string" },
            "uses": names("Other pipeline files, whose stages are then @NAME:stage."),
            "unset": names("Inherited values to remove, such as stage.corpus.each.corpus.E."),
            "targets": names("The stages to run, with what they need. All by default."),
            "vars": { "description": "Values for ${NAME}. `each.NAME` makes one an axis.", "type": "object" },
            "stage": {
                "description": "The stages, by name.",
                "type": "object",
                "additionalProperties": {
                    "type": "object",
                    "properties": settings,
                    "allOf": Vec::from_iter(catalog.ops().map(|op| parameters_of(op))),
                },
            },
        },
    })
}

fn shared_settings() -> Value {
    json!({
        "op": {},
        "description": { "description": "The stage's title in the report.", "type": "string" },
        "each": { "description": "Axes: a list, a range \"a:b\", or a table of labels with their own parameters.", "type": "object" },
        "exclude": { "description": "Combinations of labels to leave out.", "type": ["array", "object", "string"] },
        "resources": loosened(&schema_of::<Resources>()),
        "publish": loosened(&json!({ "description": "Whether its files go to the results folder.", "type": "boolean", "default": true })),

    })
}

fn parameters_of(op: &OpSpec) -> Value {
    let settings = RESERVED.into_iter().map(|name| (name.into(), json!({})));
    let parameters = op
        .parameters
        .iter()
        .map(|it| (it.name.clone(), loosened(&it.schema)));
    json!({
        "if": { "required": ["op"], "properties": { "op": { "const": op.name } } },
        "then": { "properties": Map::from_iter(settings.chain(parameters)), "additionalProperties": false },
    })
}

fn template() -> Value {
    json!({ "type": "string", "pattern": "\\$\\{" })
}

fn loosened(schema: &Value) -> Value {
    let Some(keywords) = schema.as_object() else {
        return schema.clone();
    };
    let (mut outer, mut inner) = (Map::new(), Map::new());
    let each =
        |schemas: &Value| Value::from_iter(schemas.as_array().into_iter().flatten().map(loosened));
    for (keyword, value) in keywords.iter().filter(|(_, value)| !value.is_null()) {
        match keyword.as_str() {
            "description" | "default" => outer.insert(keyword.clone(), value.clone()),
            "items" | "additionalProperties" => inner.insert(keyword.clone(), loosened(value)),
            "prefixItems" => inner.insert("items".into(), each(value)),
            "oneOf" | "anyOf" => inner.insert("anyOf".into(), each(value)),
            "properties" => {
                let properties = value.as_object().into_iter().flatten();
                inner.insert(
                    keyword.clone(),
                    properties
                        .map(|(name, it)| (name.clone(), loosened(it)))
                        .collect(),
                )
            }
            "type" | "enum" | "const" | "minimum" | "maximum" | "minItems" | "maxItems" => {
                inner.insert(keyword.clone(), value.clone())
            }
            _ => None,
        };
    }
    outer.insert("anyOf".into(), json!([inner, template()]));
    outer.into()
}
