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

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_json::{Map, Value, json};
use url::Url;

use crate::budget::{OBJECT, text_weight};
use crate::convert::{Dialect, Direction, Schemas, marks};
use crate::definition::{BODY, Definition, Placement, Plan, Target};
use crate::document::{Bundle, Refusal};
use crate::json::Members;
use crate::lower::{Loss, Lowered, Options, Tool};
use crate::names::{Head, mark_shared};
use crate::references::{Flaws, OVERDRAWN, Scope};
use parameters::Declared;
use reuse::Reused;

const METHODS: [&str; 9] = [
    "get", "put", "post", "delete", "patch", "head", "options", "trace", "query",
];

/// Lowers the bundle's operations. It is refused only if it is past a limit, or has some and every one is broken.
pub fn lower(bundle: &Bundle, options: Options) -> Result<Lowered, Refusal> {
    bundle.check()?;
    let (scope, flaws) = (Rc::new(bundle.scope(options)), Flaws::default());
    let version = scope
        .root
        .get("openapi")
        .map(|version| version.to_string().replace('"', ""));
    let modern = version
        .as_ref()
        .is_some_and(|version| version != "3" && !version.starts_with("3.0"));
    let schemas = |direction| {
        Schemas::new(
            scope.clone(),
            &flaws,
            direction,
            if modern {
                Dialect::Modern
            } else {
                Dialect::Draft4
            },
        )
    };
    let mut reader = Reader {
        scope: scope.clone(),
        flaws: &flaws,
        swagger: version.is_none(),
        modern,
        url: bundle.remote_url(),
        inputs: schemas(Direction::Input),
        outputs: options.responses.then(|| schemas(Direction::Output)),
        input_schemas: Reused::default(),
        output_schemas: Reused::default(),
        multiparts: Reused::default(),
        contents: HashMap::new(),
        texts: HashSet::new(),
        servers: HashMap::new(),
        credentials: HashMap::new(),
        replies: HashMap::new(),
        examples: Default::default(),
    };

    let mut broken = 0;
    let mut operations = reader.operations("paths", &mut broken);
    let standard = operations.len();
    // Azure's place for the operations that differ only in their query.
    let known: HashSet<(String, &str)> = operations
        .iter()
        .map(|each| (each.method.clone(), each.path))
        .collect();
    let extra = reader.operations("x-ms-paths", &mut broken);
    operations.extend(
        extra
            .into_iter()
            .filter(|each| !known.contains(&(each.method.clone(), each.path))),
    );
    if scope.budgets.work.is_overdrawn() {
        return Err(Refusal {
            file: bundle.name().to_owned(),
            place: None,
            message: OVERDRAWN.to_owned(),
        });
    }
    let mut heads: Vec<Head> = operations.iter().map(Operation::head).collect();
    mark_shared(&mut heads);
    if standard < heads.len() {
        heads[..standard]
            .iter_mut()
            .for_each(|head| head.shared = false);
        mark_shared(&mut heads[..standard]);
    }
    let (mut tools, mut sources) = (Vec::new(), Vec::new());
    for ((operation, head), kept) in operations.iter().zip(&heads).zip(options.kept(&heads)) {
        match kept.then(|| reader.tool(operation, head)) {
            Some(_) if scope.budgets.work.is_overdrawn() => {
                broken += 1;
                let what = format!(
                    "`{} {}`, with each operation after it,",
                    operation.method, operation.path
                );
                flaws.skip(operation.raw, &what, OVERDRAWN);
                break;
            }
            Some(Ok((tool, declared))) => {
                tools.push(tool);
                sources.push((operation, declared));
            }
            Some(Err((node, reason))) => {
                broken += 1;
                flaws.skip(
                    node,
                    &format!("`{} {}`", operation.method, operation.path),
                    &reason,
                );
            }
            None => {}
        }
    }
    if operations.is_empty() && broken == 0 {
        flaws.note(scope.root, "the document has no operations");
    }

    let written = options
        .responses
        .then(|| marks::written(&tools, &reader.inputs.definitions));
    reader.make_lenient(&mut tools, &sources);
    let reply_types = reader.describe_replies(&mut tools, &sources);

    let routes = operations
        .iter()
        .map(|operation| (operation.method.clone(), operation.path.to_owned()))
        .collect();
    let (schema_examples, examples) = (reader.schema_examples(), reader.examples.texts);
    let input_schemas = reader.inputs.definitions;
    let output_schemas = reader
        .outputs
        .map(|outputs| outputs.definitions)
        .unwrap_or_default();
    let documents = bundle.documents();
    let warnings = flaws.locate(
        documents
            .iter()
            .map(|(name, document)| (name.as_str(), *document)),
    );
    Refusal::check(&warnings)?;
    if let Some(first) = warnings.iter().find(|warning| warning.loss == Loss::Tool)
        && tools.is_empty()
    {
        let message =
            format!("no operation can be used, of {broken}; the first fault is at {first}");
        return Err(Refusal {
            file: bundle.name().to_owned(),
            place: None,
            message,
        });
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
        warnings,
        extra,
        written,
    })
}

/// The node that breaks an operation, and how.
type Broken<'a> = (&'a Value, String);

struct Reader<'a> {
    scope: Rc<Scope<'a>>,
    flaws: &'a Flaws,
    swagger: bool,
    /// Whether the document is OpenAPI 3.1 or later.
    modern: bool,
    url: Option<&'a Url>,
    inputs: Schemas<'a>,
    outputs: Option<Schemas<'a>>,
    examples: examples::Examples,

    // What operations share, mostly by its address in the document.
    input_schemas: Reused<usize>,
    output_schemas: Reused<usize>,
    multiparts: Reused<Vec<u8>, parts::Files>,
    /// By the name of a definition.
    contents: HashMap<String, body::Content>,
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

impl Operation<'_> {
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
    fn follow(&self, node: &'a Value) -> Result<&'a Value, Broken<'a>> {
        self.scope.follow(node).map_err(|reason| (node, reason))
    }

    fn operations(&self, key: &str, broken: &mut usize) -> Vec<Operation<'a>> {
        let mut found: Vec<Operation> = Vec::new();
        let paths = self
            .scope
            .root
            .get(key)
            .and_then(|paths| self.scope.follow(paths).ok()?.as_object());
        for (path, written) in paths
            .into_iter()
            .flatten()
            .filter(|(path, _)| !path.starts_with("x-"))
        {
            let mut skip = |node, reason: &str| {
                *broken += 1;
                self.flaws.skip(node, &format!("`{path}`"), reason);
            };
            let referred = self
                .scope
                .follow(written)
                .inspect_err(|reason| skip(written, reason));
            let mut methods = HashSet::new();
            // Operations may stand beside a path item's `$ref` as well as behind it.
            let items = [written, referred.unwrap_or(written)];
            for item in items {
                let standard = METHODS
                    .iter()
                    .filter_map(|method| Some((method.to_uppercase(), item.get(method)?)));
                for (method, raw) in standard.chain(
                    self.entries(item, "additionalOperations")
                        .map(|(method, raw)| (method.clone(), raw)),
                ) {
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
                        return found;
                    }
                    match followed {
                        _ if methods.contains(&method) => {}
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
        let declared = self.declared_parameters(operation)?;
        let body = self.body(operation, &declared)?;
        let (parameters, mut inputs) = self.parameters(operation, &declared, body.is_some());
        let body = body.map(|(body, input)| {
            inputs.push((BODY.to_owned(), input));
            body
        });
        let responses = self.responses(operation);
        let plan = Plan {
            method: operation.method.clone(),
            path: operation.path.to_owned(),
            server: self.server(operation),
            parameters,
            body,
            other_bodies: Vec::new(),
            takes_nulls: false,
            auto_filled: Vec::new(),
            paging: None,
            credentials: self.credentials(operation),
            accept: responses.accept,
            response_headers: responses.headers,
        };

        let [summary, details] = ["summary", "description"].map(|key| {
            let levels = [operation.raw, operation.items[0], operation.items[1]];
            levels
                .into_iter()
                .find_map(|level| self.prose(level, key))
                .unwrap_or_default()
        });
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
                annotations: annotations(&operation.method),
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
            reply: None,
            links: Vec::new(),
        };
        Ok((tool, declared))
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

fn annotations(method: &str) -> Value {
    match method {
        "GET" | "HEAD" => json!({ "readOnlyHint": true }),
        "PUT" | "DELETE" => json!({ "idempotentHint": true, "readOnlyHint": false }),
        _ => json!({ "readOnlyHint": false }),
    }
}

/// The schema with this description, and deprecated if `holder` is.
fn described(mut schema: Value, description: Option<&str>, holder: &Value) -> Value {
    if let Some(description) = description.filter(|text| !text.trim().is_empty()) {
        schema["description"] = description.into();
    }
    if holder.flag("deprecated") == Some(true) {
        schema["deprecated"] = true.into();
    }
    schema
}
