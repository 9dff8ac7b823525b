//! Lets the body's media type follow the input, where an operation offers several.

use serde_json::{Value, json};

use super::Draft;
use crate::definition::{
    AutoFilled, BODY, Body, BodyKind, CONTENT_TYPE, When, essence, is_json, is_text,
};
use crate::json::Members;
use crate::openapi::body::{MERGE_PATCH, STRATEGIC_MERGE, choose, is_printable, kind_of};
use crate::openapi::parameters::Declared;
use crate::openapi::{Operation, Reader};
use crate::schema::{implied_types, requires};
use crate::widen::take_files_in_unions;

const JSON_PATCH: &str = "application/json-patch+json";
const MOST_TYPES: usize = 16;

/// One media type of a body.
#[derive(Clone, Copy)]
pub(super) struct Offer<'a> {
    /// As it is written.
    name: &'a str,
    /// What holds its schema and examples.
    pub media: &'a Value,
}

/// A body that is sent in place of the usual one.
struct OtherBody {
    when: When,
    body: Body,
    /// What it takes, unless the usual schema takes that already.
    schema: Option<Value>,
}

impl<'a> Reader<'a> {
    pub(super) fn offers(
        &self,
        operation: &Operation<'a>,
        declared: &[Declared<'a>],
    ) -> Vec<Offer<'a>> {
        let mut offers = Vec::new();
        if let Some(holder) = operation.raw.get("requestBody")
            && let Ok(holder) = self.scope.follow(holder)
        {
            for (name, media) in self.entries(holder, "content") {
                if let Ok(media) = self.scope.follow(media) {
                    offers.push(Offer { name, media });
                }
            }
        } else if let Some(parameter) = declared.iter().find(|each| each.place == "body") {
            let mut names = self.consumes(operation);
            if names.is_empty() {
                names.push("application/json");
            }
            offers.extend(names.into_iter().map(|name| Offer {
                name,
                media: parameter.raw,
            }));
        }
        offers
    }

    pub(super) fn offer_other_bodies(&mut self, draft: &mut Draft<'_, 'a>) {
        let Some(usual) = draft.plan.body.clone() else {
            return;
        };
        let offers = self.offers(draft.operation, draft.declared);
        let usual_type = essence(&usual.media_type);
        if usual.kind == BodyKind::Json {
            offer_content_types(draft, &offers);
            self.fill_empty_body(draft);
        }
        let schema = &mut draft.schema["properties"][BODY];
        if usual_type.ends_with("xml")
            && usual.kind == BodyKind::Raw
            && schema["type"] == "string"
            && let Some(offer) = find(&offers, |name| name == usual_type)
        {
            self.describe_xml(schema, offer.media);
        }
        if offers.len() < 2 && usual_type != JSON_PATCH && !is_lines(&usual_type) {
            return;
        }

        let flat = self.flat(schema).into_owned();
        let usual_takes = implied_types(&flat);
        let mut others = Vec::new();
        if matches!(usual.kind, BodyKind::Json | BodyKind::Form) {
            others.extend(self.body_with_files(&offers, &flat));
            if flat["properties"].get("base64").is_none() {
                others.extend(self.body_of_a_file(&offers));
            }
        }
        if !usual_takes.contains(&"array") {
            let is_patch = draft.plan.method == "PATCH" || usual_type == JSON_PATCH;
            others.extend(self.body_of_a_list(&offers, &usual, is_patch));
        }
        if usual_type == JSON_PATCH {
            others.extend(self.body_of_an_object(&offers, &usual, usual_takes.contains(&"object")));
        }
        for other in others {
            draft.alternatives.bodies.extend(other.schema);
            draft.plan.other_bodies.push((other.when, other.body));
        }
    }

    /// A required body that needs no member is `{}` unless it is given. That would empty what a PUT replaces.
    fn fill_empty_body(&self, draft: &mut Draft<'_, 'a>) {
        if !requires(draft.schema, BODY) {
            return;
        }
        let flat = self.flat(&draft.schema["properties"][BODY]);
        let may_be_empty = implied_types(&flat).contains(&"object")
            && flat.list("required").is_empty()
            && flat.get("anyOf").is_none()
            && flat.get("minProperties").is_none();
        let has_members = flat.entries("properties").next().is_some()
            || flat.get("additionalProperties").is_some();
        if may_be_empty && !(draft.plan.method == "PUT" && has_members) {
            draft
                .plan
                .auto_filled
                .insert(0, (vec![BODY.to_owned()], AutoFilled::Default(json!({}))));
        }
    }

    /// The multipart body, for an input that holds a file. `usual` is the schema of the body that is sent otherwise.
    fn body_with_files(&mut self, offers: &[Offer<'a>], usual: &Value) -> Option<OtherBody> {
        let offer = find(offers, |name| name.starts_with("multipart/"))?;
        let schema = self.input_schema(offer.media.get("schema"), "Body");
        let (body, mut schema) = self.encoded(&[offer.name], offer.media, schema);
        take_files_in_unions(
            &mut schema,
            &body,
            &self.inputs.definitions,
            &self.scope.budgets.work,
        );
        let mut has_a_file = Vec::new();
        let mut takes_text = Vec::new();
        for (name, field) in &body.fields {
            if !field.file && !field.mixed {
                continue;
            }
            has_a_file.push(json!({ "required": [name] }));
            if let Some(own) = usual["properties"].get(name)
                && !self.is_binary(own)
                && !self.is_binary(&own["items"])
            {
                takes_text.push(name.clone());
            }
        }
        let schema = match &has_a_file[..] {
            [] => return None,
            [only] => json!({ "allOf": [schema, only] }),
            _ => json!({ "allOf": [schema, { "anyOf": has_a_file }] }),
        };
        Some(OtherBody {
            when: When::HoldsFile(takes_text),
            body,
            schema: Some(schema),
        })
    }

    /// The body for an input that is one file.
    fn body_of_a_file(&mut self, offers: &[Offer<'a>]) -> Option<OtherBody> {
        let of_bytes: Vec<&Offer> = offers
            .iter()
            .filter(|offer| is_bytes(&essence(offer.name)))
            .collect();
        // A type such as MessagePack's has the same schema as the JSON, and is no file.
        let is_file =
            |media: &Value| media.get("schema").is_none() || media["schema"]["format"] == "binary";
        if !of_bytes.iter().any(|offer| is_file(offer.media)) {
            return None;
        }
        let names: Vec<&str> = of_bytes.iter().map(|offer| offer.name).collect();
        let (body, file) = self.encoded(&names, &Value::Null, json!({ "format": "binary" }));
        // Only a file's second form, the object with `base64`, can be told from the usual body.
        let as_object = self.flat(&file)["anyOf"][1].clone();
        Some(OtherBody {
            when: When::File,
            body,
            schema: Some(as_object),
        })
    }

    /// Newline-delimited JSON, or else JSON Patch.
    fn body_of_a_list(
        &mut self,
        offers: &[Offer<'a>],
        usual: &Body,
        is_patch: bool,
    ) -> Option<OtherBody> {
        if let Some(offer) = find(offers, is_lines) {
            let body = Body {
                media_type: offer.name.to_owned(),
                kind: BodyKind::Lines,
                ..usual.clone()
            };
            return Some(OtherBody {
                when: When::List,
                body,
                schema: Some(self.lines_schema(offer.media)),
            });
        }
        if !is_patch {
            return None;
        }
        let offer = find(offers, |name| name == JSON_PATCH)?;
        let mut schema = self.input_schema(offer.media.get("schema"), "Body");
        if !self.is_list(&schema) {
            schema = json_patch();
        }
        Some(OtherBody {
            when: When::List,
            body: as_json(offer, usual),
            schema: Some(schema),
        })
    }

    /// Where the usual body is JSON Patch, an object is sent as a merge patch or as other JSON.
    fn body_of_an_object(
        &mut self,
        offers: &[Offer<'a>],
        usual: &Body,
        usual_takes_it: bool,
    ) -> Option<OtherBody> {
        let mut names: Vec<&str> = offers.iter().map(|offer| offer.name).collect();
        names.retain(|name| is_json(&essence(name)) && essence(name) != JSON_PATCH);
        let best = essence(choose(&names)?);
        let preferred = [STRATEGIC_MERGE, MERGE_PATCH, &best];
        let offer = preferred
            .into_iter()
            .find_map(|wanted| find(offers, |name| name == wanted))?;
        if offer.name.contains('*') {
            return None;
        }
        let mut schema = self.input_schema(offer.media.get("schema"), "Body");
        if self.is_list(&schema) {
            schema = json!({ "type": "object" });
        }
        let schema = if usual_takes_it { None } else { Some(schema) };
        Some(OtherBody {
            when: When::Object,
            body: as_json(offer, usual),
            schema,
        })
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

    fn is_list(&self, schema: &Value) -> bool {
        implied_types(&self.flat(schema)).contains(&"array")
    }

    fn is_binary(&self, schema: &Value) -> bool {
        self.flat(schema).text("format") == Some("binary")
    }
}

/// Lets the caller choose among the types under which JSON can be sent. JSON is YAML too.
fn offer_content_types(draft: &mut Draft, offers: &[Offer]) {
    let mut names = Vec::new();
    for offer in offers {
        let name = essence(offer.name);
        let takes_json = is_json(&name) || name.ends_with("yaml");
        let is_plain = is_printable(&name) && name.len() <= 200 && !name.contains('*');
        if takes_json && is_plain && names.len() < MOST_TYPES && !names.contains(&name) {
            names.push(name);
        }
    }
    if names.len() < 2 || draft.schema["properties"].get(CONTENT_TYPE).is_some() {
        return;
    }
    // Only the kinds of patch differ in what they do.
    if !names.iter().any(|name| name.contains("merge-patch")) {
        draft
            .plan
            .auto_filled
            .push((vec![CONTENT_TYPE.to_owned()], AutoFilled::Rare));
    }
    draft.plan.content_types = names;
}

/// The first offer whose [`essence`] is wanted.
fn find<'a>(offers: &[Offer<'a>], is_wanted: impl Fn(&str) -> bool) -> Option<Offer<'a>> {
    offers
        .iter()
        .copied()
        .find(|offer| is_wanted(&essence(offer.name)))
}

fn as_json(offer: Offer, usual: &Body) -> Body {
    Body {
        media_type: essence(offer.name),
        kind: BodyKind::Json,
        ..usual.clone()
    }
}

fn is_bytes(essence: &str) -> bool {
    kind_of(essence) == BodyKind::Raw && !is_text(essence) && !is_lines(essence)
}

fn is_lines(essence: &str) -> bool {
    ["ndjson", "jsonl", "jsonlines", "json-lines"]
        .iter()
        .any(|end| essence.ends_with(end))
}

fn json_patch() -> Value {
    let operation = json!({
        "properties": {
            "from": { "type": "string" },
            "op": { "enum": ["add", "remove", "replace", "move", "copy", "test"] },
            "path": { "type": "string" },
            "value": {},
        },
        "required": ["op", "path"],
        "type": "object",
    });
    json!({ "items": operation, "type": "array" })
}
