//! rmcp's transport over a link on which all replies come down one stream: stdio, and the older HTTP+SSE.

use std::collections::VecDeque;
use std::time::Duration;

use futures_util::future::BoxFuture;
use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};

use super::failure::{Failure, broken};
use super::incoming::{Incoming, Pending, no_reply, not_discovered};
use crate::Result;

pub(super) type SendMessage =
    Box<dyn Fn(&ClientJsonRpcMessage) -> BoxFuture<'static, Result<(), Failure>> + Send>;
/// An error ends the link, and says why.
pub(super) type Received = mpsc::Receiver<Result<Incoming>>;

pub(super) struct Duplex {
    send: Option<SendMessage>,
    received: Received,
    pending: Pending,
    ready: VecDeque<ServerJsonRpcMessage>,
    patience: Duration,
    /// The open `server/discover`, and when to give it up.
    probe: Option<(RequestId, Instant)>,
    has_ended: bool,
}

impl Duplex {
    /// `patience` is how long to wait for an answer to `server/discover`.
    pub fn new(send: SendMessage, received: Received, patience: Duration) -> Self {
        let (pending, ready) = Default::default();
        Self {
            send: Some(send),
            received,
            pending,
            ready,
            patience,
            probe: None,
            has_ended: false,
        }
    }
}

impl Transport<RoleClient> for Duplex {
    type Error = Failure;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Failure>> + Send + 'static {
        self.pending.sent(&message);
        if let JsonRpcMessage::Request(request) = &message
            && let ClientRequest::DiscoverRequest(_) = request.request
        {
            self.probe = Some((request.id.clone(), Instant::now() + self.patience));
        }
        let sent = self.send.as_ref().map(|send| send(&message));
        async move {
            sent.ok_or_else(|| Failure::Unreached(broken("it has been closed")))?
                .await
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        while self.ready.is_empty() && !self.has_ended {
            let probe_ends = self.probe.as_ref().map(|(_, deadline)| *deadline);
            let next = match probe_ends.into_iter().chain(self.pending.doubt).min() {
                Some(deadline) => timeout_at(deadline, self.received.recv()).await,
                None => Ok(self.received.recv().await),
            };
            match next {
                Ok(Some(Ok(incoming))) => self.ready.extend(self.pending.received(incoming)),
                Ok(end) => {
                    let error = end
                        .and_then(Result::err)
                        .unwrap_or_else(|| broken("it closed the connection"));
                    self.ready.extend(self.pending.fail_all(&error));
                    self.has_ended = true;
                }
                Err(_) if probe_ends.is_none_or(|deadline| Instant::now() < deadline) => {
                    self.ready.extend(self.pending.fail_all(&no_reply()));
                }
                Err(_) => {
                    let unanswered = self
                        .probe
                        .take()
                        .map(|(id, _)| id)
                        .filter(|id| self.pending.abandon(id));
                    self.ready.extend(unanswered.map(not_discovered));
                }
            }
        }
        self.ready.pop_front()
    }

    async fn close(&mut self) -> Result<(), Failure> {
        self.send = None;
        self.received.close();
        Ok(())
    }
}
