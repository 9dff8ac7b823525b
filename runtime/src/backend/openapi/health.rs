//! Whether an API's settings resolve and its server answers.

use crate::backend::ResolvedConnection;
use crate::{Context, Error, ErrorKind, Result};

/// The request is a HEAD of the base URL with no credential, so any status but a gateway's failure is an answer.
pub(super) async fn check(connection: &ResolvedConnection, context: &Context) -> Result<()> {
    let (listing, _) = connection.list(context).await?;
    let first = listing
        .kept()
        .next()
        .map(|(index, _)| listing.entry(index))
        .transpose()?;
    let server = first
        .as_ref()
        .and_then(|entry| entry.definition.plan()?.server.as_deref());
    let endpoint = connection.account.endpoint.as_ref().map(url::Url::as_str);
    let Some(url) = endpoint.or(server) else {
        return Err(Error::configuration(
            "the document names no usable server; set a base URL",
        ));
    };
    let response = context.http_client(url)?.head(url).send().await;
    let unreached = |error: reqwest::Error| {
        Error::of(ErrorKind::Transport, "its server could not be reached")
            .caused_by(error.without_url())
    };
    let status = response.map_err(unreached)?.status();
    if (502..=504).contains(&status.as_u16()) {
        return Err(Error::of(
            ErrorKind::Transport,
            format!("its server answered {status}"),
        ));
    }
    connection.credential(context).await?;
    connection.settings.request_headers(context).await.map(drop)
}
