//! What has really happened, and the promises that it is held to.
//!
//! A crash can hide a step from every caller, so the ledger reads each pause's status from the rows as they are
//! written. What was approved or refused it takes from the people, and what was sent from the server.

use super::actions::{Action, Call};
use super::world::OBSERVER;
use crate::prelude::*;

pub const ACTED_TWICE: &str = "a paused call was acted on twice";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    AwaitsApproval,
    AwaitsSignIn,
    Ready,
    Running,
    Settled,
}

pub struct Paused {
    pub id: String,
    pub key: String,
    pub call: usize,
    pub stage: Stage,
    /// The process that took its last step, and in which schedule.
    pub moved_by: (usize, usize),
    pub approved: Option<String>,
    pub is_refused: bool,
    pub receipt: Option<usize>,
    /// The state of its newest sign-in.
    pub link: Option<String>,
    /// Whether the user can still expect that link to work.
    is_link_unused: bool,
    pub has_expired: bool,
    /// Whether the same call is now a new one: it was closed as expired, or a turn began after it was sent or settled.
    pub is_released: bool,
    /// Whether the same call has gone on as a new one, because this one had expired.
    is_replaced: bool,
    pub has_seen_a_new_turn: bool,
    /// What the process that ended it got.
    pub first_outcome: Option<Value>,
}

/// What one process does in one schedule.
#[derive(Default)]
pub struct Run {
    pub action: Option<Action>,
    pub has_broken_policy: bool,
    pub has_store_fault: bool,
    pub has_crashed: bool,
    pub is_dropped: bool,
    /// How many pauses there were when it started.
    pub known: usize,
    /// The pauses that it has taken for sending.
    pub claims: Vec<usize>,
    pub receipts: Vec<usize>,
    /// The call id and state of each sign-in that it has started.
    pub links: Vec<(String, String)>,
    /// The pauses that waited for the grant when it completed a sign-in.
    pub to_ready: Vec<(usize, Option<String>)>,
}

#[derive(Default)]
pub struct Ledger {
    /// Whether every call is made through one saved `Turn`.
    pub is_one_turn: bool,
    pub calls: Vec<Call>,
    pub pauses: Vec<Paused>,
    pub runs: [Run; OBSERVER + 1],
    pub schedule: usize,
    receipts: usize,
    pub situations: Vec<&'static str>,
    pub broken: Vec<&'static str>,
    pub trace: Vec<String>,
}

/// The first member of this name in a stored row. Parsing each row would take much of the test's time.
pub fn member<'a>(text: &'a str, name: &str) -> &'a str {
    let (_, rest) = text.split_once(&format!("\"{name}\":")).unwrap();
    rest[..rest.find([',', '}']).unwrap()].trim_matches('"')
}

impl Ledger {
    pub fn saw(&mut self, situation: &'static str) {
        self.situations.push(situation);
    }

    pub fn saw_if(&mut self, is_so: bool, situation: &'static str) {
        self.situations.extend(is_so.then_some(situation));
    }

    pub fn forbid(&mut self, is_so: bool, what: &'static str) {
        if is_so {
            self.trace.push(format!("BROKEN: {what}"));
            self.broken.push(what);
        }
    }

    fn call(&self, id: &str) -> usize {
        self.calls.iter().position(|call| call.id == id).unwrap()
    }

    pub fn operates(&mut self, process: usize, what: String) {
        if matches!(self.runs[process].action, Some(Action::BeginTurn)) {
            for pause in &mut self.pauses {
                pause.is_released |= matches!(pause.stage, Stage::Running | Stage::Settled);
                pause.has_seen_a_new_turn = true;
            }
        }
        if process != OBSERVER {
            self.trace.push(format!("  {process} {what}"));
        }
    }

    /// The call goes on as a new one. None of the first `known` pauses may still stand for it.
    fn starts_anew(&mut self, call: usize, known: usize, what: &'static str) {
        let mut is_repeat = false;
        for pause in self.pauses[..known]
            .iter_mut()
            .filter(|pause| pause.call == call && !pause.is_released)
        {
            pause.is_replaced = true;
            is_repeat |= !pause.has_expired || pause.receipt.is_some();
        }
        self.forbid(is_repeat, what);
    }

    pub fn written(&mut self, process: usize, key: &str, text: &str) {
        let stage = match (member(text, "status"), member(text, "kind")) {
            ("open", "approval") => Stage::AwaitsApproval,
            ("open", _) => Stage::AwaitsSignIn,
            ("ready", _) => Stage::Ready,
            ("running", _) => Stage::Running,
            _ => Stage::Settled,
        };
        let known = self.pauses.iter().position(|pause| pause.key == key);
        let at = known.unwrap_or_else(|| self.opened(key, text));
        self.trace.push(format!(
            "    pause {at} of call {} is {stage:?}",
            self.pauses[at].call
        ));
        let (run, pause) = (&mut self.runs[process], &mut self.pauses[at]);
        let (before, call) = (
            std::mem::replace(&mut pause.stage, stage),
            &self.calls[pause.call],
        );
        pause.moved_by = (process, self.schedule);
        let is_closed_as_expired = stage == Stage::Settled && member(text, "has_expired") == "true";
        pause.is_released |= is_closed_as_expired;
        if stage == Stage::Running {
            run.claims.push(at);
            run.links.retain(|(id, _)| *id != call.id);
        }
        pause.is_link_unused &= stage != Stage::Ready;
        let mut is_link_lost = false;
        if let Some(link) = run
            .links
            .iter()
            .rposition(|(id, _)| *id == call.id && stage == Stage::AwaitsSignIn)
        {
            pause.link = Some(run.links.remove(link).1);
            is_link_lost = std::mem::replace(&mut pause.is_link_unused, true);
        }
        let mut situation = is_closed_as_expired.then_some("expired");
        match (&run.action, before, stage) {
            _ if is_closed_as_expired => {}
            (
                Some(Action::Answer(_, answer) | Action::Decide(_, answer)),
                Stage::AwaitsApproval,
                _,
            ) => match answer {
                Answer::Approve => pause.approved = Some(call.text.clone()),
                Answer::ApproveWith(input) => {
                    pause.approved = input["text"].as_str().map(str::to_owned)
                }
                _ => (pause.is_refused, situation) = (true, Some("denied")),
            },
            (Some(Action::Withdraw(_)), ..) => {
                (pause.is_refused, situation) = (true, Some("withdrawn"))
            }
            (_, Stage::AwaitsSignIn, Stage::Ready)
                if member(text, "is_signed_in_elsewhere") == "true" =>
            {
                situation = Some("sign-in readied another pause")
            }
            _ => {}
        }
        let (is_early, is_late) = (
            is_closed_as_expired && !pause.has_expired,
            pause.is_refused && pause.receipt.is_some(),
        );
        self.situations.extend(situation);
        self.forbid(
            is_link_lost,
            "a link that the user had not followed was replaced",
        );
        self.forbid(is_early, "a pause expired before its time");
        self.forbid(
            is_late,
            "a call was denied or withdrawn after it was acted on",
        );
        self.forbid(
            known.is_some() && before == Stage::Settled,
            "a settled pause was written again",
        );
    }

    fn opened(&mut self, key: &str, text: &str) -> usize {
        let call = self.call(member(text, "call_id"));
        let is_later = self
            .pauses
            .iter()
            .any(|pause| pause.call == call && pause.is_released && !pause.has_expired);
        self.saw_if(is_later, "new pause in a later turn");
        self.starts_anew(call, self.pauses.len(), "a repeat opened a second pause");
        self.pauses.push(Paused {
            id: member(text, "id").to_owned(),
            key: key.to_owned(),
            call,
            stage: Stage::Ready,
            moved_by: (OBSERVER, 0),
            approved: None,
            is_refused: false,
            receipt: None,
            link: None,
            is_link_unused: false,
            has_expired: false,
            is_released: false,
            is_replaced: false,
            has_seen_a_new_turn: false,
            first_outcome: None,
        });
        self.pauses.len() - 1
    }

    fn claim(&self, process: usize, call: usize) -> Option<usize> {
        self.runs[process]
            .claims
            .iter()
            .copied()
            .rfind(|at| self.pauses[*at].call == call)
    }

    /// A request has reached the server, which may still refuse its token.
    pub fn sent(&mut self, process: usize, call_id: &str, text: &str) {
        self.trace
            .push(format!("  {process} sends {call_id} with {text}"));
        let at = self.call(call_id);
        let (call, pause) = (
            self.calls[at].clone(),
            self.claim(process, at).map(|at| &self.pauses[at]),
        );
        let (approved, is_refused) = pause.map_or((None, false), |pause| {
            (pause.approved.clone(), pause.is_refused)
        });
        if pause.is_none() {
            self.starts_anew(
                at,
                self.runs[process].known,
                "a repeat went round its pause",
            );
        }
        let is_approved_once = self.pauses.iter().any(|pause| {
            self.calls[pause.call].tool == "once"
                && pause.approved.as_ref() == Some(&self.calls[pause.call].text)
        });
        let needs_approval =
            call.tool.starts_with("always") || (call.tool == "once" && !is_approved_once);
        self.saw_if(
            call.tool == "once" && approved.is_none(),
            "call let through by once",
        );
        self.forbid(is_refused, "a denied or withdrawn call was sent");
        self.forbid(
            needs_approval && approved.is_none(),
            "a call was sent without approval",
        );
        self.forbid(
            text != approved.unwrap_or(call.text),
            "another input than the approved one was sent",
        );
    }

    /// The server has carried a request out. This gives the number of its receipt.
    pub fn acted(&mut self, process: usize, call_id: &str) -> usize {
        self.receipts += 1;
        self.trace.push(format!(
            "  {process} gets receipt {} for {call_id}",
            self.receipts
        ));
        self.runs[process].receipts.push(self.receipts);
        if let Some(at) = self.claim(process, self.call(call_id)) {
            let pause = &mut self.pauses[at];
            let is_again = pause.receipt.replace(self.receipts).is_some() || pause.is_replaced;
            let is_edited = pause
                .approved
                .as_ref()
                .map(|text| *text != self.calls[pause.call].text);
            let has_signed_in = pause.link.is_some();
            self.forbid(is_again, ACTED_TWICE);
            self.saw_if(is_edited == Some(false), "approved call acted");
            self.saw_if(is_edited == Some(true), "edited call acted");
            self.saw_if(has_signed_in, "call acted after a sign-in");
            self.saw_if(self.runs[process].is_dropped, "dropped answer went on");
        }
        self.receipts
    }

    pub fn signed_in(&mut self, process: usize) {
        let waiting = self
            .pauses
            .iter()
            .enumerate()
            .filter(|(_, pause)| pause.stage == Stage::AwaitsSignIn);
        self.runs[process].to_ready = waiting
            .map(|(at, pause)| (at, pause.link.clone()))
            .collect();
    }
}
