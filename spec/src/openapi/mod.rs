//! Lowers Swagger 2.0 and OpenAPI 3.0, 3.1 and 3.2.
//!
//! Every part is read from the raw JSON, one member at a time, so that a flaw costs only the member that has it and
//! can be reported by its pointer.

mod body;
mod examples;
mod lenient;
mod paging;
mod parameters;
mod parts;
mod replies;
mod responses;
mod reuse;
mod security;
mod servers;
#[cfg(test)]
mod tests;
mod verbs;

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_json::{Map, Value, json};
use url::Url;

use crate::budget::{OBJECT, text_weight};
use crate::convert::{Dialect, Direction, Schemas};
use crate::definition::{BODY, Definition, Placement, Plan, Target};
use crate::document::{Bundle, Refusal};
use crate::extensions::{self, Allowed};
use crate::json::Members;
use crate::lower::{Loss, Lowered, Options, Tool};
use crate::names::{Head, mark_shared};
use crate::references::{Flaws, OVERDRAWN, Scope, address};
use crate::widen::widen;
use parameters::Declared;
use reuse::Reused;

const METHODS: [&str; 9] = [
    "get", "put", "post", "delete", "patch", "head", "options", "trace", "query",
];

/// Lowers the bundle's operations. It is refused only if it is past a limit, or has some and every one is broken.
pub fn lower(bundle: &Bundle, options: Options) -> Result<Lowered, Refusal> {
    let mut lowered = read(bundle, options)?;
    widen(&mut lowered);
    Ok(lowered)
}

/// All of [`lower`] but its last step, [`widen`]. The inputs are still as the document wrote them.
pub fn read(bundle: &Bundle, options: Options) -> Result<Lowered, Refusal> {
    bundle.check()?;
    let scope = Rc::new(bundle.scope(options));
    let flaws = Flaws::default();
    let mut reader = Reader::new(scope.clone(), &flaws, bundle.remote_url(), options);

    let mut operations = reader.operations("paths");
    let standard = operations.len();
    // Azure's place for the operations that differ only in their query.
    let known: HashSet<(String, &str)> = operations.iter().map(Operation::route).collect();
    for operation in reader.operations("x-ms-paths") {
        if !known.contains(&operation.route()) {
            operations.push(operation);
        }
    }
    if scope.budgets.work.is_overdrawn() {
        return Err(bundle.refusal(OVERDRAWN.to_owned()));
    }
    if operations.is_empty() && reader.skipped.get() == 0 {
        flaws.note(scope.root, "the document has no operations");
    }
    let heads = heads(&operations, standard);

    let mut tools = Vec::new();
    let mut sources = Vec::new();
    for (index, is_kept) in options.kept(&heads).into_iter().enumerate() {
        if !is_kept {
            continue;
        }
        let operation = &operations[index];
        let outcome = reader.tool(operation, &heads[index]);
        let Operation { method, path, .. } = operation;
        if scope.budgets.work.is_overdrawn() {
            let what = format!("`{method} {path}`, with each operation after it,");
            reader.skip(operation.raw, &what, OVERDRAWN);
            break;
        }
        match outcome {
            Ok((tool, declared)) => {
                tools.push(tool);
                sources.push((operation, declared));
            }
            Err((node, reason)) => reader.skip(node, &format!("`{method} {path}`"), &reason),
        }
    }

    reader.make_lenient(&mut tools, &sources);
    for (tool, (operation, _)) in tools.iter_mut().zip(&sources) {
        extensions::apply(
            operation.raw,
            &mut tool.definition,
            &reader.inputs.definitions,
            &flaws,
        );
    }
    let examples_with_null = reader.schema_examples_with_null();
    let reply_types = reader.describe_replies(&mut tools, &sources);
    let schema_examples = reader.schema_examples();
    let examples = reader.examples.texts;
    let input_schemas = reader.inputs.definitions;
    let output_schemas = reader
        .outputs
        .map(|outputs| outputs.definitions)
        .unwrap_or_default();
    let skipped = reader.skipped.get();
    let routes = operations
        .iter()
        .map(|each| (each.method.clone(), each.path.to_owned()))
        .collect();

    let documents = bundle.documents();
    check_extension_names(&documents, &operations, &flaws);
    let mut warnings = flaws.locate(
        documents
            .iter()
            .map(|(name, document)| (name.as_str(), *document)),
    );
    warnings.extend_from_slice(bundle.warnings());
    Refusal::check(&warnings)?;
    if let Some(first) = warnings.iter().find(|warning| warning.loss == Loss::Tool)
        && tools.is_empty()
    {
        let message =
            format!("no operation can be used, of {skipped}; the first fault is at {first}");
        return Err(bundle.refusal(message));
    }
    let extra = heads.len() - standard;
    Ok(Lowered {
        tools,
        heads,
        routes,
        input_schemas,
        output_schemas,
        examples,
        schema_examples,
        reply_types,
        instructions: String::new(),
        warnings,
        extra,
        examples_with_null,
    })
}

/// The head of each operation. The first `standard` are those of `paths`, whose names the others do not affect.
fn heads(operations: &[Operation], standard: usize) -> Vec<Head> {
    let mut heads: Vec<Head> = operations.iter().map(Operation::head).collect();
    mark_shared(&mut heads);
    if standard < heads.len() {
        for head in &mut heads[..standard] {
            head.shared = false;
        }
        mark_shared(&mut heads[..standard]);
    }
    heads
}

fn check_extension_names(documents: &[(String, &Value)], operations: &[Operation], flaws: &Flaws) {
    let known: HashSet<usize> = operations
        .iter()
        .map(|operation| address(operation.raw))
        .collect();
    // The second test lets through the operations that are no tools, such as webhooks.
    let is_operation = |key: &str, node: &Value| {
        known.contains(&address(node)) || (METHODS.contains(&key) && node.get("$ref").is_none())
    };
    let allowed = Allowed {
        names: &extensions::KNOWN,
        holder: "an operation",
        is_holder: &is_operation,
    };
    for (_, document) in documents {
        extensions::check_names(document, &allowed, flaws);
    }
}

/// The node that breaks an operation, and how.
type Broken<'a> = (&'a Value, String);

struct Reader<'a> {
    scope: Rc<Scope<'a>>,
    flaws: &'a Flaws,
    swagger: bool,
    /// Whether the document is OpenAPI 3.1 or later.
    modern: bool,
    lowers_errors: bool,
    url: Option<&'a Url>,
    inputs: Schemas<'a>,
    outputs: Option<Schemas<'a>>,
    examples: examples::Examples,
    /// How many paths and operations are broken.
    skipped: Cell<usize>,

    // What operations share, mostly by its address in the document.
    input_schemas: Reused<usize>,
    output_schemas: Reused<usize>,
    multiparts: Reused<Vec<u8>, parts::Files>,
    /// By the name of a definition.
    contents: HashMap<String, body::Bytes>,
    /// The long texts that have been used once.
    texts: HashSet<usize>,
    servers: HashMap<usize, servers::Choice>,
    credentials: HashMap<usize, Vec<Placement>>,
    replies: HashMap<usize, Rc<paging::ReplyOutline>>,
}

struct Operation<'a> {
    method: String,
    path: &'a str,
    /// The path item as it is written, and what its `$ref` leads to.
    items: [&'a Value; 2],
    raw: &'a Value,
}

impl<'a> Operation<'a> {
    fn route(&self) -> (String, &'a str) {
        (self.method.clone(), self.path)
    }

    fn head(&self) -> Head {
        Head::operation(
            self.raw.text("operationId").unwrap_or_default(),
            &self.method,
            self.path,
        )
    }
}

/// One top-level input.
struct Input {
    schema: Value,
    required: bool,
}

impl<'a> Reader<'a> {
    fn new(scope: Rc<Scope<'a>>, flaws: &'a Flaws, url: Option<&'a Url>, options: Options) -> Self {
        let version = scope
            .root
            .get("openapi")
            .map(|version| version.to_string().replace('"', ""));
        let modern = version
            .as_ref()
            .is_some_and(|version| version != "3" && !version.starts_with("3.0"));
        let dialect = if modern {
            Dialect::Modern
        } else {
            Dialect::Draft4
        };
        let schemas = |direction| Schemas::new(scope.clone(), flaws, direction, dialect);
        Self {
            scope: scope.clone(),
            flaws,
            swagger: version.is_none(),
            modern,
            lowers_errors: options.errors,
            url,
            inputs: schemas(Direction::Input),
            outputs: options.responses.then(|| schemas(Direction::Output)),
            examples: Default::default(),
            skipped: Cell::new(0),
            input_schemas: Reused::default(),
            output_schemas: Reused::default(),
            multiparts: Reused::default(),
            contents: HashMap::new(),
            texts: HashSet::new(),
            servers: HashMap::new(),
            credentials: HashMap::new(),
            replies: HashMap::new(),
        }
    }

    fn follow(&self, node: &'a Value) -> Result<&'a Value, Broken<'a>> {
        self.scope.follow(node).map_err(|reason| (node, reason))
    }

    fn skip(&self, node: &Value, what: &str, reason: &str) {
        self.skipped.set(self.skipped.get() + 1);
        self.flaws.skip(node, what, reason);
    }

    /// The operations under this key of the document.
    fn operations(&self, key: &str) -> Vec<Operation<'a>> {
        let mut found = Vec::new();
        let Ok(Value::Object(paths)) = self.scope.follow(&self.scope.root[key]) else {
            return found;
        };
        for (path, written) in paths {
            if self.scope.budgets.work.is_overdrawn() {
                break;
            }
            if !path.starts_with("x-") {
                found.extend(self.operations_of_path(path, written));
            }
        }
        found
    }

    fn operations_of_path(&self, path: &'a str, written: &'a Value) -> Vec<Operation<'a>> {
        let skip = |node: &Value, reason: &str| self.skip(node, &format!("`{path}`"), reason);
        let referred = self.scope.follow(written).unwrap_or_else(|reason| {
            skip(written, &reason);
            written
        });
        // Operations may stand beside a path item's `$ref` as well as behind it.
        let items = [written, referred];
        let mut listed = Vec::new();
        for item in items {
            for method in METHODS {
                if let Some(raw) = item.get(method) {
                    listed.push((method.to_uppercase(), raw));
                }
            }
            for (method, raw) in self.entries(item, "additionalOperations") {
                listed.push((method.clone(), raw));
            }
        }
        let mut found = Vec::new();
        let mut methods = HashSet::new();
        for (method, raw) in listed {
            let followed = self.scope.follow(raw);
            let id = followed
                .as_ref()
                .ok()
                .and_then(|raw| raw.text("operationId"))
                .unwrap_or_default();
            if !self
                .scope
                .budgets
                .work
                .spend(OBJECT + 2 * (text_weight(path) + text_weight(id)))
            {
                break;
            }
            if methods.contains(&method) {
                continue;
            }
            match followed {
                Ok(raw) if raw.is_object() => {
                    methods.insert(method.clone());
                    found.push(Operation {
                        method,
                        path,
                        items,
                        raw,
                    });
                }
                Ok(_) => skip(raw, &format!("its {method} operation is not an object")),
                Err(reason) => skip(raw, &reason),
            }
        }
        found
    }

    fn tool(
        &mut self,
        operation: &Operation<'a>,
        head: &Head,
    ) -> Result<(Tool, Vec<Declared<'a>>), Broken<'a>> {
        self.scope.budgets.work.spend(3 * OBJECT);
        let declared = self.declared_parameters(operation);
        let path = parameters::with_braces(operation.path, &declared);
        let body = self.body(operation, &declared)?;
        let (parameters, mut inputs) = self.parameters(&path, &declared, body.is_some());
        let (body, body_input) = body.unzip();
        if let Some(input) = body_input {
            inputs.push((BODY.to_owned(), input));
        }
        let responses = self.responses(operation);
        let plan = Plan {
            method: operation.method.clone(),
            path,
            server: self.server(operation),
            parameters,
            body,
            other_bodies: Vec::new(),
            content_types: Vec::new(),
            auto_filled: Vec::new(),
            paging: None,
            paging_if_read: None,
            credentials: self.credentials(operation),
            accept: responses.accept,
            response_headers: responses.headers,
        };

        let summary = self.prose_of(operation, "summary");
        let details = self.prose_of(operation, "description");
        let deprecated = operation.raw.flag("deprecated") == Some(true);
        let description = match (summary.trim(), details.trim()) {
            ("", "") => format!("{} {}", operation.method, operation.path),
            (summary, "") => summary.to_owned(),
            (summary, details) if details.starts_with(summary) => details.to_owned(),
            (summary, details) => format!("{summary}\n\n{details}"),
        };
        let tool = Tool {
            head: head.clone(),
            definition: Definition {
                description: if deprecated {
                    format!("Deprecated. {description}")
                } else {
                    description
                },
                schema: root_schema(inputs),
                annotations: crate::effect::annotations(&operation.method),
                is_stated_to_write: false,
                is_named_as_read: operation.method == "POST"
                    && verbs::Verb::of(operation) == verbs::Verb::Reads,
                labels: Default::default(),
                target: Target::Http(Box::new(plan)),
            },
            summary: summary.trim().to_owned(),
            tags: self
                .list(operation.raw, "tags")
                .iter()
                .filter_map(Value::as_str)
                .map(str::to_owned)
                .collect(),
            deprecated,
            responses: responses.successes,
            errors: if self.lowers_errors {
                self.failures(operation)
            } else {
                Vec::new()
            },
            reply: None,
            links: Vec::new(),
            alternatives: Default::default(),
        };
        Ok((tool, declared))
    }

    /// A text of the operation, or else of its path item.
    fn prose_of(&mut self, operation: &Operation<'a>, key: &str) -> String {
        let levels = [operation.raw, operation.items[0], operation.items[1]];
        levels
            .into_iter()
            .find_map(|level| self.prose(level, key))
            .unwrap_or_default()
            .into()
    }

    /// Puts the description of a parameter or body on its schema.
    fn described(&mut self, schema: Value, holder: &'a Value) -> Value {
        described(schema, self.prose(holder, "description").as_deref(), holder)
    }
}

fn root_schema(inputs: Vec<(String, Input)>) -> Value {
    let required: Vec<&String> = inputs
        .iter()
        .filter(|(_, input)| input.required)
        .map(|(name, _)| name)
        .collect();
    let mut schema = json!({ "type": "object", "additionalProperties": false });
    if !required.is_empty() {
        schema["required"] = json!(required);
    }
    schema["properties"] = inputs
        .into_iter()
        .map(|(name, input)| (name, input.schema))
        .collect::<Map<_, _>>()
        .into();
    schema.sort_all_objects();
    schema
}

/// The schema with this description, and deprecated if `holder` is.
fn described(mut schema: Value, description: Option<&str>, holder: &Value) -> Value {
    if let Some(description) = description.filter(|text| !text.trim().is_empty()) {
        schema["description"] = description.into();
    }
    if let Value::Object(keywords) = &mut schema {
        crate::convert::drop_broken_format(holder, keywords);
    }
    if holder.flag("deprecated") == Some(true) {
        schema["deprecated"] = true.into();
    }
    schema
}
