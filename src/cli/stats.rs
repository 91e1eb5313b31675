//! `linklet stats`: totals, a chart and the largest shares.

use anyhow::Result;
use clap::Args;
use jiff::tz::TimeZone;
use reqwest::Method;

use super::client::{Client, OnDomain, link_path};
use super::options::word;
use super::terminal::{self, say, say_json};
use crate::domain::stats::{Interval, Point, Share, Stats, StatsQuery};

const CHART_WIDTH: usize = 60;
const CHART_HEIGHT: u64 = 6;
const SHARES_SHOWN: usize = 5;

#[derive(Args)]
pub struct ShowStats {
    /// A link's code, short URL or id. Without one, the whole workspace
    link: Option<String>,
    #[command(flatten)]
    within: OnDomain,
    /// Only the links with this tag
    #[arg(short, long, conflicts_with = "link")]
    tag: Option<String>,
    /// The first day, or an RFC 3339 time
    #[arg(long)]
    from: Option<String>,
    /// The last day, or an RFC 3339 time
    #[arg(long)]
    to: Option<String>,
    /// The time zone of days and hours, such as Europe/Berlin [default: this machine's]
    #[arg(long)]
    tz: Option<String>,
    /// hour, day or month
    #[arg(long, value_parser = word::<Interval>)]
    interval: Option<Interval>,
    /// Only clicks from this host, or direct
    #[arg(long)]
    referrer: Option<String>,
    /// Only clicks from this country, such as DE
    #[arg(long)]
    country: Option<String>,
    /// Only clicks on desktop, mobile or tablet
    #[arg(long)]
    device: Option<String>,
    /// Only clicks in this browser
    #[arg(long)]
    browser: Option<String>,
    /// Only clicks on this system
    #[arg(long)]
    os: Option<String>,
    /// Only clicks in this language
    #[arg(long)]
    language: Option<String>,
    /// Only clicks with this utm_source
    #[arg(long)]
    utm_source: Option<String>,
    /// Only clicks with this utm_medium
    #[arg(long)]
    utm_medium: Option<String>,
    /// Only clicks with this utm_campaign
    #[arg(long)]
    utm_campaign: Option<String>,
    /// Only clicks sent on by this: `url`, `rules[0]`, `variants[1]` and so on
    #[arg(long)]
    served: Option<String>,
    /// Only QR scans, or with =false only other clicks
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    scan: Option<bool>,
    /// Print the statistics as JSON
    #[arg(long)]
    json: bool,
}

impl ShowStats {
    pub async fn run(self, client: &Client) -> Result<()> {
        let (path, domain) = match &self.link {
            Some(name) => (link_path(&client.find(name, &self.within).await?), None),
            None => (String::new(), self.within.domain),
        };
        let tz = self.tz.or_else(|| TimeZone::system().iana_name().map(str::to_owned));
        let zone = tz.as_deref().and_then(|name| TimeZone::get(name).ok()).unwrap_or(TimeZone::UTC);
        let Self { tag, from, to, interval, referrer, country, device, browser, os, language, .. } = self;
        let query = StatsQuery {
            from,
            to,
            tz,
            tag,
            domain,
            interval,
            referrer,
            country,
            device,
            browser,
            os,
            language,
            utm_source: self.utm_source,
            utm_medium: self.utm_medium,
            utm_campaign: self.utm_campaign,
            served: self.served,
            scan: self.scan,
            ..StatsQuery::default()
        };
        let reply = client.json(client.request(Method::GET, &format!("{path}/stats")).query(&query)).await?;
        if self.json { say_json(&reply) } else { say(describe(&serde_json::from_value(reply)?, &zone)) }
    }
}

fn describe(stats: &Stats, zone: &TimeZone) -> String {
    let Stats { clicks, visitors, scans, bots, undated_clicks, .. } = stats;
    let imported = if *undated_clicks > 0 { format!(" ({undated_clicks} imported)") } else { String::new() };
    let mut parts =
        vec![format!("Clicks {clicks}{imported}   Visitors {visitors}   Scans {scans}   Bots {bots}")];
    parts.extend(chart(&stats.series, stats.interval, zone));
    let mut rows = Vec::new();
    for (heading, shares) in [
        ("Referrers", &stats.referrers),
        ("Countries", &stats.countries),
        ("Devices", &stats.devices),
        ("Browsers", &stats.browsers),
        ("Systems", &stats.systems),
        ("Languages", &stats.languages),
        ("UTM sources", &stats.utm_sources),
        ("UTM mediums", &stats.utm_mediums),
        ("UTM campaigns", &stats.utm_campaigns),
        ("Served", &stats.served),
    ] {
        let all = shares.iter().map(|share| share.clicks).sum();
        for (at, Share { name, clicks }) in shares.iter().take(SHARES_SHOWN).enumerate() {
            let heading = if at == 0 { heading } else { "" };
            rows.push([heading.into(), name.clone(), format!("{clicks:>7}"), terminal::bar(*clicks, all)]);
        }
    }
    parts.extend((!rows.is_empty()).then(|| terminal::table(&rows, 1)));
    parts.join("\n\n")
}

fn chart(series: &[Point], interval: Interval, zone: &TimeZone) -> Option<String> {
    let joined = series.len().div_ceil(CHART_WIDTH).max(1);
    let values: Vec<u64> =
        series.chunks(joined).map(|points| points.iter().map(|point| point.clicks).sum()).collect();
    let top = values.iter().max().filter(|&&top| top > 0)?.to_string();
    let (unit, format) = match interval {
        Interval::Hour => ("hour", "%F %R"),
        Interval::Day => ("day", "%F"),
        Interval::Month => ("month", "%Y-%m"),
    };
    let label =
        |point: &Point| point.at.timestamp().to_zoned_datetime(zone.clone()).strftime(format).to_string();
    let step = if joined == 1 { unit.to_owned() } else { format!("{joined} {unit}s") };
    let margin = top.len();
    let mut lines: Vec<String> = (terminal::chart(&values, CHART_HEIGHT).iter().enumerate())
        .map(|(at, line)| format!("{:>margin$} │{}", if at == 0 { &top } else { "" }, line.trim_end()))
        .collect();
    lines.push(format!("{:margin$}  {} to {}, by {step}", "", label(series.first()?), label(series.last()?)));
    Some(lines.join("\n"))
}
