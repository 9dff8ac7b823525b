//! A setting that is a constant or a function of the call's context.

use std::any::type_name;
use std::future::ready;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use crate::{Context, Result};

type Function<T> = Arc<dyn Fn(Context) -> BoxFuture<'static, Result<T>> + Send + Sync>;

#[derive(Clone)]
pub enum Source<T> {
    Constant(T),
    Function(Function<T>),
}

impl<T: Clone> Source<T> {
    pub(crate) async fn get(&self, context: &Context) -> Result<T> {
        match self {
            Self::Constant(value) => Ok(value.clone()),
            Self::Function(function) => function(context.clone()).await,
        }
    }

    pub(crate) fn constant(&self) -> Option<&T> {
        if let Self::Constant(value) = self {
            Some(value)
        } else {
            None
        }
    }
}

/// A constant, or a plain or async function of the [`Context`], that gives a `T` or a [`Result`] of one.
///
/// Anything that converts into `T` will do. Outside the attributes, a closure has to name its parameter's type:
/// `|context: Context| ..`. `Form` only tells the five cases apart, and is always inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot give a `{T}`",
    label = "expected a constant, or a plain or async function of `toolwire::Context`",
    note = "a function takes the `Context` by value, and returns the value or a `toolwire::Result` of it"
)]
pub trait Setting<T, Form> {
    #[doc(hidden)]
    fn into_source(self) -> Source<T>;

    /// The name of the type that is converted into a `T`.
    #[doc(hidden)]
    fn value_type(&self) -> &'static str;
}

pub struct Constant;
pub struct Plain<V>(V);
pub struct Fallible<V>(V);
pub struct Async<V>(V);
pub struct AsyncFallible<V>(V);

impl<T, V: Into<T>> Setting<T, Constant> for V {
    fn into_source(self) -> Source<T> {
        Source::Constant(self.into())
    }

    fn value_type(&self) -> &'static str {
        type_name::<V>()
    }
}

impl<T: Send + 'static, V: Into<T>, F: Fn(Context) -> V + Send + Sync + 'static>
    Setting<T, Plain<V>> for F
{
    fn into_source(self) -> Source<T> {
        Source::Function(Arc::new(move |context| {
            ready(Ok(self(context).into())).boxed()
        }))
    }

    fn value_type(&self) -> &'static str {
        type_name::<V>()
    }
}

impl<T: Send + 'static, V: Into<T>, F: Fn(Context) -> Result<V> + Send + Sync + 'static>
    Setting<T, Fallible<V>> for F
{
    fn into_source(self) -> Source<T> {
        Source::Function(Arc::new(move |context| {
            ready(self(context).map(Into::into)).boxed()
        }))
    }

    fn value_type(&self) -> &'static str {
        type_name::<V>()
    }
}

impl<T: 'static, V: Into<T>, F, Later> Setting<T, Async<V>> for F
where
    F: Fn(Context) -> Later + Send + Sync + 'static,
    Later: Future<Output = V> + Send + 'static,
{
    fn into_source(self) -> Source<T> {
        Source::Function(Arc::new(move |context| {
            self(context).map(|value| Ok(value.into())).boxed()
        }))
    }

    fn value_type(&self) -> &'static str {
        type_name::<V>()
    }
}

impl<T: 'static, V: Into<T>, F, Later> Setting<T, AsyncFallible<V>> for F
where
    F: Fn(Context) -> Later + Send + Sync + 'static,
    Later: Future<Output = Result<V>> + Send + 'static,
{
    fn into_source(self) -> Source<T> {
        Source::Function(Arc::new(move |context| {
            self(context).map(|value| value.map(Into::into)).boxed()
        }))
    }

    fn value_type(&self) -> &'static str {
        type_name::<V>()
    }
}
