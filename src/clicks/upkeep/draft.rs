//! A revision in the making. Every job that writes pages goes through it, which keeps two rules in one place:
//! a new page holds no erased click, and the ledger counts exactly the clicks in pages.

use foldhash::HashSet;

use super::Upkeep;
use crate::clicks::compute;
use crate::clicks::packed::{Batch, Book, Cutoffs, Ledger, day_of, paginate};
use crate::domain::{LinkId, Result, Time, WorkspaceId};
use crate::store::Store;
use crate::store::clicks::{ClickSnapshot, Revision, Stage, State};

/// A segment of this size is not worth merging further.
pub const FULL_SEGMENT: usize = 32_768;
/// After this long into a day, the clicks of the day before are taken to be all in.
const SETTLING: std::time::Duration = std::time::Duration::from_secs(600);

pub struct Draft {
    pub snapshot: ClickSnapshot,
    pub revision: Revision,
    ledger: Ledger,
}

pub fn is_settled(day: i64, now: Time) -> bool {
    day < day_of(now.minus(SETTLING))
}

impl Upkeep {
    pub(super) async fn draft(&self, now: Time) -> Result<Draft> {
        let snapshot = self.store.clicks_on_primary().await?;
        let revision = Revision {
            state: State { keeper: self.process, kept_at: now, ..snapshot.state },
            removed_blocks: Vec::new(),
            removed_pages: Vec::new(),
            pages: Vec::new(),
            sheets: Vec::new(),
        };
        Ok(Draft { snapshot, revision, ledger: Ledger::default() })
    }
}

impl Draft {
    /// Removes blocks from the tail and returns their clicks, less the erased ones, counted in the ledger.
    pub async fn take_blocks(&mut self, ids: Vec<i64>) -> Result<Batch> {
        let blocks = self.snapshot.block_data(ids.clone()).await?;
        self.revision.removed_blocks.extend(ids);
        self.sift(blocks, false).await
    }

    /// Removes pages and returns their clicks, less the erased ones, which leave the ledger.
    pub async fn take_pages(&mut self, pages: Vec<(i64, Vec<u8>)>) -> Result<Batch> {
        let (ids, pages): (Vec<_>, _) = pages.into_iter().unzip();
        self.revision.removed_pages.extend(ids);
        self.sift(pages, true).await
    }

    async fn sift(&mut self, blocks: Vec<Vec<u8>>, were_counted: bool) -> Result<Batch> {
        let unpack = move || Batch::unpack(blocks).map(|batch| (batch.sheets(Book::Cutoff), batch));
        let (sheets, mut batch) = compute(unpack).await?;
        let cutoffs = self.snapshot.ledger_sheets(sheets).await?;
        let (batch, changes) = compute(move || {
            let cutoffs = Cutoffs::on_sheets(&cutoffs)?;
            let people = batch.people();
            let mut changes = Vec::with_capacity(if were_counted { 0 } else { batch.rows.len() });
            batch.rows.retain(|row| {
                let is_kept = !cutoffs.erases(row.link, row.at);
                let change = people(row) * (i64::from(is_kept) - i64::from(were_counted));
                if change != 0 {
                    changes.push((row.workspace, row.link, change));
                }
                is_kept
            });
            Ok((batch, changes))
        })
        .await?;
        self.amend(Book::Folded, changes, i64::saturating_add).await?;
        Ok(batch)
    }

    pub async fn amend(
        &mut self,
        book: Book,
        changes: Vec<(WorkspaceId, LinkId, i64)>,
        combine: fn(i64, i64) -> i64,
    ) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let sheets: HashSet<i64> =
            changes.iter().map(|&(workspace, link, _)| book.sheet(workspace, link)).collect();
        let mut ledger = std::mem::take(&mut self.ledger);
        ledger.load(self.snapshot.ledger_sheets(sheets.into_iter().collect()).await?);
        self.ledger = compute(move || ledger.amend(book, changes, combine).map(|()| ledger)).await?;
        Ok(())
    }

    /// Adds pages that hold `batch`, whose rows are either all summaries or all single clicks.
    pub async fn add_pages(&mut self, batch: Batch, are_summaries: bool) -> Result<()> {
        let State { mut next_page, kept_at: now, .. } = self.revision.state;
        let stage = move |day, rows| match are_summaries {
            true => Stage::Summary,
            false if rows >= FULL_SEGMENT || is_settled(day, now) => Stage::Sealed,
            false => Stage::Open,
        };
        let (pages, next_page) =
            compute(move || Ok((paginate(&batch, &mut next_page, stage), next_page))).await?;
        self.revision.pages.extend(pages);
        self.revision.state.next_page = next_page;
        Ok(())
    }

    /// False if another node revised first.
    pub async fn commit(self, store: &Store) -> Result<bool> {
        let Self { snapshot, revision, ledger } = self;
        drop(snapshot);
        store.revise_clicks(Revision { sheets: ledger.into_changed(), ..revision }).await
    }
}
