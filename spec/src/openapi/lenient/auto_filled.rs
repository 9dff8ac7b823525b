//! The inputs that a caller need not give: those with one value or a default, those that repeat the credential, and
//! idempotency keys.

use std::collections::HashSet;

use serde_json::Value;

use super::Draft;
use crate::budget::weight;
use crate::definition::{AutoFilled, BODY, InputPath, Location, Plan};
use crate::json::{Members, excerpt};
use crate::openapi::Reader;
use crate::page_plan::words::plain;
use crate::schema::{INT_OR_STRING, OPEN_ENUM, admits, choices, requires, target, types};

const TOKEN_NAMES: [&str; 5] = [
    "token",
    "accesstoken",
    "oauthtoken",
    "authtoken",
    "apitoken",
];
/// The names of idempotency keys, besides those that end in `idempotencykey`.
const KEY_NAMES: [&str; 3] = ["idempotencytoken", "idempotencekey", "paypalrequestid"];
/// The key that toolwire makes is a UUID.
const KEY_LENGTH: u64 = 36;
/// How many of a body's members are searched for an idempotency key.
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
/// What an operation or a description says if its token is not the credential.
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
    /// Finds the required parameters that have a default, or only one possible value.
    pub(super) fn fill_presets(&self, draft: &mut Draft<'_, 'a>) {
        let root = &*draft.schema;
        let required: HashSet<&str> = root
            .list("required")
            .iter()
            .filter_map(Value::as_str)
            .collect();
        let mut presets: Vec<(InputPath, AutoFilled)> = Vec::new();
        for parameter in &draft.plan.parameters {
            if required.contains(parameter.input.as_str())
                && let Some(preset) =
                    self.preset(&root["properties"][&parameter.input], parameter.location)
            {
                presets.push((vec![parameter.input.clone()], preset));
            }
        }
        let form = &root["properties"][BODY];
        for field in draft.declared {
            if field.place == "formData"
                && field.raw.flag("required") == Some(true)
                && let Some(preset) = self.preset(&form["properties"][field.name], Location::Query)
            {
                presets.push((vec![BODY.to_owned(), field.name.to_owned()], preset));
            }
        }
        // Making each of them optional will cost a walk of the schema.
        if !presets.is_empty()
            && self
                .scope
                .budgets
                .work
                .afford(presets.len().saturating_mul(weight(root) / 16))
        {
            draft.plan.auto_filled = presets;
        }
    }

    fn preset(&self, schema: &Value, location: Location) -> Option<AutoFilled> {
        let flat = self.flat(schema);
        let is_usable =
            |value: &&Value| !value.is_null() && (location != Location::Path || *value != "");
        let listed: Vec<&Value> = choices(&flat)
            .into_iter()
            .flatten()
            .filter(is_usable)
            .take(2)
            .collect();
        let takes_others = flat.get(OPEN_ENUM).is_some() || flat.get(INT_OR_STRING).is_some();
        let (value, is_constant) = match listed[..] {
            [only] => (only, !takes_others),
            _ => (flat.get("default").filter(is_usable)?, false),
        };
        if !self.scope.budgets.work.afford(weight(value)) {
            return None;
        }
        Some(if is_constant {
            AutoFilled::Constant(value.clone())
        } else {
            AutoFilled::Default(value.clone())
        })
    }

    pub(super) fn fill_idempotency_key(&self, draft: &mut Draft<'_, 'a>) {
        if ["GET", "HEAD", "OPTIONS"].contains(&draft.plan.method.as_str()) {
            return;
        }
        if let Some(place) = self.idempotency_key(draft) {
            add(draft.plan, place, AutoFilled::IdempotencyKey);
        }
    }

    fn idempotency_key(&self, draft: &Draft<'_, 'a>) -> Option<InputPath> {
        let inputs = &draft.schema["properties"];
        for parameter in &draft.plan.parameters {
            if parameter.location != Location::Path
                && is_key_name(&parameter.name)
                && self.takes_key(&inputs[&parameter.input])
            {
                return Some(vec![parameter.input.clone()]);
            }
        }
        draft.plan.body.as_ref()?;
        // Only the body's own members are looked at, as flattening every body would cost too much.
        let named = target(&inputs[BODY]).and_then(|name| self.inputs.definitions.get(name));
        let members = named.unwrap_or(&inputs[BODY])["properties"].as_object()?;
        for (name, schema) in members.iter().take(MOST_MEMBERS) {
            if name.starts_with(['i', 'I']) && is_key_name(name) && self.takes_key(schema) {
                return Some(vec![BODY.to_owned(), name.clone()]);
            }
        }
        None
    }

    fn takes_key(&self, schema: &Value) -> bool {
        let flat = self.flat(schema);
        admits(&types(&flat), "string")
            && choices(&flat).is_none()
            && flat["maxLength"]
                .as_u64()
                .is_none_or(|most| most >= KEY_LENGTH)
            && flat["minLength"]
                .as_u64()
                .is_none_or(|least| least <= KEY_LENGTH)
    }

    /// Finds the parameters and form fields that only repeat the connection's credential.
    pub(super) fn fill_repeated_tokens(&self, draft: &mut Draft<'_, 'a>) {
        if draft.plan.credentials.is_empty() {
            return;
        }
        let root = &*draft.schema;
        let id = draft.operation.raw.text("operationId").unwrap_or_default();
        let operation = format!("{} {id}", draft.plan.path).to_lowercase();
        let mut places = Vec::new();
        for parameter in &draft.plan.parameters {
            if parameter.location == Location::Path || !is_token_name(&parameter.name) {
                continue;
            }
            let is_needed =
                parameter.location == Location::Header || requires(root, &parameter.input);
            if self.is_credential(&root["properties"][&parameter.input], is_needed, &operation) {
                places.push(vec![parameter.input.clone()]);
            }
        }
        if draft
            .plan
            .body
            .as_ref()
            .is_some_and(|body| body.kind.is_form())
        {
            let form = self.flat(&root["properties"][BODY]);
            for (name, schema) in form["properties"].as_object().into_iter().flatten() {
                if is_token_name(name)
                    && self.is_credential(schema, requires(&form, name), &operation)
                {
                    places.push(vec![BODY.to_owned(), name.clone()]);
                }
            }
        }
        for place in places {
            add(draft.plan, place, AutoFilled::RepeatsToken);
        }
    }

    /// Whether an input that is named like a token is the credential. `operation` is the path and id, in lower case.
    fn is_credential(&self, schema: &Value, is_needed: bool, operation: &str) -> bool {
        // An operation about tokens that needs one, such as revoking, takes it as data.
        if is_needed && operation.contains("token") {
            return false;
        }
        let description = excerpt(
            self.flat(schema).text("description").unwrap_or_default(),
            100,
        )
        .to_lowercase();
        // What follows the first sentence is often a scope, which may be about anything.
        match description.split(". ").next().unwrap_or_default() {
            "" => is_needed && !has_any(operation, &OF_OTHER_TOKENS),
            sentence => has_any(sentence, &OF_CREDENTIALS) && !has_any(sentence, &OF_OTHER_TOKENS),
        }
    }
}

/// An input that is filled already stays as it is.
fn add(plan: &mut Plan, place: InputPath, filled: AutoFilled) {
    if plan.auto_filled.iter().all(|(known, _)| *known != place) {
        plan.auto_filled.push((place, filled));
    }
}

fn is_key_name(name: &str) -> bool {
    if name.len() >= 40 {
        return false;
    }
    let name = plain(name);
    name.ends_with("idempotencykey") || KEY_NAMES.contains(&name.as_str())
}

fn is_token_name(name: &str) -> bool {
    name.len() < 20 && TOKEN_NAMES.contains(&plain(name).as_str())
}

fn has_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.contains(word))
}
