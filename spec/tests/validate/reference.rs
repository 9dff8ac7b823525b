//! An established validator, told to be lenient where the manual says that ours is.

use serde_json::{Value, json};
use toolwire_spec::schema::{Definitions, edit_all, pattern, self_contained};

pub struct Reference(boon::Schemas, boon::SchemaIndex);

impl Reference {
    pub fn new(schema: &Value, definitions: &dyn Definitions) -> Result<Self, String> {
        let mut whole = self_contained(schema, definitions, usize::MAX);
        edit_all(&mut whole, &mut relax);
        if let Some(Value::Object(definitions)) = whole.get_mut("$defs") {
            definitions
                .values_mut()
                .for_each(|definition| edit_all(definition, &mut relax));
        }
        let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
        compiler
            .add_resource("urn:input", whole)
            .map_err(|error| error.to_string())?;
        let root = compiler
            .compile("urn:input", &mut schemas)
            .map_err(|error| error.to_string())?;
        Ok(Self(schemas, root))
    }

    pub fn accepts(&self, input: &Value) -> bool {
        self.0.validate(input, self.1).is_ok()
    }
}

fn relax(schema: &mut Value) {
    let Value::Object(keywords) = schema else {
        return;
    };
    keywords.retain(|keyword, value| match keyword.as_str() {
        "multipleOf" => value.is_u64(),
        "pattern" => value
            .as_str()
            .and_then(compilable)
            .map(|pattern| *value = pattern.into())
            .is_some(),
        _ => true,
    });
    if let Some(Value::Object(patterns)) = keywords.get_mut("patternProperties") {
        let usable = |(pattern, schema): (String, Value)| {
            compilable(&pattern).map_or_else(
                || ("(?:)".to_owned(), json!({})),
                |pattern| (pattern, schema),
            )
        };
        *patterns = std::mem::take(patterns).into_iter().map(usable).collect();
    }
}

fn compilable(written: &str) -> Option<String> {
    pattern::translate(written)
        .ok()
        .filter(|translated| regex::Regex::new(translated).is_ok())
}
