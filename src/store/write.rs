//! Group commit. Records are only ever inserted.

use super::{Error, Store, placeholders, unless_stalled};
use crate::event::Record;
use crate::event::record::Blob;
use sqlx::{AnyConnection, AssertSqlSafe};
use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, LazyLock, PoisonError};

const MAX_ROWS: usize = 512;
const MAX_STATEMENT_BYTES: usize = 32 << 20;
const COLUMNS: usize = 9;

/// One statement for each power of two. Batches are padded with empty ids, so that few statements
/// serve every size and stay prepared.
static INSERTS: LazyLock<Vec<Arc<str>>> = LazyLock::new(|| {
    let insert = |power: u32| {
        let rows = placeholders(1usize << power, COLUMNS);
        format!(
            "INSERT INTO records SELECT * FROM (VALUES {rows}) AS batch WHERE column1 <> '' ON CONFLICT DO NOTHING RETURNING id"
        )
    };
    (0..=MAX_ROWS.ilog2()).map(|power| insert(power).into()).collect()
});

impl Store {
    /// Commits the records together. Where an id is already taken the first commit wins: that record's
    /// latest revision replaces the one given.
    pub async fn commit(&self, records: &mut [Record]) -> Result<(), Error> {
        let inserted = self.insert(records).await?;
        let mut unclaimed: HashSet<&str> = inserted.iter().map(String::as_str).collect();
        let losers: Vec<&mut Record> =
            records.iter_mut().filter(|record| !unclaimed.remove(record.id.as_str())).collect();
        let winners = self.latest(&losers.iter().map(|record| record.id.as_str()).collect::<Vec<_>>()).await?;
        for loser in losers {
            let gone = || Error::Outage(format!("record {} is taken but cannot be read", loser.id));
            *loser = winners.get(&loser.id).ok_or_else(gone)?.clone();
        }
        Ok(())
    }

    /// Adds a further revision. False if someone else added that revision first.
    pub async fn revise(&self, revision: &Record) -> Result<bool, Error> {
        Ok(!self.insert(std::slice::from_ref(revision)).await?.is_empty())
    }

    async fn insert(&self, records: &[Record]) -> Result<Vec<String>, Error> {
        let written = || self.common_blobs_written.lock().unwrap_or_else(PoisonError::into_inner);
        let mut blobs: BTreeMap<_, _> =
            records.iter().flat_map(|record| &record.blobs).map(|blob| (blob.digest, blob)).collect();
        blobs.retain(|digest, blob| !blob.common || !written().contains(digest));
        // Two workers that insert the same keys in the same order cannot deadlock.
        let mut rows: Vec<&Record> = records.iter().collect();
        rows.sort_by_key(|record| &record.id);
        let bytes: usize = rows.iter().map(|record| record.event.len() + record.verdict.len()).sum();
        let rows_at_once = (rows.len() * MAX_STATEMENT_BYTES / bytes.max(1)).clamp(1, MAX_ROWS);
        let inserted = unless_stalled(async {
            if blobs.is_empty() && rows.len() <= rows_at_once {
                return insert_records(&mut *self.pool.acquire().await?, &rows).await;
            }
            let mut transaction =
                self.pool.begin_with(if self.is_postgres { "BEGIN" } else { "BEGIN IMMEDIATE" }).await?;
            for blob in blobs.values() {
                insert_blob(&mut transaction, blob).await?;
            }
            let mut inserted = Vec::new();
            for rows in rows.chunks(rows_at_once) {
                inserted.extend(insert_records(&mut transaction, rows).await?);
            }
            transaction.commit().await.map(|()| inserted)
        })
        .await;
        match inserted {
            Ok(_) => written().extend(blobs.values().filter(|blob| blob.common).map(|blob| blob.digest)),
            // It may come back as another database: a restored backup, a promoted replica.
            Err(_) => written().clear(),
        }
        inserted
    }
}

async fn insert_records(connection: &mut AnyConnection, records: &[&Record]) -> sqlx::Result<Vec<String>> {
    let padded = records.len().next_power_of_two();
    let mut query = sqlx::query_scalar(AssertSqlSafe(INSERTS[padded.ilog2() as usize].clone()));
    for record in records {
        query = query.bind(&*record.id).bind(i64::from(record.revision)).bind(&*record.task_key);
        query = query.bind(record.recorded_at.timestamp_micros()).bind(&*record.subject).bind(&*record.signature.0);
        query = query.bind(&*record.event).bind(&*record.context).bind(&*record.verdict);
    }
    for _ in records.len()..padded {
        let no_bytes: &[u8] = &[];
        query = query
            .bind("")
            .bind(0i64)
            .bind("")
            .bind(0i64)
            .bind("")
            .bind("")
            .bind(no_bytes)
            .bind(no_bytes)
            .bind(no_bytes);
    }
    query.fetch_all(connection).await
}

async fn insert_blob(connection: &mut AnyConnection, blob: &Blob) -> sqlx::Result<()> {
    let query = sqlx::query("INSERT INTO blobs VALUES ($1, $2) ON CONFLICT DO NOTHING");
    query.bind(blob.digest.to_string()).bind(zstd::bulk::compress(&blob.bytes, 3)?).execute(connection).await.map(drop)
}
