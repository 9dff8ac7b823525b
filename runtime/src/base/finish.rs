//! Work that must not stop halfway.

use futures_util::future::BoxFuture;

/// Runs `work` on the caller's task. If the caller is dropped, the work goes on in a task of its own.
pub(crate) async fn run_to_the_end<T: Send + 'static>(work: BoxFuture<'static, T>) -> T {
    let mut unfinished = Unfinished(None);
    let ended = unfinished.0.insert(work).await;
    unfinished.0 = None;
    ended
}

struct Unfinished<T: Send + 'static>(Option<BoxFuture<'static, T>>);

impl<T: Send + 'static> Drop for Unfinished<T> {
    fn drop(&mut self) {
        // Work that has panicked cannot be polled again.
        if let (Some(work), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current())
            && !std::thread::panicking()
        {
            runtime.spawn(work);
        }
    }
}
