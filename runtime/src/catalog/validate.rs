//! Checks an input against the limits and its tool's schema, after mending what has only one meaning.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use toolwire_spec::definition::{BODY, BodyKind, Definition, Field, Location, Plan, Style};
use toolwire_spec::inputs;
use toolwire_spec::json::canonicalize;
use toolwire_spec::schema::requires;
use toolwire_spec::table::Table;
use toolwire_spec::validate::{Spellings, Validator, is_json_text};

use super::{Catalog, Entry, View};
use crate::base::run_blocking_if;
use crate::{Error, ErrorKind, Limits, Result};

const SMALL_BYTES: usize = 4 << 10;
const SMALL_NESTING: usize = 16;
const QUICK: Duration = Duration::from_millis(1);

/// The input that takes the handle of a position in a list. No schema shows it.
pub(crate) const PAGE_HANDLE: &str = "_page";

pub(crate) struct Checked {
    /// The input as it will be approved and sent: canonical, and without anything that the app fills.
    pub input: Value,
    pub spellings: Spellings,
}

impl View {
    /// The work leaves Tokio's workers unless the input is small and the last one took no time.
    pub async fn check(
        self: &Arc<Self>,
        input: Value,
        tool: &Arc<Entry>,
        catalog: &Arc<Catalog>,
        limits: &Limits,
    ) -> Result<Checked> {
        let is_small = size(&input, SMALL_NESTING).is_some_and(|bytes| bytes <= SMALL_BYTES);
        let timed = move |view: &Self, tool: &Entry, catalog: &Catalog, limits: &Limits| {
            let started = Instant::now();
            let checked = view.check_now(input, &tool.definition, &catalog.table, limits);
            let is_quick = started.elapsed() < QUICK;
            if is_small && is_quick != view.is_quick.load(Ordering::Relaxed) {
                view.is_quick.store(is_quick, Ordering::Relaxed);
            }
            checked
        };
        if is_small && self.is_quick.load(Ordering::Relaxed) {
            return timed(self, tool, catalog, limits);
        }
        let view = self.clone();
        let tool = tool.clone();
        let catalog = catalog.clone();
        let limits = limits.clone();
        Box::pin(run_blocking_if(true, move || {
            timed(&view, &tool, &catalog, &limits)
        }))
        .await?
    }

    fn check_now(
        &self,
        mut input: Value,
        tool: &Definition,
        table: &Table,
        limits: &Limits,
    ) -> Result<Checked> {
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
        let handle = self.take_page_handle(&mut input, tool);
        let spellings = self.mend(&mut input, tool, table, limits)?;
        if let Some(handle) = handle {
            input[PAGE_HANDLE] = handle;
        }
        // This comes last, as it would make a rounded float look like an integer that was given in full.
        canonicalize(&mut input);
        Ok(Checked { input, spellings })
    }

    /// Takes out the handle of a position in the tool's list, as no schema has it.
    fn take_page_handle(&self, input: &mut Value, tool: &Definition) -> Option<Value> {
        let has_pages = tool.plan().is_some_and(|plan| plan.paging.is_some());
        let is_own_input = self.schema["properties"].get(PAGE_HANDLE).is_some();
        if !has_pages || is_own_input || !input[PAGE_HANDLE].is_string() {
            return None;
        }
        input.as_object_mut()?.remove(PAGE_HANDLE)
    }

    /// Makes the input valid, or says why it is not.
    fn mend(
        &self,
        input: &mut Value,
        tool: &Definition,
        table: &Table,
        limits: &Limits,
    ) -> Result<Spellings> {
        let validator = self
            .validator
            .get_or_init(|| Validator::new(self.accepted()));
        let plan = tool.plan();
        let refusals = |input: &Value, long_integers: &[String]| {
            validator.refusals(
                &self.to_check(input, plan, validator, table),
                long_integers,
                table,
            )
        };
        self.tidy(input, plan);
        // A schema with properties and no `type` would let JSON text pass as it is.
        let has_json_text = input
            .as_object()
            .is_some_and(|inputs| inputs.values().any(is_json_text));
        if !has_json_text && refusals(input, &[]).is_empty() {
            return Ok(Spellings::new());
        }

        if self.is_unchecked {
            decode_body(input, plan);
        }
        let body = plan.and_then(|plan| plan.body_for(&input[BODY]));
        let is_form = body.is_some_and(|body| body.kind.is_form());
        let repaired =
            validator.repair(input, table, &|place| is_sent_as_text(plan, is_form, place));
        measure(input, limits)?;
        self.tidy(input, plan);
        let problems = refusals(input, &repaired.long_integers);
        if !problems.is_empty() {
            return Err(Error::invalid(format!(
                "the input is invalid:\n- {}",
                problems.join("\n- ")
            )));
        }
        Ok(repaired.spellings)
    }

    /// The input without the null members of a JSON body that its schema does not take. They are sent all the same, as
    /// servers give such nulls and take them back, and in a merge patch one deletes a member.
    fn to_check<'a>(
        &self,
        input: &'a Value,
        plan: Option<&Plan>,
        validator: &Validator,
        table: &Table,
    ) -> Cow<'a, Value> {
        let body = plan.and_then(|plan| plan.body_for(&input[BODY]));
        if body.is_some_and(|body| body.kind == BodyKind::Json) && has_null_member(&input[BODY]) {
            Cow::Owned(validator.without_refused_nulls(input, BODY, table))
        } else {
            Cow::Borrowed(input)
        }
    }

    fn tidy(&self, input: &mut Value, plan: Option<&Plan>) {
        if let (Some(plan), Value::Object(inputs)) = (plan, &mut *input) {
            // No parameter or form field can carry a null, so there it means "absent".
            let schema = self.accepted();
            inputs.retain(|name, value| {
                !value.is_null()
                    || requires(schema, name)
                    || schema["properties"].get(name).is_none()
            });
            if inputs
                .get(BODY)
                .and_then(|value| plan.body_for(value))
                .is_some_and(|body| body.kind.is_form())
                && let Some(Value::Object(fields)) = inputs.get_mut(BODY)
            {
                fields.retain(|name, value| {
                    !value.is_null() || requires(&schema["properties"][BODY], name)
                });
            }
        }
        for place in &self.hidden {
            inputs::take(input, place);
        }
        for (place, value) in &self.presets {
            if inputs::get(input, place).is_null() {
                _ = inputs::set(input, place, value.clone());
            }
        }
        input.sort_all_objects();
    }
}

fn has_null_member(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_null_member),
        Value::Object(members) => members
            .values()
            .any(|member| member.is_null() || has_null_member(member)),
        _ => false,
    }
}

/// Decodes a body that was given as JSON text, where no schema says what it should be.
fn decode_body(input: &mut Value, plan: Option<&Plan>) {
    let declared = plan.and_then(|plan| plan.body.as_ref());
    if declared.is_some_and(|body| body.kind != BodyKind::Raw)
        && let Some(body) = input.get_mut(BODY)
        && is_json_text(body)
        && let Ok(decoded) = serde_json::from_str(body.as_str().unwrap_or_default())
    {
        *body = decoded;
    }
}

/// Whether a number at this place goes into a path, query, header or form as its digits, and not inside JSON.
fn is_sent_as_text(plan: Option<&Plan>, has_form: bool, place: &[String]) -> bool {
    let (Some(plan), [holder, within @ ..]) = (plan, place) else {
        return false;
    };
    let in_field = |field: Option<&Field>, within: &[String]| match field {
        Some(Field {
            encoding: Some(encoding),
            ..
        }) => encoding.style != Style::Json,
        Some(Field {
            content_type: Some(given),
            ..
        }) if given.contains("json") => false,
        _ => within.len() < 2 && within.iter().all(|step| step.parse::<usize>().is_ok()),
    };
    match (
        plan.parameters.iter().find(|each| each.input == *holder),
        within,
    ) {
        (Some(whole), [name, within @ ..]) if whole.location == Location::QueryString => {
            whole.encoding.style != Style::Json && in_field(whole.fields.get(name), within)
        }
        (Some(parameter), _) => parameter.encoding.style != Style::Json,
        (None, [name, within @ ..]) => {
            has_form
                && in_field(
                    plan.body.as_ref().and_then(|body| body.fields.get(name)),
                    within,
                )
        }
        (None, []) => false,
    }
}

fn measure(input: &Value, limits: &Limits) -> Result<()> {
    let excess = match size(input, limits.nesting) {
        Some(bytes) if bytes <= limits.input_bytes => return Ok(()),
        Some(_) => format!("is past the limit of {} bytes", limits.input_bytes),
        None => format!("nests deeper than the limit of {} levels", limits.nesting),
    };
    Err(Error::of(
        ErrorKind::TooLarge,
        format!("the input {excess}"),
    ))
}

/// About how many bytes the value takes as JSON, if it nests no deeper than `levels`.
fn size(value: &Value, levels: usize) -> Option<usize> {
    Some(match value {
        Value::String(text) => text.len() + 2,
        Value::Array(items) => items.iter().try_fold(2, |sum, item| {
            Some(sum + 1 + size(item, levels.checked_sub(1)?)?)
        })?,
        Value::Object(members) => members.iter().try_fold(2, |sum, (key, member)| {
            Some(sum + key.len() + 4 + size(member, levels.checked_sub(1)?)?)
        })?,
        _ => 4,
    })
}
