//! The author's own types, for the formats that they map.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Reader, Wire};

pub struct BySerde<T>(pub T);

/// A value that cannot be written becomes one that no schema of a format takes, so that the call is refused.
pub fn to_value<T: Serialize>(value: &T) -> Value {
    serde_json::to_value(value)
        .unwrap_or_else(|error| json!({ "cannot be written": error.to_string() }))
}

impl<T: Serialize + DeserializeOwned> Wire for BySerde<T> {
    fn to_json(&self) -> Value {
        to_value(&self.0)
    }

    fn from_json(value: &Value, reader: &mut Reader<'_>) -> Option<Self> {
        match T::deserialize(value) {
            Ok(own) => Some(Self(own)),
            Err(error) => reader.fail(&format!(
                "a value of `{}` ({error})",
                std::any::type_name::<T>()
            )),
        }
    }
}
