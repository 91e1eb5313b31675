use linklet::domain::{DomainId, Time};
use linklet::store::clicks::UnknownRow;
use linklet::store::{IfMissing, Store};

use crate::clicks::{PHONE, clicks_of, record_at, stats_of, stats_when};
use crate::support::*;

const MASTODON: &str = "http.rb/5.1.1 (Mastodon/4.2.10; +https://mastodon.social/)";
const BEHIND_PROXY: [(&str, &str); 2] = [("TRUST_PROXY", "loopback"), ("COUNTRY_HEADER", "CF-IPCountry")];

fn shares(pairs: &[(&str, u64)]) -> Value {
    pairs.iter().map(|(name, clicks)| json!({"name": name, "clicks": clicks})).collect()
}

#[tokio::test]
async fn a_links_statistics_give_the_whole_picture() {
    let app = App::with(&BEHIND_PROXY).await;
    let rules = json!([{"when": {"os": ["iOS"]}, "url": "https://example.com/ios?utm_campaign=app"}]);
    let link =
        app.link(json!({"code": "a", "url": "https://example.com/?utm_source=mail", "rules": rules})).await;
    let desktop =
        app.browser().with("x-forwarded-for", "18.9.22.69").with("accept-language", "en-US,en;q=0.9");
    let phone = app.browser().with("x-forwarded-for", "2001:638:809::1").with("user-agent", PHONE);
    for _ in 0..2 {
        let reply = desktop.get("/a").header("referer", "https://News.example/item?id=1").await;
        assert_eq!((reply.status, reply.header("set-cookie")), (302, ""));
    }
    phone.get("/a?qr&utm_medium=spring+poster").header("accept-language", "de-AT").await.location();

    let mut stats = stats_when(&app, &stats_of(&link), "clicks", 3).await;
    let series = stats["series"].take();
    assert_eq!(
        series.as_array().unwrap().iter().map(|point| point["clicks"].as_u64().unwrap()).sum::<u64>(),
        3
    );
    let expected = json!({
        "clicks": 3, "undatedClicks": 0, "visitors": 2, "bots": 0, "scans": 1, "interval": "day", "series": null,
        "referrers": shares(&[("news.example", 2), ("direct", 1)]),
        "countries": shares(&[("US", 2), ("DE", 1)]),
        "devices": shares(&[("desktop", 2), ("mobile", 1)]),
        "browsers": shares(&[("Chrome", 2), ("Safari", 1)]),
        "systems": shares(&[("Windows", 2), ("iOS", 1)]),
        "languages": shares(&[("en", 2), ("de", 1)]),
        "utmSources": shares(&[("mail", 2)]),
        "utmMediums": shares(&[("spring poster", 1)]),
        "utmCampaigns": shares(&[("app", 1)]),
        "served": shares(&[("url", 2), ("rules[0]", 1)]),
        "botNames": [],
    });
    assert_eq!(stats, expected);

    for (filters, clicks) in [
        ("device=mobile&country=de", 1),
        ("device=mobile&country=US", 0),
        ("referrer=news.example&browser=chrome&os=Windows&language=en-GB", 2),
        ("utmSource=mail&served=url&scan=false", 2),
        ("referrer=direct&utmMedium=spring+poster&utmCampaign=app&scan=true", 1),
        ("country=&device=", 3),
    ] {
        let stats = app.admin().get(&format!("{}?{filters}", stats_of(&link))).await.expect(200);
        assert_eq!(stats["clicks"], clicks, "{filters}");
    }
}

#[tokio::test]
async fn bots_are_counted_apart_and_looking_ahead_is_not_counted() {
    let app = App::start().await;
    let link = app.link_to("a", "https://example.com/").await;
    let browser = app.browser();
    for _ in 0..3 {
        browser.call("HEAD", "/a").await.location();
    }
    browser.get("/a").header("sec-purpose", "prefetch;prerender").await.location();
    for user_agent in [MASTODON; 200].into_iter().chain(["curl/8.5.0", "", BROWSER, BROWSER]) {
        browser.get("/a").header("user-agent", user_agent).await.location();
    }

    let stats = stats_when(&app, &stats_of(&link), "clicks", 2).await;
    assert_eq!((&stats["bots"], &stats["visitors"]), (&json!(202), &json!(1)));
    assert_eq!(stats["botNames"], shares(&[("Mastodon", 200), ("curl", 1), ("unknown", 1)]));
    assert_eq!(stats["browsers"], shares(&[("Chrome", 2)]));
    app.expect_clicks(&link, 2).await;
}

#[tokio::test]
async fn no_header_breaks_a_visit_or_its_batch() {
    let app = App::start().await;
    let link = app.link_to("a", "https://example.com/").await;
    let (long, browser) = (format!("https://long.example/{}", "x".repeat(3000)), app.browser());
    let long_agent = format!("{BROWSER} {}", "x".repeat(6000));
    let headers: [(&str, &[u8]); 6] = [
        ("referer", long.as_bytes()),
        ("referer", b"=6*7"),
        ("referer", b"https://\xff\xfe\t/"),
        ("accept-language", b"\xff;q=;;,,"),
        ("accept-language", b"en;q=NaN,de;q=-1"),
        ("user-agent", long_agent.as_bytes()),
    ];
    for (name, value) in headers {
        browser.get("/a?utm_source=%00%09%0a%ff").header(name, value).await.location();
    }
    let stats = stats_when(&app, &stats_of(&link), "clicks", 6).await;
    assert_eq!(stats["referrers"], shares(&[("direct", 3), ("unknown", 2), ("long.example", 1)]));
    assert_eq!(stats["utmSources"], shares(&[("\u{fffd}", 6)]));
}

#[tokio::test]
async fn a_country_header_is_believed_only_through_a_trusted_proxy() {
    for (settings, country) in [(&BEHIND_PROXY[..], "FR"), (&BEHIND_PROXY[1..], "unknown")] {
        let app = App::with(settings).await;
        app.link_to("a", "https://example.com/").await;
        app.visit("a").header("cf-ipcountry", "FR").header("x-forwarded-for", "18.9.22.69").await.location();
        assert_eq!(stats_when(&app, "/stats", "clicks", 1).await["countries"], shares(&[(country, 1)]));
    }
}

#[tokio::test]
async fn a_visitor_is_one_on_every_node() {
    let first = App::start().await;
    let second = App::on(&first.database, &[]).await;
    first.link_to("a", "https://example.com/").await;
    second.link_to("b", "https://example.com/").await;
    first.visit("a").await.location();
    second.visit("b").await.location();
    for node in [&first, &second] {
        assert_eq!(stats_when(node, "/stats", "clicks", 2).await["visitors"], 1);
    }
}

#[tokio::test]
async fn a_workspace_is_narrowed_by_tag_and_domain_and_ranked() {
    let app = App::start().await;
    let admin = app.admin();
    admin.post("/domains", json!({"name": "go.example"})).await.expect(201);
    let plain = app.link_to("plain", "https://example.com/1").await;
    let tagged =
        app.link(json!({"code": "tagged", "url": "https://example.com/2", "tags": ["spring"]})).await;
    app.link(
        json!({"code": "far", "url": "https://example.com/3", "tags": ["spring"], "domain": "go.example"}),
    )
    .await;
    for code in ["plain", "plain", "plain", "tagged", "tagged"] {
        app.visit(code).await.location();
    }
    app.visit("far").header("host", "go.example").await.location();

    stats_when(&app, "/stats", "clicks", 6).await;
    for (scope, clicks) in
        [("tag=spring", 3), ("tag=none", 0), ("domain=go.example", 1), ("domain=localhost&tag=spring", 2)]
    {
        assert_eq!(admin.get(&format!("/stats?{scope}")).await.expect(200)["clicks"], clicks, "{scope}");
    }

    let top = async |query: &str| -> Vec<Value> {
        let items = admin.all(&format!("/stats/top-links?{query}")).await;
        items.iter().map(|item| json!([item["id"], item["shortUrl"], item["clicks"]])).collect()
    };
    let entry = |link: &Value, clicks: u64| json!([link["id"], link["shortUrl"], clicks]);
    assert_eq!(top("limit=2").await, [entry(&plain, 3), entry(&tagged, 2)]);
    assert_eq!(top("limit=1&tag=spring").await, [entry(&tagged, 2)]);
    assert_eq!(top("to=2020-01-01").await, [] as [Value; 0]);
}

#[tokio::test]
async fn a_series_follows_the_clocks_of_its_zone_and_fills_empty_periods() {
    let app = App::start().await;
    let link = app.link_to("a", "https://example.com/").await;
    let times =
        ["2025-03-29T22:59:59.999Z", "2025-03-29T23:00:00Z", "2025-03-30T21:59:00Z", "2025-03-31T22:00:00Z"];
    record_at(&app, &link, &times).await;

    let series = async |query: &str| -> Vec<Value> {
        let stats = app.admin().get(&format!("{}?{query}", stats_of(&link))).await.expect(200);
        stats["series"]
            .as_array()
            .unwrap()
            .iter()
            .map(|point| json!([point["at"], point["clicks"]]))
            .collect()
    };
    assert_eq!(
        series("tz=Europe/Berlin&from=2025-03-29&to=2025-04-01").await,
        [
            json!(["2025-03-28T23:00:00Z", 1]),
            json!(["2025-03-29T23:00:00Z", 2]),
            json!(["2025-03-30T22:00:00Z", 0]),
            json!(["2025-03-31T22:00:00Z", 1]),
        ]
    );
    assert_eq!(series("tz=Europe/Berlin&interval=hour&from=2025-03-30&to=2025-03-30").await.len(), 23);
    assert_eq!(
        series("tz=Asia/Kolkata&interval=month&from=2025-03-01&to=2025-04-30").await,
        [json!(["2025-02-28T18:30:00Z", 3]), json!(["2025-03-31T18:30:00Z", 1])]
    );
    assert_eq!(
        series("tz=Asia/Kolkata&interval=hour&from=2025-03-29T22:45:00Z&to=2025-03-29T23:00:00Z").await,
        [json!(["2025-03-29T22:30:00Z", 1])]
    );
}

#[tokio::test]
async fn imported_totals_count_only_where_time_and_visitor_do_not_matter() {
    let app = App::start().await;
    let imported = app.link(json!({"code": "old", "url": "https://example.com/", "tags": ["kept"]})).await;
    app.link_to("new", "https://example.com/").await;
    app.database.run("UPDATE links SET undated_clicks = 40 WHERE code = 'old'").await;
    for code in ["old", "new", "new"] {
        app.visit(code).await.location();
    }
    assert_eq!(stats_when(&app, "/stats", "clicks", 43).await["undatedClicks"], 40);
    let clicks = async |path: &str| app.admin().get(path).await.expect(200)["clicks"].take();
    assert_eq!(clicks(&stats_of(&imported)).await, 41);
    assert_eq!(clicks("/stats?tag=kept&domain=localhost").await, 41);
    assert_eq!(clicks("/stats?from=2020-01-01").await, 3);
    assert_eq!(clicks("/stats?device=desktop").await, 3);

    let first = async || app.admin().get("/links?sort=clicks").await.expect(200)["items"][0]["code"].take();
    assert_eq!(first().await, "old");
    app.admin().delete(&clicks_of(&imported)).await.expect(204);
    assert_eq!((first().await, clicks("/stats").await), (json!("new"), json!(2)));
}

#[tokio::test]
async fn admins_see_the_most_requested_unknown_codes_of_all_nodes() {
    let first = App::start().await;
    let second = App::on(&first.database, &[]).await;
    for (node, code) in [(&first, "sprng"), (&first, "once"), (&second, "sprng"), (&second, "sprng")] {
        node.visit(code).await.expect(404);
    }
    eventually("both nodes have reported", async || {
        let codes = first.admin().all("/stats/unknown-codes?limit=5").await;
        let codes: Vec<Value> =
            codes.iter().map(|code| json!([code["domain"], code["code"], code["requests"]])).collect();
        codes == [json!(["localhost", "sprng", 3]), json!(["localhost", "once", 1])]
    })
    .await;
}

#[tokio::test]
async fn bad_parameters_are_refused_by_name() {
    let app = App::with(&[("ALLOW_ANONYMOUS", "true")]).await;
    let link = app.link_to("a", "https://example.com/").await;
    for (query, code, named) in [
        ("tz=Mars/Olympus", "invalid_time_zone", "Mars/Olympus"),
        ("from=yesterday", "invalid_time", "from"),
        ("to=2025-13-01", "invalid_time", "to"),
        ("from=2025-02-01&to=2025-01-01", "invalid_range", "from"),
        ("from=0001-01-01&to=9999-01-01&interval=hour", "invalid_range", "interval"),
        ("interval=week", "invalid_field", "interval"),
        ("device=fridge", "invalid_filter", "device"),
        ("domain=nowhere.example", "unknown_domain", "domain"),
        ("limit=1001", "invalid_limit", "limit"),
        ("colour=red", "unknown_field", "colour"),
    ] {
        for path in ["/stats", &stats_of(&link)] {
            let detail = app.admin().get(&format!("{path}?{query}")).await.problem(400, code);
            assert!(detail.contains(named), "{query}: {detail}");
        }
    }
    app.admin().get("/clicks?cursor=x").await.problem(400, "invalid_cursor");
    app.admin().get("/links/0123456789abcdef/stats").await.problem(404, "not_found");
    for path in ["/stats", "/stats/top-links", "/stats/unknown-codes", "/clicks", &stats_of(&link)] {
        app.anonymous().get(path).await.expect(401);
    }
    app.anonymous().delete(&clicks_of(&link)).await.expect(401);
}

#[tokio::test]
async fn the_table_of_unknown_codes_keeps_only_the_most_requested() {
    let app = App::start().await;
    let store = Store::open(&app.database.config(), IfMissing::Refuse).await.unwrap();
    let now = linklet::clock::now();
    let row = |requests: i64| UnknownRow {
        domain: DomainId::MAIN,
        code: requests.to_string(),
        requests,
        last_at: now,
    };
    store.add_unknown_codes((1..=1500).map(row).collect(), now).await.unwrap();
    assert_eq!(store.unknown_codes(2000).await.unwrap(), (501..=1500).rev().map(row).collect::<Vec<_>>());
    assert_eq!(app.admin().all("/stats/unknown-codes?limit=1").await[0]["code"], "1500");
}

#[tokio::test]
async fn clicks_are_shown_only_to_their_workspace_and_erased_only_with_the_write_scope() {
    let app = App::start().await;
    let link = app.link(json!({"code": "a", "url": "https://example.com/", "tags": ["t"]})).await;
    app.visit("a").await.location();
    app.expect_clicks(&link, 1).await;

    let account = json!({"name": "Ann", "email": "ann@example.com", "password": "a long enough password"});
    app.admin().post("/users", account.clone()).await.expect(201);
    let login = json!({"email": account["email"], "password": account["password"]});
    let signed_in = app.anonymous().post("/auth/login", login).await;
    let stranger = app.anonymous().with("cookie", signed_in.header("set-cookie").split(';').next().unwrap());
    for path in [stats_of(&link), clicks_of(&link), clicks_of(&link) + "?format=csv"] {
        stranger.get(&path).await.problem(404, "not_found");
    }
    for path in ["/stats", "/stats?tag=t", "/stats?domain=localhost"] {
        assert_eq!(stranger.get(path).await.expect(200)["clicks"], 0, "{path}");
    }
    for path in ["/clicks", "/stats/top-links"] {
        assert_eq!(stranger.get(path).await.expect(200)["items"], json!([]), "{path}");
    }
    stranger.get("/stats/unknown-codes").await.problem(403, "forbidden");
    stranger
        .delete(&clicks_of(&link))
        .header("sec-fetch-site", "same-origin")
        .await
        .problem(404, "not_found");

    let key = app.admin().post("/keys", json!({"name": "reports", "scopes": ["read"]})).await.expect(201);
    let reader = app.key(text(&key, "key"));
    reader.delete(&clicks_of(&link)).await.problem(403, "forbidden");
    assert_eq!(reader.get(&stats_of(&link)).await.expect(200)["clicks"], 1);
}

#[tokio::test]
async fn a_new_unknown_code_climbs_into_a_full_table() {
    let app = App::start().await;
    let store = Store::open(&app.database.config(), IfMissing::Refuse).await.unwrap();
    let now = linklet::clock::now();
    let add = async |codes: Vec<String>, requests, later| {
        let last_at = Time(now.0 + later);
        let row = |code| UnknownRow { domain: DomainId::MAIN, code, requests, last_at };
        store.add_unknown_codes(codes.into_iter().map(row).collect(), last_at).await.unwrap();
    };
    add((0..1000).map(|n| format!("junk{n}")).collect(), 2, 0).await;
    for flush in 1..=6 {
        add((0..300).map(|n| format!("{flush}-{n}")).chain(["real-broken".into()]).collect(), 1, flush).await;
    }
    let kept = store.unknown_codes(5000).await.unwrap();
    assert_eq!((kept[0].code.as_str(), kept[0].requests), ("real-broken", 6));
    assert!(kept.len() <= 2000);
}

#[tokio::test]
async fn what_every_site_is_asked_for_is_not_an_unknown_code() {
    let app = App::start().await;
    app.admin().post("/domains", json!({"name": "go.example"})).await.expect(201);
    for path in ["", "favicon.ico", ".well-known/security.txt", "apple-touch-icon.png", "app/lost"] {
        app.visit(path).header("host", "go.example").await;
    }
    let listed = async || app.admin().all("/stats/unknown-codes?limit=9").await;
    eventually("the code is listed", async || listed().await.iter().any(|row| row["code"] == "app/lost"))
        .await;
    assert_eq!(listed().await.len(), 1);
}

#[tokio::test]
async fn a_range_with_one_end_or_a_far_one_has_a_series() {
    let app = App::start().await;
    app.link_to("a", "https://example.com/").await;
    app.visit("a").await.location();
    let today = stats_when(&app, "/stats", "clicks", 1).await["series"][0].take();
    let empty = |at: &str| json!({"at": at, "clicks": 0});
    for (query, clicks, first) in [
        ("from=2130-01-01", 0, empty("2130-01-01T00:00:00Z")),
        ("to=2020-01-01", 0, empty("2020-01-01T00:00:00Z")),
        ("to=9999-12-31", 1, today.clone()),
        ("to=9999-12-31T23:59:59Z", 1, today),
        ("from=9999-12-31&to=9999-12-31", 0, empty("9999-12-28T00:00:00Z")),
        ("from=0000-01-01&tz=Asia/Tokyo", 1, empty("0000-01-01T00:00:00Z")),
        ("from=0000-01-01T00:00:00Z&tz=America/Lima", 1, empty("0000-01-01T00:00:00Z")),
    ] {
        let stats = app.admin().get(&format!("/stats?{query}")).await.expect(200);
        assert_eq!((&stats["clicks"], &stats["series"][0]), (&json!(clicks), &first), "{query}");
    }
}

#[tokio::test]
async fn filters_ignore_letter_case_in_any_script() {
    let app = App::start().await;
    app.link_to("a", "https://example.com/?utm_medium=Über&utm_source=почта").await;
    app.visit("a").await.location();
    stats_when(&app, "/stats", "clicks", 1).await;
    for (filter, clicks) in [("utmMedium=über", 1), ("utmSource=ПОЧТА", 1), ("utmMedium=uber", 0)] {
        assert_eq!(
            app.admin().get(&format!("/stats?{filter}")).await.expect(200)["clicks"],
            clicks,
            "{filter}"
        );
    }
}
