//! Each link's total, from the ledger and the tail, so that lists never read pages.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{ROWS_AT_ONCE, read_tail};
use crate::clicks::packed::{Batch, Book, Cutoffs, Ledger, day_of, portions};
use crate::clicks::{Clicks, compute};
use crate::domain::{LinkId, Result, Time, WorkspaceId};
use crate::store::clicks::{ClickSnapshot, Erasure};

/// A workspace's links that have clicks, recorded or undated. It may include deleted links.
pub struct Ranking {
    /// In order of link.
    totals: Vec<(LinkId, i64)>,
}

impl Ranking {
    /// The next links by total and then id, both descending.
    pub fn page(&self, after: Option<(u64, LinkId)>, limit: usize) -> Vec<(u64, LinkId)> {
        let mut best = Vec::new();
        let mut floor = None;
        // Newest first, because they win ties: most links are then passed over with one comparison.
        for entry in self.totals.iter().rev().map(|&(link, total)| (total as u64, link)) {
            if floor.is_none_or(|floor| entry > floor) && after.is_none_or(|after| entry < after) {
                best.push(entry);
                if best.len() > limit.saturating_mul(2) {
                    floor = Some(*best.select_nth_unstable_by(limit, |a, b| b.cmp(a)).1);
                    best.truncate(limit);
                }
            }
        }
        best.sort_unstable_by(|a, b| b.cmp(a));
        best.truncate(limit);
        best
    }

    pub fn total(&self, link: LinkId) -> Option<u64> {
        let at = self.totals.binary_search_by_key(&link, |&(link, _)| link).ok()?;
        Some(self.totals[at].1 as u64)
    }
}

impl Clicks {
    /// The recorded clicks by people on each of `links`.
    pub async fn counts(&self, links: &[(WorkspaceId, LinkId)]) -> Result<Vec<u64>> {
        if links.is_empty() {
            return Ok(Vec::new());
        }
        let ids: Vec<LinkId> = links.iter().map(|&(_, link)| link).collect();
        let erasures = self.store.erasures_of(&ids).await?;
        let mut snapshot = self.store.clicks_for_query().await?;
        let sheets: BTreeSet<i64> =
            links.iter().map(|&(workspace, link)| Book::Folded.sheet(workspace, link)).collect();
        let sheets = snapshot.ledger_sheets(sheets.into_iter().collect()).await?;
        let wanted: Arc<HashSet<LinkId>> = Arc::new(ids.iter().copied().collect());
        let is_wanted = move |_, link| wanted.contains(&link);
        let recent = recount(&mut snapshot, &erasures, is_wanted).await?;
        drop(snapshot);
        compute(move || {
            let mut totals: HashMap<LinkId, i64> = ids.iter().map(|&link| (link, 0)).collect();
            let mut add = |(link, clicks): (LinkId, i64)| {
                if let Some(total) = totals.get_mut(&link) {
                    *total += clicks;
                }
            };
            for sheet in sheets.chunks(1) {
                without(Ledger::entries(sheet)?, &erasures).into_iter().for_each(&mut add);
            }
            recent.into_iter().for_each(add);
            Ok(ids.iter().map(|link| totals[link] as u64).collect())
        })
        .await
    }

    pub async fn ranking(&self, workspace: WorkspaceId) -> Result<Ranking> {
        // A deleted link may stay in the ranking, and there can be a million of those.
        let erasures = self.store.erasures_in(workspace, Time(Erasure::FOREVER.0 - 1)).await?;
        let mut snapshot = self.store.clicks_for_query().await?;
        let folded = snapshot.ledger_range(Book::Folded.sheets(workspace)).await?;
        let undated = snapshot.ledger_range(Book::Undated.sheets(workspace)).await?;
        let mut recent = recount(&mut snapshot, &erasures, move |of, _| of == workspace).await?;
        let mark = snapshot.state.undated_through;
        drop(snapshot);
        let imported = self.store.undated_after(mark, u32::MAX as usize).await?;
        recent.extend(
            imported.into_iter().filter(|row| row.0 == workspace).map(|(_, link, total)| (link, total)),
        );
        compute(move || {
            recent.sort_unstable();
            let mut totals = without(Ledger::entries(&folded)?, &erasures);
            totals.extend(without(Ledger::entries(&undated)?, &erasures));
            totals.extend(recent);
            // Three sorted runs, which a stable sort merges in linear time.
            totals.sort_by_key(|&(link, _)| link);
            totals.dedup_by(|later, first| {
                first.1 = first.1.saturating_add(if later.0 == first.0 { later.1 } else { 0 });
                later.0 == first.0
            });
            Ok(Ranking { totals })
        })
        .await
    }
}

/// The ledger is out of date for links that are erased but not yet purged.
fn without(mut entries: Vec<(LinkId, i64)>, erasures: &[Erasure]) -> Vec<(LinkId, i64)> {
    if !erasures.is_empty() {
        let cutoffs = Cutoffs::pending(erasures);
        entries.retain(|&(link, _)| !cutoffs.touches(link, link));
    }
    entries
}

/// The clicks that the ledger can't give: those in the tail, and those folded since a pending erasure's cut-off.
async fn recount(
    snapshot: &mut ClickSnapshot,
    erasures: &[Erasure],
    wanted: impl Fn(WorkspaceId, LinkId) -> bool + Clone + Send + 'static,
) -> Result<Vec<(LinkId, i64)>> {
    fn people(batch: &Batch) -> impl Iterator<Item = (LinkId, Time, i64)> {
        let people = batch.people();
        batch.rows.iter().map(move |row| (row.link, row.at, people(row))).filter(|&(.., clicks)| clicks > 0)
    }
    let mut counts = Vec::new();
    let pending = Arc::new(Cutoffs::pending(erasures));
    for blocks in portions(&snapshot.blocks().await?, ROWS_AT_ONCE, |block| block.rows) {
        let batch = read_tail(snapshot, blocks, &pending, wanted.clone()).await?;
        counts.extend(people(&batch).map(|(link, _, clicks)| (link, clicks)));
    }
    for &Erasure { workspace, link, cutoff } in
        erasures.iter().filter(|erasure| erasure.cutoff < Erasure::FOREVER)
    {
        let mut pages = snapshot.pages(workspace, day_of(cutoff)..=i64::MAX, link..=link).await?;
        pages.retain(|page| page.last_at > cutoff);
        for pages in portions(&pages, ROWS_AT_ONCE, |page| page.rows) {
            let pages = snapshot.page_data(pages.iter().map(|page| page.id).collect()).await?;
            let since = compute(move || {
                let batch = Batch::unpack(pages.into_iter().map(|(_, data)| data).collect())?;
                Ok(people(&batch)
                    .filter(|&(of, at, _)| of == link && at > cutoff)
                    .map(|(.., clicks)| clicks)
                    .sum())
            });
            counts.extend(Some((link, since.await?)).filter(|&(_, clicks)| clicks > 0));
        }
    }
    Ok(counts)
}
