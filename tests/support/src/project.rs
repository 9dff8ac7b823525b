//! An agent's package in a scratch folder, which depends on this checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use crate::workspace;

pub struct Project {
    pub folder: PathBuf,
}

impl Project {
    /// An empty package with a build script. It shares the workspace's target folder, and so much of its build.
    pub fn new(name: &str) -> Self {
        let project = Self {
            folder: target().join("projects").join(name),
        };
        let _ = fs::remove_dir_all(&project.folder);
        let [runtime, build] = ["runtime", "build-support"].map(|folder| workspace().join(folder));
        let manifest = format!(
            r#"[package]
name = "{name}"
edition = "2024"

[workspace]

[dependencies]
tokio = {{ version = "1", features = ["macros", "rt"] }}
toolwire = {{ path = {runtime:?} }}

[build-dependencies]
toolwire-build = {{ path = {build:?} }}

[profile.dev]
debug = false
incremental = false
"#
        );
        project.write("Cargo.toml", manifest);
        project.write(
            "Cargo.lock",
            fs::read(workspace().join("Cargo.lock")).unwrap(),
        );
        project.write(
            "build.rs",
            "fn main() {\n    toolwire_build::generate();\n}\n",
        );
        project.write(
            "src/main.rs",
            "#![deny(warnings)]\ntoolwire::include_connections!();\nfn main() {}\n",
        );
        project
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        write(&self.folder, path, content);
    }

    pub fn cargo(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO"));
        command
            .args(arguments)
            .current_dir(&self.folder)
            .env("CARGO_TARGET_DIR", target());
        // Cargo sets these for a test. ring's build script watches them, and everything above it would be built again.
        let is_the_tests = |name: &str| {
            ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"]
                .iter()
                .any(|start| name.starts_with(start))
        };
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_the_tests))
        {
            command.env_remove(name);
        }
        command
    }
}

fn target() -> PathBuf {
    workspace().join("target")
}

/// Writes a file, and the folders above it.
pub fn write(folder: &Path, path: &str, content: impl AsRef<[u8]>) {
    let path = folder.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            out: text(&output.stdout),
            err: text(&output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("no JSON in {self:?}"))
    }
}

/// Runs the command while the test's own servers go on answering.
pub async fn run(mut command: Command) -> Ran {
    tokio::task::spawn_blocking(move || command.output().unwrap().into())
        .await
        .unwrap()
}
