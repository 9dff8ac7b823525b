//! The macros' errors, as the compiler shows them.

#[test]
fn each_mistake_is_underlined_and_explained() {
    trybuild::TestCases::new().compile_fail("mistakes/*.rs");
}
