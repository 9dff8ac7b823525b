//! One type for both transports, so that rmcp's large service loop is compiled once.

use futures_util::{FutureExt, TryFutureExt};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::{StreamableHttpClientTransport, Transport};

use super::duplex::Duplex;
use super::failure::HttpError;
use super::streamable::Streamable;

pub(super) enum Either {
    Streamable(StreamableHttpClientTransport<Streamable>),
    Duplex(Duplex),
}

impl Transport<RoleClient> for Either {
    type Error = HttpError;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), HttpError>> + Send + 'static {
        match self {
            Self::Streamable(transport) => transport.send(message).boxed(),
            Self::Duplex(transport) => transport.send(message).err_into().boxed(),
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        match self {
            Self::Streamable(transport) => transport.receive().await,
            Self::Duplex(transport) => transport.receive().await,
        }
    }

    async fn close(&mut self) -> Result<(), HttpError> {
        match self {
            Self::Streamable(transport) => transport.close().await,
            Self::Duplex(transport) => Ok(transport.close().await?),
        }
    }
}
