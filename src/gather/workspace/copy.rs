//! The copy that commands run in. It stays at one path and is put right between runs by touching
//! only what differs, so that large trees are copied once and build caches keep working.

use super::tree::{Content, Kind, Listing, Stamp, Tree, is_build_cache};
use super::{Failure, Overlay, Workspace};
use crate::event::run::{Patch, Run, Splice};
use crate::gather::scratch::remove;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::fs;
use std::sync::Arc;

pub struct WorkingCopy {
    source: Arc<Workspace>,
    pub tree: Tree,
    /// Each entry as we left it.
    placed: Listing,
    applied: Overlay,
    /// What the operator's setup commands made.
    kept: BTreeSet<String>,
}

impl WorkingCopy {
    pub fn new(source: Arc<Workspace>, root: std::path::PathBuf) -> Self {
        Self {
            tree: source.tree.at(root),
            source,
            placed: Listing::new(),
            applied: Overlay::new(),
            kept: BTreeSet::new(),
        }
    }

    /// Makes the copy hold the workspace with the run's patch, and nothing else.
    pub fn prepare(&mut self, run: &Run) -> Result<(), Failure> {
        let wanted = self.overlay(run)?;
        self.placed.retain(|path, _| self.applied.get(path) == wanted.get(path));
        fs::create_dir_all(&self.tree.root)?;
        let (intact, strays) = self.survey()?;
        strays.iter().try_for_each(|path| remove(&self.tree.root.join(path)))?;
        self.placed = intact;

        let listing = self.source.tree.listing()?;
        let is_replaced = |path: &str| wanted.contains_key(path) && listing[path].kind != Kind::Folder;
        let is_in_the_way = |path: &str| {
            path.match_indices('/')
                .map(|(slash, _)| &path[..slash])
                .chain([path])
                .any(|it| matches!(wanted.get(it), Some(Some(_))))
        };
        let from_source = listing.keys().filter(|path| !is_replaced(path) && !is_in_the_way(path));
        let from_overlay = wanted.iter().filter(|(_, content)| content.is_some()).map(|(path, _)| path);
        let missing: Vec<&String> =
            from_source.chain(from_overlay).filter(|path| !self.placed.contains_key(*path)).collect();
        let place = |path: &&String| {
            match (wanted.get(*path), listing.get(*path).map(|stamp| stamp.kind)) {
                (Some(Some(content)), _) => self.tree.create(path, content)?,
                (_, Some(Kind::Folder)) => self.tree.create(path, &Content { kind: Kind::Folder, bytes: vec![] })?,
                _ => self.tree.create(path, &self.source.tree.content(path)?)?,
            }
            Ok(((*path).clone(), Stamp::of(&fs::symlink_metadata(self.tree.root.join(path))?)))
        };
        let placed: Result<Vec<_>, Failure> = missing.par_iter().with_min_len(64).map(place).collect();
        self.placed.extend(placed?);
        self.applied = wanted;
        Ok(())
    }

    /// From now on, what was added since the last `prepare` survives between runs.
    pub fn keep_additions(&mut self) -> Result<(), Failure> {
        let listing = self.source.tree.listing()?;
        let (_, strays) = self.survey()?;
        self.kept.extend(
            strays
                .into_iter()
                .filter_map(|path| path.into_os_string().into_string().ok())
                .filter(|path| !listing.contains_key(path)),
        );
        Ok(())
    }

    /// The entries that are as we left them, and the topmost of those that are not.
    pub fn survey(&self) -> Result<(Listing, Vec<std::path::PathBuf>), Failure> {
        let (mut intact, mut strays, mut folders) = (Listing::new(), Vec::new(), vec![std::path::PathBuf::new()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(self.tree.root.join(&folder))? {
                let entry = entry?;
                let (relative, stamp) = (folder.join(entry.file_name()), Stamp::of(&entry.metadata()?));
                let path = relative.to_string_lossy().into_owned();
                if self.placed.get(&path) == Some(&stamp) {
                    folders.extend((stamp.kind == Kind::Folder).then_some(relative));
                    intact.insert(path, stamp);
                } else if !(self.kept.contains(&path) || stamp.kind == Kind::Folder && is_build_cache(&entry.path())) {
                    strays.push(relative);
                }
            }
        }
        Ok((intact, strays))
    }

    fn overlay(&self, run: &Run) -> Result<Overlay, Failure> {
        let before = &self.source.before;
        let mut overlay = if run.on_base { before.clone() } else { Overlay::new() };
        for patch in &run.patch {
            match patch {
                Patch::Revert { path } => {
                    overlay.extend(before.get(path).map(|content| (path.clone(), content.clone())))
                }
                Patch::Splice { path, splices } => {
                    let Some(Some(old)) = self.source.tree.read(path, u64::MAX)? else { continue };
                    let is_executable =
                        self.source.tree.listing()?.get(path).is_some_and(|stamp| stamp.kind == Kind::Executable);
                    let bytes = Splice::apply(&old, splices);
                    overlay.insert(
                        path.clone(),
                        Some(Content { kind: if is_executable { Kind::Executable } else { Kind::File }, bytes }),
                    );
                }
            }
        }
        Ok(overlay)
    }
}
