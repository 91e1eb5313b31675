//! Moves a whole instance: to a backup, from one, or to another database. All three are one copy.
//!
//! A backup is a single SQLite file with every table, whichever engine it came from.

mod rows;
mod tables;

use std::fs::File;
use std::path::Path;

use self::rows::Digest;
pub use self::tables::{Table, tables};
use super::db::{Conn, Db, Engine, params};
use super::links::EMPTY_THE_INDEX;
use super::{IfMissing, Store, migrate};
use crate::domain::{Error, Result};

/// How many rows each table has, as written and then read back.
pub type Counts = Vec<(String, u64)>;

/// Whether a database that is in use may be written over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfInUse {
    Replace,
    Refuse,
}

/// One side of a copy: a transaction, and a second one where clicks have a file of their own.
struct Side {
    main: Conn,
    clicks: Option<Conn>,
}

impl Side {
    fn holding(&mut self, table: &Table) -> &mut Conn {
        self.clicks.as_mut().filter(|_| table.with_clicks).unwrap_or(&mut self.main)
    }
}

/// A backup that is whole, and whose schema is the current one.
pub struct Backup {
    db: Db,
    _folder: tempfile::TempDir,
}

impl Backup {
    /// Works on a copy in `scratch`, because an older backup has to be migrated and must not change.
    pub async fn open(path: &Path, scratch: &Path) -> Result<Self> {
        let unusable = |cause: &dyn std::fmt::Display| {
            Error::invalid(
                "invalid_backup",
                format!("{} is not a whole Linklet backup: {cause}", path.display()),
            )
        };
        let folder = scratch_folder(scratch)?;
        let copy = folder.path().join("backup");
        let mut file = File::open(path).map_err(|cause| file_error(path, &cause))?;
        File::create(&copy)
            .and_then(|mut to| std::io::copy(&mut file, &mut to))
            .map_err(|e| file_error(path, &e))?;
        let db = Db::sqlite(&copy, 1).map_err(|cause| unusable(&cause))?;
        let sums = db.read().await?.all("SELECT name, digest FROM backup_digests", params![]).await;
        let sums: Vec<(String, String)> =
            sums.map_err(|_| unusable(&"it was not made by `linklet backup`"))?;
        let mut conn = db.snapshot().await?;
        for (name, expected) in sums {
            let table = Table::stored(&mut conn, name).await.map_err(|cause| unusable(&cause))?;
            if rows::digest(&mut conn, &table).await.map_err(|cause| unusable(&cause))?.to_string()
                != expected
            {
                return Err(unusable(&format_args!("its table {} is damaged", table.name)));
            }
        }
        drop(conn);
        migrate_all(&db).await?;
        Ok(Self { db, _folder: folder })
    }
}

impl Store {
    /// Writes a backup beside `path`, and gives it that name only once it is whole and on disk.
    pub async fn back_up(&self, path: &Path) -> Result<Counts> {
        let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        // A slip of the hand must not replace the live database, or any other file.
        if path.metadata().is_ok_and(|file| !file.is_file() || file.len() > 0 && !is_backup(path)) {
            return Err(file_error(path, &"it exists and is not a backup, so give another file name"));
        }
        let folder = scratch_folder(parent)?;
        // Made here so that it is private from the start: it holds keys and password hashes.
        let draft = tempfile::NamedTempFile::new_in(&folder).map_err(|cause| file_error(path, &cause))?;
        let db = Db::sqlite(draft.path(), 1)?;
        migrate_all(&db).await?;
        let mut to = Side { main: db.write().await?, clicks: None };
        let digests = copy(self.snapshot_all().await?, &mut to).await?;
        to.main.script("CREATE TABLE backup_digests (name TEXT NOT NULL, digest TEXT NOT NULL)").await?;
        let rows = digests.iter().map(|(name, digest)| params![name.as_str(), digest.to_string()]).collect();
        to.main.insert("backup_digests (name, digest)", "", rows).await?;
        to.main.commit().await?;
        drop(db);
        // Folds the write-ahead log in, and fails if it can't.
        rusqlite::Connection::open(draft.path())?.execute_batch("PRAGMA journal_mode = DELETE")?;
        let kept = draft.persist(path).map_err(|failure| failure.error).and_then(|file| file.sync_all());
        kept.and_then(|()| File::open(parent)?.sync_all()).map_err(|cause| file_error(path, &cause))?;
        Ok(counts(digests))
    }

    pub async fn restore(self, backup: &Backup, if_in_use: IfInUse) -> Result<Counts> {
        self.replace_with(Side { main: backup.db.snapshot().await?, clicks: None }, if_in_use).await
    }

    pub async fn copy_from(self, source: &Store, if_in_use: IfInUse) -> Result<Counts> {
        self.replace_with(source.snapshot_all().await?, if_in_use).await
    }

    /// Takes the store, whose keys are no longer the database's afterwards.
    async fn replace_with(self, from: Side, if_in_use: IfInUse) -> Result<Counts> {
        let mut to = Side { main: self.links.write().await?, clicks: None };
        match self.engine() {
            Engine::Sqlite => to.clicks = Some(self.clicks.write().await?),
            Engine::Postgres => to.main.script("SET LOCAL idle_in_transaction_session_timeout = 0").await?,
        }
        let counters = "UPDATE instance SET position = position RETURNING next_number, next_link_id";
        let (next_number, next_link_id): (i64, i64) = to.main.one(counters, params![]).await?;
        if if_in_use == IfInUse::Refuse && is_in_use(&mut to.main).await? {
            let detail =
                "The destination already has links, accounts or domains: add --force to replace them all";
            return Err(Error::conflict("in_use", detail));
        }
        let digests = copy(from, &mut to).await?;
        // What the replaced database gave out since the backup must not be given out again.
        for (counter, floor) in [("next_number", next_number), ("next_link_id", next_link_id)] {
            let raise = format!("UPDATE instance SET {counter} = ? WHERE {counter} < ?");
            to.main.execute(&raise, params![floor, floor]).await?;
        }
        to.main.script(EMPTY_THE_INDEX).await?;
        if self.engine() == Engine::Postgres {
            let names: Vec<&str> = digests.iter().map(|(name, _)| name.as_str()).collect();
            to.main.script(&format!("ANALYZE {}", names.join(", "))).await?;
        }
        let mut write = self.write_in(to.main).await?;
        write.start_epoch().await?;
        if let Some(clicks) = to.clicks {
            clicks.commit().await?;
        }
        write.commit().await?;
        Ok(counts(digests))
    }

    /// On SQLite the clicks are pinned first, so that each belongs to a link that the other snapshot has.
    async fn snapshot_all(&self) -> Result<Side> {
        let pinned = async |db: &Db| {
            let mut conn = db.snapshot().await?;
            conn.one::<i64>("SELECT count(*) FROM schema_versions", params![]).await?;
            Ok::<_, Error>(conn)
        };
        if self.engine() == Engine::Postgres {
            return Ok(Side { main: pinned(&self.links).await?, clicks: None });
        }
        let version = "SELECT version FROM click_state";
        loop {
            let (mut clicks, main) = (pinned(&self.clicks).await?, pinned(&self.links).await?);
            // A purge between the two would leave its clicks in one snapshot, and no erasure in the other.
            let latest: i64 = self.clicks.read().await?.one(version, params![]).await?;
            if clicks.one::<i64>(version, params![]).await? == latest {
                return Ok(Side { main, clicks: Some(clicks) });
            }
        }
    }
}

/// Replaces every table, and reads each back before anything is committed.
async fn copy(mut from: Side, to: &mut Side) -> Result<Vec<(String, Digest)>> {
    let tables = tables()?;
    for table in tables.iter().rev() {
        to.holding(table).script(&format!("DELETE FROM {}", table.name)).await?;
    }
    let mut digests = Vec::new();
    for table in tables {
        let (from, to) = (from.holding(&table), to.holding(&table));
        let sent = rows::copy(from, to, &table).await?;
        if rows::digest(to, &table).await? != sent {
            return Err(Error::internal(format_args!("the table {} differs after copying", table.name)));
        }
        table.carry_sequence(from, to).await?;
        digests.push((table.name, sent));
    }
    Ok(digests)
}

fn is_backup(path: &Path) -> bool {
    let file = rusqlite::Connection::open_with_flags(path, rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY);
    file.is_ok_and(|file| file.prepare("SELECT 1 FROM backup_digests").is_ok())
}

async fn is_in_use(conn: &mut Conn) -> Result<bool> {
    let any = "SELECT EXISTS (SELECT 1 FROM codes) OR EXISTS (SELECT 1 FROM domains) OR EXISTS (SELECT 1 FROM users)
               OR EXISTS (SELECT 1 FROM api_keys) OR (SELECT count(*) FROM workspaces) > 1";
    conn.one(any, params![]).await
}

async fn migrate_all(db: &Db) -> Result<()> {
    migrate::run(db, migrate::MAIN, IfMissing::Create).await?.commit().await?;
    migrate::run(db, migrate::CLICKS, IfMissing::Create).await?.commit().await
}

fn counts(digests: Vec<(String, Digest)>) -> Counts {
    digests.into_iter().map(|(name, digest)| (name, digest.rows)).collect()
}

pub(super) fn scratch_folder(within: &Path) -> Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix(".linklet-").tempdir_in(within).map_err(|cause| match cause.kind() {
        std::io::ErrorKind::NotFound => file_error(within, &"there is no such folder"),
        kind => file_error(within, &kind),
    })
}

fn file_error(path: &Path, cause: &dyn std::fmt::Display) -> Error {
    Error::invalid("unusable_file", format!("Can't use {}: {cause}", path.display()))
}
