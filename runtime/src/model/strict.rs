//! Anthropic's strict mode, which takes fewer keywords than OpenAI's, and bounds all the tools of a request together.

use serde_json::Value;
use toolwire_spec::json::Members;
use toolwire_spec::schema::{edit_all, types};

/// They are still checked when the call comes in.
const REFUSED_KEYWORDS: [&str; 7] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minItems",
    "maxItems",
    "pattern",
];

/// What one request may still have of each.
pub(super) struct Allowance {
    tools: usize,
    optional_properties: usize,
    unions: usize,
}

impl Allowance {
    pub fn new() -> Self {
        Self {
            tools: 20,
            optional_properties: 24,
            unions: 16,
        }
    }

    /// The strict form of a portable schema, unless it takes arbitrary values or would pass the allowance.
    pub fn strict(&mut self, portable: &Value) -> Option<Value> {
        let mut schema = portable.clone();
        let mut optional_properties = 0;
        let mut unions = 0;
        let mut is_open = false;
        edit_all(&mut schema, &mut |part| {
            let is_union = part.get("anyOf").is_some();
            unions += usize::from(is_union);
            is_open |= !is_union && types(part).is_empty();
            if part["type"] == "object" {
                let properties = part.entries("properties").count();
                optional_properties += properties.saturating_sub(part.list("required").len());
                is_open |= part
                    .get("additionalProperties")
                    .map_or(properties == 0, |others| others != false);
                part["additionalProperties"] = false.into();
            }
            if let Value::Object(keywords) = part {
                keywords.retain(|keyword, _| !REFUSED_KEYWORDS.contains(&keyword.as_str()));
            }
        });
        if is_open {
            return None;
        }
        *self = Self {
            tools: self.tools.checked_sub(1)?,
            optional_properties: self.optional_properties.checked_sub(optional_properties)?,
            unions: self.unions.checked_sub(unions)?,
        };
        Some(schema)
    }
}
