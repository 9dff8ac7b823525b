//! The arguments that the app provides.

use std::collections::BTreeMap;

use serde_json::Value;
use toolwire_spec::definition::Definition;
use toolwire_spec::inputs;
use toolwire_spec::json::{canonicalize, digest, excerpt};
use toolwire_spec::validate::Spellings;

use super::changed;
use crate::backend::ResolvedConnection;
use crate::base::fold_case;
use crate::catalog::{Listing, View};
use crate::context::Source;
use crate::pause::StoredPause;
use crate::{Context, Error, Result, Undeclared};

/// One provided argument that this tool takes.
pub(crate) struct Argument<'a> {
    pub key: &'a str,
    pub path: &'a [String],
    source: &'a Source<Value>,
    is_secret: bool,
}

pub(crate) fn arguments<'a>(
    context: &Context,
    tool: &Definition,
    connection: &'a ResolvedConnection,
    listing: &Listing,
    view: &'a View,
) -> Result<Vec<Argument<'a>>> {
    let is_operation = tool.plan().is_some();
    let mut arguments = Vec::new();
    for ((key, source), path) in connection.settings.provided.iter().zip(&view.provided) {
        let is_secret = connection.settings.secret_arguments.contains(key);
        match (path, connection.settings.undeclared) {
            (Some(path), _) => arguments.push(Argument {
                key,
                path,
                source,
                is_secret,
            }),
            (None, Undeclared::Add) if !is_operation => arguments.push(Argument {
                key,
                path: std::slice::from_ref(key),
                source,
                is_secret,
            }),
            (None, Undeclared::Error) => {
                return Err(Error::configuration(
                    "this tool cannot be called, as it lacks an argument that the app has to provide",
                ));
            }
            (None, Undeclared::Warn) => listing
                .check_provided(key)
                .map_err(|error| connection.blame(error))?,
            (None, _) => {}
        }
        // An operation's own inputs are declared, and its request is checked for twins as it is built.
        refuse_twins(
            context.input(),
            path.as_deref().unwrap_or(std::slice::from_ref(key)),
            usize::from(is_operation),
        )?;
    }
    Ok(arguments)
}

/// Many servers read keys without regard to case, and would take the model's for the app's. The first `skipped` steps
/// of the path are not checked.
fn refuse_twins(input: &Value, path: &[String], skipped: usize) -> Result<()> {
    let mut place = input;
    for (depth, step) in path.iter().enumerate() {
        let Some(object) = place.as_object() else {
            break;
        };
        let folded = fold_case(step);
        if depth >= skipped
            && let Some(twin) = object
                .keys()
                .find(|key| *key != step && fold_case(key) == folded)
        {
            return Err(Error::invalid(format!(
                "`{}` cannot be set; leave it out",
                excerpt(twin, 80)
            )));
        }
        place = &place[step];
    }
    Ok(())
}

impl Argument<'_> {
    pub async fn value(&self, context: &Context) -> Result<Value> {
        let mut value = self.source.get(context).await?;
        // Left out, the argument would confine nothing, and many servers read an empty one so too.
        if value.is_null() || (value == "" && self.source.constant().is_none()) {
            // The model reads the message, and is not to learn the argument's name.
            let cause = format!("the provided argument `{}` is null or empty", self.key);
            tracing::warn!(tool = context.qualified_tool(), "{cause}");
            return Err(Error::configuration(
                "the app has no value for an argument that it has to provide",
            )
            .caused_by(cause));
        }
        if self.is_secret
            && let Some(text) = value.as_str()
        {
            context.keep_secret(text);
        }
        canonicalize(&mut value);
        Ok(value)
    }

    /// Sets the value in the input, making the objects on the way to it.
    pub fn insert(&self, input: &mut Value, value: Value) -> Result<()> {
        inputs::set(input, self.path, value)
            .map_err(|step| Error::invalid(format!("the input needs an object around `{step}`")))
    }
}

/// The input as it is sent: with the provided arguments and an idempotency key. The arguments of a `stored` call have to
/// be what they were when approval was asked.
pub(super) async fn fill(
    context: &Context,
    view: &View,
    arguments: &[Argument<'_>],
    spellings: &Spellings,
    stored: Option<&StoredPause>,
) -> Result<Value> {
    let asked_with = stored.and_then(|stored| stored.binding.provided.as_ref());
    if asked_with.is_some_and(|fingerprints| fingerprints.len() != arguments.len()) {
        return Err(changed("a provided argument"));
    }
    let mut input = context.input().clone();
    toolwire_spec::validate::spell(&mut input, spellings);
    for argument in arguments {
        let value = argument.value(context).await?;
        if let Some(stored) = stored
            && let Some(fingerprints) = asked_with
        {
            let is_same = match fingerprints.get(argument.key) {
                Some(Some(known)) => *known == fingerprint(&stored.pause.id, &value),
                // It depends on the approver, so it had no value then.
                Some(None) => true,
                None => false,
            };
            if !is_same {
                return Err(changed("a provided argument"));
            }
        }
        argument.insert(&mut input, value)?;
    }
    if let Some(place) = &view.idempotency_key
        && inputs::get(&input, place).is_null()
    {
        // This fails only where the input has no object for the key, and then the call goes without one.
        inputs::set(&mut input, place, context.idempotency_key().into()).ok();
    }
    canonicalize(&mut input);
    Ok(input)
}

/// Salted, as the value may be easy to guess and the digest is stored.
fn fingerprint(salt: &str, value: &Value) -> String {
    digest([salt, &value.to_string()])
}

/// The provided arguments as they are before anyone has approved the call.
#[derive(Default)]
pub(crate) struct Preview {
    /// One that asks for the approver has none.
    pub fingerprints: BTreeMap<String, Option<String>>,
    /// Those that an approver may see.
    pub shown: BTreeMap<String, Value>,
}

pub(crate) async fn preview(
    context: &Context,
    arguments: &[Argument<'_>],
    salt: &str,
) -> Result<Preview> {
    let mut preview = Preview::default();
    for argument in arguments {
        let watched = context.approved_by(None);
        let value = argument.value(&watched).await;
        let key = argument.key.to_owned();
        if watched.was_asked_for_approver() {
            preview.fingerprints.insert(key, None);
            continue;
        }
        let mut value = value?;
        preview
            .fingerprints
            .insert(key.clone(), Some(fingerprint(salt, &value)));
        let is_secret =
            argument.is_secret || sounds_secret(&key) || context.mask().value(&mut value);
        if !is_secret {
            preview.shown.insert(key, value);
        }
    }
    Ok(preview)
}

fn sounds_secret(key: &str) -> bool {
    const WORDS: [&str; 9] = [
        "token",
        "secret",
        "passw",
        "credential",
        "signature",
        "authorization",
        "apikey",
        "accesskey",
        "privatekey",
    ];
    let name = key
        .rsplit('.')
        .next()
        .unwrap_or(key)
        .to_lowercase()
        .replace(['-', '_'], "");
    ["key", "auth", "pwd"].contains(&name.as_str()) || WORDS.iter().any(|word| name.contains(word))
}
