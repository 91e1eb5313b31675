//! Brings a database's schema up to date, all at once or not at all.

use super::IfMissing;
use super::db::{Conn, Db, Engine, params};
use crate::domain::{Error, Result};

/// A group of tables with its own line of migrations. Version `n` is the `n`th entry of `steps`.
pub struct Schema {
    pub name: &'static str,
    /// The script for SQLite and the one for PostgreSQL.
    pub steps: &'static [(&'static str, &'static str)],
}

/// The two scripts named `$file` in `migrations/`.
macro_rules! step {
    ($file:literal) => {
        (
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/migrations/sqlite/", $file)),
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/migrations/postgres/", $file)),
        )
    };
}

/// The groups in the main database, in the order they are made.
pub const MAIN: &[Schema] = &[
    Schema { name: "links", steps: &[step!("links-1.sql")] },
    Schema { name: "erasures", steps: &[step!("erasures-1.sql")] },
    Schema { name: "accounts", steps: &[step!("accounts-1.sql")] },
];

/// The groups that SQLite keeps in its second file.
pub const CLICKS: &[Schema] = &[Schema { name: "clicks", steps: &[step!("clicks-1.sql")] }];

/// Nodes that start together take this lock in turn, so the first migrates and the rest find it done.
const LOCK_FOR_MIGRATION: &str = "SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock(7811343311)";

/// Returns the open transaction, for the caller to add first rows to and commit.
pub async fn run(db: &Db, schemas: &[Schema], if_missing: IfMissing) -> Result<Conn> {
    let mut tx = db.write().await?;
    if tx.engine() == Engine::Postgres {
        tx.script(LOCK_FOR_MIGRATION).await?;
    }
    tx.script("CREATE TABLE IF NOT EXISTS schema_versions (name TEXT PRIMARY KEY, version BIGINT NOT NULL)")
        .await?;
    for schema in schemas {
        let found =
            tx.optional::<u32>("SELECT version FROM schema_versions WHERE name = ?", params![schema.name]);
        let version = found.await?.unwrap_or(0) as usize;
        let Some(steps) = schema.steps.get(version..) else {
            return Err(Error::conflict(
                "newer_schema",
                format!(
                    "The database is from a newer Linklet (its {} schema is version {version}, this one knows {}): \
                     upgrade Linklet",
                    schema.name,
                    schema.steps.len()
                ),
            ));
        };
        // A backup made before an upgrade must not be what carries the upgrade out.
        if !steps.is_empty() && if_missing == IfMissing::Refuse {
            let detail =
                "The database is from an older Linklet: use that one, or run `linklet migrate` first";
            return Err(Error::conflict("older_schema", detail));
        }
        for (sqlite, postgres) in steps {
            tx.script(if tx.engine() == Engine::Sqlite { sqlite } else { postgres }).await?;
        }
        if !steps.is_empty() {
            let newer = "ON CONFLICT (name) DO UPDATE SET version = excluded.version";
            tx.insert(
                "schema_versions (name, version)",
                newer,
                vec![params![schema.name, schema.steps.len()]],
            )
            .await?;
        }
    }
    Ok(tx)
}
