//! Lets the body's media type follow the input, where an operation offers several.

use serde_json::{Value, json};

use super::Draft;
use crate::convert::marks::add_branch;
use crate::definition::{BODY, Body, BodyKind, When, essence, is_json, is_text};
use crate::json::Members;
use crate::openapi::Operation;
use crate::openapi::Reader;
use crate::openapi::body::{choose, kind_of};
use crate::openapi::parameters::Declared;
use crate::schema::{Walk, implied_types};

const JSON_PATCH: &str = "application/json-patch+json";
const MERGE_PATCH: &str = "application/merge-patch+json";

/// One media type of a body: its name as it is written, and what holds its schema.
type Offer<'a> = (&'a str, &'a Value);

impl<'a> Reader<'a> {
    pub(super) fn offers(
        &self,
        operation: &Operation<'a>,
        declared: &[Declared<'a>],
    ) -> Vec<Offer<'a>> {
        if let Some(holder) = operation
            .raw
            .get("requestBody")
            .and_then(|holder| self.scope.follow(holder).ok())
        {
            let media = |(name, media): (&'a String, _)| {
                Some((name.as_str(), self.scope.follow(media).ok()?))
            };
            return self.entries(holder, "content").filter_map(media).collect();
        }
        let Some(parameter) = declared.iter().find(|each| each.place == "body") else {
            return Vec::new();
        };
        let names = Some(self.consumes(operation))
            .filter(|names| !names.is_empty())
            .unwrap_or(vec!["application/json"]);
        names
            .into_iter()
            .map(|name| (name, parameter.raw))
            .collect()
    }

    pub(super) fn offer_other_bodies(&mut self, draft: &mut Draft<'_, 'a>) {
        let Some(body) = draft.plan.body.clone() else {
            return;
        };
        let offers = self.offers(draft.operation, draft.declared);
        let find = |wanted: &dyn Fn(&str) -> bool| {
            offers
                .iter()
                .copied()
                .find(|(name, _)| wanted(&essence(name)))
        };
        let (own, schema) = (
            essence(&body.media_type),
            &mut draft.schema["properties"][BODY],
        );
        self.take_files_in_unions(schema, &body);
        draft.plan.takes_nulls = body.kind == BodyKind::Json
            && find(&|name| name.ends_with("merge-patch+json")).is_some();
        if own.ends_with("xml") && body.kind == BodyKind::Raw && schema["type"] == "string" {
            find(&|name| name == own)
                .into_iter()
                .for_each(|(_, media)| self.describe_xml(schema, media));
        }
        if offers.len() < 2 && own != JSON_PATCH && !is_lines(&own) {
            return;
        }

        let flat = self.flat(schema).into_owned();
        let takes = |kind: &str| implied_types(&flat).contains(&kind);
        let (is_structured, mut others) = (
            matches!(body.kind, BodyKind::Json | BodyKind::Form),
            Vec::new(),
        );
        if let Some(offer) = find(&|name| name.starts_with("multipart/")).filter(|_| is_structured)
        {
            others.extend(self.with_files(offer, &flat));
        }
        let is_bytes =
            |name: &str| kind_of(name) == BodyKind::Raw && !is_text(name) && !is_lines(name);
        let of_files: Vec<&str> = offers
            .iter()
            .map(|(name, _)| *name)
            .filter(|name| is_bytes(&essence(name)))
            .collect();
        // A type such as MessagePack's has the same schema as the JSON, and is no file.
        let holds_file = |(name, media): &Offer| {
            is_bytes(&essence(name))
                && (media.get("schema").is_none() || media["schema"]["format"] == "binary")
        };
        if is_structured
            && flat["properties"].get("base64").is_none()
            && offers.iter().any(holds_file)
        {
            let (other, file) =
                self.encoded(&of_files, &Value::Null, json!({ "format": "binary" }));
            let encoded = self.flat(&file)["anyOf"][1].clone();
            others.push((When::File, other, Some(encoded)));
        }
        let is_patch = draft.plan.method == "PATCH" || own == JSON_PATCH;
        if let Some((name, media)) = find(&is_lines).filter(|_| !takes("array")) {
            let lines = Body {
                media_type: name.to_owned(),
                kind: BodyKind::Lines,
                ..body.clone()
            };
            others.push((When::List, lines, Some(self.lines_schema(media))));
        } else if let Some(offer) =
            find(&|name| name == JSON_PATCH).filter(|_| is_patch && !takes("array"))
        {
            let (other, schema) = self.as_json(offer, &body);
            let is_list = implied_types(&self.flat(&schema)).contains(&"array");
            others.push((
                When::List,
                other,
                Some(if is_list { schema } else { json_patch() }),
            ));
        }
        let for_objects = || {
            let names: Vec<&str> = offers
                .iter()
                .map(|(name, _)| *name)
                .filter(|name| is_json(&essence(name)) && essence(name) != JSON_PATCH)
                .collect();
            find(&|name| name == MERGE_PATCH).or_else(|| {
                find(&|name| choose(&names).is_some_and(|chosen| essence(chosen) == name))
            })
        };
        if let Some(offer) =
            for_objects().filter(|(name, _)| own == JSON_PATCH && !name.contains('*'))
        {
            let (other, schema) = self.as_json(offer, &body);
            let is_list = implied_types(&self.flat(&schema)).contains(&"array");
            let schema = if is_list {
                json!({ "type": "object" })
            } else {
                schema
            };
            others.push((
                When::Object,
                other,
                Some(schema).filter(|_| !takes("object")),
            ));
        }
        for (when, other, branch) in others {
            branch
                .into_iter()
                .for_each(|branch| add_branch(schema, branch));
            draft.plan.other_bodies.push((when, other));
        }
    }

    fn as_json(&mut self, (name, media): Offer<'a>, usual: &Body) -> (Body, Value) {
        let body = Body {
            media_type: essence(name),
            kind: BodyKind::Json,
            ..usual.clone()
        };
        (body, self.input_schema(media.get("schema"), "Body"))
    }

    /// The multipart body, for an input that holds a file. `usual` is the schema of the body that is sent otherwise.
    fn with_files(
        &mut self,
        (name, media): Offer<'a>,
        usual: &Value,
    ) -> Option<(When, Body, Option<Value>)> {
        let schema = self.input_schema(media.get("schema"), "Body");
        let (body, mut schema) = self.encoded(&[name], media, schema);
        self.take_files_in_unions(&mut schema, &body);
        let files: Vec<&String> = body
            .fields
            .iter()
            .filter(|(_, field)| field.file || field.mixed)
            .map(|(name, _)| name)
            .collect();
        let is_binary = |schema: &Value| {
            [schema, &schema["items"]]
                .iter()
                .any(|it| self.flat(it).text("format") == Some("binary"))
        };
        let takes_text = files.iter().filter(|name| {
            usual["properties"]
                .get(name)
                .is_some_and(|own| !is_binary(own))
        });
        let when = When::HoldsFile(takes_text.map(|name| (*name).clone()).collect());
        let needs: Vec<Value> = files
            .iter()
            .map(|name| json!({ "required": [name] }))
            .collect();
        let schema = match &needs[..] {
            [] => return None,
            [only] => json!({ "allOf": [schema, only] }),
            _ => json!({ "allOf": [schema, { "anyOf": needs }] }),
        };
        Some((when, body, Some(schema)))
    }

    /// Lets each part that is either a file or something else take a file.
    fn take_files_in_unions(&mut self, schema: &mut Value, body: &Body) {
        if body.kind != BodyKind::Multipart || !body.fields.values().any(|field| field.mixed) {
            return;
        }
        let (file, walk) = (self.file(), Walk::new(&self.inputs.definitions));
        walk.edit_objects(schema, &mut |object| {
            let properties = object
                .get_mut("properties")
                .and_then(Value::as_object_mut)
                .into_iter()
                .flatten();
            for (_, property) in properties
                .filter(|(name, _)| body.fields.get(*name).is_some_and(|field| field.mixed))
            {
                match property.get_mut("items") {
                    Some(items) => add_branch(items, file.clone()),
                    None => add_branch(property, file.clone()),
                }
            }
        });
        self.scope.budgets.work.spend(walk.copies.spent());
    }

    /// A document gives the schema of the whole list, or of one line.
    fn lines_schema(&mut self, media: &'a Value) -> Value {
        let schema = self.input_schema(media.get("itemSchema").or(media.get("schema")), "Line");
        match implied_types(&self.flat(&schema))[..] {
            ["array"] if media.get("itemSchema").is_none() => schema.clone(),
            ["string"] => json!({ "type": "array" }),
            _ => json!({ "items": schema, "type": "array" }),
        }
    }
}

fn is_lines(essence: &str) -> bool {
    ["ndjson", "jsonl", "jsonlines", "json-lines"]
        .iter()
        .any(|end| essence.ends_with(end))
}

fn json_patch() -> Value {
    let (text, operations) = (
        json!({ "type": "string" }),
        ["add", "remove", "replace", "move", "copy", "test"],
    );
    let properties =
        json!({ "from": text, "op": { "enum": operations }, "path": text, "value": {} });
    json!({ "items": { "properties": properties, "required": ["op", "path"], "type": "object" }, "type": "array" })
}
