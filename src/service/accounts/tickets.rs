//! Handing out one-time links, and taking them up.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{NewAccount, SignedIn, new_secret, staffed_workspace};
use crate::clock;
use crate::domain::account::{Invitation, Offer, Role, Ticket, User, digest, parse_email, parse_id};
use crate::domain::caller::{Caller, Right};
use crate::domain::page::{Page, Window};
use crate::domain::{Error, Kind, Result, Time, UserId};
use crate::service::Service;
use crate::store::Write;
use crate::store::accounts::{Accounts, NewUser};

const MOST_OPEN_INVITATIONS: usize = 200;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct InvitationFields {
    pub role: Role,
    /// Only this address may accept. Nothing is mailed.
    pub email: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OneTimeLink {
    pub id: String,
    /// Shown only now. It ends with the token.
    pub url: String,
    pub expires_at: Time,
}

/// A new account needs every field, a reset only `password`, and someone who is signed in only `token`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Redemption {
    pub token: String,
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub email: String,
    #[serde(default)]
    pub password: String,
}

/// What the page behind a one-time link says.
pub struct TicketView {
    pub offer: Offer,
    /// The workspace's name, or for a reset the user's address.
    pub subject: String,
    pub opens_accounts: bool,
}

impl Service {
    /// A link that creates the first admin, unless there is one. Each node that starts makes its own.
    pub async fn first_admin_link(&self) -> Result<Option<String>> {
        if self.store.accounts().await?.has_admin().await? {
            return Ok(None);
        }
        let write = self.store.write().await?;
        Ok(Some(self.issue(write, &Caller::admin_key(), Offer::FirstAdmin).await?.url))
    }

    pub async fn has_admin(&self) -> Result<bool> {
        self.store.accounts().await?.has_admin().await
    }

    pub async fn reset_link(&self, caller: &Caller, user: &str) -> Result<OneTimeLink> {
        caller.require(Right::Admin)?;
        let (user, mut write) = (UserId(parse_id(user, "user")?), self.store.write().await?);
        write.accounts().user(user).await?.ok_or_else(|| Error::not_found("user"))?;
        self.issue(write, caller, Offer::Reset(user)).await
    }

    pub async fn invite(&self, caller: &Caller, fields: InvitationFields) -> Result<OneTimeLink> {
        let workspace = staffed_workspace(caller, Right::Manage)?;
        let email = fields.email.as_deref().map(parse_email).transpose()?;
        let mut write = self.store.write().await?;
        let open = write.accounts().invitations(workspace, clock::now(), 0, MOST_OPEN_INVITATIONS).await?;
        if open.len() == MOST_OPEN_INVITATIONS {
            let rule = format!("A workspace may have at most {MOST_OPEN_INVITATIONS} open invitations");
            return Err(Error::conflict("too_many", rule));
        }
        self.issue(write, caller, Offer::Join { workspace, role: fields.role, email }).await
    }

    pub async fn invitations(&self, caller: &Caller, window: Window<'_>) -> Result<Page<Invitation>> {
        caller.require(Right::Manage)?;
        let (after, rows) = window.after_number(-1)?;
        let open =
            self.store.accounts().await?.invitations(caller.workspace, clock::now(), after, rows).await?;
        window.cut(open, |invitation| invitation.id)
    }

    pub async fn withdraw_invitation(&self, caller: &Caller, id: &str) -> Result<()> {
        caller.require(Right::Manage)?;
        let (id, mut write) = (parse_id(id, "invitation")?, self.store.write().await?);
        if !write.withdraw_invitation(caller.workspace, id).await? {
            return Err(Error::not_found("invitation"));
        }
        self.commit(write).await
    }

    pub async fn view_ticket(&self, token: &str) -> Result<TicketView> {
        let mut accounts = self.store.accounts().await?;
        let ticket = find(&mut accounts, token).await?;
        let subject = match ticket.offer {
            Offer::FirstAdmin => None,
            Offer::Join { workspace, .. } => accounts.workspace_name(workspace).await?,
            Offer::Reset(user) => accounts.user(user).await?.map(|user| user.email),
        };
        let opens_accounts = ticket.by_admin || self.config.allow_registration;
        Ok(TicketView { offer: ticket.offer, subject: subject.unwrap_or_default(), opens_accounts })
    }

    /// Spends the link and signs its taker in. `taker` is whoever is signed in already.
    pub async fn redeem(&self, taker: Option<UserId>, redemption: Redemption) -> Result<SignedIn> {
        let Redemption { token, name, email, password } = redemption;
        let view = self.view_ticket(&token).await?;
        let taker = taker.filter(|_| password.is_empty());
        let account = NewAccount { name, email, password };
        // Passwords are hashed before the transaction, which must not hold up other writes that long.
        match view.offer {
            Offer::FirstAdmin => {
                let new = NewUser { admin: true, ..self.new_user(account).await? };
                let (mut write, _) = self.begin_spending(&token).await?;
                let user = self.add_user_with_workspace(&mut write, new).await?;
                self.commit_signed_in(write, user).await
            }
            Offer::Reset(id) => {
                let hash = self.hash_new_password(&account.password, "password").await?;
                let (mut write, _) = self.begin_spending(&token).await?;
                write.set_password(id, &hash).await?;
                let user = existing(&mut write, id).await?;
                self.commit_signed_in(write, user).await
            }
            Offer::Join { workspace, role, email } => {
                let (mut write, user) =
                    self.spend_invitation(&token, taker, account, view.opens_accounts).await?;
                if let Some(email) = email.filter(|email| *email != user.email) {
                    return Err(Error::forbidden(format!("This invitation is for {email}")).on("email"));
                }
                if write.accounts().member(workspace, user.id).await?.is_some() {
                    return Err(Error::conflict(
                        "already_member",
                        "You are already a member of this workspace",
                    ));
                }
                write.set_role(workspace, user.id, role, clock::now()).await?;
                Ok(SignedIn { workspace: Some(workspace), ..self.commit_signed_in(write, user).await? })
            }
        }
    }

    async fn spend_invitation(
        &self,
        token: &str,
        taker: Option<UserId>,
        account: NewAccount,
        opens_accounts: bool,
    ) -> Result<(Write, User)> {
        if let Some(id) = taker {
            let (mut write, _) = self.begin_spending(token).await?;
            let user = existing(&mut write, id).await?;
            return Ok((write, user));
        }
        if !opens_accounts {
            return Err(Error::forbidden("Only an admin's invitation opens a new account: sign in first"));
        }
        let new = self.new_user(account).await?;
        let (mut write, ticket) = self.begin_spending(token).await?;
        let user = self.add_user(&mut write, NewUser { self_registered: !ticket.by_admin, ..new }).await?;
        Ok((write, user))
    }

    async fn begin_spending(&self, token: &str) -> Result<(Write, Ticket)> {
        let mut write = self.store.write().await?;
        let ticket = find(&mut write.accounts(), token).await?;
        write.spend_ticket(ticket.id).await?;
        Ok((write, ticket))
    }

    async fn issue(&self, mut write: Write, issuer: &Caller, offer: Offer) -> Result<OneTimeLink> {
        let (token, now) = (new_secret(), clock::now());
        let id = write.add_ticket(&digest(&token), &offer, issuer, now).await?;
        self.commit(write).await?;
        let url = format!("{}/app/{}/{token}", self.config.base_url().as_str(), offer.page());
        Ok(OneTimeLink { id: id.to_string(), url, expires_at: now.plus(offer.life()) })
    }
}

async fn existing(write: &mut Write, id: UserId) -> Result<User> {
    write.accounts().user(id).await?.ok_or_else(|| Error::not_found("user"))
}

async fn find(accounts: &mut Accounts<'_>, token: &str) -> Result<Ticket> {
    match accounts.ticket(&digest(token), clock::now()).await? {
        Some(ticket) if !matches!(ticket.offer, Offer::FirstAdmin) || !accounts.has_admin().await? => {
            Ok(ticket)
        }
        _ => Err(Error::new(
            Kind::NotFound,
            "invalid_token",
            "This link has been used, withdrawn or has expired",
        )),
    }
}
