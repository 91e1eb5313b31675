//! A list by clicks: the clicked links that pass its filter, then the rest by age.

use std::sync::Arc;

use foldhash::HashMap;

use crate::clicks::{Rank, Ranking};
use crate::domain::link::Link;
use crate::domain::{LinkId, Result};
use crate::service::Service;
use crate::store::links::Filter;

const MOST_AT_ONCE: usize = 20_000;

/// Each link comes with its clicks, if those gave it its place.
pub type Listed = Vec<(Option<u64>, Link)>;

/// A page in the making.
pub struct ByClicks<'a> {
    service: &'a Service,
    filter: &'a Filter,
    ranking: Arc<Ranking>,
    limit: usize,
    found: Listed,
}

impl<'a> ByClicks<'a> {
    pub async fn new(service: &'a Service, filter: &'a Filter, limit: usize) -> Result<Self> {
        let ranking = service.clicks.ranking(filter.workspace).await?;
        Ok(Self { service, filter, ranking, limit, found: Vec::new() })
    }

    pub async fn page_after(mut self, after: Option<Rank>) -> Result<Listed> {
        self.add_clicked(after).await?;
        self.unclicked_before(i64::MAX).await
    }

    pub async fn unclicked_before(mut self, before: i64) -> Result<Listed> {
        let (mut below, mut step) = (Some(before), self.limit);
        while let Some(before) = below.filter(|_| !self.is_full()) {
            let links = self.service.store.list(self.filter, before, step).await?;
            below = links.get(step - 1).map(Link::sort_key);
            let clicked = self.ranking.totals(links.iter().map(|link| link.id).collect()).await?;
            self.found.extend(
                links.into_iter().filter(|link| !clicked.contains_key(&link.id)).map(|link| (None, link)),
            );
            step = (step * 4).min(MOST_AT_ONCE);
        }
        self.found.truncate(self.limit);
        Ok(self.found)
    }

    /// Walks down the ranking. Trying a link costs as much as some dozens of keys from an index, so while the page
    /// does not fill, it looks whether the filter leaves few enough links to rank them alone.
    async fn add_clicked(&mut self, mut after: Option<Rank>) -> Result<()> {
        let (mut step, mut few) = (self.limit, [50_000, 2_000_000].into_iter());
        loop {
            let ranked = self.ranking.page(after, step).await?;
            self.add_matching(&ranked).await?;
            after = ranked.get(step - 1).copied();
            let Some(last) = after.filter(|_| !self.is_full()) else { return Ok(()) };
            if let Some(most) = few.next()
                && let Some(candidates) = self.service.store.candidates(self.filter, most).await?
            {
                return self.add_matching(&self.ranking.among(candidates, last).await?).await;
            }
            step = (step * 20).clamp(4000, 100_000);
        }
    }

    async fn add_matching(&mut self, mut ranked: &[Rank]) -> Result<()> {
        let mut step = self.limit;
        while !ranked.is_empty() && !self.is_full() {
            let next;
            (next, ranked) = ranked.split_at(step.min(ranked.len()));
            let ids: Vec<LinkId> = next.iter().map(|&(_, link)| link).collect();
            let links = self.service.store.list_among(self.filter, &ids).await?;
            let mut links: HashMap<_, _> = links.into_iter().map(|link| (link.id, link)).collect();
            self.found
                .extend(next.iter().filter_map(|(clicks, id)| Some((Some(*clicks), links.remove(id)?))));
            step = (step * 4).min(MOST_AT_ONCE);
        }
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.found.len() >= self.limit
    }
}
