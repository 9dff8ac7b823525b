//! An interactive authorizer whose grants a test can see and change.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use toolwire::auth::{Attempt, Authorizer, Callback, Challenge};
use toolwire::{Auth, Context, Error, Outcome, Pause, Registry, Result, Token, async_trait};
use url::Url;

use crate::browser::page_of;

pub const RESUME: &str = "a-resume-value";

/// Its page is the callback itself, and the callback's `code` becomes the user's token.
#[derive(Clone, Default)]
pub struct Portal(Arc<Mutex<HashMap<String, String>>>);

impl Portal {
    pub fn auth(&self) -> Auth {
        Auth::interactive("portal", self.clone())
    }

    pub fn grant(&self, user: &str, token: &str) {
        self.0
            .lock()
            .unwrap()
            .insert(user.to_owned(), token.to_owned());
    }
}

fn user(context: &Context) -> &str {
    context.user().unwrap().id()
}

#[async_trait]
impl Authorizer for Portal {
    async fn token(&self, context: &Context) -> Result<Token> {
        self.0
            .lock()
            .unwrap()
            .get(user(context))
            .map(Token::new)
            .ok_or_else(Error::authorization_required)
    }

    async fn start(&self, _: &Context, attempt: &Attempt) -> Result<Challenge> {
        Ok(Challenge::new(attempt.callback_url()?)
            .with_user_code("ABCD")
            .with_resume(RESUME))
    }

    async fn complete(&self, context: &Context, callback: &Callback) -> Result<Token> {
        assert_eq!(callback.resume(), RESUME);
        self.grant(
            user(context),
            callback
                .parameter("code")
                .ok_or(Error::authorization_failed("no_code", true))?,
        );
        self.token(context).await
    }

    async fn evict(&self, context: &Context, _: &Token) -> Result<()> {
        self.0.lock().unwrap().remove(user(context));
        Ok(())
    }

    async fn revoke(&self, context: &Context) -> Result<()> {
        self.0.lock().unwrap().remove(user(context));
        Ok(())
    }
}

/// The pause's state, with one more parameter.
pub fn parameters(
    pause: &Pause,
    name: &str,
    value: &str,
) -> std::collections::BTreeMap<String, String> {
    let page = Url::parse(&page_of(pause)).unwrap();
    page.query_pairs()
        .into_owned()
        .chain([(name.to_owned(), value.to_owned())])
        .collect()
}

/// Delivers a callback with this parameter, and resumes the call.
pub async fn come_back(registry: &Registry, pause: &Pause, name: &str, value: &str) -> Outcome {
    let pause = registry
        .callback(parameters(pause, name, value), pause.requester.as_ref())
        .await
        .unwrap();
    registry.session_of(&pause).resume(&pause.id).await.unwrap()
}
