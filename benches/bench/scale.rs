//! A large instance: start-up, redirects that miss the cache, creations, lists, search and bulk deletion.

use std::time::{Duration, Instant};

use crate::load::Load;
use crate::report::{at_least, at_most, heading, median_ms, note};
use crate::support::{App, Value, json, text};
use crate::{Bench, Engine, data, machine};

/// A tenth have the tag `bulk`. Some have titles, custom codes, ends, or long or Unicode targets.
pub fn link(number: usize) -> Value {
    let one_in = |odds: usize, salt| data::mix(number, salt).is_multiple_of(odds);
    let mut url = data::target(number);
    if one_in(50, 30) {
        url += &format!("&signature={}", format!("{:x}", data::mix(number, 31)).repeat(40));
    } else if one_in(20, 32) {
        url = format!("https://bücher.example.com/東京/{}/café-{number}", data::word(number, 33));
    }
    let tags =
        [number.is_multiple_of(10).then(|| "bulk".to_owned()), one_in(5, 34).then(|| data::word(number, 35))];
    json!({
        "url": url,
        "title": one_in(3, 36).then(|| [37, 38, 39].map(|salt| data::word(number, salt)).join(" ")),
        "tags": tags.into_iter().flatten().collect::<Vec<_>>(),
        "code": one_in(20, 40).then(|| format!("{}-{number}", data::word(number, 41))),
        "expiresAt": one_in(20, 42).then_some("2090-01-01T00:00:00Z"),
    })
}

pub async fn run(bench: &Bench) {
    for &engine in &bench.options.engines {
        for count in bench.options.links.map_or(vec![1000, 1_000_000, 10_000_000], |count| vec![count]) {
            heading(&format!("{count} links on {engine:?}"));
            measure(bench, engine, count).await;
        }
    }
}

async fn measure(bench: &Bench, engine: Engine, count: usize) {
    let (n, seconds, database) = (bench.n().await, bench.options.seconds, engine.database().await);
    // The targets are for SQLite; PostgreSQL shares the server's core here, so its rates are only reported.
    let rate = |name: &str, rate: f64, required: f64| match engine {
        Engine::Sqlite => at_least(name, rate / n, "N", required),
        Engine::Postgres => note(name, rate / n, "N"),
    };
    let mut app = machine::linklet(&database, &[]).await;
    let (began, admin, mut codes) = (Instant::now(), app.admin(), Vec::with_capacity(count));
    for start in (0..count).step_by(1000) {
        let links = admin.links((start..count.min(start + 1000)).map(link)).await;
        codes.extend(links.iter().map(|link| Box::<str>::from(text(link, "code"))));
    }
    while database.number("SELECT next_link_id - 1 - indexed_through FROM instance").await > 0 {
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    note(
        "Creating them in batches, until all are indexed",
        count as f64 / began.elapsed().as_secs_f64(),
        "a second",
    );

    assert!(app.end(rustix::process::Signal::TERM).await.success());
    let (browser, began) = (app.browser(), Instant::now());
    let app = machine::linklet(&database, &[("PORT", app.port())]).await;
    browser.get(&format!("/{}", codes[count / 2])).await.location();
    at_most("From start to the first redirect", began.elapsed().as_secs_f64(), "s", 1.0);

    // A prime stride scatters the popular links, and visits each link once before any twice.
    let scattered = |rank: usize| &codes[rank * 7_368_787 % count];
    let popular = Load::visits((0..6_000_000).map(|visit| scattered(data::zipf(visit, 50, count))));
    rate("Redirects with Zipf popularity, from a cold start", popular.run(&app.address, seconds).rate(), 0.6);
    if count >= 1_000_000 {
        let once_each = Load::visits((0..count.min(3_000_000)).map(|rank| scattered(count - 1 - rank)));
        rate(
            "Redirects that all miss the memory cache",
            once_each.run(&app.address, seconds.min(10)).rate(),
            0.25,
        );
    }
    rate(
        "Creations, one a request",
        Load::creations((count..count + 500_000).map(data::plain_link)).run(&app.address, seconds).rate(),
        0.08,
    );
    lists(&app, &codes[0]).await;
    delete_in_bulk(&app, Load::visits((1..count.min(10_000)).step_by(10).map(|at| &codes[at]))).await;
    at_most("Memory, peak", machine::peak_mb(&app), "MB", 300.0);
}

async fn lists(app: &App, oldest_code: &str) {
    let admin = app.admin();
    let oldest = admin.get(&format!("/links?code={oldest_code}")).await.expect(200)["items"][0].take();
    let (rare, common) = (data::word(7, 2), "newsletter");
    for query in [
        "limit=50".to_owned(),
        "limit=1000".to_owned(),
        format!("createdBefore={}", text(&oldest, "createdAt")),
        format!("code={oldest_code}"),
        "tag=bulk".to_owned(),
        "tag=bulk&status=disabled".to_owned(),
        "status=active".to_owned(),
        "status=expired".to_owned(),
        "sort=clicks".to_owned(),
        "sort=clicks&tag=bulk".to_owned(),
        "sort=clicks&status=expired".to_owned(),
        format!("q={common}"),
        format!("q={rare}"),
        format!("q={oldest_code}"),
        format!("q={common}+{oldest_code}"),
        format!("q={}", text(&oldest, "url")),
        "q=k".to_owned(),
        "q=7".to_owned(),
        "q=東京+café".to_owned(),
        "q=nothinglikeit".to_owned(),
        format!("q={common}&status=expired"),
        format!("q={rare}&sort=clicks"),
    ] {
        let time = median_ms(async || admin.get(&format!("/links?{query}")).await.expect(200)).await;
        at_most(&format!("List {query:.55}"), time, "ms", 200.0);
    }
    let path = format!("/links/{}", text(&oldest, "id"));
    note("Get a link", median_ms(async || admin.get(&path).await.expect(200)).await, "ms");
    note(
        "Edit a link",
        median_ms(async || {
            admin.patch(&path, json!({"title": rand::random::<u32>().to_string()})).await.expect(200)
        })
        .await,
        "ms",
    );
    note(
        "Create with reuse",
        median_ms(async || {
            admin.post("/links", json!({"url": oldest["url"], "reuse": true})).await.expect(200)
        })
        .await,
        "ms",
    );
    note(
        "linklet shorten",
        median_ms(async || {
            assert!(app.command(&["shorten", "example.com"]).output().unwrap().status.success())
        })
        .await,
        "ms",
    );
}

async fn delete_in_bulk(app: &App, visits: Load) {
    let (admin, began) = (app.admin(), Instant::now());
    let mut deletion = tokio::spawn(admin.delete("/links?tag=bulk").patiently().into_future());
    let (redirects, mut longest_wait) = (visits.start(&app.address, 5), Duration::ZERO);
    let deleted = loop {
        let sent = Instant::now();
        admin.link(data::plain_link(0)).await;
        longest_wait = longest_wait.max(sent.elapsed());
        if let Ok(reply) = tokio::time::timeout(Duration::from_millis(50), &mut deletion).await {
            break reply.unwrap().expect(200)["deleted"].take();
        }
    };
    note(&format!("Deleting {deleted} links"), began.elapsed().as_secs_f64(), "s");
    at_most("  longest wait of another write", longest_wait.as_secs_f64(), "s", 1.0);
    at_most("  p99 of redirects meanwhile", redirects.finish().all_succeeded().p99_ms, "ms", 20.0);
}
