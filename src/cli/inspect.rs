//! `linklet history` and `try`: what was done to a link, and what it would do.

use anyhow::Result;
use clap::Args;
use reqwest::Method;
use serde_json::{Value, json};

use super::client::{Client, OnDomain, items, link_path, text};
use super::options::when;
use super::terminal::{say, say_json, table};
use crate::domain::Time;

#[derive(Args)]
pub struct History {
    /// Its code, short URL or id
    link: String,
    #[command(flatten)]
    within: OnDomain,
    /// Print a JSON array of edits
    #[arg(long)]
    json: bool,
}

impl History {
    pub async fn run(self, client: &Client) -> Result<()> {
        let path = link_path(&client.find(&self.link, &self.within).await?);
        let edits = client.all(&format!("{path}/history")).await?;
        if self.json {
            return say_json(&json!(edits));
        }
        if edits.is_empty() {
            eprintln!("No edits");
            return Ok(());
        }
        let mut rows = vec![["WHEN", "BY", "FIELD", "FROM", "TO"].map(String::from)];
        for edit in &edits {
            rows.extend(items(edit, "changes").iter().map(|change| {
                [&edit["at"], &edit["by"], &change["field"], &change["from"], &change["to"]].map(cell)
            }));
        }
        say(table(&rows, 3))
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) => text.clone(),
        _ => value.to_string(),
    }
}

#[derive(Args)]
pub struct Try {
    /// Its code, short URL or id
    link: String,
    #[command(flatten)]
    within: OnDomain,
    /// desktop, mobile or tablet
    #[arg(long)]
    device: Option<String>,
    /// The visitor's system, such as iOS
    #[arg(long)]
    os: Option<String>,
    /// The visitor's country, such as DE
    #[arg(long)]
    country: Option<String>,
    /// As in an Accept-Language header
    #[arg(long)]
    language: Option<String>,
    /// What follows the code
    #[arg(long)]
    path: Option<String>,
    /// The visit's query, such as ref=poster
    #[arg(long)]
    query: Option<String>,
    /// The time of the visit [default: now]
    #[arg(long, value_name = "WHEN", value_parser = when)]
    at: Option<Time>,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
}

impl Try {
    pub async fn run(self, client: &Client) -> Result<()> {
        let path = link_path(&client.find(&self.link, &self.within).await?) + "/trial";
        let visitor = [
            ("device", self.device),
            ("os", self.os),
            ("country", self.country),
            ("language", self.language),
            ("path", self.path),
            ("query", self.query),
            ("at", self.at.map(|at| at.to_string())),
        ];
        let trial = client.json(client.request(Method::GET, &path).query(&visitor)).await?;
        if self.json { say_json(&trial) } else { say(describe(&trial)) }
    }
}

fn describe(trial: &Value) -> String {
    let outcome = text(trial, "outcome");
    let row = |place: &Value| {
        let chosen_by = match outcome {
            "rule" => format!("rules[{}]", place["index"]),
            "split" => format!("variants[{}]", place["index"]),
            "target" => "url".into(),
            other => other.into(),
        };
        let share = format!("{:>3.0}%", place["share"].as_f64().unwrap_or(0.0) * 100.0);
        [chosen_by, share, text(place, "url").into()]
    };
    let steps = [("asksPassword", "Asks for the password"), ("asksConfirmation", "Asks to press a button")];
    let mut lines: Vec<String> =
        steps.into_iter().filter(|(field, _)| trial[field] == true).map(|(_, step)| step.into()).collect();
    lines.push(match items(trial, "destinations") {
        [] if outcome == "gone" => "Gone".into(),
        [] => "Not found".into(),
        places => table(&places.iter().map(row).collect::<Vec<_>>(), 2),
    });
    lines.join("\n")
}
