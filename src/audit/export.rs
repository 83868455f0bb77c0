//! An export is JSON Lines: a header with a signed checkpoint, then consecutive records of the log,
//! each with its evidence and its inclusion proof.

use super::log::Damage;
use super::replay::Replayer;
use super::sources::Sink;
use super::tree::{Tree, leaf};
use super::{Blobs, blobs_of, checkpoint, next_page, open, runs};
use crate::event::record::{Blob, to_json};
use crate::event::task::without_bom;
use crate::event::{Digest, Record};
use crate::store::{Filter, Store};
use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::io::{BufRead, Write};
use std::ops::Range;
use tlog_tiles::Hash;

const FORMAT: u32 = 1;
const HASHES_AT_ONCE: usize = 20_000;

#[derive(Serialize, Deserialize)]
pub struct Header {
    umpired_export: u32,
    checkpoint: String,
    pub public_key: String,
    pub positions: Range<u64>,
}

#[derive(Serialize, Deserialize)]
struct Line {
    position: u64,
    proof: Vec<Digest>,
    record: Record,
}

/// The stretch of the log that holds a span of time. A gap in it would show, so none is left.
pub async fn write(store: &Store, span: &Filter, out: &mut impl Write) -> anyhow::Result<Range<u64>> {
    let (size, note, public_key) =
        store.last_checkpoint().await?.context("nothing is sealed yet; run `umpired audit seal` first")?;
    let positions = store.sealed_span(span, size).await?;
    let mut tree = Tree::new(true);
    while tree.size() < size {
        let hashes = store.leaf_hashes(tree.size()..size, HASHES_AT_ONCE).await?;
        ensure!(!hashes.is_empty(), "the log is shorter than its checkpoint; run `umpired audit check`");
        hashes.into_iter().try_for_each(|hash| tree.push(Hash(hash)))?;
    }
    let header = Header { umpired_export: FORMAT, checkpoint: note, public_key, positions: positions.clone() };
    out.write_all(&[&to_json(&header)[..], b"\n"].concat())?;

    let (mut next, mut limit, mut settings_written) = (positions.start, next_page([]), HashSet::new());
    while next < positions.end {
        let page = store.sealed(next..positions.end, limit).await?;
        let records: Option<Vec<Record>> = page.into_iter().map(|(_, record)| record).collect();
        let records = records.filter(|it| !it.is_empty()).context("a record was removed; run `umpired audit check`")?;
        limit = next_page(&records);
        for run in runs(records) {
            let blobs = blobs_of(store, &run).await?;
            for (mut record, context) in run {
                let is_new = |digest: &Digest| {
                    context.as_ref().is_ok_and(|it| it.settings != *digest) || settings_written.insert(*digest)
                };
                let blob = |digest| Some(Blob { digest, bytes: blobs.get(&digest).ok()?.clone(), common: false });
                record.blobs = context.iter().flat_map(|it| it.blobs()).filter(is_new).filter_map(blob).collect();
                let proof = tree.prove(next)?.into_iter().map(|hash| Digest(hash.0)).collect();
                out.write_all(&[&to_json(&Line { position: next, proof, record })[..], b"\n"].concat())?;
                next += 1;
            }
        }
    }
    Ok(positions)
}

/// Proves each record against the checkpoint, and replays it. With no key given, the export's own is used.
pub fn check(
    input: impl BufRead,
    public_key: Option<&str>,
    replayer: &Replayer,
    sink: Sink<'_>,
) -> anyhow::Result<(Header, Damage)> {
    let mut lines = input
        .split(b'\n')
        .zip(1..)
        .filter(|(line, _)| !line.as_ref().is_ok_and(|it| without_bom(it).trim_ascii().is_empty()));
    let first = lines.next().context("the export is empty")?.0?;
    let header: Header =
        serde_json::from_slice(without_bom(&first)).context("that is not a file from `umpired audit export`")?;
    ensure!(header.umpired_export == FORMAT, "the export is from a newer umpired; upgrade to read it");
    let mut damage = Damage::default();
    let checkpoint = match checkpoint::open(&header.checkpoint, public_key.unwrap_or(&header.public_key))? {
        Ok(checkpoint) => checkpoint,
        Err(cause) => return Ok((header, Damage { named: vec![cause], count: 1 })),
    };
    let (mut settings, mut next) = (Blobs::default(), header.positions.start);
    for (line, number) in lines {
        let Ok(Line { position, proof, mut record }) = serde_json::from_slice(&line?) else {
            damage.add(format!("line {number} cannot be read"));
            continue;
        };
        if position != next {
            damage.add(format!("line {number} has position {position}, not {next}: a record was removed or moved"));
        }
        next = position.saturating_add(1);
        let (proof, hash) = (proof.into_iter().map(|digest| Hash(digest.0)).collect(), leaf(position, &record));
        if tlog_tiles::check_record(&proof, checkpoint.size(), *checkpoint.hash(), position, hash).is_err() {
            damage.add(format!("record {}, on line {number}: it is not the one that was sealed", record.id));
            continue;
        }
        let carried = std::mem::take(&mut record.blobs);
        let opened = open(record);
        let is_settings = |blob: &Blob| opened.1.as_ref().is_ok_and(|context| context.settings == blob.digest);
        let (shared, own): (Vec<_>, Vec<_>) = carried.into_iter().partition(is_settings);
        settings.add(shared);
        let mut blobs = settings.clone();
        blobs.add(own);
        damage.check_parts(&opened, &blobs);
        if opened.0.revision == 1 {
            sink(replayer.replay(opened, &blobs))?;
        }
    }
    if next != header.positions.end {
        damage.add(format!("the export was truncated: it ends at position {next}, not {}", header.positions.end));
    }
    Ok((header, damage))
}
