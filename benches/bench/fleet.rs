//! Nodes on PostgreSQL and Redis, which share the server's core with them.

use crate::load::{Load, in_turn};
use crate::report::{at_least, at_most, heading, note};
use crate::support::Database;
use crate::{Bench, Engine, data, machine, redirects};

pub async fn run(bench: &Bench) {
    let (count, seconds, rounds) =
        (bench.options.links.unwrap_or(100_000), bench.options.seconds, bench.options.rounds);
    heading(&format!("A fleet with {count} links"));
    let (database, redis) = (Engine::Postgres.database().await, crate::service("LINKLET_BENCH_REDIS"));
    // Two figures are read from the metrics, so the node that these are compared with counts them too.
    let metrics = ("METRICS_PORT", "0");
    let writer =
        machine::linklet(&database, &[("SERVER_ROLE", "write"), ("REDIS_URL", &redis), metrics]).await;
    let reader =
        machine::linklet(&database, &[("SERVER_ROLE", "read"), ("REDIS_URL", &redis), metrics]).await;
    let single = machine::linklet(&Database::sqlite(), &[metrics]).await;
    let on_fleet =
        Load::visits(data::create(&writer, count, data::plain_link).await.into_iter().map(|link| link.0));
    let on_single =
        Load::visits(data::create(&single, count, data::plain_link).await.into_iter().map(|link| link.0));
    database.wait_until_indexed().await;

    note(
        "A read node's first seconds, filling from PostgreSQL",
        on_fleet.run(&reader.address, 2).rate(),
        "a second",
    );
    on_fleet.run(&reader.address, 3);
    on_single.run(&single.address, 2);
    let [sqlite, ours] = in_turn(
        rounds,
        [&|| on_single.run(&single.address, seconds), &|| on_fleet.run(&reader.address, seconds)],
    );
    note("Redirects on a read node", ours.rate(), "a second");
    at_least("  of a node on SQLite", ours.rate() / sqlite.rate(), "", 0.9);
    drop(single);

    let queries = async || {
        reader.metric("log_polls_total").await + reader.metric(r#"lookups_total{tier="database"}"#).await
    };
    let (unknown, before, began) = (redirects::unknown_codes(), queries().await, std::time::Instant::now());
    let flood = unknown.start(&reader.address, seconds.min(10)).finish().all_refused();
    note("Unknown codes, 256 connections", flood.rate(), "a second");
    let idle = began.elapsed().as_secs_f64() - flood.seconds;
    at_most(
        "  database queries meanwhile",
        (queries().await - before - 10.0 * idle) / flood.seconds,
        "a second",
        600.0,
    );

    let creations = Load::creations((count..count + 500_000).map(data::plain_link));
    let (n, size) = (bench.n().await, async || {
        database.number("SELECT pg_database_size(current_database())").await as f64
    });
    let (bytes, made) = (size().await, writer.metric("links_created_total").await);
    let [created] = in_turn(rounds, [&|| creations.run(&writer.address, seconds)]);
    note("Durable creations, one a request", created.rate(), "a second");
    at_least("  of N", created.rate() / n, "", 0.08);
    note(
        "  disk for each link",
        (size().await - bytes) / (writer.metric("links_created_total").await - made),
        "bytes",
    );
}
