//! No program can end, stall or read the process that runs it. These tests look at workers through `/proc`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use super::{requests, run, running, shop};
use crate::prelude::*;

const ALONE: &str = "TOOLWIRE_TEST_ALONE";
const CANARY: &str = "a-secret-in-the-environment";

/// This test executable again, for the one test of this name. It inherits an open descriptor 9, and ignores SIGPROF.
fn again(test: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", "trap '' PROF; exec \"$0\" \"$@\" 9</dev/zero"]);
    command.arg(std::env::current_exe().unwrap());
    command.args([
        "--exact",
        "--nocapture",
        &format!("programs::isolation::{test}"),
    ]);
    command.env(ALONE, CANARY).env("TZ", "EST5");
    command
}

/// Runs the test in a process of its own, where all children and threads are its own. True means that this is that process.
fn is_alone(test: &str) -> bool {
    if std::env::var_os(ALONE).is_some() {
        return true;
    }
    let output = again(test).output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(
        output.status.success() && printed.contains("1 passed"),
        "{printed}"
    );
    false
}

/// A line of a process's status, without its name and unit.
fn status(process: &str, name: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    Some(line.split_whitespace().next()?.to_owned())
}

fn names_in(folder: &str) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap().flatten();
    entries
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect()
}

/// The children of this process, with those that have ended and are not reaped.
fn workers() -> Vec<String> {
    let mut all = names_in("/proc");
    all.retain(|process| status(process, "PPid") == Some(std::process::id().to_string()));
    all
}

fn signal(name: &str, process: &str) {
    let sent = Command::new("sh")
        .args(["-c", &format!("kill -{name} {process}")])
        .status();
    assert!(sent.unwrap().success());
}

fn resident_mebibytes() -> u64 {
    status("self", "RssAnon").unwrap().parse::<u64>().unwrap() / 1024
}

#[tokio::test]
async fn a_worker_has_nothing_of_the_app_and_its_death_gives_a_true_account() {
    if !is_alone("a_worker_has_nothing_of_the_app_and_its_death_gives_a_true_account") {
        return;
    }
    let (server, connection) = shop().await;
    let one = limits(|it| (it.programs, it.program_computing) = (1, HOUR));
    let session = session_of(running(connection).limits(one));
    let code =
        "await tools.api__re_fund({ id: 1 }); console.log('half'); await tools.api__get({ id: 1 });
        for (;;); await tools.api__re_fund({ id: 2 })";
    for name in ["KILL", "SEGV"] {
        let kill = async {
            eventually("the program is under way", || server.count() == 2).await;
            let [worker] = &workers()[..] else {
                panic!("{:?}", workers())
            };
            let environment = fs::read_to_string(format!("/proc/{worker}/environ")).unwrap();
            for variable in environment.split_terminator('\0') {
                let name = variable.split('=').next().unwrap();
                assert!(
                    ["LD_LIBRARY_PATH", "TOOLWIRE_WORKER_OF", "TZ"].contains(&name),
                    "{name}"
                );
            }
            for descriptor in names_in(&format!("/proc/{worker}/fd")) {
                let target = fs::read_link(format!("/proc/{worker}/fd/{descriptor}")).unwrap();
                let socket = fs::read_link(format!("/proc/{worker}/fd/0")).unwrap();
                assert!(target == socket || target == *"/dev/null", "{target:?}");
            }
            assert_eq!(status(worker, "Seccomp").unwrap(), "2");
            assert_eq!(status(worker, "NoNewPrivs").unwrap(), "1");
            let limits = fs::read_to_string(format!("/proc/{worker}/limits")).unwrap();
            let memory = limits
                .lines()
                .find(|line| line.contains("address space"))
                .unwrap();
            assert!(!memory.contains("unlimited"));
            signal(name, worker);
        };
        let (outcome, ()) = tokio::join!(run(&session, code), kill);
        let reply = outcome.to_model();
        assert_has(&reply["error"], &["engine has failed", name]);
        assert_eq!(
            reply["writes"],
            json!({ "ran": ["api__re-fund {\"id\":1}"] })
        );
        assert_eq!(reply["logs"], json!(["half"]));
        assert!(outcome.failed().may_have_run());
        assert_eq!(requests(&server), ["POST /orders/1", "GET /orders/1"]);
        server.take();
        assert_eq!(
            run(&session, "return new Date(0).getHours()").await.done()["result"],
            0
        );
    }
}

#[tokio::test]
async fn a_program_that_overflows_the_engines_own_stack_ends_only_itself() {
    let (_server, connection) = shop().await;
    let session = session_of(running(connection));
    let code = "await tools.api__re_fund({ id: 1 });
        let rest = Array(200000).keys(); for (let n = 0; n < 100000; n++) rest = rest.drop(1); return rest.next()";
    let reply = run(&session, code).await.to_model();
    assert!(reply["error"].is_string(), "{reply}");
    assert_eq!(
        reply["writes"],
        json!({ "ran": ["api__re-fund {\"id\":1}"] })
    );
    assert_eq!(run(&session, "return 1").await.done()["result"], 1);
}

#[tokio::test]
async fn a_worker_that_gets_no_processor_uses_none_of_its_time() {
    if !is_alone("a_worker_that_gets_no_processor_uses_none_of_its_time") {
        return;
    }
    let (server, connection) = shop().await;
    let limit = Duration::from_secs(1);
    let session = session_of(running(connection).limits(limits(|it| it.program_computing = limit)));
    let code = "await tools.api__get({ id: 1 }); for (let n = 0; n < 1000; n++); return 1";
    let hold_up = async {
        // The program cannot get further than its call, as this task does not yield until the worker is stopped.
        while workers().is_empty() {
            tokio::task::yield_now().await;
        }
        assert_eq!(server.count(), 0);
        let worker = workers().remove(0);
        signal("STOP", &worker);
        tokio::time::sleep(2 * limit).await;
        signal("CONT", &worker);
    };
    let (outcome, ()) = tokio::join!(run(&session, code), hold_up);
    assert_eq!(outcome.done()["result"], 1);
}

#[tokio::test]
async fn a_worker_dies_with_the_app() {
    if std::env::var_os(ALONE).is_some() {
        let (server, connection) = shop().await;
        let session = session_of(
            running(connection)
                .limits(limits(|it| it.program_computing = Duration::from_secs(200))),
        );
        let tell = async {
            eventually("the program is under way", || server.count() == 1).await;
            let worker = workers().remove(0);
            let computes = |thread: &String| {
                status(&format!("{worker}/task/{thread}"), "State").unwrap() == "R"
            };
            eventually("it computes", || {
                names_in(&format!("/proc/{worker}/task"))
                    .iter()
                    .any(computes)
            })
            .await;
            println!("worker {worker}");
        };
        let _ = tokio::join!(
            run(&session, "await tools.api__get({ id: 1 }); for (;;);"),
            tell
        );
        return;
    }
    let mut app = again("a_worker_dies_with_the_app")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(app.stdout.take().unwrap()).lines();
    let worker = lines.find_map(|line| Some(line.ok()?.split_once("worker ")?.1.to_owned()));
    app.kill().unwrap();
    app.wait().unwrap();
    let worker = worker.unwrap();
    eventually("the worker is gone", || {
        status(&worker, "State").is_none_or(|state| state == "Z")
    })
    .await;
}

const RUNAWAYS: [&str; 10] = [
    "for (;;);",
    "for (;;) try { for (;;); } finally { for (;;); }",
    "for (;;) try { for (const it of { [Symbol.iterator]: () => ({ next: () => ({}), return() { for (;;); } }) }) throw 1 } catch {}",
    "/^(a+)+$/.test('a'.repeat(64) + '!')",
    "const f = () => { try { f() } finally { f() } }; f()",
    "let rest = Array(200000).keys(); for (let n = 0; n < 100000; n++) rest = rest.drop(1); rest.next()",
    "const all = []; for (;;) all.push(new Uint8Array(1e6).fill(1))",
    "const all = []; for (;;) try { all.push('x'.repeat(1e6) + all.length) } catch {}",
    "for (;;) String(7n ** 300000n)",
    "Array.prototype.indexOf.call({ length: 2 ** 53 - 1 }, 1)",
];

#[test]
fn a_hundred_runaways_beside_ordinary_calls_leave_nothing_behind() {
    if !is_alone("a_hundred_runaways_beside_ordinary_calls_leave_nothing_behind") {
        return;
    }
    // Tokio's idle threads go at once, so that any thread that stays is a program's.
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime
        .enable_all()
        .thread_keep_alive(Duration::from_millis(1))
        .build()
        .unwrap();
    runtime.block_on(async {
        let (server, connection) = shop().await;
        let hasty = limits(|it| it.program_computing = Duration::from_millis(100));
        let session = session_of(running(connection).limits(hasty));
        let threads = names_in("/proc/self/task").len();
        let is_clean = || workers().is_empty() && names_in("/proc/self/task").len() <= threads;
        run(&session, "return (await tools.api__get({ id: 1 })).status")
            .await
            .done();
        eventually("the first worker is gone", is_clean).await;
        let memory = resident_mebibytes();

        let have_ended = AtomicBool::new(false);
        let runaways = async {
            let all = RUNAWAYS.iter().cycle().take(100);
            for outcome in join_all(all.map(|code| run(&session, code))).await {
                // Each is stopped by a limit of its own, long before the call's deadline.
                let error = outcome.failed().to_string();
                let causes = [
                    "computed for",
                    "out of memory",
                    "engine has failed",
                    "stack",
                ];
                assert!(causes.iter().any(|cause| error.contains(cause)), "{error}");
            }
            have_ended.store(true, SeqCst);
        };
        let ordinary = async {
            let mut calls = 0;
            while !have_ended.load(SeqCst) {
                assert_eq!(
                    call(&session, "api__get", json!({ "id": 1 })).await.done()["status"],
                    200
                );
                server.take();
                calls += 1;
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            calls
        };
        let ((), calls) = tokio::join!(runaways, ordinary);
        assert!(calls > 1);

        eventually("no worker or thread is left", is_clean).await;
        assert!(
            resident_mebibytes() <= memory + 8,
            "{memory} MiB became {}",
            resident_mebibytes()
        );
        assert_eq!(run(&session, "return 1").await.done()["result"], 1);
    });
}
