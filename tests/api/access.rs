use crate::support::*;

const URL: &str = "https://example.com/";
const OPEN: [(&str, &str); 2] = [("ALLOW_ANONYMOUS", "true"), ("SHORTEN_RATE_LIMIT_MAX", "0")];

#[tokio::test]
async fn it_is_closed_by_default_and_says_where_the_key_is() {
    let app = App::start().await;
    for caller in [app.anonymous(), app.key("wrong"), app.key(&ADMIN_KEY[1..])] {
        let reply = caller.post("/links", json!({"url": URL})).await;
        assert!(reply.problem(401, "unauthenticated").contains("admin.key"));
        assert_eq!(reply.header("www-authenticate"), "Bearer");
    }
}

#[tokio::test]
async fn an_anonymous_link_is_deleted_only_with_its_own_key() {
    let app = App::with(&OPEN).await;
    let (one, other) =
        (app.anonymous().link(json!({"url": URL})).await, app.anonymous().link(json!({"url": URL})).await);
    let holder = app.key(text(&one, "deleteKey"));
    app.anonymous().get("/links").await.expect(401);
    app.anonymous().remove(&one).await.expect(401);
    holder.remove(&other).await.expect(404);
    holder.edit(&one, json!({"url": "https://example.org/"})).await.expect(403);
    holder.delete("/links?all=true").await.expect(403);
    app.key("wrong").post("/links", json!({"url": URL})).await.expect(401);
    assert!(app.admin().all("/links?limit=9").await.is_empty());
    assert!(app.link(json!({"url": URL})).await.get("deleteKey").is_none());
    holder.remove(&one).await.expect(204);
    app.visit(text(&one, "code")).await.expect(404);
    app.admin().remove(&other).await.expect(204);
}

#[tokio::test]
async fn an_anonymous_link_is_never_handed_out_again() {
    let app = App::with(&OPEN).await;
    let repeats =
        (0..60).flat_map(|_| [json!({"url": URL, "style": "hash"}), json!({"url": URL, "reuse": true})]);
    let links = app.anonymous().links(repeats).await;
    assert_eq!(
        links.iter().map(|link| text(link, "code")).collect::<std::collections::HashSet<_>>().len(),
        120
    );
}

#[tokio::test]
async fn nobody_captures_visits_meant_for_another_owner_even_after_deletion() {
    let app = App::with(&OPEN).await;
    let (custom, generated) = (app.link_to("Rota", URL).await, app.link(json!({"url": URL})).await);
    let strangers = app.anonymous().link(json!({"url": URL, "code": "theirs"})).await;
    let [dotted, below] = [".", "/x"].map(|end| format!("{}{end}", text(&generated, "code")));
    for deleted in [false, true] {
        if deleted {
            for link in [&custom, &generated, &strangers] {
                app.admin().remove(link).await.expect(204);
            }
        }
        for code in [
            "Rota",
            "rota",
            "ROTA..",
            "Rota/week",
            "rota/week/1",
            text(&generated, "code"),
            &dotted,
            &below,
            "theirs",
            "Theirs",
        ] {
            app.anonymous()
                .post("/links", json!({"url": URL, "code": code}))
                .await
                .problem(409, "code_taken");
            app.anonymous()
                .post("/links", json!({"url": URL, "aliases": [code]}))
                .await
                .problem(409, "code_taken");
        }
    }
    for code in ["rota", "rota.", "rota/week", "theirs"] {
        app.link_to(code, URL).await;
    }
}

#[tokio::test]
async fn a_forwarding_link_never_takes_over_another_owners_deleted_code() {
    let app = App::with(&OPEN).await;
    let deep = app.link(json!({"url": URL, "code": "docs/intro", "forwardPath": true})).await;
    app.anonymous()
        .link(json!({"url": "https://stranger.example/", "code": "docs", "forwardPath": true}))
        .await;
    assert_eq!(app.visit("docs/Intro/1").await.location(), "https://example.com/1");
    app.admin().remove(&deep).await.expect(204);
    for path in ["docs/intro", "docs/INTRO.", "docs/intro/1"] {
        app.visit(path).await.expect(404);
    }
    assert_eq!(app.visit("docs/other").await.location(), "https://stranger.example/other");
}

async fn statuses(app: &App, addresses: impl Iterator<Item = String>) -> Vec<u16> {
    let (caller, mut statuses) = (app.anonymous(), Vec::new());
    for address in addresses {
        statuses
            .push(caller.post("/links", json!({"url": URL})).header("x-forwarded-for", address).await.status);
    }
    statuses
}

#[tokio::test]
async fn without_a_trusted_proxy_forwarded_addresses_share_one_bucket() {
    let app = App::with(&[OPEN[0]]).await;
    assert_eq!(
        statuses(&app, (0..30).map(|n| format!("198.51.100.{n}"))).await,
        [[201; 20].as_slice(), &[429; 10]].concat()
    );
    let refusal = app.anonymous().post("/links/batch", json!({"links": [{"url": URL}]})).await;
    refusal.problem(429, "rate_limited");
    assert!((1..=60).contains(&refusal.header("retry-after").parse::<u32>().unwrap()));
    app.admin().links((0..30).map(|_| json!({"url": URL}))).await;
}

#[tokio::test]
async fn behind_a_trusted_proxy_each_client_has_a_bucket_and_an_ipv6_client_is_its_network() {
    let app = App::with(&[OPEN[0], ("TRUST_PROXY", "loopback"), ("SHORTEN_RATE_LIMIT_MAX", "1")]).await;
    let addresses = [
        "198.51.100.1",
        "198.51.100.2",
        "203.0.113.5, 198.51.100.1",
        "2001:db8::1",
        "2001:db8::2",
        "2001:db8:0:1::1",
    ];
    assert_eq!(statuses(&app, addresses.map(String::from).into_iter()).await, [201, 201, 429, 201, 429, 201]);
}

#[tokio::test]
async fn visits_can_be_limited_and_the_limit_lifts() {
    let app = App::with(&[("RESOLVE_RATE_LIMIT_MAX", "3"), ("RATE_LIMIT_WINDOW_MS", "1500")]).await;
    app.link_to("v", URL).await;
    eventually("a visit is refused", async || app.visit("v").await.status == 429).await;
    eventually("a visit is admitted again", async || app.visit("v").await.status == 302).await;
}

#[tokio::test]
async fn any_origin_may_call_with_a_key_but_none_with_cookies() {
    let app = App::start().await;
    let page = app.browser().with("origin", "https://tool.example");
    for path in ["/api/v1/links", "/links"] {
        let ask = page.call("OPTIONS", path).header("access-control-request-method", "POST");
        let allowed = ask.header("access-control-request-headers", "authorization,content-type").await;
        assert_eq!((allowed.status, allowed.header("access-control-allow-origin")), (200, "*"));
        assert!(allowed.header("access-control-allow-headers").contains("authorization"));
        assert_eq!(allowed.header("access-control-allow-credentials"), "");
        assert_eq!(page.post(path, json!({})).await.header("access-control-allow-origin"), "*");
    }
}

#[tokio::test]
async fn a_batch_that_could_never_fit_the_limit_says_how_many_would() {
    let app = App::with(&[("ALLOW_ANONYMOUS", "true")]).await;
    let batch = |count| {
        app.anonymous()
            .post("/links/batch", json!({"links": vec![json!({"url": "https://example.com/"}); count]}))
    };
    assert!(batch(21).await.problem(429, "rate_limited").contains("at most 20"));
    batch(20).await.expect(200);
}
