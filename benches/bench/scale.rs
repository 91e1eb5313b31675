//! Instances of three sizes: start-up, redirects that miss the cache, every kind of call, and bulk deletion.

use std::time::{Duration, Instant};

use crate::instance::{Instance, wait_until_indexed};
use crate::load::Load;
use crate::report::{at_least, at_most, heading, note};
use crate::support::App;
use crate::{Bench, Engine, calls, dashboard, data, machine};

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
    let mut instance = Instance::fill(&database, count).await;
    let Instance { app, codes, .. } = &mut instance;
    assert!(app.end(rustix::process::Signal::TERM).await.success());
    let (browser, began) = (app.browser(), Instant::now());
    *app = machine::linklet(&database, &[("PORT", app.port())]).await;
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
    let creations = Load::creations((count..count + 500_000).map(data::plain_link));
    calls::run(&instance).await;
    dashboard::run(&instance, if count > 1_000_000 { 200.0 } else { 100.0 }).await;
    let Instance { app, codes, .. } = &instance;
    rate("Creations, one a request", creations.run(&app.address, seconds).rate(), 0.08);
    wait_until_indexed(&database).await;
    delete_in_bulk(app, Load::visits((8..count.min(10_000)).step_by(8).map(|at| &codes[at]))).await;
    at_most("Memory, peak", machine::peak_mb(app), "MB", 300.0);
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
