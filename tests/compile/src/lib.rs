//! Each Rust block of the README and of `docs/` is a doctest here.
