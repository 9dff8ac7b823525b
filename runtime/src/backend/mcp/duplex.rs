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
use crate::{Error, Result};

pub(super) type SendMessage =
    Box<dyn Fn(&ClientJsonRpcMessage) -> BoxFuture<'static, Result<(), Failure>> + Send>;
/// An error ends the link, and says why.
pub(super) type Received = mpsc::Receiver<Result<Incoming>>;

pub(super) struct Duplex {
    send: Option<SendMessage>,
    received: Received,
    pending: Pending,
    ready: VecDeque<ServerJsonRpcMessage>,
    discovery_timeout: Duration,
    /// The open `server/discover`, and when to give it up.
    probe: Option<(RequestId, Instant)>,
    has_ended: bool,
}

impl Duplex {
    /// `discovery_timeout` is how long to wait for an answer to `server/discover`.
    pub fn new(send: SendMessage, received: Received, discovery_timeout: Duration) -> Self {
        Self {
            send: Some(send),
            received,
            pending: Pending::default(),
            ready: VecDeque::new(),
            discovery_timeout,
            probe: None,
            has_ended: false,
        }
    }

    /// Fails the requests that have waited too long.
    fn time_out(&mut self) {
        match self
            .probe
            .take_if(|(_, deadline)| *deadline <= Instant::now())
        {
            Some((id, _)) => {
                if self.pending.abandon(&id) {
                    self.ready.push_back(not_discovered(id));
                }
            }
            None => self.ready.extend(self.pending.fail_all(&no_reply())),
        }
    }

    fn end(&mut self, error: &Error) {
        self.ready.extend(self.pending.fail_all(error));
        self.has_ended = true;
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
            self.probe = Some((request.id.clone(), Instant::now() + self.discovery_timeout));
        }
        let sending = self.send.as_ref().map(|send| send(&message));
        async move {
            match sending {
                Some(sending) => sending.await,
                None => Err(Failure::Unreached(broken("it has been closed"))),
            }
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        while self.ready.is_empty() && !self.has_ended {
            let probe_ends = self.probe.as_ref().map(|(_, deadline)| *deadline);
            let next = match probe_ends
                .into_iter()
                .chain(self.pending.reply_deadline)
                .min()
            {
                Some(deadline) => timeout_at(deadline, self.received.recv()).await,
                None => Ok(self.received.recv().await),
            };
            match next {
                Ok(Some(Ok(incoming))) => self.ready.extend(self.pending.received(incoming)),
                Ok(Some(Err(error))) => self.end(&error),
                Ok(None) => self.end(&broken("it closed the connection")),
                Err(_) => self.time_out(),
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
