//! Keeps stored clicks compact and current. No job changes what a query answers.
//!
//! Each job works from a snapshot, holding no lock, and commits only if no other revision came first. Any
//! number of nodes may therefore run any job at once; they leave it to one only to save the work.

mod draft;
mod fold;
mod purge;
mod retention;

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::clock;
use crate::domain::Result;
use crate::store::Store;

/// A job holds about this many clicks in memory at once, at 64 bytes each.
const WORKING_ROWS: usize = 65_536;
/// How long after a node's last revision the others stand back.
const KEEPER_TERM: Duration = Duration::from_secs(3);

pub struct Upkeep {
    store: Store,
    process: i64,
    retention_days: Option<u32>,
    tidied: Mutex<Option<Instant>>,
}

impl Upkeep {
    pub(super) fn new(store: Store, process: i64, retention_days: Option<u32>) -> Self {
        Self { store, process, retention_days, tidied: Mutex::new(None) }
    }

    /// Does whatever is due, and looks for old days and small segments once in `tidy_every`.
    pub(super) async fn step(&self, tidy_every: Duration) -> Result<()> {
        let state = self.store.clicks_on_primary().await?.state;
        let is_recent = clock::now().0.abs_diff(state.kept_at.0) < KEEPER_TERM.as_millis() as u64;
        if state.keeper != self.process && is_recent {
            return Ok(());
        }
        let tidy = self.tidied.lock().is_none_or(|at| at.elapsed() >= tidy_every);
        // The jobs take turns, so that a backlog in one does not hold up the others.
        loop {
            let now = clock::now();
            let mut worked = self.fold_if_due(now).await?;
            worked |= self.take_undated(now).await?;
            worked |= self.purge(now).await?;
            if tidy {
                worked |= self.merge(now).await?;
                worked |= self.summarise(now).await?;
            }
            if !worked {
                break;
            }
        }
        if tidy {
            *self.tidied.lock() = Some(Instant::now());
        }
        Ok(())
    }
}
