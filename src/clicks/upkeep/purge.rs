//! Removes erased clicks from the disk. Queries leave them out until it is done, so it may stop and start over.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{Upkeep, WORKING_ROWS};
use crate::clicks::compute;
use crate::clicks::packed::{ALL_DAYS, Block, Book, Cutoffs, portions};
use crate::clock;
use crate::domain::{LinkId, Result, Time, WorkspaceId};
use crate::store::clicks::{Erasure, PageInfo, Stage};

const LINKS_AT_ONCE: usize = 20_000;

impl Upkeep {
    /// Purges some erasures, and returns whether it finished them.
    pub async fn purge(&self, now: Time) -> Result<bool> {
        let erasures = self.store.some_erasures(LINKS_AT_ONCE).await?;
        if erasures.is_empty() {
            return Ok(false);
        }
        // From this revision on no erased click reaches a new page, so only the pages there are now need work.
        let mut draft = self.draft(now).await?;
        let changes: Vec<_> =
            erasures.iter().map(|erasure| (erasure.workspace, erasure.link, erasure.cutoff.0)).collect();
        draft.amend(Book::Cutoff, changes.clone(), i64::max).await?;
        draft.amend(Book::Undated, changes, |_, _| 0).await?;
        if !draft.commit(&self.store).await? {
            return Ok(false);
        }

        let cutoffs = Arc::new(Cutoffs::pending(&erasures));
        for (workspace, links) in spans(&erasures) {
            let mut pages = self.store.clicks_on_primary().await?.pages(workspace, ALL_DAYS, links).await?;
            pages.retain(|page| cutoffs.touches(page.first_link, page.last_link));
            let (summaries, singles): (Vec<PageInfo>, Vec<PageInfo>) =
                pages.iter().partition(|page| page.stage == Stage::Summary);
            for (pages, are_summaries) in [(summaries, true), (singles, false)] {
                for pages in portions(&pages, WORKING_ROWS, |page| page.rows) {
                    while !self.rewrite(pages, are_summaries, cutoffs.clone()).await? {}
                    self.fold_if_due(clock::now()).await?;
                }
            }
        }
        self.store.finish_erasures(&erasures).await.map(|()| true)
    }

    /// Replaces those of `pages` that still exist and hold an erased click. False if another node got in between.
    async fn rewrite(&self, pages: &[PageInfo], are_summaries: bool, cutoffs: Arc<Cutoffs>) -> Result<bool> {
        let mut draft = self.draft(clock::now()).await?;
        let pages = draft.snapshot.page_data(pages.iter().map(|page| page.id).collect()).await?;
        let affected = compute(move || {
            let mut affected = Vec::new();
            for (id, data) in pages {
                let block = Block::read(&data)?;
                if (0..block.rows).any(|row| cutoffs.erases(block.link(row), block.at(row))) {
                    affected.push((id, data));
                }
            }
            Ok(affected)
        });
        let affected = affected.await?;
        if affected.is_empty() {
            return Ok(true);
        }
        let batch = draft.take_pages(affected).await?;
        draft.add_pages(batch, are_summaries).await?;
        draft.commit(&self.store).await
    }
}

/// For each workspace, from its first to its last link among `erasures`, which are in order of link.
fn spans(erasures: &[Erasure]) -> BTreeMap<WorkspaceId, RangeInclusive<LinkId>> {
    let mut spans = BTreeMap::new();
    for &Erasure { workspace, link, .. } in erasures {
        let span = spans.entry(workspace).or_insert(link..=link);
        *span = *span.start()..=link;
    }
    spans
}
