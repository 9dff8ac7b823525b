//! A call that has passed every step before sending, and the one place from which it is sent.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use toolwire_spec::inputs::InputPath;

use super::{Call, ResolvedConnection, Sent};
use crate::auth::Credential;
use crate::base::{Reply, Resumption, Uploads};
use crate::catalog::{Entry, Listing, View};
use crate::{Context, Error};

/// What stays the same for every page of a call.
#[derive(Clone)]
pub(crate) struct PreparedCall {
    pub connection: Arc<ResolvedConnection>,
    pub listing: Listing,
    pub tool: Arc<Entry>,
    pub view: Arc<View>,
    pub context: Context,
    /// The context for the call's own headers, which may see the approver.
    pub with_approver: Context,
    /// The places in the input that the app has filled.
    pub provided: Vec<InputPath>,
    /// How long the call may take.
    pub limit: Duration,
    pub resumption: Resumption,
}

/// What differs from one page to the next. [`Call`] describes each field.
pub(crate) struct Dispatch<'a> {
    pub input: &'a Value,
    pub linked_query: &'a [String],
    pub page: Option<usize>,
    pub credential: Credential,
    pub uploads: &'a Uploads,
    pub streams: bool,
    pub deadline: Instant,
    pub is_approved: bool,
}

impl PreparedCall {
    /// Sends the call, and gives its reply with nothing masked yet.
    ///
    /// `claim` is awaited when nothing is left to do but sending. If it fails, nothing is sent.
    pub async fn send<E: From<Error>>(
        &self,
        dispatch: Dispatch<'_>,
        sent: &Sent,
        claim: impl Future<Output = Result<(), E>>,
    ) -> Result<Reply, E> {
        let connection = &*self.connection;
        let _permit = connection
            .throttle
            .permit(connection, &self.context, &dispatch.credential)
            .await;
        let provided: Vec<&[String]> = self.provided.iter().map(Vec::as_slice).collect();
        let call = Call {
            connection,
            listing: &self.listing,
            tool: &self.tool,
            context: &self.context,
            with_approver: &self.with_approver,
            input: dispatch.input,
            provided: &provided,
            linked_query: dispatch.linked_query,
            page: dispatch.page,
            credential: dispatch.credential,
            middleware: None,
            uploads: dispatch.uploads,
            streams: dispatch.streams,
            deadline: dispatch.deadline,
            is_approved: dispatch.is_approved,
            sent,
            resumption: self.resumption.clone(),
        };
        let sending = connection.backend.prepare(call).await?;
        claim.await?;
        Ok(sending.await?)
    }
}
