//! A result in the form that a model gets, before it is written as JSON.

use serde_json::{Map, Value, json};
use toolwire_spec::json::to_bytes;

#[derive(Clone, PartialEq)]
pub(crate) enum Shown {
    Plain(Value),
    Response(Envelope),
}

/// A body with what is said about it, such as its status.
#[derive(Clone, PartialEq)]
pub(crate) struct Envelope {
    pub body: Value,
    /// What stood around the items of a whole list, which are then the body.
    pub rest: Option<Value>,
    /// The status, headers and notes. Nothing is ever cut from these.
    pub others: Map<String, Value>,
}

impl Shown {
    /// Reads JSON that stands for a response: what the app's function made of one, or what the store has kept of it.
    /// Without a body it is a plain value.
    pub fn from_json(value: Value) -> Self {
        let Value::Object(mut members) = value else {
            return Self::Plain(value);
        };
        match members.remove("body") {
            Some(body) => Self::Response(Envelope {
                body,
                rest: members.remove("rest"),
                others: members,
            }),
            None => Self::Plain(members.into()),
        }
    }

    /// Reads a result that may or may not have been a response.
    pub fn from_any_json(value: Value) -> Self {
        if value["status"].is_u64() {
            Self::from_json(value)
        } else {
            Self::Plain(value)
        }
    }

    pub fn into_json(self) -> Value {
        match self {
            Self::Plain(value) => value,
            Self::Response(Envelope {
                body,
                rest,
                mut others,
            }) => {
                others.insert("body".to_owned(), body);
                if let Some(rest) = rest {
                    others.insert("rest".to_owned(), rest);
                }
                others.sort_keys();
                others.into()
            }
        }
    }

    pub fn to_json(&self) -> Value {
        self.clone().into_json()
    }

    /// The body of a response, or all of any other result.
    #[cfg(feature = "programs")]
    pub fn into_body(self) -> Value {
        match self {
            Self::Plain(value) => value,
            Self::Response(envelope) => envelope.body,
        }
    }

    /// What a response says beside its body.
    #[cfg(feature = "cli")]
    pub fn without_body(self) -> Map<String, Value> {
        let Self::Response(Envelope {
            rest, mut others, ..
        }) = self
        else {
            return Map::new();
        };
        if let Some(rest) = rest {
            others.insert("rest".to_owned(), rest);
        }
        others
    }

    /// About how many bytes its JSON has.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Plain(value) => to_bytes(value).len(),
            Self::Response(envelope) => {
                to_bytes(&(&envelope.body, &envelope.rest, &envelope.others)).len()
            }
        }
    }

    /// Adds members at the top. If the result is no object, or has a different member of such a name, it moves into
    /// `result` first.
    pub fn add_notes(&mut self, notes: Vec<(&str, Value)>) {
        if notes.is_empty() {
            return;
        }
        let members = match self {
            Self::Response(envelope) => Some(&mut envelope.others),
            Self::Plain(value) => value.as_object_mut(),
        };
        if let Some(members) = members
            && notes
                .iter()
                .all(|(name, note)| members.get(*name).is_none_or(|known| known == note))
        {
            for (name, note) in notes {
                members.insert(name.to_owned(), note);
            }
            return;
        }
        let result = std::mem::replace(self, Self::Plain(Value::Null));
        let mut wrapped = json!({ "result": result.into_json() });
        for (name, note) in notes {
            wrapped[name] = note;
        }
        *self = Self::Plain(wrapped);
    }
}
