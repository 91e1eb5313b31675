//! The command line. Some commands work on the database; the others call a running server.

mod client;
mod shorten;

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
    /// Make short URLs
    Shorten(shorten::Args),
}

pub fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("linklet: {error:#}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode> {
    match dotenvy::from_path(".env") {
        Err(error) if error.not_found() => {}
        // The error would quote the line, which may hold a secret.
        Err(dotenvy::Error::LineParse(line, _)) => {
            let name = line.split(['=', ' ']).next().unwrap_or_default();
            anyhow::bail!(
                ".env must have lines like NAME=value, with quotes around a value that has spaces: see {name}"
            );
        }
        read => read.context(".env could not be read")?,
    }
    let _ = crate::store::tls::provider().install_default();
    let matches = Given::add_flags(Cli::command()).get_matches();
    let config = Config::parse(&Given::from_matches(&matches))?;
    match Cli::from_arg_matches(&matches)?.command.unwrap_or(Command::Serve) {
        Command::Serve => server::run(config).map(|()| ExitCode::SUCCESS),
        Command::Migrate => {
            server::runtime()?.block_on(server::open_store(&config))?;
            println!("The database is up to date.");
            Ok(ExitCode::SUCCESS)
        }
        Command::Shorten(args) => server::runtime()?.block_on(shorten::run(&Client::new(&config)?, args)),
    }
}
