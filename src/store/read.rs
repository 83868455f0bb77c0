//! Reads and searches records.

use super::{Error, Store, placeholders, unless_stalled};
use crate::event::record::{Blob, Signature, searchable};
use crate::event::{Digest, Outcome, Record};
use chrono::{DateTime, Utc};
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row};
use std::collections::{HashMap, HashSet};
use std::ops::Range;

const KEYS_AT_ONCE: usize = 256;

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub outcome: Option<Outcome>,
    pub verifier: Option<String>,
    /// `dispatch/atomicity`, or just `atomicity`.
    pub rule: Option<String>,
    pub subject: Option<String>,
    pub since: Option<DateTime<Utc>>,
    pub until: Option<DateTime<Utc>>,
}

/// A place in the order of records, to page on from.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub micros: i64,
    pub id: String,
    pub revision: u32,
}

impl Position {
    pub fn of(record: &Record) -> Self {
        Self { micros: record.recorded_at.timestamp_micros(), id: record.id.clone(), revision: record.revision }
    }
}

impl Filter {
    pub fn admits(&self, signature: &Signature) -> bool {
        let is_rule =
            |wanted: &String| signature.rules().any(|rule| rule == wanted || rule.rsplit('/').next() == Some(wanted));
        self.outcome.is_none_or(|outcome| signature.outcome() == outcome)
            && self.verifier.as_ref().is_none_or(|verifier| signature.verifier() == verifier)
            && self.rule.as_ref().is_none_or(is_rule)
    }

    pub fn spans(&self, time: DateTime<Utc>) -> bool {
        let (since, until) = self.micros();
        (since..until).contains(&time.timestamp_micros())
    }

    /// From and up to, but not including.
    pub(super) fn micros(&self) -> (i64, i64) {
        let micros = |time: Option<DateTime<Utc>>| time.map(|time| time.timestamp_micros());
        (micros(self.since).unwrap_or(0), micros(self.until).unwrap_or(i64::MAX))
    }
}

impl Store {
    /// Every revision of the records with these ids, oldest revision first.
    pub async fn revisions(&self, ids: &[&str]) -> Result<Vec<Record>, Error> {
        let rows = self.rows_by_key("SELECT * FROM records WHERE id IN {keys} ORDER BY revision", ids).await?;
        rows.iter().map(record).collect()
    }

    pub async fn latest(&self, ids: &[&str]) -> Result<HashMap<String, Record>, Error> {
        Ok(self.revisions(ids).await?.into_iter().map(|record| (record.id.clone(), record)).collect())
    }

    /// Those of these tasks that have a record.
    pub async fn recorded_tasks(&self, task_keys: &[&str]) -> Result<HashSet<String>, Error> {
        let sql = "SELECT id FROM records WHERE id IN {keys}
                   UNION ALL SELECT task_key FROM records WHERE task_key <> id AND task_key IN {keys}";
        self.rows_by_key(sql, task_keys).await?.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    /// First revisions, counted by hours since 1970 and signature.
    pub async fn count_by_hour(&self, span: Range<DateTime<Utc>>) -> Result<Vec<(i64, Signature, u64)>, Error> {
        let sql = "SELECT recorded_at / 3600000000, signature, COUNT(*) FROM records
                   WHERE recorded_at >= $1 AND recorded_at < $2 AND revision = 1 GROUP BY 1, 2";
        let query = sqlx::query_as(sql).bind(span.start.timestamp_micros()).bind(span.end.timestamp_micros());
        let rows: Vec<(i64, String, i64)> = query.persistent(false).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|(hour, signature, count)| (hour, Signature(signature), count as u64)).collect())
    }

    /// The blobs that exist. One that is damaged comes back empty, so that it fails its digest.
    pub async fn blobs(&self, digests: &[Digest]) -> Result<Vec<Blob>, Error> {
        let keys: Vec<String> = digests.iter().map(Digest::to_string).collect();
        let keys: Vec<&str> = keys.iter().map(String::as_str).collect();
        let blob = |row: &AnyRow| {
            let mut digest = Digest([0; 32]);
            hex::decode_to_slice(row.try_get::<&str, _>(0)?, &mut digest.0)
                .map_err(|error| Error::Refused(error.to_string()))?;
            let bytes = zstd::decode_all(row.try_get::<&[u8], _>(1)?).unwrap_or_default();
            Ok(Blob { digest, bytes: bytes.into(), common: false })
        };
        self.rows_by_key("SELECT digest, bytes FROM blobs WHERE digest IN {keys}", &keys)
            .await?
            .iter()
            .map(blob)
            .collect()
    }

    /// The latest revision of the newest records that match, before `before`.
    pub async fn list(&self, filter: &Filter, before: Option<&Position>, limit: usize) -> Result<Vec<Record>, Error> {
        let by_signature = filter.outcome.is_some() || filter.verifier.is_some() || filter.rule.is_some();
        let mut signatures = vec![None];
        if by_signature {
            signatures = self.signatures().await?.into_iter().filter(|it| filter.admits(it)).map(Some).collect();
        }
        let mut found: Vec<Position> = Vec::new();
        let mut filter = filter.clone();
        for signature in &signatures {
            found.extend(self.newest(&filter, signature.as_ref(), before, limit).await?);
            found.sort_unstable_by(|left, right| right.cmp(left));
            found.truncate(limit);
            // Once the page is full, only something newer can still get onto it.
            if let Some(oldest) = found.last().filter(|_| found.len() == limit) {
                filter.since = DateTime::from_timestamp_micros(oldest.micros);
            }
        }
        let mut records = self.latest(&found.iter().map(|position| position.id.as_str()).collect::<Vec<_>>()).await?;
        Ok(found.iter().filter_map(|position| records.remove(&position.id)).collect())
    }

    async fn newest(
        &self,
        filter: &Filter,
        signature: Option<&Signature>,
        before: Option<&Position>,
        limit: usize,
    ) -> Result<Vec<Position>, Error> {
        let (since, until) = filter.micros();
        let (before_micros, before_id) =
            before.filter(|it| it.micros < until).map_or((until, ""), |it| (it.micros, &it.id));
        let of_signature = if signature.is_some() { "signature = $5" } else { "$5 = ''" };
        let of_subject = if filter.subject.is_some() { "subject <> '' AND subject = $6" } else { "$6 = ''" };
        let sql = format!(
            "SELECT recorded_at, id, revision FROM records AS this
             WHERE recorded_at >= $1 AND recorded_at <= $2 AND (recorded_at < $2 OR id < $3) AND {of_signature} AND {of_subject}
               AND revision = (SELECT MAX(revision) FROM records WHERE id = this.id)
             ORDER BY recorded_at DESC, id DESC LIMIT $4"
        );
        let query =
            sqlx::query_as(AssertSqlSafe(sql)).bind(since).bind(before_micros).bind(before_id).bind(limit as i64);
        let query = query
            .bind(signature.map_or("", |it| &it.0))
            .bind(searchable(filter.subject.as_deref().unwrap_or_default()));
        let rows: Vec<(i64, String, i64)> = unless_stalled(query.fetch_all(&self.pool)).await?;
        Ok(rows.into_iter().map(|(micros, id, revision)| Position { micros, id, revision: revision as u32 }).collect())
    }

    /// The distinct signatures, found by hopping along their index instead of reading it.
    async fn signatures(&self) -> Result<Vec<Signature>, Error> {
        let sql = "WITH RECURSIVE hop (found) AS (
                       SELECT MIN(signature) FROM records
                       UNION ALL
                       SELECT (SELECT MIN(signature) FROM records WHERE signature > found) FROM hop WHERE found IS NOT NULL)
                   SELECT found FROM hop WHERE found IS NOT NULL";
        Ok(unless_stalled(sqlx::query_scalar(sql).fetch_all(&self.pool)).await?.into_iter().map(Signature).collect())
    }

    /// Every revision in a span of time, oldest first, a page at a time.
    pub async fn scan(&self, span: &Filter, after: &Position, limit: usize) -> Result<Vec<Record>, Error> {
        let (since, until) = span.micros();
        let sql = "SELECT * FROM records WHERE recorded_at >= $1 AND recorded_at < $2 AND (recorded_at, id, revision) > ($3, $4, $5)
                   ORDER BY recorded_at, id, revision LIMIT $6";
        let query = sqlx::query(sql).bind(since.max(after.micros)).bind(until);
        let query = query.bind(after.micros).bind(&*after.id).bind(i64::from(after.revision)).bind(limit as i64);
        unless_stalled(query.fetch_all(&self.pool)).await?.iter().map(record).collect()
    }

    async fn rows_by_key(&self, sql: &str, keys: &[&str]) -> Result<Vec<AnyRow>, Error> {
        let mut rows = Vec::new();
        for keys in keys.chunks(KEYS_AT_ONCE) {
            let padded = keys.len().next_power_of_two();
            let mut query = sqlx::query(AssertSqlSafe(sql.replace("{keys}", &placeholders(1, padded))));
            for index in 0..padded {
                query = query.bind(searchable(keys.get(index).unwrap_or(&"")));
            }
            rows.extend(unless_stalled(query.fetch_all(&self.pool)).await?);
        }
        Ok(rows)
    }
}

pub(super) fn record(row: &AnyRow) -> Result<Record, Error> {
    Ok(Record {
        id: row.try_get(0)?,
        revision: row.try_get::<i64, _>(1)? as u32,
        task_key: row.try_get(2)?,
        recorded_at: DateTime::from_timestamp_micros(row.try_get(3)?).unwrap_or_default(),
        subject: row.try_get(4)?,
        signature: Signature(row.try_get(5)?),
        event: row.try_get(6)?,
        context: row.try_get(7)?,
        verdict: row.try_get(8)?,
        blobs: Vec::new(),
    })
}
