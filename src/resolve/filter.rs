//! The Bloom filter of every slot in use, which answers unknown codes without the database.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use fastbloom::AtomicBloomFilter;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::domain::{Result, Slot};
use crate::store::Store;

/// With 6 hashes this passes 0.03% of unknown slots when full. An unknown code asks twice.
const BITS_PER_SLOT: usize = 20;
const HASHES: u32 = 6;
const MOST_BYTES: usize = 256 << 20;
const ROWS_AT_ONCE: usize = 4000;

#[derive(Default)]
pub struct Filter {
    /// Empty until it is loaded, and until then everything passes.
    ready: ArcSwapOption<Bloom>,
    /// The next one, which the log feeds too while the database is read into it.
    loading: Mutex<Option<Arc<Bloom>>>,
    reload: Notify,
}

struct Bloom {
    bits: AtomicBloomFilter,
    room: usize,
    count: AtomicUsize,
}

impl Bloom {
    fn with_room_beyond(count: usize) -> Self {
        let room = (count + count.clamp(100_000, 2_500_000)).max(count + count / 4);
        let (bits, room) = match room * BITS_PER_SLOT {
            bits if bits > MOST_BYTES * 8 => (MOST_BYTES * 8, usize::MAX),
            bits => (bits, room),
        };
        Self { bits: AtomicBloomFilter::with_num_bits(bits).hashes(HASHES), room, count: AtomicUsize::new(0) }
    }

    fn add(&self, slots: impl Iterator<Item = Slot>) {
        self.count.fetch_add(slots.filter(|&slot| !self.bits.insert_hash(spread(slot))).count(), Relaxed);
    }
}

/// The slots of generated codes are consecutive numbers.
fn spread(slot: Slot) -> u64 {
    std::hash::BuildHasher::hash_one(&foldhash::quality::FixedState::default(), slot)
}

impl Filter {
    pub fn may_hold(&self, slot: Slot) -> bool {
        self.ready.load().as_ref().is_none_or(|bloom| bloom.bits.contains_hash(spread(slot)))
    }

    pub fn add(&self, slots: &[Slot]) {
        let loading = self.loading.lock();
        let ready = self.ready.load();
        ready.iter().chain(loading.iter()).for_each(|bloom| bloom.add(slots.iter().copied()));
        if loading.is_none() && ready.as_ref().is_some_and(|bloom| bloom.count.load(Relaxed) > bloom.room) {
            self.reload.notify_one();
        }
    }

    pub fn discard(&self) {
        let mut loading = self.loading.lock();
        *loading = None;
        self.ready.store(None);
        self.reload.notify_one();
    }

    /// Loads the filter whenever it was discarded or has filled up.
    pub async fn keep_loaded(&self, store: &Store) {
        loop {
            self.reload.notified().await;
            while self.ready.load().as_ref().is_none_or(|bloom| bloom.count.load(Relaxed) > bloom.room) {
                if let Err(error) = self.load(store).await {
                    tracing::debug!(%error, "the filter could not be loaded");
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            }
        }
    }

    async fn load(&self, store: &Store) -> Result<()> {
        let bloom = Arc::new(Bloom::with_room_beyond(store.count_slots().await? as usize));
        // From here on the log feeds it, and what the log has already told is in the table.
        *self.loading.lock() = Some(bloom.clone());
        let mut from = Some(Slot(i64::MIN));
        while let Some(first) = from {
            let rows = store.slots_from(first, ROWS_AT_ONCE).await?;
            from = rows.get(ROWS_AT_ONCE - 1).map(|row| row.0);
            bloom.add(rows.into_iter().flat_map(|(slot, fold)| fold.into_iter().chain([slot])));
        }
        let mut loading = self.loading.lock();
        if loading.take().is_some() {
            tracing::debug!(slots = bloom.count.load(Relaxed), "the filter is loaded");
            self.ready.store(Some(bloom));
        }
        Ok(())
    }
}
