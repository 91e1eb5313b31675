//! Replaces old single clicks by totals for each link, quarter of an hour and set of facets.

use foldhash::{HashMap, HashSet};

use super::{Upkeep, WORKING_ROWS};
use crate::clicks::compute;
use crate::clicks::packed::{ALL_LINKS, Batch, DAY, QUARTER_HOUR, Row, day_of, portions};
use crate::domain::{LinkId, Result, Time};
use crate::store::clicks::Stage;

/// Bounds the memory for a day's visitors. In a workspace with more clicks in one day, a visitor may be counted
/// once for each such part.
const ROWS_AT_ONCE: usize = 1_000_000;

/// The visitors met so far in one workspace and day.
#[derive(Default)]
struct Seen {
    by_link: HashSet<(LinkId, u64)>,
    by_workspace: HashSet<u64>,
}

impl Upkeep {
    /// Summarises one workspace's day that is past the retention period. Returns whether it did.
    pub async fn summarise(&self, now: Time) -> Result<bool> {
        let Some(days) = self.retention_days else { return Ok(false) };
        let mut draft = self.draft(now).await?;
        let Some((workspace, day)) =
            draft.snapshot.unsummarised_before(day_of(now) - i64::from(days)).await?
        else {
            return Ok(false);
        };
        // A summary's time is too coarse to compare with a cut-off in the same day.
        if !self.store.erasures_in(workspace, Time((day + 1) * DAY)).await?.is_empty() {
            return Ok(false);
        }
        let mut pages = draft.snapshot.pages(workspace, day..=day, ALL_LINKS).await?;
        pages.retain(|page| page.stage != Stage::Summary);
        pages.sort_unstable_by_key(|page| (page.first_link, page.first_at));

        let mut seen = Seen::default();
        let part = portions(&pages, ROWS_AT_ONCE, |page| page.rows)[0];
        for pages in portions(part, WORKING_ROWS, |page| page.rows) {
            let pages = draft.snapshot.page_data(pages.iter().map(|page| page.id).collect()).await?;
            let singles = draft.take_pages(pages).await?;
            let summaries;
            (summaries, seen) = compute(move || Ok((seen.summarise(singles), seen))).await?;
            draft.add_pages(summaries, true).await?;
        }
        draft.commit(&self.store).await
    }
}

impl Seen {
    fn summarise(&mut self, mut batch: Batch) -> Batch {
        let people = batch.people();
        let mut totals = HashMap::default();
        for row in batch.rows.drain(..) {
            // The quarter's last instant, because its first may be before a cut-off that the click came after.
            let at = Time(row.at.0 - row.at.0.rem_euclid(QUARTER_HOUR) + QUARTER_HOUR - 1);
            let total =
                totals.entry((row.link, at, row.facets)).or_insert(Row { at, visitor: 0, weight: 0, ..row });
            total.weight += 1;
            if people(&row) > 0 {
                let to_link = self.by_link.insert((row.link, row.visitor));
                total.visitor += Row::firsts(to_link, self.by_workspace.insert(row.visitor));
            }
        }
        batch.rows.extend(totals.into_values());
        batch
    }
}
