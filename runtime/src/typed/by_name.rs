//! What `input!` expands to. A struct gets one small function for it, as a builder that checks its required fields
//! would double the build time of every generated crate.
//!
//! `input!` starts a [`Draft`], sets each field through a [`Slot`] that converts the value, and finishes the draft. A
//! field is known by a number made from its name. The draft's type lists the numbers that are set, and `finish` compiles
//! only if that list has every required one.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::marker::PhantomData;
use std::ops::Deref;

use serde_json::Value;

use crate::File;

/// A generated struct that requests hold.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no generated input, so it cannot be written by its fields",
    note = "if its connection has a `typed` key, add the tool's id there"
)]
pub trait Named: Sized + 'static {
    /// The required fields, as nested pairs of [`Needs`].
    type Required;
    /// Tells which of the author's own types its fields can have. Each scope has its own conversions for those, since two
    /// crates or connections may use one type.
    type Scope;
    /// The struct with only its required fields.
    fn start(given: &mut Given<Self>) -> Self;
}

/// A required field. `Name` is there only to be shown in the compiler's message.
pub struct Needs<const ID: u64, Name>(PhantomData<Name>);

/// The fields that are given and not yet in their struct, each with its number.
pub struct Given<T> {
    fields: Vec<(u64, Box<dyn AnyField<T>>)>,
}

/// Gives access to one field of a `T`.
type Accessor<T, F> = fn(&mut T) -> &mut F;

/// A value, and the field of a `T` that it goes into.
struct Field<T, F> {
    accessor: Accessor<T, F>,
    value: F,
}

/// A [`Field`] of any type.
trait AnyField<T>: Send {
    fn into_value(self: Box<Self>) -> Box<dyn Any>;
    fn assign(self: Box<Self>, target: &mut T);
}

impl<T, F: Send + 'static> AnyField<T> for Field<T, F> {
    fn into_value(self: Box<Self>) -> Box<dyn Any> {
        Box::new(self.value)
    }

    fn assign(self: Box<Self>, target: &mut T) {
        *(self.accessor)(target) = self.value;
    }
}

impl<T> Given<T> {
    /// Takes out the value of a required field.
    pub fn take<F: 'static>(&mut self, id: u64) -> F {
        let index = self
            .fields
            .iter()
            .position(|(given, _)| *given == id)
            .expect("`Draft::finish` compiles only with every required field");
        let (_, field) = self.fields.swap_remove(index);
        *field
            .into_value()
            .downcast()
            .expect("`Draft::set` compiles only with the field's own type")
    }
}

/// A struct whose fields are being given. `Set` lists those so far.
pub struct Draft<T, Set> {
    given: Given<T>,
    set: PhantomData<fn() -> Set>,
}

/// A list of field numbers, as a type: `ID`, and then those of `Earlier`. The empty list is `()`.
pub struct With<const ID: u64, Earlier>(PhantomData<Earlier>);

impl<T: Named, Set> Draft<T, Set> {
    /// Lets the compiler infer a field's type from its accessor, before the value is converted to it.
    pub fn field<F>(&self, accessor: Accessor<T, F>) -> (Accessor<T, F>, Slot<F, T::Scope>) {
        (accessor, Slot::NEW)
    }

    pub fn set<const ID: u64, F: Send + 'static>(
        self,
        accessor: Accessor<T, F>,
        value: F,
    ) -> Draft<T, With<ID, Set>> {
        let mut given = self.given;
        given.fields.push((ID, Box::new(Field { accessor, value })));
        Draft {
            given,
            set: PhantomData,
        }
    }

    pub fn finish<Places>(mut self) -> T
    where
        T::Required: AllIn<Set, Places>,
    {
        let mut input = T::start(&mut self.given);
        for (_, optional) in self.given.fields {
            optional.assign(&mut input);
        }
        input
    }
}

/// Every required field in `Self` is in the list `Set`.
/// The compiler infers `Places`, their positions in the list. Without it, the implementations would overlap.
pub trait AllIn<Set, Places> {}

impl<Set> AllIn<Set, ()> for () {}
impl<const ID: u64, Name, Set: Has<ID, Name, Place>, Place> AllIn<Set, Place> for Needs<ID, Name> {}
impl<A: AllIn<Set, P>, B: AllIn<Set, Q>, Set, P, Q> AllIn<Set, (P, Q)> for (A, B) {}

/// The list `Self` has the field `ID`, at the position `Place`.
#[diagnostic::on_unimplemented(
    message = "the required field `{Name}` is missing",
    label = "give `{Name}` here"
)]
pub trait Has<const ID: u64, Name, Place> {}

#[diagnostic::do_not_recommend]
impl<const ID: u64, Name, Earlier> Has<ID, Name, ()> for With<ID, Earlier> {}
#[diagnostic::do_not_recommend]
impl<const ID: u64, const OTHER: u64, Name, Earlier: Has<ID, Name, P>, P> Has<ID, Name, (P,)>
    for With<OTHER, Earlier>
{
}

/// Converts a value to the field's type `F`. It derefs to the slot of what is inside an `Option` or a `Box`.
pub struct Slot<F, Scope = ()>(PhantomData<fn(Scope) -> F>);

impl<F, Scope> Slot<F, Scope> {
    pub const NEW: Self = Self(PhantomData);

    pub fn take<V, How>(&self, value: V) -> F
    where
        F: Takes<V, How, Scope>,
    {
        F::take(value)
    }

    pub fn maybe<V, How>(&self, value: Option<V>) -> F
    where
        F: Optional<Inner: Takes<V, How, Scope>>,
    {
        F::of(value.map(Takes::take))
    }

    pub fn list<const N: usize>(&self, items: [F; N]) -> Items<F> {
        Items(items.into())
    }
}

impl<T: Named, Scope> Slot<T, Scope> {
    pub fn draft(&self) -> Draft<T, ()> {
        Draft {
            given: Given { fields: Vec::new() },
            set: PhantomData,
        }
    }
}

impl<T, Scope> Slot<Vec<T>, Scope> {
    pub fn item(&self) -> Slot<T, Scope> {
        Slot::NEW
    }
}

impl<Scope> Slot<Value, Scope> {
    pub fn null(&self) -> Value {
        Value::Null
    }
}

impl<T, Scope> Slot<Option<T>, Scope> {
    /// An optional field that can hold null gets it, and any other is `None`.
    pub fn null(&self) -> Option<T>
    where
        T: serde::de::DeserializeOwned,
    {
        T::deserialize(&Value::Null).ok()
    }
}

/// The type of a field that `name?: value` may set.
#[diagnostic::on_unimplemented(
    message = "a required field of type `{Self}` cannot be left out with `?:`",
    label = "take the value out of this `Option` first"
)]
pub trait Optional {
    type Inner;
    fn of(value: Option<Self::Inner>) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T> Optional for Option<T> {
    type Inner = T;

    fn of(value: Self) -> Self {
        value
    }
}

macro_rules! looks_inside {
    ($($wrapper:ident),*) => {$(
        impl<T: 'static, Scope: 'static> Deref for Slot<$wrapper<T>, Scope> {
            type Target = Slot<T, Scope>;

            fn deref(&self) -> &Self::Target {
                &Slot::NEW
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T: Takes<V, How, Scope>, V, How, Scope> Takes<V, Inside<How>, Scope> for $wrapper<T> {
            fn take(value: V) -> Self {
                T::take(value).into()
            }
        }
    )*};
}

looks_inside!(Option, Box);

/// The conversion of a given value to a field's type. The compiler infers `How`, without which the
/// implementations would overlap.
#[diagnostic::on_unimplemented(
    message = "a field of type `{Self}` cannot take `{V}`",
    note = "a field takes what converts into it without loss, and an enum takes one of its variants",
    note = "an optional field takes a value without `Some`, or an `Option` as `field?: option`"
)]
pub trait Takes<V, How, Scope> {
    fn take(value: V) -> Self;
}

/// A type that takes whatever converts into it.
pub trait Plain {}

impl Plain for () {}
impl Plain for bool {}
impl Plain for i64 {}
impl Plain for f64 {}
impl Plain for String {}
impl Plain for Value {}
impl Plain for File {}

/// An iterator or a collection. `IntoIterator` is too wide: it would let a `None` or an `Err` become an empty list.
pub trait Several<Kind>: IntoIterator {}

impl<I: Iterator> Several<Converted> for I {}
impl<T> Several<Whole> for &[T] {}
impl<T, const N: usize> Several<Whole> for [T; N] {}
impl<T> Several<Whole> for Vec<T> {}
impl<T> Several<Whole> for VecDeque<T> {}
impl<T> Several<Whole> for BTreeSet<T> {}
impl<T, S> Several<Whole> for HashSet<T, S> {}
impl<K, V> Several<Whole> for BTreeMap<K, V> {}
impl<K, V, S> Several<Whole> for HashMap<K, V, S> {}
impl Several<Whole> for serde_json::Map<String, Value> {}
impl<'a, C: Several<Whole>> Several<Inside<Whole>> for &'a C where &'a C: IntoIterator {}

// The values of `How` and `Kind`.
pub struct Converted;
pub struct Whole;
pub struct Exact;
pub struct Inside<How>(PhantomData<How>);
pub struct Each<How>(PhantomData<How>);

/// A list that is written out, whose items have their type already.
pub struct Items<T>(Vec<T>);

#[diagnostic::do_not_recommend]
impl<F: Plain, V: Into<F>, Scope> Takes<V, Converted, Scope> for F {
    fn take(value: V) -> Self {
        value.into()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Named, Scope> Takes<T, Whole, Scope> for T {
    fn take(value: T) -> Self {
        value
    }
}

#[diagnostic::do_not_recommend]
impl<T, Scope> Takes<Items<T>, Whole, Scope> for Vec<T> {
    fn take(items: Items<T>) -> Self {
        items.0
    }
}

#[diagnostic::do_not_recommend]
impl<T: Takes<V::Item, How, Scope>, V: Several<Kind>, Kind, How, Scope>
    Takes<V, Each<(Kind, How)>, Scope> for Vec<T>
{
    fn take(items: V) -> Self {
        items.into_iter().map(T::take).collect()
    }
}

#[diagnostic::do_not_recommend]
impl<
    T: Takes<V, How, Scope>,
    K: Into<String>,
    V,
    Pairs: Several<Kind, Item = (K, V)>,
    Kind,
    How,
    Scope,
> Takes<Pairs, Each<(Kind, How)>, Scope> for BTreeMap<String, T>
{
    fn take(pairs: Pairs) -> Self {
        pairs
            .into_iter()
            .map(|(key, value)| (key.into(), T::take(value)))
            .collect()
    }
}
