//! Random OpenAPI 3.0 documents, with few names so that parameters clash and replace each other.

use serde_json::{Value, json};
use toolwire_testing::random::{Rng, pick};

const METHODS: [&str; 8] = [
    "get", "put", "post", "delete", "options", "head", "patch", "trace",
];
const PATHS: [&str; 5] = [
    "/",
    "/a/{id}",
    "/b/{id}/{body}.json",
    "/c?kind=fixed",
    "/d/{kind}#again",
];
const NAMES: [&str; 6] = ["id", "body", "kind", "X-Key", "x-key", "Accept"];
const MEDIA_TYPES: [&str; 7] = [
    "application/json; charset=utf-8",
    "application/merge-patch+json",
    "application/x-www-form-urlencoded",
    "multipart/form-data",
    "application/xml",
    "text/plain",
    "image/png",
];

/// A document, and how many operations it has.
pub fn document(rng: &mut Rng) -> (Value, usize) {
    let mut generator = Generator {
        rng,
        components: json!({}),
        count: 0,
    };
    let (mut paths, mut operations) = (json!({}), 0);
    for path in generator.some_of(&PATHS) {
        paths[path] =
            json!({ "parameters": generator.parameters(), "servers": generator.servers() });
        for method in generator.some_of(&METHODS) {
            paths[path][method] = generator.operation();
            operations += 1;
        }
    }
    let (info, servers) = (
        json!({ "title": "Generated", "version": "1" }),
        generator.servers(),
    );
    let components = generator.components;
    (
        json!({ "openapi": "3.0.3", "info": info, "servers": servers, "paths": paths, "components": components }),
        operations,
    )
}

struct Generator<'a> {
    rng: &'a mut Rng,
    components: Value,
    /// How many names have been made.
    count: usize,
}

impl Generator<'_> {
    fn operation(&mut self) -> Value {
        let responses = json!({ "200": { "description": "Done." } });
        let mut operation = json!({ "parameters": self.parameters(), "servers": self.servers(), "responses": responses });
        self.maybe_flag(&mut operation, "deprecated");
        if self.rng.bool() {
            operation["operationId"] = self.name().into();
        }
        if self.rng.bool() {
            let mut body = json!({ "content": {} });
            for media_type in self.some_of(&MEDIA_TYPES) {
                body["content"][media_type] = json!({ "schema": { "type": "object" } });
            }
            self.maybe_flag(&mut body, "required");
            operation["requestBody"] = self.maybe_shared("requestBodies", body);
        }
        operation
    }

    fn parameters(&mut self) -> Vec<Value> {
        self.some_of(&NAMES)
            .into_iter()
            .map(|name| self.parameter(name))
            .collect()
    }

    fn parameter(&mut self, name: &str) -> Value {
        let places: [(&str, &[&str]); 4] = [
            ("path", &["simple", "label", "matrix"]),
            (
                "query",
                &["form", "spaceDelimited", "pipeDelimited", "deepObject"],
            ),
            ("header", &["simple"]),
            ("cookie", &["form"]),
        ];
        let (place, styles) = *pick(self.rng, &places);
        let mut parameter = json!({ "name": name, "in": place });
        self.maybe_flag(&mut parameter, "required");
        let schema = json!({ "type": "array", "items": { "type": "string" } });
        if self.rng.u8(..5) == 0 {
            parameter["content"] = json!({ *pick(self.rng, &["application/json", "text/plain"]): { "schema": schema } });
        } else {
            parameter["schema"] = schema;
            if self.rng.bool() {
                parameter["style"] = (*pick(self.rng, styles)).into();
            }
            self.maybe_flag(&mut parameter, "explode");
            self.maybe_flag(&mut parameter, "allowReserved");
        }
        self.maybe_shared("parameters", parameter)
    }

    fn servers(&mut self) -> Vec<Value> {
        let forms = [
            "https://HOST.example.com",
            "http://HOST.example.com/v1",
            "https://{region}.example.com/HOST",
            "/HOST",
        ];
        let chosen = self.some_of(&forms);
        let server = |form: &str| json!({ "url": form.replace("HOST", &self.name()), "variables": { "region": { "default": "eu" } } });
        chosen.into_iter().map(server).collect()
    }

    /// The part itself, or a chain of references to it.
    fn maybe_shared(&mut self, section: &str, mut part: Value) -> Value {
        for _ in 0..*pick(self.rng, &[0, 0, 1, 2]) {
            let name = self.name();
            self.components[section][&name] = part;
            part = json!({ "$ref": format!("#/components/{section}/{name}") });
        }
        part
    }

    fn maybe_flag(&mut self, holder: &mut Value, key: &str) {
        if self.rng.bool() {
            holder[key] = self.rng.bool().into();
        }
    }

    fn some_of(&mut self, items: &[&'static str]) -> Vec<&'static str> {
        let mut chosen: Vec<&str> = items
            .iter()
            .copied()
            .filter(|_| self.rng.u8(..3) == 0)
            .collect();
        self.rng.shuffle(&mut chosen);
        chosen
    }

    fn name(&mut self) -> String {
        self.count += 1;
        format!("n{}", self.count)
    }
}
