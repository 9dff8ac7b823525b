//! Marks on some of an input's values, in a tree of the input's shape.
//!
//! Verdicts are copied at each level of a walk, so copies share their subtrees.

use std::collections::BTreeMap;
use std::rc::Rc;

/// The marks on one value and on those inside it.
#[derive(Clone)]
pub(super) struct Marks<T>(Option<Rc<Tree<T>>>);

#[derive(Clone)]
struct Tree<T> {
    own: Option<T>,
    /// By the position of the member or item. None of them is empty.
    inner: BTreeMap<usize, Marks<T>>,
}

/// Makes one mark of two that are on the same value.
type Merge<T> = fn(T, T) -> T;

impl<T> Default for Marks<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Copy> Marks<T> {
    /// One mark, on the value itself.
    pub fn of(mark: T) -> Self {
        Self::new(Some(mark), BTreeMap::new())
    }

    fn new(own: Option<T>, inner: BTreeMap<usize, Self>) -> Self {
        if own.is_none() && inner.is_empty() {
            return Self(None);
        }
        Self(Some(Rc::new(Tree { own, inner })))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// The mark on the value itself.
    pub fn own(&self) -> Option<T> {
        self.0.as_ref()?.own
    }

    /// The marks of the member or item at this position, if it has any.
    pub fn at(&self, position: usize) -> Option<&Self> {
        self.0.as_ref()?.inner.get(&position)
    }

    /// Adds other marks for the same value.
    pub fn add(&mut self, other: &Self, merge: Merge<T>) {
        let Some(theirs) = &other.0 else { return };
        let Some(ours) = &mut self.0 else {
            *self = other.clone();
            return;
        };
        if Rc::ptr_eq(ours, theirs) {
            return;
        }
        let ours = Rc::make_mut(ours);
        ours.own = match (ours.own, theirs.own) {
            (Some(one), Some(other)) => Some(merge(one, other)),
            (one, other) => one.or(other),
        };
        for (position, marks) in &theirs.inner {
            ours.inner.entry(*position).or_default().add(marks, merge);
        }
    }

    /// Adds marks for the member or item at this position.
    pub fn add_at(&mut self, position: usize, marks: &Self, merge: Merge<T>) {
        if marks.is_empty() {
            return;
        }
        let tree = self.0.get_or_insert_with(|| {
            Rc::new(Tree {
                own: None,
                inner: BTreeMap::new(),
            })
        });
        Rc::make_mut(tree)
            .inner
            .entry(position)
            .or_default()
            .add(marks, merge);
    }

    /// The marks on the values that both have marked.
    pub fn shared_with(&self, other: &Self, merge: Merge<T>) -> Self {
        let (Some(ours), Some(theirs)) = (&self.0, &other.0) else {
            return Self(None);
        };
        if Rc::ptr_eq(ours, theirs) {
            return self.clone();
        }
        let mut inner = BTreeMap::new();
        for (position, marks) in &ours.inner {
            let Some(their_marks) = theirs.inner.get(position) else {
                continue;
            };
            let shared = marks.shared_with(their_marks, merge);
            if !shared.is_empty() {
                inner.insert(*position, shared);
            }
        }
        let own = ours
            .own
            .zip(theirs.own)
            .map(|(one, other)| merge(one, other));
        Self::new(own, inner)
    }
}
