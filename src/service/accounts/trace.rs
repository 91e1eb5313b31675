//! From a reported short URL to its link and whoever made it.

use serde::Serialize;
use utoipa::ToSchema;

use crate::clock;
use crate::domain::account::{User, Workspace};
use crate::domain::caller::{Caller, Right};
use crate::domain::link::{Link, LinkView};
use crate::domain::{Error, Result, WorkspaceId, code};
use crate::service::Service;

#[derive(Serialize, ToSchema)]
pub struct TracedLink {
    pub link: LinkView,
    pub workspace: Workspace,
    /// Null if it was made anonymously or with the admin key.
    pub creator: Option<User>,
}

impl Service {
    /// The link at a short URL, in whichever workspace it is.
    pub async fn trace_link(&self, caller: &Caller, short_url: &str) -> Result<TracedLink> {
        caller.require(Right::Admin)?;
        let unknown = || Error::not_found("link").on("shortUrl");
        let link = self.link_behind(short_url).await?.ok_or_else(unknown)?;
        let (id, creator) = (link.workspace, link.creator);
        let link = self.views(vec![link]).await?.pop().ok_or_else(unknown)?;
        let mut accounts = self.store.accounts().await?;
        let own = match caller.person() {
            Ok(user) => accounts.workspaces_of(user).await?.into_iter().find(|own| own.id == id),
            Err(_) => None,
        };
        let workspace = match own {
            Some(own) => own,
            None if id == WorkspaceId::ANONYMOUS => Workspace::anonymous(),
            None => {
                Workspace { id, name: accounts.workspace_name(id).await?.unwrap_or_default(), role: None }
            }
        };
        let creator = match creator {
            Some(user) => accounts.user(user).await?,
            None => None,
        };
        Ok(TracedLink { link, workspace, creator })
    }

    /// The link that a visit to this URL would reach.
    async fn link_behind(&self, short_url: &str) -> Result<Option<Link>> {
        let located = short_url.trim().parse().ok().and_then(|url| self.resolver.site().locate(&url));
        let (domain, path) = located.ok_or_else(|| {
            Error::invalid("invalid_url", "This is not a short URL of this site").on("shortUrl")
        })?;
        match self.resolver.find(domain, &code::nfc(&path), clock::now()).await? {
            Some(found) => self.store.link(found.link.route.link).await,
            None => Ok(None),
        }
    }
}
