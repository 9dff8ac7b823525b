//! Middleware, and signing for AWS.

use super::*;

traits! {
    AwsCredentials: Plain, Clone;
    AwsSigV4: Shared, Clone, Middleware;
    Next: Shared;
    middleware::Request: Shared;
    Arc<dyn Middleware>: Send, Sync;
}

functions! {
    middleware::Request;
    fn method(this: &middleware::Request) -> &reqwest::Method;
    fn url_mut(this: &mut middleware::Request) -> &mut reqwest::Url;
    fn move_to(this: &mut middleware::Request, origin: &str) -> Result<()>;
    fn headers_mut(this: &mut middleware::Request) -> &mut HeaderMap;
    fn set_secret_header(this: &mut middleware::Request, name: &str, value: &str) -> Result<()>;
    fn body(this: &middleware::Request) -> Option<&[u8]>;
    fn set_body(this: &mut middleware::Request, body: impl Into<Bytes>) -> ();
    fn url(this: &middleware::Request) -> &reqwest::Url;
    fn headers(this: &middleware::Request) -> &HeaderMap;
}

functions! {
    AwsCredentials;
    fn new(access_key_id: impl Into<String>, secret_access_key: Secret) -> AwsCredentials;
    fn from_env() -> AwsCredentials;
    fn session_token(this: AwsCredentials, token: Secret) -> AwsCredentials;
}

functions! {
    AwsSigV4;
    fn new<Form>(service: impl Into<String>, region: impl Into<String>,
        credentials: impl Setting<AwsCredentials, Form>) -> AwsSigV4;
}

functions! {
    mod middleware;
    fn respond(status: reqwest::StatusCode, headers: HeaderMap, body: impl Into<reqwest::Body>)
        -> reqwest::Response;
}

functions! {
    Next;
    fn run(this: Next, request: middleware::Request)
        -> impl Future<Output = Result<reqwest::Response>> + Send;
}

struct Passing;

#[async_trait]
impl Middleware for Passing {
    async fn handle(
        &self,
        _: Context,
        request: middleware::Request,
        next: Next,
    ) -> Result<reqwest::Response> {
        next.run(request).await
    }
}

fn from_function<F, Later>(function: F) -> impl Middleware
where
    F: Fn(Context, middleware::Request, Next) -> Later + Send + Sync + 'static,
    Later: Future<Output = Result<reqwest::Response>> + Send,
{
    function
}
