//! Operations on links.

mod create;
mod edit;
mod group;
mod list;
mod numbers;
mod place;
mod ranked;

pub use self::create::{Created, Idempotency, MAX_BATCH};
pub(super) use self::group::Creations;
pub(super) use self::list::named_domain;
pub use self::list::{ListQuery, Sort};
pub use self::place::Outcome;
use super::Service;
use crate::clock;
use crate::domain::caller::{Caller, Right};
use crate::domain::link::{Link, LinkFields, LinkView, Revision};
use crate::domain::page::{Page, Window};
use crate::domain::{Error, LinkId, Result};

impl Service {
    pub async fn link(&self, caller: &Caller, id: &str) -> Result<LinkView> {
        self.view(self.find_link(caller, Right::Read, id).await?).await
    }

    /// The edits of a link, newest first.
    pub async fn history(&self, caller: &Caller, id: &str, window: Window<'_>) -> Result<Page<Revision>> {
        let (link, (before, rows)) =
            (self.find_link(caller, Right::Read, id).await?, window.after_number(i64::MAX)?);
        let revisions = self.store.revisions(link.id, before, rows).await?;
        Ok(window.cut(revisions, |(number, _)| *number)?.map(|(_, revision)| revision))
    }

    /// The link with this public id, if the caller has `right` over it.
    pub(super) async fn find_link(&self, caller: &Caller, right: Right, id: &str) -> Result<Link> {
        caller.require(right)?;
        visible(caller, self.store.link(self.link_id(id)?).await?)
    }

    /// Returns once a visit to any code of these links reaches its link, on every node.
    async fn spread_codes(&self, links: &[&Link]) {
        let codes = links.iter().flat_map(|link| link.codes().map(|code| (link.domain, code.as_str())));
        let nested: Vec<_> = codes.filter(|(_, code)| code.contains('/')).collect();
        if !nested.is_empty() {
            Box::pin(self.resolver.wait_if_shadowed(nested)).await;
        }
    }

    fn link_id(&self, public: &str) -> Result<LinkId> {
        self.secret().link_id(public).ok_or_else(|| Error::not_found("link"))
    }

    async fn view(&self, link: Link) -> Result<LinkView> {
        self.views(vec![link]).await?.pop().ok_or_else(|| Error::not_found("link"))
    }

    /// The links with their click counts.
    pub(super) async fn views(&self, links: Vec<Link>) -> Result<Vec<LinkView>> {
        let ids: Vec<_> = links.iter().map(|link| (link.workspace, link.id)).collect();
        let counts = if ids.is_empty() { Vec::new() } else { self.clicks.counts(&ids).await? };
        let (site, now) = (self.resolver.site(), clock::now());
        let view = |(link, recorded): (Link, u64)| {
            let clicks = recorded + link.undated_clicks as u64;
            LinkView::new(link, clicks, &site, self.secret(), now)
        };
        Ok(links.into_iter().zip(counts).map(view).collect())
    }
}

fn visible(caller: &Caller, link: Option<Link>) -> Result<Link> {
    link.filter(|link| caller.sees(link.workspace)).ok_or_else(|| Error::not_found("link"))
}

/// Takes the password out of the fields, to be hashed. `Some(None)` clears it.
fn take_password(fields: &mut LinkFields) -> Result<Option<Option<String>>> {
    let most = super::password::MAX_BYTES;
    match fields.password.take() {
        Some(Some(password)) if password.is_empty() || password.len() > most => {
            let rule = format!("password must have 1 to {most} bytes; null removes it");
            Err(Error::invalid("invalid_option", rule).on("password"))
        }
        password => Ok(password),
    }
}
