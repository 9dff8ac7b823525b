//! The macros that generated code calls. Every function is `#[inline]`, so that only those a program uses are compiled
//! to machine code.

#[doc(hidden)]
#[macro_export]
macro_rules! __object {
    (
        $name:ident, $end:ident $(, bare $bare:literal)*;
        $($required:ident = $required_key:literal,)*;
        $($mode:ident $optional:ident = $optional_key:literal,)*;
        $($rest:ident)?
        // The fields that hold the author's own types.
        $(@
            $($own:ident = $own_key:literal,)*;
            $($own_mode:ident $own_optional:ident = $own_optional_key:literal,)*
        )?
    ) => {
        impl $crate::__private::Wire for $name {
            #[inline]
            #[allow(unused_mut)]
            fn to_json(&self) -> $crate::Value {
                let mut members = <$crate::__private::Members as ::core::default::Default>::default();
                $(members.required($required_key, &self.$required);)*
                $(members.optional($optional_key, &self.$optional);)*
                $(members.rest(&self.$rest);)?
                $(
                    $(members.required($own_key, &$crate::__private::to_value(&self.$own));)*
                    $(members.optional($own_optional_key, &self.$own_optional.as_ref().map($crate::__private::to_value));)*
                )?
                members.finish()
            }

            #[inline]
            #[allow(unused_mut, irrefutable_let_patterns)]
            fn from_json(value: &$crate::Value, reader: &mut $crate::__private::Reader<'_>) -> ::core::option::Option<Self> {
                use ::core::option::Option::{None, Some};
                let Some(mut fields) = $crate::__private::Fields::open(value, reader, &[$($bare),*]) else { return None };
                // One exit for all the fields. A `?` after each would add a copy of the clean-up for those before it.
                let ($(Some($required),)*) = ($(fields.required($required_key),)*) else { return None };
                $($(let Some($crate::__private::BySerde($own)) = fields.required($own_key) else { return None };)*)?
                let decoded = Self { $($required,)* $($optional: fields.$mode($optional_key),)* $(
                        $($own,)*
                        $($own_optional: fields.$own_mode($own_optional_key).map(|$crate::__private::BySerde(value)| value),)*
                    )?
                    $($rest: fields.rest(),)? };
                if fields.$end() { Some(decoded) } else { None }
            }
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __named {
    ($name:ident, $needs:ty, $make:ident($($id:literal: $kind:ty),*)) => {
        $crate::__named!($name, $needs, $make($($id: $kind),*), ());
    };
    ($name:ident, $needs:ty, $make:ident($($id:literal: $kind:ty),*), $scope:ty) => {
        impl $crate::__private::Named for $name {
            type Scope = $scope;
            type Required = $needs;

            #[inline]
            fn start(_given: &mut $crate::__private::Given<Self>) -> Self {
                Self::$make($(_given.take::<$kind>($id)),*)
            }
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __choices {
    ($name:ident, $unlisted:ident; $($variant:ident = $text:literal,)*) => {
        impl $name {
            /// The value as it is on the wire.
            #[inline]
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $text,)*
                    Self::$unlisted(text) => text,
                }
            }
        }

        impl $crate::__private::Wire for $name {
            #[inline]
            fn to_json(&self) -> $crate::Value {
                ::core::convert::From::from(self.as_str())
            }

            #[inline]
            fn from_json(value: &$crate::Value, reader: &mut $crate::__private::Reader<'_>) -> ::core::option::Option<Self> {
                use ::core::option::Option::{None, Some};
                let Some(text) = reader.text(value) else { return None };
                Some(match text {
                    $($text => Self::$variant,)*
                    _ => Self::$unlisted(reader.unlisted(text)),
                })
            }
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __union {
    ($name:ident; $($variant:ident $(($inner:ident))? if $hint:expr,)*) => {
        impl $crate::__private::Wire for $name {
            #[inline]
            fn to_json(&self) -> $crate::Value {
                use $crate::__private::Hint::*;
                match self {
                    $(Self::$variant $(($inner))? => $hint.tagged($crate::__private::Wire::to_json($crate::__union!(@held $($inner)?))),)*
                }
            }

            #[inline]
            fn from_json(value: &$crate::Value, reader: &mut $crate::__private::Reader<'_>) -> ::core::option::Option<Self> {
                use $crate::__private::Hint::*;
                $crate::__private::choose(value, reader, &[$(($hint, |value, reader| {
                    match $crate::__private::Wire::from_json(value, reader) {
                        ::core::option::Option::Some($crate::__union!(@bound $($inner)?)) => ::core::option::Option::Some(Self::$variant $(($inner))?),
                        ::core::option::Option::None => ::core::option::Option::None,
                    }
                }),)*])
            }
        }
    };
    (@held) => { &() };
    (@held $inner:ident) => { $inner };
    (@bound) => { () };
    (@bound $inner:ident) => { $inner };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __convert {
    ($source:ty => $name:ident::$variant:ident) => {
        impl ::core::convert::From<$source> for $name {
            #[inline]
            fn from(value: $source) -> Self {
                Self::$variant(::core::convert::From::from(value))
            }
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __forward {
    ($name:ident, $schemas:ident, $schema:literal) => {
        impl $crate::__private::serde::Serialize for $name {
            fn serialize<__S: $crate::__private::serde::Serializer>(
                &self,
                serializer: __S,
            ) -> ::core::result::Result<__S::Ok, __S::Error> {
                $crate::__private::serialize(self, serializer)
            }
        }

        impl<'de> $crate::__private::serde::Deserialize<'de> for $name {
            fn deserialize<__D: $crate::__private::serde::Deserializer<'de>>(
                deserializer: __D,
            ) -> ::core::result::Result<Self, __D::Error> {
                $crate::__private::deserialize(deserializer)
            }
        }

        impl $crate::__private::schemars::JsonSchema for $name {
            #[inline]
            fn schema_name() -> ::std::borrow::Cow<'static, str> {
                $schemas.name($schema)
            }

            #[inline]
            fn json_schema(
                generator: &mut $crate::__private::schemars::SchemaGenerator,
            ) -> $crate::__private::schemars::Schema {
                $schemas.schema($schema, generator)
            }
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __typed_tool {
    ($name:ident, $qualified:literal, $output:ty) => {
        $crate::__typed_tool!($name, $qualified, $output, decode);
    };
    ($name:ident, $qualified:literal, $output:ty, $decode:ident) => {
        impl $crate::Tool for $name {
            const NAME: &'static str = $qualified;
            type Output = $output;

            #[inline]
            fn __input(&self) -> $crate::Result<$crate::Value> {
                ::core::result::Result::Ok($crate::__private::Wire::to_json(self))
            }

            #[inline]
            fn __output(
                payload: &$crate::__private::Payload<'_>,
            ) -> $crate::__private::Decoded<$output> {
                $crate::__private::$decode(payload)
            }
        }
    };
}

/// Lets `input!` give a value of one of the author's own types to the structs of this scope.
#[doc(hidden)]
#[macro_export]
macro_rules! __takes_itself {
    ($own:ty, $scope:ty) => {
        #[diagnostic::do_not_recommend]
        impl $crate::__private::Takes<$own, $crate::__private::Exact, $scope> for $own {
            #[inline]
            fn take(value: Self) -> Self {
                value
            }
        }
    };
}
