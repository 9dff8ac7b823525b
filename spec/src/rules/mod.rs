//! The rules that both the build and `RegistryBuilder::build` check. Each side adds only the place of a mistake.

pub mod filling;
pub mod headers;
pub mod namespace;
pub mod provided;
pub mod settings;
pub mod token;
