//! Starts a server's process, and sees that it ends with everything that it has started.

use std::ffi::OsString;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

use crate::{Error, Result};

/// How long a server has to end by itself after its input has closed, before the watcher takes over.
const GRACE: Duration = Duration::from_millis(500);

pub(super) struct Process {
    pub child: Child,
    watcher: Option<Child>,
}

impl Process {
    /// All three of the child's streams are pipes.
    pub fn start(words: &[OsString], env: &[(String, String)]) -> Result<Self> {
        let (name, arguments) = words
            .split_first()
            .ok_or_else(|| Error::configuration("the command is empty"))?;
        let unstartable = |reason: String| {
            Error::configuration(format!("the program {name:?} cannot be started: {reason}"))
        };
        let mut command =
            Command::new(which::which(name).map_err(|error| unstartable(error.to_string()))?);
        command
            .args(arguments)
            .env_clear()
            .envs(env.iter().cloned())
            .kill_on_drop(true);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let watcher = watch(&mut command);
        Ok(Self {
            child: command
                .spawn()
                .map_err(|error| unstartable(error.to_string()))?,
            watcher,
        })
    }

    /// Ends the process, whose input has been closed, and reaps it.
    pub async fn end(mut self) {
        let has_ended = tokio::time::timeout(GRACE, self.child.wait()).await.is_ok();
        if let Some(mut watcher) = self.watcher {
            if has_ended && let Some(input) = &mut watcher.stdin {
                let _ = input.write_all(b"now\n").await;
            }
            let _ = watcher.wait().await;
        }
        let _ = self.child.kill().await;
    }
}

/// Puts the command into the process group of a shell, which ends the whole group when its input closes. The system
/// closes that pipe however this process ends, so no signal handler is needed. Where there is no shell, only the
/// child itself can be ended.
#[cfg(unix)]
fn watch(command: &mut Command) -> Option<Child> {
    const SCRIPT: &str =
        "trap '' HUP INT TERM; read -r now || { kill -TERM 0; sleep 1; }; kill -KILL 0";
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", SCRIPT]).env_clear().process_group(0);
    let watcher = shell
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    command.process_group(watcher.id()?.try_into().ok()?);
    Some(watcher)
}

#[cfg(not(unix))]
fn watch(_: &mut Command) -> Option<Child> {
    None
}
