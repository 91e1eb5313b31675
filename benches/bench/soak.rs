//! Mixed load for a long time: memory must stay flat, and every count must come out exact.

use std::time::{Duration, Instant};

use crate::report::{at_most, heading, note};
use crate::support::{Caller, Value, json, text};
use crate::{Bench, data, machine};

const LINKS: usize = 20_000;
const VISITORS: usize = 8;

pub async fn run(bench: &Bench) {
    let (length, engine) = (Duration::from_secs(bench.options.minutes * 60), bench.options.engines[0]);
    heading(&format!("{} minutes of mixed load on {engine:?}", bench.options.minutes));
    let app = machine::linklet(&engine.database().await, &[("TRUST_PROXY", "loopback")]).await;
    let links = data::create(&app, LINKS, data::plain_link).await;
    let (admin, browser, began) = (app.admin(), app.browser(), Instant::now());
    let steps = || (0..).take_while(|_| began.elapsed() < length);
    let pause = Duration::from_millis(bench.options.pause_ms);

    let visit = async |lane: usize| {
        let mut clicks = 0;
        for number in steps().map(|step| step * VISITORS + lane) {
            let (code, target) = &links[data::zipf(number, 60, LINKS)];
            let mut call = browser.get(&format!("/{code}"));
            for (name, value) in data::visitor(number).lines().filter_map(|line| line.split_once(": ")) {
                call = call.header(name, value);
            }
            assert_eq!(call.await.location(), target);
            clicks += 1;
            if number.is_multiple_of(10) {
                browser.get(&format!("/no-{number}")).await.expect(404);
                tokio::time::sleep(pause).await;
            }
        }
        clicks
    };
    let manage = async {
        for step in steps() {
            churn(&admin, &browser, step).await;
            tokio::time::sleep(Duration::from_millis(100) + 5 * pause).await;
        }
    };
    let watch = async {
        let mut samples = Vec::new();
        for _ in steps() {
            tokio::time::sleep(Duration::from_secs(1)).await;
            samples.push(machine::resident_mb(&app));
        }
        samples
    };
    let (clicks, (), samples) =
        tokio::join!(futures_util::future::join_all((0..VISITORS).map(visit)), manage, watch);

    tokio::time::sleep(Duration::from_secs(2)).await;
    let (sent, stats) = (clicks.iter().sum::<u64>(), admin.get("/stats").patiently().await.expect(200));
    let listed = admin.all("/links?limit=1000").await;
    let on_links: u64 = listed.iter().filter_map(|link| link["clicks"].as_u64()).sum();
    note("Clicks", sent as f64, "");
    at_most(
        "  difference from the statistics",
        sent.abs_diff(stats["clicks"].as_u64().unwrap()) as f64,
        "",
        0.0,
    );
    at_most("  difference from the links' counts", sent.abs_diff(on_links) as f64, "", 0.0);
    at_most("Links too many or too few", listed.len().abs_diff(LINKS) as f64, "", 0.0);
    let thirds: Vec<f64> = samples
        .chunks_exact(samples.len() / 3)
        .map(|third| third.iter().sum::<f64>() / third.len() as f64)
        .collect();
    note("Memory, mean of the middle third", thirds[1], "MB");
    at_most("  the last third, of that", thirds[2] / thirds[1], "", 1.1);
}

/// A link's whole life, and the queries that a dashboard makes meanwhile.
async fn churn(admin: &Caller, browser: &Caller, step: usize) {
    let link: Value = admin
        .link(json!({"url": data::target(LINKS + step), "code": format!("c-{step}"), "tags": ["churn"]}))
        .await;
    admin
        .edit(&link, json!({"url": "https://example.com/edited", "title": data::word(step, 61)}))
        .await
        .expect(200);
    assert_eq!(
        browser.get(&format!("/{}", text(&link, "code"))).await.location(),
        "https://example.com/edited"
    );
    let query = match step % 50 {
        0 => "/stats".to_owned(),
        1..10 => "/links?sort=clicks".to_owned(),
        10..20 => "/clicks".to_owned(),
        _ => format!("/links?q={}", data::word(step, 62)),
    };
    admin.get(&query).await.expect(200);
    admin.remove(&link).await.expect(204);
}
