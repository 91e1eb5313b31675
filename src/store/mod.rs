//! All SQL, for both engines.

pub mod accounts;
pub mod backup;
pub mod catalog;
pub mod clicks;
pub mod db;
pub mod links;
pub mod log;
pub mod migrate;
pub mod redis;
mod site;
pub mod tls;
mod write;

use std::os::unix::fs::DirBuilderExt;
use std::sync::Arc;

use self::db::{Conn, Db, Engine, params};
pub use self::write::{Lease, Write};
use crate::clock;
use crate::config::Config;
use crate::domain::{Error, LinkId, Result, Secret};

pub const LINKS_FILE: &str = "links.db";
pub const CLICKS_FILE: &str = "clicks.db";

/// The databases of one instance. Clones share the connections.
#[derive(Clone)]
pub struct Store {
    links: Db,
    /// `links` through connections that only visits and the change log use.
    lookups: Db,
    standby: Option<Db>,
    clicks: Db,
    /// The standby if there is one, else `clicks`.
    click_reads: Db,
    pub secret: Arc<Secret>,
}

/// Whether opening a store may make a new one, or the tables that a newer schema has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfMissing {
    Create,
    Refuse,
}

impl Store {
    pub async fn open(config: &Config, if_missing: IfMissing) -> Result<Self> {
        let (links, clicks) = match &config.database_url {
            Some(url) => {
                let links = Db::postgres(url, 8)?;
                if if_missing == IfMissing::Refuse {
                    let made = "SELECT to_regclass('instance') IS NOT NULL";
                    require(links.read().await?.one(made, params![]).await?, "DATABASE_URL")?;
                }
                let clicks = links.separate(4)?;
                (links, clicks)
            }
            None => {
                let folder = &config.data_dir;
                let usable = if_missing == IfMissing::Create || folder.join(LINKS_FILE).exists();
                require(usable, &format!("DATA_DIR ({})", folder.display()))?;
                let unusable = |cause: &dyn std::fmt::Display| {
                    let detail = format!(
                        "DATA_DIR must be a folder that Linklet can write, not {}: {cause}",
                        folder.display()
                    );
                    Error::invalid("invalid_data_dir", detail)
                };
                std::fs::DirBuilder::new()
                    .recursive(true)
                    .mode(0o700)
                    .create(folder)
                    .map_err(|e| unusable(&e))?;
                let open = |file| Db::sqlite(&folder.join(file), 4).map_err(|error| unusable(&error));
                (open(LINKS_FILE)?, open(CLICKS_FILE)?)
            }
        };
        let mut tx = migrate::run(&links, migrate::MAIN, if_missing).await?;
        let secret = Arc::new(first_rows(&mut tx, config.code_key).await?);
        tx.commit().await?;
        migrate::run(&clicks, migrate::CLICKS, if_missing).await?.commit().await?;

        let standby = config.replica_url.as_deref().map(|url| Db::postgres(url, 2)).transpose()?;
        let click_reads =
            standby.as_ref().map_or_else(|| Ok(clicks.clone()), |standby| standby.separate(4))?;
        Ok(Self { lookups: links.separate(5)?, links, standby, clicks, click_reads, secret })
    }

    /// Fails once another instance has been restored over this one. Its codes are filed under other keys, so a
    /// process that went on with the old ones would lose every link that it touched.
    pub async fn check_same_instance(&self) -> Result<()> {
        let keys = self.lookups.read().await?.one("SELECT secret, code_key FROM instance", params![]).await;
        let (secret, code_key) = keys?;
        if Secret::new(secret, &code_key).public_id(LinkId(1)) == self.secret.public_id(LinkId(1)) {
            return Ok(());
        }
        Err(Error::unavailable("The database now holds another instance: restart this server"))
    }

    pub fn engine(&self) -> Engine {
        self.links.engine()
    }
}

fn require(exists: bool, place: &str) -> Result<()> {
    let detail =
        format!("There is no Linklet database in {place}: check the setting, or run `linklet serve` first");
    if exists { Ok(()) } else { Err(Error::invalid("no_database", detail)) }
}

/// Reads the instance's keys, making them and the first workspace in a new database.
async fn first_rows(tx: &mut Conn, wanted_code_key: Option<[u8; 16]>) -> Result<Secret> {
    if let Some((secret, code_key)) = tx.optional("SELECT secret, code_key FROM instance", params![]).await? {
        if wanted_code_key.is_some_and(|wanted| wanted != code_key) {
            let detail = "SHORT_CODE_KEY differs from the key that this database was started with: unset it";
            return Err(Error::conflict("code_key_differs", detail));
        }
        return Ok(Secret::new(secret, &code_key));
    }
    let (secret, code_key): ([u8; 16], _) = (rand::random(), wanted_code_key.unwrap_or_else(rand::random));
    let (now, epoch, token): (_, i64, i64) = (clock::now(), rand::random(), rand::random());
    let instance = "INSERT INTO instance (code_key, secret, epoch, token, position, next_link_id, next_number, indexed_through, newest_key)
                    VALUES (?, ?, ?, ?, 0, 1, 0, 0, 0)";
    tx.execute(instance, params![&code_key[..], &secret[..], epoch, token]).await?;
    tx.execute(
        "INSERT INTO changes (position, token, made_at, areas) VALUES (0, ?, ?, 0)",
        params![token, now],
    )
    .await?;
    tx.execute("INSERT INTO workspaces (name, created_at) VALUES ('Main', ?)", params![now]).await?;
    Ok(Secret::new(secret, &code_key))
}
