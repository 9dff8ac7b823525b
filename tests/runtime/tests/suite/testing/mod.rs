//! `toolwire::testing`.

mod fakes;
mod recordings;
mod stubs;

use toolwire::Session;
use toolwire::testing::Fakes;
use toolwire_runtime_tests::connections;

use crate::prelude::*;

/// The compiled agent, whose hosts do not exist and whose variables are not set.
fn agent(fakes: &Fakes) -> Session {
    let guarded = |awkward: Connection| {
        awkward
            .auth(Auth::env("UNSET_TOKEN"))
            .header("X-Key", Secret::env("UNSET_KEY"))
    };
    session_of(
        connections::registry()
            .configure("awkward", guarded)
            .fakes(fakes),
    )
    .tenant("acme")
}
