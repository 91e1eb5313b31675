//! A transaction on the links database, and the entry that it adds to the change log.

use std::ops::Range;
use std::sync::Arc;

use super::Store;
use super::db::{Conn, Engine, Param, params};
use super::log::{Area, Entry, Mark};
use crate::clock;
use crate::domain::{LinkId, Result, Secret, Time};

/// Holds the lock on the `instance` row, so there is one at a time across all nodes.
pub struct Write {
    pub(super) tx: Conn,
    pub(super) secret: Arc<Secret>,
    pub(super) entry: Entry,
    pub(super) next_link: LinkId,
    /// Links up to this one are in the search index.
    pub(super) indexed_through: LinkId,
    /// The highest sort key that any link has had.
    pub(super) newest_key: i64,
    /// How far the counter of generated codes has been leased.
    pub(super) next_number: i64,
}

/// Counter values that only one process may turn into codes, until the epoch ends.
#[derive(Clone, Debug)]
pub struct Lease {
    pub epoch: i64,
    pub numbers: Range<u64>,
}

impl Store {
    pub async fn write(&self) -> Result<Write> {
        self.write_in(self.links.write().await?).await
    }

    pub(super) async fn write_in(&self, mut tx: Conn) -> Result<Write> {
        let lock = if tx.engine() == Engine::Postgres { "FOR UPDATE" } else { "" };
        let sql = format!(
            "SELECT epoch, position, token, next_link_id, indexed_through, newest_key, next_number FROM instance {lock}"
        );
        let (last, next_link, indexed_through, newest_key, next_number): (Mark, _, _, _, _) =
            tx.one(&sql, params![]).await?;
        let mark = Mark { epoch: last.epoch, position: last.position + 1, token: rand::random() };
        let entry = Entry { mark, areas: 0, changed: Vec::new(), added: Vec::new() };
        Ok(Write {
            tx,
            secret: self.secret.clone(),
            entry,
            next_link,
            indexed_through,
            newest_key,
            next_number,
        })
    }

    /// Repeats a statement that deletes a few rows until it finds none, so that other writes get their turn.
    pub(super) async fn delete_in_steps(&self, sql: &str, params: Vec<Param>) -> Result<()> {
        loop {
            let mut tx = self.links.write().await?;
            if tx.execute(sql, params.clone()).await? == 0 {
                return Ok(());
            }
            tx.commit().await?;
        }
    }

    /// After the first, a lease starts no lower than the instance's age allows. So a database that is put back
    /// to an earlier day by other means than ours still does not give out the numbers of the days it lost.
    pub async fn lease(&self, size: u32) -> Result<Lease> {
        const MILLISECONDS_A_NUMBER: i64 = 2;
        let mut tx = self.links.write().await?;
        let born: Time = tx.one("SELECT min(created_at) FROM workspaces", params![]).await?;
        let by_age = (clock::now().0 - born.0) / MILLISECONDS_A_NUMBER;
        let sql = "UPDATE instance SET next_number = ? + CASE WHEN next_number BETWEEN 1 AND ? THEN ? ELSE next_number END
                   RETURNING epoch, next_number";
        let (epoch, end): (i64, i64) = tx.one(sql, params![size, by_age, by_age]).await?;
        tx.commit().await?;
        Ok(Lease { epoch, numbers: end as u64 - u64::from(size)..end as u64 })
    }

    /// Declares that writes may have been lost, as after a restore or a failover: every node drops its caches
    /// and leases, and the counters jump past what the lost writes could have used.
    ///
    /// With `ending`, nothing happens if another node has already ended that epoch.
    pub async fn start_epoch(&self, ending: Option<i64>) -> Result<()> {
        let mut write = self.write().await?;
        if ending.is_some_and(|epoch| epoch != write.epoch()) {
            return Ok(());
        }
        write.start_epoch().await?;
        write.commit().await.map(drop)
    }
}

impl Write {
    pub fn epoch(&self) -> i64 {
        self.entry.mark.epoch
    }

    pub(super) async fn start_epoch(&mut self) -> Result<()> {
        const NUMBERS_SKIPPED: i64 = 1 << 26;
        const IDS_SKIPPED: i64 = 1 << 22;
        let sql = "UPDATE instance SET epoch = ?, next_number = next_number + ?";
        self.tx.execute(sql, params![rand::random::<i64>(), NUMBERS_SKIPPED]).await?;
        self.next_link.0 += IDS_SKIPPED;
        self.touch(Area::Epoch);
        Ok(())
    }

    /// Tells every node that something in `area` changed.
    pub fn touch(&mut self, area: Area) {
        self.entry.areas |= area as i64;
    }

    /// The id that the next new link gets.
    pub fn next_link(&self) -> LinkId {
        self.next_link
    }

    /// Returns the log entry, if anything that nodes remember has changed.
    pub async fn commit(mut self) -> Result<Option<Entry>> {
        let Entry { mark, areas, changed, added } = &self.entry;
        let logged = *areas != 0 || !changed.is_empty() || !added.is_empty();
        if logged {
            let sql = "UPDATE instance SET position = ?, token = ?, next_link_id = ?, newest_key = ?";
            self.tx.execute(sql, params![mark.position, mark.token, self.next_link, self.newest_key]).await?;
            let sql = "INSERT INTO changes (position, token, made_at, areas, changed, added) VALUES (?, ?, ?, ?, ?, ?)";
            let (changed, added) = (super::log::pack(changed), super::log::pack(added));
            self.tx
                .execute(sql, params![mark.position, mark.token, clock::now(), *areas, changed, added])
                .await?;
        }
        self.tx.commit().await?;
        Ok(logged.then_some(self.entry))
    }
}
