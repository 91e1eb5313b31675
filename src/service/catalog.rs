//! What other shorteners' clients ask for and our own API has no need of: links by code, and numbered pages.

use std::ops::Range;

use super::Service;
use super::links::ListQuery;
use crate::clicks::Scope;
use crate::domain::caller::{Caller, Right};
use crate::domain::catalog::{Catalog, Order, TagSet};
use crate::domain::link::{Link, LinkView};
use crate::domain::{DomainId, Error, LinkId, Result, code};
use crate::store::catalog::Matching;
use crate::store::links::Filter;

const MAX_FOUND: usize = 50_000;
/// Pages that end beyond this many links are skipped to by the database, which holds less memory.
const NEAR_THE_TOP: usize = 10_000;

/// The same as a filter of our own lists, which are the quicker way, if they can express it.
fn as_our_own(catalog: &Catalog, filter: &Filter) -> Option<Filter> {
    catalog.is_plain().then(|| Filter { tag: catalog.with.tags.first().cloned(), ..filter.clone() })
}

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
        let catalog = &catalog.with_stored_tags();
        let query =
            ListQuery { q: catalog.words.clone(), domain: catalog.domain.clone(), ..ListQuery::default() };
        let filter = self.filter(caller, &query)?;
        let found = if catalog.words.is_some() { Some(self.found(&filter).await?) } else { None };
        let matching = Matching::new(catalog, &filter, found);
        let total = if catalog.words.is_some() {
            self.store.count_matching(&matching).await?
        } else {
            self.count(catalog, &filter).await?
        };
        // A late page is an early one of the opposite order. But oldest first, a new link must shift no page.
        let from_the_end =
            (total as usize).saturating_sub(range.end)..(total as usize).saturating_sub(range.start);
        let is_stable = catalog.ascending && catalog.order == Order::Created;
        let is_late = range.start > NEAR_THE_TOP && from_the_end.end < range.end && !is_stable;
        let (range, ascending) =
            if is_late { (from_the_end, !catalog.ascending) } else { (range, catalog.ascending) };
        let mut links = match (catalog.order, &as_our_own(catalog, &filter)) {
            _ if range.is_empty() => Vec::new(),
            (Order::Created | Order::Clicks, Some(plain)) if !ascending && range.end <= NEAR_THE_TOP => {
                let first = self.first_links(plain, catalog.order == Order::Clicks, range.end).await?;
                first.into_iter().skip(range.start).collect()
            }
            (Order::Clicks, _) => self.by_clicks(&filter, &matching, ascending, range).await?,
            (order, _) => self.store.sorted(&matching, (order, ascending), range, total as usize).await?,
        };
        if is_late {
            links.reverse();
        }
        Ok((self.views(links).await?, total))
    }

    /// How many links a catalog without words has.
    async fn count(&self, catalog: &Catalog, filter: &Filter) -> Result<u64> {
        let count = async |catalog: Catalog| match as_our_own(&catalog, filter) {
            Some(Filter { domain: None, workspace, tag, .. }) => {
                self.store.count_links(workspace, tag.as_deref()).await
            }
            _ => self.store.count_matching(&Matching::new(&catalog, filter, None)).await,
        };
        if catalog.without.tags.is_empty() || !catalog.with.tags.is_empty() {
            return count(catalog.clone()).await;
        }
        // Counting those that are left out reads only the tags' links.
        let all = Catalog { without: TagSet::default(), ..catalog.clone() };
        let left_out = Catalog { with: catalog.without.clone(), ..all.clone() };
        Ok(count(all).await?.saturating_sub(count(left_out).await?))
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
        const AT_ONCE: usize = 50_000;
        let (ranking, sign) = (self.clicks.ranking(filter.workspace).await?, if ascending { 1 } else { -1 });
        let (mut best, mut next) = (Vec::new(), Some(-1));
        while let Some(after) = next {
            let keys = self.store.matching_after(links, after, AT_ONCE).await?;
            next = keys.get(AT_ONCE - 1).copied();
            let totals = ranking.totals(keys.iter().copied().map(LinkId::in_sort_key).collect()).await?;
            best.extend(keys.into_iter().map(|key| {
                let link = LinkId::in_sort_key(key);
                // Ties fall as they do in our own list.
                let (clicks, tie) = totals.get(&link).map_or((0, key), |&clicks| (clicks as i64, link.0));
                (sign * clicks, sign * tie, link)
            }));
            // The stable sort is quick on what is already in order.
            best.sort();
            best.truncate(range.end);
            // No later link comes before an older one without clicks.
            next = next.filter(|_| !ascending || best.get(range.end - 1).is_none_or(|last| last.0 > 0));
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
        let visits = self.clicks.bot_visits(&Scope::links(caller.workspace, ids.clone())).await?;
        Ok(ids.iter().map(|link| visits.get(link).copied().unwrap_or(0)).collect())
    }
}
