//! Workspaces and their members.

use super::staffed_workspace;
use crate::clock;
use crate::domain::account::{Member, Role, Workspace, parse_id, parse_name};
use crate::domain::caller::{Caller, Right};
use crate::domain::page::{Page, Window};
use crate::domain::{Error, Result, UserId};
use crate::service::Service;
use crate::store::Write;

const MOST_OWNED: usize = 50;

impl Service {
    /// Those that the caller belongs to. An admin gets all, and first the one that holds anonymous links.
    pub async fn workspaces(&self, caller: &Caller, window: Window<'_>) -> Result<Page<Workspace>> {
        caller.require_in_person()?;
        let ((after, rows), mut accounts) = (window.after_number(-1)?, self.store.accounts().await?);
        let mut found = match caller.user.filter(|_| !caller.is_admin()) {
            Some(user) => accounts.workspaces_of(user).await?,
            None => {
                [vec![Workspace::anonymous()], accounts.workspaces(caller.user, after, rows).await?].concat()
            }
        };
        found.retain(|workspace| workspace.id.0 > after);
        found.sort_by_key(|workspace| workspace.id);
        window.cut(found, |workspace| workspace.id.0)
    }

    /// The workspaces of the user who signed in.
    pub async fn own_workspaces(&self, caller: &Caller) -> Result<Vec<Workspace>> {
        let user = caller.person()?;
        self.store.accounts().await?.workspaces_of(user).await
    }

    /// Someone who was only invited to look must not get the right to make links this way.
    pub fn may_create_workspace(&self, caller: &Caller, own: &[Workspace]) -> bool {
        caller.is_admin()
            || self.config.allow_registration
            || own.iter().any(|own| own.role == Some(Role::Owner))
    }

    pub async fn create_workspace(&self, caller: &Caller, name: &str) -> Result<Workspace> {
        caller.require_in_person()?;
        let (name, now, mut write) = (parse_name(name)?, clock::now(), self.store.write().await?);
        let id = write.add_workspace(&name, now).await?;
        if let Some(user) = caller.user {
            let own = write.accounts().workspaces_of(user).await?;
            if !self.may_create_workspace(caller, &own) {
                return Err(Error::forbidden("Only admins, and those who own a workspace, may create one"));
            }
            if own.len() >= MOST_OWNED && !caller.is_admin() {
                return Err(Error::conflict("too_many", format!("You already have {MOST_OWNED} workspaces")));
            }
            write.set_role(id, user, Role::Owner, now).await?;
        }
        self.commit(write).await.map(|()| Workspace { id, name, role: caller.user.map(|_| Role::Owner) })
    }

    pub async fn rename_workspace(&self, caller: &Caller, name: &str) -> Result<()> {
        let (workspace, name) = (staffed_workspace(caller, Right::Manage)?, parse_name(name)?);
        let mut write = self.store.write().await?;
        write.rename_workspace(workspace, &name).await?;
        self.commit(write).await
    }

    pub async fn members(&self, caller: &Caller, window: Window<'_>) -> Result<Page<Member>> {
        caller.require_in_person()?;
        caller.require(Right::Read)?;
        let (after, rows) = window.after_number(-1)?;
        let members = self.store.accounts().await?.members(caller.workspace, after, rows).await?;
        window.cut(members, |member| member.id.0)
    }

    pub async fn change_role(&self, caller: &Caller, user: &str, role: Role) -> Result<Member> {
        caller.require(Right::Manage)?;
        let (user, mut write) = (UserId(parse_id(user, "member")?), self.store.write().await?);
        let member = step_down(&mut write, caller, user, Some(role)).await?;
        write.set_role(caller.workspace, user, role, clock::now()).await?;
        self.commit(write).await.map(|()| Member { role, ..member })
    }

    /// Anyone may leave. The links that the member made stay, and keep working.
    pub async fn remove_member(&self, caller: &Caller, user: &str) -> Result<()> {
        caller.require_in_person()?;
        let user = UserId(parse_id(user, "member")?);
        if caller.user != Some(user) {
            caller.require(Right::Manage)?;
        }
        let mut write = self.store.write().await?;
        step_down(&mut write, caller, user, None).await?;
        write.remove_member(caller.workspace, user).await?;
        self.commit(write).await
    }
}

/// Prepares for a member to take another role, or none: an owner leaves a successor and no open invitations.
async fn step_down(write: &mut Write, caller: &Caller, user: UserId, to: Option<Role>) -> Result<Member> {
    let member = write.accounts().member(caller.workspace, user).await?;
    let member = member.ok_or_else(|| Error::not_found("member"))?;
    if member.role == Role::Owner && to != Some(Role::Owner) {
        if write.accounts().owners(caller.workspace).await? == 1 {
            return Err(Error::conflict(
                "last_owner",
                "A workspace needs an owner: make someone else one first",
            ));
        }
        write.withdraw_tickets_of(user, Some(caller.workspace)).await?;
    }
    Ok(member)
}
