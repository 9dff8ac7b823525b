use std::process::Command;

#[test]
fn the_agent_calls_as_its_user_once_the_call_is_approved() {
    let output = Command::new(env!("CARGO_BIN_EXE_rig-example"))
        .env_remove("ANTHROPIC_API_KEY")
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8_lossy(&output.stdout);
    let steps = [
        "interaction_opened",
        "Please approve",
        "Allow `notes__addNote`?",
        r#""for":"user-1""#,
        "It is noted.",
    ];
    steps.iter().fold(&*text, |rest, step| {
        rest.split_once(step)
            .unwrap_or_else(|| panic!("no {step:?} in:\n{text}"))
            .1
    });
}
