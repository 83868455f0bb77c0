//! The audit log's leaves and checkpoints.

use super::read::record;
use super::{Error, Filter, Position, Store, placeholders, unless_stalled};
use crate::event::Record;
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row};
use std::ops::Range;

pub struct Leaf {
    pub position: u64,
    pub id: String,
    pub revision: u32,
    pub hash: [u8; 32],
}

fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

/// A hash of the wrong length matches nothing.
fn hash(bytes: &[u8]) -> [u8; 32] {
    bytes.try_into().unwrap_or_default()
}

impl Store {
    /// Leaves in order, each with its record if that still exists.
    pub async fn sealed(&self, positions: Range<u64>, limit: usize) -> Result<Vec<(Leaf, Option<Record>)>, Error> {
        let sql = "SELECT records.*, position, page.id, page.revision, hash, CAST(CASE WHEN records.id IS NULL THEN 0 ELSE 1 END AS BIGINT)
                   FROM (SELECT * FROM leaves WHERE position >= $1 AND position < $2 ORDER BY position LIMIT $3) AS page
                   LEFT JOIN records ON records.id = page.id AND records.revision = page.revision ORDER BY position";
        let query = sqlx::query(sql).bind(signed(positions.start)).bind(signed(positions.end)).bind(limit as i64);
        let entry = |row: &AnyRow| {
            let leaf = Leaf {
                position: row.try_get::<i64, _>(9)? as u64,
                id: row.try_get(10)?,
                revision: row.try_get::<i64, _>(11)? as u32,
                hash: hash(row.try_get(12)?),
            };
            Ok((leaf, (row.try_get::<i64, _>(13)? == 1).then(|| record(row)).transpose()?))
        };
        unless_stalled(query.fetch_all(&self.pool)).await?.iter().map(entry).collect()
    }

    pub async fn leaf_hashes(&self, positions: Range<u64>, limit: usize) -> Result<Vec<[u8; 32]>, Error> {
        let sql = "SELECT hash FROM leaves WHERE position >= $1 AND position < $2 ORDER BY position LIMIT $3";
        let query =
            sqlx::query_scalar(sql).bind(signed(positions.start)).bind(signed(positions.end)).bind(limit as i64);
        Ok(unless_stalled(query.fetch_all(&self.pool)).await?.iter().map(|bytes: &Vec<u8>| hash(bytes)).collect())
    }

    /// The positions below `size` from the first to the last record of a span of time.
    pub async fn sealed_span(&self, span: &Filter, size: u64) -> Result<Range<u64>, Error> {
        if span.since.is_none() && span.until.is_none() {
            return Ok(0..size);
        }
        let sql = "SELECT COALESCE(MIN(position), 0), COALESCE(MAX(position) + 1, 0) FROM records JOIN leaves USING (id, revision)
                   WHERE recorded_at >= $1 AND recorded_at < $2 AND position < $3";
        let (since, until) = span.micros();
        let (start, end): (i64, i64) =
            sqlx::query_as(sql).bind(since).bind(until).bind(signed(size)).fetch_one(&self.pool).await?;
        Ok(start as u64..end as u64)
    }

    /// Records that have no leaf, oldest first. It may have to pass every sealed one, so it has no time limit.
    pub async fn unsealed(&self, after: &Position, limit: usize) -> Result<Vec<Record>, Error> {
        let sql = "SELECT * FROM records WHERE recorded_at >= $1 AND (recorded_at, id, revision) > ($1, $2, $3)
                   AND NOT EXISTS (SELECT 1 FROM leaves WHERE leaves.id = records.id AND leaves.revision = records.revision)
                   ORDER BY recorded_at, id, revision LIMIT $4";
        let query = sqlx::query(sql).bind(after.micros).bind(&*after.id).bind(i64::from(after.revision));
        query.bind(limit as i64).fetch_all(&self.pool).await?.iter().map(record).collect()
    }

    pub async fn append_leaves(&self, leaves: &[Leaf]) -> Result<(), Error> {
        let sql = format!("INSERT INTO leaves VALUES {}", placeholders(leaves.len(), 4));
        let mut query = sqlx::query(AssertSqlSafe(sql)).persistent(false);
        for leaf in leaves {
            query =
                query.bind(signed(leaf.position)).bind(&*leaf.id).bind(i64::from(leaf.revision)).bind(&leaf.hash[..]);
        }
        let explained = |error: sqlx::Error| match error.as_database_error().is_some_and(|it| it.is_unique_violation())
        {
            true => Error::Refused("another sealer has extended the log; run only one".into()),
            false => error.into(),
        };
        unless_stalled(async { query.execute(&self.pool).await.map(drop).map_err(explained) }).await
    }

    /// A copy for `audit export`. Only the sealer's file is to be trusted.
    pub async fn keep_checkpoint(&self, size: u64, note: &str, public_key: &str) -> Result<(), Error> {
        let sql = "INSERT INTO checkpoints VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        unless_stalled(sqlx::query(sql).bind(signed(size)).bind(note).bind(public_key).execute(&self.pool))
            .await
            .map(drop)
    }

    /// Its size, note and public key.
    pub async fn last_checkpoint(&self) -> Result<Option<(u64, String, String)>, Error> {
        let query = sqlx::query_as("SELECT * FROM checkpoints ORDER BY size DESC LIMIT 1");
        let row: Option<(i64, String, String)> = unless_stalled(query.fetch_optional(&self.pool)).await?;
        Ok(row.map(|(size, note, public_key)| (size as u64, note, public_key)))
    }
}
