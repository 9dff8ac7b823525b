//! The macros and bounds with which the other files state the API.

use std::fmt::Debug;
use std::panic::{RefUnwindSafe, UnwindSafe};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// What a type needs to be shared between tasks.
pub trait Shared: Send + Sync + Unpin + Debug + 'static {}
impl<T: Send + Sync + Unpin + Debug + 'static> Shared for T {}

/// A value that holds none of the app's functions.
pub trait Plain: Shared + UnwindSafe + RefUnwindSafe {}
impl<T: Shared + UnwindSafe + RefUnwindSafe> Plain for T {}

pub trait Serde: Serialize + DeserializeOwned {}
impl<T: Serialize + DeserializeOwned> Serde for T {}

/// Each type implements these traits.
macro_rules! traits {
    ($($name:ty: $($bound:path),*;)*) => {$(
        const _: () = {
            const fn implements<T: $($bound +)*>() {}
            implements::<$name>()
        };
    )*};
}

/// Each struct has these public fields, of exactly these types.
macro_rules! fields {
    ($($name:ty { $($field:ident: $kind:ty),* })*) => {$($(
        const _: fn($name) -> ($kind,) = |it| {
            let uncoerced = (it.$field,);
            uncoerced
        };
    )*)*};
}

/// Each enum has these variants.
macro_rules! variants {
    ($($name:ident { $($variant:ident $(($held:ty))?),* })*) => {$($(
        const _: $(fn($held) ->)? $name = $name::$variant;
    )*)*};
}

/// Each type has `From` for these types.
macro_rules! conversions {
    ($($target:ty: $($source:ty),*;)*) => {$($(
        const _: fn($source) -> $target = |source| <$target>::from(source);
    )*)*};
}

/// `this` stands for the receiver.
///
/// For each signature, a function that takes the same arguments and passes them on. Its result is in a tuple, where
/// nothing is coerced. `'a` is there for a result that borrows from the receiver.
macro_rules! functions {
    (mod $module:path; $($signatures:tt)*) => {
        const _: () = {
            use $module as owner;
            functions!(@ owner; $($signatures)*);
        };
    };
    (@ $owner:ident; $(
        fn $name:ident $(<$($generic:ident),*>)? ($($argument:ident: $kind:ty),*) -> $result:ty
        $(where [$($bounds:tt)*])?;
    )*) => {$(
        const _: () = {
            fn pinned<'a, $($($generic),*)?>($($argument: $kind),*) -> ($result,) $(where $($bounds)*)? {
                let result = ($owner::$name$(::<$($generic),*>)?($($argument),*),);
                result
            }
        };
    )*};
    ($owner:ty; $($signatures:tt)*) => {
        const _: () = {
            type Owner = $owner;
            functions!(@ Owner; $($signatures)*);
        };
    };
}
