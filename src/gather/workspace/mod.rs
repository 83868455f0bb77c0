//! A task's files, from the event itself, a git commit or a folder.

pub mod copy;
mod git;
pub mod tree;

use super::Failure;
use super::mask::Mask;
use super::scratch::Scratch;
use crate::event::evidence::{File, Observation, Probe};
use crate::event::fault::Fault;
use crate::event::task::{parse_field, relative_path};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use tree::{Content, Tree};

/// Larger files exist for the tests, but are not kept as evidence.
const MAX_READ_BYTES: u64 = 4 << 20;
const MAX_SEARCH_RESULTS: usize = 2000;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub allowed_roots: Vec<PathBuf>,
    pub allowed_git: Vec<String>,
    #[serde(default)]
    pub credentials: BTreeMap<String, git::Credential>,
    pub cache: Option<PathBuf>,
    pub scratch: Option<PathBuf>,
    pub max_files: usize,
    pub max_bytes: u64,
}

#[derive(Deserialize)]
struct Spec {
    files: Option<BTreeMap<String, String>>,
    git: Option<String>,
    commit: Option<String>,
    path: Option<PathBuf>,
    base: Option<Value>,
}

pub struct Workspace {
    pub tree: Tree,
    /// What each path that differs held before the task; `None` where it did not exist.
    pub before: Overlay,
    /// Holds the tree, unless that is the user's own folder.
    scratch: Option<Scratch>,
}

pub type Overlay = BTreeMap<String, Option<Content>>;

impl Workspace {
    /// `local` is the folder of an event file that the user gave on the command line.
    pub fn open(spec: &Value, local: Option<&Path>, settings: &Settings) -> Result<Self, Failure> {
        let Spec { files, git, commit, path, base } = parse_field(spec, "workspace")?;
        let new_scratch = || Scratch::new(settings.scratch.as_ref());
        let base_revision = || base.as_ref().map(|base| parse_field::<String>(base, "workspace.base")).transpose();
        let mut before = Overlay::new();
        let (tree, scratch) = match (files, git, path) {
            (Some(files), None, None) => {
                let scratch = new_scratch()?;
                let tree = Tree::new(scratch.path.clone(), settings);
                inline(files, "workspace.files", settings)?
                    .iter()
                    .try_for_each(|(path, content)| tree.create(path, content))?;
                if let Some(base) = &base {
                    let base = inline(parse_field(base, "workspace.base")?, "workspace.base", settings)?;
                    before = tree.differences(base.into_iter().map(Ok))?;
                }
                (tree, Some(scratch))
            }
            (None, Some(url), None) => {
                let commit = commit
                    .ok_or_else(|| Fault::malformed("workspace.commit", "missing: name the revision to verify"))?;
                let (repository, commit, base) = git::fetch(&url, &commit, base_revision()?.as_deref(), settings)?;
                let scratch = new_scratch()?;
                let tree = Tree::new(scratch.path.clone(), settings);
                repository
                    .files(&commit, settings)?
                    .try_for_each(|file| file.and_then(|(path, content)| tree.create(&path, &content)))?;
                if let Some(base) = base {
                    before = tree.differences(repository.files(&base, settings)?)?;
                }
                (tree, Some(scratch))
            }
            (None, None, Some(path)) => {
                let tree = Tree::new(allowed_folder(&path, local, settings)?, settings);
                if let Some(base) = base_revision()? {
                    let (repository, base) =
                        git::in_folder(&tree.root, &base, |folder| allowed_folder(folder, local, settings))?;
                    before = tree.differences(repository.files(&base, settings)?)?;
                }
                (tree, None)
            }
            _ => return Err(Fault::malformed("workspace", "expected exactly one of `files`, `git` and `path`").into()),
        };
        Ok(Self { tree, before, scratch })
    }

    pub fn is_folder(&self) -> bool {
        self.scratch.is_none()
    }

    /// `None` for a probe that is not about files.
    pub(super) fn observe(&self, probe: &Probe, mask: &Mask) -> Result<Option<Observation>, Failure> {
        let file = |bytes: Option<&[u8]>| match bytes
            .filter(|bytes| bytes.len() as u64 <= MAX_READ_BYTES && !bytes.contains(&0))
        {
            Some(bytes) => File { text: mask.bytes(bytes), unread: false },
            None => File { text: String::new(), unread: true },
        };
        let current =
            |path| Ok::<_, Failure>(self.tree.read(path, MAX_READ_BYTES)?.map(|bytes| file(bytes.as_deref())));
        Ok(Some(match probe {
            Probe::File { path } => Observation::File(current(path)?),
            Probe::BaseFile { path } => Observation::File(match self.before.get(path) {
                Some(content) => content.as_ref().map(|content| file(Some(&content.bytes))),
                None => current(path)?,
            }),
            Probe::Changes => Observation::Paths(self.before.keys().cloned().collect()),
            Probe::Search { globs, holding } => Observation::Paths(self.search(globs, holding.as_deref())?),
            _ => return Ok(None),
        }))
    }

    fn search(&self, globs: &[String], holding: Option<&str>) -> Result<Vec<String>, Failure> {
        let unusable = |error: &dyn std::error::Error| Fault::limit("data", format!("cannot be searched for: {error}"));
        let compiled = globs.iter().map(|glob| globset::GlobBuilder::new(glob).literal_separator(true).build());
        let globs = compiled
            .collect::<Result<Vec<_>, _>>()
            .and_then(globset::GlobSet::new)
            .map_err(|error| unusable(&error))?;
        let holding = holding.map(regex::bytes::Regex::new).transpose().map_err(|error| unusable(&error))?;
        let holds = |path: &&String| {
            let bytes = || self.tree.read(path, MAX_READ_BYTES).ok().flatten().flatten();
            holding.as_ref().is_none_or(|pattern| bytes().is_some_and(|bytes| pattern.is_match(&bytes)))
        };
        let candidates: Vec<&String> =
            self.tree.files()?.filter(|path| !tree::is_installed(path) && globs.is_match(path)).collect();
        let mut found: Vec<String> = candidates.into_par_iter().filter(holds).cloned().collect();
        found.truncate(MAX_SEARCH_RESULTS);
        Ok(found)
    }
}

fn inline(files: BTreeMap<String, String>, at: &str, settings: &Settings) -> Result<BTreeMap<String, Content>, Fault> {
    if files.len() > settings.max_files {
        return Err(Fault::limit(
            at,
            format!("{} files is over workspace.max_files ({})", files.len(), settings.max_files),
        ));
    }
    let mut tree = BTreeMap::new();
    for (path, text) in files {
        let inside = relative_path(&path).filter(|path| !path.is_empty());
        let inside =
            inside.ok_or_else(|| Fault::malformed(at, format!("{path:?} is not a path inside the workspace")))?;
        // JSON carries no file mode, so a script is known by its first line.
        let kind = if text.starts_with("#!") { tree::Kind::Executable } else { tree::Kind::File };
        if tree.insert(inside, Content { kind, bytes: text.into_bytes() }).is_some() {
            return Err(Fault::malformed(at, format!("{path:?} is given twice")));
        }
    }
    let is_under_a_file = |path: &&String| path.match_indices('/').any(|(slash, _)| tree.contains_key(&path[..slash]));
    match tree.keys().find(is_under_a_file) {
        Some(path) => Err(Fault::malformed(at, format!("{path:?} lies under a file"))),
        None => Ok(tree),
    }
}

fn allowed_folder(path: &Path, local: Option<&Path>, settings: &Settings) -> Result<PathBuf, Failure> {
    let folder = local.map_or(path.to_owned(), |local| local.join(path));
    let real = folder.canonicalize().ok().filter(|real| folder.is_absolute() && real.is_dir());
    let is_allowed = |real: &PathBuf| {
        local.is_some()
            || settings
                .allowed_roots
                .iter()
                .filter_map(|root| root.canonicalize().ok())
                .any(|root| real.starts_with(root))
    };
    // One message for both, so that an event cannot find out what exists elsewhere.
    real.filter(is_allowed).ok_or_else(|| {
        let place = if local.is_some() { "" } else { " under workspace.allowed_roots" };
        let fix = "Give the path of a folder that exists. A worker needs it absolute, and under one of workspace.allowed_roots.";
        Failure::of_worker("workspace.path", format!("{} is not a folder{place}", path.display()), fix)
    })
}
