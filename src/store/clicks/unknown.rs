//! The most requested unknown codes: a short table that all nodes add to.

use std::time::Duration;

use crate::domain::{DomainId, Result, Time};
use crate::store::Store;
use crate::store::db::{FromRow, Row, params};

/// This many of the most requested stay, and as many of the latest, which gives a new code time to catch up.
const KEPT: usize = 1000;
const FORGOTTEN_AFTER: Duration = Duration::from_secs(30 * 86_400);
const MOST_REQUESTED: &str = "ORDER BY requests DESC, last_at DESC, code";
const LATEST: &str = "ORDER BY last_at DESC, requests DESC, code";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnknownRow {
    pub domain: DomainId,
    pub code: String,
    pub requests: i64,
    pub last_at: Time,
}

impl FromRow for UnknownRow {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            domain: row.column()?,
            code: row.column()?,
            requests: row.column()?,
            last_at: row.column()?,
        })
    }
}

impl Store {
    pub async fn add_unknown_codes(&self, codes: Vec<UnknownRow>, now: Time) -> Result<()> {
        let mut tx = self.clicks.write().await?;
        // Nodes take turns: adding and trimming the same rows in different orders would deadlock.
        tx.execute("UPDATE click_state SET version = version", params![]).await?;
        let add = "ON CONFLICT (domain_id, code)
                   DO UPDATE SET requests = unknown_codes.requests + excluded.requests, last_at = excluded.last_at";
        let rows =
            codes.into_iter().map(|row| params![row.domain, row.code, row.requests, row.last_at]).collect();
        tx.insert("unknown_codes (domain_id, code, requests, last_at)", add, rows).await?;
        let trim = format!(
            "DELETE FROM unknown_codes WHERE (domain_id, code) IN (
                 SELECT domain_id, code FROM (
                     SELECT domain_id, code, last_at, row_number() OVER ({MOST_REQUESTED}) AS by_requests,
                            row_number() OVER ({LATEST}) AS by_time
                     FROM unknown_codes
                 ) AS ranked WHERE last_at < ? OR by_requests > ? AND by_time > ?)"
        );
        tx.execute(&trim, params![now.minus(FORGOTTEN_AFTER), KEPT, KEPT]).await?;
        tx.commit().await
    }

    pub async fn unknown_codes(&self, limit: usize) -> Result<Vec<UnknownRow>> {
        let sql =
            format!("SELECT domain_id, code, requests, last_at FROM unknown_codes {MOST_REQUESTED} LIMIT ?");
        self.clicks.read().await?.all(&sql, params![limit]).await
    }
}
