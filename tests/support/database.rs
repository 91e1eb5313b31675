//! A throwaway database, and a way into it for tests that must break it.

use std::path::Path;
use std::sync::Arc;

use linklet::config::Config;
use linklet::store::db::{Conn, Db};
use tempfile::TempDir;

/// Clones name the same database.
#[derive(Clone)]
pub struct Database {
    folder: Arc<TempDir>,
    /// `None` is SQLite.
    pub url: Option<String>,
}

impl Database {
    /// On the engine that this run tests.
    pub async fn new() -> Self {
        match std::env::var("LINKLET_TEST_POSTGRES") {
            Ok(server) => Self::on_postgres(&server).await,
            Err(_) => Self::sqlite(),
        }
    }

    pub fn sqlite() -> Self {
        Self { folder: Arc::new(TempDir::new().unwrap()), url: None }
    }

    pub fn at(url: &str) -> Self {
        Self { url: Some(url.to_owned()), ..Self::sqlite() }
    }

    /// `server` is a URL without a database name.
    pub async fn on_postgres(server: &str) -> Self {
        let name = format!("test_{:x}", rand::random::<u64>());
        let mut admin = Db::postgres(&format!("{server}/postgres"), 1).unwrap().read().await.unwrap();
        admin.script(&format!("CREATE DATABASE {name}")).await.unwrap();
        Self::at(&format!("{server}/{name}"))
    }

    /// `DATA_DIR`, and the working folder of the commands that tests run.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Default settings, for a test that opens the library on this database.
    pub fn config(&self) -> Config {
        let (folder, url) = (self.folder().to_str().unwrap(), self.url.as_deref().unwrap_or_default());
        Config::parse(&[("DATA_DIR", folder), ("DATABASE_URL", url)].into_iter().collect()).unwrap()
    }

    fn links(&self) -> Db {
        let db = match &self.url {
            Some(url) => Db::postgres(url, 1),
            None => Db::sqlite(&self.folder().join(linklet::store::LINKS_FILE), 1),
        };
        db.unwrap()
    }

    /// A transaction on the links database.
    pub async fn transaction(&self) -> Conn {
        self.links().write().await.unwrap()
    }

    pub async fn run(&self, sql: &str) {
        let mut tx = self.transaction().await;
        tx.script(sql).await.unwrap();
        tx.commit().await.unwrap();
    }

    /// Waits for as long as the search index and the zones' summaries come closer to being complete.
    pub async fn wait_until_indexed(&self) {
        const LEFT: &str = "SELECT next_link_id - 1 - indexed_through
                                   + (SELECT count(*) FROM link_zones WHERE links IS NULL) FROM instance";
        while let left @ 1.. = self.number(LEFT).await {
            super::eventually("indexing goes on", async || self.number(LEFT).await != left).await;
        }
    }

    pub async fn number(&self, sql: &str) -> i64 {
        self.links().read().await.unwrap().one(sql, Vec::new()).await.unwrap()
    }
}
