//! Users, and what an admin bars: bans and blocked hosts.

use super::Accounts;
use crate::domain::account::{BlockedHost, User};
use crate::domain::{Result, Time, UserId};
use crate::store::Write;
use crate::store::db::{FromRow, Row, params};
use crate::store::log::Area;

const USERS: &str = "id, name, email, is_admin, active,
    (SELECT count(*) FROM banned_users WHERE user_id = users.id), self_registered, created_at FROM users";

pub struct NewUser {
    pub name: String,
    pub email: String,
    pub password_hash: String,
    pub admin: bool,
    pub self_registered: bool,
}

impl FromRow for User {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (id, name, email, admin, active, banned, self_registered) = FromRow::from_row(row)?;
        Ok(Self { id, name, email, admin, active, banned, self_registered, created_at: row.column()? })
    }
}

impl Accounts<'_> {
    pub async fn user(&mut self, id: UserId) -> Result<Option<User>> {
        self.conn().optional(&format!("SELECT {USERS} WHERE id = ?"), params![id]).await
    }

    /// With the hash of their password.
    pub async fn user_with_email(&mut self, email: &str) -> Result<Option<(String, User)>> {
        self.conn().optional(&format!("SELECT password_hash, {USERS} WHERE email = ?"), params![email]).await
    }

    /// Those whose name or address contains `text`, which is in lower case.
    pub async fn users(&mut self, text: &str, after: i64, limit: usize) -> Result<Vec<User>> {
        let sql = format!(
            "SELECT {USERS} WHERE id > ? AND (email LIKE ? ESCAPE '!' OR lower(name) LIKE ? ESCAPE '!')
             ORDER BY id LIMIT ?"
        );
        let pattern = format!("%{}%", text.replace('!', "!!").replace('%', "!%").replace('_', "!_"));
        self.conn().all(&sql, params![after, &*pattern, &*pattern, limit]).await
    }

    pub async fn has_admin(&mut self) -> Result<bool> {
        self.conn().one("SELECT count(*) FROM users WHERE is_admin = 1", params![]).await
    }

    pub async fn blocked_hosts(&mut self, after: &str, limit: usize) -> Result<Vec<BlockedHost>> {
        let sql = "SELECT host, created_at FROM blocked_hosts WHERE host > ? ORDER BY host LIMIT ?";
        let rows = self.conn().all(sql, params![after, limit]).await?;
        Ok(rows.into_iter().map(|(host, created_at)| BlockedHost { host, created_at }).collect())
    }
}

impl Write {
    /// `None` if the address is taken.
    pub async fn add_user(&mut self, new: NewUser, now: Time) -> Result<Option<User>> {
        let sql =
            "INSERT INTO users (name, email, password_hash, is_admin, active, self_registered, created_at)
                   VALUES (?, ?, ?, ?, 1, ?, ?) ON CONFLICT (email) DO NOTHING RETURNING id";
        let values = params![new.name, new.email, new.password_hash, new.admin, new.self_registered, now];
        match self.tx.optional(sql, values).await? {
            Some(id) => self.accounts().user(id).await,
            None => Ok(None),
        }
    }

    pub async fn save_user(&mut self, user: &User) -> Result<()> {
        self.touch(Area::Access);
        let sql = "UPDATE users SET name = ?, email = ?, is_admin = ?, active = ?, self_registered = ? WHERE id = ?";
        let values =
            params![&*user.name, &*user.email, user.admin, user.active, user.self_registered, user.id];
        self.tx.execute(sql, values).await?;
        let ban = match user.banned {
            true => "INSERT INTO banned_users (user_id) VALUES (?) ON CONFLICT DO NOTHING",
            false => "DELETE FROM banned_users WHERE user_id = ?",
        };
        if self.tx.execute(ban, params![user.id]).await? > 0 {
            self.touch(Area::Site);
        }
        Ok(())
    }

    /// Also ends the user's sign-ins and reset links.
    pub async fn set_password(&mut self, user: UserId, hash: &str) -> Result<()> {
        self.touch(Area::Access);
        self.tx.execute("UPDATE users SET password_hash = ? WHERE id = ?", params![hash, user]).await?;
        self.tx.execute("DELETE FROM tickets WHERE user_id = ?", params![user]).await?;
        self.tx.execute("DELETE FROM sign_ins WHERE user_id = ?", params![user]).await.map(drop)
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
