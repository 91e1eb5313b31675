//! Workspaces and their members.

use super::Accounts;
use crate::domain::account::{Member, Role, Workspace};
use crate::domain::{Result, Time, UserId, WorkspaceId};
use crate::store::Write;
use crate::store::db::{FromRow, Row, params};
use crate::store::log::Area;

const MEMBERS: &str =
    "SELECT id, name, email, role, joined_at FROM members JOIN users ON id = user_id WHERE workspace_id = ?";

impl FromRow for Workspace {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (id, name, role) = FromRow::from_row(row)?;
        Ok(Self { id, name, role })
    }
}

impl FromRow for Member {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (id, name, email, role, joined_at) = FromRow::from_row(row)?;
        Ok(Self { id, name, email, role, joined_at })
    }
}

impl Accounts<'_> {
    pub async fn workspace_name(&mut self, id: WorkspaceId) -> Result<Option<String>> {
        self.conn().optional("SELECT name FROM workspaces WHERE id = ?", params![id]).await
    }

    /// In the order in which the user joined them.
    pub async fn workspaces_of(&mut self, user: UserId) -> Result<Vec<Workspace>> {
        let sql = "SELECT id, name, role FROM members JOIN workspaces ON id = workspace_id
                   WHERE user_id = ? ORDER BY joined_at, id";
        self.conn().all(sql, params![user]).await
    }

    /// Everyone's, each with the role that `user` has in it.
    pub async fn workspaces(
        &mut self,
        user: Option<UserId>,
        after: i64,
        limit: usize,
    ) -> Result<Vec<Workspace>> {
        let sql =
            "SELECT id, name, role FROM workspaces LEFT JOIN members ON workspace_id = id AND user_id = ?
                   WHERE id > ? ORDER BY id LIMIT ?";
        self.conn().all(sql, params![user, after, limit]).await
    }

    pub async fn members(&mut self, workspace: WorkspaceId, after: i64, limit: usize) -> Result<Vec<Member>> {
        let sql = format!("{MEMBERS} AND id > ? ORDER BY id LIMIT ?");
        self.conn().all(&sql, params![workspace, after, limit]).await
    }

    pub async fn member(&mut self, workspace: WorkspaceId, user: UserId) -> Result<Option<Member>> {
        self.conn().optional(&format!("{MEMBERS} AND id = ?"), params![workspace, user]).await
    }

    pub async fn owners(&mut self, workspace: WorkspaceId) -> Result<i64> {
        let sql = "SELECT count(*) FROM members WHERE workspace_id = ? AND role = ?";
        self.conn().one(sql, params![workspace, Role::Owner.name()]).await
    }
}

impl Write {
    pub async fn add_workspace(&mut self, name: &str, now: Time) -> Result<WorkspaceId> {
        let sql = "INSERT INTO workspaces (name, created_at) VALUES (?, ?) RETURNING id";
        self.tx.one(sql, params![name, now]).await
    }

    pub async fn rename_workspace(&mut self, id: WorkspaceId, name: &str) -> Result<()> {
        self.tx.execute("UPDATE workspaces SET name = ? WHERE id = ?", params![name, id]).await.map(drop)
    }

    /// Adds the member, or changes their role.
    pub async fn set_role(
        &mut self,
        workspace: WorkspaceId,
        user: UserId,
        role: Role,
        now: Time,
    ) -> Result<()> {
        self.touch(Area::Access);
        let sql = "INSERT INTO members (workspace_id, user_id, role, joined_at) VALUES (?, ?, ?, ?)
                   ON CONFLICT (workspace_id, user_id) DO UPDATE SET role = excluded.role";
        self.tx.execute(sql, params![workspace, user, role.name(), now]).await.map(drop)
    }

    /// Their keys for the workspace go with them, so that a later invitation does not revive them.
    pub async fn remove_member(&mut self, workspace: WorkspaceId, user: UserId) -> Result<()> {
        self.touch(Area::Access);
        for sql in [
            "DELETE FROM api_keys WHERE workspace_id = ? AND holder_id = ?",
            "DELETE FROM members WHERE workspace_id = ? AND user_id = ?",
        ] {
            self.tx.execute(sql, params![workspace, user]).await?;
        }
        Ok(())
    }
}
