//! Moves the tail into pages, merges small segments, and copies imported totals into the ledger.
//!
//! Each job returns whether it changed anything, in which case there may be more to do.

use std::collections::BTreeMap;
use std::time::Duration;

use super::draft::{FULL_SEGMENT, is_settled};
use super::{Upkeep, WORKING_ROWS};
use crate::clicks::packed::{Book, portions};
use crate::domain::{Result, Time};
use crate::store::clicks::{BlockInfo, PageInfo};

/// Every query reads the whole tail, so it is kept short in both clicks and blocks.
const TAIL_AGE: Duration = Duration::from_secs(30);
/// How many segments of about one size are merged at once during their day.
const FAN_IN: usize = 4;
const TINY_SEGMENT: usize = 1024;

impl Upkeep {
    /// Folds the oldest part of the tail.
    pub async fn fold(&self, now: Time) -> Result<bool> {
        self.fold_when(now, WORKING_ROWS, |blocks| !blocks.is_empty()).await
    }

    pub(super) async fn fold_if_due(&self, now: Time) -> Result<bool> {
        // The smallest segment that needs no merging, since this runs when the server is at its busiest.
        self.fold_when(now, FULL_SEGMENT, |blocks| {
            blocks.iter().map(|block| block.rows).sum::<usize>() >= FULL_SEGMENT
                || blocks.first().is_some_and(|oldest| oldest.made_at < now.minus(TAIL_AGE))
        })
        .await
    }

    async fn fold_when(
        &self,
        now: Time,
        enough: usize,
        is_due: impl Fn(&[BlockInfo]) -> bool,
    ) -> Result<bool> {
        let mut draft = self.draft(now).await?;
        let blocks = draft.snapshot.blocks().await?;
        if !is_due(&blocks) {
            return Ok(false);
        }
        let ids = portions(&blocks, enough, |block| block.rows)[0].iter().map(|block| block.id).collect();
        let batch = draft.take_blocks(ids).await?;
        draft.add_pages(batch, false).await?;
        draft.commit(&self.store).await
    }

    pub async fn merge(&self, now: Time) -> Result<bool> {
        let mut draft = self.draft(now).await?;
        let open = draft.snapshot.open_pages().await?;
        let (mut ids, mut rows) = (Vec::new(), 0);
        for pages in open.chunk_by(|a, b| (a.workspace, a.day) == (b.workspace, b.day)) {
            if rows < WORKING_ROWS / 2 {
                let chosen = worth_merging(pages, is_settled(pages[0].day, now));
                rows += chosen.iter().map(|page| page.rows).sum::<usize>();
                ids.extend(chosen.iter().map(|page| page.id));
            }
        }
        if ids.is_empty() {
            return Ok(false);
        }
        let pages = draft.snapshot.page_data(ids).await?;
        let batch = draft.take_pages(pages).await?;
        draft.add_pages(batch, false).await?;
        draft.commit(&self.store).await
    }

    /// Link ids follow commit order and undated clicks are set only at creation, so a mark is enough.
    pub async fn take_undated(&self, now: Time) -> Result<bool> {
        let mut draft = self.draft(now).await?;
        let undated = self.store.undated_after(draft.snapshot.state.undated_through, WORKING_ROWS).await?;
        let Some(&(_, last, _)) = undated.last() else { return Ok(false) };
        draft.revision.state.undated_through = last;
        draft.amend(Book::Undated, undated, |_, total| total).await?;
        draft.commit(&self.store).await
    }
}

/// Of the open pages of one workspace and day: all, once the day is over; before that, those of the smallest
/// segments, as long as each grows by half. So a click is rewritten only a few times.
fn worth_merging(pages: &[PageInfo], is_settled: bool) -> Vec<&PageInfo> {
    let mut segments = BTreeMap::<i64, (usize, Vec<&PageInfo>)>::new();
    for page in pages {
        let segment = segments.entry(page.segment).or_default();
        segment.0 += page.rows;
        segment.1.push(page);
    }
    let mut segments: Vec<_> = segments.into_values().collect();
    segments.sort_by_key(|&(rows, _)| rows);
    let (mut total, mut count) = (0, 0);
    for &(rows, _) in &segments {
        let fits = is_settled || count == 0 || rows <= TINY_SEGMENT.max(2 * total);
        if !fits || total >= WORKING_ROWS {
            break;
        }
        (total, count) = (total + rows, count + 1);
    }
    let is_worth_it = is_settled || count >= FAN_IN || total >= WORKING_ROWS;
    segments.into_iter().take(if is_worth_it { count } else { 0 }).flat_map(|(_, pages)| pages).collect()
}
