//! Domains and blocked hosts, and the rest of what every node keeps in memory.

use super::db::params;
use super::log::Area;
use super::{Store, Write};
use crate::domain::account::BlockedHost;
use crate::domain::site::{Domain, SiteRows};
use crate::domain::target::Target;
use crate::domain::{DomainId, Result, Time, WorkspaceId};

impl Store {
    pub async fn site_rows(&self) -> Result<SiteRows> {
        let mut conn = self.lookups.snapshot().await?;
        let grants: Vec<(DomainId, WorkspaceId)> = conn
            .all("SELECT domain_id, workspace_id FROM domain_workspaces ORDER BY 1, 2", params![])
            .await?;
        let domain =
            |(id, name, root, not_found, removed): (DomainId, _, Option<String>, Option<String>, _)| {
                let own = grants[grants.partition_point(|grant| grant.0 < id)..]
                    .iter()
                    .take_while(|grant| grant.0 == id);
                Domain {
                    id,
                    name,
                    root_redirect: root.map(Target::stored),
                    not_found_redirect: not_found.map(Target::stored),
                    removed,
                    workspaces: own.map(|grant| grant.1).collect(),
                }
            };
        let domains = "SELECT id, name, root_redirect, not_found_redirect, removed FROM domains";
        let defaults = "SELECT id, default_domain_id FROM workspaces WHERE default_domain_id IS NOT NULL";
        Ok(SiteRows {
            domains: conn.all(domains, params![]).await?.into_iter().map(domain).collect(),
            default_domains: conn.all(defaults, params![]).await?,
            banned: conn.all("SELECT user_id FROM banned_users", params![]).await?,
            blocked: conn.all("SELECT host FROM blocked_hosts", params![]).await?,
        })
    }

    pub async fn blocked_hosts(&self, after: &str, limit: usize) -> Result<Vec<BlockedHost>> {
        let sql = "SELECT host, created_at FROM blocked_hosts WHERE host > ? ORDER BY host LIMIT ?";
        let rows = self.links.read().await?.all(sql, params![after, limit]).await?;
        Ok(rows.into_iter().map(|(host, created_at)| BlockedHost { host, created_at }).collect())
    }
}

impl Write {
    /// Registers a domain, or brings back a removed one with its links. `None` if it is there already.
    pub async fn add_domain(&mut self, name: &str, now: Time) -> Result<Option<DomainId>> {
        self.touch(Area::Site);
        let sql = "INSERT INTO domains (name, removed, created_at) VALUES (?, 0, ?)
                   ON CONFLICT (name) DO UPDATE SET removed = 0 WHERE domains.removed = 1 RETURNING id";
        self.tx.optional(sql, params![name, now]).await
    }

    /// Returns false if one of the domain's workspaces does not exist.
    pub async fn save_domain(&mut self, domain: &Domain) -> Result<bool> {
        self.touch(Area::Site);
        let [root, not_found] = [&domain.root_redirect, &domain.not_found_redirect]
            .map(|target| target.as_ref().map(Target::as_str));
        let sql = "UPDATE domains SET root_redirect = ?, not_found_redirect = ?, removed = ? WHERE id = ?";
        self.tx.execute(sql, params![root, not_found, domain.removed, domain.id]).await?;
        self.tx.execute("DELETE FROM domain_workspaces WHERE domain_id = ?", params![domain.id]).await?;
        let sql = "INSERT INTO domain_workspaces (domain_id, workspace_id) SELECT ?, id FROM workspaces WHERE id IN [?]";
        Ok(self.tx.execute(sql, params![domain.id, &domain.workspaces[..]]).await?
            == domain.workspaces.len() as u64)
    }

    pub async fn set_default_domain(&mut self, workspace: WorkspaceId, domain: DomainId) -> Result<()> {
        self.touch(Area::Site);
        let custom = (domain != DomainId::MAIN).then_some(domain);
        let sql = "UPDATE workspaces SET default_domain_id = ? WHERE id = ?";
        self.tx.execute(sql, params![custom, workspace]).await.map(drop)
    }

    /// False if it was blocked already.
    pub async fn block_host(&mut self, blocked: &BlockedHost) -> Result<bool> {
        self.touch(Area::Site);
        let sql = "INSERT INTO blocked_hosts (host, created_at) VALUES (?, ?) ON CONFLICT DO NOTHING";
        Ok(self.tx.execute(sql, params![&*blocked.host, blocked.created_at]).await? > 0)
    }

    pub async fn unblock_host(&mut self, host: &str) -> Result<bool> {
        self.touch(Area::Site);
        Ok(self.tx.execute("DELETE FROM blocked_hosts WHERE host = ?", params![host]).await? > 0)
    }
}
