//! Listing links: filters, orders and cursors.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::clock;
use crate::domain::caller::{Caller, Right};
use crate::domain::claim::{Claim, Ledger, Source};
use crate::domain::link::{Link, LinkView, Rules, Status, parse_tag};
use crate::domain::page::{self, Page, given};
use crate::domain::search::Query;
use crate::domain::site::Site;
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
    Ranked(Option<(u64, LinkId)>),
    Before(i64),
}

impl Service {
    pub async fn list_links(&self, caller: &Caller, query: &ListQuery) -> Result<Page<LinkView>> {
        caller.require(Right::Read)?;
        let (filter, limit) = (self.filter(caller, query)?, page::limit(query.limit)?);
        let by_clicks = query.sort == Some(Sort::Clicks);
        let cursor = query.cursor.as_deref().filter(|cursor| !cursor.is_empty());
        let from = match cursor.map(|cursor| self.secret().read_cursor(cursor)).as_ref().map(Option::as_deref)
        {
            None if by_clicks => Position::Ranked(None),
            None => Position::Before(i64::MAX),
            Some(Some(&[before])) => Position::Before(before),
            Some(Some(&[clicks, link])) if by_clicks => Position::Ranked(Some((clicks as u64, LinkId(link)))),
            Some(_) => return Err(page::bad_cursor()),
        };
        let links = match from {
            Position::Before(before) if !by_clicks => self
                .store
                .list(&filter, before, limit + 1)
                .await?
                .into_iter()
                .map(|link| (None, link))
                .collect(),
            _ => self.most_clicked(&filter, from, limit + 1).await?,
        };
        let page = Page::cut(links, limit, |(clicks, link)| match clicks {
            Some(clicks) => self.secret().cursor(&[*clicks as i64, link.id.0]),
            None => self.secret().cursor(&[link.sort_key()]),
        });
        let items = self.views(page.items.into_iter().map(|(_, link)| link).collect()).await?;
        Ok(Page { items, next_cursor: page.next_cursor })
    }

    async fn most_clicked(
        &self,
        filter: &Filter,
        mut from: Position,
        limit: usize,
    ) -> Result<Vec<(Option<u64>, Link)>> {
        /// A filter that leaves no more than this is quicker to sort than to meet by walking the ranking.
        const FEW: usize = 2000;
        let mut ranking = self.clicks.ranking(filter.workspace).await?;
        let mut few = None;
        let (mut found, mut step) = (Vec::new(), limit);
        while found.len() < limit {
            from = match from {
                Position::Ranked(after) => {
                    if step > limit && few.is_none() {
                        let matching = self.store.list(filter, i64::MAX, FEW).await?;
                        few =
                            Some((matching.len() < FEW).then(|| {
                                matching.iter().map(|link| link.id).collect::<foldhash::HashSet<_>>()
                            }));
                    }
                    let ranked = ranking.page(after, step);
                    let possible = |id: &LinkId| {
                        few.as_ref().and_then(Option::as_ref).is_none_or(|few| few.contains(id))
                    };
                    let ids: Vec<LinkId> = ranked.iter().map(|entry| entry.1).filter(possible).collect();
                    let links = self.store.list_among(filter, &ids).await?;
                    let mut links: foldhash::HashMap<_, _> =
                        links.into_iter().map(|link| (link.id, link)).collect();
                    found.extend(
                        ranked.iter().filter_map(|(clicks, id)| Some((Some(*clicks), links.remove(id)?))),
                    );
                    ranked
                        .get(step - 1)
                        .map_or(Position::Before(i64::MAX), |last| Position::Ranked(Some(*last)))
                }
                Position::Before(before) => {
                    let links = self.store.list(filter, before, step).await?;
                    let next = links.get(step - 1).map(Link::sort_key);
                    found.extend(
                        links.into_iter().filter(|link| !ranking.contains(link.id)).map(|link| (None, link)),
                    );
                    let Some(next) = next else { break };
                    Position::Before(next)
                }
            };
            step = (step * 4).min(20_000);
        }
        found.truncate(limit);
        Ok(found)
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
        let short_url = words.and_then(|words| site.locate(&words.parse().ok()?));
        if let Some((domain, code)) = short_url.filter(|_| slots.is_none()) {
            (words, slots) = (None, Some(vec![self.secret().slot(domain, &code::nfc(&code))]));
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

    /// The workspace's tags, in order.
    pub async fn tags(
        &self,
        caller: &Caller,
        cursor: Option<&str>,
        limit: Option<u32>,
    ) -> Result<Page<String>> {
        caller.require(Right::Read)?;
        let limit = page::limit(limit)?;
        let tags = self.store.tags(caller.workspace, cursor.unwrap_or_default(), limit + 1).await?;
        Ok(Page::cut(tags, limit, String::clone))
    }

    /// Succeeds if the caller could take this code now, for a new link or for the one with id `link`.
    pub async fn check_code(
        &self,
        caller: &Caller,
        code: &str,
        domain: Option<&str>,
        link: Option<&str>,
    ) -> Result<()> {
        caller.require(Right::Create)?;
        let (site, workspace) = (self.resolver.site(), caller.workspace);
        let domain =
            domain.map_or_else(|| Ok(site.default_domain(workspace)), |name| named_domain(&site, name))?;
        let code = Rules { targets: &self.config.target_rules, site: &site, domain }.code(code, "code")?;
        let link = link.and_then(|id| self.secret().link_id(id)).unwrap_or_default();
        let claim =
            Claim { domain, code, source: Source::Custom, workspace, link, by_admin: caller.is_admin() };
        let mut ledger = Ledger::new(self.secret());
        self.store.read_holdings(&mut ledger, std::slice::from_ref(&claim)).await?;
        ledger.check(&claim).map_err(|clash| clash.error)
    }
}

pub(in crate::service) fn named_domain(site: &Site, name: &str) -> Result<DomainId> {
    site.domain_named(name).ok_or_else(|| {
        Error::invalid("unknown_domain", "domain must be one of this site's domains").on("domain")
    })
}
