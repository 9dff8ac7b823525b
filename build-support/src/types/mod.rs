//! The Rust types of a connection's tools: shaped from the schemas, merged where identical, boxed and named.

mod boxing;
mod changes;
mod formats;
mod lists;
mod merge;
pub(crate) mod naming;
mod neutral;
mod prune;
mod shaper;

use serde_json::Value;
use toolwire_spec::lower::Lowered;
use toolwire_spec::selection::Selection;

pub(crate) use changes::changes;

/// Everything that is generated for one connection.
pub(crate) struct Model {
    pub items: Vec<Item>,
    pub tools: Vec<TypedTool>,
    /// The names of the structs that `typed` leaves out.
    pub untyped: Vec<String>,
}

/// For each format that the author maps, which of their types it has.
pub(crate) type Formats = std::collections::HashMap<String, usize>;

pub(crate) struct TypedTool {
    /// The qualified name.
    pub name: String,
    /// The item that holds its inputs.
    pub item: usize,
    pub output: Type,
    /// The union of its failures, and the code of each variant.
    pub error: Option<(Type, Vec<String>)>,
    /// Whether its output is a [bare list](toolwire_spec::schema::is_bare_list), or holds one other than in a named field.
    pub has_bare_list: bool,
    /// The place of the items in its output, if it gives a list.
    pub list: Option<Vec<String>>,
    /// Its input schema, without what the app fills.
    pub schema: Value,
}

/// One named type.
pub(crate) struct Item {
    /// The wanted name at first, and the Rust name in the end.
    pub name: String,
    /// What sets it apart from another that wants the same name.
    pub identity: String,
    pub origin: Origin,
    /// Whether a request holds it, so that it needs a constructor.
    pub is_input: bool,
    /// Whether only operations from outside `paths` have it. It then takes no name from any other.
    pub is_extra: bool,
    /// Whether it is the earlier name of a type that has a neutral one.
    pub is_renamed: bool,
    pub doc: String,
    pub shape: Shape,
}

/// In the order in which items have their pick of names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    Tool,
    ResponseSchema,
    RequestSchema,
    Inline,
}

pub(crate) enum Shape {
    Struct {
        fields: Vec<Field>,
        rest: Option<Type>,
    },
    Enum(Vec<String>),
    Union(Vec<Variant>),
    Alias(Type),
}

pub(crate) struct Field {
    pub key: String,
    /// What its Rust name is made from.
    pub label: String,
    /// As [`TypedTool::has_bare_list`].
    pub has_bare_list: bool,
    pub presence: Presence,
    pub kind: Type,
    pub doc: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Presence {
    /// `T`.
    Required,
    /// `Option<T>`, where null is the same as absent.
    Optional,
    /// `Option<T>`, where null is a value of `T`.
    Distinct,
}

pub(crate) struct Variant {
    /// The wanted name, or nothing to take it from the type.
    pub name: String,
    pub kind: Type,
    pub hint: Hint,
}

/// What picks a variant before any is tried.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Hint {
    None,
    Tag(String, Vec<String>),
    Status(Vec<u16>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    Any,
    Unit,
    Bool,
    Integer,
    Float,
    String,
    File,
    /// One of the author's own types, with the type that the value would have without it.
    Formatted(usize, Box<Type>),
    Item(usize),
    Wrapped(Wrapper, Box<Type>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Wrapper {
    List,
    Map,
    Nullable,
    Boxed,
}

/// `schemas` holds each tool's input schema, without what the app fills.
pub(crate) fn model(
    lowered: &Lowered,
    selection: &Selection,
    schemas: Vec<Value>,
    formats: &Formats,
) -> Model {
    let mut model = shaper::shape(lowered, selection, schemas, formats);
    merge::inline_aliases(&mut model);
    formats::keep_in_fields(&mut model);
    naming::name_items(&mut model);
    merge::merge_identical(&mut model);
    boxing::add_boxes(&mut model);
    neutral::name_shared_types(&mut model);
    model
}

impl Type {
    pub fn within(self, wrapper: Wrapper) -> Self {
        match (&self, wrapper) {
            (Self::Any | Self::Unit | Self::Wrapped(Wrapper::Nullable, _), Wrapper::Nullable) => {
                self
            }
            _ => Self::Wrapped(wrapper, Box::new(self)),
        }
    }

    /// The type inside every wrapper.
    pub fn core(&self) -> &Self {
        if let Self::Wrapped(_, inner) = self {
            inner.core()
        } else {
            self
        }
    }

    fn core_mut(&mut self) -> &mut Self {
        if let Self::Wrapped(_, inner) = self {
            inner.core_mut()
        } else {
            self
        }
    }

    fn item(&self) -> Option<usize> {
        if let Self::Item(index) = self.core() {
            Some(*index)
        } else {
            None
        }
    }
}

impl Shape {
    fn types_mut(&mut self) -> Vec<&mut Type> {
        match self {
            Self::Struct { fields, rest } => fields
                .iter_mut()
                .map(|field| &mut field.kind)
                .chain(rest)
                .collect(),
            Self::Union(variants) => variants
                .iter_mut()
                .map(|variant| &mut variant.kind)
                .collect(),
            Self::Alias(kind) => vec![kind],
            Self::Enum(_) => Vec::new(),
        }
    }
}

impl TypedTool {
    fn types_mut(&mut self) -> impl Iterator<Item = &mut Type> {
        let error = self.error.as_mut().map(|(kind, _)| kind);
        [&mut self.output].into_iter().chain(error)
    }
}

impl Model {
    fn types_mut(&mut self) -> impl Iterator<Item = &mut Type> {
        let inside = self
            .items
            .iter_mut()
            .flat_map(|item| item.shape.types_mut());
        inside.chain(self.tools.iter_mut().flat_map(TypedTool::types_mut))
    }
}
