//! Operations on clicks: statistics, top links, single clicks and erasing.

use std::sync::Arc;

use foldhash::HashMap;
use futures_util::{Stream, StreamExt, stream};

use super::Service;
use crate::clicks::{Position, Scope};
use crate::clock;
use crate::domain::caller::{Caller, Right};
use crate::domain::link::{Link, parse_tag};
use crate::domain::page::{self, MAX_LIMIT, Page, given};
use crate::domain::stats::{
    ClicksQuery, Dimension, Selection, SingleClick, Stats, StatsQuery, TopLink, TopLinksQuery, UnknownCode,
    to_csv,
};
use crate::domain::{DomainId, Error, LinkId, Result, WorkspaceId};

/// An export reads this many clicks at a time, and holds no connection while the client takes them.
const CSV_PORTION: usize = 5000;

/// What a query is about, once the caller is known to be allowed to see it.
struct Subject {
    scope: Scope,
    selection: Selection,
    workspace: WorkspaceId,
    link: Option<Link>,
    tag: Option<String>,
    domain: Option<DomainId>,
}

impl Service {
    /// Of the link with the id `link`; without one, of the caller's workspace.
    pub async fn stats(&self, caller: &Caller, link: Option<&str>, query: &StatsQuery) -> Result<Stats> {
        let subject = self.subject(caller, link, &query.tag, &query.domain, query.selection()).await?;
        let (limit, now) = (page::limit(query.limit.or(Some(MAX_LIMIT)))?, clock::now());
        let since = match &subject.link {
            Some(link) => link.created_at,
            None => self.store.workspace_created_at(subject.workspace).await?.unwrap_or(now),
        };
        let stats =
            self.clicks.statistics(&subject.scope, &subject.selection, query.interval, (since, now), limit);
        let stats = stats.await?;
        let undated_clicks = match &subject.link {
            _ if !query.selection()?.is_everything() => 0,
            Some(link) => link.undated_clicks,
            None => {
                self.store.undated_clicks(subject.workspace, subject.tag.as_deref(), subject.domain).await?
            }
        } as u64;
        Ok(Stats { clicks: stats.clicks + undated_clicks, undated_clicks, ..stats })
    }

    /// The `clicks` of the workspace's statistics.
    pub async fn total_clicks(&self, caller: &Caller) -> Result<u64> {
        caller.require(Right::Read)?;
        let undated = self.store.undated_clicks(caller.workspace, None, None).await? as u64;
        Ok(self.clicks.total(&Scope::workspace(caller.workspace)).await? + undated)
    }

    /// The workspace's links with the most recorded clicks that match.
    pub async fn top_links(&self, caller: &Caller, query: &TopLinksQuery) -> Result<Vec<TopLink>> {
        let subject = self.subject(caller, None, &query.tag, &query.domain, query.selection()).await?;
        let limit = page::limit(query.limit.or(Some(10)))?;
        let top = self.clicks.top_links(&subject.scope, &subject.selection, limit).await?;
        let mut links = self.links_among(top.iter().map(|&(_, link)| link)).await?;
        let site = self.resolver.site();
        let show = |(clicks, id)| {
            let link = links.remove(&id)?;
            Some(TopLink {
                id: self.secret().public_id(id),
                code: link.code.as_str().to_owned(),
                short_url: site.short_url(link.domain, &link.code),
                url: link.content.target.as_str().to_owned(),
                title: link.content.title,
                clicks,
            })
        };
        Ok(top.into_iter().filter_map(show).collect())
    }

    /// The most requested codes that no link had, on all domains.
    pub async fn unknown_codes(&self, caller: &Caller, limit: Option<u32>) -> Result<Vec<UnknownCode>> {
        caller.require(Right::Admin)?;
        let (rows, site) = (self.store.unknown_codes(page::limit(limit)?).await?, self.resolver.site());
        let host = |domain| site.domain(domain).map_or(site.base.host(), |domain| &domain.name).to_owned();
        let codes = rows.into_iter().map(|row| UnknownCode {
            domain: host(row.domain),
            code: row.code,
            requests: row.requests as u64,
            last_requested_at: row.last_at,
        });
        Ok(codes.collect())
    }

    /// Newest first: of the link with the id `link`; without one, of the caller's workspace.
    pub async fn single_clicks(
        &self,
        caller: &Caller,
        link: Option<&str>,
        query: &ClicksQuery,
    ) -> Result<Page<SingleClick>> {
        let subject = self.subject(caller, link, &query.tag, &query.domain, query.selection()).await?;
        let (after, limit) = (given(&query.cursor).map(str::parse).transpose()?, page::limit(query.limit)?);
        let (items, next) = self.singles(&subject, query.bots == Some(true), after, limit).await?;
        Ok(Page { items, next_cursor: next.map(|next| next.to_string()) })
    }

    /// All that [`Self::single_clicks`] would list, as the pieces of a CSV file.
    pub async fn single_clicks_csv(
        self: &Arc<Self>,
        caller: &Caller,
        link: Option<&str>,
        query: &ClicksQuery,
    ) -> Result<impl Stream<Item = Result<Vec<u8>>> + use<>> {
        let subject = self.subject(caller, link, &query.tag, &query.domain, query.selection()).await?;
        let with_bots = query.bots == Some(true);
        // The first piece is read here, while a failure can still be answered with its status.
        let (clicks, next) = self.singles(&subject, with_bots, None, CSV_PORTION).await?;
        let rest =
            stream::try_unfold((self.clone(), subject, next), move |(service, subject, after)| async move {
                if after.is_none() {
                    return Ok(None);
                }
                let (clicks, next) = service.singles(&subject, with_bots, after, CSV_PORTION).await?;
                Ok(Some((to_csv(&clicks, false)?, (service, subject, next))))
            });
        Ok(stream::iter([to_csv(&clicks, true)]).chain(rest))
    }

    /// Takes the link's clicks so far, recorded or imported, out of every figure.
    pub async fn erase_clicks(&self, caller: &Caller, link: &str) -> Result<()> {
        let link = self.find_link(caller, Right::Write, link).await?;
        self.store.erase_clicks(link.workspace, link.id, clock::now()).await?;
        // The cut-off takes in its whole millisecond, which must be over before the caller can visit again.
        tokio::time::sleep(std::time::Duration::from_millis(1)).await;
        Ok(())
    }

    async fn subject(
        &self,
        caller: &Caller,
        link: Option<&str>,
        tag: &Option<String>,
        domain: &Option<String>,
        selection: Result<Selection>,
    ) -> Result<Subject> {
        caller.require(Right::Read)?;
        let (mut selection, tag) = (selection?, given(tag).map(parse_tag).transpose()?);
        let domain =
            given(domain).map(|name| super::links::named_domain(&self.resolver.site(), name)).transpose()?;
        selection.filters.extend(domain.map(|domain| (Dimension::Domain, domain.0.to_string())));
        let link = match link {
            Some(id) => Some(self.find_link(caller, Right::Read, id).await?),
            None => None,
        };
        let workspace = link.as_ref().map_or(caller.workspace, |link| link.workspace);
        let scope = match (&link, &tag) {
            (Some(_), _) if tag.is_some() || domain.is_some() => {
                let detail =
                    "`tag` and `domain` choose among a workspace's links, so they don't go with one link";
                return Err(Error::invalid("invalid_filter", detail).on(if tag.is_some() {
                    "tag"
                } else {
                    "domain"
                }));
            }
            (Some(link), _) => Scope::links(workspace, vec![link.id]),
            (None, Some(tag)) => Scope::links(workspace, self.store.tagged_links(workspace, tag).await?),
            (None, None) => Scope::workspace(workspace),
        };
        Ok(Subject { scope, selection, workspace, link, tag, domain })
    }

    async fn singles(
        &self,
        subject: &Subject,
        with_bots: bool,
        after: Option<Position>,
        limit: usize,
    ) -> Result<(Vec<SingleClick>, Option<Position>)> {
        let (singles, next) =
            self.clicks.singles(&subject.scope, &subject.selection, with_bots, after, limit).await?;
        let (links, site) =
            (self.links_among(singles.iter().map(|single| single.link)).await?, self.resolver.site());
        let clicks = singles.into_iter().filter_map(|single| {
            let link = links.get(&single.link)?;
            let (link_id, short_url) =
                (self.secret().public_id(link.id), site.short_url(link.domain, &link.code));
            Some(SingleClick { link_id, short_url, ..single.click })
        });
        Ok((clicks.collect(), next))
    }

    /// Leaves out any link that was deleted after its clicks were read.
    async fn links_among(&self, ids: impl Iterator<Item = LinkId>) -> Result<HashMap<LinkId, Link>> {
        let mut ids: Vec<LinkId> = ids.collect();
        ids.sort_unstable();
        ids.dedup();
        Ok(self.store.links_by_id(&ids).await?.into_iter().map(|link| (link.id, link)).collect())
    }
}
