//! Statistics over a year of clicks, and what they cost the redirects meanwhile.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use linklet::clicks::{Click, Clicks};
use linklet::domain::link::Link;
use linklet::domain::visitor::Served;
use linklet::domain::{LinkId, Time};
use linklet::store::db::Db;
use linklet::store::{CLICKS_FILE, IfMissing, Store};

use crate::load::Load;
use crate::report::{at_least, at_most, heading, median_ms, note};
use crate::support::{Database, Value, json};
use crate::{Bench, Engine, data, machine};

const CLICKS: usize = 20_000_000;
const VISITORS: usize = 300_000;
const DAY: i64 = 86_400_000;
const FILTERS: &str = "device=mobile&country=US";

pub async fn run(bench: &Bench) {
    for &engine in &bench.options.engines {
        measure(bench, engine).await;
    }
}

/// One in five is tagged and has a campaign.
fn link(number: usize) -> Value {
    if !number.is_multiple_of(5) {
        return data::plain_link(number);
    }
    let url = format!("{}&utm_medium=email&utm_campaign=issue-{}", data::target(number), number % 499);
    json!({"url": url, "tags": ["campaign"]})
}

async fn measure(bench: &Bench, engine: Engine) {
    let count = bench.options.links.unwrap_or(100_000);
    heading(&format!("{CLICKS} visits over a year on {count} links, on {engine:?}"));
    let database = engine.database().await;
    let codes = data::create(&machine::linklet(&database, &[]).await, count, link).await;
    let now = linklet::clock::now();
    let [popular, quiet] = record_year(&database, count, now).await;
    at_most("Disk for each visit", disk_bytes(&database).await / CLICKS as f64, "bytes", 32.0);

    let app = machine::linklet(&database, &[("TRUST_PROXY", "loopback")]).await;
    let admin = app.admin();
    let get = async |path: &str| admin.get(path).await.expect(200);
    let since = |days: i64| format!("from={}&tz=Europe/Berlin", Time(now.0 - days * DAY));
    let (year, month) = (since(366), since(30));
    let whole = get(&format!("/stats?{year}")).await;
    assert_eq!(whole["clicks"].as_u64().unwrap() + whole["bots"].as_u64().unwrap(), CLICKS as u64);
    let popular_clicks = get(&format!("/links/{popular}")).await["clicks"].as_f64().unwrap();
    at_least("Clicks on the most popular link", popular_clicks, "", 1e6);

    let required = [
        ("Its full statistics", format!("/links/{popular}/stats?{year}"), 100.0),
        ("  with two filters", format!("/links/{popular}/stats?{year}&{FILTERS}"), 100.0),
        ("The workspace for 30 days", format!("/stats?{month}"), 100.0),
        ("  its top links", format!("/stats/top-links?{month}"), 100.0),
        ("Links sorted by clicks", "/links?sort=clicks".to_owned(), 100.0),
        ("The workspace for the year, with two filters", format!("/stats?{year}&{FILTERS}"), 1000.0),
    ];
    for (name, path, most) in &required {
        at_most(name, median_ms(async || get(path).await).await, "ms", *most);
    }
    for (name, path) in [
        ("  with none", format!("/stats?{year}")),
        ("A tag on a fifth of the links, for 30 days", format!("/stats?{month}&tag=campaign")),
        ("A quiet link for the year", format!("/links/{quiet}/stats?{year}")),
        ("A page of single clicks", "/clicks".to_owned()),
    ] {
        note(name, median_ms(async || get(&path).await).await, "ms");
    }
    let began = Instant::now();
    let file = admin.get(&format!("/links/{popular}/clicks?format=csv")).await.body;
    assert_eq!(file.iter().filter(|&&byte| byte == b'\n').count() as f64, popular_clicks + 1.0);
    note("The popular link as CSV", popular_clicks / began.elapsed().as_secs_f64(), "a second");

    let visits = codes.iter().cycle().take(VISITORS).enumerate();
    let visits = Load::varied_visits(visits.map(|(number, link)| (link.0.clone(), data::visitor(number))));
    visits.run(&app.address, 4);
    let seconds = bench.options.seconds;
    let (running, began) = (visits.start(&app.address, seconds), Instant::now());
    for (_, path, _) in required.iter().cycle() {
        if began.elapsed() > Duration::from_secs(seconds.into()) {
            break;
        }
        get(path).await;
    }
    let meanwhile = running.finish().all_succeeded();
    note("Redirects while the required queries run without pause", meanwhile.rate(), "a second");
    at_most("  p99", meanwhile.p99_ms, "ms", 20.0);
    note("Memory, peak", machine::peak_mb(&app), "MB");
}

/// Records and folds the visits with the server's own code, which here can be given past times. Returns the ids
/// of the most and the least popular link.
async fn record_year(database: &Database, count: usize, now: Time) -> [String; 2] {
    let config = database.config();
    let store = Store::open(&config, IfMissing::Refuse).await.unwrap();
    let clicks = Clicks::open(store.clone(), &config, Default::default()).await.unwrap();
    let mut links: Vec<Link> =
        store.links_by_id(&(1..=count as i64).map(LinkId).collect::<Vec<_>>()).await.unwrap();
    links.sort_by_key(|link| data::mix(link.id.0 as usize, 20));
    let headers: Vec<String> = (0..VISITORS).map(data::visitor).collect();
    let visitors: Vec<Visitor> = headers.iter().enumerate().map(Visitor::new).collect();

    for number in 0..CLICKS {
        let at = Time(now.0 - 365 * DAY + number as i64 * (365 * DAY / CLICKS as i64));
        let (link, visitor) =
            (&links[data::zipf(number, 21, count)], &visitors[data::mix(number, 22) % VISITORS]);
        clicks.record(Click {
            at,
            link: link.id,
            workspace: link.workspace,
            domain: link.domain,
            address: visitor.address,
            profile: clicks.profile(visitor.agent.as_bytes(), visitor.address, None),
            referer: visitor.referer.as_bytes(),
            accept_language: visitor.language.as_bytes(),
            location: link.content.target.as_str(),
            served: Served::Target,
            scan: number.is_multiple_of(20),
        });
        if (number + 1).is_multiple_of(50_000) {
            clicks.flush().await.unwrap();
            while clicks.upkeep().fold(at).await.unwrap() || clicks.upkeep().merge(at).await.unwrap() {}
        }
        if (number + 1).is_multiple_of(500_000) {
            vacuum(database).await;
        }
    }
    [&links[0], &links[count - 1]].map(|link| store.secret.public_id(link.id))
}

struct Visitor<'a> {
    agent: &'a str,
    address: IpAddr,
    language: &'a str,
    referer: &'a str,
}

impl<'a> Visitor<'a> {
    /// One in twenty is a crawler, and one in three names no referrer.
    fn new((number, headers): (usize, &'a String)) -> Self {
        let header = |name| headers.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        Self {
            agent: if number.is_multiple_of(20) { "Twitterbot/1.0" } else { header("User-Agent: ") },
            address: header("X-Forwarded-For: ").parse().unwrap(),
            language: header("Accept-Language: "),
            referer: if number.is_multiple_of(3) { "" } else { header("Referer: ") },
        }
    }
}

/// Stands in for PostgreSQL's autovacuum, which gets no turn in a year that passes in seconds.
async fn vacuum(database: &Database) {
    if let Some(url) = &database.url {
        let mut conn = Db::postgres(url, 1).unwrap().read().await.unwrap();
        conn.script("VACUUM ANALYZE click_blocks, click_pages, click_ledger").await.unwrap();
    }
}

/// With indexes and free space.
async fn disk_bytes(database: &Database) -> f64 {
    if database.url.is_some() {
        let tables = "SELECT CAST(sum(pg_total_relation_size(oid)) AS BIGINT) FROM pg_class
                      WHERE relkind = 'r' AND relname LIKE 'click%'";
        return database.number(tables).await as f64;
    }
    let size = |suffix| std::fs::metadata(database.folder().join(format!("{CLICKS_FILE}{suffix}")));
    ["", "-wal"].into_iter().filter_map(|suffix| size(suffix).ok()).map(|file| file.len() as f64).sum()
}
