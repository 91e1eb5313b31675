//! Sign-ins and API keys, found by the digest of their secret.

use super::Accounts;
use crate::domain::account::{Key, Scope};
use crate::domain::{Result, Time, UserId, WorkspaceId};
use crate::store::db::{FromRow, Json, Row, params};
use crate::store::log::Area;
use crate::store::{Store, Write};

const KEYS: &str = "SELECT id, name, hint, scopes, workspace_id, holder_id,
    (SELECT name FROM users WHERE users.id = holder_id), expires_at, last_used_at, created_at FROM api_keys";
/// A user's oldest sign-in ends when they would have more.
const MOST_SIGN_INS: usize = 100;

pub struct NewKey {
    pub digest: [u8; 32],
    pub name: String,
    pub hint: String,
    pub scopes: Vec<Scope>,
    pub workspace: WorkspaceId,
    pub holder: Option<UserId>,
    pub expires_at: Option<Time>,
}

impl FromRow for Key {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (id, name, hint, Json(scopes), workspace, holder_id, holder) = FromRow::from_row(row)?;
        let (expires_at, last_used_at, created_at) = FromRow::from_row(row)?;
        Ok(Self {
            id,
            name,
            hint,
            scopes,
            workspace,
            holder_id,
            holder,
            expires_at,
            last_used_at,
            created_at,
        })
    }
}

impl Accounts<'_> {
    /// Whose it is, and when it ends.
    pub async fn sign_in(&mut self, digest: &[u8]) -> Result<Option<(UserId, Time)>> {
        self.conn()
            .optional("SELECT user_id, expires_at FROM sign_ins WHERE digest = ?", params![digest])
            .await
    }

    pub async fn key_with_digest(&mut self, digest: &[u8]) -> Result<Option<Key>> {
        self.conn().optional(&format!("{KEYS} WHERE digest = ?"), params![digest]).await
    }

    pub async fn key(&mut self, id: i64) -> Result<Option<Key>> {
        self.conn().optional(&format!("{KEYS} WHERE id = ?"), params![id]).await
    }

    /// One holder's keys, or with `None` everyone's.
    pub async fn keys(
        &mut self,
        workspace: WorkspaceId,
        holder: Option<UserId>,
        after: i64,
        limit: usize,
    ) -> Result<Vec<Key>> {
        let sql = format!(
            "{KEYS} WHERE workspace_id = ? AND (? = 1 OR holder_id = ?) AND id > ? ORDER BY id LIMIT ?"
        );
        self.conn().all(&sql, params![workspace, holder.is_none(), holder, after, limit]).await
    }
}

impl Store {
    /// Outside the change log: no node acts on it.
    pub async fn note_key_use(&self, key: i64, now: Time) -> Result<()> {
        let mut tx = self.links.write().await?;
        tx.execute("UPDATE api_keys SET last_used_at = ? WHERE id = ?", params![now, key]).await?;
        tx.commit().await
    }
}

impl Write {
    pub async fn add_sign_in(&mut self, digest: &[u8], user: UserId, expires_at: Time) -> Result<()> {
        let oldest = "DELETE FROM sign_ins WHERE user_id = ? AND digest NOT IN
                      (SELECT digest FROM sign_ins WHERE user_id = ? ORDER BY expires_at DESC LIMIT ?)";
        if self.tx.execute(oldest, params![user, user, MOST_SIGN_INS - 1]).await? > 0 {
            self.touch(Area::Access);
        }
        let sql = "INSERT INTO sign_ins (digest, user_id, expires_at) VALUES (?, ?, ?)";
        self.tx.execute(sql, params![digest, user, expires_at]).await.map(drop)
    }

    pub async fn end_sign_in(&mut self, digest: &[u8]) -> Result<()> {
        self.touch(Area::Access);
        self.tx.execute("DELETE FROM sign_ins WHERE digest = ?", params![digest]).await.map(drop)
    }

    /// `None` if a key with that secret exists.
    pub async fn add_key(&mut self, new: NewKey, now: Time) -> Result<Option<Key>> {
        let sql = "INSERT INTO api_keys (digest, name, hint, scopes, workspace_id, holder_id, expires_at, created_at)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (digest) DO NOTHING RETURNING id";
        let NewKey { digest, name, hint, scopes, workspace, holder, expires_at } = new;
        let values = params![&digest[..], name, hint, Json(scopes), workspace, holder, expires_at, now];
        match self.tx.optional(sql, values).await? {
            Some(id) => self.accounts().key(id).await,
            None => Ok(None),
        }
    }

    pub async fn revoke_key(&mut self, id: i64) -> Result<()> {
        self.touch(Area::Access);
        self.tx.execute("DELETE FROM api_keys WHERE id = ?", params![id]).await.map(drop)
    }
}
