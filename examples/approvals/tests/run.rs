use std::process::Command;

use serde_json::{Value, json};

#[test]
fn each_approved_refund_runs_once_across_restarts_and_only_the_clerk_sees_the_sign_in_link() {
    let output = Command::new(env!("CARGO_BIN_EXE_approvals"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    let text = String::from_utf8_lossy(&output.stdout);
    let after = |start: &str| -> Vec<&str> {
        text.lines()
            .filter_map(|line| line.strip_prefix(start))
            .collect()
    };

    let mut lines = text.lines();
    for step in [
        "the clerk's chat waits: Send this refund?",
        "-- the service is killed",
        "the clerk's inbox holds 0",
        "the manager's inbox holds 3",
        "the clerk approves A-17: 403",
        "the manager approves A-17: 202",
        "the manager cuts B-52 to 0: 422",
        "the manager cuts B-52 to 150: 202",
        "the manager denies C-99: 202",
        "the clerk's chat waits: Sign in to Payments.",
        "the manager's inbox holds 0",
        "-- the service is killed",
        "a colleague opens the clerk's link: 403",
        "the clerk opens it: 200",
        "-- the service is killed",
        "the manager approves A-17 again: 409",
    ] {
        assert!(
            lines.any(|line| line.starts_with(step)),
            "{step:?} is missing or out of order in:\n{text}"
        );
    }

    // The two run side by side, so either may come first.
    let mut received = after("the payment service received: ");
    received.sort_unstable();
    assert_eq!(
        received,
        [
            "150 for B-52, approved by the manager",
            "40 for A-17, approved by the manager"
        ]
    );

    let results: Vec<Value> = after("the model read: ")
        .iter()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let [terms, approved, edited, denied] = &results[..] else {
        panic!("not four results in:\n{text}")
    };
    assert_eq!(terms["body"], "Refunds are possible for 30 days.");
    assert_eq!(approved["body"], "Refunded 40 for A-17.");
    assert_eq!(edited["body"], "Refunded 150 for B-52.");
    assert_eq!(
        edited["edited"]["input"],
        json!({ "body": { "order": "B-52", "amount": 150 } })
    );
    assert!(
        denied["error"]
            .as_str()
            .unwrap()
            .contains("It is past 30 days."),
        "{denied}"
    );

    assert_eq!(
        after("the audit log says: "),
        [
            "call_1 approved by the manager",
            "call_2 approved by the manager",
            "call_3 denied by the manager"
        ]
    );
    assert_eq!(
        after("sign-in links in "),
        [
            "the clerk's pages: 2",
            "the manager's pages: 0",
            "the audit log: 0",
            "the saved chats: 0"
        ]
    );
}
