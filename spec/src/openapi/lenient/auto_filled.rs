//! The inputs that a caller need not give: those with one value or a default, those that repeat the credential, and
//! idempotency keys.

use serde_json::Value;

use super::Draft;
use crate::budget::weight;
use crate::definition::{AutoFilled, BODY, Location};
use crate::inputs::{self, InputPath};
use crate::json::Members;
use crate::openapi::Reader;
use crate::page_plan::words::plain;
use crate::schema::{choices, requires};

const TOKEN_NAMES: [&str; 5] = [
    "token",
    "accesstoken",
    "oauthtoken",
    "authtoken",
    "apitoken",
];
/// The names of idempotency keys, beside those that end in that.
const KEY_NAMES: [&str; 3] = ["idempotencytoken", "idempotencekey", "paypalrequestid"];
const MOST_MEMBERS: usize = 200;
/// What the description of a credential says.
const OF_CREDENTIALS: [&str; 8] = [
    "authenticat",
    "authorization token",
    "oauth",
    "auth token",
    "access token",
    "api token",
    "bearer",
    "credential",
];
/// What an operation, or the description, says where a token is data.
const OF_OTHER_TOKENS: [&str; 13] = [
    "revok",
    "introspect",
    "verif",
    "confirm",
    "invit",
    "reset",
    "activat",
    "subscri",
    "redeem",
    "device",
    "next",
    "page",
    "exchang",
];

impl<'a> Reader<'a> {
    pub(super) fn spare_parameters(&self, draft: &mut Draft<'_, 'a>) {
        let root = &*draft.schema;
        let required: std::collections::HashSet<&str> = root
            .list("required")
            .iter()
            .filter_map(Value::as_str)
            .collect();
        let parameters = draft
            .plan
            .parameters
            .iter()
            .filter(|each| required.contains(each.input.as_str()));
        let parameters = parameters.map(|each| {
            (
                vec![each.input.clone()],
                &root["properties"][&each.input],
                each.location,
            )
        });
        let form = &root["properties"][BODY];
        let fields = draft
            .declared
            .iter()
            .filter(|each| each.place == "formData" && each.raw.flag("required") == Some(true));
        let fields = fields.map(|each| {
            (
                vec![BODY.to_owned(), each.name.to_owned()],
                &form["properties"][each.name],
                Location::Query,
            )
        });
        let auto_filled: Vec<(InputPath, AutoFilled)> = parameters
            .chain(fields)
            .filter_map(|(place, schema, location)| Some((place, self.preset(schema, location)?)))
            .collect();
        // Each place costs a walk of the schema.
        let cost = || auto_filled.len().saturating_mul(weight(root) / 16);
        if !auto_filled.is_empty() && self.scope.budgets.work.afford(cost()) {
            let places: Vec<InputPath> =
                auto_filled.iter().map(|(place, _)| place.clone()).collect();
            *draft.schema = inputs::optional(root, &places, &self.inputs.definitions);
            draft.plan.auto_filled = auto_filled;
        }
    }

    fn preset(&self, schema: &Value, location: Location) -> Option<AutoFilled> {
        let flat = self.flat(schema);
        let is_usable =
            |value: &&Value| !value.is_null() && (location != Location::Path || *value != "");
        let mut values = choices(&flat).into_iter().flatten().filter(is_usable);
        let is_open = crate::convert::marks::is_widened(&flat);
        let auto_filled = match (values.next(), values.next()) {
            (Some(only), None) if is_open => AutoFilled::Default(only.clone()),
            (Some(only), None) => AutoFilled::Constant(only.clone()),
            _ => AutoFilled::Default(flat.get("default").filter(is_usable)?.clone()),
        };
        let (AutoFilled::Default(value) | AutoFilled::Constant(value)) = &auto_filled else {
            return None;
        };
        self.scope
            .budgets
            .work
            .afford(weight(value))
            .then_some(auto_filled)
    }

    pub(super) fn spare_idempotency_key(&self, draft: &mut Draft<'_, 'a>) {
        let is_key = |name: &str| {
            name.len() < 40
                && (plain(name).ends_with("idempotencykey")
                    || KEY_NAMES.contains(&plain(name).as_str()))
        };
        // A key is a UUID, which not every schema takes.
        let takes_it = |schema: &Value| {
            let flat = self.flat(schema);
            let is_text = crate::schema::admits(&crate::schema::types(&flat), "string")
                && choices(&flat).is_none();
            is_text
                && flat["maxLength"].as_u64().is_none_or(|most| most >= 36)
                && flat["minLength"].as_u64() <= Some(36)
        };
        let root = &draft.schema["properties"];
        let parameters = draft
            .plan
            .parameters
            .iter()
            .filter(|each| each.location != Location::Path && is_key(&each.name));
        let mut place = parameters
            .filter(|each| takes_it(&root[&each.input]))
            .map(|each| vec![each.input.clone()])
            .next();
        if place.is_none() && draft.plan.body.is_some() {
            // Only the body's own members are looked at, as flattening every body would cost too much.
            let named = crate::schema::target(&root[BODY])
                .and_then(|name| self.inputs.definitions.get(name));
            let members = named.unwrap_or(&root[BODY])["properties"]
                .as_object()
                .into_iter()
                .flatten()
                .take(MOST_MEMBERS);
            let mut keys = members.filter(|(name, schema)| {
                name.starts_with(['i', 'I']) && is_key(name) && takes_it(schema)
            });
            place = keys
                .next()
                .map(|(name, _)| vec![BODY.to_owned(), name.clone()]);
        }
        let is_write = !["GET", "HEAD", "OPTIONS"].contains(&draft.plan.method.as_str());
        let is_new = |place: &InputPath| {
            draft
                .plan
                .auto_filled
                .iter()
                .all(|(known, _)| known != place)
        };
        let place = place.filter(|place| is_write && is_new(place));
        draft
            .plan
            .auto_filled
            .extend(place.map(|place| (place, AutoFilled::IdempotencyKey)));
    }

    pub(super) fn spare_tokens(&self, draft: &mut Draft<'_, 'a>) {
        if draft.plan.credentials.is_empty() {
            return;
        }
        let root = &*draft.schema;
        let about = format!(
            "{} {}",
            draft.plan.path,
            draft.operation.raw.text("operationId").unwrap_or_default()
        )
        .to_lowercase();
        let is_named = |name: &str| name.len() < 20 && TOKEN_NAMES.contains(&plain(name).as_str());
        let repeats = |schema: &Value, is_needed: bool| {
            let flat = self.flat(schema);
            let description =
                crate::json::excerpt(flat.text("description").unwrap_or_default(), 100)
                    .to_lowercase();
            let has = |text: &str, words: &[&str]| words.iter().any(|word| text.contains(word));
            // What follows the first sentence is often a scope, which may be about anything.
            match description.split(". ").next().unwrap_or_default() {
                "" => is_needed && !about.contains("token") && !has(&about, &OF_OTHER_TOKENS),
                sentence => {
                    has(sentence, &OF_CREDENTIALS)
                        && !has(sentence, &OF_OTHER_TOKENS)
                        && !(is_needed && about.contains("token"))
                }
            }
        };
        let mut places = Vec::new();
        for each in draft
            .plan
            .parameters
            .iter()
            .filter(|each| each.location != Location::Path && is_named(&each.name))
        {
            if repeats(
                &root["properties"][&each.input],
                each.location == Location::Header || requires(root, &each.input),
            ) {
                places.push(vec![each.input.clone()]);
            }
        }
        if draft
            .plan
            .body
            .as_ref()
            .is_some_and(|body| body.kind.is_form())
        {
            let form = self.flat(&root["properties"][BODY]);
            let fields = form["properties"].as_object().into_iter().flatten();
            let fields = fields
                .filter(|(name, schema)| is_named(name) && repeats(schema, requires(&form, name)));
            places.extend(fields.map(|(name, _)| vec![BODY.to_owned(), name.clone()]));
        }
        places.retain(|place| {
            !draft
                .plan
                .auto_filled
                .iter()
                .any(|(known, _)| known == place)
        });
        draft.plan.auto_filled.extend(
            places
                .into_iter()
                .map(|place| (place, AutoFilled::RepeatsToken)),
        );
    }
}
