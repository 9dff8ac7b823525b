//! What `input!` expands to. A struct gets one small function for it, as a builder that checks its required fields
//! would double the build time of every generated crate.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::marker::PhantomData;
use std::ops::Deref;

use serde_json::Value;

use crate::File;

/// A generated struct that requests hold.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no generated input, so it cannot be written by its fields"
)]
pub trait Named: Sized + 'static {
    /// A tree of pairs of [`Needs`].
    type Required;
    /// The struct with only its required fields.
    fn start(given: &mut Given<Self>) -> Self;
}

/// A required field. `Name` is there only to be shown in the compiler's message.
pub struct Needs<const ID: u64, Name>(PhantomData<Name>);

/// The fields that are given and not yet in their struct.
pub struct Given<T>(Vec<(u64, Box<dyn Field<T>>)>);

/// A value, and its place in a `T`.
trait Field<T>: Send {
    fn into_value(self: Box<Self>) -> Box<dyn Any>;
    fn put(self: Box<Self>, into: &mut T);
}

impl<T, F: Send + 'static> Field<T> for (Place<T, F>, F) {
    fn into_value(self: Box<Self>) -> Box<dyn Any> {
        Box::new(self.1)
    }

    fn put(self: Box<Self>, into: &mut T) {
        *(self.0)(into) = self.1;
    }
}

type Place<T, F> = fn(&mut T) -> &mut F;

impl<T> Given<T> {
    pub fn take<F: 'static>(&mut self, id: u64) -> F {
        let at = self.0.iter().position(|(known, _)| *known == id);
        let value = at.and_then(|at| self.0.swap_remove(at).1.into_value().downcast().ok());
        *value.expect("`Draft::finish` compiles only with every required field")
    }
}

/// A struct whose fields are being given. `Set` lists those so far.
pub struct Draft<T, Set>(Given<T>, PhantomData<fn() -> Set>);

pub struct With<const ID: u64, Earlier>(PhantomData<Earlier>);

impl<T: Named, Set> Draft<T, Set> {
    pub fn field<F>(&self, place: Place<T, F>) -> (Place<T, F>, Slot<F>) {
        (place, Slot::NEW)
    }

    pub fn set<const ID: u64, F: Send + 'static>(
        mut self,
        place: Place<T, F>,
        value: F,
    ) -> Draft<T, With<ID, Set>> {
        self.0.0.push((ID, Box::new((place, value))));
        Draft(self.0, PhantomData)
    }

    pub fn finish<Places>(mut self) -> T
    where
        T::Required: AllIn<Set, Places>,
    {
        let mut made = T::start(&mut self.0);
        self.0
            .0
            .into_iter()
            .for_each(|(_, field)| field.put(&mut made));
        made
    }
}

/// The compiler infers `Places`, which keeps the implementations apart.
pub trait AllIn<Set, Places> {}

impl<Set> AllIn<Set, ()> for () {}
impl<const ID: u64, Name, Set: Has<ID, Name, Place>, Place> AllIn<Set, Place> for Needs<ID, Name> {}
impl<A: AllIn<Set, P>, B: AllIn<Set, Q>, Set, P, Q> AllIn<Set, (P, Q)> for (A, B) {}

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

/// Says what type a value has to become. It derefs to what is inside an `Option` or a `Box`.
pub struct Slot<F>(PhantomData<fn() -> F>);

impl<F> Slot<F> {
    pub const NEW: Self = Self(PhantomData);

    pub fn take<V, How>(&self, value: V) -> F
    where
        F: Takes<V, How>,
    {
        F::take(value)
    }

    pub fn maybe<V, How>(&self, value: Option<V>) -> F
    where
        F: Optional<Inner: Takes<V, How>>,
    {
        F::of(value.map(Takes::take))
    }

    pub fn list<const N: usize>(&self, items: [F; N]) -> Items<F> {
        Items(items.into())
    }
}

impl<T: Named> Slot<T> {
    pub fn draft(&self) -> Draft<T, ()> {
        Draft(Given(Vec::new()), PhantomData)
    }
}

impl<T> Slot<Vec<T>> {
    pub fn item(&self) -> Slot<T> {
        Slot::NEW
    }
}

impl Slot<Value> {
    pub fn null(&self) -> Value {
        Value::Null
    }
}

impl<T> Slot<Option<T>> {
    /// An optional field that can hold null gets it, and any other is `None`.
    pub fn null(&self) -> Option<T>
    where
        T: super::wire::Wire,
    {
        super::wire::null()
    }
}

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
        impl<T: 'static> Deref for Slot<$wrapper<T>> {
            type Target = Slot<T>;

            fn deref(&self) -> &Slot<T> {
                &Slot::NEW
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T: Takes<V, How>, V, How> Takes<V, Inside<How>> for $wrapper<T> {
            fn take(value: V) -> Self {
                T::take(value).into()
            }
        }
    )*};
}

looks_inside!(Option, Box);

/// The conversion of a given value to a field's type. The compiler infers `How`, which keeps the implementations apart.
#[diagnostic::on_unimplemented(
    message = "a field of type `{Self}` cannot take `{V}`",
    note = "a field takes what converts into it without loss, and an enum takes one of its variants",
    note = "an optional field takes a value without `Some`, or an `Option` as `field?: option`"
)]
pub trait Takes<V, How> {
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

/// An iterator or a collection. An `Option` or a `Result` iterates too, and would turn a slip into an empty list.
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

pub struct Converted;
pub struct Whole;
pub struct Inside<How>(PhantomData<How>);
pub struct Each<How>(PhantomData<How>);
/// A list that is written out, whose items have their type already.
pub struct Items<T>(Vec<T>);

#[diagnostic::do_not_recommend]
impl<F: Plain, V: Into<F>> Takes<V, Converted> for F {
    fn take(value: V) -> Self {
        value.into()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Named> Takes<T, Whole> for T {
    fn take(value: T) -> Self {
        value
    }
}

#[diagnostic::do_not_recommend]
impl<T> Takes<Items<T>, Whole> for Vec<T> {
    fn take(items: Items<T>) -> Self {
        items.0
    }
}

#[diagnostic::do_not_recommend]
impl<T: Takes<V::Item, How>, V: Several<Kind>, Kind, How> Takes<V, Each<(Kind, How)>> for Vec<T> {
    fn take(items: V) -> Self {
        items.into_iter().map(T::take).collect()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Takes<V, How>, K: Into<String>, V, Pairs: Several<Kind, Item = (K, V)>, Kind, How>
    Takes<Pairs, Each<(Kind, How)>> for BTreeMap<String, T>
{
    fn take(pairs: Pairs) -> Self {
        pairs
            .into_iter()
            .map(|(key, value)| (key.into(), T::take(value)))
            .collect()
    }
}
