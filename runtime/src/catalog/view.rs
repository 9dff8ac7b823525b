//! A tool as one connection shows it, and what it takes beyond that.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use serde_json::{Value, json};
use toolwire_spec::definition::{AutoFilled, BODY, Definition};
use toolwire_spec::inputs::{self, InputPath};
use toolwire_spec::rules::filling::Filling;
use toolwire_spec::table::Table;
use toolwire_spec::validate::Validator;

pub(crate) struct View {
    /// The input schema that the model sees, without what the app fills. Its references point into the table.
    pub schema: Value,
    /// The schema that inputs are held to, if it takes more than is shown.
    pub(super) wider: Option<Value>,
    /// For each of the connection's provided arguments, where the tool takes it.
    pub provided: Vec<Option<InputPath>>,
    /// Where the tool takes an idempotency key that the app does not fill.
    pub idempotency_key: Option<InputPath>,
    pub(super) hidden: Vec<InputPath>,
    /// The inputs that have a value even if they are left out.
    pub presets: Vec<(InputPath, Value)>,
    pub(super) validator: OnceLock<Validator>,
    /// Whether the last small input was checked in no time.
    pub(super) is_quick: AtomicBool,
    pub(super) is_unchecked: bool,
}

impl View {
    /// `is_unchecked` says that any body is taken.
    pub(super) fn new(
        tool: &Definition,
        filling: &Filling,
        is_unchecked: bool,
        table: &Table,
    ) -> Self {
        let provided: Vec<_> = filling
            .provided
            .iter()
            .map(|key| inputs::locate(key, tool, table))
            .collect();
        let mut hidden = filling.hidden(tool, table);
        let has_credential = !filling.credentials.is_empty()
            || filling
                .headers
                .iter()
                .any(|name| name.eq_ignore_ascii_case("authorization"));
        let mut presets = Vec::new();
        let mut unshown = Vec::new();
        let mut optional = Vec::new();
        let mut idempotency_key = None;
        let auto_filled = tool.plan().into_iter().flat_map(|plan| &plan.auto_filled);
        for (place, auto_filled) in
            auto_filled.filter(|(place, _)| !hidden.iter().any(|filled| place.starts_with(filled)))
        {
            match auto_filled {
                AutoFilled::Default(value) | AutoFilled::Constant(value) => {
                    presets.push((place.clone(), value.clone()))
                }
                AutoFilled::RepeatsToken if has_credential => optional.push(place.clone()),
                AutoFilled::RepeatsToken => continue,
                AutoFilled::Rare => {}
                AutoFilled::IdempotencyKey => {
                    optional.push(place.clone());
                    idempotency_key = Some(place.clone());
                }
            }
            if !matches!(auto_filled, AutoFilled::Default(_)) {
                unshown.push(place.clone());
            }
        }

        let mut schema = inputs::without(&tool.schema, &hidden, table);
        let is_unchecked = is_unchecked && tool.plan().is_some_and(|plan| plan.body.is_some());
        let mut wider = (is_unchecked || !unshown.is_empty())
            .then(|| inputs::optional(&schema, &optional, table));
        if let Some(body) = wider
            .as_mut()
            .and_then(|wider| wider["properties"].get_mut(BODY))
            .filter(|_| is_unchecked)
        {
            *body = json!({});
        }
        if !unshown.is_empty() {
            schema = inputs::without(&schema, &unshown, table);
        }
        // A tool that takes any property must not get a provided one from the model either.
        hidden.extend(
            filling
                .provided
                .iter()
                .zip(&provided)
                .filter(|(_, path)| path.is_none())
                .map(|(key, _)| vec![key.clone()]),
        );

        Self {
            schema,
            wider,
            provided,
            idempotency_key,
            hidden,
            presets,
            validator: OnceLock::new(),
            is_quick: AtomicBool::new(false),
            is_unchecked,
        }
    }

    /// Whether the app fills this input.
    pub fn hides(&self, place: &[String]) -> bool {
        self.hidden.iter().any(|filled| place.starts_with(filled))
    }

    pub fn accepted(&self) -> &Value {
        self.wider.as_ref().unwrap_or(&self.schema)
    }
}
