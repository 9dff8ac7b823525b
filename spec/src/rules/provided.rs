//! Whether a provided argument has anything to fill.

use crate::definition::Definition;
use crate::inputs;
use crate::names::suggestion;
use crate::schema::Definitions;

/// Fails if there are tools and none takes the argument, which is then likely to be misspelt. It reads no further than
/// the first tool that takes it. `called` is how the message calls the tools.
pub fn check_taken<T>(
    key: &str,
    tools: impl Iterator<Item = T>,
    definition: fn(&T) -> &Definition,
    definitions: &dyn Definitions,
    called: &str,
) -> Result<(), String> {
    let mut lacking = Vec::new();
    for tool in tools {
        match inputs::locate(key, definition(&tool), definitions) {
            Some(_) => return Ok(()),
            None => lacking.push(tool),
        }
    }
    if lacking.is_empty() {
        return Ok(());
    }
    let keys: Vec<String> = lacking
        .iter()
        .flat_map(|tool| inputs::keys(&definition(tool).schema, definitions))
        .collect();
    let hint = suggestion(key, keys.iter().map(String::as_str));
    Err(format!(
        "the provided argument `{key}` matches no input of {called}{hint}"
    ))
}
