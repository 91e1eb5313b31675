//! What an admin does to users.

use serde::Deserialize;
use utoipa::ToSchema;

use super::{NewAccount, new_secret};
use crate::clock;
use crate::domain::account::{Role, User, parse_email, parse_id, parse_name};
use crate::domain::caller::{Caller, Right};
use crate::domain::page::{Page, Window};
use crate::domain::{Error, Result, UserId, WorkspaceId};
use crate::service::Service;
use crate::store::Write;
use crate::store::accounts::NewUser;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserFields {
    pub name: String,
    pub email: String,
    /// Without one, the user needs a reset link to get in.
    pub password: Option<String>,
    #[serde(default)]
    pub admin: bool,
}

/// What is absent stays as it is.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct UserEdit {
    pub name: Option<String>,
    pub email: Option<String>,
    /// Ends the user's sign-ins.
    pub password: Option<String>,
    pub admin: Option<bool>,
    pub active: Option<bool>,
    pub banned: Option<bool>,
    /// `false` lifts the limit on creations.
    pub self_registered: Option<bool>,
}

fn email_taken() -> Error {
    Error::conflict("email_taken", "There is already an account with this email address").on("email")
}

impl Service {
    /// Those whose name or address contains `search`, oldest first.
    pub async fn users(&self, caller: &Caller, search: &str, window: Window<'_>) -> Result<Page<User>> {
        caller.require(Right::Admin)?;
        let (after, rows) = window.after_number(-1)?;
        let users = self.store.accounts().await?.users(search.trim(), after, rows).await?;
        window.cut(users, |user| user.id.0)
    }

    pub async fn user_with_email(&self, caller: &Caller, email: &str) -> Result<User> {
        caller.require(Right::Admin)?;
        let found = self.store.accounts().await?.user_with_email(&parse_email(email)?).await?;
        found.map(|(_, user)| user).ok_or_else(|| Error::not_found("user"))
    }

    pub async fn create_user(&self, caller: &Caller, fields: UserFields) -> Result<User> {
        caller.require(Right::Admin)?;
        let UserFields { name, email, password, admin } = fields;
        let account = NewAccount { name, email, password: password.unwrap_or_else(new_secret) };
        let new = NewUser { admin, ..self.new_user(account).await? };
        let mut write = self.store.write().await?;
        let user = self.add_user_with_workspace(&mut write, new).await?;
        self.commit(write).await.map(|()| user)
    }

    pub async fn edit_user(&self, caller: &Caller, id: &str, edit: UserEdit) -> Result<User> {
        caller.require(Right::Admin)?;
        let id = UserId(parse_id(id, "user")?);
        let hash = match &edit.password {
            Some(password) => Some(self.hash_new_password(password, "password").await?),
            None => None,
        };
        let mut write = self.store.write().await?;
        let old = write.accounts().user(id).await?.ok_or_else(|| Error::not_found("user"))?;
        let user = User {
            name: parse_name(edit.name.as_ref().unwrap_or(&old.name))?,
            email: parse_email(edit.email.as_ref().unwrap_or(&old.email))?,
            admin: edit.admin.unwrap_or(old.admin),
            active: edit.active.unwrap_or(old.active),
            banned: edit.banned.unwrap_or(old.banned),
            self_registered: edit.self_registered.unwrap_or(old.self_registered),
            ..old
        };
        if user.email != old.email && write.accounts().user_with_email(&user.email).await?.is_some() {
            return Err(email_taken());
        }
        if user.banned || !user.active || old.admin && !user.admin {
            if caller.user == Some(id) {
                return Err(Error::conflict("own_account", "You can't ban, deactivate or demote yourself"));
            }
            write.withdraw_tickets_of(id, None).await?;
        }
        if let Some(hash) = hash {
            write.set_password(id, &hash).await?;
        }
        if user.admin && !old.admin {
            seat_first_admin(&mut write, id).await?;
        }
        write.save_user(&user).await?;
        self.commit(write).await.map(|()| user)
    }

    pub(super) async fn new_user(&self, account: NewAccount) -> Result<NewUser> {
        Ok(NewUser {
            name: parse_name(&account.name)?,
            email: parse_email(&account.email)?,
            password_hash: self.hash_new_password(&account.password, "password").await?,
            admin: false,
            self_registered: false,
        })
    }

    pub(super) async fn add_user(&self, write: &mut Write, new: NewUser) -> Result<User> {
        write.add_user(new, clock::now()).await?.ok_or_else(email_taken)
    }

    pub(super) async fn add_user_with_workspace(&self, write: &mut Write, new: NewUser) -> Result<User> {
        let user = self.add_user(write, new).await?;
        if !(user.admin && seat_first_admin(write, user.id).await?) {
            let workspace = write.add_workspace(&user.name, user.created_at).await?;
            write.set_role(workspace, user.id, Role::Owner, user.created_at).await?;
        }
        Ok(user)
    }
}

/// However the first admin comes about, they get the first workspace and the printed links stop working.
async fn seat_first_admin(write: &mut Write, user: UserId) -> Result<bool> {
    write.withdraw_first_admin_tickets().await?;
    let vacant = write.accounts().owners(WorkspaceId::FIRST).await? == 0;
    if vacant {
        write.set_role(WorkspaceId::FIRST, user, Role::Owner, clock::now()).await?;
    }
    Ok(vacant)
}
