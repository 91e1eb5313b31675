//! The links with the most clicks in a period.

use foldhash::HashMap;

use super::Scope;
use super::scan::Reader;
use super::sieve::Picked;
use crate::clicks::packed::Block;
use crate::clicks::{Clicks, compute};
use crate::domain::stats::Selection;
use crate::domain::{LinkId, Result};
use crate::store::clicks::PageInfo;

#[derive(Default)]
struct ByLink(HashMap<LinkId, u64>);

impl Reader for ByLink {
    fn read(&mut self, _: &PageInfo, block: &Block, picked: &Picked) {
        for rows in picked.people.chunk_by(|&a, &b| block.link(a) == block.link(b)) {
            *self.0.entry(block.link(rows[0])).or_default() +=
                rows.iter().map(|&row| block.weight(row)).sum::<u64>();
        }
    }
}

impl Clicks {
    /// By clicks and then id, both descending.
    pub async fn top_links(
        &self,
        scope: &Scope,
        selection: &Selection,
        limit: usize,
    ) -> Result<Vec<(u64, LinkId)>> {
        let (mut scan, pages) = self.scan(scope, selection).await?;
        let totals = scan.feed(&pages, ByLink::default()).await?;
        drop(scan);
        compute(move || {
            let mut totals: Vec<_> = totals.0.into_iter().map(|(link, clicks)| (clicks, link)).collect();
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
