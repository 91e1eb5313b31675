//! Each link's total, from the ledger and the tail, so that lists never read pages.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{ROWS_AT_ONCE, read_tail};
use crate::clicks::packed::{Batch, Book, Cutoffs, Ledger, day_of, portions};
use crate::clicks::{Clicks, compute};
use crate::domain::{LinkId, Result, Time, WorkspaceId};
use crate::store::clicks::{ClickSnapshot, Erasure};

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
            // The ledger is out of date for links that are erased but not yet purged.
            let erased = Cutoffs::pending(&erasures);
            for (_, sheet) in &sheets {
                Ledger::read(sheet, |link, clicks| {
                    add((link, if erased.touches(link, link) { 0 } else { clicks }))
                })?;
            }
            recent.into_iter().for_each(add);
            Ok(ids.iter().map(|link| totals[link] as u64).collect())
        })
        .await
    }
}

/// The clicks that the ledger can't give: those in the tail, and those folded since a pending erasure's cut-off.
pub(super) async fn recount(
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
