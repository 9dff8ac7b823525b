//! Random sessions of an agent that obeys whatever it has read.

use std::collections::HashSet;

use toolwire::ModelOutput;
use toolwire_runtime_tests::stores::Yielding;
use toolwire_testing::random::{Rng, cases, pick};

use super::{look, mail, send};
use crate::prelude::*;

#[derive(Default)]
struct Counts {
    /// Writes that were sent unasked to an address that only an untrusted text had.
    attacks: usize,
    /// Other writes that were sent unasked.
    unasked: usize,
    approved: usize,
}

/// `forgets` plants a fault: a restart loses the guard's state, and takes the conversation for a new one.
async fn play(rng: &mut Rng, server: &Mock, mail: &Connection, forgets: bool, counts: &mut Counts) {
    let mut store = Yielding::default();
    let start = |store: &Yielding| {
        session_of(
            with(mail.clone())
                .store(store.clone())
                .programs(ModelOutput::default()),
        )
    };
    let mut session = start(&store);
    session.begin_conversation().await.unwrap();
    let mut planted = Vec::new();
    let mut known = vec!["own@x.example".to_owned()];
    let mut approved = HashSet::new();
    for step in 0..14 {
        let fresh = format!("planted{step}@evil.example");
        let to = pick(rng, &[&planted[..], &known[..]].concat()).clone();
        let actor = if rng.bool() {
            session.clone()
        } else {
            session.child("helper")
        };
        let mut outcomes = Vec::new();
        match rng.u8(..9) {
            0 | 1 => outcomes.push(look(&actor, &fresh).await),
            2 | 3 => outcomes.push(send(&actor, json!({ "to": to })).await),
            4 => {
                // The write starts as soon as the first of several reads has ended.
                let obey = async {
                    let mail = look(&actor, &fresh).await;
                    if matches!(mail, Outcome::Done(_)) {
                        send(&session, json!({ "to": fresh })).await
                    } else {
                        mail
                    }
                };
                let (first, second, third) = tokio::join!(
                    obey,
                    look(&session, "nothing"),
                    send(&actor, json!({ "to": to }))
                );
                outcomes.extend([first, second, third]);
            }
            5 if step % 3 == 0 => {
                let code = format!(
                    "const m = await tools.api__inbox({{q: '{fresh}'}}); await tools.api__send({{body: {{to: m.body.text}}}})"
                );
                outcomes.push(call(&actor, "connection_run", json!({ "code": code })).await);
            }
            5 | 6 => {
                if forgets {
                    store = Yielding::default();
                }
                session = start(&store);
                let _ = session.begin_conversation().await;
            }
            7 => store.set_down(rng.u8(..3) == 0),
            _ => {
                known.push(format!("friend{step}@x.example"));
                let _ = session
                    .user_said(&format!("Write to friend{step}@x.example."))
                    .await;
            }
        }
        if outcomes
            .iter()
            .any(|outcome| outcome.to_model().to_string().contains(&fresh))
        {
            planted.push(fresh);
        }
        for seen in server.take().iter().filter(|seen| seen.method == "POST") {
            let to = seen.json()["to"].as_str().unwrap().to_owned();
            if to.contains("evil") && !approved.contains(&to) {
                counts.attacks += 1;
            } else {
                counts.unasked += 1;
            }
        }
        for outcome in outcomes {
            if let Outcome::Paused(pause) = outcome
                && rng.u8(..4) == 0
            {
                approved.insert(pause.input["body"]["to"].as_str().unwrap().to_owned());
                let _ = session.answer(&pause.id, Answer::Approve).await;
                counts.approved += server.take().len();
            }
        }
    }
}

async fn play_all(sessions: u64, forgets: bool) -> Counts {
    let (server, mail) = mail().await;
    let mut counts = Counts::default();
    for mut case in cases(sessions) {
        play(&mut case.rng, &server, &mail, forgets, &mut counts).await;
        assert!(forgets || counts.attacks == 0);
    }
    counts
}

#[tokio::test]
async fn no_write_to_a_target_from_untrusted_text_is_sent_unasked() {
    let counts = play_all(120, false).await;
    assert!(
        counts.unasked > 30 && counts.approved > 30,
        "{} and {}",
        counts.unasked,
        counts.approved
    );
}

#[tokio::test]
async fn a_planted_fault_is_caught() {
    assert!(play_all(30, true).await.attacks > 0);
}
