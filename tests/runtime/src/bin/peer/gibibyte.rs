//! Uploads and downloads a gibibyte, to and from a server of its own, and says how much memory that took.

use std::path::Path;

use axum::body::Body;
use futures_util::{TryStreamExt, stream};
use toolwire::{Bytes, File, json};
use toolwire_runtime_tests::connections::awkward::UploadCover;
use toolwire_runtime_tests::connections::awkward::types::UploadCoverBody;

pub async fn run(folder: &Path) {
    let answer = async |body: Body| {
        let sent = body
            .into_data_stream()
            .try_fold(0, async |sum, chunk| Ok(sum + chunk.len()))
            .await
            .unwrap();
        let chunks =
            std::iter::repeat_n(Bytes::from(vec![7; 1 << 20]), 1 << 10).map(std::io::Result::Ok);
        (
            [("x-sent", sent.to_string())],
            Body::from_stream(stream::iter(chunks)),
        )
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());

    let path = folder.join("large");
    std::fs::File::create(&path)
        .unwrap()
        .set_len(1 << 30)
        .unwrap();
    let registry =
        toolwire_runtime_tests::connections::registry().configure("awkward", |it| it.base_url(url));
    let upload = UploadCover::new(UploadCoverBody::new(File::from_path(path)));
    let response = registry
        .build()
        .unwrap()
        .session("test")
        .download(upload)
        .await
        .unwrap();
    let sent: u64 = response.headers["x-sent"]
        .to_str()
        .unwrap()
        .parse()
        .unwrap();
    let received = response.body.save("/dev/null").await.unwrap();

    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak: u64 = status
        .split("VmHWM:")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next()
        .unwrap()
        .parse()
        .unwrap();
    println!(
        "{}",
        json!({ "sent": sent, "received": received, "peak_kib": peak })
    );
}
