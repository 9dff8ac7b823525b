//! Typed calls: responses, files, downloads and lists.

use toolwire_runtime_tests::connections::awkward::ListBooks;
use toolwire_runtime_tests::connections::awkward::types::Book;

use super::*;

traits! {
    File: Plain, Clone, Default, PartialEq, Eq, Serde;
    Mismatch: Plain, Clone;
    Response<u8>: Plain, Clone;
    RunError: Shared, Clone, Display, std::error::Error;
    Download: Send, Unpin, Debug, Default, Stream<Item = Result<Bytes>>;
    Lines<u8>: Send, Unpin, Debug, Stream<Item = Result<u8>>;
    Events: Send, Unpin, Debug, Stream<Item = Result<ServerEvent>>;
    ServerEvent: Plain, Clone, PartialEq, Eq;
    On<u8>: Plain, Clone, PartialEq;
}

fields! {
    File { bytes: Vec<u8>, filename: Option<String>, content_type: Option<String> }
    Mismatch { place: String, expected: String, status: u16, body: Bytes, found: String }
    Response<u8> { status: u16, headers: HeaderMap, body: u8, bytes: Bytes }
    ServerEvent { event: Option<String>, data: String, id: Option<String> }
}

variants! {
    RunError { Status(Box<Response<Value>>), Paused(Box<Pause>), InvalidInput(Error),
        Transport(Error), Mismatch(Box<Mismatch>), Failed(Error) }
}

conversions! {
    RunError: Error;
}

functions! {
    File;
    fn new(bytes: impl Into<Vec<u8>>) -> File;
    fn with_filename(this: File, filename: impl Into<String>) -> File;
    fn with_content_type(this: File, content_type: impl Into<String>) -> File;
    fn from_path(path: impl Into<PathBuf>) -> File;
    fn from_stream(chunks: impl Stream<Item = std::io::Result<Bytes>> + Send + 'static,
        length: Option<u64>) -> File;
}

functions! {
    Download;
    fn next(this: &mut Download) -> impl Future<Output = Option<Result<Bytes>>> + Send;
    fn save(this: Download, path: impl AsRef<Path>) -> impl Future<Output = Result<u64>>;
    fn save(this: Download, path: PathBuf) -> impl Future<Output = Result<u64>> + Send;
    fn lines<T>(this: Download) -> Lines<T> where [T: DeserializeOwned + Send + 'static];
    fn events(this: Download) -> Events;
}

functions! {
    Lines<u8>;
    fn next(this: &mut Lines<u8>) -> impl Future<Output = Option<Result<u8>>> + Send;
}

functions! {
    Events;
    fn next(this: &mut Events) -> impl Future<Output = Option<Result<ServerEvent>>> + Send;
}

fn on<T: Tool>(connection: impl Into<String>, tool: T) -> impl Tool<Output = T::Output> {
    On::<T>::new(connection, tool)
}

fn paged_on<T: Paged>(tool: On<T>) -> impl Paged<Item = T::Item, Output = T::Output> {
    tool
}

async fn next_page<T: Tool>(pages: &mut Pages<T>) -> Option<Result<Response<T::Output>, RunError>> {
    Pages::next(pages).await
}

async fn next_item<T: Paged>(items: &mut Items<T>) -> Option<Result<T::Item, RunError>> {
    Items::next(items).await
}

fn page_stream<T: Tool>(
    pages: Pages<T>,
) -> impl Stream<Item = Result<Response<T::Output>, RunError>> + Debug {
    pages
}

fn item_stream<T: Paged>(items: Items<T>) -> impl Stream<Item = Result<T::Item, RunError>> + Debug {
    items
}

/// A list can be read in a task of its own.
fn spawned(
    mut pages: Pages<ListBooks>,
    mut items: Items<ListBooks>,
) -> impl Future + Send + 'static {
    async move {
        let _: Option<Result<Response<Vec<Book>>, RunError>> = pages.next().await;
        let _: Option<Result<Book, RunError>> = items.next().await;
    }
}

traits! {
    Pages<ListBooks>: Send, Unpin;
    Items<ListBooks>: Send, Unpin;
}
