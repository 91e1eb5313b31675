//! The daily keys of the visitor hash, which all nodes share.

use crate::domain::Result;
use crate::store::Store;
use crate::store::db::{Engine, params};

impl Store {
    /// The keys of `today` and tomorrow, made from `fresh` if no node has made them. Destroys older ones.
    pub async fn visitor_keys(&self, today: i64, fresh: [[u8; 16]; 2]) -> Result<[[u8; 16]; 2]> {
        let mut tx = self.clicks.write().await?;
        let is_sqlite = tx.engine() == Engine::Sqlite;
        if is_sqlite {
            tx.script("PRAGMA secure_delete = FAST").await?;
        }
        let rows = fresh.iter().zip(today..).map(|(secret, day)| params![day, &secret[..]]).collect();
        tx.insert("visitor_keys (day, secret)", "ON CONFLICT (day) DO NOTHING", rows).await?;
        let destroyed = tx.execute("DELETE FROM visitor_keys WHERE day < ?", params![today]).await?;
        let secret = "SELECT secret FROM visitor_keys WHERE day = ?";
        let keys = [tx.one(secret, params![today]).await?, tx.one(secret, params![today + 1]).await?];
        if is_sqlite && destroyed > 0 {
            // The log still has the page as it was. Only the writer can empty it, and only between transactions.
            tx.script("COMMIT; PRAGMA wal_checkpoint(TRUNCATE); BEGIN").await?;
        }
        tx.commit().await.map(|()| keys)
    }
}
