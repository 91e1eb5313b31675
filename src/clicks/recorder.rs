//! Holds clicks between the visit and the database: first in a batch, then packed in a bounded queue.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Click;
use super::classify::Lines;
use super::packed::{Batch, Block, Row};
use crate::clock;
use crate::domain::Result;
use crate::metrics::Metrics;
use crate::store::Store;
use crate::store::clicks::NewBlock;

const QUEUE_BYTES: usize = 32 << 20;
const BLOCK_ROWS: usize = 16_384;
/// After an outage the queue drains in transactions of about this size.
const WRITE_BYTES: usize = 2 << 20;

pub struct Recorder {
    process: i64,
    batch: Mutex<Batch>,
    queue: Mutex<Queue>,
    metrics: Arc<Metrics>,
}

#[derive(Default)]
struct Queue {
    blocks: VecDeque<NewBlock>,
    bytes: usize,
    last_sequence: i64,
}

thread_local! {
    static LINES: RefCell<Lines> = RefCell::default();
}

impl Recorder {
    pub fn new(process: i64, metrics: Arc<Metrics>) -> Self {
        Self { process, batch: Mutex::default(), queue: Mutex::default(), metrics }
    }

    pub fn record(&self, click: &Click, visitor: u64) {
        let Click { at, workspace, link, .. } = *click;
        let is_full = LINES.with_borrow_mut(|lines| {
            let lines = lines.of(click);
            let mut batch = self.batch.lock();
            let facets = batch.intern(lines);
            batch.rows.push(Row { at, workspace, link, visitor, weight: 1, facets });
            batch.rows.len() == BLOCK_ROWS
        });
        // Takes under a millisecond, and bounds the batch however late the timer is.
        if is_full {
            self.seal();
        }
    }

    /// Packs the batch into the queue, or drops it if the queue is full.
    pub fn seal(&self) {
        // Held from the start, so that no batch is between the two places when a last flush looks.
        let mut queue = self.queue.lock();
        let batch = {
            let mut batch = self.batch.lock();
            let next = Batch::with_capacity(batch.rows.len().next_power_of_two().min(BLOCK_ROWS));
            std::mem::replace(&mut *batch, next)
        };
        for rows in batch.rows.chunks(BLOCK_ROWS) {
            let data = Block::pack(&batch, rows);
            if queue.bytes + data.len() > QUEUE_BYTES {
                self.metrics.clicks_dropped.inc_by(rows.len() as u64);
                continue;
            }
            queue.bytes += data.len();
            queue.last_sequence += 1;
            let sequence = queue.last_sequence;
            queue.blocks.push_back(NewBlock { sequence, rows: rows.len(), data });
        }
        self.metrics.clicks_queued.set(queue.bytes as i64);
    }

    /// Stores what is queued now. Blocks leave the queue only once committed, so this may be cancelled, fail
    /// or run twice at once.
    pub async fn write(&self, store: &Store) -> Result<()> {
        let goal = self.queue.lock().last_sequence;
        loop {
            let blocks = self.oldest();
            let Some(last) = blocks.last().map(|block| block.sequence) else { return Ok(()) };
            store.append_clicks(self.process, blocks, clock::now()).await?;
            self.release_through(last);
            if last >= goal {
                return Ok(());
            }
        }
    }

    fn oldest(&self) -> Vec<NewBlock> {
        let mut bytes = 0;
        let has_room = |block: &&NewBlock| {
            bytes += block.data.len();
            bytes - block.data.len() < WRITE_BYTES
        };
        self.queue.lock().blocks.iter().take_while(has_room).cloned().collect()
    }

    fn release_through(&self, sequence: i64) {
        let mut queue = self.queue.lock();
        while let Some(block) = queue.blocks.pop_front_if(|block| block.sequence <= sequence) {
            queue.bytes -= block.data.len();
            self.metrics.clicks_recorded.inc_by(block.rows as u64);
        }
        self.metrics.clicks_queued.set(queue.bytes as i64);
    }

    /// How many clicks are queued.
    pub fn waiting(&self) -> usize {
        self.queue.lock().blocks.iter().map(|block| block.rows).sum()
    }
}
