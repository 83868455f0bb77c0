//! Brings the schema up to date. Any number of workers may do so at once.

use super::{Error, Store};
use sqlx::AssertSqlSafe;

/// Append only: a released migration never changes.
const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];

const VERSION: &str = "SELECT COALESCE(MAX(version), 0) FROM schema_versions";

impl Store {
    pub(super) async fn migrate(&self) -> Result<(), Error> {
        let latest = MIGRATIONS.len() as i64;
        // The usual start needs no lock, and no right to create tables.
        if sqlx::query_scalar::<_, i64>(VERSION).fetch_one(&self.pool).await.is_ok_and(|version| version == latest) {
            return Ok(());
        }
        // Compressing rows of a few kilobytes would cost PostgreSQL more than writing them.
        let uncompressed = if self.is_postgres { "WITH (toast_tuple_target = 4000)" } else { "" };
        let (begin, bytes, bytewise) = match self.is_postgres {
            true => ("BEGIN; SELECT pg_advisory_xact_lock(8461039571)::text", "BYTEA", "COLLATE \"C\""),
            false => ("BEGIN IMMEDIATE", "BLOB", ""),
        };
        let mut transaction = self.pool.begin_with(begin).await?;
        sqlx::raw_sql("CREATE TABLE IF NOT EXISTS schema_versions (version BIGINT PRIMARY KEY)")
            .execute(&mut *transaction)
            .await?;
        let current: i64 = sqlx::query_scalar(VERSION).fetch_one(&mut *transaction).await?;
        if current > latest {
            let cause = format!("the store has schema {current}, and this version knows {latest}; upgrade umpired");
            return Err(Error::Setting(cause));
        }
        for (version, migration) in (1i64..).zip(MIGRATIONS).skip(current as usize) {
            let statements = migration
                .replace("{bytes}", bytes)
                .replace("{bytewise}", bytewise)
                .replace("{uncompressed}", uncompressed);
            sqlx::raw_sql(AssertSqlSafe(statements)).execute(&mut *transaction).await?;
            sqlx::query("INSERT INTO schema_versions VALUES ($1)").bind(version).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }
}
