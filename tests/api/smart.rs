use futures_util::future::join_all;

use crate::support::*;

const URL: &str = "https://example.com/hidden";
const IPHONE: &str = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) \
                      Version/18.1 Mobile/15E148 Safari/604.1";
const CHAT_PREVIEW: &str = "Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)";

#[track_caller]
fn expect_page_without_target(reply: &Reply, status: u16) {
    assert_eq!((reply.status, reply.header("location")), (status, ""));
    assert!(!reply.text().contains("hidden"));
}

#[tokio::test]
async fn a_link_is_unknown_until_it_starts() {
    let app = App::start().await;
    let link = app.link(json!({"url": URL, "code": "soon", "startsAt": in_seconds(900.0), "fallbackUrl": "https://example.org/"})).await;
    for path in ["soon", "soon+"] {
        assert_eq!(app.visit(path).await.body, app.visit("never").await.body);
    }
    app.admin().edit(&link, json!({"startsAt": in_seconds(0.2)})).await.expect(200);
    eventually("it starts", async || app.visit("soon").await.status == 302).await;
}

#[tokio::test]
async fn a_password_guards_the_target_and_guesses_are_limited() {
    let app = App::with(&[("TRUST_PROXY", "loopback")]).await;
    let link = app.link(json!({"url": URL, "code": "p", "password": "é &1"})).await;
    assert!(link["hasPassword"] == true && !link.to_string().contains("argon2"));
    assert_eq!(app.database.number("SELECT count(*) FROM links WHERE terms LIKE '%$argon2id$%'").await, 1);
    let submit = |password| app.browser().call("POST", "/p?x=1").form(&[("password", password)]);
    for (call, status) in [
        (app.visit("p"), 200),
        (app.visit("p+"), 200),
        (app.visit("p?password=%C3%A9+%261"), 200),
        (submit("wrong"), 401),
    ] {
        expect_page_without_target(&call.await, status);
    }
    expect_page_without_target(&app.browser().call("POST", "/p").await, 401);
    let unlocked = submit("e\u{301} &1").await;
    assert_eq!((unlocked.status, unlocked.header("location")), (303, "https://example.com/hidden?x=1"));

    let guesses =
        join_all((0..12).map(|_| submit("wrong").header("x-forwarded-for", "198.51.100.1").into_future()))
            .await;
    assert_eq!(guesses.iter().filter(|reply| reply.status == 429).count(), 2);
    submit("é &1").header("x-forwarded-for", "198.51.100.1").await.expect(429);
    let class = join_all((0..15).map(|_| submit("é &1").into_future())).await;
    assert!(class.iter().all(|reply| reply.status == 303));
    app.expect_clicks(&link, 16).await;
    app.admin().edit(&link, json!({"password": null})).await.expect(200);
    app.visit("p").await.location();
}

#[tokio::test]
async fn previews_and_scanners_cannot_spend_a_one_time_link() {
    let app = App::start().await;
    let link = app.link(json!({"url": URL, "code": "once", "maxClicks": 1})).await;
    let browser = app.browser();
    let preview = browser.with("user-agent", CHAT_PREVIEW);
    for call in [
        browser.call("HEAD", "/once"),
        preview.get("/once"),
        preview.call("POST", "/once"),
        browser.get("/once"),
        browser.get("/once+"),
    ] {
        expect_page_without_target(&call.await, 200);
    }
    assert_eq!(browser.call("POST", "/once").await.header("location"), URL);
    browser.call("POST", "/once").await.problem(410, "link_used_up");
    browser.get("/once").await.problem(410, "link_used_up");
    app.expect_clicks(&link, 1).await;
}

#[tokio::test]
async fn a_limit_is_exact_under_parallel_visits_on_several_nodes() {
    let one = App::start().await;
    let other = App::on(&one.database, &[]).await;
    let link = one
        .link(json!({"url": URL, "code": "few", "maxClicks": 25, "fallbackUrl": "https://example.org/"}))
        .await;
    expect_page_without_target(&one.visit("few").header("user-agent", CHAT_PREVIEW).await, 200);
    let browsers = [one.browser(), other.browser()];
    let replies = join_all((0..100).map(|n| browsers[n % 2].get("/few").into_future())).await;
    assert_eq!(replies.iter().filter(|reply| reply.location() == URL).count(), 25);
    one.expect_clicks(&link, 25).await;
    assert_eq!(one.admin().edit(&link, json!({"maxClicks": 26})).await.expect(200)["status"], "active");
    assert_eq!(
        [one.visit("few").await.location(), one.visit("few").await.location()],
        [URL, "https://example.org/"]
    );
}

#[tokio::test]
async fn clicks_that_a_link_already_has_count_against_its_first_limit() {
    let app = App::start().await;
    let link = app.link_to("late", URL).await;
    for _ in 0..2 {
        app.visit("late").await.location();
    }
    app.admin().edit(&link, json!({"maxClicks": 3})).await.expect(200);
    assert_eq!([app.visit("late").await.status, app.visit("late").await.status], [302, 410]);
}

#[tokio::test]
async fn rules_read_the_real_visitor_and_a_trial_agrees() {
    let app = App::with(&[("TRUST_PROXY", "loopback"), ("COUNTRY_HEADER", "CF-IPCountry")]).await;
    let rules = json!([
        {"when": {"os": ["iOS"], "device": ["mobile"]}, "url": "https://example.com/ios"},
        {"when": {"country": ["CH"]}, "url": "https://example.com/ch"},
        {"when": {"language": ["de"]}, "url": "https://example.com/de"},
        {"when": {"query": {"from": "poster"}}, "url": "https://example.com/poster"},
    ]);
    let link = app.link(json!({"url": URL, "code": "r", "rules": rules, "forwardQuery": false})).await;
    assert_eq!(link["rules"], rules);
    for (call, trial, name) in [
        (
            app.visit("r").header("user-agent", IPHONE).header("accept-language", "de"),
            "os=iOS&device=mobile&language=de",
            "ios",
        ),
        (app.visit("r").header("cf-ipcountry", "CH"), "country=ch", "ch"),
        (app.visit("r").header("accept-language", "fr,de-AT;q=0.5"), "language=de-AT", "de"),
        (app.visit("r?from=poster"), "query=from%3Dposter", "poster"),
        (app.visit("r"), "os=iOS", "hidden"),
    ] {
        let expected = format!("https://example.com/{name}");
        assert_eq!(call.await.location(), expected);
        let trial = app.admin().get(&format!("/links/{}/trial?{trial}", text(&link, "id"))).await.expect(200);
        assert_eq!(trial["destinations"][0]["url"], expected);
    }
    app.expect_clicks(&link, 5).await;
}

#[tokio::test]
async fn a_visitor_keeps_their_variant_on_every_node_without_a_cookie() {
    let one = App::with(&[("TRUST_PROXY", "loopback")]).await;
    let other = App::on(&one.database, &[("TRUST_PROXY", "loopback")]).await;
    let variants =
        json!([{"url": "https://example.com/a", "weight": 1}, {"url": "https://example.com/b", "weight": 3}]);
    let link = one.link(json!({"url": URL, "code": "ab", "variants": variants})).await;
    let (browsers, mut first_variant) = ([one.browser(), other.browser()], 0);
    for visitor in 0..400 {
        let address = format!("10.0.{}.{}", visitor / 200, visitor % 200);
        let replies = join_all(
            browsers
                .iter()
                .map(|browser| browser.get("/ab").header("x-forwarded-for", &address).into_future()),
        )
        .await;
        assert_eq!((replies[0].location(), replies[0].header("set-cookie")), (replies[1].location(), ""));
        first_variant += u32::from(replies[0].location().ends_with("/a"));
    }
    assert!((50..150).contains(&first_variant), "{first_variant}");
    let trial = one.admin().get(&format!("/links/{}/trial", text(&link, "id"))).await.expect(200);
    assert_eq!(trial["destinations"][1], json!({"url": "https://example.com/b", "index": 1, "share": 0.75}));
}

#[tokio::test]
async fn paths_are_forwarded_after_exact_and_forgiven_codes() {
    let app = App::start().await;
    app.link(json!({"url": "https://example.com/docs?v=2", "code": "guide", "forwardPath": true, "aliases": ["안내"]})).await;
    app.link_to("bug", "https://example.com/issues/{path}").await;
    app.link_to("guide/faq", "https://example.com/faq").await;
    for (path, location) in [
        ("guide", "/docs?v=2"),
        ("guide/", "/docs?v=2"),
        ("guide/intro/a%20b%2Fc?x=1", "/docs/intro/a%20b%2Fc?v=2&x=1"),
        ("Guide/C++", "/docs/C++?v=2"),
        ("안내/intro.", "/docs/intro.?v=2"),
        ("guide%2Fintro", "/docs/intro?v=2"),
        ("guide/FAQ", "/faq"),
        ("guide/faq/1", "/docs/faq/1?v=2"),
        ("bug/123", "/issues/123"),
        ("bug", "/issues/"),
    ] {
        assert_eq!(app.visit(path).await.location(), format!("https://example.com{location}"), "{path}");
    }
    app.visit("guide/..%2fadmin").await.expect(404);
}

#[tokio::test]
async fn a_permanent_redirect_always_has_a_bounded_cache_time() {
    let app = App::start().await;
    let link = app.link_to("s", URL).await;
    for (fields, status, keep) in [
        (json!({"redirectStatus": 301}), 301, "private, max-age=90"),
        (json!({"redirectStatus": 308, "cacheSeconds": 3600}), 308, "private, max-age=3600"),
        (json!({"redirectStatus": 307}), 307, "no-store"),
    ] {
        app.admin().edit(&link, fields).await.expect(200);
        let reply = app.visit("s").await;
        assert_eq!((reply.status, reply.header("cache-control")), (status, keep));
    }
    app.browser().post("/s", json!({"hook": 1})).await.expect(307);
}

#[tokio::test]
async fn options_that_contradict_or_overflow_are_refused_by_name() {
    let app = App::start().await;
    let link = app.link(json!({"url": URL})).await;
    let rule = |when| json!([{"when": when, "url": URL}]);
    for (fields, words) in [
        (json!({"redirectStatus": 301, "password": "x"}), "combined with password"),
        (json!({"redirectStatus": 308, "maxClicks": 9}), "combined with maxClicks"),
        (json!({"redirectStatus": 301, "rules": rule(json!({"os": ["iOS"]}))}), "combined with rules"),
        (json!({"redirectStatus": 303}), "301, 302, 307 or 308"),
        (json!({"cacheSeconds": 5}), "needs redirectStatus"),
        (json!({"redirectStatus": 301, "cacheSeconds": 31_536_001}), "a year"),
        (json!({"startsAt": in_seconds(90.0), "expiresAt": in_seconds(60.0)}), "before expiresAt"),
        (json!({"maxClicks": 0}), "at least 1"),
        (json!({"password": ""}), "1 to 1024"),
        (json!({"rules": rule(json!({}))}), "at least one condition"),
        (json!({"rules": rule(json!({"device": []}))}), "values in device"),
        (json!({"rules": rule(json!({"os": ["Amiga"]}))}), "rules[0].when.os[0]"),
        (json!({"rules": rule(json!({"country": ["Germany"]}))}), "two-letter"),
        (json!({"rules": rule(json!({"language": ["de_DE"]}))}), "pt-BR"),
        (json!({"rules": rule(json!({"after": in_seconds(9.0), "before": in_seconds(1.0)}))}), "never hold"),
        (
            json!({"rules": [{"when": {"os": ["iOS"]}, "url": "javascript:1"}]}),
            "rules[0].url: Target URL must use",
        ),
        (json!({"variants": [{"url": link["shortUrl"], "weight": 1}]}), "variants[0].url"),
        (json!({"variants": [{"url": URL, "weight": 0}]}), "weight"),
        (json!({"variants": vec![json!({"url": URL, "weight": 1}); 21]}), "at most 20"),
        (json!({"aliases": ["health"]}), "reserved"),
        (json!({"rules": rule(json!({"country": ["UK"]}))}), "such as GB"),
        (json!({"url": "https://{path}.example.com/"}), "not its host"),
        (json!({"url": app.url, "forwardPath": true}), "could loop"),
    ] {
        let detail = app.admin().edit(&link, fields.clone()).await.expect(400)["detail"].take();
        assert!(detail.as_str().unwrap().contains(words), "{fields}: {detail}");
    }
    assert_eq!(app.admin().edit(&link, json!({})).await.expect(200), link);
}

#[tokio::test]
async fn the_preview_shows_the_target_as_text_and_counts_nothing() {
    let app = App::start().await;
    let link = app.link_to("look", "https://example.com/a?b=1&c='<i>'#\"").await;
    let page = app.visit("look+").await;
    assert!(
        page.status == 200 && page.text().contains("https://example.com/a?b=1&#38;c=%27%3Ci%3E%27#%22"),
        "{}",
        page.text()
    );
    app.visit("look").await.location();
    app.expect_clicks(&link, 1).await;
}

#[tokio::test]
async fn the_history_says_who_changed_what() {
    let app = App::start().await;
    let link = app.link_to("h", "https://example.com/1").await;
    for fields in [
        json!({"url": "https://example.com/2"}),
        json!({"title": "only a title"}),
        json!({"password": "swordfish"}),
    ] {
        app.admin().edit(&link, fields).await.expect(200);
    }
    let history = app.admin().all(&format!("/links/{}/history?limit=1", text(&link, "id"))).await;
    let changes: Vec<&Value> = history.iter().map(|revision| &revision["changes"]).collect();
    assert_eq!(
        changes,
        [
            &json!([{"field": "hasPassword", "from": false, "to": true}]),
            &json!([{"field": "url", "from": "https://example.com/1", "to": "https://example.com/2"}]),
        ]
    );
    assert_eq!(history[0]["by"], "admin key");
}

#[tokio::test]
async fn a_form_carries_the_site_that_led_to_it() {
    let app = App::start().await;
    let link = app.link(json!({"url": URL, "code": "f", "confirm": true})).await;
    let page = app.visit("f").header("referer", "https://news.example/private?id=1").await.text();
    assert!(page.contains(r#"name="referrer" value="https://news.example">"#), "{page}");
    app.browser().call("POST", "/f").form(&[("referrer", "https://news.example")]).await.expect(303);
    app.expect_clicks(&link, 1).await;
    assert_eq!(app.admin().get("/stats").await.expect(200)["referrers"][0]["name"], "news.example");
}
