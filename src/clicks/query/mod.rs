//! Answers from the pages and the tail, as of one snapshot, leaving out whatever has been erased.

mod breakdown;
mod counts;
mod ranking;
mod scan;
mod sieve;
mod singles;
mod statistics;
mod top;

use std::sync::Arc;

pub use self::ranking::{Rank, Ranking};
pub use self::singles::{Position, Single};
use super::compute;
use super::packed::{Batch, Block, Book, Cutoffs};
use crate::domain::{LinkId, Result, WorkspaceId};
use crate::store::clicks::{BlockInfo, ClickSnapshot};

/// Queries load about this many clicks at a time: a megabyte or two.
const ROWS_AT_ONCE: usize = 65_536;

/// The links that a query is about.
#[derive(Clone, Debug)]
pub struct Scope {
    workspace: WorkspaceId,
    /// In order; without it, all of the workspace's.
    links: Option<Arc<[LinkId]>>,
}

impl Scope {
    pub fn workspace(workspace: WorkspaceId) -> Self {
        Self { workspace, links: None }
    }

    pub fn links(workspace: WorkspaceId, mut links: Vec<LinkId>) -> Self {
        links.sort_unstable();
        Self { workspace, links: Some(links.into()) }
    }

    fn holds(&self, workspace: WorkspaceId, link: LinkId) -> bool {
        workspace == self.workspace
            && self.links.as_ref().is_none_or(|links| links.binary_search(&link).is_ok())
    }
}

/// The clicks in `blocks` of the tail whose links are `wanted`, less the erased ones.
async fn read_tail(
    snapshot: &mut ClickSnapshot,
    blocks: &[BlockInfo],
    pending: &Arc<Cutoffs>,
    wanted: impl Fn(WorkspaceId, LinkId) -> bool + Send + 'static,
) -> Result<Batch> {
    let blocks = snapshot.block_data(blocks.iter().map(|block| block.id).collect()).await?;
    let pending = pending.clone();
    let unpack = compute(move || {
        let mut batch = Batch::default();
        for data in blocks {
            let block = Block::read(&data)?;
            let is_kept = |&row: &usize| {
                wanted(block.workspace(row), block.link(row))
                    && !pending.erases(block.link(row), block.at(row))
            };
            batch.copy(&block, (0..block.rows).filter(is_kept));
        }
        Ok((batch.sheets(Book::Cutoff), batch))
    });
    let (sheets, mut batch) = unpack.await?;
    // These clicks may have arrived after their link was purged.
    let sheets = snapshot.ledger_sheets(sheets).await?;
    if sheets.is_empty() {
        return Ok(batch);
    }
    compute(move || {
        let cutoffs = Cutoffs::on_sheets(&sheets)?;
        batch.rows.retain(|row| !cutoffs.erases(row.link, row.at));
        Ok(batch)
    })
    .await
}
