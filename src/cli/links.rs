//! `linklet list`, `edit`, `delete` and `qr`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::Args;
use reqwest::Method;
use serde_json::{Value, json};

use super::client::{Client, OnDomain, items, link_path, text};
use super::options::{LinkOptions, when};
use super::terminal::{self, plain, say, say_json};
use crate::domain::Time;
use crate::domain::target::with_scheme;

const PAGE: usize = 1000;

#[derive(Args)]
struct Filters {
    /// Only links with this tag
    #[arg(short, long)]
    tag: Option<String>,
    /// Only links in this state
    #[arg(long, value_parser = ["active", "scheduled", "expired", "disabled", "exhausted"])]
    status: Option<String>,
    /// Only links made before then
    #[arg(long, value_name = "WHEN", value_parser = when)]
    created_before: Option<Time>,
    /// Only links that expired before then
    #[arg(long, value_name = "WHEN", value_parser = when)]
    expired_before: Option<Time>,
}

impl Filters {
    fn pairs(&self) -> Vec<(&'static str, String)> {
        let filters = [
            ("tag", self.tag.clone()),
            ("status", self.status.clone()),
            ("createdBefore", self.created_before.map(|time| time.to_string())),
            ("expiredBefore", self.expired_before.map(|time| time.to_string())),
        ];
        filters.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}

#[derive(Args)]
pub struct List {
    /// Words to look for in codes, targets, titles and tags
    words: Vec<String>,
    #[command(flatten)]
    filters: Filters,
    /// Only links on this domain
    #[arg(long)]
    domain: Option<String>,
    /// Most clicked first, instead of newest first
    #[arg(long, value_parser = ["clicks"])]
    sort: Option<String>,
    /// How many to show
    #[arg(short = 'n', long, default_value_t = 50, conflicts_with = "all")]
    limit: usize,
    /// Show every one
    #[arg(long)]
    all: bool,
    /// Print a JSON array of links
    #[arg(long)]
    json: bool,
}

impl List {
    pub async fn run(self, client: &Client) -> Result<()> {
        let words = Some(self.words.join(" ")).filter(|words| !words.is_empty());
        let wanted = if self.all { usize::MAX } else { self.limit };
        let (mut shown, mut cursor) = (0, None);
        loop {
            let limit = Some(PAGE.min(wanted - shown).to_string());
            let query = [
                ("q", &words),
                ("domain", &self.domain),
                ("sort", &self.sort),
                ("cursor", &cursor),
                ("limit", &limit),
            ];
            let request = client.request(Method::GET, "/links").query(&self.filters.pairs()).query(&query);
            let page = client.json(request).await?;
            let links = items(&page, "items");
            if self.json {
                for (link, at) in links.iter().zip(shown..) {
                    say(format_args!("{}{link}", if at == 0 { '[' } else { ',' }))?;
                }
            } else if !links.is_empty() {
                say(link_table(links, shown == 0))?;
            }
            shown += links.len();
            cursor = page["nextCursor"].as_str().map(str::to_owned);
            if cursor.is_none() || shown >= wanted {
                break;
            }
        }
        if cursor.is_some() {
            eprintln!("There are more: add --all, or a higher --limit");
        } else if shown == 0 && !self.json {
            eprintln!("No links");
        }
        if self.json { say(if shown == 0 { "[]" } else { "]" }) } else { Ok(()) }
    }
}

fn link_table(links: &[Value], with_header: bool) -> String {
    let header = ["SHORT URL", "CLICKS", "STATUS", "CREATED", "TARGET", "TITLE"].map(String::from);
    let row = |link: &Value| {
        let field = |name| text(link, name).to_owned();
        let short_url =
            percent_encoding::percent_decode_str(text(link, "shortUrl")).decode_utf8_lossy().into();
        let day = text(link, "createdAt").chars().take(10).collect();
        [
            short_url,
            format!("{:>6}", link["clicks"].to_string()),
            field("status"),
            day,
            field("url"),
            field("title"),
        ]
    };
    terminal::table(
        &with_header.then_some(header).into_iter().chain(links.iter().map(row)).collect::<Vec<_>>(),
        4,
    )
}

/// What `--clear` takes, beside the field that it sets to null.
const CLEARABLE: [(&str, &str); 17] = [
    ("title", "title"),
    ("tags", "tags"),
    ("tag", "tags"),
    ("aliases", "aliases"),
    ("alias", "aliases"),
    ("starts-at", "startsAt"),
    ("expires-at", "expiresAt"),
    ("fallback-url", "fallbackUrl"),
    ("password", "password"),
    ("max-clicks", "maxClicks"),
    ("confirm", "confirm"),
    ("redirect-status", "redirectStatus"),
    ("cache-seconds", "cacheSeconds"),
    ("rules", "rules"),
    ("rule", "rules"),
    ("variants", "variants"),
    ("variant", "variants"),
];

#[derive(Args)]
pub struct Edit {
    /// Its code, short URL or id
    link: String,
    #[command(flatten)]
    within: OnDomain,
    /// A new target
    #[arg(long)]
    url: Option<String>,
    /// Remove an option; repeat it for several
    #[arg(long, value_name = "OPTION", value_parser = CLEARABLE.map(|(flag, _)| flag))]
    clear: Vec<String>,
    /// Print the link as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: LinkOptions,
}

impl Edit {
    pub async fn run(self, client: &Client) -> Result<()> {
        let mut fields = self.options.fields()?;
        fields.url = self.url.map(|url| Some(with_scheme(&url)));
        let mut body = json!(fields);
        for (flag, field) in
            CLEARABLE.into_iter().filter(|(flag, _)| self.clear.iter().any(|own| own == flag))
        {
            if body.get(field).is_some_and(|value| !value.is_null()) {
                bail!("Either set {flag} or clear it, not both");
            }
            body[field] = Value::Null;
        }
        if body == json!({}) {
            bail!("Say what to change, such as --url or --title: see `linklet edit --help`");
        }
        let path = link_path(&client.find(&self.link, &self.within).await?);
        let link = client.json(client.request(Method::PATCH, &path).json(&body)).await?;
        if self.json { say_json(&link) } else { say(link_table(&[link], true)) }
    }
}

#[derive(Args)]
pub struct Delete {
    /// Their codes, short URLs or ids
    #[arg(
        value_name = "LINK",
        required_unless_present_any = ["Filters", "all"],
        conflicts_with_all = ["Filters", "all"]
    )]
    links: Vec<String>,
    #[command(flatten)]
    within: OnDomain,
    #[command(flatten)]
    filters: Filters,
    /// Every link of the workspace, or of --domain
    #[arg(long, conflicts_with = "Filters")]
    all: bool,
    /// Go ahead with a deletion by filter or --all
    #[arg(long)]
    yes: bool,
    /// Print the count as JSON
    #[arg(long)]
    json: bool,
}

impl Delete {
    pub async fn run(self, client: &Client) -> Result<()> {
        let deleted =
            if self.links.is_empty() { self.matching(client).await? } else { self.named(client).await? };
        match deleted {
            _ if self.json => say_json(&json!({ "deleted": deleted })),
            1 => say("Deleted 1 link"),
            _ => say(format_args!("Deleted {deleted} links")),
        }
    }

    /// Finds them all first, so that a mistyped name deletes nothing.
    async fn named(&self, client: &Client) -> Result<u64> {
        let mut paths = std::collections::BTreeSet::new();
        for name in &self.links {
            paths.insert(link_path(&client.find(name, &self.within).await?));
        }
        for path in &paths {
            client.send(client.request(Method::DELETE, path)).await?;
        }
        Ok(paths.len() as u64)
    }

    async fn matching(&self, client: &Client) -> Result<u64> {
        if !self.yes {
            bail!(
                "This deletes every link that `linklet list` shows with the same filters: add --yes to go ahead"
            );
        }
        let mut query = self.filters.pairs();
        query.extend(self.within.domain.clone().map(|domain| ("domain", domain)));
        if query.is_empty() {
            query.push(("all", "true".into()));
        }
        let reply = client.json(client.request(Method::DELETE, "/links").query(&query)).await?;
        Ok(reply["deleted"].as_u64().unwrap_or(0))
    }
}

#[derive(Args)]
pub struct Qr {
    /// Its code, short URL or id
    link: String,
    #[command(flatten)]
    within: OnDomain,
    /// Save an image, ending in .svg or .png, instead of drawing it here
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Qr {
    pub async fn run(self, client: &Client) -> Result<()> {
        let link = client.find(&self.link, &self.within).await?;
        let Some(file) = self.output else {
            let short_url = text(&link, "shortUrl");
            return say(format_args!("{}\n{}", terminal::qr_code(short_url)?, plain(short_url)));
        };
        let format = file.extension().and_then(|end| end.to_str()).map(str::to_lowercase);
        let format =
            format.filter(|end| end == "svg" || end == "png").context("--output must end in .svg or .png")?;
        let request = client.request(Method::GET, &format!("{}/qr?format={format}", link_path(&link)));
        let image = client.send(request).await?.bytes().await.map_err(|error| client.unreachable(error))?;
        std::fs::write(&file, image).with_context(|| format!("Can't write {}", file.display()))
    }
}
