//! Links with rules, splits and passwords, beside plain ones.

use crate::load::{Load, in_turn};
use crate::report::{at_least, at_most, heading, note};
use crate::support::{Database, Value, json};
use crate::{Bench, data, machine};

/// Ten rules that the benchmark's visitor meets none of, so that all are tried before the split.
fn smart_link(number: usize) -> Value {
    let conditions = [
        json!({"os": ["iOS"]}),
        json!({"os": ["Android"], "device": ["tablet"]}),
        json!({"country": ["DE", "AT", "CH"]}),
        json!({"language": ["fr"]}),
        json!({"language": ["de", "nl"], "device": ["desktop"]}),
        json!({"query": {"campaign": "spring"}}),
        json!({"before": "2020-01-01T00:00:00Z"}),
        json!({"after": "2090-01-01T00:00:00Z"}),
        json!({"device": ["mobile"]}),
        json!({"language": ["ja"]}),
    ];
    let rules: Vec<Value> = conditions
        .iter()
        .zip(1..)
        .map(|(when, at)| json!({"when": when, "url": data::target(number * 20 + at)}))
        .collect();
    let variants: Vec<Value> =
        (11..14).map(|at| json!({"url": data::target(number * 20 + at), "weight": at})).collect();
    json!({"url": data::target(number), "rules": rules, "variants": variants})
}

pub async fn run(bench: &Bench) {
    let (count, seconds) = (bench.options.links.unwrap_or(10_000), bench.options.seconds.min(10));
    heading(&format!("Smart links, {count} of each kind, on SQLite"));
    let app = machine::linklet(&Database::sqlite(), &[("TRUST_PROXY", "loopback")]).await;
    let plain =
        Load::visits(data::create(&app, count, data::plain_link).await.into_iter().map(|link| link.0));
    let smart = Load::visits(data::create(&app, count, smart_link).await.into_iter().map(|link| link.0));
    let [of_plain, of_smart] = in_turn(
        bench.options.rounds,
        [&|| plain.run(&app.address, seconds), &|| smart.run(&app.address, seconds)],
    );
    note("Plain links", of_plain.rate(), "a second");
    at_least("Ten rules and a split, of that", of_smart.rate() / of_plain.rate(), "", 0.8);

    // Many links and addresses, so that the limits on attempts don't spare the server the hashing.
    let locked =
        data::create(&app, 20, |number| json!({"url": data::target(number), "password": "right"})).await;
    let guess = |number: usize| {
        format!(
            "POST /{} HTTP/1.1\r\nHost: localhost\r\n{}",
            locked[number % locked.len()].0,
            data::visitor(number)
        )
    };
    let guesses = Load::raw((0..100_000).map(guess), "Content-Length: 14\r\n\r\npassword=wrong".into());
    let flood = guesses.start(&app.address, seconds);
    let meanwhile = plain.run(&app.address, seconds);
    note("Password guesses, 64 connections", flood.finish().all_refused().rate(), "a second");
    at_most("  p99 of other redirects meanwhile", meanwhile.p99_ms, "ms", 20.0);

    let limited = app.link(json!({"url": data::target(0), "maxClicks": 1_000_000_000})).await;
    let spends = Load::visits([crate::support::text(&limited, "code")]).run(&app.address, seconds.min(3));
    note("Visits to one link with maxClicks", spends.rate(), "a second");
}
