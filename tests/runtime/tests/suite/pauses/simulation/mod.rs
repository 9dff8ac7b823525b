//! A seeded simulation of paused calls.
//!
//! A seed is one conversation on one store, and goes through several schedules. In each, a few registries do one thing
//! each at the same time, and the scheduler picks whose store operation comes next and whether it fails or crashes.
//!
//! The runtime's own clock and random ids can reorder a few operations of a seed, so a failure prints its whole trace.

mod actions;
mod ledger;
mod processes;
mod programs;
mod schedule;
mod world;

use std::collections::BTreeMap;

use toolwire_testing::random::cases;

use self::processes::Processes;

const SEEDS: u64 = 2_000;
const SCHEDULES_PER_SEED: usize = 5;

/// Each of these has to come about, or the simulation has stopped testing it.
const SITUATIONS: [&str; 28] = [
    "approved call acted",
    "edited call acted",
    "call acted after a sign-in",
    "call let through by once",
    "denied",
    "withdrawn",
    "expired",
    "expired while in use",
    "lost the race to open a pause",
    "lost the race for a step",
    "repeat gave the pause",
    "repeat gave the first outcome",
    "repeat of a running call",
    "repeat of a waiting call in a later turn",
    "new pause in a later turn",
    "turn ended after a pause",
    "sign-in readied another pause",
    "token refused after sending",
    "sign-in asked for after sending",
    "link outlived a repeat",
    "approval outlived a fault",
    "dropped answer went on",
    "error before a write",
    "error after a write",
    "crash before an operation",
    "crash after an operation",
    "crash left a call running",
    "inbox had several pages",
];

#[test]
fn no_schedule_breaks_a_promise() {
    let (processes, mut counts) = (
        [false, true].map(Processes::new),
        BTreeMap::<&str, usize>::new(),
    );
    for mut case in cases(SEEDS) {
        let ledger = schedule::conversation(&processes, &mut case.rng, false);
        assert!(
            ledger.broken.is_empty(),
            "{}\n\n{:#?}",
            ledger.trace.join("\n"),
            ledger.broken
        );
        ledger
            .situations
            .into_iter()
            .for_each(|situation| *counts.entry(situation).or_default() += 1);
    }
    println!("{counts:#?}");
    assert!(counts["schedule"] >= 10_000);
    let rare = SITUATIONS
        .iter()
        .filter(|situation| counts.get(*situation).is_none_or(|count| *count < 5));
    assert_eq!(
        rare.collect::<Vec<_>>(),
        [""; 0].each_ref(),
        "these hardly came about"
    );
}

#[test]
fn a_store_whose_swap_is_not_atomic_is_caught() {
    let processes = [false, true].map(Processes::new);
    let mut broken = cases(SEEDS)
        .flat_map(|mut case| schedule::conversation(&processes, &mut case.rng, true).broken);
    assert!(broken.any(|promise| promise == ledger::ACTED_TWICE));
}
