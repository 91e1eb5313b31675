//! A workspace's links by their clicks. It stays packed as the ledger has it, at two or three bytes a link.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::counts::recount;
use crate::clicks::packed::{Book, Cutoffs, Ledger, SHEET_LINKS};
use crate::clicks::{Clicks, compute};
use crate::domain::{LinkId, Result, Time, WorkspaceId};
use crate::store::clicks::Erasure;

/// A link's clicks and the link. Rankings go by these, descending.
pub type Rank = (u64, LinkId);

/// Recorded and undated clicks together. It may include deleted links.
pub struct Ranking {
    /// By the first link that they cover.
    spans: BTreeMap<LinkId, Span>,
    /// The ledger is out of date for links that are erased but not yet purged.
    erased: Cutoffs,
}

/// All that is known of the links that one sheet covers.
#[derive(Default)]
struct Span {
    sheets: Vec<Vec<u8>>,
    recent: Vec<(LinkId, i64)>,
}

fn place(link: LinkId) -> usize {
    link.0 as usize % SHEET_LINKS
}

fn span_of(link: LinkId) -> LinkId {
    LinkId(link.0 - place(link) as i64)
}

impl Ranking {
    /// The next links that have clicks.
    pub async fn page(self: &Arc<Self>, after: Option<Rank>, limit: usize) -> Result<Vec<Rank>> {
        let this = self.clone();
        compute(move || {
            let (mut best, mut floor) = (Vec::new(), 0);
            // Newest first, because they win ties: most links are then passed over with one comparison.
            for &first in this.spans.keys().rev() {
                for (place, &clicks) in this.totals_from(first)?.iter().enumerate().rev() {
                    let rank = (clicks, LinkId(first.0 + place as i64));
                    if clicks > floor && after.is_none_or(|after| rank < after) {
                        best.push(rank);
                    }
                }
                if best.len() > limit.saturating_mul(2) {
                    floor = best.select_nth_unstable_by(limit, |a, b| b.cmp(a)).1.0;
                    best.truncate(limit);
                }
            }
            best.sort_unstable_by(|a, b| b.cmp(a));
            best.truncate(limit);
            Ok(best)
        })
        .await
    }

    /// The same among `links` alone, and to the end.
    pub async fn among(self: &Arc<Self>, links: Vec<LinkId>, after: Rank) -> Result<Vec<Rank>> {
        let this = self.clone();
        compute(move || {
            let mut ranks = this.ranks(links)?;
            ranks.retain(|&rank| rank < after);
            ranks.sort_unstable_by(|a, b| b.cmp(a));
            Ok(ranks)
        })
        .await
    }

    /// The clicks of those of `links` that have any. Each call unpacks the sheets that it needs, so ask for many.
    pub async fn totals(self: &Arc<Self>, links: Vec<LinkId>) -> Result<HashMap<LinkId, u64>> {
        let this = self.clone();
        compute(move || Ok(this.ranks(links)?.into_iter().map(|(clicks, link)| (link, clicks)).collect()))
            .await
    }

    fn ranks(&self, mut links: Vec<LinkId>) -> Result<Vec<Rank>> {
        links.sort_unstable();
        links.dedup();
        let mut ranks = Vec::new();
        for links in links.chunk_by(|&a, &b| span_of(a) == span_of(b)) {
            let totals = self.totals_from(span_of(links[0]))?;
            ranks.extend(links.iter().map(|&link| (totals[place(link)], link)).filter(|rank| rank.0 > 0));
        }
        Ok(ranks)
    }

    fn totals_from(&self, first: LinkId) -> Result<[u64; SHEET_LINKS]> {
        let mut totals = [0_u64; SHEET_LINKS];
        let Some(Span { sheets, recent }) = self.spans.get(&first) else { return Ok(totals) };
        let mut add =
            |link, clicks: i64| totals[place(link)] = totals[place(link)].saturating_add(clicks as u64);
        let any_erased = self.erased.touches(first, LinkId(first.0 + SHEET_LINKS as i64 - 1));
        for sheet in sheets {
            Ledger::read(sheet, |link, clicks| {
                if !(any_erased && self.erased.touches(link, link)) {
                    add(link, clicks);
                }
            })?;
        }
        recent.iter().for_each(|&(link, clicks)| add(link, clicks));
        Ok(totals)
    }
}

impl Clicks {
    pub async fn ranking(&self, workspace: WorkspaceId) -> Result<Arc<Ranking>> {
        // A deleted link may stay in the ranking, and there can be a million of those.
        let erasures = self.store.erasures_in(workspace, Time(Erasure::FOREVER.0 - 1)).await?;
        let mut snapshot = self.store.clicks_for_query().await?;
        let mut sheets = snapshot.ledger_range(Book::Folded.sheets(workspace)).await?;
        sheets.extend(snapshot.ledger_range(Book::Undated.sheets(workspace)).await?);
        let recent = recount(&mut snapshot, &erasures, move |of, _| of == workspace).await?;
        let mark = snapshot.state.undated_through;
        drop(snapshot);
        let imported = self.store.undated_after(mark, u32::MAX as usize).await?;
        compute(move || {
            let mut spans = BTreeMap::<LinkId, Span>::new();
            for (id, sheet) in sheets {
                spans.entry(Book::first_link(id)).or_default().sheets.push(sheet);
            }
            let imported = imported.into_iter().filter(|row| row.0 == workspace).map(|row| (row.1, row.2));
            for (link, clicks) in recent.into_iter().chain(imported) {
                spans.entry(span_of(link)).or_default().recent.push((link, clicks));
            }
            Ok(Arc::new(Ranking { spans, erased: Cutoffs::pending(&erasures) }))
        })
        .await
    }
}
