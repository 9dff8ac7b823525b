//! Bounds on sizes and times.

use std::time::Duration;

/// Bounds on sizes and times. Start from [`Limits::default`], and change the fields you need.
///
/// ```
/// let mut limits = toolwire::Limits::default();
/// limits.call = std::time::Duration::from_secs(30);
/// let registry = toolwire::Registry::builder().limits(limits);
/// ```
///
/// Three further bounds keep the cost of reading a document proportional to its size:
///
/// - YAML aliases may expand it to about half a million more nodes than it has bytes.
/// - A parameter or body that operations share is copied into each, until the copies exceed the parsed document by about 32
///   MiB (256 MiB in a build). Later tools refer to one definition, and a long shared description is cut short, with a
///   warning.
/// - If shared parts still exceed six times the parsed document by about 128 MiB (1 GiB in a build), the remaining
///   operations are skipped, with a warning.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// A call's input, in bytes. The default is 32 MiB.
    pub input_bytes: usize,
    /// A response, in bytes after decompression. The default is 32 MiB.
    pub response_bytes: usize,
    /// How many JSON values a response may hold. An object counts as eight and an array as three, as they take that much
    /// more memory. The default is 5 million.
    pub response_values: usize,
    /// How many pages a call for all of a list reads. The default is 100.
    pub pages: usize,
    /// After how many items such a call reads no further page. The default is 10,000.
    pub items: usize,
    /// After how many bytes of responses it reads no further page. The default is 8 MiB.
    pub list_bytes: usize,
    /// How many pages a [stream](crate::Session::pages) reads. The default is 10,000.
    pub streamed_pages: usize,
    /// The offloaded results of one user, in bytes. The oldest make way for a new one. The default is 64 MiB.
    pub offloaded_bytes: usize,
    /// A document that is read at run time, in bytes. The default is 256 MiB.
    pub document_bytes: usize,
    /// How deep an input, or a document that is read at run time, may nest. The default is 128.
    pub nesting: usize,
    /// How long search waits for one connection's tools. The default is 10 seconds.
    pub listing: Duration,
    /// How long a call may take, unless its connection says otherwise. The default is 5 minutes.
    pub call: Duration,
    /// How long a [shutdown](crate::Registry::shutdown) waits for the calls in flight. The default is 25 seconds.
    pub shutdown: Duration,
    /// How long an approval stays open. The default is 7 days.
    pub approval: Duration,
    /// How long a sign-in stays open, unless its provider says otherwise. The default is 1 hour.
    pub sign_in: Duration,
    /// How long the outcome of a paused call is kept, for a repeat of the call and for
    /// [`Session::outcome`](crate::Session::outcome). Zero keeps none. The default is 1 day.
    pub outcome: Duration,
    /// The largest outcome that is kept, in bytes. The default is 1 MiB.
    pub outcome_bytes: usize,
    /// How long an unused MCP client stays connected. The default is 60 seconds.
    pub idle_client: Duration,
    /// How many MCP clients stay connected while unused, and how many servers run on stdio. The default is 128.
    pub clients: usize,
    /// How many tokens are cached. The default is 10,000.
    pub tokens: usize,
    /// A program's source, in bytes. The default is 256 KiB.
    pub program_source_bytes: usize,
    /// A program's heap, in bytes. The default is 64 MiB.
    pub program_heap_bytes: usize,
    /// A program's stack, in bytes. The default is 1 MiB, and the most is 16 MiB.
    pub program_stack_bytes: usize,
    /// How much processor time a program may use. The default is 10 seconds.
    pub program_computing: Duration,
    /// How many calls a program may make. The default is 1,000.
    pub program_calls: usize,
    /// How many of a program's calls are under way at once. The default is 16.
    pub program_calls_at_once: usize,
    /// The results that are recorded of a program, in bytes. Past that it cannot pause. The default is 16 MiB.
    pub program_record_bytes: usize,
    /// How many programs run at once. Further ones wait. The default is 16.
    pub programs: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            input_bytes: 32 << 20,
            response_bytes: 32 << 20,
            response_values: 5_000_000,
            pages: 100,
            items: 10_000,
            list_bytes: 8 << 20,
            streamed_pages: 10_000,
            offloaded_bytes: 64 << 20,
            document_bytes: 256 << 20,
            nesting: 128,
            listing: Duration::from_secs(10),
            call: Duration::from_secs(5 * 60),
            shutdown: Duration::from_secs(25),
            approval: Duration::from_secs(7 * 24 * 60 * 60),
            sign_in: Duration::from_secs(60 * 60),
            outcome: Duration::from_secs(24 * 60 * 60),
            outcome_bytes: 1 << 20,
            idle_client: Duration::from_secs(60),
            clients: 128,
            tokens: 10_000,
            program_source_bytes: 256 << 10,
            program_heap_bytes: 64 << 20,
            program_stack_bytes: 1 << 20,
            program_computing: Duration::from_secs(10),
            program_calls: 1_000,
            program_calls_at_once: 16,
            program_record_bytes: 16 << 20,
            programs: 16,
        }
    }
}
