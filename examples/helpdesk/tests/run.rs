use std::process::Command;

#[test]
fn it_shows_the_tools_and_calls_both_services() {
    let output = Command::new(env!("CARGO_BIN_EXE_helpdesk"))
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{output:?}");
    for part in [
        "tickets__createTicket(input:",
        "ticket 1 in acme",
        "Send a reset link",
        r#""status":200"#,
    ] {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
    assert!(!text.contains("purge") && !text.contains("example-token"));
}
