//! A context that a test makes by hand.

use std::sync::Arc;

use serde_json::Value;
use toolwire_spec::names::SEPARATOR;

use crate::context::{Account, Annotations};
use crate::transport::UrlPolicy;
use crate::{Context, Principal, Registry, Result};

/// Makes a [`Context`], to test a policy or another of the app's functions by itself.
///
/// ```
/// use toolwire::{Context, json};
///
/// let context = Context::builder().tenant("acme").tool("shop__refund").input(json!({ "cents": 500 })).build()?;
/// assert_eq!((context.connection(), context.tool()), ("shop", "refund"));
/// # Ok::<(), toolwire::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ContextBuilder {
    registry: Option<Registry>,
    session_id: String,
    tenant: String,
    user: Option<Principal>,
    approver: Option<Principal>,
    call_id: String,
    tool: String,
    input: Value,
    annotations: Value,
    output: Value,
}

impl Context {
    /// A builder for a context, for tests.
    ///
    /// It needs the `testing` feature.
    pub fn builder() -> ContextBuilder {
        ContextBuilder {
            registry: None,
            session_id: "test".to_owned(),
            tenant: String::new(),
            user: None,
            approver: None,
            call_id: String::new(),
            tool: String::new(),
            input: Value::Null,
            annotations: Value::Null,
            output: Value::Null,
        }
    }
}

impl ContextBuilder {
    /// The registry whose store and tools the context reaches. The default is an empty one.
    pub fn registry(self, registry: &Registry) -> Self {
        Self {
            registry: Some(registry.clone()),
            ..self
        }
    }

    /// The session's id. The default is `test`.
    pub fn session_id(self, id: impl Into<String>) -> Self {
        Self {
            session_id: id.into(),
            ..self
        }
    }

    /// The tenant.
    pub fn tenant(self, tenant: impl Into<String>) -> Self {
        Self {
            tenant: tenant.into(),
            ..self
        }
    }

    /// The user.
    pub fn user(self, user: impl Into<Principal>) -> Self {
        Self {
            user: Some(user.into()),
            ..self
        }
    }

    /// The person who approves or answers the call.
    pub fn approver(self, approver: impl Into<Principal>) -> Self {
        Self {
            approver: Some(approver.into()),
            ..self
        }
    }

    /// The call's id.
    pub fn call_id(self, id: impl Into<String>) -> Self {
        Self {
            call_id: id.into(),
            ..self
        }
    }

    /// The tool's qualified name, which also names the connection.
    pub fn tool(self, qualified: impl Into<String>) -> Self {
        Self {
            tool: qualified.into(),
            ..self
        }
    }

    /// The call's input. It is not validated.
    pub fn input(self, input: Value) -> Self {
        Self { input, ..self }
    }

    /// The tool's MCP annotations, such as `readOnlyHint`.
    pub fn annotations(self, annotations: Value) -> Self {
        Self {
            annotations,
            ..self
        }
    }

    /// The result, for a `to_model_output` or `refused_token` function.
    pub fn output(self, output: Value) -> Self {
        Self { output, ..self }
    }

    /// The context.
    pub fn build(self) -> Result<Context> {
        let registry = match self.registry {
            Some(registry) => registry,
            None => Registry::builder().build()?,
        };
        let mut session = registry.session(self.session_id).tenant(self.tenant);
        if let Some(user) = self.user {
            session = session.user(user);
        }
        let name = self
            .tool
            .split_once(SEPARATOR)
            .map_or("", |(connection, _)| connection)
            .to_owned();
        let account = Account {
            name,
            url_policy: UrlPolicy::Secure,
            endpoint: None,
            place: Default::default(),
            instance_key: Default::default(),
            auth_id: Default::default(),
        };
        let mut context = session
            .context()
            .for_call(self.call_id, self.tool)
            .on(&Arc::new(account));
        context.set_input(Annotations::Stored(self.annotations), self.input);
        let context = context.with_output(self.output.into());
        match &self.approver {
            Some(approver) => Ok(context.approved_by(Some(approver))),
            None => Ok(context),
        }
    }
}
