//! What statistics need from the links database about a workspace, tag or domain.

use crate::domain::link::ID_IN_SORT_KEY;
use crate::domain::{DomainId, LinkId, Result, Time, WorkspaceId};
use crate::store::Store;
use crate::store::db::params;

fn tagged() -> String {
    format!("SELECT sort_key & {ID_IN_SORT_KEY} FROM link_tags WHERE workspace_id = ? AND tag = ?")
}

impl Store {
    pub async fn tagged_links(&self, workspace: WorkspaceId, tag: &str) -> Result<Vec<LinkId>> {
        self.links.read().await?.all(&tagged(), params![workspace, tag]).await
    }

    pub async fn undated_clicks(
        &self,
        workspace: WorkspaceId,
        tag: Option<&str>,
        domain: Option<DomainId>,
    ) -> Result<i64> {
        // `+ 0` keeps the planner on the small index of links with undated clicks.
        let mut sql = "SELECT CAST(coalesce(sum(undated_clicks), 0) AS BIGINT) FROM links
                       WHERE undated_clicks > 0 AND workspace_id + 0 = ?"
            .to_owned();
        let mut values = params![workspace];
        if let Some(domain) = domain {
            sql += " AND domain_id + 0 = ?";
            values.push(domain.into());
        }
        if let Some(tag) = tag {
            sql += &format!(" AND id + 0 IN ({})", tagged());
            values.extend(params![workspace, tag]);
        }
        self.links.read().await?.one(&sql, values).await
    }

    pub async fn workspace_created_at(&self, workspace: WorkspaceId) -> Result<Option<Time>> {
        self.links
            .read()
            .await?
            .optional("SELECT created_at FROM workspaces WHERE id = ?", params![workspace])
            .await
    }
}
