//! The command line. Some commands work on the database; the others call a running server.

mod backup;
mod client;
mod domain;
mod exit;
mod export;
mod import;
mod inspect;
mod links;
mod options;
mod shorten;
mod stats;
mod terminal;
mod user;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::client::Client;
use crate::config::{Config, Given};
use crate::server;

/// A self-hosted URL shortener. With no command, it serves.
#[derive(Parser)]
#[command(
    name = "linklet",
    version,
    after_help = "Every setting is a flag and an environment variable: see --help."
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Start the server
    Serve,
    /// Create the database or bring its schema up to date, then exit
    Migrate,
    /// Write the whole instance to one file, also while it serves
    Backup(backup::Backup),
    /// Fill the database from a backup
    Restore(backup::Restore),
    /// Copy the whole instance to another database, such as from SQLite to PostgreSQL
    Copy(backup::CopyTo),
    /// List users, create one, or recover an account
    #[command(subcommand)]
    User(user::Command),
    #[command(flatten)]
    Call(Box<Call>),
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
}

/// The commands that call a running server.
#[derive(Subcommand)]
enum Call {
    /// Make short URLs
    Shorten(shorten::Shorten),
    /// List links, or search them
    List(links::List),
    /// Change a link
    Edit(links::Edit),
    /// Delete links, by name or by filter
    Delete(links::Delete),
    /// Show the clicks of a link or of the workspace
    Stats(stats::ShowStats),
    /// Show a link's edits
    History(inspect::History),
    /// Show where a visitor would go, without counting a click
    Try(inspect::Try),
    /// List, add or remove custom domains
    #[command(subcommand)]
    Domain(domain::Command),
    /// Draw or save a link's QR code
    Qr(links::Qr),
    /// Import links from a file, or from a running Shlink, YOURLS or Kutt
    Import(import::Import),
    /// Export every link of the workspace
    Export(export::Export),
    /// Succeed if the server is ready for traffic, as a health check that needs no other program
    Ready,
}

impl Call {
    async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::Shorten(command) => command.run(client).await,
            Self::List(command) => command.run(client).await,
            Self::Edit(command) => command.run(client).await,
            Self::Delete(command) => command.run(client).await,
            Self::Stats(command) => command.run(client).await,
            Self::History(command) => command.run(client).await,
            Self::Try(command) => command.run(client).await,
            Self::Domain(command) => command.run(client).await,
            Self::Qr(command) => command.run(client).await,
            Self::Import(command) => command.run(client).await,
            Self::Export(command) => command.run(client).await,
            Self::Ready => client.check_ready().await.and_then(|()| terminal::say("Ready.")),
        }
    }
}

pub fn main() -> ExitCode {
    run().map_or_else(|error| exit::report(&error), |()| ExitCode::SUCCESS)
}

fn run() -> Result<()> {
    match dotenvy::from_path(".env") {
        Err(error) if error.not_found() => {}
        // The error would quote a part of the line, which may be a secret.
        Err(dotenvy::Error::LineParse(..)) => {
            let last_good = dotenvy::from_path_iter(".env")?.map_while(Result::ok).last();
            let place = last_good.map_or("the first one".into(), |(name, _)| format!("the one after {name}"));
            anyhow::bail!(
                ".env must have lines like NAME=value, with quotes around a value that has spaces: see {place}"
            );
        }
        read => read.context(".env could not be read")?,
    }
    let _ = crate::store::tls::provider().install_default();
    let matches = Given::add_flags(Cli::command()).get_matches();
    let config = Config::parse(&Given::from_matches(&matches))?;
    match Cli::from_arg_matches(&matches)?.command.unwrap_or(Command::Serve) {
        Command::Serve => server::run(config),
        Command::User(command) => server::runtime()?.block_on(user::run(config, command)),
        Command::Migrate => {
            server::runtime()?.block_on(server::open_store(&config))?;
            terminal::say("The database is up to date.")
        }
        Command::Backup(command) => server::runtime()?.block_on(command.run(&config)),
        Command::Restore(command) => server::runtime()?.block_on(command.run(&config)),
        Command::Copy(command) => server::runtime()?.block_on(command.run(&config)),
        Command::Call(command) => server::runtime()?.block_on(command.run(&Client::new(&config)?)),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Given::add_flags(Cli::command()), "linklet", &mut script);
            terminal::say(String::from_utf8_lossy(&script))
        }
    }
}
