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
        let mut tx = self.links.write().await?;
        tx.execute("UPDATE links SET undated_clicks = 0 WHERE id = ? AND undated_clicks > 0", params![link])
            .await?;
        note_erasures(&mut tx, &[(workspace, link)], now).await?;
        tx.commit().await
    }
}
