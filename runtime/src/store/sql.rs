//! The store on SQLite and PostgreSQL, which take the same statements.

use std::time::Duration;

use sqlx::AnyPool;
use sqlx::any::AnyPoolOptions;

use super::Store;
use crate::{Error, ErrorKind, Result};

const VERSION: i64 = 1;
const SET_UP_ATTEMPTS: u32 = 20;

/// A store in a table of SQLite, for one machine, or of PostgreSQL, for replicas. Its clones share their connections.
///
/// It needs the `sqlite` or `postgres` feature.
///
/// ```
/// use toolwire::store::SqlStore;
/// use toolwire::{Registry, Result, Secret};
///
/// async fn registry() -> Result<Registry> {
///     Registry::builder().store(SqlStore::open("sqlite:state.db").await?).encryption_key(Secret::env("STORE_KEY")).build()
/// }
/// ```
#[derive(Clone)]
pub struct SqlStore(AnyPool);

impl SqlStore {
    /// Opens `sqlite:FILE` or `postgres://..`, and creates the file and toolwire's two tables if they are missing.
    /// Each database needs its cargo feature.
    pub async fn open(url: &str) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let mut url = url.to_owned();
        let is_sqlite = url.starts_with("sqlite:");
        if is_sqlite && (url == "sqlite:" || url.contains(":memory:")) {
            return Err(Error::configuration(
                "give SQLite a file, as in `sqlite:state.db`; for memory use `MemoryStore`",
            ));
        }
        if is_sqlite && !url.contains("mode=") {
            url.push(if url.contains('?') { '&' } else { '?' });
            url.push_str("mode=rwc");
        }
        // SQLite has one writer anyway, and waiting for the pool is fairer than waiting for its lock.
        let options = AnyPoolOptions::new()
            .max_connections(if is_sqlite { 1 } else { 10 })
            .acquire_timeout(Duration::from_secs(30));
        let store = Self(options.connect(&url).await.map_err(failed)?);
        // Replicas that start together collide while they create the tables, and the loser need only look again.
        let mut attempt = 1;
        let version = loop {
            match store.set_up(is_sqlite).await {
                Err(sqlx::Error::Database(_)) if attempt < SET_UP_ATTEMPTS => {
                    tokio::time::sleep(Duration::from_millis(10) * attempt).await
                }
                outcome => break outcome.map_err(failed)?,
            }
            attempt += 1;
        };
        if version != VERSION {
            return Err(Error::of(
                ErrorKind::Store,
                format!("the database has format version {version}; upgrade toolwire to open it"),
            ));
        }
        Ok(store)
    }

    async fn set_up(&self, is_sqlite: bool) -> sqlx::Result<i64> {
        // Keys must sort bytewise for a prefix to be a range. That is SQLite's default.
        const SQLITE: &str = "PRAGMA journal_mode = WAL; \
            CREATE TABLE IF NOT EXISTS toolwire_state (name TEXT PRIMARY KEY, value TEXT NOT NULL, keep_until BIGINT NOT NULL)";
        const POSTGRES: &str = r#"CREATE TABLE IF NOT EXISTS toolwire_state
            (name TEXT COLLATE "C" PRIMARY KEY, value TEXT NOT NULL, keep_until BIGINT NOT NULL)"#;
        const BOTH: &str = "CREATE INDEX IF NOT EXISTS toolwire_state_keep_until ON toolwire_state (keep_until); \
            CREATE TABLE IF NOT EXISTS toolwire_format (version BIGINT PRIMARY KEY); \
            INSERT INTO toolwire_format (version) VALUES (1) ON CONFLICT DO NOTHING";
        let version = || {
            sqlx::query_scalar("SELECT version FROM toolwire_format ORDER BY version DESC")
                .fetch_one(&self.0)
        };
        if let Ok(known) = version().await {
            return Ok(known);
        }
        sqlx::raw_sql(if is_sqlite { SQLITE } else { POSTGRES })
            .execute(&self.0)
            .await?;
        sqlx::raw_sql(BOTH).execute(&self.0).await?;
        version().await
    }
}

impl std::fmt::Debug for SqlStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SqlStore").finish_non_exhaustive()
    }
}

#[async_trait::async_trait]
impl Store for SqlStore {
    async fn get(&self, key: &str) -> Result<Option<String>> {
        sqlx::query_scalar("SELECT value FROM toolwire_state WHERE name = $1")
            .bind(key)
            .fetch_optional(&self.0)
            .await
            .map_err(failed)
    }

    async fn list(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        let query = sqlx::query_as(
            "SELECT name, value FROM toolwire_state WHERE name >= $1 AND name < $2 ORDER BY name",
        );
        query
            .bind(prefix)
            .bind(format!("{prefix}~"))
            .fetch_all(&self.0)
            .await
            .map_err(failed)
    }

    async fn list_after(
        &self,
        prefix: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<(String, String)>> {
        let statement = "SELECT name, value FROM toolwire_state WHERE name >= $1 AND name < $2 AND name <> $3 ORDER BY name LIMIT $4";
        let query = sqlx::query_as(statement)
            .bind(prefix.max(after))
            .bind(format!("{prefix}~"))
            .bind(after);
        query
            .bind(i64::try_from(limit).unwrap_or(i64::MAX))
            .fetch_all(&self.0)
            .await
            .map_err(failed)
    }

    async fn swap(&self, key: &str, old: Option<&str>, new: Option<(&str, u64)>) -> Result<bool> {
        let statement = match (old, new) {
            (None, None) => return Ok(self.get(key).await?.is_none()),
            (None, Some(_)) => {
                "INSERT INTO toolwire_state (name, value, keep_until) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING"
            }
            (Some(_), Some(_)) => {
                "UPDATE toolwire_state SET value = $2, keep_until = $3 WHERE name = $1 AND value = $4"
            }
            (Some(_), None) => "DELETE FROM toolwire_state WHERE name = $1 AND value = $2",
        };
        let mut query = sqlx::query(statement).bind(key);
        if let Some((value, keep_until)) = new {
            query = query.bind(value).bind(time(keep_until));
        }
        if let Some(old) = old {
            query = query.bind(old);
        }
        let result = query.execute(&self.0).await.map_err(failed)?;
        Ok(result.rows_affected() == 1)
    }

    async fn prune(&self, now: u64) -> Result<()> {
        sqlx::query("DELETE FROM toolwire_state WHERE keep_until < $1")
            .bind(time(now))
            .execute(&self.0)
            .await
            .map_err(failed)?;
        Ok(())
    }
}

fn time(millis: u64) -> i64 {
    millis.try_into().unwrap_or(i64::MAX)
}

fn failed(error: sqlx::Error) -> Error {
    Error::of(ErrorKind::Store, format!("the store failed: {error}")).caused_by(error)
}
