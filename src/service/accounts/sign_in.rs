//! What people do to their own account: register, sign in and out, change their name and password.

use std::net::IpAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::new_secret;
use crate::clock;
use crate::domain::account::{User, Workspace, digest, parse_email, parse_name};
use crate::domain::caller::{Caller, Proof, Right};
use crate::domain::secret::Purpose;
use crate::domain::{Error, Kind, Result, WorkspaceId};
use crate::service::Service;
use crate::service::password::Line;
use crate::store::Write;
use crate::store::accounts::NewUser;

pub const SIGN_IN_LIFE: Duration = Duration::from_hours(30 * 24);

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAccount {
    pub name: String,
    pub email: String,
    /// At least 8 characters.
    pub password: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct PasswordChange {
    pub current_password: String,
    pub new_password: String,
}

pub struct SignedIn {
    pub user: User,
    /// For the cookie.
    pub secret: String,
    /// A workspace that they have just joined.
    pub workspace: Option<WorkspaceId>,
}

#[derive(Serialize, ToSchema)]
pub struct Me {
    /// The user's id. Null for the admin key, and for the keys that it made.
    pub id: Option<String>,
    pub name: String,
    pub email: Option<String>,
    pub admin: bool,
    /// The one that this request works in. Null for a user who belongs to none.
    pub workspace: Option<Workspace>,
    /// What the caller may do there.
    pub rights: Vec<Right>,
}

impl Service {
    pub async fn me(&self, caller: &Caller) -> Result<Me> {
        if caller.proof != Proof::Key {
            caller.require_in_person()?;
        }
        let mut accounts = self.store.accounts().await?;
        let (user, member) = match caller.user {
            Some(id) => (accounts.user(id).await?, accounts.member(caller.workspace, id).await?),
            None => (None, None),
        };
        let (id, role) = (caller.workspace, member.map(|member| member.role));
        let workspace = accounts.workspace_name(id).await?.map(|name| Workspace { id, name, role });
        Ok(Me {
            id: caller.user.map(|id| id.0.to_string()),
            name: user.as_ref().map_or(&caller.name, |user| &user.name).clone(),
            email: user.map(|user| user.email),
            admin: caller.is_admin(),
            workspace: workspace.or_else(|| (id == WorkspaceId::ANONYMOUS).then(Workspace::anonymous)),
            rights: caller.rights.list(),
        })
    }

    pub fn check_registration_open(&self) -> Result<()> {
        let closed = || Error::forbidden("Registration is closed: ask an admin for an invitation");
        self.config.allow_registration.then_some(()).ok_or_else(closed)
    }

    pub async fn register(&self, account: NewAccount, address: IpAddr) -> Result<SignedIn> {
        self.check_registration_open()?;
        self.gate.registrations.take(self.client_key(address), 1).await?;
        let new = NewUser { self_registered: true, ..self.new_user(account).await? };
        let mut write = self.store.write().await?;
        let user = self.add_user_with_workspace(&mut write, new).await?;
        self.commit_signed_in(write, user).await
    }

    pub async fn sign_in(&self, email: &str, password: &str, address: IpAddr) -> Result<SignedIn> {
        let wrong =
            || Error::new(Kind::Unauthenticated, "wrong_credentials", "The email or password is not right");
        let email = parse_email(email).unwrap_or_default();
        let hash = self.attempt_password(&email, password, address).await?.ok_or_else(wrong)?;
        let mut write = self.store.write().await?;
        // The password may have been changed while the old one was being checked.
        let current = write.accounts().user_with_email(&email).await?.filter(|(current, _)| *current == hash);
        self.commit_signed_in(write, current.ok_or_else(wrong)?.1).await
    }

    pub async fn sign_out(&self, secret: &str) -> Result<()> {
        let digest = digest(secret);
        if self.store.accounts().await?.sign_in(&digest).await?.is_none() {
            return Ok(());
        }
        let mut write = self.store.write().await?;
        write.end_sign_in(&digest).await?;
        self.commit(write).await
    }

    pub async fn rename_self(&self, caller: &Caller, name: &str) -> Result<User> {
        let (id, name) = (caller.person()?, parse_name(name)?);
        let mut write = self.store.write().await?;
        let user = User { name, ..write.accounts().user(id).await?.ok_or_else(|| Error::not_found("user"))? };
        write.save_user(&user).await?;
        self.commit(write).await.map(|()| user)
    }

    /// Ends every sign-in of the user, and gives the caller a new one.
    pub async fn change_password(
        &self,
        caller: &Caller,
        change: PasswordChange,
        address: IpAddr,
    ) -> Result<SignedIn> {
        let id = caller.person()?;
        let user = self.store.accounts().await?.user(id).await?.ok_or_else(|| Error::not_found("user"))?;
        if self.attempt_password(&user.email, &change.current_password, address).await?.is_none() {
            return Err(
                Error::invalid("wrong_password", "The current password is not right").on("currentPassword")
            );
        }
        let hash = self.hash_new_password(&change.new_password, "newPassword").await?;
        let mut write = self.store.write().await?;
        write.set_password(id, &hash).await?;
        self.commit_signed_in(write, user).await
    }

    /// The stored hash, if the password fits it. An unknown address takes as long, and counts alike.
    async fn attempt_password(&self, email: &str, password: &str, address: IpAddr) -> Result<Option<String>> {
        let limiter = &self.gate.sign_ins;
        let (client, account) =
            (self.client_key(address), self.secret().hash(Purpose::Client, 1, email.as_bytes()));
        let hash = self.store.accounts().await?.user_with_email(email).await?.map(|(hash, _)| hash);
        let limits = [(limiter, client), (limiter, account)];
        Ok(self
            .passwords
            .attempt(password, hash.as_deref(), Line::Members, &limits)
            .await?
            .then_some(hash)
            .flatten())
    }

    pub(super) async fn commit_signed_in(&self, mut write: Write, user: User) -> Result<SignedIn> {
        user.check_admitted()?;
        let secret = new_secret();
        write.add_sign_in(&digest(&secret), user.id, clock::now().plus(SIGN_IN_LIFE)).await?;
        self.commit(write).await.map(|()| SignedIn { user, secret, workspace: None })
    }
}
