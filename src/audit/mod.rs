//! Looks back: replays verdicts, and proves that records were not changed. It changes no record.

pub mod checkpoint;
pub mod export;
pub mod log;
pub mod replay;
pub mod sources;
pub mod stream;
mod tree;

use crate::event::record::Blob;
use crate::event::{Digest, Record};
use crate::store::{self, Store};
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

const PAGE_BYTES: usize = 4 << 20;
const MAX_PAGE: usize = 2048;
/// Evidence may be large, so this many records that have some are looked at together.
const WITH_EVIDENCE_AT_ONCE: usize = 32;

/// Blobs by digest. It holds only those that are what their digest says.
#[derive(Clone, Default)]
pub struct Blobs(HashMap<Digest, Arc<[u8]>>);

impl Blobs {
    pub fn add(&mut self, blobs: impl IntoIterator<Item = Blob>) {
        let intact = blobs.into_iter().filter(|blob| Digest::of(&blob.bytes) == blob.digest);
        self.0.extend(intact.map(|blob| (blob.digest, blob.bytes)));
    }

    fn get(&self, digest: &Digest) -> Result<&Arc<[u8]>, String> {
        self.0.get(digest).ok_or_else(|| format!("its evidence {digest} was edited or removed"))
    }
}

/// A record whose own digest was checked, and its context.
type Opened = (Record, Result<crate::event::record::Context, String>);

fn open(record: Record) -> Opened {
    let context = record.read_context().ok().filter(|context| record.is_intact(context));
    (record, context.ok_or_else(|| "its event, context or verdict was edited".to_owned()))
}

/// Opens a page of records, and splits it into runs whose evidence fits in memory together.
fn runs(records: Vec<Record>) -> Vec<Vec<Opened>> {
    use rayon::prelude::*;
    let (mut runs, mut run, mut with_evidence) = (Vec::new(), Vec::new(), 0);
    for opened in records.into_par_iter().map(open).collect::<Vec<_>>() {
        with_evidence += usize::from(opened.1.as_ref().is_ok_and(|context| context.blobs().count() > 1));
        run.push(opened);
        if with_evidence == WITH_EVIDENCE_AT_ONCE {
            runs.push(std::mem::take(&mut run));
            with_evidence = 0;
        }
    }
    runs.push(run);
    runs
}

async fn blobs_of(store: &Store, run: &[Opened]) -> Result<Blobs, store::Error> {
    let digests: BTreeSet<Digest> = run.iter().flat_map(|(_, context)| context).flat_map(|it| it.blobs()).collect();
    let mut blobs = Blobs::default();
    blobs.add(store.blobs(&digests.into_iter().collect::<Vec<_>>()).await?);
    Ok(blobs)
}

/// How many records to read next, so that a page stays a few megabytes whatever their size.
fn next_page<'a>(last: impl IntoIterator<Item = &'a Record>) -> usize {
    let sizes = last.into_iter().map(|record| record.event.len() + record.verdict.len());
    let (count, bytes) = sizes.fold((0, 1), |(count, bytes), size| (count + 1, bytes + size));
    (count * PAGE_BYTES / bytes).clamp(8, MAX_PAGE)
}
