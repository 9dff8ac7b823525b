//! Notices that the process is asked to end.

/// Ends at the first SIGTERM or Ctrl-C. A second one ends the process at once.
pub(super) async fn terminated() {
    signal().await;
    tokio::spawn(end_at_a_signal());
}

/// Ends the process at the next signal. Tokio never restores the default handler once it has listened for a signal.
pub(super) async fn end_at_a_signal() {
    signal().await;
    std::process::exit(130)
}

async fn signal() {
    #[cfg(unix)]
    if let Ok(mut terminate) =
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())
    {
        return tokio::select! {
            _ = terminate.recv() => {}
            _ = tokio::signal::ctrl_c() => {}
        };
    }
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}
