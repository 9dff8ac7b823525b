use std::process::Command;

#[test]
fn the_refund_runs_after_an_approval_a_sign_in_and_two_restarts() {
    let output = Command::new(env!("CARGO_BIN_EXE_approvals")).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{output:?}");
    for part in ["this user may not answer", "Sign in to Payments.", "A-17 refunded, approved by the manager"] {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
