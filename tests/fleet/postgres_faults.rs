//! PostgreSQL away, behind, replaced or pooled.

use std::time::{Duration, Instant};

use crate::fleet::Fleet;
use crate::servers::{Postgres, Redis};
use crate::support::*;

const URL: &str = "https://example.com/";

/// Checks all that must hold while the primary is away, for this long. Returns how often `cached` was visited.
async fn expect_outage(fleet: &Fleet, length: Duration) -> u64 {
    let (began, mut visits) = (Instant::now(), 0);
    fleet.expect_readiness(503).await;
    let (admin, readers) = (fleet.writer.admin(), fleet.readers.each_ref().map(App::browser));
    while visits == 0 || began.elapsed() < length {
        for reader in &readers {
            assert_eq!(reader.get("/cached").await.location(), URL);
            visits += 1;
            for path in ["/uncached", "/unknown"] {
                reader.get(path).await.problem(503, "unavailable");
            }
            reader.get("/health").await.expect(200);
            assert!(reader.get("/ready").await.problem(503, "unavailable").contains("database"));
        }
        admin.post("/links", json!({"url": URL})).await.problem(503, "unavailable");
        admin.get("/links").await.problem(503, "unavailable");
    }
    visits
}

async fn with_a_cached_link(postgres: &Postgres) -> (Fleet, Value) {
    let fleet = Fleet::on(postgres, &[]).await;
    fleet.writer.link_to("uncached", URL).await;
    let link = fleet.writer.link_to("cached", URL).await;
    for reader in &fleet.readers {
        reader.visit("cached").await.location();
    }
    (fleet, link)
}

#[tokio::test(flavor = "multi_thread")]
async fn while_it_is_stopped_cached_links_redirect_and_afterwards_clicks_are_exact() {
    let mut postgres = Postgres::start(&[]).await;
    let (fleet, link) = with_a_cached_link(&postgres).await;
    let traffic = fleet.traffic();
    traffic.progress().await;
    // The links that it made last are then all settled, on every node.
    let first = traffic.finish(&[]).await;
    first.expect_no_failure();
    let traffic = fleet.traffic();
    postgres.0.kill();
    let visits = expect_outage(&fleet, Duration::from_secs(30)).await;
    // Refusals that each waited for a time-out would have allowed only a handful of rounds.
    assert!(visits > 60 && fleet.read_metric("clicks_queued_bytes").await > 0.0, "{visits}");

    postgres.0.start().await;
    fleet.expect_readiness(200).await;
    traffic.progress().await;
    assert!(traffic.finish(&[]).await.unavailable > 0);
    fleet.readers[0].visit("uncached").await.location();
    fleet.writer.expect_clicks(&link, visits + 2).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_database_that_stops_answering_is_treated_as_away() {
    let postgres = Postgres::start(&[]).await;
    let (fleet, link) = with_a_cached_link(&postgres).await;
    let frozen = postgres.freeze();
    // This one is let in before the node knows.
    fleet.writer.admin().get("/links").await.problem(503, "unavailable");
    let visits = expect_outage(&fleet, Duration::from_secs(6)).await;
    drop(frozen);
    fleet.expect_readiness(200).await;
    fleet.writer.expect_clicks(&link, visits + 2).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_standby_may_lag_or_die() {
    let primary = Postgres::start(&[]).await;
    let mut standby = primary.standby().await;
    let fleet = Fleet::on(&primary, &[("DATABASE_REPLICA_URL", &standby.url())]).await;
    let traffic = fleet.traffic();
    eventually("the standby answers look-ups", async || {
        fleet.read_metric(r#"lookups_total{tier="standby"}"#).await > 0.0
    })
    .await;
    traffic.progress().await;
    standby.sql("SELECT pg_wal_replay_pause()");
    traffic.progress().await;
    traffic.progress().await;
    let newcomer = fleet.another("read").await;
    traffic.finish(&[newcomer.browser()]).await.expect_no_failure();
    assert!(newcomer.metric(r#"lookups_total{tier="standby"}"#).await > 0.0);

    let traffic = fleet.traffic();
    standby.0.kill();
    traffic.progress().await;
    fleet.writer.admin().get("/stats").await.expect(200);
    traffic.finish(&[]).await.expect_no_failure();
}

fn either(one: &Postgres, other: &Postgres) -> String {
    format!(
        "postgres://linklet@127.0.0.1:{},127.0.0.1:{}/postgres?target_session_attrs=read-write",
        one.0.port, other.0.port
    )
}

#[tokio::test(flavor = "multi_thread")]
async fn promoting_a_synchronous_standby_loses_nothing() {
    let mut primary = Postgres::start(&["synchronous_standby_names=*".into()]).await;
    let standby = primary.standby().await;
    let fleet = Fleet::at(&either(&primary, &standby), &[]).await;
    let traffic = fleet.traffic();
    traffic.progress().await;
    primary.0.kill();
    standby.sql("SELECT pg_promote()");
    fleet.expect_readiness(200).await;
    traffic.progress().await;
    traffic.finish(&[fleet.another("read").await.browser()]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn after_a_promotion_that_lost_writes_the_nodes_agree_with_the_new_primary() {
    let (mut primary, redis) = tokio::join!(Postgres::start(&[]), Redis::start(&[]));
    let standby = primary.standby().await;
    let fleet = Fleet::at(&either(&primary, &standby), &[("REDIS_URL", &redis.url())]).await;
    let (admin, kept) = (fleet.writer.admin(), fleet.writer.link_to("kept", URL).await);
    let position = primary.sql("SELECT pg_current_wal_lsn()");
    eventually("the standby has caught up", async || {
        standby.sql(&format!("SELECT pg_last_wal_replay_lsn() >= '{position}'")) == "t"
    })
    .await;
    standby.sql("ALTER SYSTEM SET primary_conninfo = ''");
    standby.sql("SELECT pg_reload_conf()");
    eventually("the standby is cut off", async || {
        primary.sql("SELECT count(*) FROM pg_stat_replication") == "0"
    })
    .await;

    admin.edit(&kept, json!({"url": "https://example.com/lost-edit"})).await.expect(200);
    let lost = fleet.another("write").await.admin().links((0..20).map(|_| json!({"url": URL}))).await;
    for reader in &fleet.readers {
        reader.visit(text(&lost[0], "code")).await.location();
        assert_eq!(reader.visit("kept").await.location(), "https://example.com/lost-edit");
    }
    primary.0.kill();
    standby.sql("SELECT pg_promote()");
    for node in fleet.nodes() {
        eventually("the node starts over", async || node.metric("log_resets_total").await > 0.0).await;
    }
    fleet.expect_readiness(200).await;

    let traffic = fleet.traffic();
    let later = fleet.another("write").await.admin().links((0..20).map(|_| json!({"url": URL}))).await;
    assert!(
        later.iter().all(|new| lost.iter().all(|old| old["code"] != new["code"] && old["id"] != new["id"]))
    );
    for reader in fleet.readers.iter().chain([&fleet.another("read").await]) {
        assert_eq!(reader.visit("kept").await.location(), URL);
        reader.visit(text(&lost[0], "code")).await.expect(404);
    }
    traffic.progress().await;
    traffic.finish(&[]).await.expect_no_failure();
}

#[tokio::test(flavor = "multi_thread")]
async fn transactions_that_commit_in_reverse_order_are_both_heard() {
    let postgres = Postgres::start(&[]).await;
    let fleet = Fleet::on(&postgres, &[]).await;
    let other = fleet.another("write").await;
    // One trigger holds a transaction back at its commit; a second slows some of the traffic's too.
    postgres.sql(
        "CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
           PERFORM pg_sleep(CASE WHEN NEW.code = 'slow' THEN 1 WHEN NEW.id % 10 = 0 THEN 0.05 ELSE 0 END); RETURN NULL;
         END $$;
         CREATE CONSTRAINT TRIGGER dawdle AFTER INSERT ON links INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION dawdle()",
    );
    let readers = || fleet.readers.iter().map(App::browser).collect();
    let traffic = [fleet.traffic(), crate::traffic::Traffic::start(other.admin(), readers())];
    let create_and_visit = async |writer: &App, code| {
        writer.link_to(code, URL).await;
        for reader in &fleet.readers {
            reader.visit(code).await.location();
        }
    };
    let overtake = async {
        let dawdling = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND now() - query_start > '100ms'";
        eventually("the first is at its commit", async || postgres.sql(dawdling) != "0").await;
        create_and_visit(&other, "fast").await;
    };
    tokio::join!(create_and_visit(&fleet.writer, "slow"), overtake);
    for traffic in traffic {
        traffic.progress().await;
        traffic.finish(&[]).await.expect_no_failure();
    }
    assert_eq!(postgres.sql("SELECT count(*) = max(position) + 1 FROM changes"), "t");
}

#[tokio::test(flavor = "multi_thread")]
async fn it_works_through_pgbouncer_in_transaction_mode() {
    let postgres = Postgres::start(&[]).await;
    let pooler = postgres.pooler().await;
    let fleet = Fleet::at(&format!("postgres://linklet@127.0.0.1:{}/postgres", pooler.port), &[]).await;
    let (traffic, link) = (fleet.traffic(), fleet.writer.link_to("pooled", URL).await);
    fleet.readers[0].visit("pooled").await.location();
    traffic.progress().await;
    fleet.writer.expect_clicks(&link, 1).await;
    assert_eq!(fleet.writer.admin().all("/links?q=pooled").await.len(), 1);
    fleet.writer.admin().get("/stats").await.expect(200);
    traffic.finish(&[]).await.expect_no_failure();
}
