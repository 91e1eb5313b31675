//! From a reported short URL to its link and whoever made it.

use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::account::{User, Workspace};
use crate::domain::caller::{Caller, Right};
use crate::domain::link::{Link, LinkView};
use crate::domain::{Error, Result, WorkspaceId, code};
use crate::service::Service;
use crate::store::links::Tier;

const MAX_SEGMENTS: usize = 32;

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

    /// The link whose code or alias is the whole path, or else the nearest above it that forwards paths.
    async fn link_behind(&self, short_url: &str) -> Result<Option<Link>> {
        let located = short_url.trim().parse().ok().and_then(|url| self.resolver.site().locate(&url));
        let (domain, path) = located.ok_or_else(|| {
            Error::invalid("invalid_url", "This is not a short URL of this site").on("shortUrl")
        })?;
        let path = code::nfc(path.trim_end_matches('/'));
        let ends = path.match_indices('/').map(|(at, _)| at).take(MAX_SEGMENTS).chain([path.len()]);
        let slots: Vec<_> = ends.map(|end| self.secret().slot(domain, &path[..end])).collect();
        let found = self.store.look_up(Tier::Primary, &slots).await?.found;
        for (above, slot) in slots.iter().rev().enumerate() {
            let held = found.iter().find(|(holding, _)| holding.slot == *slot);
            let Some(id) = held.and_then(|(holding, _)| holding.link) else { continue };
            let link = self.store.link(id).await?;
            if let Some(link) = link.filter(|link| above == 0 || link.content.terms.forward_path) {
                return Ok(Some(link));
            }
        }
        Ok(None)
    }
}
