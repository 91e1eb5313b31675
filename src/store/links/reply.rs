//! Replies kept for requests that carried an `Idempotency-Key`.

use std::time::Duration;

use crate::domain::{Result, Time};
use crate::store::db::{Conn, params};
use crate::store::{Store, Write};

const REPLY_LIFE: Duration = Duration::from_secs(24 * 3600);

/// Keyed hashes of the caller with their key, and of what they asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReplyKey {
    pub key: [u8; 16],
    pub request: [u8; 16],
}

async fn replies(conn: &mut Conn, key: ReplyKey, now: Time) -> Result<Option<(bool, String)>> {
    let sql = "SELECT request_hash = ?, reply FROM replies WHERE idempotency_key = ? AND made_at >= ?";
    conn.optional(sql, params![&key.request[..], &key.key[..], now.minus(REPLY_LIFE)]).await
}

impl Store {
    /// The reply kept under this key, and whether it answered the same request.
    pub async fn reply(&self, key: ReplyKey, now: Time) -> Result<Option<(bool, String)>> {
        replies(&mut self.links.read().await?, key, now).await
    }

    pub async fn prune_replies(&self, now: Time) -> Result<()> {
        let sql = "DELETE FROM replies WHERE idempotency_key IN
                   (SELECT idempotency_key FROM replies WHERE made_at < ? LIMIT 2000)";
        self.delete_in_steps(sql, params![now.minus(REPLY_LIFE)]).await
    }
}

impl Write {
    pub async fn reply(&mut self, key: ReplyKey, now: Time) -> Result<Option<(bool, String)>> {
        replies(&mut self.tx, key, now).await
    }

    pub async fn keep_reply(&mut self, key: ReplyKey, now: Time, reply: String) -> Result<()> {
        let sql = "INSERT INTO replies (idempotency_key, request_hash, made_at, reply) VALUES (?, ?, ?, ?)
                   ON CONFLICT (idempotency_key) DO UPDATE
                   SET request_hash = excluded.request_hash, made_at = excluded.made_at, reply = excluded.reply";
        self.tx.execute(sql, params![&key.key[..], &key.request[..], now, reply]).await.map(drop)
    }
}
