//! `--fake` keeps every verb away from real pauses.

use crate::prelude::*;

#[tokio::test]
async fn each_verb_sees_only_the_pauses_of_its_own_kind() {
    let folder = tempdir().unwrap();
    write(folder.path(), "notes.json", notes().to_string());
    let server = Mock::ok().await;
    let store = ["--store=sqlite:state.db"];
    let service = [
        "--spec=notes.json",
        "--base-url",
        &server.url,
        "--approval=writes",
        store[0],
    ];
    let run = async |parts: &[&[&str]]| toolwire(&folder, &parts.concat()).await;
    let pause = async |kind: &[&str]| {
        let paused = run(&[&["call", "api__addNote"], &service, kind])
            .await
            .expect(3)
            .json();
        paused["paused"]["id"].as_str().unwrap().to_owned()
    };
    let real = pause(&[]).await;
    let fake = pause(&["--fake"]).await;

    for flags in [&store[..], &service] {
        let listed = run(&[&["pauses", "--json", "--fake"], flags])
            .await
            .expect(0)
            .json();
        assert_eq!(listed.as_array().unwrap().len(), 1);
        assert_eq!(listed[0]["id"], fake);
        run(&[&["answer", &real, "deny", "--fake"], flags])
            .await
            .expect(1);
    }
    run(&[&["answer", &real, "approve", "--fake"], &service])
        .await
        .expect(1);
    let denied = run(&[&["answer", &fake, "deny", "--fake"], &store])
        .await
        .expect(1);
    assert_has(denied.err, &["denied"]);
    run(&[&["answer", &fake, "approve", "--fake"], &service])
        .await
        .expect(1);

    assert_eq!(server.count(), 0);
    run(&[&["answer", &real, "approve"], &service])
        .await
        .expect(0);
    assert_eq!(server.count(), 1);
}
