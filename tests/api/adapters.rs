//! Other shorteners' APIs, in the corners that their real clients in `tests/clients` don't reach.

use crate::import::by_code;
use crate::support::*;

fn outside(app: &App) -> Caller {
    Caller::new(app.url.clone())
}

fn shlink(app: &App) -> Caller {
    Caller::new(format!("{}/rest/v3", app.url)).with("x-api-key", ADMIN_KEY)
}

#[tokio::test]
async fn shlink_answers_under_every_version_and_to_other_origins() {
    let app = App::with(&[("PUBLIC_BASE_URL", "https://s.test/go"), ("ALLOW_ANONYMOUS", "true")]).await;
    app.link_to("a/b", "https://example.com/").await;
    for version in 1..=3 {
        let path = format!("/rest/v{version}/short-urls/a/b");
        let link =
            outside(&app).get(&path).header("authorization", format!("Bearer {ADMIN_KEY}")).await.expect(200);
        assert_eq!(link["shortUrl"], "https://s.test/go/a/b");
        let refusal = outside(&app).get(&path).header("origin", "https://client.test").await;
        assert_eq!(refusal.expect(401)["type"], "https://shlink.io/api/error/missing-authentication");
        assert_eq!(refusal.header("access-control-allow-origin"), "*");
    }
    let preflight =
        outside(&app).call("OPTIONS", "/rest/v3/short-urls").header("origin", "https://client.test");
    let preflight = preflight
        .header("access-control-request-method", "POST")
        .header("access-control-request-headers", "x-api-key");
    assert_eq!(preflight.await.header("access-control-allow-headers"), "x-api-key");
    assert_eq!(outside(&app).get("/rest/health").await.expect(200)["status"], "pass");
    assert_eq!(
        shlink(&app).get("/nothing").await.expect(404)["type"],
        "https://shlink.io/api/error/not-found"
    );
}

#[tokio::test]
async fn shlink_refuses_what_it_cannot_honour() {
    let app = App::start().await;
    for (field, value) in [
        ("crawlable", json!(true)),
        ("validateUrl", json!(true)),
        ("pathPrefix", json!("p-")),
        ("deviceLongUrls", json!({"ios": "https://example.com/i"})),
        ("domain", json!("unknown.test")),
        ("validUntil", json!("2001-01-01T00:00:00+00:00")),
        ("somethingNew", json!(1)),
    ] {
        let refusal =
            shlink(&app).post("/short-urls", json!({"longUrl": "https://example.com/", field: value})).await;
        assert_eq!(refusal.expect(400)["invalidElements"], json!([field]));
    }
    shlink(&app).get("/short-urls?apiKeyName=x").await.expect(400);
    assert_eq!(shlink(&app).get("/short-urls").await.expect(200)["shortUrls"]["pagination"]["totalItems"], 0);
}

#[tokio::test]
async fn our_rules_are_shown_to_shlink_exactly_or_not_at_all() {
    let app = App::start().await;
    let ruled = |code, when| json!({"url": "https://example.com/", "code": code, "rules": [{"when": when, "url": "https://example.com/r"}]});
    app.link(ruled("lists", json!({"os": ["iOS", "Android"], "country": ["DE", "AT"], "query": {"a": "b"}})))
        .await;
    app.link(ruled("tablets", json!({"device": ["tablet"]}))).await;
    let rules = shlink(&app).get("/short-urls/lists/redirect-rules").await.expect(200);
    let values = |rule: &Value| {
        rule["conditions"].as_array().unwrap().iter().map(|one| text(one, "matchValue")).collect()
    };
    let values: Vec<String> = rules["redirectRules"].as_array().unwrap().iter().map(values).collect();
    assert_eq!(values, ["iosDEb", "iosATb", "androidDEb", "androidATb"]);
    assert_eq!(shlink(&app).post("/short-urls/lists/redirect-rules", rules.clone()).await.expect(200), rules);
    shlink(&app).get("/short-urls/tablets/redirect-rules").await.expect(409);
}

#[tokio::test]
async fn keys_in_a_query_work_and_reach_no_log() {
    let app = App::with(&[("LOG_LEVEL", "trace")]).await;
    let one_step =
        format!("/rest/v3/short-urls/shorten?apiKey={ADMIN_KEY}&longUrl=https://example.com/&format=txt");
    let yourls =
        format!("/yourls-api.php?signature={ADMIN_KEY}&action=shorturl&url=example.com&format=simple");
    let short_url = outside(&app).get(&one_step).await.text();
    assert_eq!(outside(&app).get(&yourls).await.text(), short_url);
    assert_eq!(app.visit(short_url.rsplit('/').next().unwrap()).await.location(), "https://example.com/");
    eventually("the requests are logged", async || app.log().contains("/yourls-api.php")).await;
    assert!(!app.log().contains(ADMIN_KEY) && !app.metrics().await.contains(ADMIN_KEY));
}

#[tokio::test]
async fn yourls_takes_multipart_and_answers_in_xml() {
    let app = App::start().await;
    let fields = [
        ("signature", ADMIN_KEY),
        ("action", "shorturl"),
        ("url", "https://example.com/?a&b"),
        ("title", "<b>\u{1}"),
        ("keyword", "k"),
    ];
    let part = |(name, value)| {
        format!("--cut\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n")
    };
    let call = outside(&app)
        .call("POST", "/yourls-api.php")
        .header("content-type", "multipart/form-data; boundary=cut");
    let xml = call.body(fields.map(part).concat() + "--cut--\r\n").await.text();
    assert!(
        xml.contains("<title>&lt;b&gt;\u{fffd}</title>")
            && xml.contains("<url>https://example.com/?a&amp;b</url>"),
        "{xml}"
    );

    let call = |query: &str| outside(&app).get(&format!("/yourls-api.php?signature={ADMIN_KEY}&{query}"));
    assert_eq!(call("action=expand&shorturl=k&format=simple").await.text(), "https://example.com/?a&b");
    assert_eq!(call("action=version&format=json").await.expect(200)["version"], "1.9.2");
    for (query, status) in [
        ("action=version&timestamp=1", 403),
        ("action=version&format=jsonp&callback=x", 400),
        ("action=delete", 400),
        ("action=expand&shorturl=missing", 404),
        ("action=shorturl&url=example.com&keyword=k&format=simple", 409),
    ] {
        call(query).await.expect(status);
    }
    outside(&app).get("/yourls-api.php?action=version").await.expect(403);
}

#[tokio::test]
async fn yourls_ranks_links_by_clicks_either_way() {
    let app = App::start().await;
    crate::import::import(&app, "url,code,clicks\na.test,a,5\nb.test,b,9\nc.test,c,0\n").await;
    for (filter, first, second) in [("top", "9", "5"), ("bottom", "0", "5"), ("top&start=1", "5", "0")] {
        let path =
            format!("/yourls-api.php?signature={ADMIN_KEY}&action=stats&format=json&limit=2&filter={filter}");
        let stats = outside(&app).get(&path).await.expect(200);
        assert_eq!(
            json!([stats["links"]["link_1"]["clicks"], stats["links"]["link_2"]["clicks"]]),
            json!([first, second])
        );
        assert_eq!(stats["stats"], json!({"total_links": "3", "total_clicks": "14"}));
    }
}

#[tokio::test]
async fn linkzap_gets_the_code_as_its_id() {
    let app = App::start().await;
    let body = json!({"url": "https://example.com/", "expireAt": "2999-01-01T00:00:00Z"});
    app.anonymous().post("/shorten", body.clone()).await.expect(401);
    let made = app.admin().post("/shorten", body).await.expect(201);
    let link = by_code(&app, text(&made, "id")).await;
    assert_eq!(
        json!([link["shortUrl"], link["expiresAt"]]),
        json!([made["shortUrl"], "2999-01-01T00:00:00Z"])
    );
}

#[tokio::test]
async fn shortenkai_wraps_every_reply() {
    let app = App::start().await;
    let (admin, visitor) =
        (outside(&app).with("authorization", &format!("Bearer {ADMIN_KEY}")), app.browser());
    let wrapped =
        |value| json!({"isSuccess": true, "value": value, "errorMessage": null, "isNotFound": false});
    assert_eq!(admin.get("/api/v1.0/all").await.expect(200), wrapped(json!([])));

    let made = admin
        .post("/api/v1.0", json!({"url": "https://example.com/", "slug": "fair", "days": 1}))
        .await
        .expect(201);
    assert_eq!(
        made,
        wrapped(json!({"shortCode": "0f115db062", "url": "https://example.com/", "slug": "fair"}))
    );
    assert!(by_code(&app, "fair").await["expiresAt"].is_null());
    for code in ["fair", "0f115db062"] {
        assert_eq!(admin.get(&format!("/api/v1.0/get/{code}")).await.expect(200), made);
        assert_eq!(visitor.get(&format!("/api/v1.0/{code}")).await.location(), "https://example.com/");
    }
    app.admin().links((0..1500).map(|n| json!({"url": format!("https://example.com/{n}")}))).await;
    assert_eq!(admin.get("/api/v1.0/all").await.expect(200)["value"][1500], made["value"]);

    admin.delete("/api/v1.0/fair").await.expect(200);
    for (call, status) in [
        (visitor.get("/api/v1.0/fair"), 404),
        (admin.get("/api/v1.0/get/fair"), 404),
        (visitor.get("/api/v1.0/all"), 401),
        (visitor.delete("/api/v1.0"), 401),
        (admin.post("/api/v1.0", json!({"url": "nonsense"})), 400),
    ] {
        let reply = call.await.expect(status);
        assert!(
            reply["isSuccess"] == false
                && reply["isNotFound"] == (status == 404)
                && reply["errorMessage"].is_string()
        );
    }
    admin.delete("/api/v1.0/").await.expect(405);
    assert_eq!(admin.delete("/api/v1.0").await.expect(200), wrapped(json!(1500)));
}

#[tokio::test]
async fn an_old_key_works_everywhere_within_its_scopes() {
    let app = App::start().await;
    app.link_to("fair", "https://example.com/").await;
    let old = "1002a612b4";
    app.admin().post("/keys", json!({"name": "Phone", "scopes": ["read"], "key": old})).await.expect(201);
    let reader = outside(&app).with("authorization", &format!("Bearer {old}"));
    outside(&app).get("/rest/v3/short-urls/fair").header("x-api-key", old).await.expect(200);
    outside(&app)
        .get(&format!("/yourls-api.php?signature={old}&action=expand&shorturl=fair"))
        .await
        .expect(200);
    for call in [
        reader.post("/rest/v3/short-urls", json!({"longUrl": "https://example.com/"})),
        reader.delete("/rest/v3/short-urls/fair"),
        reader.delete("/rest/v3/short-urls/fair/visits"),
        reader.delete("/rest/v3/tags?tags[]=t"),
        reader.patch("/rest/v3/domains/redirects", json!({"domain": "brand.test"})),
        reader.get("/yourls-api.php?action=shorturl&url=example.com"),
        reader.post("/api/v1/shorten", json!({"url": "https://example.com/"})),
        reader.delete("/api/v1.0"),
        reader.call("POST", "/api/v1/import").body("example.com"),
    ] {
        call.await.expect(403);
    }
}

#[tokio::test]
async fn another_workspace_sees_and_changes_nothing() {
    let app = App::with(&[("ALLOW_REGISTRATION", "true"), ("SHORTEN_RATE_LIMIT_MAX", "3")]).await;
    app.link(json!({"url": "https://example.com/", "code": "fair", "tags": ["t"]})).await;
    let account =
        json!({"name": "Other", "email": "other@example.com", "password": "a long enough password"});
    app.anonymous().post("/auth/register", account.clone()).await.expect(201);
    let login = json!({"email": account["email"], "password": account["password"]});
    let signed_in = app.anonymous().post("/auth/login", login).await;
    let cookie = signed_in.header("set-cookie").split(';').next().unwrap();
    let key = app
        .anonymous()
        .with("cookie", cookie)
        .post("/keys", json!({"name": "k", "scopes": ["read", "write"]}));
    let key = key.header("sec-fetch-site", "same-origin").await.expect(201);
    let other = outside(&app).with("authorization", &format!("Bearer {}", text(&key, "key")));

    for path in [
        "/rest/v3/short-urls/fair",
        "/rest/v3/tags/t/visits",
        "/api/v1.0/get/fair",
        "/yourls-api.php?action=expand&shorturl=fair",
    ] {
        other.get(path).await.expect(404);
    }
    for path in ["/rest/v3/short-urls", "/rest/v3/tags", "/api/v1.0/all", "/api/v1/export"] {
        let reply = other.get(path).await;
        assert!(
            reply.status == 200 && !reply.text().contains("fair") && !reply.text().contains("\"t\""),
            "{path}"
        );
    }
    other.delete("/rest/v3/tags?tags[]=t").await.expect(204);
    assert_eq!(other.delete("/api/v1.0").await.expect(200)["value"], 0);
    assert_eq!(by_code(&app, "fair").await["tags"], json!(["t"]));
    outside(&app).get("/yourls-api.php?action=db-stats").header("cookie", cookie).await.expect(403);

    let import = |file: &'static str| other.call("POST", "/api/v1/import").body(file);
    let report = import("url,code\nhttps://example.com/,fair").await.expect(200);
    assert_eq!(report["failed"], json!([{"line": 2, "reason": "The code fair is taken"}]));
    import("a.test\nb.test\nc.test\nd.test").await.problem(429, "rate_limited");
}

#[tokio::test]
async fn links_and_tags_are_counted_exactly_before_and_after_indexing() {
    let app = App::start().await;
    let tagged = |tags: &[&str]| json!({"url": "https://example.com/", "tags": tags});
    let expect = async |links: u64, tags: Value| {
        for _ in 0..2 {
            let listed = shlink(&app).get("/short-urls").await.expect(200);
            assert_eq!(listed["shortUrls"]["pagination"]["totalItems"], links);
            let stats = shlink(&app).get("/tags/stats").await.expect(200)["tags"]["data"].take();
            let counts =
                stats.as_array().unwrap().iter().map(|tag| (text(tag, "tag"), tag["shortUrlsCount"].clone()));
            assert_eq!(Value::from_iter(counts), tags);
            let of_one = shlink(&app).get("/short-urls?tags[]=a").await.expect(200);
            assert_eq!(of_one["shortUrls"]["pagination"]["totalItems"], tags["a"].as_u64().unwrap_or(0));
            app.database.wait_until_indexed().await;
        }
    };
    let links = app.admin().links([tagged(&["a", "b"]), tagged(&["a"]), tagged(&[])]).await;
    expect(3, json!({"a": 2, "b": 1})).await;
    let fresh = app.link(tagged(&["a", "c"])).await;
    app.admin().edit(&fresh, json!({"tags": ["a", "d"]})).await.expect(200);
    app.admin().edit(&links[0], json!({"tags": ["a", "d"]})).await.expect(200);
    app.admin().remove(&links[2]).await.expect(204);
    expect(3, json!({"a": 3, "d": 2})).await;
    app.admin().delete("/links?tag=a").await.expect(200);
    expect(0, json!({})).await;
    assert_eq!(app.database.number("SELECT count(*) FROM link_counts").await, 0);
}

#[tokio::test]
async fn shlink_gets_the_visits_of_people_and_bots_for_links_and_tags() {
    let app = App::start().await;
    crate::import::import(&app, "url,code,tags,clicks\na.test,a,x,5\nb.test,b,x|y,0\nc.test,c,,0\n").await;
    for code in ["a", "b", "b"] {
        app.visit(code).header("user-agent", "Googlebot/2.1").await.location();
    }
    app.visit("b").await.location();
    app.expect_clicks(&by_code(&app, "b").await, 1).await;
    let summaries = |list: &Value| {
        let summary = |item: &Value| json!([item["visitsSummary"]["nonBots"], item["visitsSummary"]["bots"]]);
        list["data"].as_array().unwrap().iter().map(summary).collect::<Value>()
    };
    assert_eq!(
        summaries(&shlink(&app).get("/tags/stats").await.expect(200)["tags"]),
        json!([[6, 3], [1, 2]])
    );
    // The second filter changes nothing but the way in which the list is made.
    for query in ["", "&excludePastValidUntil=true"] {
        let links = shlink(&app).get(&format!("/short-urls?orderBy=visits-DESC{query}")).await.expect(200);
        assert_eq!(summaries(&links["shortUrls"]), json!([[5, 1], [1, 2], [0, 0]]));
    }
}
