//! Approvals, pauses and stores.

use super::*;

traits! {
    InboxPage: Plain, Clone, PartialEq, Serde;
    InboxQuery: Plain, Clone, Default;
    MemoryStore: Plain, Clone, Default, Store;
    SqlStore: Shared, Clone, Store;
    Approval: Shared, Clone;
    Decision: Plain, Clone, PartialEq, Eq;
    Resolution: Plain, Clone, Copy, PartialEq, Eq, Serde;
    Answer: Plain, Clone, PartialEq, Eq, Serde;
    Pause: Plain, Clone, PartialEq, Serde;
    PauseKind: Plain, Clone, Copy, PartialEq, Eq, Serde;
    PauseStatus: Plain, Clone, Copy, PartialEq, Eq, Serde;
    Arc<dyn Judge>: Send, Sync;
    Arc<dyn Store>: Send, Sync;
    Arc<MemoryStore>: Store;
}

fields! {
    InboxPage { pauses: Vec<Pause>, next: Option<String> }
    Pause { created_at: Option<u64>, operation: Option<String>, remote_tool: Option<String>,
        summary: Option<String>, provided: BTreeMap<String, Value>, id: String, kind: PauseKind,
        status: PauseStatus, prompt: String, challenge: Option<Challenge>, tool: String,
        input: Value, call_id: String, tenant: String, session_id: String,
        child_session_id: Option<String>, requester: Option<Principal>, expires_at: u64, all: bool,
        program: Option<String> }
}

variants! {
    Answer { ApproveWith(Value), Approve, Deny, DenyWith(String) }
    Decision { Approve, Ask, Deny(String) }
    Resolution { Approved, Denied, SignedIn, Failed, Withdrawn, Expired }
    PauseKind { Approval, SignIn }
    PauseStatus { Open, Ready, Running, Settled }
}

conversions! {
    Approval: Decision;
}

functions! {
    MemoryStore;
    fn new() -> MemoryStore;
}

functions! {
    SqlStore;
    fn open(url: &str) -> impl Future<Output = Result<SqlStore>> + Send;
}

functions! {
    Approval;
    fn never() -> Approval;
    fn once() -> Approval;
    fn always() -> Approval;
    fn writes() -> Approval;
    fn auto(judge: impl Judge) -> Approval;
    fn policy<Form>(policy: impl Setting<Approval, Form>) -> Approval;
    fn prompt<Form>(this: Approval, prompt: impl Setting<String, Form>) -> Approval;
    fn responders<Form>(this: Approval, may_answer: impl Setting<bool, Form>) -> Approval;
}

functions! {
    InboxQuery;
    fn new() -> InboxQuery;
    fn after(this: InboxQuery, next: impl Into<String>) -> InboxQuery;
    fn limit(this: InboxQuery, limit: usize) -> InboxQuery;
    fn answerable(this: InboxQuery) -> InboxQuery;
}
