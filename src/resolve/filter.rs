//! The Bloom filter of every slot in use, which answers unknown codes without the database.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use fastbloom::AtomicBloomFilter;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::domain::{Result, Slot};
use crate::store::Store;
use crate::store::links::SlotKind;

/// With 6 hashes this passes 0.03% of unknown slots when full. An unknown code asks twice.
const BITS_PER_SLOT: usize = 20;
const HASHES: u32 = 6;
const MOST_BYTES: usize = 256 << 20;
const ROWS_AT_ONCE: usize = 4000;
/// Generated codes have consecutive slots, so one entry stands for a run of this many. Millions of them then
/// take no memory or time to load, and an unknown code is still most unlikely to fall in a run.
const RUN: i64 = 4096;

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
    /// How far the counter of generated codes had come when this was made.
    counter: i64,
    room: usize,
    count: AtomicUsize,
}

impl Bloom {
    fn with_room_beyond(count: usize, counter: i64) -> Self {
        let room = (count + count.clamp(100_000, 2_500_000)).max(count + count / 4);
        let (bits, room) = match room * BITS_PER_SLOT {
            bits if bits > MOST_BYTES * 8 => (MOST_BYTES * 8, usize::MAX),
            bits => (bits, room),
        };
        let bits = AtomicBloomFilter::with_num_bits(bits).hashes(HASHES);
        Self { bits, counter, room, count: AtomicUsize::new(0) }
    }

    /// The last slot of the run that `slot` is in, if the counter has passed all of that run.
    fn run_end(&self, slot: Slot) -> Option<Slot> {
        let end = Slot(slot.0 | (RUN - 1));
        end.number().is_some_and(|number| number < self.counter).then_some(end)
    }

    fn hash(&self, slot: Slot) -> u64 {
        foldhash::quality::FixedState::default().hash_one(self.run_end(slot).unwrap_or(slot))
    }

    fn add(&self, slots: &[Slot]) {
        let new = slots.iter().filter(|&&slot| !self.bits.insert_hash(self.hash(slot)));
        self.count.fetch_add(new.count(), Relaxed);
    }

    fn is_full(&self) -> bool {
        self.count.load(Relaxed) > self.room
    }
}

impl Filter {
    pub fn may_hold(&self, slot: Slot) -> bool {
        self.ready.load().as_ref().is_none_or(|bloom| bloom.bits.contains_hash(bloom.hash(slot)))
    }

    pub fn add(&self, slots: &[Slot]) {
        let loading = self.loading.lock();
        let ready = self.ready.load();
        ready.iter().chain(loading.iter()).for_each(|bloom| bloom.add(slots));
        if loading.is_none() && ready.as_ref().is_some_and(|bloom| bloom.is_full()) {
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
            while self.ready.load().as_ref().is_none_or(|bloom| bloom.is_full()) {
                if let Err(error) = self.load(store).await {
                    tracing::debug!(%error, "the filter could not be loaded");
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            }
        }
    }

    async fn load(&self, store: &Store) -> Result<()> {
        let (apart, counter) = store.count_slots().await?;
        // That count leaves out the runs, which matters only if they filled the last filter.
        let held = self.ready.load().as_ref().map_or(0, |last| last.count.load(Relaxed));
        let bloom = Arc::new(Bloom::with_room_beyond(held.max(apart as usize), counter));
        // From here on the log feeds it, and what the log has already told is in the table.
        *self.loading.lock() = Some(bloom.clone());
        for kind in [SlotKind::Exact, SlotKind::Fold] {
            let mut slots = store.slots_from(kind, Slot(i64::MIN), 1).await?;
            while let Some(&last) = slots.last() {
                bloom.add(&slots);
                let (done, limit) = bloom.run_end(last).map_or((last, ROWS_AT_ONCE), |end| (end, 1));
                slots = store.slots_from(kind, Slot(done.0 + 1), limit).await?;
            }
        }
        let mut loading = self.loading.lock();
        if loading.take().is_some() {
            tracing::debug!(slots = bloom.count.load(Relaxed), "the filter is loaded");
            self.ready.store(Some(bloom));
        }
        Ok(())
    }
}
