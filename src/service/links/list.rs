//! Listing links: filters, orders and cursors.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::ranked::{ByClicks, Listed};
use crate::clicks::Rank;
use crate::clock;
use crate::domain::caller::{Caller, Right};
use crate::domain::link::{Link, LinkView, Status, parse_tag};
use crate::domain::page::{self, Page, given};
use crate::domain::search::Query;
use crate::domain::site::Site;
use crate::domain::target::with_scheme;
use crate::domain::{DomainId, Error, LinkId, Result, Time, code};
use crate::service::Service;
use crate::store::links::Filter;

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct ListQuery {
    /// Words that each begin a word of the link's codes, target, title or tags; or a short URL.
    pub q: Option<String>,
    /// The link has exactly this code or alias.
    pub code: Option<String>,
    pub tag: Option<String>,
    #[param(inline)]
    pub status: Option<Status>,
    /// A custom domain, or the main domain's host.
    pub domain: Option<String>,
    pub created_before: Option<Time>,
    /// The link has expired, and did so before this time.
    pub expired_before: Option<Time>,
    #[param(inline)]
    pub sort: Option<Sort>,
    /// The default is 50.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<u32>,
    /// The `nextCursor` of the page before.
    pub cursor: Option<String>,
    /// `true` deletes every link of the workspace.
    pub all: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Sort {
    Newest,
    Clicks,
}

impl ListQuery {
    /// A slip, such as an unset shell variable, must never widen a deletion.
    pub(super) fn check_for_deletion(&self) -> Result<()> {
        let refuse = |rule: &str| Err(Error::invalid("invalid_filter", rule));
        let texts = [("q", &self.q), ("code", &self.code), ("tag", &self.tag), ("domain", &self.domain)];
        if let Some((name, _)) =
            texts.iter().find(|(_, text)| text.as_ref().is_some_and(|text| text.trim().is_empty()))
        {
            return refuse(&format!("The filter {name} is empty"));
        }
        if self.sort.is_some() || self.limit.is_some() || self.cursor.is_some() {
            return refuse(
                "sort, limit and cursor are not filters: a deletion takes every link that matches",
            );
        }
        let filtered = texts.iter().any(|(_, text)| text.is_some())
            || self.status.is_some()
            || self.created_before.or(self.expired_before).is_some();
        if filtered || self.all == Some(true) {
            Ok(())
        } else {
            refuse("Give a filter, or all=true to delete every link")
        }
    }
}

/// Where a page starts. The list by clicks goes on, after the clicked links, with the rest by age.
#[derive(Clone, Copy)]
enum Position {
    Ranked(Option<Rank>),
    Unclicked(i64),
    Before(i64),
}

impl Position {
    fn start(by_clicks: bool) -> Self {
        if by_clicks { Self::Ranked(None) } else { Self::Before(i64::MAX) }
    }
}

impl Service {
    pub async fn list_links(&self, caller: &Caller, query: &ListQuery) -> Result<Page<LinkView>> {
        caller.require(Right::Read)?;
        if query.all.is_some() {
            return Err(
                Error::invalid("unknown_field", "all is for deleting: a list comes in pages").on("all")
            );
        }
        let (filter, limit) = (self.filter(caller, query)?, page::limit(query.limit)?);
        let by_clicks = query.sort == Some(Sort::Clicks);
        let cursor = query.cursor.as_deref().filter(|cursor| !cursor.is_empty());
        let from = match cursor.map(|cursor| self.secret().read_cursor(cursor)).as_ref().map(Option::as_deref)
        {
            None => Position::start(by_clicks),
            Some(Some(&[before])) if !by_clicks => Position::Before(before),
            Some(Some(&[0, before])) if by_clicks => Position::Unclicked(before),
            Some(Some(&[clicks, link])) if by_clicks => Position::Ranked(Some((clicks as u64, LinkId(link)))),
            Some(_) => return Err(page::bad_cursor()),
        };
        let links = self.links_from(&filter, from, limit + 1).await?;
        let page = Page::cut(links, limit, |(clicks, link)| match clicks {
            Some(clicks) => self.secret().cursor(&[*clicks as i64, link.id.0]),
            None if by_clicks => self.secret().cursor(&[0, link.sort_key()]),
            None => self.secret().cursor(&[link.sort_key()]),
        });
        let items = self.views(page.items.into_iter().map(|(_, link)| link).collect()).await?;
        Ok(Page { items, next_cursor: page.next_cursor })
    }

    /// The first `limit` links of a list.
    pub(in crate::service) async fn first_links(
        &self,
        filter: &Filter,
        by_clicks: bool,
        limit: usize,
    ) -> Result<Vec<Link>> {
        let links = self.links_from(filter, Position::start(by_clicks), limit).await?;
        Ok(links.into_iter().map(|(_, link)| link).collect())
    }

    async fn links_from(&self, filter: &Filter, from: Position, limit: usize) -> Result<Listed> {
        match from {
            Position::Ranked(after) => ByClicks::new(self, filter, limit).await?.page_after(after).await,
            Position::Unclicked(before) => {
                ByClicks::new(self, filter, limit).await?.unclicked_before(before).await
            }
            Position::Before(before) => {
                let links = self.store.list(filter, before, limit).await?;
                Ok(links.into_iter().map(|link| (None, link)).collect())
            }
        }
    }

    pub(in crate::service) fn filter(&self, caller: &Caller, query: &ListQuery) -> Result<Filter> {
        let site = self.resolver.site();
        let domain = given(&query.domain).map(|name| named_domain(&site, name)).transpose()?;
        let slots_of = |code: &str| {
            let domains = site.domains().map(|domain| domain.id).chain([DomainId::MAIN]);
            domains.map(|domain| self.secret().slot(domain, &code::nfc(code))).collect::<Vec<_>>()
        };
        let mut slots = given(&query.code).map(slots_of);
        let mut words = given(&query.q);
        let short_url = words.and_then(|words| site.locate(&with_scheme(words).parse().ok()?));
        if let Some((domain, code)) = short_url.filter(|(_, code)| slots.is_none() && !code.is_empty()) {
            let code = code::nfc(code.trim_end_matches('/'));
            (words, slots) = (None, Some(vec![self.secret().slot(domain, &code)]));
        }
        Ok(Filter {
            workspace: caller.workspace,
            now: clock::now(),
            query: words.map(Query::parse).transpose()?,
            slots,
            tag: given(&query.tag).map(parse_tag).transpose()?,
            status: query.status,
            domain,
            created_before: query.created_before,
            expired_before: query.expired_before,
        })
    }
}

pub(in crate::service) fn named_domain(site: &Site, name: &str) -> Result<DomainId> {
    site.domain_named(name).ok_or_else(|| {
        Error::invalid("unknown_domain", "domain must be one of this site's domains").on("domain")
    })
}
