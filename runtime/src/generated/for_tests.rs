//! What a connection's module has only with the `testing` feature. The build script cannot see that feature, so these
//! macros decide.

#[cfg(feature = "testing")]
#[doc(hidden)]
#[macro_export]
macro_rules! __with_samples {
    ($connection:expr, $path:expr) => {
        $crate::__private::add_samples($connection, ::core::include_bytes!($path))
    };
}

#[cfg(not(feature = "testing"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __with_samples {
    ($connection:expr, $path:expr) => {
        $connection
    };
}

#[cfg(feature = "testing")]
#[doc(hidden)]
#[macro_export]
macro_rules! __file_module {
    ($module:ident) => {
        /// The `pub` items of the connection's file, for tests.
        #[allow(unused_imports, unreachable_pub, ambiguous_glob_reexports)]
        pub mod file {
            pub use super::source::$module::*;
            pub use super::source::*;
        }
    };
}

#[cfg(not(feature = "testing"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __file_module {
    ($module:ident) => {};
}
