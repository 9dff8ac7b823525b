//! MCP's official client conformance suite, which drives `peer`.

use toolwire_testing::project::run;
use toolwire_testing::servers::{node, path};

use crate::prelude::*;

/// Runs the suite, of which exactly the scenarios in `left_out` have to fail. docs/mcp.md gives the reasons.
async fn conforms(package: &str, choice: [&str; 2], left_out: &str) {
    let (folder, mut command) = (tempfile::tempdir().unwrap(), node(&format!("node_modules/{package}/dist/index.js")));
    command.env("ROLE", "conformance").current_dir(&folder).args(["client", "--command", PEER]).args(choice);
    command.args(["--timeout", "60000", "--expected-failures"]).arg(path(left_out));
    println!("{}", run(command).await.expect(0).out);
}

#[tokio::test]
#[ignore = "needs the conformance suite: run tests/servers/install"]
async fn the_stable_suite_passes() {
    conforms("@modelcontextprotocol/conformance", ["--suite", "all"], "left-out.yaml").await;
}

#[tokio::test]
#[ignore = "needs the conformance suite: run tests/servers/install"]
async fn the_alpha_suites_mended_scenario_for_2025_03_26_passes() {
    let scenario = ["--scenario", "auth/2025-03-26-oauth-metadata-backcompat"];
    conforms("conformance-alpha", scenario, "left-out-alpha.yaml").await;
}

#[tokio::test]
#[ignore = "needs the conformance suite: run tests/servers/install"]
async fn the_alpha_suite_passes_what_2026_07_28_requires() {
    conforms("conformance-alpha", ["--requirements", "2026-07-28"], "left-out-alpha.yaml").await;
}
