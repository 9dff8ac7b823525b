//! A sign-in that is asked for after a write was sent must not lead to sending it again.

use toolwire::ModelOutput;
use toolwire::middleware::{Next, Request};

use crate::prelude::*;

/// A connection for each function of the app's that runs after the request, and there asks for a token.
fn asking_late(url: &str, auth: &Auth) -> [Connection; 3] {
    let [first, second, third] = [(); 3].map(|()| auth.clone());
    [
        notes(url).to_model_output(move |context: Context| {
            let auth = first.clone();
            async move {
                context
                    .get_token(&auth)
                    .await
                    .map(|_| ModelOutput::default())
            }
        }),
        notes(url).refused_token(move |context: Context| {
            let auth = second.clone();
            async move { context.get_token(&auth).await.map(|_| false) }
        }),
        notes(url).middleware(move |context: Context, request: Request, next: Next| {
            let auth = third.clone();
            async move {
                let response = next.run(request).await?;
                context.get_token(&auth).await?;
                Ok(response)
            }
        }),
    ]
}

#[tokio::test]
async fn a_write_fails_as_possibly_done_and_a_read_pauses() {
    let server = Mock::ok().await;
    for connection in asking_late(&server.url, &Auth::interactive("portal", Portal::default())) {
        let (_, session) = signing_in(with(connection));
        let error = write(&session).await.failed();
        assert!(error.may_have_run(), "{error}");
        assert_eq!(
            (session.pauses().await.unwrap().len(), server.take().len()),
            (0, 1)
        );
        read(&session).await.paused();
        server.take();
    }
}
