//! `linklet shorten`.

use std::process::ExitCode;

use anyhow::Result;
use reqwest::Method;

use super::client::Client;
use crate::domain::link::{LinkFields, LinkView};
use crate::domain::target;

#[derive(clap::Args)]
pub struct Args {
    /// The targets. A bare host gets https://
    #[arg(required = true, value_name = "URL")]
    urls: Vec<String>,
}

pub async fn run(client: &Client, args: Args) -> Result<ExitCode> {
    for url in &args.urls {
        let request = client.request(Method::POST, "/links").json(&LinkFields::to(target::with_scheme(url)));
        println!("{}", client.send::<LinkView>(request).await?.short_url);
    }
    Ok(ExitCode::SUCCESS)
}
