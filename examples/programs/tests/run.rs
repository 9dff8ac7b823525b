use std::process::Command;

#[test]
fn each_way_refunds_the_same_orders() {
    let output = Command::new(env!("CARGO_BIN_EXE_programs"))
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{output:?}");
    for part in [
        "20 refunds in 23 turns",
        "20 refunds in 4 turns",
        "20 refunds in 3 turns",
        r#""cents":30500"#,
    ] {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
