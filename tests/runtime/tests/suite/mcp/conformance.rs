//! MCP's official client conformance suite, which drives `peer`.

use toolwire_testing::project::{Ran, run};
use toolwire_testing::servers::{node, path};

use crate::prelude::*;

const STABLE: &str = "node_modules/@modelcontextprotocol/conformance/dist/index.js";
const ALPHA: &str = "node_modules/conformance-alpha/dist/index.js";

/// Runs scenarios, of which exactly those in `left_out` have to fail. docs/mcp.md gives the reasons.
async fn judge(suite: &str, choice: [&str; 2], left_out: &str) -> Ran {
    let (folder, mut command) = (tempfile::tempdir().unwrap(), node(suite));
    command
        .env("ROLE", "conformance")
        .current_dir(&folder)
        .args(["client", "--command", PEER])
        .args(choice);
    command
        .args(["--timeout", "60000", "--expected-failures"])
        .arg(path(left_out));
    run(command).await
}

#[tokio::test]
#[ignore = "needs the conformance suite: run tests/servers/install"]
async fn the_stable_suite_passes() {
    let mut list = node(STABLE);
    list.args(["list", "--client"]);
    let listed = run(list).await.expect(0).out;
    let scenarios: Vec<&str> = listed
        .lines()
        .filter_map(|line| line.strip_prefix("  - ")?.split(' ').next())
        .collect();
    assert_eq!(scenarios.len(), 26);
    // `sse-retry` times a reconnection to within 200 ms, which a busy machine can miss. So the scenarios run one at a
    // time, and that one gets further tries.
    for scenario in scenarios {
        let mut ran = judge(STABLE, ["--scenario", scenario], "left-out.yaml").await;
        for _ in 0..4 {
            if scenario == "sse-retry"
                && ran.code != Some(0)
                && format!("{ran:?}").contains(" late")
            {
                ran = judge(STABLE, ["--scenario", scenario], "left-out.yaml").await;
            }
        }
        ran.expect(0);
    }
}

#[tokio::test]
#[ignore = "needs the conformance suite: run tests/servers/install"]
async fn the_alpha_suite_passes_what_2026_07_28_requires_and_its_scenario_for_2025_03_26() {
    println!(
        "{}",
        judge(
            ALPHA,
            ["--requirements", "2026-07-28"],
            "left-out-alpha.yaml"
        )
        .await
        .expect(0)
        .out
    );
    judge(
        ALPHA,
        ["--scenario", "auth/2025-03-26-oauth-metadata-backcompat"],
        "left-out-alpha.yaml",
    )
    .await
    .expect(0);
}
