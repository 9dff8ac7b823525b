//! Checks an input against its tool's schema, and words each problem for the model.

use boon::{Compiler, ErrorKind as Problem, InstanceToken, SchemaIndex, Schemas, ValidationError};
use serde_json::{Value, json};
use toolwire_spec::definition::{BODY, BodyKind, Definition};
use toolwire_spec::inputs;
use toolwire_spec::json::{canonicalize, excerpt};
use toolwire_spec::names::suggestion;
use toolwire_spec::schema::{edit_all, pattern, requires, self_contained};
use toolwire_spec::table::Table;

use super::{View, repair};
use crate::{Error, ErrorKind, Limits, Result};

const MOST_PROBLEMS: usize = 10;

pub(super) struct Validator(Schemas, SchemaIndex);

impl View {
    /// The input as it will be approved and sent: canonical, and without anything that the app fills.
    pub fn check(&self, mut input: Value, tool: &Definition, table: &Table, limits: &Limits) -> Result<Value> {
        measure(&input, limits)?;
        if let Value::String(text) = &input
            && let Ok(decoded @ Value::Object(_)) =
                serde_json::from_str(if text.trim().is_empty() { "{}" } else { text })
        {
            input = decoded;
        } else if input.is_null() {
            input = json!({});
        }
        let Validator(schemas, root) =
            self.validator.get_or_init(|| Validator::new(&self.schema, table)).as_ref().map_err(Clone::clone)?;
        self.tidy(&mut input, tool);
        // A schema with properties and no `type` would let JSON text pass as it is.
        let is_json_text = |value: &Value| value.as_str().is_some_and(|text| text.trim_start().starts_with(['{', '[']));
        if !input.as_object().is_some_and(|inputs| inputs.values().any(is_json_text))
            && schemas.validate(&input, *root).is_ok()
        {
            return Ok(input);
        }
        repair::repair(&mut input, &self.schema, table);
        measure(&input, limits)?;
        self.tidy(&mut input, tool);
        let mut problems = Vec::new();
        if let Err(error) = schemas.validate(&input, *root) {
            self.describe(&error, &inputs::keys(&self.schema, table), &mut problems);
        }
        if problems.is_empty() {
            return Ok(input);
        }
        problems.sort();
        problems.dedup();
        let more = problems.len().saturating_sub(MOST_PROBLEMS);
        problems.truncate(MOST_PROBLEMS);
        problems.extend((more > 0).then(|| format!("and {more} more")));
        Err(Error::invalid(format!("the input is invalid:\n- {}", problems.join("\n- "))))
    }

    fn tidy(&self, input: &mut Value, tool: &Definition) {
        for path in &self.hidden {
            let [parents @ .., name] = path.as_slice() else { continue };
            if let Some(Value::Object(object)) = parents.iter().try_fold(&mut *input, |value, step| value.get_mut(step))
            {
                object.remove(name);
            }
        }
        // No parameter or form field can carry a null, so there it means "absent".
        if let (Some(plan), Value::Object(inputs)) = (tool.plan(), &mut *input) {
            inputs.retain(|name, value| {
                !value.is_null() || requires(&self.schema, name) || self.schema["properties"].get(name).is_none()
            });
            if plan.body.as_ref().is_some_and(|body| matches!(body.kind, BodyKind::Form | BodyKind::Multipart))
                && let Some(Value::Object(fields)) = inputs.get_mut(BODY)
            {
                fields.retain(|name, value| !value.is_null() || requires(&self.schema["properties"][BODY], name));
            }
        }
        canonicalize(input);
    }

    /// `keys` are the inputs, and the properties of the body as `body.name`.
    fn describe(&self, error: &ValidationError, keys: &[String], problems: &mut Vec<String>) {
        let mut place = String::new();
        for token in &error.instance_location.tokens {
            place += &match token {
                InstanceToken::Prop(name) if place.is_empty() => name.to_string(),
                InstanceToken::Prop(name) => format!(".{name}"),
                InstanceToken::Item(index) => format!("[{index}]"),
            };
        }
        let within =
            |name: &str| excerpt(&if place.is_empty() { name.to_owned() } else { format!("{place}.{name}") }, 120);
        let subject = if place.is_empty() { "the input".to_owned() } else { format!("`{}`", excerpt(&place, 120)) };
        match &error.kind {
            Problem::AnyOf => {
                let branches = error.causes.iter().map(|cause| {
                    let mut found = Vec::new();
                    self.describe(cause, keys, &mut found);
                    (distance(cause, error.instance_location.tokens.len()), found)
                });
                let mut branches: Vec<(usize, Vec<String>)> = branches.collect();
                branches.sort_by_key(|(distance, _)| *distance);
                match branches.first() {
                    Some((distance, closest)) if *distance < WRONG_TYPE => problems.extend_from_slice(closest),
                    _ => problems.push(format!("{subject} has none of the forms that the signature allows")),
                }
            }
            _ if !error.causes.is_empty() => error.causes.iter().for_each(|cause| self.describe(cause, keys, problems)),
            Problem::Required { want } => {
                problems.extend(want.iter().map(|name| format!("`{}` is required", within(name))))
            }
            Problem::AdditionalProperties { got } => problems.extend(got.iter().take(MOST_PROBLEMS).map(|name| {
                let in_body = Some(format!("{BODY}.{name}")).filter(|key| place.is_empty() && keys.contains(key));
                let hint = suggestion(&in_body.unwrap_or_else(|| within(name)), keys.iter().map(String::as_str));
                format!("`{}` is not an input{hint}", within(name))
            })),
            other => problems.push(format!("{subject}: {}", excerpt(&other.to_string(), 300))),
        }
    }
}

/// What a branch of the wrong type counts for, when choosing the branch of a union that the model most likely meant.
const WRONG_TYPE: usize = 1_000_000;
const WRONG_TAG: usize = 1_000;

fn distance(error: &ValidationError, depth: usize) -> usize {
    let below = error.instance_location.tokens.len().saturating_sub(depth);
    let causes = error.causes.iter().map(|cause| distance(cause, depth));
    match &error.kind {
        Problem::AnyOf => causes.min().unwrap_or(1),
        _ if !error.causes.is_empty() => causes.fold(0, usize::saturating_add),
        Problem::Type { .. } if below == 0 => WRONG_TYPE,
        Problem::Enum { .. } | Problem::Const { .. } | Problem::Not if below == 1 => WRONG_TAG,
        Problem::Required { want } => want.len(),
        _ => 1,
    }
}

impl Validator {
    fn new(schema: &Value, table: &Table) -> Result<Self> {
        let mut whole = self_contained(schema, table, usize::MAX);
        let mut relax = |schema: &mut Value| {
            let Value::Object(keywords) = schema else { return };
            // In binary floating point 19.99 is no multiple of 0.01.
            keywords.retain(|keyword, value| match keyword.as_str() {
                "multipleOf" => value.is_u64(),
                "pattern" => value.as_str().and_then(compilable).map(|pattern| *value = pattern.into()).is_some(),
                other => !["description", "examples", "default"].contains(&other),
            });
            if let Some(Value::Object(patterns)) = keywords.get_mut("patternProperties") {
                let usable = |(pattern, schema): (String, Value)| {
                    compilable(&pattern).map_or_else(|| (String::new(), json!({})), |pattern| (pattern, schema))
                };
                *patterns = std::mem::take(patterns).into_iter().map(usable).collect();
            }
        };
        edit_all(&mut whole, &mut relax);
        if let Some(Value::Object(definitions)) = whole.get_mut("$defs") {
            definitions.values_mut().for_each(|definition| edit_all(definition, &mut relax));
        }
        Self::compile(whole)
            .map_err(|reason| Error::configuration(format!("the tool's schema cannot be used: {reason}")))
    }

    fn compile(schema: Value) -> Result<Self, String> {
        const PLACE: &str = "urn:toolwire:input";
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        compiler.add_resource(PLACE, schema).map_err(|error| error.to_string())?;
        let root = compiler.compile(PLACE, &mut schemas).map_err(|error| error.to_string())?;
        Ok(Self(schemas, root))
    }
}

/// Lowering checks a pattern's syntax, but it may still be too large to compile, on which boon would panic.
fn compilable(written: &str) -> Option<String> {
    let usable = pattern::translate(written).ok().filter(|translated| regex::Regex::new(translated).is_ok());
    if usable.is_none() {
        tracing::warn!(pattern = excerpt(written, 200), "a pattern is not checked, as it is too large to compile");
    }
    usable
}

fn measure(input: &Value, limits: &Limits) -> Result<()> {
    fn size(value: &Value, levels: usize) -> Option<usize> {
        Some(match value {
            Value::String(text) => text.len() + 2,
            Value::Array(items) => {
                items.iter().try_fold(2, |sum, item| Some(sum + 1 + size(item, levels.checked_sub(1)?)?))?
            }
            Value::Object(members) => members
                .iter()
                .try_fold(2, |sum, (key, member)| Some(sum + key.len() + 4 + size(member, levels.checked_sub(1)?)?))?,
            _ => 4,
        })
    }
    let excess = match size(input, limits.nesting) {
        Some(bytes) if bytes <= limits.input_bytes => return Ok(()),
        Some(_) => format!("is past the limit of {} bytes", limits.input_bytes),
        None => format!("nests deeper than the limit of {} levels", limits.nesting),
    };
    Err(Error::of(ErrorKind::TooLarge, format!("the input {excess}")))
}
