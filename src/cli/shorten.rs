//! `linklet shorten`: targets from arguments or standard input.

use std::io::{self, BufRead, BufReader, IsTerminal};

use anyhow::{Context, Result, bail};
use clap::Args;
use encoding_rs_io::DecodeReaderBytesBuilder;
use reqwest::Method;
use serde_json::{Value, json};

use super::client::{Client, text};
use super::options::{LinkOptions, word};
use super::terminal::{self, plain, say, say_json};
use crate::domain::generate::Style;
use crate::domain::link::LinkFields;
use crate::domain::target::with_scheme;

const BATCH_LINKS: usize = 500;
const BATCH_BYTES: usize = 512 << 10;

#[derive(Args)]
pub struct Shorten {
    /// The targets. With none, or -, they are read from standard input, one a line
    #[arg(value_name = "URL")]
    urls: Vec<String>,
    /// A custom domain to put the links on
    #[arg(long)]
    domain: Option<String>,
    /// How to generate the code: permuted, random, hash or snowflake
    #[arg(long, value_parser = word::<Style>)]
    style: Option<Style>,
    /// The length of a random code, from 8 to 32
    #[arg(long)]
    length: Option<u32>,
    /// Give the workspace's working link for a target, if it has one
    #[arg(long)]
    reuse: bool,
    /// Draw each link's QR code
    #[arg(long, conflicts_with = "json")]
    qr: bool,
    /// Print each link as a line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: LinkOptions,
}

impl Shorten {
    pub async fn run(self, client: &Client) -> Result<()> {
        let fields = LinkFields {
            domain: self.domain.map(Some),
            style: self.style.map(Some),
            length: self.length.map(Some),
            reuse: self.reuse.then_some(Some(true)),
            ..self.options.fields()?
        };
        let to = |url: &str| LinkFields { url: Some(Some(with_scheme(url))), ..fields.clone() };
        let show = |link: &Value| match text(link, "shortUrl") {
            _ if self.json => say_json(link),
            short_url if self.qr => {
                say(format_args!("{}\n{}", terminal::qr_code(short_url)?, plain(short_url)))
            }
            short_url => say(plain(short_url)),
        };
        let mut urls = targets(self.urls)?.peekable();
        let (mut given, mut refused) = (0, 0);
        while urls.peek().is_some() {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            while batch.len() < BATCH_LINKS
                && bytes < BATCH_BYTES
                && let Some(url) = urls.next().transpose().context("Standard input must be text")?
            {
                bytes += json!(to(&url)).to_string().len();
                batch.push(url);
            }
            if let ([url], 0, None) = (&batch[..], given, urls.peek()) {
                return show(&client.json(client.request(Method::POST, "/links").json(&to(url))).await?);
            }
            let links: Vec<LinkFields> = batch.iter().map(|url| to(url)).collect();
            let request = client.request(Method::POST, "/links/batch").json(&json!({ "links": links }));
            let reply = client.json(request).await?;
            for (url, result) in batch.iter().zip(reply["results"].as_array().into_iter().flatten()) {
                given += 1;
                if result["link"].is_object() {
                    show(&result["link"])?;
                } else {
                    refused += 1;
                    eprintln!("linklet: {}: {}", plain(url), plain(text(&result["error"], "detail")));
                }
            }
        }
        match (given, refused) {
            (0, _) => bail!("Standard input had no URL"),
            (_, 0) => Ok(()),
            _ => bail!("{refused} of {given} URLs were refused"),
        }
    }
}

fn targets(arguments: Vec<String>) -> Result<Box<dyn Iterator<Item = io::Result<String>>>> {
    if arguments.is_empty() && io::stdin().is_terminal() {
        bail!("Give a URL to shorten, or pipe some in, one a line");
    }
    if !arguments.is_empty() && arguments != ["-"] {
        return Ok(Box::new(arguments.into_iter().map(Ok)));
    }
    let input = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(io::stdin());
    let lines = BufReader::new(input).lines();
    Ok(Box::new(lines.filter(|line| !line.as_ref().is_ok_and(|line| line.trim().is_empty()))))
}
