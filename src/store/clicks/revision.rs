//! Commits one step of upkeep, worked out beforehand from a snapshot, unless another node was first.

use super::PageInfo;
use super::snapshot::PAGE_COLUMNS;
use crate::domain::{LinkId, Result, Time};
use crate::store::Store;
use crate::store::db::{Conn, params};

#[derive(Clone, Copy, Debug)]
pub struct State {
    pub version: i64,
    /// The process that made the last revision, and when.
    pub keeper: i64,
    pub kept_at: Time,
    pub next_page: i64,
    /// The last link whose undated clicks are in the ledger.
    pub undated_through: LinkId,
}

pub struct Revision {
    /// What to store, but with the version that was read.
    pub state: State,
    pub removed_blocks: Vec<i64>,
    pub removed_pages: Vec<i64>,
    pub pages: Vec<(PageInfo, Vec<u8>)>,
    /// An empty sheet is removed.
    pub sheets: Vec<(i64, Vec<u8>)>,
}

impl State {
    pub(super) async fn read(conn: &mut Conn) -> Result<Self> {
        let sql = "SELECT version, keeper, kept_at, next_page, undated_through FROM click_state";
        let (version, keeper, kept_at, next_page, undated_through) = conn.one(sql, params![]).await?;
        Ok(Self { version, keeper, kept_at, next_page, undated_through })
    }
}

impl Store {
    /// False, with nothing changed, if there has been a revision since the snapshot.
    pub async fn revise_clicks(&self, revision: Revision) -> Result<bool> {
        let Revision { state, removed_blocks, removed_pages, pages, sheets } = revision;
        let mut tx = self.clicks.write().await?;
        let advance = "UPDATE click_state
                       SET version = version + 1, keeper = ?, kept_at = ?, next_page = ?, undated_through = ?
                       WHERE version = ?";
        let values =
            params![state.keeper, state.kept_at, state.next_page, state.undated_through, state.version];
        if tx.execute(advance, values).await? == 0 {
            return Ok(false);
        }

        let (emptied, sheets): (Vec<_>, Vec<_>) = sheets.into_iter().partition(|(_, data)| data.is_empty());
        let emptied = emptied.into_iter().map(|(id, _)| id).collect();
        for (table, ids) in
            [("click_blocks", removed_blocks), ("click_pages", removed_pages), ("click_ledger", emptied)]
        {
            if !ids.is_empty() {
                tx.execute(&format!("DELETE FROM {table} WHERE id IN [?]"), params![ids]).await?;
            }
        }

        let page = |(page, data): (PageInfo, Vec<u8>)| {
            let PageInfo { id, workspace, day, segment, first_link, last_link, first_at, last_at, .. } = page;
            let stage = page.stage as i64;
            params![
                id, workspace, day, segment, stage, first_link, last_link, first_at, last_at, page.rows, data
            ]
        };
        tx.insert(&format!("click_pages ({PAGE_COLUMNS}, data)"), "", pages.into_iter().map(page).collect())
            .await?;
        let sheets = sheets.into_iter().map(|(id, data)| params![id, data]).collect();
        tx.insert("click_ledger (id, data)", "ON CONFLICT (id) DO UPDATE SET data = excluded.data", sheets)
            .await?;
        tx.commit().await.map(|()| true)
    }
}
