//! Finds the pages that a query needs, and shows their matching rows to a reader in bounded portions.

use std::sync::Arc;

use foldhash::HashMap;
use tokio::sync::SemaphorePermit;

use super::sieve::{Picked, Sieve};
use super::{ROWS_AT_ONCE, Scope, read_tail};
use crate::clicks::packed::{Block, Cutoffs, paginate, portions};
use crate::clicks::{Clicks, compute};
use crate::domain::stats::Selection;
use crate::domain::{Error, Result};
use crate::memory::ReuseMemory;
use crate::store::clicks::{ClickSnapshot, Erasure, PageInfo, Stage};
use crate::store::db::Engine;

/// Adds up whatever one kind of query wants.
pub trait Reader: Send + 'static {
    fn read(&mut self, page: &PageInfo, block: &Block, picked: &Picked);
}

pub struct Scan<'a> {
    snapshot: ClickSnapshot,
    sieve: Arc<Sieve>,
    /// The tail, sorted into pages with negative ids so that readers meet one shape only.
    tail: Arc<HashMap<i64, Vec<u8>>>,
    engine: Engine,
    _turn: SemaphorePermit<'a>,
}

impl Clicks {
    /// Also returns the pages that may hold a match, in no order.
    pub(super) async fn scan(
        &self,
        scope: &Scope,
        selection: &Selection,
    ) -> Result<(Scan<'_>, Vec<PageInfo>)> {
        let turn = self.scans.acquire().await.map_err(Error::internal)?;
        // Before the snapshot: an erasure that is no longer pending has then been purged from it.
        let erasures = match scope.links.as_deref() {
            Some(links @ [_]) => self.store.erasures_of(links).await?,
            _ => self.store.erasures_in(scope.workspace, Erasure::FOREVER).await?,
        };
        let sieve = Arc::new(Sieve::new(scope.clone(), selection, Cutoffs::pending(&erasures)));
        let mut snapshot = self.store.clicks_for_query().await?;
        let mut pages = snapshot.pages(scope.workspace, sieve.days(), sieve.links()).await?;

        let (mut tail, mut next_id) = (HashMap::default(), i64::MIN);
        for blocks in portions(&snapshot.blocks().await?, ROWS_AT_ONCE, |block| block.rows) {
            let scope = scope.clone();
            let wanted = move |workspace, link| scope.holds(workspace, link);
            let batch = read_tail(&mut snapshot, blocks, &sieve.pending, wanted).await?;
            let sorted;
            (sorted, next_id) =
                compute(move || Ok((paginate(&batch, &mut next_id, |_, _| Stage::Open), next_id))).await?;
            for (page, data) in sorted {
                pages.push(page);
                tail.insert(page.id, data);
            }
        }
        pages.retain(|page| sieve.may_match(page));
        Ok((Scan { snapshot, sieve, tail: Arc::new(tail), engine: self.store.engine(), _turn: turn }, pages))
    }
}

impl Scan<'_> {
    /// Shows `pages` to `reader` in the order given, loading each portion while the one before is read.
    pub async fn feed<R: Reader>(&mut self, pages: &[PageInfo], mut reader: R) -> Result<R> {
        let portions = portions(pages, ROWS_AT_ONCE, |page| page.rows);
        let _reuse = (self.engine == Engine::Postgres && portions.len() > 2).then(ReuseMemory::begin);
        let mut loaded = self.load(portions.first().copied()).await?;
        for (place, pages) in portions.iter().enumerate() {
            let (pages, sieve, tail) = (pages.to_vec(), self.sieve.clone(), self.tail.clone());
            let read = compute(move || {
                let mut picked = Picked::default();
                for page in &pages {
                    let data = loaded.get(&page.id).or_else(|| tail.get(&page.id));
                    let block = Block::read(data.map_or(&[], |data| data))?;
                    sieve.pick(page, &block, &mut picked);
                    reader.read(page, &block, &picked);
                }
                Ok(reader)
            });
            (reader, loaded) = tokio::try_join!(read, self.load(portions.get(place + 1).copied()))?;
        }
        Ok(reader)
    }

    async fn load(&mut self, pages: Option<&[PageInfo]>) -> Result<HashMap<i64, Vec<u8>>> {
        let Some(pages) = pages else { return Ok(HashMap::default()) };
        let stored = pages.iter().map(|page| page.id).filter(|&id| id > 0).collect();
        Ok(self.snapshot.page_data(stored).await?.into_iter().collect())
    }
}
