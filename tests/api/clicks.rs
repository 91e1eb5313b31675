use std::sync::Arc;

use linklet::clicks::{Click, Clicks};
use linklet::clock;
use linklet::domain::visitor::Served;
use linklet::domain::{DomainId, LinkId, Time, WorkspaceId};
use linklet::metrics::Metrics;
use linklet::store::clicks::NewBlock;
use linklet::store::db::Db;
use linklet::store::{CLICKS_FILE, IfMissing, Store};

use crate::support::*;

pub const PHONE: &str = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1";
const DAY: i64 = 86_400_000;

pub fn stats_of(link: &Value) -> String {
    format!("/links/{}/stats", text(link, "id"))
}

pub fn clicks_of(link: &Value) -> String {
    format!("/links/{}/clicks", text(link, "id"))
}

/// The statistics at `path`, once `figure` has reached `expected`.
pub async fn stats_when(app: &App, path: &str, figure: &str, expected: u64) -> Value {
    let (admin, mut stats) = (app.admin(), Value::Null);
    eventually(&format!("{figure} is {expected}"), async || {
        stats = admin.get(path).await.expect(200);
        stats[figure].as_u64().unwrap() >= expected
    })
    .await;
    assert_eq!(stats[figure], expected);
    stats
}

/// The recording half of a node, which can be given any time.
struct Node {
    store: Store,
    clicks: Arc<Clicks>,
    metrics: Arc<Metrics>,
}

impl Node {
    async fn on(database: &Database) -> Self {
        let (config, metrics) = (database.config(), Arc::<Metrics>::default());
        let store = Store::open(&config, IfMissing::Create).await.unwrap();
        Self { clicks: Clicks::open(store.clone(), &config, metrics.clone()).await.unwrap(), store, metrics }
    }

    fn record(&self, link: LinkId, at: Time, referer: &str, location: &str) {
        let address = [18, 9, 22, 69].into();
        self.clicks.record(Click {
            at,
            link,
            workspace: WorkspaceId::FIRST,
            domain: DomainId::MAIN,
            address,
            profile: self.clicks.profile(BROWSER.as_bytes(), address, None),
            referer: referer.as_bytes(),
            accept_language: b"",
            location,
            served: Served::Target,
            scan: false,
        });
    }
}

/// Stores and folds one visitor's clicks on `link` at `times`.
pub async fn record_at(app: &App, link: &Value, times: &[&str]) {
    let node = Node::on(&app.database).await;
    let link = node.store.secret.link_id(text(link, "id")).unwrap();
    times.iter().for_each(|time| node.record(link, time.parse().unwrap(), "", ""));
    node.clicks.flush().await.unwrap();
    let is_folded = async || {
        node.clicks.upkeep().fold(clock::now()).await.unwrap();
        node.store.clicks_on_primary().await.unwrap().blocks().await.unwrap().is_empty()
    };
    eventually("the tail is folded", is_folded).await;
}

async fn in_click_tables<T: linklet::store::db::FromRow>(database: &Database, sql: &str) -> Vec<T> {
    let db = match &database.url {
        Some(url) => Db::postgres(url, 1),
        None => Db::sqlite(&database.folder().join(CLICKS_FILE), 1),
    };
    db.unwrap().read().await.unwrap().all(sql, Vec::new()).await.unwrap()
}

#[tokio::test]
async fn single_clicks_come_newest_first_in_pages() {
    let app = App::start().await;
    let (link, other) =
        (app.link_to("a", "https://example.com/").await, app.link_to("b", "https://example.com/").await);
    // A page ends among clicks of one instant.
    let old =
        ["2025-01-02T00:00:00Z", "2025-01-01T12:00:00Z", "2025-01-01T12:00:00Z", "2025-01-01T12:00:00Z"];
    record_at(&app, &link, &old).await;
    app.visit("b").await.location();
    app.visit("a").header("user-agent", "curl/8.5.0").await.location();
    let visit =
        app.visit("a?qr&utm_source=poster").header("user-agent", PHONE).header("accept-language", "de");
    visit.header("referer", "https://news.example/secret").await.location();
    app.expect_clicks(&link, 5).await;

    let mut clicks = app.admin().all(&format!("{}?limit=2", clicks_of(&link))).await;
    assert_eq!(clicks[1..].iter().map(|click| text(click, "at")).collect::<Vec<_>>(), old);
    clicks[0]["at"].take();
    let expected = json!({
        "at": null, "linkId": link["id"], "shortUrl": link["shortUrl"], "bot": false, "referrer": "news.example",
        "country": "unknown", "device": "mobile", "browser": "Safari", "os": "iOS", "language": "de",
        "utmSource": "poster", "utmMedium": null, "utmCampaign": null, "served": "url", "scan": true,
    });
    assert_eq!(clicks[0], expected);

    let all = app.admin().all("/clicks?bots=true&limit=3").await;
    assert_eq!((all.len(), all.iter().filter(|click| click["bot"] == true).count()), (7, 1));
    let recent = app.admin().all("/clicks?device=desktop&from=2025-06-01").await;
    assert_eq!(recent.iter().map(|click| &click["linkId"]).collect::<Vec<_>>(), [&other["id"]]);
}

#[tokio::test]
async fn the_csv_has_every_click_and_no_formula() {
    let app = App::start().await;
    let link = app.link_to("a", "https://example.com/").await;
    let times: Vec<String> =
        (0..12_000).map(|number| Time(1_700_000_000_000 + number / 7 * 600_000).to_string()).collect();
    record_at(&app, &link, &times.iter().map(String::as_str).collect::<Vec<_>>()).await;
    app.visit("a?utm_source==6*7&utm_campaign=a,%22b%22")
        .header("referer", "https://-x.example/")
        .await
        .location();
    app.expect_clicks(&link, 12_001).await;

    let reply = app.admin().get(&format!("{}?format=csv", clicks_of(&link))).await;
    assert_eq!((reply.status, reply.header("content-type")), (200, "text/csv; charset=utf-8"));
    let rows: Vec<std::collections::HashMap<String, String>> =
        csv::Reader::from_reader(&reply.body[..]).deserialize().map(Result::unwrap).collect();
    assert_eq!(
        ["utmSource", "utmCampaign", "referrer"].map(|name| &rows[0][name]),
        ["'=6*7", "a,\"b\"", "'-x.example"]
    );
    assert!(rows[1..].iter().map(|row| &row["at"]).eq(times.iter().rev()));

    let listed = app.admin().get("/clicks?limit=1").await.expect(200);
    let fields = listed["items"][0].as_object().unwrap();
    assert!(fields.len() == rows[0].len() && fields.keys().all(|name| rows[0].contains_key(name)));
}

#[tokio::test]
async fn erasing_and_deleting_reset_every_figure_and_empty_the_tables() {
    let app = App::start().await;
    let admin = app.admin();
    let tagged = |code| app.link(json!({"code": code, "url": "https://example.com/", "tags": ["t"]}));
    let (erased, deleted, kept) = (tagged("erased").await, tagged("deleted").await, tagged("kept").await);
    for link in [&erased, &deleted, &kept] {
        record_at(&app, link, &["2025-01-01T00:00:00Z", "2025-01-02T00:00:00Z"]).await;
    }
    // These two are most likely still in the node's memory when their links are erased.
    app.visit("erased").await.location();
    admin.delete(&clicks_of(&erased)).await.expect(204);
    app.visit("deleted").await.location();
    admin.remove(&deleted).await.expect(204);
    assert_eq!(admin.get("/stats").await.expect(200)["clicks"], 2);
    app.visit("erased").await.location();

    let check = async || {
        app.expect_clicks(&erased, 1).await;
        for (path, clicks) in [("/stats", 3), ("/stats?tag=t", 3), (&stats_of(&erased), 1)] {
            assert_eq!(admin.get(path).await.expect(200)["clicks"], clicks, "{path}");
        }
        assert_eq!(admin.all("/clicks?bots=true").await.len(), 3);
        for list in ["/stats/top-links?limit=9", "/links?sort=clicks"] {
            let links: Vec<Value> =
                admin.all(list).await.iter().map(|link| json!([link["code"], link["clicks"]])).collect();
            assert_eq!(links, [json!(["kept", 2]), json!(["erased", 1])], "{list}");
        }
    };
    check().await;
    eventually("all is purged", async || app.database.number("SELECT count(*) FROM erasures").await == 0)
        .await;
    record_at(&app, &deleted, &["2025-01-03T00:00:00Z"]).await;
    check().await;
    assert_eq!(
        in_click_tables::<i64>(&app.database, "SELECT row_count FROM click_pages").await.iter().sum::<i64>(),
        3
    );
}

#[tokio::test]
async fn retention_removes_old_single_clicks_and_keeps_their_totals() {
    let mut app = App::start().await;
    let link = app.link_to("a", "https://example.com/").await;
    let recent = Time(clock::now().0 - 29 * DAY).to_string();
    record_at(
        &app,
        &link,
        &["2025-01-01T10:01:00Z", "2025-01-01T10:02:00Z", "2025-01-02T18:40:00Z", &recent],
    )
    .await;
    let query =
        format!("{}?tz=Asia/Kolkata&interval=day&from=2025-01-01&to={recent}&country=US", stats_of(&link));
    let before = app.admin().get(&query).await.expect(200);
    assert_eq!((&before["clicks"], &before["visitors"]), (&json!(3), &json!(2)));

    app = App::on(&app.database, &[("CLICK_RETENTION_DAYS", "30")]).await;
    let listed = async || app.admin().all("/clicks?limit=9").await;
    eventually("old clicks are summarised", async || listed().await.len() == 1).await;
    assert_eq!(listed().await[0]["at"], recent);
    assert_eq!(app.admin().get(&query).await.expect(200), before);
    app.expect_clicks(&link, 4).await;
}

#[tokio::test]
async fn a_days_key_is_destroyed_and_no_address_is_stored() {
    let database = Database::new().await;
    let node = Node::on(&database).await;
    node.record(LinkId(1), clock::now(), "https://news.example/private-path", "");
    node.clicks.flush().await.unwrap();
    let keys =
        async || in_click_tables::<Vec<u8>>(&database, "SELECT secret FROM visitor_keys ORDER BY day").await;
    let before = keys().await;
    node.clicks.rotate_keys(Time(clock::now().0 + DAY)).await.unwrap();
    let after = keys().await;
    assert_eq!((before.len(), after.len(), &after[0]), (2, 2, &before[1]));

    let mut stored = in_click_tables::<Vec<u8>>(&database, "SELECT data FROM click_blocks").await.concat();
    stored.extend(
        std::fs::read_dir(database.folder())
            .unwrap()
            .flat_map(|file| std::fs::read(file.unwrap().path()).unwrap()),
    );
    let holds = |bytes: &[u8]| stored.windows(bytes.len()).any(|window| window == bytes);
    assert!(holds(b"news.example"));
    for secret in [&before[0][..], b"private-path", b"18.9.22.69", &[18, 9, 22, 69], b"AppleWebKit"] {
        assert!(!holds(secret), "{secret:?}");
    }
}

#[tokio::test]
async fn a_write_whose_reply_was_lost_adds_nothing_when_repeated() {
    let database = Database::new().await;
    let node = Node::on(&database).await;
    node.record(LinkId(1), clock::now(), "", "");
    node.clicks.flush().await.unwrap();
    let data = in_click_tables::<Vec<u8>>(&database, "SELECT data FROM click_blocks").await.remove(0);
    let append = async |sequences: &[i64]| {
        let blocks = sequences.iter().map(|&sequence| NewBlock { sequence, rows: 1, data: data.clone() });
        node.store.append_clicks(7, blocks.collect(), clock::now()).await.unwrap();
    };
    tokio::join!(append(&[1, 2]), append(&[1, 2]));
    // The blocks are gone from the tail, and the repeat must still be known for one.
    assert!(node.clicks.upkeep().fold(clock::now()).await.unwrap());
    append(&[1, 2, 3]).await;
    append(&[1]).await;
    append(&[3]).await;
    assert_eq!(node.clicks.counts(&[(WorkspaceId::FIRST, LinkId(1))]).await.unwrap(), [4]);
}

#[tokio::test]
async fn clicks_beyond_the_queues_bound_are_dropped_and_counted() {
    let database = Database::new().await;
    let node = Node::on(&database).await;
    let (total, now) = (70_000, clock::now());
    for number in 0..total {
        let location = format!(
            "https://example.com/?utm_source={}{number}&utm_medium={0}&utm_campaign={0}",
            "x".repeat(90)
        );
        node.record(LinkId(1), now, &format!("https://{number:0240}.example"), &location);
    }
    assert!((16 << 20..=32 << 20).contains(&node.metrics.clicks_queued.get()));
    node.clicks.flush().await.unwrap();

    let (recorded, dropped) = (node.metrics.clicks_recorded.get(), node.metrics.clicks_dropped.get());
    assert!(dropped > 0 && recorded + dropped == total && node.metrics.clicks_queued.get() == 0);
    assert_eq!(node.clicks.counts(&[(WorkspaceId::FIRST, LinkId(1))]).await.unwrap(), [recorded]);
}
