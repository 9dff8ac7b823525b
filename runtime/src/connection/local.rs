//! Tools that are the app's own functions.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toolwire_spec::definition::Labels;
use toolwire_spec::names;

use super::{Connection, Kind};
use crate::catalog::Catalog;
use crate::context::{Setting, Source};
use crate::{Approval, Context, Error, ModelOutput, Result};

pub(crate) type Run =
    Arc<dyn Fn(Context, Value) -> BoxFuture<'static, Result<Value>> + Send + Sync>;

/// One of the app's own functions as a tool. `#[toolwire::tool]` expands to this builder.
#[must_use]
#[derive(Clone)]
pub struct LocalTool {
    pub(crate) name: String,
    /// The tool as an MCP server would list it.
    listed: Value,
    run: Run,
    approval: Option<Source<Approval>>,
    to_model_output: Option<Source<ModelOutput>>,
    timeout: Option<Duration>,
    labels: Labels,
}

impl LocalTool {
    /// A tool whose input schema is that of `Input`, which should be a struct.
    pub fn new<Input, Output, Later>(
        name: impl Into<String>,
        description: impl Into<String>,
        function: impl Fn(Context, Input) -> Later + Send + Sync + 'static,
    ) -> Self
    where
        Input: DeserializeOwned + JsonSchema,
        Output: Serialize,
        Later: Future<Output = Result<Output>> + Send + 'static,
    {
        let run: Run = Arc::new(move |context, input| {
            let input = serde_json::from_value(input)
                .map_err(|error| Error::invalid(format!("the input does not fit: {error}")));
            let later = input.map(|input| function(context, input));
            Box::pin(async move { Ok(serde_json::to_value(later?.await?)?) })
        });
        let name = name.into();
        let mut schema = schemars::schema_for!(Input);
        schema.remove("title");
        schema.remove("description");
        let listed =
            json!({ "name": name, "description": description.into(), "inputSchema": schema });
        Self {
            name,
            listed,
            run,
            approval: None,
            to_model_output: None,
            timeout: None,
            labels: Labels::default(),
        }
    }

    /// Says which calls need a person's approval.
    pub fn approval<Form>(mut self, approval: impl Setting<Approval, Form>) -> Self {
        self.approval = Some(approval.into_source());
        self
    }

    /// Changes what the model gets of a result.
    pub fn to_model_output<Form>(mut self, shape: impl Setting<ModelOutput, Form>) -> Self {
        self.to_model_output = Some(shape.into_source());
        self
    }

    /// How long a call may take.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Says that the tool changes nothing, so that [`Approval::writes`] lets it run.
    pub fn read_only(mut self, read_only: bool) -> Self {
        self.listed["annotations"]["readOnlyHint"] = read_only.into();
        self
    }

    /// Says that the tool may delete something, or do what cannot be undone.
    pub fn destructive(mut self, destructive: bool) -> Self {
        self.listed["annotations"]["destructiveHint"] = destructive.into();
        self
    }

    /// As [`Connection::content`].
    pub fn content(mut self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.labels
            .content
            .extend(paths.into_iter().map(Into::into));
        self
    }

    /// As [`Connection::trusted`].
    pub fn trusted(mut self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.labels
            .trusted
            .extend(paths.into_iter().map(Into::into));
        self
    }

    /// Each local tool is a nameless connection with one tool, so that it takes the same path as any other.
    pub(crate) fn into_connection(self) -> Result<Connection> {
        let Self {
            name,
            listed,
            run,
            approval,
            to_model_output,
            timeout,
            labels,
        } = self;
        names::check_tool(&name).map_err(Error::configuration)?;
        let about_it = |message| Error::configuration(format!("the tool `{name}`: {message}"));
        if listed["annotations"]["readOnlyHint"] == true
            && listed["annotations"]["destructiveHint"] == true
        {
            return Err(about_it(
                "it cannot be both `read_only` and `destructive`".to_owned(),
            ));
        }
        let schema = &listed["inputSchema"];
        for label in &labels.content {
            toolwire_spec::labels::check_content(label, [schema], schema).map_err(about_it)?;
        }
        let kind = Kind::Local(Catalog::of_listed(&json!([listed]), ""), run);
        Ok(Connection {
            approval,
            to_model_output,
            timeout,
            labels,
            ..Connection::of(kind).description("A local tool.")
        })
    }
}

impl fmt::Debug for LocalTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalTool")
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}
