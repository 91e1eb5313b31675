//! The click tables. Their packed data is opaque here: `crate::clicks` reads and writes it.

mod erasures;
mod keys;
mod revision;
mod scope;
mod snapshot;
mod tail;
mod unknown;

pub use self::erasures::Erasure;
pub(in crate::store) use self::erasures::note_erasures;
pub use self::revision::{Revision, State};
pub use self::snapshot::{BlockInfo, ClickSnapshot, PageInfo, Stage};
pub use self::tail::NewBlock;
pub use self::unknown::UnknownRow;
use super::Store;
use super::db::params;
use crate::domain::{LinkId, Result, Time, WorkspaceId};

impl Store {
    /// Erases a link's clicks so far, the undated ones too.
    pub async fn erase_clicks(&self, workspace: WorkspaceId, link: LinkId, now: Time) -> Result<()> {
        // With the writers' lock, or an edit could put back the undated clicks that it read a moment before.
        let mut write = self.write().await?;
        let sql = "UPDATE links SET undated_clicks = 0 WHERE id = ? AND undated_clicks > 0";
        write.tx.execute(sql, params![link]).await?;
        note_erasures(&mut write.tx, &[(workspace, link)], now).await?;
        write.commit().await.map(drop)
    }
}
