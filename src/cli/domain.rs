//! `linklet domain`: list, add and remove custom domains.

use anyhow::Result;
use clap::Subcommand;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde_json::{Value, json};

use super::client::{Client, text};
use super::terminal::{plain, say, say_json, table};
use crate::domain::target::with_scheme;

#[derive(Subcommand)]
pub enum Command {
    /// List the custom domains
    List {
        /// Print a JSON array of domains
        #[arg(long)]
        json: bool,
    },
    /// Register a domain
    Add {
        /// In Unicode or punycode
        name: String,
        /// Where a visit to the bare domain goes
        #[arg(long, value_name = "URL")]
        root_redirect: Option<String>,
        /// Where a visit to an unknown code goes
        #[arg(long, value_name = "URL")]
        not_found_redirect: Option<String>,
        /// Print the domain as JSON
        #[arg(long)]
        json: bool,
    },
    /// Stop serving a domain. Its links are kept, and work again if it is added again
    Remove {
        /// In Unicode or punycode
        name: String,
    },
}

impl Command {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::List { json } => match client.all("/domains").await? {
                domains if json => say_json(&json!(domains)),
                domains if domains.is_empty() => {
                    eprintln!("No custom domains");
                    Ok(())
                }
                domains => say(domain_table(&domains)),
            },
            Self::Add { name, root_redirect, not_found_redirect, json } => {
                let body = json!({
                    "name": name,
                    "rootRedirect": root_redirect.as_deref().map(with_scheme),
                    "notFoundRedirect": not_found_redirect.as_deref().map(with_scheme),
                });
                let domain = client.json(client.request(Method::POST, "/domains").json(&body)).await?;
                if json { say_json(&domain) } else { say(domain_table(&[domain])) }
            }
            Self::Remove { name } => {
                let path = format!("/domains/{}", utf8_percent_encode(&name, NON_ALPHANUMERIC));
                client.send(client.request(Method::DELETE, &path)).await?;
                say(format_args!("Removed {}", plain(&name)))
            }
        }
    }
}

fn domain_table(domains: &[Value]) -> String {
    let mut rows = vec![["DOMAIN", "DEFAULT", "ROOT", "NOT FOUND"].map(String::from)];
    rows.extend(domains.iter().map(|domain| {
        let default = if domain["isDefault"] == true { "yes" } else { "" };
        [text(domain, "unicodeName"), default, text(domain, "rootRedirect"), text(domain, "notFoundRedirect")]
            .map(String::from)
    }));
    table(&rows, 2)
}
