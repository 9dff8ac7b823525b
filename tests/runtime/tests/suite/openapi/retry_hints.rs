//! What a response says about sending its request again.

use crate::prelude::*;

#[tokio::test]
async fn a_read_is_sent_again_unless_the_server_says_not_to_and_a_write_never_is() {
    for (status, hint, reads) in [
        (502, None, 2),
        (504, None, 2),
        (503, Some("false"), 1),
        (500, None, 1),
    ] {
        let server = Mock::start(move |_| {
            let mut headers = vec![("retry-after", "0")];
            headers.extend(hint.map(|hint| ("x-should-retry", hint)));
            reply(status, &headers, "")
        })
        .await;
        let session = session(notes(&server.url).retry(toolwire::Retry::times(1)));
        read(&session).await.done();
        assert_eq!(server.take().len(), reads, "{status} {hint:?}");
        write(&session).await.done();
        assert_eq!(server.take().len(), 1, "{status} {hint:?}");
    }
}
