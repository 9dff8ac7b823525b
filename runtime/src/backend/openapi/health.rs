//! Whether an API's settings resolve and its server answers.

use std::collections::BTreeSet;

use crate::backend::ResolvedConnection;
use crate::{Context, Error, ErrorKind, Result};

const MOST_SERVERS: usize = 16;

/// The request is a HEAD of each base URL with no credential, so any status but a gateway's failure is an answer.
pub(super) async fn check(connection: &ResolvedConnection, context: &Context) -> Result<()> {
    let (listing, _) = connection.list(context).await?;
    let mut urls = BTreeSet::new();
    if let Some(endpoint) = &connection.account.endpoint {
        urls.insert(endpoint.to_string());
    } else {
        for (index, _) in listing.kept() {
            let entry = listing.entry(index)?;
            urls.extend(entry.definition.plan().and_then(|plan| plan.server.clone()));
        }
    }
    if urls.is_empty() {
        return Err(Error::configuration(
            "the document names no usable server; set a base URL",
        ));
    }
    for url in urls.iter().take(MOST_SERVERS) {
        check_server(context, url).await?;
    }
    connection.credential(context).await?;
    connection.settings.request_headers(context).await.map(drop)
}

async fn check_server(context: &Context, url: &str) -> Result<()> {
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
    Ok(())
}
