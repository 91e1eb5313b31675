//! Nodes that start, stop, freeze and die.

use std::collections::HashSet;
use std::time::Duration;

use futures_util::future::join_all;
use linklet::config::Config;
use linklet::store::{IfMissing, Store};
use rustix::process::Signal;

use crate::fleet::Fleet;
use crate::servers::{self, Postgres};
use crate::support::*;
use crate::traffic::Traffic;

const URL: &str = "https://example.com/";

#[tokio::test(flavor = "multi_thread")]
async fn nodes_that_start_together_agree_and_each_keeps_to_its_role() {
    let postgres = Postgres::start(&[]).await;
    let fleet = Fleet::on(&postgres, &[]).await;
    fleet.expect_readiness(200).await;
    assert_eq!(postgres.sql("SELECT count(*) FROM instance, workspaces"), "1");
    let link = fleet.writer.link(json!({"url": URL})).await;
    for reader in &fleet.readers {
        reader.visit(text(&link, "code")).await.location();
        assert!(reader.admin().get("/links").await.problem(404, "not_found").contains("SERVER_ROLE=read"));
    }
    assert!(
        fleet.writer.visit(text(&link, "code")).await.problem(404, "not_found").contains("SERVER_ROLE=write")
    );
    fleet.writer.expect_clicks(&link, 2).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_link_made_on_one_node_works_at_once_on_another_that_just_denied_it() {
    let postgres = Postgres::start(&[]).await;
    let fleet = Fleet::on(&postgres, &[]).await;
    let traffic = fleet.traffic();
    for _ in 0..3 {
        traffic.progress().await;
    }
    traffic.finish(&[]).await.expect_no_failure();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_node_frozen_until_the_log_is_pruned_serves_nothing_old() {
    let postgres = Postgres::start(&[]).await;
    let fleet = Fleet::on(&postgres, &[]).await;
    let (admin, sleeper) = (fleet.writer.admin(), fleet.another("read").await);
    let [edited, deleted] =
        [fleet.writer.link_to("edited", URL).await, fleet.writer.link_to("deleted", URL).await];
    for (code, status) in [("edited", 302), ("deleted", 302), ("new", 404)] {
        sleeper.visit(code).await.expect(status);
    }
    sleeper.signal(Signal::STOP);
    admin.edit(&edited, json!({"url": "https://example.org/"})).await.expect(200);
    admin.remove(&deleted).await.expect(204);
    fleet.writer.link_to("new", URL).await;
    let missed: i64 = postgres.sql("SELECT position FROM instance").parse().unwrap();

    let traffic = fleet.traffic();
    let store = Store::open(
        &Config::parse(&[("DATABASE_URL", postgres.url())].into_iter().collect()).unwrap(),
        IfMissing::Refuse,
    )
    .await
    .unwrap();
    eventually("the log is pruned past what the node missed", async || {
        traffic.progress().await;
        store.prune_log(linklet::clock::now().plus(Duration::from_secs(7200))).await.unwrap();
        postgres.sql("SELECT min(position) FROM changes").parse::<i64>().unwrap() > missed
    })
    .await;
    // These are waiting in its socket when it wakes.
    let waiting = ["edited", "deleted", "new"].map(|code| tokio::spawn(sleeper.visit(code).into_future()));
    traffic.progress().await;
    sleeper.signal(Signal::CONT);
    let [edited, deleted, new] = join_all(waiting).await.try_into().unwrap();
    assert_eq!(
        (edited.unwrap().location(), deleted.unwrap().status, new.unwrap().location()),
        ("https://example.org/", 404, URL)
    );
    assert_eq!(sleeper.metric("log_resets_total").await, 1.0);
    traffic.finish(&[sleeper.browser()]).await.expect_no_failure();
}

#[tokio::test(flavor = "multi_thread")]
async fn killing_the_write_node_loses_nothing_that_it_acknowledged() {
    let postgres = Postgres::start(&[]).await;
    let mut fleet = Fleet::on(&postgres, &[]).await;
    let traffic = fleet.traffic();
    for _ in 0..2 {
        traffic.progress().await;
        fleet.writer.end(Signal::KILL).await;
        fleet.writer.start_again().await;
    }
    traffic.progress().await;
    let tally = traffic.finish(&[]).await;
    assert!(tally.failed_writes > 0 && tally.unavailable == 0, "{tally:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn behind_the_shipped_nginx_a_rolling_restart_fails_no_visit() {
    let postgres = Postgres::start(&[]).await;
    let mut fleet = Fleet::on(&postgres, &[("TRUST_PROXY", "loopback")]).await;
    let nginx = servers::nginx(fleet.nodes().map(|node| node.address.as_str())).await;
    let site = Caller::new(format!("http://127.0.0.1:{}", nginx.port)).with("user-agent", BROWSER);
    let admin = Caller::new(format!("http://127.0.0.1:{}/api/v1", nginx.port))
        .with("authorization", &format!("Bearer {ADMIN_KEY}"));

    let long = format!("{URL}{}", "a".repeat(8172));
    admin.link(json!({"url": long, "code": "apple"})).await;
    let query = "q".repeat(20_000);
    assert_eq!(site.get(&format!("/apple?{query}")).await.location(), format!("{long}?{query}"));
    site.post("/links", json!({"url": URL}))
        .header("authorization", format!("Bearer {ADMIN_KEY}"))
        .await
        .expect(201);
    admin.post("/domains", json!({"name": "own.example"})).await.expect(201);
    admin.link(json!({"url": URL, "code": "app", "domain": "own.example"})).await;
    assert_eq!(site.get("/app").header("host", "own.example").await.location(), URL);
    site.get("/api/openapi.json").header("host", "own.example").await.expect(404);

    fleet.readers[0].signal(Signal::STOP);
    for reply in join_all((0..4).map(|_| site.get("/apple").into_future())).await {
        reply.location();
    }
    fleet.readers[0].signal(Signal::CONT);

    let traffic = Traffic::start(admin, vec![site.clone(), site]);
    for node in [0, 1, 0, 1] {
        traffic.progress().await;
        fleet.readers[node].restart().await;
    }
    traffic.progress().await;
    fleet.writer.restart().await;
    traffic.progress().await;
    assert_eq!(traffic.finish(&[]).await.unavailable, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn several_nodes_never_issue_a_code_twice_in_any_style() {
    const EACH_STYLE: usize = 200_000;
    let postgres = Postgres::start(&["max_wal_size=4GB".into()]).await;
    let database = Database::at(&postgres.url());
    let writers = join_all(["base62", "base58", "base62"].map(async |alphabet| {
        App::on(&database, &[("SERVER_ROLE", "write"), ("CODE_ALPHABET", alphabet)]).await
    }))
    .await;
    // Search is not what is tested here, and indexing would take most of the time.
    postgres.sql("UPDATE instance SET indexed_through = 1000000000");

    #[derive(serde::Deserialize)]
    struct Batch {
        results: Vec<std::collections::HashMap<String, Made>>,
    }
    #[derive(serde::Deserialize)]
    struct Made {
        code: String,
    }
    let create = async |(node, writer): (usize, &App)| {
        let (admin, mut codes) = (writer.admin(), Vec::new());
        for style in ["permuted", "random", "hash", "snowflake"] {
            for start in (node * 1000..EACH_STYLE).step_by(3000) {
                let links: Vec<String> = (start..start + 1000)
                    .map(|n| format!(r#"{{"url":"{URL}{n}","style":"{style}"}}"#))
                    .collect();
                let reply = admin
                    .call("POST", "/links/batch")
                    .body(format!(r#"{{"links":[{}]}}"#, links.join(",")))
                    .await;
                let batch: Batch =
                    serde_json::from_slice(&reply.body).unwrap_or_else(|_| panic!("{}", reply.text()));
                codes.extend(batch.results.into_iter().map(|mut result| result.remove("link").unwrap().code));
            }
        }
        codes
    };
    let codes: HashSet<String> =
        join_all(writers.iter().enumerate().map(create)).await.into_iter().flatten().collect();
    assert_eq!(codes.len(), 4 * EACH_STYLE);
    assert_eq!(
        postgres.sql("SELECT count(*) FROM codes c JOIN links l ON l.id = c.link_id AND l.code = c.code"),
        codes.len().to_string()
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_node_waits_unready_for_a_database_that_is_down_but_stops_at_one_that_refuses_it() {
    let mut postgres = Postgres::start(&[]).await;
    let refused = linklet(&Database::at(&format!("{}x", postgres.url())), &[("PORT", "0")]).output().unwrap();
    assert!(String::from_utf8_lossy(&refused.stderr).contains("DATABASE_URL"));

    postgres.0.kill();
    let (database, port) = (Database::at(&postgres.url()), servers::free_port().to_string());
    let (probe, settings) = (Caller::new(format!("http://127.0.0.1:{port}")), [("PORT", port.as_str())]);
    let says_ready = || linklet(&database, &settings).arg("ready").output().unwrap().status.success();
    let bring_back = async {
        eventually("the node is alive", async || {
            probe.get("/health").attempt().await.is_ok_and(|reply| reply.status == 200)
        })
        .await;
        probe.get("/ready").await.problem(503, "unavailable");
        probe.get("/code").await.problem(503, "unavailable");
        assert!(!says_ready());
        postgres.0.start().await;
    };
    let (_node, ()) = tokio::join!(App::on(&database, &settings), bring_back);
    eventually("it is ready", async || says_ready()).await;
}
