//! `linklet backup`, `restore` and `copy`, which work on the database itself.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;

use super::terminal::say;
use crate::config::Config;
use crate::store::backup::{self, Counts, IfInUse};
use crate::store::{IfMissing, Store};

#[derive(Args)]
pub struct Backup {
    /// Where to write it. An older backup there is replaced once the new one is whole
    file: PathBuf,
}

#[derive(Args)]
pub struct Restore {
    /// What `linklet backup` wrote, on either engine
    file: PathBuf,
    #[command(flatten)]
    force: Force,
}

#[derive(Args)]
pub struct CopyTo {
    /// A postgres:// URL, or sqlite:FOLDER
    #[arg(long, value_name = "DATABASE_URL")]
    to: String,
    #[command(flatten)]
    force: Force,
}

#[derive(Args)]
struct Force {
    /// Replace everything in a database that is already in use
    #[arg(long)]
    force: bool,
}

impl Force {
    fn if_in_use(&self) -> IfInUse {
        if self.force { IfInUse::Replace } else { IfInUse::Refuse }
    }
}

impl Backup {
    pub async fn run(self, config: &Config) -> Result<()> {
        let counts = Store::open(config, IfMissing::Refuse).await?.back_up(&self.file).await?;
        say(format_args!("Backed up {} to {}", describe(&counts), self.file.display()))
    }
}

impl Restore {
    pub async fn run(self, config: &Config) -> Result<()> {
        let backup = backup::Backup::open(&self.file, &config.scratch_dir()).await?;
        let store = Store::open(&Config { code_key: None, ..config.clone() }, IfMissing::Create).await?;
        let counts = store.restore(&backup, self.force.if_in_use()).await?;
        say(format_args!("Restored {}", describe(&counts)))
    }
}

impl CopyTo {
    pub async fn run(self, config: &Config) -> Result<()> {
        let mut to = Config { database_url: None, replica_url: None, code_key: None, ..config.clone() };
        match self.to.split_once(':') {
            Some(("postgres" | "postgresql", _)) => to.database_url = Some(self.to),
            Some(("sqlite", folder)) if !folder.trim_matches('/').is_empty() => {
                to.data_dir = folder.strip_prefix("//").unwrap_or(folder).into();
            }
            None if self.to.contains('/') => to.data_dir = self.to.into(),
            _ => bail!("--to must be a postgres:// URL, or sqlite: and a folder"),
        }
        let folder =
            |config: &Config| config.database_url.is_none().then(|| config.data_dir.canonicalize().ok());
        if to.database_url == config.database_url && folder(&to) == folder(config) {
            bail!("--to is the database that would be copied: DATABASE_URL or DATA_DIR names the source");
        }
        let source = Store::open(config, IfMissing::Refuse).await?;
        let counts =
            Store::open(&to, IfMissing::Create).await?.copy_from(&source, self.force.if_in_use()).await?;
        let setting = match to.database_url {
            Some(_) => "DATABASE_URL set to it, and ADMIN_API_KEY if you use admin.key".to_owned(),
            None => format!("DATA_DIR={} and no DATABASE_URL", to.data_dir.display()),
        };
        say(format_args!("Copied {}. To use the copy, start Linklet with {setting}", describe(&counts)))
    }
}

fn describe(counts: &Counts) -> String {
    let links = counts.iter().find(|(table, _)| table == "links").map_or(0, |(_, rows)| *rows);
    let rows: u64 = counts.iter().map(|(_, rows)| rows).sum();
    format!("{links} link{} ({rows} rows in all, verified)", if links == 1 { "" } else { "s" })
}
