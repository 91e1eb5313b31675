//! What the integration tests share: a real server on a throwaway database, and clients for it.
//!
//! The database is SQLite, or with `LINKLET_TEST_POSTGRES` set, a new one on that PostgreSQL server.

#![allow(dead_code, unused_imports, reason = "each test binary uses its own part of this")]

mod app;
mod client;
mod database;

use std::time::{Duration, Instant};

pub use app::{ADMIN_KEY, App, linklet};
pub use client::{BROWSER, Call, Caller, Reply};
pub use database::Database;
pub use serde_json::{Value, json};

/// Generous, so that a busy machine does not fail a test. A passing test never waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Waits for a condition to hold.
pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds().await {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// The time `seconds` from now, as the API writes it.
pub fn in_seconds(seconds: f64) -> String {
    linklet::domain::Time(linklet::clock::now().0 + (seconds * 1000.0) as i64).to_string()
}

/// A field that must be a string.
pub fn text<'a>(value: &'a Value, field: &str) -> &'a str {
    value[field].as_str().unwrap_or_else(|| panic!("no text in {field} of {value}"))
}
