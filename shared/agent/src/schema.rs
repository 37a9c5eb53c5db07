//! JSON Schemas for replies, derived from the types that parse them.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

/// The schema of a type, with no references and no title. Strict APIs accept this form, and it takes the fewest tokens.
pub fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}

/// Shortens the schema of a tool's parameters. An optional field need not also be nullable, or state its default.
fn lean(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else {
        return schema.as_array_mut().into_iter().flatten().for_each(lean);
    };
    keywords.retain(|keyword, _| !["default", "format", "minimum"].contains(&keyword.as_str()));
    if let Some(kind) = keywords.get_mut("type").filter(|kind| kind[1] == "null") {
        *kind = kind[0].take();
    }
    keywords.values_mut().for_each(lean);
}

pub struct ToolDefinition {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

/// One tool for each variant of an enum that is tagged with this field.
pub fn tools<T: JsonSchema>(tag: &str) -> Vec<ToolDefinition> {
    let tool = |mut parameters: Value| {
        lean(&mut parameters);
        let name = parameters["properties"].as_object_mut()?.shift_remove(tag)?["const"].as_str()?.to_owned();
        let description = parameters.as_object_mut()?.shift_remove("description")?.as_str()?.to_owned();
        parameters["required"].as_array_mut()?.retain(|field| field != tag);
        Some(ToolDefinition { name, description, parameters })
    };
    of::<T>()["oneOf"].as_array().into_iter().flatten().cloned().filter_map(tool).collect()
}
