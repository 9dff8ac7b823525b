//! Tells Cargo when to run the build script again.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::project::Project;

pub(crate) fn declare(project: &Project, documents: &[PathBuf], out: &Path) {
    let outside = documents
        .iter()
        .filter(|path| !path.starts_with(&project.folder) || path.iter().any(|step| step == ".."));
    let wanted = [project.beside("tools"), project.beside("subagents")]
        .into_iter()
        .chain(outside.cloned());
    let (mut watched, absent): (Vec<PathBuf>, Vec<PathBuf>) =
        wanted.partition(|path| path.exists());
    watched.push(project.folder.clone());
    match link_absent(&absent, &out.join("absent")) {
        Ok(links) => watched.push(links),
        Err(_) => watched.extend(
            absent
                .iter()
                .filter_map(|path| path.ancestors().find(|above| above.exists()))
                .map(Path::to_owned),
        ),
    }
    for path in watched {
        println!(
            "cargo::rerun-if-changed={}",
            path.display().to_string().replace(char::is_control, " ")
        );
    }
}

/// Cargo reruns on every build for a path that does not exist, and on any edit nearby for its parent. In a folder
/// that it watches, though, it passes over a dangling link until the target appears.
#[cfg(unix)]
fn link_absent(absent: &[PathBuf], folder: &Path) -> io::Result<PathBuf> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir(folder)?;
    for (index, path) in absent.iter().enumerate() {
        std::os::unix::fs::symlink(path, folder.join(index.to_string()))?;
    }
    fs::File::open(folder)?.set_modified(std::time::UNIX_EPOCH)?;
    Ok(folder.to_owned())
}

/// Elsewhere a link needs privileges, so the parent folder is watched.
#[cfg(not(unix))]
fn link_absent(_: &[PathBuf], folder: &Path) -> io::Result<PathBuf> {
    fs::metadata(folder).and(Err(io::ErrorKind::Unsupported.into()))
}
