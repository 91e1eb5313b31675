//! Background chores on the links database.

use std::time::Duration;

use tokio::time::sleep;

use super::Service;
use crate::clock;
use crate::domain::{LinkId, Result};
use crate::store::links::Backlog;

impl Service {
    /// Indexes new links when creations pause, or sooner if so many wait that reading them would be slow.
    /// In the time that is left, it summarises zones.
    pub(super) async fn keep_indexed(&self) {
        let mut last_seen = LinkId::default();
        loop {
            if let Err(error) = self.index_if_due(&mut last_seen).await {
                tracing::debug!(%error, "indexing is put off");
            }
            sleep(Duration::from_millis(250)).await;
        }
    }

    async fn index_if_due(&self, last_seen: &mut LinkId) -> Result<()> {
        const LONG_TAIL: i64 = 10_000;
        loop {
            let Backlog { tail, next_link, has_void_zones } = self.store.backlog().await?;
            let paused = std::mem::replace(last_seen, next_link) == next_link;
            // An import has the writer to itself, until so many wait that a search would take several seconds.
            if self.imports.are_running() && tail < 100 * LONG_TAIL {
                return Ok(());
            }
            if tail >= LONG_TAIL || paused && tail > 0 {
                self.store.index_some().await?;
            } else if has_void_zones {
                self.store.summarise_some().await?;
            } else {
                return Ok(());
            }
            if paused {
                // Another process gets SQLite's lock only if it is free at the moment it tries.
                sleep(Duration::from_millis(3)).await;
            }
        }
    }

    pub(super) async fn keep_pruned(&self) {
        loop {
            sleep(Duration::from_secs(60)).await;
            let now = clock::now();
            if let Err(error) = self.store.prune_log(now).await.and(self.store.prune_replies(now).await) {
                tracing::debug!(%error, "pruning is put off");
            }
        }
    }
}
