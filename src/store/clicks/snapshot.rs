//! Reads the tail, the pages and the ledger as they were at one moment.

use std::ops::RangeInclusive;

use super::State;
use crate::domain::{LinkId, Result, Time, WorkspaceId};
use crate::store::Store;
use crate::store::db::{Conn, Db, FromRow, Row, params};

pub(super) const PAGE_COLUMNS: &str =
    "id, workspace_id, day, segment, stage, first_link, last_link, first_at, last_at, row_count";

pub struct ClickSnapshot {
    conn: Conn,
    pub state: State,
}

#[derive(Clone, Copy, Debug)]
pub struct BlockInfo {
    pub id: i64,
    pub made_at: Time,
    pub rows: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Part of a small segment that will be merged with others.
    Open = 0,
    Sealed = 1,
    /// Holds totals in place of single clicks.
    Summary = 2,
}

#[derive(Clone, Copy, Debug)]
pub struct PageInfo {
    pub id: i64,
    pub workspace: WorkspaceId,
    /// Days since 1970 in UTC.
    pub day: i64,
    /// Shared by the pages that were sorted together.
    pub segment: i64,
    pub stage: Stage,
    pub first_link: LinkId,
    pub last_link: LinkId,
    pub first_at: Time,
    pub last_at: Time,
    pub rows: usize,
}

impl FromRow for BlockInfo {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self { id: row.column()?, made_at: row.column()?, rows: row.column::<u32>()? as usize })
    }
}

impl FromRow for PageInfo {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            id: row.column()?,
            workspace: row.column()?,
            day: row.column()?,
            segment: row.column()?,
            stage: match row.column::<i64>()? {
                0 => Stage::Open,
                1 => Stage::Sealed,
                _ => Stage::Summary,
            },
            first_link: row.column()?,
            last_link: row.column()?,
            first_at: row.column()?,
            last_at: row.column()?,
            rows: row.column::<u32>()? as usize,
        })
    }
}

impl Store {
    pub async fn clicks_on_primary(&self) -> Result<ClickSnapshot> {
        ClickSnapshot::of(&self.clicks).await
    }

    /// From the standby, unless it fails or has not replayed the latest upkeep: it would then still hold
    /// clicks whose erasure the primary has finished and forgotten.
    pub async fn clicks_for_query(&self) -> Result<ClickSnapshot> {
        if self.standby.is_some() {
            let latest = State::read(&mut self.clicks.read().await?).await?.version;
            if let Ok(snapshot) = ClickSnapshot::of(&self.click_reads).await
                && snapshot.state.version >= latest
            {
                return Ok(snapshot);
            }
        }
        self.clicks_on_primary().await
    }
}

impl ClickSnapshot {
    async fn of(db: &Db) -> Result<Self> {
        let mut conn = db.snapshot().await?;
        Ok(Self { state: State::read(&mut conn).await?, conn })
    }

    /// Oldest first.
    pub async fn blocks(&mut self) -> Result<Vec<BlockInfo>> {
        self.conn.all("SELECT id, made_at, row_count FROM click_blocks ORDER BY made_at, id", params![]).await
    }

    pub async fn block_data(&mut self, ids: Vec<i64>) -> Result<Vec<Vec<u8>>> {
        self.conn.all("SELECT data FROM click_blocks WHERE id IN [?]", params![ids]).await
    }

    /// The workspace's pages of `days` whose range of links meets `links`.
    pub async fn pages(
        &mut self,
        workspace: WorkspaceId,
        days: RangeInclusive<i64>,
        links: RangeInclusive<LinkId>,
    ) -> Result<Vec<PageInfo>> {
        let sql = format!(
            "SELECT {PAGE_COLUMNS} FROM click_pages
             WHERE workspace_id = ? AND day BETWEEN ? AND ? AND last_link >= ? AND first_link <= ?"
        );
        self.conn
            .all(&sql, params![workspace, *days.start(), *days.end(), *links.start(), *links.end()])
            .await
    }

    /// Those of one workspace and day come together.
    pub async fn open_pages(&mut self) -> Result<Vec<PageInfo>> {
        let sql =
            format!("SELECT {PAGE_COLUMNS} FROM click_pages WHERE stage = 0 ORDER BY day, workspace_id");
        self.conn.all(&sql, params![]).await
    }

    /// A workspace and a day before `day` that still has single clicks.
    pub async fn unsummarised_before(&mut self, day: i64) -> Result<Option<(WorkspaceId, i64)>> {
        let sql = "SELECT workspace_id, day FROM click_pages WHERE stage IN (0, 1) AND day < ? LIMIT 1";
        self.conn.optional(sql, params![day]).await
    }

    /// Ids with their data, in any order. Pages that no longer exist are left out.
    pub async fn page_data(&mut self, ids: Vec<i64>) -> Result<Vec<(i64, Vec<u8>)>> {
        self.conn.all("SELECT id, data FROM click_pages WHERE id IN [?]", params![ids]).await
    }

    pub async fn ledger_sheets(&mut self, ids: Vec<i64>) -> Result<Vec<(i64, Vec<u8>)>> {
        self.conn.all("SELECT id, data FROM click_ledger WHERE id IN [?]", params![ids]).await
    }

    pub async fn ledger_range(&mut self, ids: RangeInclusive<i64>) -> Result<Vec<(i64, Vec<u8>)>> {
        let sql = "SELECT id, data FROM click_ledger WHERE id BETWEEN ? AND ? ORDER BY id";
        self.conn.all(sql, params![*ids.start(), *ids.end()]).await
    }
}
