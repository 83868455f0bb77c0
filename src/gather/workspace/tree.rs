//! A folder that no path or link leads out of.

use super::{Failure, Overlay, Settings};
use crate::event::Digest;
use crate::event::fault::Fault;
use crate::event::task::relative_path;
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub struct Tree {
    pub root: PathBuf,
    max_files: usize,
    max_bytes: u64,
    listing: OnceLock<Listing>,
}

pub type Listing = BTreeMap<String, Stamp>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    File,
    Executable,
    Link,
    Folder,
}

/// For a link, `bytes` is where it points.
#[derive(Clone, Debug, PartialEq)]
pub struct Content {
    pub kind: Kind,
    pub bytes: Vec<u8>,
}

/// Changes whenever the entry does: unlike the time of modification, the time of change cannot be set back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp {
    pub kind: Kind,
    bytes: u64,
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        match metadata.file_type() {
            kind if kind.is_dir() => {
                Self { kind: Kind::Folder, bytes: 0, changed: (i64::from(metadata.mode() & 0o700), 0) }
            }
            kind => {
                let plain = if metadata.mode() & 0o100 == 0 { Kind::File } else { Kind::Executable };
                let kind = if kind.is_symlink() { Kind::Link } else { plain };
                Self { kind, bytes: metadata.len(), changed: (metadata.ctime(), metadata.ctime_nsec()) }
            }
        }
    }
}

/// Cargo's build folder.
pub fn is_build_cache(folder: &Path) -> bool {
    folder.ends_with("target") && folder.join("CACHEDIR.TAG").exists()
}

/// Dependencies: the tests need them, but they are not the task's work.
pub fn is_installed(path: &str) -> bool {
    path.split('/').any(|part| matches!(part, "node_modules" | ".venv" | "venv" | ".tox" | "site-packages"))
}

/// Our own write-backs are no part of what is judged.
fn is_write_back(path: &str) -> bool {
    path.ends_with("-verification.json") || path.rsplit('/').next().is_some_and(|name| name.starts_with(".umpired-"))
}

impl Tree {
    pub fn new(root: PathBuf, settings: &Settings) -> Self {
        Self { root, max_files: settings.max_files, max_bytes: settings.max_bytes, listing: OnceLock::new() }
    }

    pub fn at(&self, root: PathBuf) -> Self {
        Self { root, listing: OnceLock::new(), ..*self }
    }

    /// As first seen.
    pub fn listing(&self) -> Result<&Listing, Failure> {
        match self.listing.get() {
            Some(listing) => Ok(listing),
            None => self.list().map(|listing| self.listing.get_or_init(|| listing)),
        }
    }

    pub fn files(&self) -> Result<impl Iterator<Item = &String>, Failure> {
        Ok(self.listing()?.iter().filter(|(_, stamp)| stamp.kind != Kind::Folder).map(|(path, _)| path))
    }

    pub fn is_as_listed(&self) -> Result<bool, Failure> {
        Ok(self.list()? == *self.listing()?)
    }

    /// Leaves out git's own folder, which may hold credentials, and compiled leftovers, which need not match their source.
    fn list(&self) -> Result<Listing, Failure> {
        let is_left_out = |path: &Path| {
            [".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"]
                .iter()
                .any(|name| path.ends_with(name))
                || is_build_cache(path)
        };
        let (mut listing, mut bytes, mut folders) = (Listing::new(), 0, vec![String::new()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(self.root.join(&folder)).map_err(|error| self.unreadable(&folder, error))? {
                let entry = entry?;
                let (Ok(name), Ok(metadata)) = (entry.file_name().into_string(), entry.metadata()) else { continue };
                let path = format!("{folder}{name}");
                let is_special = !(metadata.is_file() || metadata.is_dir() || metadata.is_symlink());
                if is_special || is_write_back(&path) || is_left_out(&entry.path()) {
                    continue;
                }
                if metadata.is_dir() {
                    folders.push(format!("{path}/"));
                }
                bytes += metadata.len();
                listing.insert(path, Stamp::of(&metadata));
                check_size(listing.len(), bytes, self.max_files, self.max_bytes)?;
            }
        }
        Ok(listing)
    }

    fn unreadable(&self, path: &str, error: io::Error) -> Failure {
        match error.kind() {
            ErrorKind::PermissionDenied => Failure::of_worker(
                "workspace",
                format!("cannot read {path:?}"),
                "Let the worker's user read the workspace.",
            ),
            _ => error.into(),
        }
    }

    pub fn digest(&self) -> Result<Digest, Failure> {
        let of_file = |path: &&String| {
            let content = self.content(path)?;
            Ok(Digest::of_parts([path.as_bytes(), &[content.kind as u8], &content.bytes]).0)
        };
        let digests: Result<Vec<_>, Failure> = self.files()?.collect::<Vec<_>>().par_iter().map(of_file).collect();
        Ok(Digest::of_parts(digests?))
    }

    /// A listed entry itself: a link is not followed.
    pub fn content(&self, path: &str) -> Result<Content, Failure> {
        let kind = self.listing()?.get(path).map_or(Kind::File, |stamp| stamp.kind);
        let bytes = match kind {
            Kind::Link => Some(fs::read_link(self.root.join(path))?.into_os_string().into_vec()),
            _ => self.read(path, self.max_bytes)?.flatten(),
        };
        Ok(Content {
            kind,
            bytes: bytes
                .ok_or_else(|| Failure::Outage(format!("{path} changed while the workspace was being read")))?,
        })
    }

    /// `None` if there is no such file inside the tree; `Some(None)` if it is a folder or too large.
    pub fn read(&self, path: &str, max_bytes: u64) -> Result<Option<Option<Vec<u8>>>, Failure> {
        let Some(place) = self.locate(path).map_err(|error| self.unreadable(path, error))? else { return Ok(None) };
        let metadata = place.metadata()?;
        if !metadata.is_file() || metadata.len() > max_bytes {
            return Ok(Some(None));
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
        File::open(through(&place))
            .map_err(|error| self.unreadable(path, error))?
            .take(max_bytes)
            .read_to_end(&mut bytes)?;
        Ok(Some(Some(bytes)))
    }

    /// A handle that opens nothing, checked after the fact so that a link swapped in meanwhile cannot lead out.
    fn locate(&self, path: &str) -> io::Result<Option<File>> {
        let Some(path) = relative_path(path) else { return Ok(None) };
        match OpenOptions::new().read(true).custom_flags(libc::O_PATH).open(self.root.join(path)) {
            Ok(place) => Ok(fs::read_link(through(&place))?.starts_with(&self.root).then_some(place)),
            Err(error)
                if matches!(
                    error.raw_os_error(),
                    Some(libc::ENOENT | libc::ENOTDIR | libc::ELOOP | libc::ENAMETOOLONG)
                ) =>
            {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// The folder of `path`, made if need be, and the file's place in it while that handle lives.
    fn place_for(&self, path: &str) -> Result<(File, PathBuf), Failure> {
        let outside =
            || Failure::from(Fault::malformed("workspace", format!("{path:?} is not a path inside the workspace")));
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        if relative_path(path).as_deref() != Some(path) || path.is_empty() {
            return Err(outside());
        }
        if self.locate(folder)?.is_none() {
            let (_parent, place) = self.place_for(folder)?;
            fs::create_dir(place)
                .or_else(|error| if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })?;
        }
        let folder = self.locate(folder)?.filter(|it| it.metadata().is_ok_and(|it| it.is_dir())).ok_or_else(outside)?;
        let place = through(&folder).join(name);
        Ok((folder, place))
    }

    /// Makes an entry where there is none.
    pub fn create(&self, path: &str, content: &Content) -> Result<(), Failure> {
        let (_folder, place) = self.place_for(path)?;
        let made = match content.kind {
            Kind::Folder => fs::create_dir_all(place),
            Kind::Link => std::os::unix::fs::symlink(OsStr::from_bytes(&content.bytes), place),
            kind => {
                let mode = if kind == Kind::Executable { 0o755 } else { 0o644 };
                OpenOptions::new()
                    .write(true)
                    .create_new(true)
                    .mode(mode)
                    .open(place)
                    .and_then(|mut file| file.write_all(&content.bytes))
            }
        };
        made.map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists | ErrorKind::InvalidInput | ErrorKind::NotFound => {
                Fault::malformed("workspace", format!("cannot hold {path:?}: {error}")).into()
            }
            _ => error.into(),
        })
    }

    /// Replaces a file at one stroke, keeping its mode and, where allowed, its owner.
    pub fn replace(&self, path: &str, bytes: &[u8]) -> Result<(), Failure> {
        let (folder, place) = self.place_for(path)?;
        let old = fs::symlink_metadata(&place).ok().filter(Metadata::is_file);
        let mut new = tempfile::Builder::new().prefix(".umpired-").tempfile_in(through(&folder))?;
        new.write_all(bytes)?;
        new.as_file().set_permissions(old.as_ref().map_or(fs::Permissions::from_mode(0o644), Metadata::permissions))?;
        let owner = old.map_or_else(|| folder.metadata(), Ok)?;
        let _ = std::os::unix::fs::fchown(new.as_file(), Some(owner.uid()), Some(owner.gid()));
        new.as_file().sync_all()?;
        new.persist(place).map(drop).map_err(|error| error.error.into())
    }

    /// Keeps other workers' write-backs out until it is dropped.
    pub fn lock(&self) -> io::Result<File> {
        let root = File::open(&self.root)?;
        root.lock().map(|()| root)
    }

    /// What each path that differs holds in the other tree.
    pub fn differences(
        &self,
        other: impl Iterator<Item = Result<(String, Content), Failure>>,
    ) -> Result<Overlay, Failure> {
        let mut only_here: BTreeSet<&String> = self.files()?.collect();
        let mut overlay = Overlay::new();
        for file in other {
            let (path, content) = file?;
            let is_same = only_here.remove(&path) && self.content(&path)?.bytes == content.bytes;
            if !is_same && !is_write_back(&path) {
                overlay.insert(path, Some(content));
            }
        }
        overlay.extend(only_here.into_iter().map(|path| (path.clone(), None)));
        overlay.retain(|path, _| !is_installed(path));
        Ok(overlay)
    }
}

pub fn check_size(files: usize, bytes: u64, max_files: usize, max_bytes: u64) -> Result<(), Fault> {
    let over = |cause| {
        Err(Fault::new(
            &crate::event::fault::WORKER,
            "workspace",
            cause,
            "Send a smaller workspace, or raise that limit.",
        ))
    };
    match (files > max_files, bytes > max_bytes) {
        (true, _) => over(format!("holds more than workspace.max_files ({max_files})")),
        (_, true) => over(format!("holds more than workspace.max_bytes ({max_bytes})")),
        _ => Ok(()),
    }
}

fn through(handle: &File) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
}
