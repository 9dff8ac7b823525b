//! What is known of a call's sending. It only moves forward.

use std::sync::Mutex;

use crate::base::lock;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Delivery {
    /// No request has left, or each one that did was refused.
    #[default]
    NotSent,
    MayHaveRun,
    /// The tool has given its result, or its own error.
    Answered,
}

/// The record of one call's requests. It is kept outside the future that sends them, which a timeout drops.
#[derive(Default)]
pub(crate) struct Sent(Mutex<Requests>);

#[derive(Default)]
struct Requests {
    /// The most that is known of those that are over.
    delivery: Delivery,
    /// How many are not over.
    open: u32,
    count: u32,
}

/// One request. While it is open, and if it is dropped, the call may have run.
///
/// Only its holder can say that it did nothing, and that speaks for no other request of the call.
#[must_use]
pub(crate) struct Attempt<'a> {
    sent: &'a Sent,
    delivery: Delivery,
}

impl Sent {
    /// Notes that a request is about to leave.
    pub fn attempt(&self) -> Attempt<'_> {
        let mut requests = lock(&self.0);
        requests.open += 1;
        requests.count = requests.count.saturating_add(1);
        Attempt {
            sent: self,
            delivery: Delivery::MayHaveRun,
        }
    }

    pub fn delivery(&self) -> Delivery {
        let requests = lock(&self.0);
        if requests.open > 0 {
            requests.delivery.max(Delivery::MayHaveRun)
        } else {
            requests.delivery
        }
    }

    /// Whether a server may have acted on the call.
    pub fn may_have_run(&self) -> bool {
        self.delivery() != Delivery::NotSent
    }

    pub fn attempts(&self) -> u32 {
        lock(&self.0).count
    }
}

impl Attempt<'_> {
    /// The server was not reached, or has refused the request without acting on it.
    pub fn did_nothing(mut self) {
        self.delivery = Delivery::NotSent;
    }

    pub fn may_have_run(mut self) {
        self.delivery = Delivery::MayHaveRun;
    }

    pub fn answered(mut self) {
        self.delivery = Delivery::Answered;
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        let mut requests = lock(&self.sent.0);
        requests.open -= 1;
        requests.delivery = requests.delivery.max(self.delivery);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_does_not_take_back_an_earlier_request() {
        let sent = Sent::default();
        let refused = sent.attempt();
        assert_eq!(sent.delivery(), Delivery::MayHaveRun);
        refused.did_nothing();
        assert_eq!(sent.delivery(), Delivery::NotSent);

        drop(sent.attempt());
        sent.attempt().did_nothing();
        assert_eq!(sent.delivery(), Delivery::MayHaveRun);

        sent.attempt().answered();
        sent.attempt().did_nothing();
        assert_eq!((sent.delivery(), sent.attempts()), (Delivery::Answered, 5));
    }
}
