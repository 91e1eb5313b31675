//! What import and export ask of the database beyond what any link needs.

use std::path::Path;

use foldhash::HashSet;

use crate::domain::claim::Holding;
use crate::domain::link::Link;
use crate::domain::{Result, Slot, WorkspaceId};
use crate::store::Store;
use crate::store::db::{Conn, Db, Engine, WRITER_SIZES, params};
use crate::store::links::LINK;

impl Store {
    /// Up to `limit` links whose sort key is above `after`, in order.
    pub async fn oldest_links(&self, workspace: WorkspaceId, after: i64, limit: usize) -> Result<Vec<Link>> {
        let sql = format!(
            "SELECT {LINK} FROM links l WHERE l.workspace_id = ? AND l.sort_key > ? ORDER BY l.sort_key LIMIT {limit}"
        );
        self.links.walk().await?.all(&sql, params![workspace, after]).await
    }

    /// While it is on, SQLite keeps more pages and a longer log, and so rewrites each page of an index less often.
    pub async fn tune_for_bulk(&self, on: bool) -> Result<()> {
        const BULK: &str = "PRAGMA cache_size = -12000; PRAGMA wal_autocheckpoint = 40000;
                            PRAGMA journal_size_limit = 268435456";
        if self.engine() == Engine::Postgres {
            return Ok(());
        }
        self.links.write().await?.script(if on { BULK } else { WRITER_SIZES }).await
    }

    /// For each link, whether its code has to be typed in its own letter case.
    pub async fn are_case_sensitive(&self, links: &[Link]) -> Result<Vec<bool>> {
        let slots: Vec<Slot> =
            links.iter().map(|link| self.secret.slot(link.domain, link.code.as_str())).collect();
        let sql = "SELECT slot FROM codes WHERE slot IN [?] AND fold IS NULL";
        let exact: Vec<Slot> = self.links.read().await?.all(sql, params![&slots[..]]).await?;
        let exact: HashSet<Slot> = exact.into_iter().collect();
        Ok(slots.iter().map(|slot| exact.contains(slot)).collect())
    }
}

/// The codes that a dry run would have taken, in a throwaway SQLite file so that memory stays flat.
pub struct Rehearsal(Conn);

impl Rehearsal {
    pub async fn new(scratch: &Path) -> Result<Self> {
        // The folder goes at once. The open transaction keeps its files, and a crash leaves none behind.
        let folder = crate::store::backup::scratch_folder(scratch)?;
        let mut tx = Db::sqlite(&folder.path().join("rehearsal"), 0)?.write().await?;
        let schema = "CREATE TABLE taken (slot INTEGER PRIMARY KEY, code TEXT, fold INTEGER, workspace_id INTEGER, link_id INTEGER);
                      CREATE INDEX taken_folded ON taken (fold) WHERE fold IS NOT NULL";
        tx.script(schema).await?;
        Ok(Self(tx))
    }

    pub async fn holdings(&mut self, slots: &[Slot], folds: &[Slot]) -> Result<Vec<Holding>> {
        let sql = "SELECT * FROM taken WHERE slot IN [?] UNION ALL SELECT * FROM taken WHERE fold IS NOT NULL AND fold IN [?]";
        self.0.all(sql, params![slots, folds]).await
    }

    pub async fn add(&mut self, mut holdings: Vec<Holding>) -> Result<()> {
        holdings.sort_unstable_by_key(|held| held.slot);
        let row =
            |held: &Holding| params![held.slot, held.code.as_str(), held.fold, held.workspace, held.link];
        self.0.insert("taken", "ON CONFLICT DO NOTHING", holdings.iter().map(row).collect()).await.map(drop)
    }
}
