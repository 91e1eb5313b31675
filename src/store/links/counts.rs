//! How many links a workspace or a tag has. The numbers are kept with the search index, and lag as it does.

use std::collections::BTreeMap;

use crate::domain::link::Link;
use crate::domain::{Result, WorkspaceId};
use crate::store::db::{Conn, Json, params};
use crate::store::{Store, Write};

/// No link can have this tag, so it stands for all of them.
const ALL: &str = "";

impl Write {
    /// Adds `change` for each of these links, as they enter or leave the index.
    pub(super) async fn count(&mut self, links: &[&Link], change: i64) -> Result<()> {
        let mut changes = BTreeMap::<(WorkspaceId, &str), i64>::new();
        for link in links {
            for tag in link.content.tags.iter().map(String::as_str).chain([ALL]) {
                *changes.entry((link.workspace, tag)).or_default() += change;
            }
        }
        let rows = changes.iter().map(|(&(workspace, tag), &by)| params![workspace, tag, by]).collect();
        let add = "ON CONFLICT (workspace_id, tag) DO UPDATE SET links = link_counts.links + excluded.links";
        self.tx.insert("link_counts (workspace_id, tag, links)", add, rows).await?;
        if change < 0 {
            let (mut workspaces, tags): (Vec<WorkspaceId>, Vec<String>) =
                changes.into_keys().map(|(workspace, tag)| (workspace, tag.to_owned())).unzip();
            workspaces.dedup();
            let sql = "DELETE FROM link_counts WHERE workspace_id IN [?] AND tag IN [?] AND links = 0";
            self.tx.execute(sql, params![&workspaces[..], tags]).await?;
        }
        Ok(())
    }
}

/// Each tag of the workspace's links that are not yet indexed, some more than once, with a number of links.
async fn in_tail(
    conn: &mut Conn,
    workspace: WorkspaceId,
) -> Result<impl Iterator<Item = (String, i64)> + use<>> {
    let after: i64 = conn.one("SELECT indexed_through FROM instance", params![]).await?;
    let sql = "SELECT tags, count(*) FROM links WHERE id > ? AND +workspace_id = ? GROUP BY tags";
    let rows: Vec<(Option<Json<Vec<String>>>, i64)> = conn.all(sql, params![after, workspace]).await?;
    Ok(rows.into_iter().flat_map(|(tags, links)| {
        tags.into_iter().flat_map(|tags| tags.0).chain([ALL.to_owned()]).map(move |tag| (tag, links))
    }))
}

impl Store {
    pub async fn count_links(&self, workspace: WorkspaceId, tag: Option<&str>) -> Result<u64> {
        let (mut conn, tag) = (self.links.walk().await?, tag.unwrap_or(ALL));
        let sql = "SELECT links FROM link_counts WHERE workspace_id = ? AND tag = ?";
        let indexed: Option<i64> = conn.optional(sql, params![workspace, tag]).await?;
        let tail = in_tail(&mut conn, workspace).await?.filter(|row| row.0 == tag).map(|row| row.1);
        Ok(tail.chain(indexed).sum::<i64>() as u64)
    }

    /// Each tag with its number of links, in order. `None` if there are more than `most`.
    pub async fn tag_counts(
        &self,
        workspace: WorkspaceId,
        most: usize,
    ) -> Result<Option<Vec<(String, u64)>>> {
        let mut conn = self.links.walk().await?;
        let sql = "SELECT tag, links FROM link_counts WHERE workspace_id = ? ORDER BY tag LIMIT ?";
        let indexed: Vec<(String, i64)> = conn.all(sql, params![workspace, most + 2]).await?;
        let mut counts = BTreeMap::<String, u64>::new();
        for (tag, links) in indexed.into_iter().chain(in_tail(&mut conn, workspace).await?) {
            *counts.entry(tag).or_default() += links as u64;
        }
        counts.remove(ALL);
        Ok((counts.len() <= most).then(|| counts.into_iter().collect()))
    }
}
