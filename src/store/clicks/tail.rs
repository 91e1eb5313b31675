//! Appends a process's blocks of clicks, each exactly once.

use std::time::Duration;

use crate::domain::{Result, Time};
use crate::store::Store;
use crate::store::db::params;

/// How long after its last write a process may still retry it.
const WRITER_LIFE: Duration = Duration::from_secs(30 * 86_400);

#[derive(Clone)]
pub struct NewBlock {
    /// Counts up from 1 in each process.
    pub sequence: i64,
    pub rows: usize,
    pub data: Vec<u8>,
}

impl Store {
    /// Stores those of `blocks`, which are in order, that `writer` has not stored before.
    pub async fn append_clicks(&self, writer: i64, blocks: Vec<NewBlock>, now: Time) -> Result<()> {
        let Some(last) = blocks.last().map(|block| block.sequence) else { return Ok(()) };
        let mut tx = self.clicks.write().await?;
        // The row lock makes a retry wait for an earlier attempt whose outcome is still open.
        let lock = "INSERT INTO click_writers (id, sequence, seen_at) VALUES (?, 0, ?)
                    ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at RETURNING sequence";
        let stored: i64 = tx.one(lock, params![writer, now]).await?;
        if stored == 0 {
            tx.execute("DELETE FROM click_writers WHERE seen_at < ?", params![now.minus(WRITER_LIFE)])
                .await?;
        }
        // Writers are random 64-bit numbers, so their runs of ids don't meet.
        let row = |block: NewBlock| params![writer.wrapping_add(block.sequence), now, block.rows, block.data];
        let rows = blocks.into_iter().filter(|block| block.sequence > stored).map(row).collect();
        tx.insert("click_blocks (id, made_at, row_count, data)", "", rows).await?;
        tx.execute("UPDATE click_writers SET sequence = ? WHERE id = ?", params![last.max(stored), writer])
            .await?;
        tx.commit().await
    }
}
