//! The macros' errors, as the compiler shows them. `TRYBUILD=overwrite` writes what it shows now into the `.stderr` files.

/// `mistakes/inputs.rs` includes this package's connections. It finds them through `OUT_DIR`, which Cargo sets for this
/// test and trybuild passes on.
#[test]
fn each_mistake_is_underlined_and_explained() {
    let cases = trybuild::TestCases::new();
    cases.compile_fail("mistakes/conflicts/*.rs");
    cases.compile_fail("mistakes/*.rs");
}
