//! The one-time links that have not been used yet.

use super::Accounts;
use crate::domain::account::{Invitation, Offer, Ticket};
use crate::domain::caller::Caller;
use crate::domain::{Result, Time, UserId, WorkspaceId};
use crate::store::Write;
use crate::store::db::params;

impl Accounts<'_> {
    pub async fn ticket(&mut self, digest: &[u8], now: Time) -> Result<Option<Ticket>> {
        let sql = "SELECT id, by_admin, user_id, workspace_id, role, email FROM tickets
                   WHERE digest = ? AND expires_at > ?";
        let row = self.conn().optional(sql, params![digest, now]).await?;
        Ok(row.map(|(id, by_admin, user, workspace, role, email)| {
            let offer = match (user, workspace, role) {
                (Some(user), ..) => Offer::Reset(user),
                (_, Some(workspace), Some(role)) => Offer::Join { workspace, role, email },
                _ => Offer::FirstAdmin,
            };
            Ticket { id, offer, by_admin }
        }))
    }

    pub async fn invitations(
        &mut self,
        workspace: WorkspaceId,
        now: Time,
        after: i64,
        limit: usize,
    ) -> Result<Vec<Invitation>> {
        let sql = "SELECT id, role, email, expires_at FROM tickets
                   WHERE workspace_id = ? AND expires_at > ? AND id > ? ORDER BY id LIMIT ?";
        let rows = self.conn().all(sql, params![workspace, now, after, limit]).await?;
        Ok(rows
            .into_iter()
            .map(|(id, role, email, expires_at)| Invitation { id, role, email, expires_at })
            .collect())
    }
}

impl Write {
    /// Returns its id. Expired tickets go, and so does an earlier reset link for the same user.
    pub async fn add_ticket(
        &mut self,
        digest: &[u8],
        offer: &Offer,
        issuer: &Caller,
        now: Time,
    ) -> Result<i64> {
        let (user, workspace, role, email) = match offer {
            Offer::FirstAdmin => (None, None, None, None),
            Offer::Join { workspace, role, email } => {
                (None, Some(*workspace), Some(role.name()), email.clone())
            }
            Offer::Reset(user) => (Some(*user), None, None, None),
        };
        self.tx
            .execute("DELETE FROM tickets WHERE expires_at <= ? OR user_id = ?", params![now, user])
            .await?;
        let sql = "INSERT INTO tickets (digest, user_id, workspace_id, role, email, by_admin, issuer_id, expires_at)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id";
        let expires_at = now.plus(offer.life());
        self.tx
            .one(
                sql,
                params![digest, user, workspace, role, email, issuer.is_admin(), issuer.user, expires_at],
            )
            .await
    }

    pub async fn spend_ticket(&mut self, id: i64) -> Result<()> {
        self.tx.execute("DELETE FROM tickets WHERE id = ?", params![id]).await.map(drop)
    }

    pub async fn withdraw_invitation(&mut self, workspace: WorkspaceId, id: i64) -> Result<bool> {
        let sql = "DELETE FROM tickets WHERE workspace_id = ? AND id = ?";
        Ok(self.tx.execute(sql, params![workspace, id]).await? > 0)
    }

    /// Voids what someone handed out, in one workspace or with `None` anywhere.
    pub async fn withdraw_tickets_of(
        &mut self,
        issuer: UserId,
        workspace: Option<WorkspaceId>,
    ) -> Result<()> {
        let sql = "DELETE FROM tickets WHERE issuer_id = ? AND (? = 1 OR workspace_id = ?)";
        self.tx.execute(sql, params![issuer, workspace.is_none(), workspace]).await.map(drop)
    }

    pub async fn withdraw_first_admin_tickets(&mut self) -> Result<()> {
        let sql = "DELETE FROM tickets WHERE user_id IS NULL AND workspace_id IS NULL";
        self.tx.execute(sql, params![]).await.map(drop)
    }
}
