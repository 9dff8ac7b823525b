//! What generated code and the macros use. Not part of the public API.
#![allow(missing_docs)]

mod for_tests;

pub use serde_json::Value;
pub use {schemars, serde};

#[cfg(feature = "cli")]
pub use crate::cli::internal as cli;
pub use crate::typed::by_name::{Exact, Given, Named, Needs, Plain, Slot, Takes};
pub use crate::typed::schemas::Schemas;
pub use crate::typed::wire::{
    BySerde, Decoded, Fields, Hint, Members, Payload, Reader, Wire, choose, decode, decode_bare,
    deserialize, serialize, to_value,
};
pub use crate::{
    __choices as choices, __convert as convert, __file_module as file_module, __forward as forward,
    __named as named, __object as object, __takes_itself as takes_itself,
    __typed_tool as typed_tool, __union as union, __with_samples as with_samples,
};
use crate::{Connection, Connections, Result};

/// An OpenAPI connection from the build's table. `url` is empty if the document is local.
#[cfg(feature = "openapi")]
pub fn compiled(table: &'static [u8], url: &'static str) -> Connection {
    let catalog = crate::catalog::Catalog::new(table.into(), Vec::new());
    let url = if url.is_empty() { None } else { Some(url) };
    Connection::of(crate::connection::Kind::Compiled(catalog, url))
}

/// An MCP connection with the table of its pin, which is empty if it has none.
#[cfg(feature = "mcp")]
pub fn pinned(mut connection: Connection, table: &'static [u8], is_corrected: bool) -> Connection {
    if !table.is_empty() {
        connection.mcp.pin = Some(crate::catalog::Catalog::new(table.into(), Vec::new()));
    } else if is_corrected {
        connection.mistake = Some(
            "`overlay` and `describe` need a pin and the build script: put it in agent/connections/",
        );
    }
    connection
}

/// Gives a compiled or pinned connection what its fake replies are made from.
#[cfg(feature = "testing")]
pub fn add_samples(connection: Connection, samples: &'static [u8]) -> Connection {
    if let Some(catalog) = connection.built_catalog() {
        catalog
            .samples
            .get_or_init(|| toolwire_spec::table::Samples::open(samples));
    }
    connection
}

/// Stands in for the struct of a tool that `typed` leaves out, so that the compiler's message names the key.
pub struct NotListedInTheTypedKey(());

/// Stands in for a connection whose attribute did not compile.
pub fn mistaken() -> Connection {
    Connection::dynamic(Connections::default())
}

/// The input of a typed call of a `#[tool]` function.
pub fn local_input(input: &impl serde::Serialize) -> Result<Value> {
    Ok(serde_json::to_value(input)?)
}

/// The result of a typed call of a `#[tool]` function.
pub fn local_output<T: serde::de::DeserializeOwned>(payload: &Payload<'_>) -> Decoded<T> {
    T::deserialize(payload.value)
        .map_err(|error| crate::typed::wire::Fault::new(format!("another value ({error})")))
}

/// What `registry!` knows of a module at compile time.
pub struct Declaration {
    pub name: &'static str,
    pub has_document: bool,
}
