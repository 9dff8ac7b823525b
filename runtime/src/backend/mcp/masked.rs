//! Masks what a server sends before rmcp gets it, as rmcp logs whole messages and a server may echo a secret.

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;

use super::handler::Handler;

pub(super) struct Masked<T> {
    pub inner: T,
    pub handler: Handler,
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Masked<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let message = self.inner.receive().await?;
        // The call masks its own result, so this pass is only for the log.
        if !tracing::enabled!(target: "rmcp::service", tracing::Level::DEBUG) {
            return Some(message);
        }
        let mut value = serde_json::to_value(&message).unwrap_or_default();
        let is_listing = value["result"]["tools"].is_array();
        let mut held_secret = false;
        for mask in self.handler.masks() {
            held_secret |= if is_listing {
                mask.tools(&mut value)
            } else {
                mask.value(&mut value)
            };
        }
        if held_secret && let Ok(masked) = serde_json::from_str(&value.to_string()) {
            return Some(masked);
        }
        Some(message)
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.inner.close().await
    }
}
