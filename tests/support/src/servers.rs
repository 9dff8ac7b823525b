//! Servers that others wrote, on loopback. `tests/servers/install` gets them.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::project::Ran;
use crate::{eventually, workspace};

/// A child process that listens on a port. It is killed when it is dropped.
pub struct Server {
    pub port: u16,
    child: Child,
    _data: Option<TempDir>,
}

impl Server {
    pub async fn start(port: u16, mut command: Command, data: Option<TempDir>) -> Self {
        let child = command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        let child =
            child.unwrap_or_else(|error| panic!("{command:?}: {error}; run tests/servers/install"));
        let mut server = Self {
            port,
            child,
            _data: data,
        };
        eventually("the server listens", || {
            assert_eq!(
                server.child.try_wait().unwrap(),
                None,
                "{command:?} has ended"
            );
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        })
        .await;
        server
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

/// A path inside `tests/servers`.
pub fn path(relative: &str) -> PathBuf {
    workspace().join("tests/servers").join(relative)
}

pub const NODE: &str = "installed/conda/bin/node";
pub const EVERYTHING: &str = "node_modules/@modelcontextprotocol/server-everything/dist/index.js";

/// Runs a script with an empty environment, as one server has a tool that shows it.
pub fn node(script: &str) -> Command {
    let mut command = Command::new(path(NODE));
    command
        .env_clear()
        .arg("--require")
        .arg(path("loopback.cjs"))
        .arg(path(script));
    command
}

/// MCP's reference server. `transport` is `streamableHttp` or `sse`.
pub async fn everything(transport: &str, port: u16) -> Server {
    let mut command = node(EVERYTHING);
    command.arg(transport).env("PORT", port.to_string());
    Server::start(port, command, None).await
}

/// `transport` is `http` or `sse`.
pub async fn fastmcp(transport: &str) -> Server {
    let port = free_port();
    let mut command = python("python_server.py");
    command.args([transport, &port.to_string()]);
    Server::start(port, command, None).await
}

/// FastMCP with tasks, questions and resources.
pub async fn fastmcp_waiting() -> Server {
    let port = free_port();
    let mut command = python("python_waiting.py");
    command.arg(port.to_string());
    Server::start(port, command, None).await
}

pub fn python(script: &str) -> Command {
    let mut command = Command::new("python3");
    command
        .arg(path(script))
        .env("PYTHONPATH", path("installed/python"))
        .env("FASTMCP_CHECK_FOR_UPDATES", "off");
    command
}

pub async fn oidc(redirect_uri: &str) -> Server {
    let (port, mut command) = (free_port(), node("oidc.mjs"));
    command.args([&port.to_string(), redirect_uri]);
    Server::start(port, command, None).await
}

/// A fresh PostgreSQL, and its URL.
pub async fn postgres() -> (Server, String) {
    let versions = std::fs::read_dir("/usr/lib/postgresql").expect("run tests/servers/install");
    let programs = versions
        .map(|version| version.unwrap().path().join("bin"))
        .max()
        .unwrap();
    let (port, data) = (free_port(), TempDir::new().unwrap());
    let mut init = unprivileged(&programs.join("initdb"), data.path());
    Ran::from(
        init.args(["-D", "db", "-U", "agent", "--auth=trust", "--no-sync"])
            .output()
            .unwrap(),
    )
    .expect(0);

    let mut command = unprivileged(&programs.join("postgres"), data.path());
    command.args([
        "-D",
        "db",
        "-F",
        "-h",
        "127.0.0.1",
        "-k",
        "",
        "-p",
        &port.to_string(),
    ]);
    let server = Server::start(port, command, Some(data)).await;
    let mut ready = Command::new(programs.join("pg_isready"));
    ready.args(["-q", "-h", "127.0.0.1", "-p", &port.to_string()]);
    eventually("PostgreSQL is ready", || ready.status().unwrap().success()).await;
    (
        server,
        format!("postgres://agent@127.0.0.1:{port}/postgres"),
    )
}

/// The id and the secret of MinIO's access key.
pub const MINIO_KEY: [&str; 2] = ["test-access-key", "test-secret-key"];

/// A fresh MinIO, which is an S3 server that checks signatures.
pub async fn minio() -> Server {
    let (port, data, mut command) = (
        free_port(),
        TempDir::new().unwrap(),
        Command::new(path("installed/conda/bin/minio")),
    );
    command
        .env_clear()
        .env("HOME", data.path())
        .envs([("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off")]);
    command.envs(
        ["MINIO_ROOT_USER", "MINIO_ROOT_PASSWORD"]
            .into_iter()
            .zip(MINIO_KEY),
    );
    command
        .args(["server", "--address", &format!("127.0.0.1:{port}")])
        .arg(data.path().join("data"));
    let server = Server::start(port, command, Some(data)).await;
    let is_ready = || -> std::io::Result<bool> {
        let (mut socket, mut reply) = (TcpStream::connect(("127.0.0.1", port))?, String::new());
        socket.write_all(b"GET /minio/health/cluster HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")?;
        socket
            .read_to_string(&mut reply)
            .map(|_| reply.contains(" 200 "))
    };
    eventually("MinIO is ready", || is_ready().unwrap_or(false)).await;
    server
}

/// The name of Gitea's one user, and their password too.
pub const GITEA_USER: &str = "tester-of-things";

/// A fresh Gitea, and the access token of its user. Its OAuth tokens last three seconds, and its refresh tokens have
/// expired when they are given.
pub async fn gitea() -> (Server, String) {
    let (port, data) = (free_port(), TempDir::new().unwrap());
    let (home, program) = (data.path().to_owned(), data.path().join("gitea"));
    // The checkout may be closed to the user that it runs as.
    let mut copy = Command::new("cp");
    Ran::from(
        copy.arg(path("installed/conda/bin/gitea"))
            .arg(&program)
            .output()
            .unwrap(),
    )
    .expect(0);
    let settings = format!(
        "[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = http://127.0.0.1:{port}/\nOFFLINE_MODE = true\n\
         DISABLE_SSH = true\n[database]\nDB_TYPE = sqlite3\n[security]\nINSTALL_LOCK = true\n\
         [cron.update_checker]\nENABLED = false\n[oauth2]\nACCESS_TOKEN_EXPIRATION_TIME = 3\nREFRESH_TOKEN_EXPIRATION_TIME = -1\n"
    );
    std::fs::write(home.join("app.ini"), settings).unwrap();
    let gitea = |arguments: &str| {
        let mut command = unprivileged(&program, &home);
        command
            .args(arguments.split(' '))
            .arg("--work-path")
            .arg(&home)
            .arg("--config")
            .arg(home.join("app.ini"));
        command
    };
    let finish = |arguments: &str| Ran::from(gitea(arguments).output().unwrap()).expect(0).out;
    finish("migrate");
    let user = format!("--username {GITEA_USER}");
    finish(&format!(
        "admin user create {user} --password {GITEA_USER} --email tester@example.com --must-change-password=false"
    ));
    let token = finish(&format!(
        "admin user generate-access-token {user} --scopes all --raw"
    ));
    (
        Server::start(port, gitea("web"), Some(data)).await,
        token.trim().to_owned(),
    )
}

/// Neither PostgreSQL nor Gitea runs as root, so root hands `home` to `nobody` and runs them as that user.
fn unprivileged(program: &Path, home: &Path) -> Command {
    let mut command = Command::new(program);
    command
        .current_dir(home)
        .env("HOME", home)
        .env_remove("USER");
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, chown};
        use std::os::unix::process::CommandExt;
        const NOBODY: u32 = 65534;
        if [0, NOBODY].contains(&home.metadata().unwrap().uid()) {
            let inside = std::fs::read_dir(home)
                .unwrap()
                .map(|entry| entry.unwrap().path());
            inside
                .chain([home.to_owned()])
                .for_each(|path| chown(path, Some(NOBODY), Some(NOBODY)).unwrap());
            command.uid(NOBODY).gid(NOBODY).env("USER", "nobody");
        }
    }
    command
}
