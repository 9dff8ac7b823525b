//! Masks what a server sends before rmcp gets it, as rmcp logs whole messages and a server may echo a secret.

use std::any::Any;

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;

use super::failure::HttpError;
use super::handler::Handler;

pub(super) struct Masked<T>(pub T, pub Handler);

impl<T: Transport<RoleClient>> Transport<RoleClient> for Masked<T> {
    type Error = T::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        let (sent, handler) = (self.0.send(message), self.1.clone());
        async move {
            let mut sent = sent.await;
            if let Err(error) = &mut sent
                && let Some(HttpError::UnexpectedServerResponse(body)) = (error as &mut dyn Any).downcast_mut()
            {
                handler.masks().iter().for_each(|mask| _ = mask.text(body.to_mut()));
            }
            sent
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let message = self.0.receive().await?;
        // The call masks its own result, so this pass is only for the log.
        if !tracing::enabled!(target: "rmcp::service", tracing::Level::DEBUG) {
            return Some(message);
        }
        let mut value = serde_json::to_value(&message).unwrap_or_default();
        let held_secret = self.1.masks().iter().fold(false, |found, mask| mask.value(&mut value) | found);
        Some(held_secret.then(|| serde_json::from_value(value).ok()).flatten().unwrap_or(message))
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.0.close().await
    }
}
