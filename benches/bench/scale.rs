//! Instances of three sizes: start-up, redirects that miss the cache, every kind of call, and bulk deletion.

use std::path::Path;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::instance::Instance;
use crate::load::Load;
use crate::report::{at_least, at_most, heading, note};
use crate::support::App;
use crate::{Bench, Engine, calls, dashboard, data, machine, visitors};

pub async fn run(bench: &Bench) {
    for &engine in &bench.options.engines {
        for count in bench.options.links.map_or(vec![1000, 1_000_000, 10_000_000], |count| vec![count]) {
            heading(&format!("{count} links on {engine:?}"));
            measure(bench, engine, count).await;
        }
    }
}

async fn measure(bench: &Bench, engine: Engine, count: usize) {
    let database = engine.database().await;
    let mut instance = Instance::fill(&database, count).await;
    let Instance { app, codes, .. } = &mut instance;
    assert!(app.end(Signal::TERM).await.success());
    let (browser, began) = (app.browser(), Instant::now());
    *app = machine::linklet(&database, &[("PORT", app.port())]).await;
    browser.get(&format!("/{}", codes[count / 2])).await.location();
    at_most("From start to the first redirect", began.elapsed().as_secs_f64(), "s", 1.0);

    redirects(bench, engine, &instance).await;
    note("Memory, peak through those redirects", machine::peak_mb(&instance.app), "MB");
    calls::run(&instance).await;
    dashboard::run(&instance, if count > 1_000_000 { 200.0 } else { 100.0 }).await;
    let Instance { app, codes, .. } = &instance;
    let creations = Load::creations((count..count + 500_000).map(data::plain_link));
    let n = bench.n().await;
    rate(
        engine,
        "Creations, one a request",
        creations.run(&app.address, bench.options.seconds).rate() / n,
        0.08,
    );
    database.wait_until_indexed().await;
    delete_in_bulk(app, &Vec::from_iter((8..count.min(100_000)).step_by(8).map(|at| &*codes[at]))).await;
    at_most("Memory, peak", machine::peak_mb(app), "MB", 300.0);
}

/// The targets are for SQLite; PostgreSQL shares the server's core here, so its rates are only reported.
fn rate(engine: Engine, name: &str, of_n: f64, required: f64) {
    match engine {
        Engine::Sqlite => at_least(name, of_n, "N", required),
        Engine::Postgres => note(name, of_n, "N"),
    }
}

async fn redirects(bench: &Bench, engine: Engine, Instance { app, codes, .. }: &Instance) {
    let (count, seconds) = (codes.len(), bench.options.seconds);
    // A prime stride scatters the popular links, and visits each link once before any twice.
    let scattered = |rank: usize| &codes[rank * 7_368_787 % count];
    // Each load is a new draw, longer than it can get through, so that no rare link is found cached from the last.
    let popular = |draw| {
        Load::visits((0..200_000 * seconds as usize).map(|visit| scattered(data::zipf(visit, draw, count))))
    };
    // Whether the system still caches a file varies from run to run, so it is settled each way.
    let file = (engine == Engine::Sqlite).then(|| app.database.folder().join(linklet::store::LINKS_FILE));
    let of_n = async |load: Load, seconds, prepare: fn(&Path)| {
        let n = bench.n().await;
        file.as_deref().into_iter().for_each(prepare);
        load.run(&app.address, seconds).rate() / n
    };

    let cold = of_n(popular(50), seconds, machine::drop_from_cache).await;
    note("Redirects with Zipf popularity, from a cold start", cold, "N");
    let (held, mut rounds) = (file.as_deref().map(machine::Held::new), Vec::new());
    for draw in (51..).take(bench.options.rounds) {
        rounds.push(of_n(popular(draw), seconds, |_| {}).await);
    }
    rounds.sort_by(f64::total_cmp);
    rate(engine, "Redirects with Zipf popularity", rounds[rounds.len() / 2], 0.6);
    note("  its slowest round", rounds[0], "N");
    if held.map(drop).is_some() {
        note(
            "  with the file read in, but not held",
            of_n(popular(49), seconds, machine::read_into_cache).await,
            "N",
        );
    }
    if count >= 1_000_000 {
        let once_each = Load::visits((0..count.min(3_000_000)).map(|rank| scattered(count - 1 - rank)));
        let missing = of_n(once_each, seconds.min(10), machine::read_into_cache).await;
        rate(engine, "Redirects that all miss the memory cache", missing, 0.25);
    }
}

async fn delete_in_bulk(app: &App, staying: &[&str]) {
    let ((), before_ms) = visitors::during(app, staying, tokio::time::sleep(Duration::from_secs(3))).await;
    let (admin, began, mut longest_wait) = (app.admin(), Instant::now(), Duration::ZERO);
    let mut deletion = tokio::spawn(admin.delete("/links?tag=bulk").patiently().into_future());
    let other_writes = async {
        loop {
            let sent = Instant::now();
            admin.link(data::plain_link(0)).await;
            longest_wait = longest_wait.max(sent.elapsed());
            if let Ok(reply) = tokio::time::timeout(Duration::from_millis(50), &mut deletion).await {
                break reply.unwrap().expect(200)["deleted"].take();
            }
        }
    };
    let (deleted, p99_ms) = visitors::during(app, staying, other_writes).await;
    note(&format!("Deleting {deleted} links"), began.elapsed().as_secs_f64(), "s");
    at_most("  longest wait of another write", longest_wait.as_secs_f64(), "s", 1.0);
    at_most("  p99 of redirects meanwhile, 1,000 a second", p99_ms, "ms", 20.0);
    note("  and before", before_ms, "ms");
}
