//! The main job on SQLite, beside nginx: redirects, unknown codes, creations and memory.

use std::cell::Cell;
use std::time::Duration;

use crate::load::{Load, Measured, in_turn};
use crate::nginx::Nginx;
use crate::report::{at_least, at_most, heading, note};
use crate::support::{App, Database};
use crate::{Bench, data, machine};

pub async fn run(bench: &Bench) {
    let (count, seconds, rounds) =
        (bench.options.links.unwrap_or(100_000), bench.options.seconds, bench.options.rounds);
    heading(&format!("Redirects over {count} links, on SQLite"));
    // Trusting a proxy changes nothing for requests that name none.
    let app = machine::linklet(&Database::sqlite(), &[("TRUST_PROXY", "loopback")]).await;
    tokio::time::sleep(Duration::from_secs(1)).await;
    at_most("Memory, idle", machine::resident_mb(&app), "MB", 25.0);
    let links = data::create(&app, count, data::plain_link).await;
    let nginx = Nginx::start(&links).await;
    let codes = || links.iter().map(|link| link.0.clone());

    let visits = Load::visits(codes());
    let varied = Load::varied_visits(
        codes().cycle().take(300_000).enumerate().map(|(at, code)| (code, data::visitor(at))),
    );
    let sent = Cell::new(0.0);
    let counted = |measured: Measured| {
        sent.set(sent.get() + measured.requests);
        measured
    };
    counted(visits.run(&app.address, 2));
    let (cpu, sent_before) = (machine::cpu_seconds(app.process_id()), sent.get());
    let [n, n_log, ours] = in_turn(
        rounds,
        [
            &|| visits.run(&nginx.quiet, seconds),
            &|| (visits.run(&nginx.logging, seconds), nginx.empty_log()).0,
            &|| counted(visits.run(&app.address, seconds)),
        ],
    );
    note("N: nginx, static map", n.rate(), "a second");
    note("N-log: the same with its access log", n_log.rate(), "a second");
    note("Linklet, every click stored", ours.rate(), "a second");
    at_least("  of N-log", ours.rate() / n_log.rate(), "", 1.0);
    note("  of N", ours.rate() / n.rate(), "");
    at_most("  median", ours.median_ms, "ms", 1.0);
    at_most("  p99", ours.p99_ms, "ms", 5.0);
    note(
        "  CPU",
        (machine::cpu_seconds(app.process_id()) - cpu) * 1e6 / (sent.get() - sent_before),
        "µs each",
    );

    let [n_log, ours] = in_turn(
        rounds,
        [&|| (varied.run(&nginx.logging, seconds), nginx.empty_log()).0, &|| {
            counted(varied.run(&app.address, seconds))
        }],
    );
    note("With varied addresses, agents and referrers", ours.rate(), "a second");
    at_least("  of N-log", ours.rate() / n_log.rate(), "", 1.0);
    at_most("  p99", ours.p99_ms, "ms", 5.0);
    note("  p99 of nginx", n_log.p99_ms, "ms");
    at_most("Memory, peak through creating and redirecting", machine::peak_mb(&app), "MB", 80.0);
    tokio::time::sleep(Duration::from_secs(2)).await;
    let stored = app.admin().get("/stats").patiently().await.expect(200)["clicks"].as_f64().unwrap();
    at_most("Redirects that are not among the clicks 2 s later", (sent.get() - stored).max(0.0), "", 0.0);

    let short = seconds.min(5);
    let fresh = Load::visits(codes()).without_keep_alive();
    let [theirs, ours] =
        in_turn(rounds, [&|| fresh.run(&nginx.quiet, short), &|| fresh.run(&app.address, short)]);
    note("A new connection for each visit", ours.rate(), "a second");
    at_least("  of nginx doing the same", ours.rate() / theirs.rate(), "", 0.9);

    let unknown = unknown_codes();
    let [n, ours] = in_turn(
        rounds,
        [&|| visits.run(&nginx.quiet, short), &|| unknown.start(&app.address, short).finish().all_refused()],
    );
    note("Unknown codes, 256 connections", ours.rate(), "a second");
    at_least("  of N", ours.rate() / n.rate(), "", 0.6);

    let creations = Load::creations((count..count + 500_000).map(data::plain_link));
    let [n, ours] =
        in_turn(rounds, [&|| visits.run(&nginx.quiet, short), &|| creations.run(&app.address, seconds)]);
    note("Durable creations, one a request", ours.rate(), "a second");
    at_least("  of N", ours.rate() / n.rate(), "", 0.15);
    idle_connections(&app, &links[0].0).await;
}

pub fn unknown_codes() -> Load {
    Load::visits((0..2_000_000).map(|number| format!("{:07x}", data::mix(number, 20) >> 36))).connections(256)
}

async fn idle_connections(app: &App, code: &str) {
    use std::io::{Read, Write};
    const COUNT: usize = 10_000;
    let files = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    rustix::process::setrlimit(
        rustix::process::Resource::Nofile,
        rustix::process::Rlimit { current: files.maximum, ..files },
    )
    .unwrap();
    let app = machine::linklet(&app.database, &[]).await;
    let visits = Load::visits([code]);
    let (alone, before) = (visits.run(&app.address, 2), machine::resident_mb(&app));
    let open = |_| {
        let mut connection = std::net::TcpStream::connect(&app.address).unwrap();
        connection.write_all(format!("GET /{code} HTTP/1.1\r\nHost: localhost\r\n\r\n").as_bytes()).unwrap();
        assert!(connection.read(&mut [0; 1024]).unwrap() > 0);
        connection
    };
    let _idle: Vec<_> = (0..COUNT).map(open).collect();
    note(
        "Memory for each of 10,000 idle connections",
        (machine::resident_mb(&app) - before) * 1000.0 / COUNT as f64,
        "kB",
    );
    note(
        "  redirects meanwhile, of the rate without them",
        visits.run(&app.address, 2).rate() / alone.rate(),
        "",
    );
}
