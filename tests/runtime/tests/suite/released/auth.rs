//! Credentials, OAuth and sign-in.

use super::*;

traits! {
    Attempt: Plain, Clone, Serde;
    Callback: Plain, Clone, Serde;
    Challenge: Plain, Clone, Default, PartialEq, Serde;
    Connect: Shared, Clone, Authorizer;
    McpOAuth: Plain, Clone, Default, Authorizer;
    OAuth: Plain, Clone, Authorizer;
    Token: Plain, Clone;
    Auth: Shared, Clone;
    Secret: Plain, Clone;
    Arc<dyn Authorizer>: Send, Sync;
    SigningKey: Plain, Clone;
}

fields! {
    Challenge { url: Option<String>, user_code: Option<String>, instructions: Option<String>,
        display_name: Option<String>, polled: bool }
}

conversions! {
    Token: String, &str;
}

functions! {
    Attempt;
    fn state(this: &Attempt) -> &str;
    fn redirect_uri(this: &Attempt) -> Result<&str>;
    fn callback_url(this: &Attempt) -> Result<String>;
}

functions! {
    Callback;
    fn parameter(this: &'a Callback, name: &str) -> Option<&'a str>;
    fn resume(this: &Callback) -> &Value;
    fn attempt(this: &Callback) -> &Attempt;
}

functions! {
    Challenge;
    fn new(url: impl Into<String>) -> Challenge;
    fn with_user_code(this: Challenge, code: impl Into<String>) -> Challenge;
    fn with_instructions(this: Challenge, instructions: impl Into<String>) -> Challenge;
    fn with_display_name(this: Challenge, name: impl Into<String>) -> Challenge;
    fn with_resume(this: Challenge, resume: impl Into<Value>) -> Challenge;
    fn expires_in(this: Challenge, life: Duration) -> Challenge;
    fn polled(this: Challenge) -> Challenge;
}

functions! {
    Connect;
    fn new(uid: impl Into<String>) -> Connect;
    fn scopes(this: Connect, scopes: impl IntoIterator<Item = impl Into<String>>) -> Connect;
    fn installation_id(this: Connect, id: impl Into<String>) -> Connect;
    fn base_url(this: Connect, url: impl Into<String>) -> Connect;
    fn vercel_token<Form>(this: Connect, token: impl Setting<Token, Form>) -> Connect;
    fn grants_without_tenant<Form>(this: Connect, allowed: impl Setting<bool, Form>) -> Connect;
    fn vercel_token_file(this: Connect, path: impl Into<PathBuf>) -> Connect;
}

functions! {
    McpOAuth;
    fn new() -> McpOAuth;
    fn client_credentials(client_id: impl Into<String>, client_secret: Secret) -> McpOAuth;
    fn client(this: McpOAuth, id: impl Into<String>, secret: Option<Secret>) -> McpOAuth;
    fn client_name(this: McpOAuth, name: impl Into<String>) -> McpOAuth;
    fn client_metadata_url(this: McpOAuth, url: impl Into<String>) -> McpOAuth;
    fn scopes(this: McpOAuth, scopes: impl IntoIterator<Item = impl Into<String>>) -> McpOAuth;
    fn client_credentials_with_key(client_id: impl Into<String>, key: SigningKey) -> McpOAuth;
    fn offline_access(this: McpOAuth) -> McpOAuth;
    fn accept_issuer(this: McpOAuth, issuer: impl Into<String>) -> McpOAuth;
    fn application_type(this: McpOAuth, kind: impl Into<String>) -> McpOAuth;
    fn parameter(this: McpOAuth, name: impl Into<String>, value: impl Into<String>) -> McpOAuth;
}

functions! {
    OAuth;
    fn authorization_code(client_id: impl Into<String>, authorization_url: impl Into<String>,
        token_url: impl Into<String>) -> OAuth;
    fn device_code(client_id: impl Into<String>, device_url: impl Into<String>,
        token_url: impl Into<String>) -> OAuth;
    fn client_credentials(client_id: impl Into<String>, client_secret: Secret,
        token_url: impl Into<String>) -> OAuth;
    fn client_secret(this: OAuth, secret: Secret) -> OAuth;
    fn secret_in_body(this: OAuth) -> OAuth;
    fn scopes(this: OAuth, scopes: impl IntoIterator<Item = impl Into<String>>) -> OAuth;
    fn parameter(this: OAuth, name: impl Into<String>, value: impl Into<String>) -> OAuth;
    fn revocation_url(this: OAuth, url: impl Into<String>) -> OAuth;
    fn client_credentials_with_key(client_id: impl Into<String>, key: SigningKey,
        token_url: impl Into<String>) -> OAuth;
    fn jwt_bearer(issuer: impl Into<String>, key: SigningKey, token_url: impl Into<String>)
        -> OAuth;
    fn github_app(client_id: impl Into<String>, key: SigningKey, token_url: impl Into<String>)
        -> OAuth;
    fn client_key(this: OAuth, key: SigningKey) -> OAuth;
    fn claim(this: OAuth, name: impl Into<String>, value: impl Into<Value>) -> OAuth;
    fn json_requests(this: OAuth) -> OAuth;
    fn refresh_url(this: OAuth, url: impl Into<String>) -> OAuth;
    fn without_pkce(this: OAuth) -> OAuth;
}

functions! {
    Token;
    fn new(token: impl Into<String>) -> Token;
    fn expires_at(this: Token, time: SystemTime) -> Token;
    fn expires_in(this: Token, life: Duration) -> Token;
    fn expose(this: &Token) -> &str;
    fn member(this: &'a Token, name: &str) -> Option<&'a Value>;
}

functions! {
    Auth;
    fn none() -> Auth;
    fn env(variable: impl Into<String>) -> Auth;
    fn token<Form, S>(token: S) -> Auth where [S: Setting<Token, Form> + 'static];
    fn interactive(id: &str, authorizer: impl Authorizer) -> Auth;
    fn connect(connector: impl Into<Connect>) -> Auth;
    fn oauth(oauth: OAuth) -> Auth;
    fn mcp_oauth() -> Auth;
    fn mcp_oauth_with(settings: McpOAuth) -> Auth;
    fn for_user(this: Auth) -> Auth;
    fn for_app(this: Auth) -> Auth;
    fn bearer(this: Auth) -> Auth;
    fn basic(this: Auth) -> Auth;
    fn in_header(this: Auth, name: impl Into<String>) -> Auth;
    fn in_query(this: Auth, name: impl Into<String>) -> Auth;
    fn in_cookie(this: Auth, name: impl Into<String>) -> Auth;
    fn display_name(this: Auth, name: impl Into<String>) -> Auth;
    fn instructions(this: Auth, instructions: impl Into<String>) -> Auth;
    fn prefix(this: Auth, prefix: impl Into<String>) -> Auth;
}

functions! {
    Secret;
    fn new(value: impl Into<String>) -> Secret;
    fn env(variable: impl Into<String>) -> Secret;
    fn file(path: impl Into<PathBuf>) -> Secret;
}

functions! {
    SigningKey;
    fn pem(pem: Secret) -> SigningKey;
    fn id(this: SigningKey, id: impl Into<String>) -> SigningKey;
}
