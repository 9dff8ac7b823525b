//! Every trait, as a program implements or uses it. None can gain a method that has no default.

use super::*;

/// Implements only what it has to.
struct Least;
/// Also replaces the methods that have a default.
struct Most;

#[async_trait]
impl Authorizer for Least {
    async fn token(&self, context: &Context) -> Result<Token> {
        Most.token(context).await
    }

    async fn start(&self, context: &Context, attempt: &Attempt) -> Result<Challenge> {
        Most.start(context, attempt).await
    }

    async fn complete(&self, context: &Context, callback: &Callback) -> Result<Token> {
        Most.complete(context, callback).await
    }
}

#[async_trait]
impl Authorizer for Most {
    async fn token(&self, _: &Context) -> Result<Token> {
        Err(Error::authorization_required())
    }

    async fn start(&self, _: &Context, attempt: &Attempt) -> Result<Challenge> {
        attempt.callback_url().map(Challenge::new)
    }

    async fn complete(&self, context: &Context, _: &Callback) -> Result<Token> {
        self.token(context).await
    }

    async fn evict(&self, context: &Context, rejected: &Token) -> Result<()> {
        Least.evict(context, rejected).await
    }

    async fn revoke(&self, context: &Context) -> Result<()> {
        Least.revoke(context).await
    }
}

#[async_trait]
impl Judge for Least {
    async fn is_clear(&self, _: &Context) -> Result<bool> {
        Ok(false)
    }
}

struct Wrapper(Box<dyn Store>);

#[async_trait]
impl Store for Wrapper {
    async fn get(&self, key: &str) -> Result<Option<String>> {
        self.0.get(key).await
    }

    async fn list(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        self.0.list(prefix).await
    }

    async fn swap(&self, key: &str, old: Option<&str>, new: Option<(&str, u64)>) -> Result<bool> {
        self.0.swap(key, old, new).await
    }

    async fn prune(&self, now: u64) -> Result<()> {
        self.0.prune(now).await
    }
}

/// A store may also replace the method that has a default.
struct Indexed(Wrapper);

#[async_trait]
impl Store for Indexed {
    async fn get(&self, key: &str) -> Result<Option<String>> {
        self.0.get(key).await
    }

    async fn list(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        self.0.list(prefix).await
    }

    async fn list_after(
        &self,
        prefix: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<(String, String)>> {
        self.0.list_after(prefix, after, limit).await
    }

    async fn swap(&self, key: &str, old: Option<&str>, new: Option<(&str, u64)>) -> Result<bool> {
        self.0.swap(key, old, new).await
    }

    async fn prune(&self, now: u64) -> Result<()> {
        self.0.prune(now).await
    }
}

fn shared_as_object(store: Arc<dyn Store>) -> impl Store {
    store
}

fn shared(store: Arc<impl Store>) -> impl Store {
    store
}

fn tool<T: Tool>(output: T::Output) -> (&'static str, T::Output) {
    (T::NAME, output)
}

/// The five forms of a setting.
fn settings(value: impl Into<String> + Clone + Send + Sync + 'static) {
    fn takes<Form>(_: impl Setting<String, Form>) {}
    takes::<_>("a constant");
    takes(move |_: Context| value.clone());
    takes(|_: Context| Result::<&str>::Ok("fallible"));
    takes(|_: Context| async { "async" });
    takes(|_: Context| async { Result::<&str>::Ok("both") });
}
