//! What model providers are known to refuse in a tool's definition. It shares no code with what it checks.

use serde_json::Value;
use toolwire::model::Dialect;

pub const DIALECTS: [Dialect; 6] = [
    Dialect::OpenAiChat,
    Dialect::OpenAiChatStrict,
    Dialect::OpenAiResponses,
    Dialect::OpenAiResponsesStrict,
    Dialect::Anthropic,
    Dialect::Gemini,
];
const FORMATS: [&str; 9] = [
    "date-time",
    "time",
    "date",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "uuid",
];
const NOT_STRICT: [&str; 10] = [
    "allOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
    "dependentRequired",
    "dependentSchemas",
    "propertyNames",
    "patternProperties",
];

/// The definition's name, description and `strict`, and its schema.
pub fn parts(definition: &Value) -> (&Value, &Value) {
    let function = definition.get("function").unwrap_or(definition);
    (
        function,
        ["parameters", "input_schema", "parametersJsonSchema"]
            .iter()
            .find_map(|key| function.get(key))
            .unwrap(),
    )
}

/// The rules that the definition breaks.
pub fn refusals(dialect: Dialect, definition: &Value) -> Vec<&'static str> {
    let (function, schema) = parts(definition);
    let is_openai = !matches!(dialect, Dialect::Anthropic | Dialect::Gemini);
    let mut check = Check {
        is_strict: function["strict"] == true,
        ..Check::default()
    };
    check.schema(schema, 1);
    check.rule("name", is_word(function["name"].as_str().unwrap(), "-"));
    check.rule(
        "long description",
        !is_openai || function["description"].as_str().unwrap().chars().count() <= 1024,
    );
    check.rule(
        "`strict` is not stated",
        !is_openai || function["strict"].is_boolean(),
    );
    check.rule(
        "root",
        schema["type"] == "object"
            && ["oneOf", "anyOf", "allOf", "enum", "not"]
                .iter()
                .all(|key| schema.get(key).is_none()),
    );
    check.strict(
        "too large",
        check.properties <= 5000 && check.values <= 1000 && check.characters <= 120_000,
    );
    let mut compiler = boon::Compiler::new();
    let is_valid = compiler.add_resource("urn:tool", schema.clone()).is_ok()
        && compiler
            .compile("urn:tool", &mut boon::Schemas::new())
            .is_ok();
    check.rule("not JSON Schema 2020-12", is_valid);
    check.broken
}

fn is_word(text: &str, also: &str) -> bool {
    text.len() <= 64
        && text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '_' || also.contains(c))
}

#[derive(Default)]
struct Check {
    is_strict: bool,
    properties: usize,
    values: usize,
    characters: usize,
    broken: Vec<&'static str>,
}

impl Check {
    fn rule(&mut self, name: &'static str, holds: bool) {
        self.broken.extend((!holds).then_some(name));
    }

    fn strict(&mut self, name: &'static str, holds: bool) {
        self.rule(name, holds || !self.is_strict);
    }

    fn schema(&mut self, schema: &Value, level: usize) {
        let list = |key: &str| schema[key].as_array().cloned().unwrap_or_default();
        let is = |name: &str| schema["type"] == name || list("type").contains(&name.into());
        let properties = schema["properties"]
            .as_object()
            .cloned()
            .unwrap_or_default();
        let pattern = schema["pattern"].as_str().unwrap_or_default();

        self.rule("reference", schema.get("$ref").is_none());
        self.rule(
            "array without items",
            !is("array") || schema.get("items").is_some(),
        );
        self.rule(
            "object without properties",
            !is("object") || schema.get("properties").is_some(),
        );
        self.rule(
            "pattern",
            !["\\p{", "(?=", "(?!", "(?<=", "(?<!"]
                .iter()
                .any(|mark| pattern.contains(mark)),
        );
        self.rule("key", properties.keys().all(|key| is_word(key, "")));
        self.rule(
            "required and undeclared",
            list("required")
                .iter()
                .all(|name| properties.contains_key(name.as_str().unwrap())),
        );
        self.strict(
            "optional property",
            properties.len() == list("required").len(),
        );
        self.strict(
            "open object",
            !is("object") || schema["additionalProperties"] == false,
        );
        self.strict(
            "keyword",
            NOT_STRICT.iter().all(|key| schema.get(key).is_none()),
        );
        self.strict(
            "format",
            schema["format"]
                .as_str()
                .is_none_or(|format| FORMATS.contains(&format)),
        );
        self.strict(
            "no type",
            schema.get("type").or(schema.get("anyOf")).is_some(),
        );
        self.strict("too deep", level <= 10 || !(is("object") || is("array")));

        let listed: usize = list("enum")
            .iter()
            .map(|value| value.as_str().map_or(0, str::len))
            .sum();
        self.strict("large enum", list("enum").len() <= 250 || listed <= 15_000);
        self.properties += properties.len();
        self.values += list("enum").len();
        self.characters += listed + properties.keys().map(String::len).sum::<usize>();

        let inner = properties
            .values()
            .chain([&schema["items"], &schema["additionalProperties"]]);
        inner
            .filter(|inner| inner.is_object())
            .for_each(|inner| self.schema(inner, level + 1));
        list("anyOf")
            .iter()
            .for_each(|branch| self.schema(branch, level));
    }
}
