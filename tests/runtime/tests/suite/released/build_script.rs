//! `toolwire-build`.

use super::*;

traits! {
    Builder: Plain, Clone, Default;
}

functions! {
    mod toolwire_build;
    fn generate() -> ();
}

functions! {
    Builder;
    fn new() -> Builder;
    fn folder(this: Builder, folder: impl Into<PathBuf>) -> Builder;
    fn document(this: Builder, name: impl Into<String>, document: impl Serialize) -> Builder;
    fn max_document_bytes(this: Builder, bytes: usize) -> Builder;
    fn max_nesting(this: Builder, levels: usize) -> Builder;
    fn generate(this: Builder) -> ();
}
