//! What the click tables have yet to take over from the links database: erasures and undated clicks.

use std::collections::BTreeMap;

use crate::domain::{LinkId, Result, Time, WorkspaceId};
use crate::store::Store;
use crate::store::db::{Conn, FromRow, Row, params};

const ERASURES: &str = "SELECT workspace_id, link_id, cutoff FROM erasures";

#[derive(Clone, Copy, Debug)]
pub struct Erasure {
    pub workspace: WorkspaceId,
    pub link: LinkId,
    /// The last instant erased.
    pub cutoff: Time,
}

impl Erasure {
    /// The cut-off of a deleted link.
    pub const FOREVER: Time = Time(i64::MAX);
}

impl FromRow for Erasure {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self { workspace: row.column()?, link: row.column()?, cutoff: row.column()? })
    }
}

/// Erases the clicks of `links` up to and including `cutoff`, as part of `tx` on the links database.
pub(in crate::store) async fn note_erasures(
    tx: &mut Conn,
    links: &[(WorkspaceId, LinkId)],
    cutoff: Time,
) -> Result<()> {
    let later = "ON CONFLICT (link_id) DO UPDATE SET cutoff = excluded.cutoff WHERE excluded.cutoff > erasures.cutoff";
    let rows = links.iter().map(|&(workspace, link)| params![link, workspace, cutoff]).collect();
    tx.insert("erasures (link_id, workspace_id, cutoff)", later, rows).await.map(drop)
}

impl Store {
    pub async fn erasures_of(&self, links: &[LinkId]) -> Result<Vec<Erasure>> {
        self.links.read().await?.all(&format!("{ERASURES} WHERE link_id IN [?]"), params![links]).await
    }

    /// Those whose cut-off is at most `through`.
    pub async fn erasures_in(&self, workspace: WorkspaceId, through: Time) -> Result<Vec<Erasure>> {
        let sql = format!("{ERASURES} WHERE workspace_id = ? AND cutoff <= ?");
        self.links.read().await?.all(&sql, params![workspace, through]).await
    }

    pub async fn some_erasures(&self, limit: usize) -> Result<Vec<Erasure>> {
        self.links.read().await?.all(&format!("{ERASURES} ORDER BY link_id LIMIT ?"), params![limit]).await
    }

    /// Forgets purged erasures, except where a later one has taken their place.
    pub async fn finish_erasures(&self, erasures: &[Erasure]) -> Result<()> {
        let mut by_cutoff = BTreeMap::<Time, Vec<i64>>::new();
        for erasure in erasures {
            by_cutoff.entry(erasure.cutoff).or_default().push(erasure.link.0);
        }
        let mut tx = self.links.write().await?;
        for (cutoff, links) in by_cutoff {
            tx.execute("DELETE FROM erasures WHERE link_id IN [?] AND cutoff = ?", params![links, cutoff])
                .await?;
        }
        tx.commit().await
    }

    /// The next links after `link` that have undated clicks, with their number.
    pub async fn undated_after(&self, link: LinkId, limit: usize) -> Result<Vec<(WorkspaceId, LinkId, i64)>> {
        let sql = "SELECT workspace_id, id, undated_clicks FROM links
                   WHERE id > ? AND undated_clicks > 0 ORDER BY id LIMIT ?";
        self.links.read().await?.all(sql, params![link, limit]).await
    }
}
