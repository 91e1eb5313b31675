//! Clicks added up by link.

use foldhash::HashMap;

use super::Scope;
use super::scan::Reader;
use super::sieve::Picked;
use crate::clicks::packed::Block;
use crate::clicks::{Clicks, compute};
use crate::domain::stats::Selection;
use crate::domain::{LinkId, Result};
use crate::store::clicks::PageInfo;

struct ByLink {
    totals: HashMap<LinkId, u64>,
    counted: fn(&Picked) -> &[usize],
}

impl Reader for ByLink {
    fn read(&mut self, _: &PageInfo, block: &Block, picked: &Picked) {
        for rows in (self.counted)(picked).chunk_by(|&a, &b| block.link(a) == block.link(b)) {
            *self.totals.entry(block.link(rows[0])).or_default() +=
                rows.iter().map(|&row| block.weight(row)).sum::<u64>();
        }
    }
}

impl Clicks {
    async fn by_link(
        &self,
        scope: &Scope,
        selection: &Selection,
        counted: fn(&Picked) -> &[usize],
    ) -> Result<HashMap<LinkId, u64>> {
        let (mut scan, pages) = self.scan(scope, selection).await?;
        Ok(scan.feed(&pages, ByLink { totals: HashMap::default(), counted }).await?.totals)
    }

    /// The visits by bots to each link that has had any.
    pub async fn bot_visits(&self, scope: &Scope) -> Result<HashMap<LinkId, u64>> {
        self.by_link(scope, &Selection::default(), |picked| &picked.bots).await
    }

    /// By clicks and then id, both descending.
    pub async fn top_links(
        &self,
        scope: &Scope,
        selection: &Selection,
        limit: usize,
    ) -> Result<Vec<(u64, LinkId)>> {
        let totals = self.by_link(scope, selection, |picked| &picked.people).await?;
        compute(move || {
            let mut totals: Vec<_> = totals.into_iter().map(|(link, clicks)| (clicks, link)).collect();
            if totals.len() > limit {
                totals.select_nth_unstable_by(limit, |a, b| b.cmp(a));
                totals.truncate(limit);
            }
            totals.sort_unstable_by(|a, b| b.cmp(a));
            Ok(totals)
        })
        .await
    }
}
