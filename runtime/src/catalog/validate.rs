//! Checks an input against the limits and its tool's schema, after mending what has only one meaning.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use toolwire_spec::definition::{BODY, BodyKind, Definition};
use toolwire_spec::json::canonicalize;
use toolwire_spec::schema::requires;
use toolwire_spec::table::Table;
use toolwire_spec::validate::Validator;

use super::{Catalog, Entry, View};
use crate::base::run_blocking_if;
use crate::{Error, ErrorKind, Limits, Result};

const SMALL_BYTES: usize = 4 << 10;
const SMALL_NESTING: usize = 16;
const QUICK: Duration = Duration::from_millis(1);

impl View {
    /// The input as it will be approved and sent: canonical, and without anything that the app fills.
    /// The work leaves Tokio's workers unless the input is small and the last one took no time.
    pub async fn check(
        self: Arc<Self>,
        input: Value,
        tool: Arc<Entry>,
        catalog: &Arc<Catalog>,
        limits: &Limits,
    ) -> Result<Value> {
        let is_small = size(&input, SMALL_NESTING).is_some_and(|bytes| bytes <= SMALL_BYTES);
        let timed = move |view: &Self, catalog: &Catalog, limits: &Limits| {
            let started = Instant::now();
            let checked = view.check_now(input, &tool.definition, &catalog.table, limits);
            let is_quick = started.elapsed() < QUICK;
            if is_small && is_quick != view.is_quick.load(Ordering::Relaxed) {
                view.is_quick.store(is_quick, Ordering::Relaxed);
            }
            checked
        };
        if is_small && self.is_quick.load(Ordering::Relaxed) {
            return timed(&self, catalog, limits);
        }
        let (catalog, limits) = (catalog.clone(), limits.clone());
        run_blocking_if(true, move || timed(&self, &catalog, &limits)).await?
    }

    fn check_now(&self, mut input: Value, tool: &Definition, table: &Table, limits: &Limits) -> Result<Value> {
        measure(&input, limits)?;
        if let Value::String(text) = &input
            && let Ok(decoded @ Value::Object(_)) =
                serde_json::from_str(if text.trim().is_empty() { "{}" } else { text })
        {
            input = decoded;
            measure(&input, limits)?;
        } else if input.is_null() {
            input = json!({});
        }
        let validator = self.validator.get_or_init(|| Validator::new(&self.schema));
        self.tidy(&mut input, tool);
        // A schema with properties and no `type` would let JSON text pass as it is.
        let is_json_text = |value: &Value| value.as_str().is_some_and(|text| text.trim_start().starts_with(['{', '[']));
        if input.as_object().is_some_and(|inputs| inputs.values().any(is_json_text))
            || !validator.accepts(&input, table)
        {
            validator.repair(&mut input, table);
            measure(&input, limits)?;
            self.tidy(&mut input, tool);
            if !validator.accepts(&input, table) {
                let problems = validator.problems(&input, table);
                return Err(Error::invalid(format!("the input is invalid:\n- {}", problems.join("\n- "))));
            }
        }
        // This comes last, as it would make a rounded float look like an integer that was given in full.
        canonicalize(&mut input);
        Ok(input)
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
        input.sort_all_objects();
    }
}

fn measure(input: &Value, limits: &Limits) -> Result<()> {
    let excess = match size(input, limits.nesting) {
        Some(bytes) if bytes <= limits.input_bytes => return Ok(()),
        Some(_) => format!("is past the limit of {} bytes", limits.input_bytes),
        None => format!("nests deeper than the limit of {} levels", limits.nesting),
    };
    Err(Error::of(ErrorKind::TooLarge, format!("the input {excess}")))
}

/// About how many bytes the value takes as JSON, if it nests no deeper than `levels`.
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
