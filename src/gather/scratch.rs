//! Temporary folders that do not outlive their task, even one whose worker was killed.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

const PREFIX: &str = "umpired-task-";

pub struct Scratch {
    pub path: PathBuf,
    /// The system releases it when the process dies, which tells others that the folder is abandoned.
    _lock: File,
}

impl Scratch {
    pub fn new(parent: Option<&PathBuf>) -> io::Result<Self> {
        let parent = parent.cloned().unwrap_or_else(std::env::temp_dir);
        fs::create_dir_all(&parent)?;
        // Every time, since a worker that was killed may never be started again.
        sweep(&parent);
        loop {
            let folder = tempfile::Builder::new()
                .prefix(PREFIX)
                .permissions(Permissions::from_mode(0o700))
                .tempdir_in(&parent)?
                .keep();
            // Another worker's sweep may take the folder before it is locked.
            let Ok(lock) = File::open(&folder) else { continue };
            lock.lock()?;
            if let Ok(path) = folder.canonicalize() {
                return Ok(Self { path, _lock: lock });
            }
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Err(error) = remove(&self.path) {
            tracing::warn!(folder = %self.path.display(), %error, "could not delete a task's folder");
        }
    }
}

fn sweep(parent: &Path) {
    // SAFETY: a plain system call.
    let user = unsafe { libc::geteuid() };
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_ours = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.metadata().is_ok_and(|it| it.is_dir() && it.uid() == user);
        if is_ours
            && let Ok(folder) = File::open(entry.path())
            && folder.try_lock().is_ok()
        {
            let _ = remove(&entry.path());
        }
    }
}

/// Removes whatever is at `path`, also where a test took the permissions off a folder.
pub fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Err(_) => Ok(()),
        Ok(metadata) if !metadata.is_dir() => fs::remove_file(path),
        Ok(_) => fs::remove_dir_all(path).or_else(|_| {
            let mut folders = vec![path.to_owned()];
            while let Some(folder) = folders.pop() {
                fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
                let children = fs::read_dir(&folder)?.flatten();
                folders.extend(
                    children
                        .filter(|child| child.file_type().is_ok_and(|kind| kind.is_dir()))
                        .map(|child| child.path()),
                );
            }
            fs::remove_dir_all(path)
        }),
    }
}
