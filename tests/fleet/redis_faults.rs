//! Redis helps when it is there, and nothing that happens to it makes an answer wrong, failed or slow.

use std::time::Duration;

use rustix::process::Signal;

use crate::fleet::Fleet;
use crate::servers::{Certificate, Postgres, Redis, free_port};
use crate::support::*;
use crate::traffic::Tally;

const URL: &str = "https://example.com/";
const FROM_REDIS: &str = r#"lookups_total{tier="redis"}"#;
const FROM_DATABASE: &str = r#"lookups_total{tier="database"}"#;

#[track_caller]
fn expect_unharmed(tally: &Tally) {
    tally.expect_no_failure();
    assert!(tally.slowest_visit < Duration::from_millis(250) + tally.machine_stall, "{tally:?}");
}

async fn wait_until_redis_is_used(fleet: &Fleet) {
    let before = fleet.read_metric(FROM_REDIS).await;
    eventually("Redis answers look-ups", async || fleet.read_metric(FROM_REDIS).await > before).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_new_node_warms_its_links_from_redis() {
    let (postgres, redis) = tokio::join!(Postgres::start(&[]), Redis::start(&[]));
    let fleet = Fleet::on(&postgres, &[("REDIS_URL", &redis.url()), ("CACHE_TTL_SECONDS", "500")]).await;
    let links = fleet.writer.admin().links((0..50).map(|_| json!({"url": URL}))).await;
    for link in &links {
        fleet.readers[0].visit(text(link, "code")).await.location();
    }
    eventually("Redis has them all", async || redis.keys() == 50).await;
    assert!((1..=500).contains(&redis.call(&["ttl", &redis.call(&["randomkey"])]).parse::<u32>().unwrap()));
    fleet.writer.admin().edit(&links[0], json!({"url": "https://example.org/"})).await.expect(200);

    let newcomer = fleet.another("read").await;
    for (at, link) in links.iter().enumerate() {
        assert_eq!(
            newcomer.visit(text(link, "code")).await.location(),
            if at == 0 { "https://example.org/" } else { URL }
        );
    }
    assert_eq!((newcomer.metric(FROM_REDIS).await, newcomer.metric(FROM_DATABASE).await), (49.0, 1.0));
}

#[tokio::test(flavor = "multi_thread")]
async fn redis_may_be_killed_frozen_flushed_or_brought_back_with_old_entries() {
    let (postgres, mut redis) = tokio::join!(Postgres::start(&[]), Redis::start(&[]));
    redis.0.kill();
    let fleet = Fleet::on(&postgres, &[("REDIS_URL", &redis.url())]).await;
    fleet.expect_readiness(200).await;
    let traffic = fleet.traffic();
    redis.0.start().await;
    wait_until_redis_is_used(&fleet).await;

    redis.0.signal(Signal::STOP);
    traffic.progress().await;
    redis.0.signal(Signal::CONT);
    wait_until_redis_is_used(&fleet).await;

    redis.call(&["flushall"]);
    traffic.progress().await;

    redis.call(&["save"]);
    redis.0.kill();
    traffic.progress().await;
    redis.0.start().await;
    eventually("Redis has its old entries", async || {
        redis.call(&["dbsize"]).parse::<u32>().is_ok_and(|keys| keys > 0)
    })
    .await;
    wait_until_redis_is_used(&fleet).await;

    let newcomer = fleet.another("read").await;
    expect_unharmed(&traffic.finish(&[newcomer.browser()]).await);
    assert!(
        newcomer.metric(FROM_REDIS).await > 0.0 && fleet.read_metric("redis_failures_total").await >= 4.0
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_master_of_a_cluster_may_be_killed() {
    let (postgres, (mut masters, url)) = tokio::join!(Postgres::start(&[]), Redis::cluster());
    let fleet = Fleet::on(&postgres, &[("REDIS_URL", &url)]).await;
    let traffic = fleet.traffic();
    wait_until_redis_is_used(&fleet).await;
    eventually("every shard holds links", async || masters.iter().all(|master| master.keys() > 0)).await;
    masters[1].0.kill();
    for _ in 0..4 {
        traffic.progress().await;
    }
    assert!(fleet.read_metric("redis_failures_total").await > 0.0);
    masters[1].0.start().await;
    wait_until_redis_is_used(&fleet).await;
    expect_unharmed(&traffic.finish(&[]).await);
}

#[tokio::test(flavor = "multi_thread")]
async fn rate_limits_are_shared_through_redis_and_per_node_without_it() {
    let (postgres, mut redis) = tokio::join!(Postgres::start(&[]), Redis::start(&[]));
    let url = redis.url();
    let settings = [
        ("REDIS_URL", url.as_str()),
        ("ALLOW_ANONYMOUS", "true"),
        ("SHORTEN_RATE_LIMIT_MAX", "4"),
        ("TRUST_PROXY", "loopback"),
    ];
    let fleet = Fleet::on(&postgres, &settings).await;
    let other = fleet.another("write").await;
    let admitted = async |address, path, body: Value, attempts| {
        let mut admitted = 0;
        for node in [&fleet.writer, &other].into_iter().cycle().take(attempts) {
            admitted += u32::from(
                node.anonymous().post(path, body.clone()).header("x-forwarded-for", address).await.status
                    != 429,
            );
        }
        admitted
    };
    assert_eq!(admitted("198.51.100.7", "/links", json!({"url": URL}), 12).await, 4);
    assert_eq!(
        admitted(
            "198.51.100.7",
            "/auth/login",
            json!({"email": "a@example.com", "password": "not the password"}),
            14
        )
        .await,
        10
    );
    assert!(!redis.call(&["keys", "*"]).contains("198.51"));
    redis.0.kill();
    assert_eq!(admitted("198.51.100.8", "/links", json!({"url": URL}), 12).await, 8);
}

#[tokio::test(flavor = "multi_thread")]
async fn both_servers_can_be_reached_over_tls() {
    let (ours, strangers) = (Certificate::new(), Certificate::new());
    let ([certificate, key], tls_port) = (ours.files(), free_port().to_string());
    let postgres = Postgres::start(&[
        "ssl=on".into(),
        format!("ssl_cert_file={certificate}"),
        format!("ssl_key_file={key}"),
    ])
    .await;
    let redis = Redis::start(&[
        "--tls-port",
        &tls_port,
        "--tls-cert-file",
        &certificate,
        "--tls-key-file",
        &key,
        "--tls-auth-clients",
        "no",
    ])
    .await;
    let verified = |root: &str| format!("{}?sslmode=verify-full&sslrootcert={root}", postgres.url());
    let settings =
        [("REDIS_URL", &*format!("rediss://127.0.0.1:{tls_port}")), ("SSL_CERT_FILE", &certificate)];
    let fleet = Fleet::at(&verified(&certificate), &settings).await;
    let traffic = fleet.traffic();
    wait_until_redis_is_used(&fleet).await;
    traffic.finish(&[]).await.expect_no_failure();
    assert!(redis.keys() > 0);
    let encrypted = "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'linklet'";
    assert_eq!(postgres.sql(encrypted), "t");

    let migrate = |url: String| linklet(&Database::at(&url), &[]).arg("migrate").output().unwrap();
    assert!(migrate(format!("{}?sslmode=require", postgres.url())).status.success());
    assert!(
        String::from_utf8_lossy(&migrate(verified(&strangers.files()[0])).stderr).contains("certificate")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn copies_from_a_history_that_the_database_lost_are_ignored() {
    let (postgres, redis) = tokio::join!(Postgres::start(&[]), Redis::start(&[]));
    let (url, on) = (redis.url(), |name| {
        Database::at(&format!("postgres://linklet@127.0.0.1:{}/{name}", postgres.0.port))
    });
    let settings = [("REDIS_URL", url.as_str())];
    postgres.sql("CREATE DATABASE live");
    let kept = App::on(&on("live"), &settings).await.link_to("kept", URL).await;
    // An instance is older than a few seconds when it is restored.
    on("live").run("UPDATE workspaces SET created_at = created_at - 86400000").await;
    postgres.sql("CREATE DATABASE restored TEMPLATE live");

    let app = App::on(&on("live"), &settings).await;
    app.admin().edit(&kept, json!({"url": "https://example.com/lost-edit"})).await.expect(200);
    let lost = app.link(json!({"url": "https://example.com/lost"})).await;
    app.visit(text(&lost, "code")).await.location();
    eventually("Redis has the lost edit", async || {
        app.visit("kept").await.status == 302 && redis.keys() == 2
    })
    .await;
    drop(app);

    let app = App::on(&on("restored"), &settings).await;
    for _ in 0..4 {
        assert_ne!(app.link(json!({"url": URL})).await["code"], lost["code"]);
    }
    app.visit(text(&lost, "code")).await.expect(404);
    assert_eq!(app.visit("kept").await.location(), URL);
}
