//! The flags that set a link's fields, shared by `shorten` and `edit`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use jiff::tz::TimeZone;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::clock;
use crate::domain::Time;
use crate::domain::link::{LinkFields, Rule, Variant};
use crate::domain::target::{Target, with_scheme};
use crate::domain::visitor::Os;

#[derive(Args)]
#[command(next_help_heading = "Link")]
pub struct LinkOptions {
    /// A custom code
    #[arg(short, long)]
    code: Option<String>,
    /// What to call it in lists
    #[arg(long)]
    title: Option<String>,
    /// A tag; repeat it for several
    #[arg(short, long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Another code for the same link; repeat it for several
    #[arg(long = "alias", value_name = "CODE")]
    aliases: Vec<String>,
    /// When it starts to work: a date or time, local unless it has an offset, or a span such as 12h or 7d
    #[arg(long, visible_alias = "starts", value_name = "WHEN", value_parser = when)]
    starts_at: Option<Time>,
    /// When it stops working, written like --starts-at
    #[arg(long, visible_alias = "expires", value_name = "WHEN", value_parser = when)]
    expires_at: Option<Time>,
    /// Turn it off
    #[arg(long, conflicts_with = "enable")]
    disable: bool,
    /// Turn it on again
    #[arg(long)]
    enable: bool,
    /// Where visitors go once it is expired, disabled or used up
    #[arg(long, value_name = "URL")]
    fallback_url: Option<String>,
    /// Visitors must enter this
    #[arg(long, conflicts_with = "password_file")]
    password: Option<String>,
    /// The same from a file, which keeps it out of the shell's history
    #[arg(long, value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// Stop after this many clicks
    #[arg(long, value_name = "COUNT")]
    max_clicks: Option<u32>,
    /// Ask visitors to press a button first [default: true with --max-clicks 1]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    confirm: Option<bool>,
    /// Pass the visitor's query on to the target [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    forward_query: Option<bool>,
    /// Append what follows the code to the target's path
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    forward_path: Option<bool>,
    /// 301, 302, 307 or 308
    #[arg(long, value_name = "STATUS")]
    redirect_status: Option<u16>,
    /// How long browsers may keep a 301 or 308
    #[arg(long, value_name = "SECONDS")]
    cache_seconds: Option<u32>,
    /// Conditions and a target, such as 'os=iOS,macOS country=DE https://example.com/de'; repeat it, in order.
    /// The conditions are device, os, country, language, query.KEY, after and before
    #[arg(long = "rule", value_name = "RULE", value_parser = rule)]
    rules: Vec<Rule>,
    /// One arm of a split, such as 70=https://example.com/a; repeat it for the others
    #[arg(long = "variant", value_name = "WEIGHT=URL", value_parser = variant)]
    variants: Vec<Variant>,
}

impl LinkOptions {
    /// Only what was given is set.
    pub fn fields(self) -> Result<LinkFields> {
        fn list<T>(values: Vec<T>) -> Option<Option<Vec<T>>> {
            (!values.is_empty()).then_some(Some(values))
        }
        let read = |path: PathBuf| std::fs::read_to_string(&path).with_context(|| path.display().to_string());
        let from_file = self.password_file.map(read).transpose()?;
        let password = self.password.or(from_file.map(|text| text.trim_end_matches(['\r', '\n']).to_owned()));
        Ok(LinkFields {
            code: self.code.map(Some),
            title: self.title.map(Some),
            tags: list(self.tags),
            aliases: list(self.aliases),
            starts_at: self.starts_at.map(Some),
            expires_at: self.expires_at.map(Some),
            disabled: (self.disable || self.enable).then_some(Some(self.disable)),
            fallback_url: self.fallback_url.map(|url| Some(with_scheme(&url))),
            password: password.map(Some),
            max_clicks: self.max_clicks.map(Some),
            confirm: self.confirm.map(Some),
            forward_query: self.forward_query.map(Some),
            forward_path: self.forward_path.map(Some),
            redirect_status: self.redirect_status.map(Some),
            cache_seconds: self.cache_seconds.map(Some),
            rules: list(self.rules),
            variants: list(self.variants),
            ..LinkFields::default()
        })
    }
}

/// Parses a flag's value as the API would the same word.
pub fn word<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_json::from_value(text.to_lowercase().into()).map_err(|cause| cause.to_string())
}

pub fn when(text: &str) -> Result<Time, &'static str> {
    let zone = TimeZone::system();
    let local = || zone.to_timestamp(text.parse().ok()?).ok();
    let later = || {
        let span: jiff::Span = text.parse().ok()?;
        Some(clock::now().timestamp().to_zoned_datetime(zone.clone()).checked_add(span).ok()?.timestamp())
    };
    let time = text.parse().ok().or_else(|| local().or_else(later).map(Time::from));
    time.ok_or("write it like 2030-01-31, '2030-01-31 09:00', 2030-01-31T09:00:00Z, 12h or 7d")
}

fn rule(text: &str) -> Result<Rule, String> {
    let words: Vec<&str> = text.split_whitespace().collect();
    let Some((url, conditions @ [_, ..])) = words.split_last() else {
        return Err("write conditions and then a target, such as 'os=iOS https://example.com/app'".into());
    };
    let mut holds = Map::new();
    for condition in conditions {
        let (name, value) = condition.split_once('=').ok_or(format!("write {condition} as NAME=VALUE"))?;
        let spelt = |value: &str| match name {
            "os" => Os::ALL
                .map(Os::name)
                .into_iter()
                .find(|os| os.eq_ignore_ascii_case(value))
                .unwrap_or(value)
                .into(),
            "device" => value.to_lowercase(),
            _ => value.to_owned(),
        };
        match name.strip_prefix("query.") {
            Some(key) if holds.get("query").is_none_or(Value::is_object) => {
                holds.entry("query").or_insert(json!({}))[key] = value.into();
            }
            _ if holds.contains_key(name) => {
                return Err(format!("give {name} once, with commas between its values"));
            }
            _ if matches!(name, "after" | "before") => drop(holds.insert(name.into(), json!(when(value)?))),
            _ => drop(holds.insert(name.into(), value.split(',').map(spelt).collect())),
        }
    }
    serde_json::from_value(json!({ "when": holds, "url": with_scheme(url) }))
        .map_err(|cause| cause.to_string())
}

fn variant(text: &str) -> Result<Variant, &'static str> {
    let parts = text.split_once('=').and_then(|(weight, url)| Some((weight.trim().parse().ok()?, url)));
    let (weight, url) = parts.ok_or("write a weight and a target, such as 70=https://example.com/a")?;
    Ok(Variant { url: Target::stored(with_scheme(url)), weight })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_is_conditions_and_then_a_target() {
        let parsed = rule("os=ios,Android query.ref=a=b after=2030-01-31T09:00:00+01:00 example.com/?x=1");
        let when =
            json!({ "os": ["iOS", "Android"], "query": { "ref": "a=b" }, "after": "2030-01-31T08:00:00Z" });
        assert_eq!(json!(parsed.unwrap()), json!({ "when": when, "url": "https://example.com/?x=1" }));
    }

    #[test]
    fn a_wrong_rule_names_its_fault() {
        for (text, fault) in [
            ("https://example.com", "conditions and then"),
            ("ios example.com", "NAME=VALUE"),
            ("city=Oslo example.com", "unknown field `city`"),
            ("os=iOS os=Linux example.com", "once"),
            ("query=a query.b=c example.com", "expected a map"),
            ("before=soon example.com", "7d"),
        ] {
            assert!(rule(text).unwrap_err().contains(fault), "{text}");
        }
    }
}
