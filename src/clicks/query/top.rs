//! Clicks added up, in all or by link.

use foldhash::HashMap;

use super::scan::Reader;
use super::sieve::Picked;
use super::{Rank, Scope};
use crate::clicks::packed::Block;
use crate::clicks::{Clicks, compute};
use crate::domain::stats::Selection;
use crate::domain::{LinkId, Result};
use crate::store::clicks::PageInfo;

/// It reads pages in the order of their first links, so the links before each page's first are complete. Only the
/// best of those are kept, and memory does not grow with the number of links that have clicks.
struct ByLink {
    counted: fn(&Picked) -> &[usize],
    open: HashMap<LinkId, u64>,
    close_at: usize,
    best: Vec<Rank>,
    limit: usize,
}

impl ByLink {
    fn close_before(&mut self, first_open: LinkId) {
        let complete = self.open.extract_if(|&link, _| link < first_open);
        self.best.extend(complete.map(|(link, clicks)| (clicks, link)));
        if self.best.len() > self.limit {
            self.best.select_nth_unstable_by(self.limit, |a, b| b.cmp(a));
            self.best.truncate(self.limit);
        }
        self.close_at = self.open.len() * 2;
    }
}

impl Reader for ByLink {
    fn read(&mut self, page: &PageInfo, block: &Block, picked: &Picked) {
        if self.open.len() > self.close_at.max(self.open.capacity() / 2) {
            self.close_before(page.first_link);
        }
        for rows in (self.counted)(picked).chunk_by(|&a, &b| block.link(a) == block.link(b)) {
            *self.open.entry(block.link(rows[0])).or_default() +=
                rows.iter().map(|&row| block.weight(row)).sum::<u64>();
        }
    }
}

struct Total(u64);

impl Reader for Total {
    fn read(&mut self, _: &PageInfo, block: &Block, picked: &Picked) {
        self.0 += picked.people.iter().map(|&row| block.weight(row)).sum::<u64>();
    }
}

impl Clicks {
    /// All recorded clicks by people, in a fraction of the time that their statistics take.
    pub async fn total(&self, scope: &Scope) -> Result<u64> {
        let (mut scan, pages) = self.scan(scope, &Selection::default()).await?;
        Ok(scan.feed(&pages, Total(0)).await?.0)
    }

    async fn by_link(
        &self,
        scope: &Scope,
        selection: &Selection,
        limit: usize,
        counted: fn(&Picked) -> &[usize],
    ) -> Result<Vec<Rank>> {
        let (mut scan, mut pages) = self.scan(scope, selection).await?;
        pages.sort_by_key(|page| page.first_link);
        let reader = ByLink { counted, open: HashMap::default(), close_at: 0, best: Vec::new(), limit };
        let mut reader = scan.feed(&pages, reader).await?;
        compute(move || {
            reader.close_before(LinkId(i64::MAX));
            reader.best.sort_unstable_by(|a, b| b.cmp(a));
            Ok(reader.best)
        })
        .await
    }

    /// The visits by bots to each link that has had any.
    pub async fn bot_visits(&self, scope: &Scope) -> Result<HashMap<LinkId, u64>> {
        let all = self.by_link(scope, &Selection::default(), usize::MAX, |picked| &picked.bots).await?;
        Ok(all.into_iter().map(|(visits, link)| (link, visits)).collect())
    }

    /// By clicks and then id, both descending.
    pub async fn top_links(&self, scope: &Scope, selection: &Selection, limit: usize) -> Result<Vec<Rank>> {
        self.by_link(scope, selection, limit, |picked| &picked.people).await
    }
}
