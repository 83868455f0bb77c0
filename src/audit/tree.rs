//! The RFC 6962 Merkle tree over records.

use crate::event::{Digest, Record};
use tlog_tiles::{Error, Hash, HashReader};

pub struct Tree {
    /// The roots of the whole subtrees of each height, left to right.
    levels: Vec<Vec<Hash>>,
    size: u64,
    /// Proofs need every hash. Appending and the root need only the last of each level.
    for_proofs: bool,
}

/// A leaf covers its position and every column. The context in turn names the evidence by digest.
pub fn leaf(position: u64, record: &Record) -> Hash {
    let parts: [&[u8]; 10] = [
        &position.to_be_bytes(),
        record.id.as_bytes(),
        &record.revision.to_be_bytes(),
        record.task_key.as_bytes(),
        &record.recorded_at.timestamp_micros().to_be_bytes(),
        record.subject.as_bytes(),
        record.signature.0.as_bytes(),
        &record.event,
        &record.context,
        &record.verdict,
    ];
    tlog_tiles::record_hash(&Digest::of_parts(parts).0)
}

impl Tree {
    pub fn new(for_proofs: bool) -> Self {
        Self { levels: vec![Vec::new(); 64], size: 0, for_proofs }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn push(&mut self, leaf: Hash) -> Result<(), Error> {
        let hashes = tlog_tiles::stored_hashes_for_record_hash(self.size, leaf, self)?;
        for (level, hash) in self.levels.iter_mut().zip(hashes) {
            if !self.for_proofs {
                level.clear();
            }
            level.push(hash);
        }
        self.size += 1;
        Ok(())
    }

    pub fn root(&self) -> Result<Hash, Error> {
        tlog_tiles::tree_hash(self.size, self)
    }

    pub fn prove(&self, position: u64) -> Result<Vec<Hash>, Error> {
        tlog_tiles::prove_record(self.size, position, self)
    }
}

impl HashReader for Tree {
    fn read_hashes(&self, indexes: &[u64]) -> Result<Vec<Hash>, Error> {
        let read = |index: &u64| {
            let (level, place) = tlog_tiles::split_stored_hash_index(*index);
            let hash = self.levels[usize::from(level)].get(if self.for_proofs { place as usize } else { 0 });
            hash.copied().ok_or_else(|| Error::InvalidInput(format!("no hash {index}")))
        };
        indexes.iter().map(read).collect()
    }
}
