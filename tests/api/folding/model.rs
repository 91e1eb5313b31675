//! The naive side of the comparison: a list of visits, counted one by one.

use std::collections::{BTreeMap, HashSet};

use jiff::tz::TimeZone;
use linklet::domain::stats::{Interval, Share, SingleClick, Stats, StatsQuery};
use linklet::domain::visitor::Served;
use linklet::domain::{LinkId, Time, WorkspaceId};

pub const DAY: i64 = 86_400_000;

/// Each kind of input, beside what must be made of it.
pub const AGENTS: [(&str, [&str; 3], bool); 5] = [
    ("Mozilla/5.0 (Windows NT 10.0) Chrome/131.0 Safari/537.36", ["desktop", "Windows", "Chrome"], false),
    ("Mozilla/5.0 (Windows NT 10.0) Chrome/132.0 Safari/537.36", ["desktop", "Windows", "Chrome"], false),
    ("Mozilla/5.0 (Android 14; Mobile) Firefox/133.0", ["mobile", "Android", "Firefox"], false),
    ("Mozilla/5.0 (iPad) Version/16.6 Mobile/15E148 Safari/604.1", ["tablet", "iOS", "Safari"], false),
    ("Twitterbot/1.0", ["unknown", "unknown", "X"], true),
];
pub const ADDRESSES: [(&str, &str); 4] =
    [("18.9.22.69", "US"), ("18.9.22.70", "US"), ("2001:638:809::1", "DE"), ("10.0.0.1", "unknown")];
pub const REFERRERS: [(&str, &str); 4] = [
    ("", "direct"),
    ("https://A.example/x", "a.example"),
    ("https://b.example", "b.example"),
    ("=6*7", "unknown"),
];
pub const LANGUAGES: [(&str, &str); 3] = [("de-AT,en;q=0.5", "de"), ("en", "en"), ("", "unknown")];
pub const LOCATIONS: [(&str, [Option<&str>; 3]); 3] = [
    ("https://example.com/#?utm_source=no", [None; 3]),
    ("https://example.com/?utm_campaign=a+b%09&utm_source=mail", [Some("mail"), None, Some("a b")]),
    ("https://example.com/?xutm_source=no&utm_medium=qr#utm_source=no", [None, Some("qr"), None]),
];
pub const SERVED: [(Served, &str); 3] =
    [(Served::Target, "url"), (Served::Rule(0), "rules[0]"), (Served::Variant(2), "variants[2]")];

#[derive(Clone, Debug)]
pub struct Visit {
    pub workspace: WorkspaceId,
    pub link: LinkId,
    /// Places in [`ADDRESSES`] and [`AGENTS`].
    pub visitor: (usize, usize),
    pub click: SingleClick,
    pub is_summarised: bool,
}

pub fn matches(query: &StatsQuery, click: &SingleClick) -> bool {
    let time = |text: &Option<String>| text.as_ref().map(|text| text.parse::<Time>().unwrap());
    let is = |wanted: &Option<String>, value: &str| wanted.as_ref().is_none_or(|wanted| wanted == value);
    time(&query.from).is_none_or(|from| click.at >= from)
        && time(&query.to).is_none_or(|to| click.at < to)
        && is(&query.device, &click.device)
        && is(&query.country, &click.country)
        && is(&query.referrer, &click.referrer)
        && is(&query.utm_source, click.utm_source.as_deref().unwrap_or_default())
        && query.scan.is_none_or(|scan| scan == click.scan)
}

/// All but the series.
pub fn statistics(visits: &[&Visit]) -> Stats {
    let (bots, people): (Vec<&Visit>, Vec<&Visit>) = visits.iter().partition(|visit| visit.click.bot);
    let visitors: HashSet<_> = people.iter().map(|visit| (visit.click.at.0 / DAY, visit.visitor)).collect();
    Stats {
        clicks: people.len() as u64,
        visitors: visitors.len() as u64,
        bots: bots.len() as u64,
        scans: people.iter().filter(|visit| visit.click.scan).count() as u64,
        referrers: shares(&people, |click| Some(&click.referrer)),
        countries: shares(&people, |click| Some(&click.country)),
        devices: shares(&people, |click| Some(&click.device)),
        browsers: shares(&people, |click| Some(&click.browser)),
        systems: shares(&people, |click| Some(&click.os)),
        languages: shares(&people, |click| Some(&click.language)),
        utm_sources: shares(&people, |click| click.utm_source.as_ref()),
        utm_mediums: shares(&people, |click| click.utm_medium.as_ref()),
        utm_campaigns: shares(&people, |click| click.utm_campaign.as_ref()),
        served: shares(&people, |click| Some(&click.served)),
        bot_names: shares(&bots, |click| Some(&click.browser)),
        ..Stats::default()
    }
}

fn shares(visits: &[&Visit], name: fn(&SingleClick) -> Option<&String>) -> Vec<Share> {
    let counts = count(visits.iter().filter_map(|visit| name(&visit.click).cloned()));
    let mut shares: Vec<Share> = counts.into_iter().map(|(name, clicks)| Share { name, clicks }).collect();
    shares.sort_by_key(|share| std::cmp::Reverse(share.clicks));
    shares
}

pub fn count<T: Ord>(items: impl Iterator<Item = T>) -> BTreeMap<T, u64> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}

/// By clicks and then id, both descending.
pub fn ranking(visits: &[&Visit]) -> Vec<(u64, LinkId)> {
    let counts = count(visits.iter().filter(|visit| !visit.click.bot).map(|visit| visit.link));
    let mut ranking: Vec<_> = counts.into_iter().map(|(link, clicks)| (clicks, link)).collect();
    ranking.sort_by(|a, b| b.cmp(a));
    ranking
}

/// What a wall clock in `zone` shows of `time`, down to the interval.
pub fn period(time: Time, zone: &str, interval: Interval) -> String {
    let format = match interval {
        Interval::Hour => "%Y-%m-%d %H %z",
        Interval::Day => "%Y-%m-%d",
        Interval::Month => "%Y-%m",
    };
    time.timestamp().to_zoned_datetime(TimeZone::get(zone).unwrap()).strftime(format).to_string()
}
