//! The tamper-evident log: checks it against a checkpoint, and extends it.

use super::checkpoint::{self, Key};
use super::tree::{Tree, leaf};
use super::{Blobs, Opened, blobs_of, next_page, runs};
use crate::event::Record;
use crate::store::{Leaf, Position, Store};
use anyhow::bail;
use chrono::{DateTime, Utc};
use std::path::Path;
use tlog_tiles::{Checkpoint, Hash};

/// Past this many, the rest are only counted.
const MAX_NAMED: usize = 1000;

/// What is wrong with a log or an export.
#[derive(Debug, Default)]
pub struct Damage {
    pub named: Vec<String>,
    pub count: usize,
}

impl Damage {
    pub fn add(&mut self, problem: impl Into<String>) {
        self.count += 1;
        if self.named.len() < MAX_NAMED {
            self.named.push(problem.into());
        }
    }

    pub(super) fn check_parts(&mut self, (record, context): &Opened, blobs: &Blobs) {
        let whole = context.as_ref().map_err(String::clone);
        if let Err(cause) = whole.and_then(|context| context.blobs().try_for_each(|it| blobs.get(&it).map(drop))) {
            self.add(format!("record {}, revision {}: {cause}", record.id, record.revision));
        }
    }
}

/// Reads every sealed record and its evidence. Leaves past the checkpoint are checked against their records only.
pub async fn check(store: &Store, checkpoint: Option<&Checkpoint>, advance: &dyn Fn(u64)) -> anyhow::Result<Damage> {
    Ok(walk(store, checkpoint, advance).await?.1)
}

async fn walk(store: &Store, checkpoint: Option<&Checkpoint>, advance: &dyn Fn(u64)) -> anyhow::Result<(Tree, Damage)> {
    let (mut tree, mut damage, mut next, mut limit) = (Tree::new(false), Damage::default(), 0, next_page([]));
    loop {
        let page = store.sealed(next..u64::MAX, limit).await?;
        if page.is_empty() {
            break;
        }
        advance(page.len() as u64);
        limit = next_page(page.iter().flat_map(|(_, record)| record));
        let mut records = Vec::new();
        for (Leaf { position, id, revision, hash }, record) in page {
            if position != next {
                damage.add(format!("the log's entries {next} to {} were removed", position - 1));
            }
            next = position + 1;
            let name = format!("record {id}, revision {revision}, at position {position}");
            match record {
                None => damage.add(format!("{name}: it was removed")),
                Some(record) if leaf(position, &record).0 != hash => {
                    damage.add(format!("{name}: it was edited or moved"))
                }
                Some(record) => records.push(record),
            }
            tree.push(Hash(hash))?;
            if let Some(checkpoint) = checkpoint.filter(|it| it.size() == tree.size())
                && tree.root()? != *checkpoint.hash()
            {
                damage.add(format!("the log's first {} entries no longer give the checkpoint's root", tree.size()));
            }
        }
        for run in runs(records) {
            let blobs = blobs_of(store, &run).await?;
            run.iter().for_each(|opened| damage.check_parts(opened, &blobs));
        }
    }
    if let Some(size) = checkpoint.map(Checkpoint::size).filter(|size| *size > tree.size()) {
        damage.add(format!("the log was truncated: it has {} entries, and the checkpoint {size}", tree.size()));
    }
    Ok((tree, damage))
}

pub struct Sealer<'a> {
    store: &'a Store,
    key: &'a Key,
    file: &'a Path,
    tree: Tree,
    signed: Option<u64>,
}

impl<'a> Sealer<'a> {
    /// Checks the whole log first: signing a damaged one would vouch for the damage.
    pub async fn resume(store: &'a Store, key: &'a Key, file: &'a Path) -> anyhow::Result<Result<Self, Damage>> {
        let last = match file.exists() {
            true => match checkpoint::open(&checkpoint::read_text(file)?, &key.public)? {
                Ok(last) => Some(last),
                Err(cause) => return Ok(Err(Damage { named: vec![cause], count: 1 })),
            },
            false if store.last_checkpoint().await?.is_some() => {
                bail!("this log was sealed before, but there is no {}; put its last checkpoint there", file.display())
            }
            false => None,
        };
        let (tree, damage) = walk(store, last.as_ref(), &|_| ()).await?;
        Ok(if damage.count == 0 { Ok(Self { store, key, file, tree, signed: None }) } else { Err(damage) })
    }

    pub fn size(&self) -> u64 {
        self.tree.size()
    }

    /// Seals the unsealed records from `since` on. It looks for what has no leaf, not past a cursor,
    /// because workers commit out of order.
    pub async fn seal(&mut self, since: DateTime<Utc>) -> anyhow::Result<u64> {
        let (before, started) = (self.tree.size(), Utc::now());
        let (mut after, mut limit) =
            (Position { micros: since.timestamp_micros(), ..Position::default() }, next_page([]));
        loop {
            let page = self.store.unsealed(&after, limit).await?;
            let Some(last) = page.last() else { break };
            (after, limit) = (Position::of(last), next_page(&page));
            let to_leaf = |(record, position): (&Record, u64)| Leaf {
                position,
                id: record.id.clone(),
                revision: record.revision,
                hash: leaf(position, record).0,
            };
            let leaves: Vec<Leaf> = page.iter().zip(self.tree.size()..).map(to_leaf).collect();
            self.store.append_leaves(&leaves).await?;
            leaves.iter().try_for_each(|leaf| self.tree.push(Hash(leaf.hash)))?;
            // Under traffic there is always another record.
            if last.recorded_at > started {
                break;
            }
        }
        let size = self.tree.size();
        if self.signed != Some(size) {
            let note = self.key.sign(size, self.tree.root()?)?;
            checkpoint::write(self.file, &note)?;
            self.store.keep_checkpoint(size, &note, &self.key.public).await?;
            self.signed = Some(size);
        }
        Ok(size - before)
    }
}
