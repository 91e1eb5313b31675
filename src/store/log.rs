//! Reading and pruning the change log, by which every process learns what others wrote.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Store;
use super::db::{FromRow, Row, params};
use crate::domain::{Result, Slot, Time};

/// A point in the log. The random token tells it from another history's entry at the same position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub epoch: i64,
    pub position: i64,
    pub token: i64,
}

/// What an entry can change besides codes. The numbers are stored.
#[derive(Clone, Copy)]
pub enum Area {
    /// Domains, bans and blocked hosts.
    Site = 1,
    /// Keys, sign-ins and roles.
    Access = 2,
    Epoch = 4,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub mark: Mark,
    pub areas: i64,
    /// Slots whose link changed or went.
    pub changed: Vec<Slot>,
    /// Slots that had no link and now have one, and the fold slots of their codes.
    pub added: Vec<Slot>,
}

pub const MOST_ENTRIES: i64 = 50_000;

/// What a node that starts must know of the log to judge copies that were made before.
#[derive(Default)]
pub struct Past {
    /// `changes` has every entry above this position that changed a link.
    pub floor: i64,
    pub changes: Vec<(i64, Vec<Slot>)>,
    /// Latest first.
    pub tokens: Vec<i64>,
}

impl Entry {
    pub fn touches(&self, area: Area) -> bool {
        self.areas & area as i64 != 0
    }
}

impl FromRow for Mark {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self { epoch: row.column()?, position: row.column()?, token: row.column()? })
    }
}

impl FromRow for Entry {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (mark, areas) = FromRow::from_row(row)?;
        Ok(Self { mark, areas, changed: unpack(row.column()?), added: unpack(row.column()?) })
    }
}

pub(super) fn pack(slots: &[Slot]) -> Option<Vec<u8>> {
    (!slots.is_empty()).then(|| slots.iter().flat_map(|slot| slot.0.to_le_bytes()).collect())
}

fn unpack(bytes: Option<Vec<u8>>) -> Vec<Slot> {
    bytes.unwrap_or_default().as_chunks().0.iter().map(|&bytes| Slot(i64::from_le_bytes(bytes))).collect()
}

impl Store {
    pub async fn last_mark(&self) -> Result<Mark> {
        self.lookups.read().await?.one("SELECT epoch, position, token FROM instance", params![]).await
    }

    /// The entry at `last` without its contents, if it is still there, and up to `limit` after it.
    pub async fn entries_from(&self, last: Mark, limit: usize) -> Result<Vec<Entry>> {
        let sql = "SELECT ?, position, token, areas, CASE WHEN position > ? THEN changed END,
                          CASE WHEN position > ? THEN added END
                   FROM changes WHERE position >= ? ORDER BY position LIMIT ?";
        let at = last.position;
        self.lookups.read().await?.all(sql, params![last.epoch, at, at, at, limit + 1]).await
    }

    pub async fn past(&self, until: Mark) -> Result<Past> {
        const MOST: usize = 1000;
        let mut conn = self.lookups.snapshot().await?;
        let sql = "SELECT token FROM changes WHERE position <= ? ORDER BY position DESC LIMIT ?";
        let tokens: Vec<i64> = conn.all(sql, params![until.position, MOST_ENTRIES]).await?;
        let sql =
            "SELECT position, changed FROM changes WHERE changed IS NOT NULL ORDER BY position DESC LIMIT ?";
        let rows: Vec<(i64, Option<Vec<u8>>)> = conn.all(sql, params![MOST]).await?;
        let floor = rows.get(MOST - 1).map_or(until.position + 1 - tokens.len() as i64, |oldest| oldest.0);
        Ok(Past {
            floor,
            tokens,
            changes: rows.into_iter().map(|(position, slots)| (position, unpack(slots))).collect(),
        })
    }

    /// Keeps an hour of entries, within bounds on their number.
    pub async fn prune_log(&self, now: Time) -> Result<()> {
        const FEWEST: i64 = 200;
        let last = self.last_mark().await?.position;
        let sql = "DELETE FROM changes WHERE position IN
            (SELECT position FROM changes WHERE position < ? ORDER BY position LIMIT 500) AND (position < ? OR made_at < ?)";
        let bounds = params![last - FEWEST, last - MOST_ENTRIES, now.minus(Duration::from_secs(3600))];
        self.delete_in_steps(sql, bounds).await
    }
}
