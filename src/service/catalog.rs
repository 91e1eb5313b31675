//! What other shorteners' clients ask for and our own API has no need of: links by code, numbered pages, and
//! tags as things of their own.

use std::ops::Range;
use std::sync::Arc;

use super::Service;
use super::links::ListQuery;
use crate::clicks::Scope;
use crate::clock;
use crate::domain::caller::{Caller, Right};
use crate::domain::catalog::{Catalog, Order};
use crate::domain::link::{Link, LinkView, parse_tag};
use crate::domain::stats::{Interval, Selection};
use crate::domain::{DomainId, Error, LinkId, Result, code};
use crate::store::catalog::Matching;
use crate::store::links::Filter;

const MAX_FOUND: usize = 50_000;
const MAX_TAGS: usize = 100_000;

impl Service {
    /// The workspace's link with this code or alias. With no domain named, the main one is tried and then the
    /// workspace's default.
    pub async fn link_by_code(
        &self,
        caller: &Caller,
        right: Right,
        code: &str,
        domain: Option<&str>,
    ) -> Result<LinkView> {
        caller.require(right)?;
        let site = self.resolver.site();
        let domains = match domain {
            Some(name) => Vec::from_iter(site.domain_named(name)),
            None => vec![DomainId::MAIN, site.default_domain(caller.workspace)],
        };
        let slots = domains.into_iter().map(|domain| self.secret().slot(domain, &code::nfc(code))).collect();
        let filter = Filter { workspace: caller.workspace, slots: Some(slots), ..Filter::default() };
        let link = self.store.list(&filter, i64::MAX, 2).await?.into_iter().min_by_key(|link| link.domain);
        self.views(Vec::from_iter(link)).await?.pop().ok_or_else(|| Error::not_found("link"))
    }

    /// The links at these positions, and how many match in all.
    pub async fn catalog(
        &self,
        caller: &Caller,
        catalog: &Catalog,
        range: Range<usize>,
    ) -> Result<(Vec<LinkView>, u64)> {
        caller.require(Right::Read)?;
        let query =
            ListQuery { q: catalog.words.clone(), domain: catalog.domain.clone(), ..ListQuery::default() };
        let filter = self.filter(caller, &query)?;
        let found = if catalog.words.is_some() { Some(self.found(&filter).await?) } else { None };
        let matching = Matching::new(catalog, &filter, found);
        let links = match catalog.order {
            _ if range.is_empty() => Vec::new(),
            Order::Clicks => self.by_clicks(&filter, &matching, catalog.ascending, range).await?,
            _ => self.store.sorted(&matching, catalog, range).await?,
        };
        Ok((self.views(links).await?, self.store.count_matching(&matching).await?))
    }

    async fn found(&self, filter: &Filter) -> Result<Vec<LinkId>> {
        const AT_ONCE: usize = 2000;
        let (mut found, mut below) = (Vec::new(), Some(i64::MAX));
        while let Some(before) = below {
            let links = self.store.list(filter, before, AT_ONCE).await?;
            below = links.get(AT_ONCE - 1).map(Link::sort_key);
            found.extend(links.iter().map(|link| link.id));
            if found.len() > MAX_FOUND {
                return Err(Error::invalid(
                    "too_many",
                    format!("More than {MAX_FOUND} links match: add a word"),
                ));
            }
        }
        Ok(found)
    }

    async fn by_clicks(
        &self,
        filter: &Filter,
        links: &Matching,
        ascending: bool,
        range: Range<usize>,
    ) -> Result<Vec<Link>> {
        const AT_ONCE: usize = 10_000;
        let (mut best, mut next) = (Vec::new(), Some(-1));
        while let Some(after) = next {
            let rows = self.store.matching_after(links, after, AT_ONCE).await?;
            next = rows.get(AT_ONCE - 1).map(|row| row.0);
            let ids: Vec<_> = rows.iter().map(|row| (filter.workspace, row.1)).collect();
            let sign = if ascending { 1 } else { -1 };
            for ((key, link, undated), recorded) in rows.into_iter().zip(self.clicks.counts(&ids).await?) {
                best.push((sign * (undated + recorded as i64), sign * key, link));
            }
            // The stable sort is quick on what is already in order.
            best.sort();
            best.truncate(range.end);
        }
        let ids: Vec<LinkId> = best.into_iter().skip(range.start).map(|(.., link)| link).collect();
        let links = self.store.links_by_id(&ids).await?;
        let mut links: foldhash::HashMap<_, _> = links.into_iter().map(|link| (link.id, link)).collect();
        Ok(ids.iter().filter_map(|id| links.remove(id)).collect())
    }

    /// How often bots visited each of these links, which the caller has already been shown.
    pub async fn bot_visits(&self, caller: &Caller, links: &[LinkView]) -> Result<Vec<u64>> {
        let ids: Vec<LinkId> =
            links.iter().map(|link| self.secret().link_id(&link.id).unwrap_or_default()).collect();
        let (mut visits, mut open, now) =
            (vec![0; ids.len()], Vec::from_iter(Some(0..ids.len())), clock::now());
        // Most links have none, so halving asks less often than asking about each.
        while let Some(part) = open.pop().filter(|part| !part.is_empty()) {
            let (scope, always) =
                (Scope::links(caller.workspace, ids[part.clone()].to_vec()), Selection::default());
            match (
                self.clicks.statistics(&scope, &always, Some(Interval::Month), (now, now), 1).await?.bots,
                part.len(),
            ) {
                (0, _) => {}
                (bots, 1) => visits[part.start] = bots,
                (_, length) => {
                    open.extend([part.start..part.start + length / 2, part.start + length / 2..part.end])
                }
            }
        }
        Ok(visits)
    }

    /// The workspace's tags in order, each with its number of links.
    pub async fn tag_counts(&self, caller: &Caller) -> Result<Vec<(String, u64)>> {
        caller.require(Right::Read)?;
        let tags = self.store.tag_counts(caller.workspace, MAX_TAGS + 1).await?;
        if tags.len() > MAX_TAGS {
            return Err(Error::invalid(
                "too_many",
                format!("More than {MAX_TAGS} tags can be listed only by /api/v1/tags"),
            ));
        }
        Ok(tags.into_iter().map(|(tag, links)| (tag, links as u64)).collect())
    }

    pub async fn rename_tag(self: &Arc<Self>, caller: &Caller, old: &str, new: &str) -> Result<()> {
        let (old, new) = (tagged(caller, old)?, tagged(caller, new)?);
        if self.store.list(&old, i64::MAX, 1).await?.is_empty() {
            return Err(Error::not_found("tag"));
        }
        if old.tag == new.tag {
            return Ok(());
        }
        if !self.store.list(&new, i64::MAX, 1).await?.is_empty() {
            return Err(Error::conflict("tag_taken", "Another tag already has that name"));
        }
        self.replace_tag(old, new.tag).await
    }

    pub async fn remove_tag(self: &Arc<Self>, caller: &Caller, tag: &str) -> Result<()> {
        self.replace_tag(tagged(caller, tag)?, None).await
    }

    /// In small transactions, and in a task of its own so that it goes on when the caller hangs up.
    async fn replace_tag(self: &Arc<Self>, filter: Filter, new_tag: Option<String>) -> Result<()> {
        const AT_ONCE: usize = 100;
        let service = self.clone();
        let work = async move {
            loop {
                let links = service.store.list(&filter, i64::MAX, AT_ONCE).await?;
                if links.is_empty() {
                    return Ok(());
                }
                let mut write = service.store.write().await?;
                for old in
                    write.list_among(&filter, &links.iter().map(|link| link.id).collect::<Vec<_>>()).await?
                {
                    let mut new = Link { updated_at: clock::now().max(old.updated_at), ..old.clone() };
                    new.content
                        .tags
                        .retain(|tag| Some(tag) != filter.tag.as_ref() && Some(tag) != new_tag.as_ref());
                    new.content.tags.extend(new_tag.clone());
                    write.replace_link(&old, &new).await?;
                }
                service.commit(write).await?;
            }
        };
        tokio::spawn(work).await.map_err(Error::internal)?
    }
}

/// The links with a tag that the caller wants to change.
fn tagged(caller: &Caller, tag: &str) -> Result<Filter> {
    caller.require(Right::Write)?;
    Ok(Filter { workspace: caller.workspace, tag: Some(parse_tag(tag)?), ..Filter::default() })
}
