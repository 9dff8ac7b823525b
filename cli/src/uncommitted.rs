//! Compares each pin with the one in git's last commit, which the project's code was written against.

use std::fs;
use std::path::Path;
use std::process::Command;

use toolwire_build::__private::syntax::Protocol;
use toolwire_build::__private::{self as build, ConnectionFile, Project};

/// One warning for each generated name that an uncommitted pin removes or changes. Without git there are none.
pub fn changed_names(project: &Project) -> Vec<String> {
    let changes = |file: &ConnectionFile| {
        let path = project.pin_path(&file.name);
        let new = fs::read_to_string(&path).ok()?;
        let old = committed(&path).filter(|old| *old != new)?;
        Some(build::changed_names(project, file, &old, &new))
    };
    project
        .connections
        .iter()
        .filter(|file| uses_pin(file))
        .filter_map(changes)
        .flatten()
        .collect()
}

fn uses_pin(file: &ConnectionFile) -> bool {
    file.connection.literal_url().is_some()
        || matches!(
            file.connection.protocol,
            Protocol::Url(_) | Protocol::Command(_)
        )
}

fn committed(path: &Path) -> Option<String> {
    let mut git = Command::new("git");
    git.args([
        "cat-file",
        "blob",
        &format!("HEAD:./{}", path.file_name()?.to_str()?),
    ])
    .current_dir(path.parent()?);
    // A partial clone would otherwise fetch the file, and a project with pins is checked without the network.
    let output = git
        .env("GIT_NO_LAZY_FETCH", "1")
        .output()
        .ok()
        .filter(|output| output.status.success())?;
    String::from_utf8(output.stdout).ok()
}
