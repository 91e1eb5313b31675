//! Users.

use super::Accounts;
use crate::domain::account::User;
use crate::domain::code::fold_case;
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

    /// Those whose name or address contains `text` in any letter case, which the engines each have their own idea of.
    pub async fn users(&mut self, text: &str, mut after: i64, limit: usize) -> Result<Vec<User>> {
        const AT_ONCE: usize = 1001;
        let (text, sql) =
            (fold_case(text), format!("SELECT {USERS} WHERE id > ? ORDER BY id LIMIT {AT_ONCE}"));
        let fits = |user: &User| [&user.name, &user.email].iter().any(|own| fold_case(own).contains(&*text));
        let mut found = Vec::new();
        while found.len() < limit {
            let users: Vec<User> = self.conn().all(&sql, params![after]).await?;
            let Some(last) = users.last() else { break };
            after = last.id.0;
            found.extend(users.into_iter().filter(fits).take(limit - found.len()));
        }
        Ok(found)
    }

    pub async fn has_admin(&mut self) -> Result<bool> {
        self.conn().one("SELECT count(*) FROM users WHERE is_admin = 1", params![]).await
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
}
