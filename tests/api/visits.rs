use crate::support::*;

#[tokio::test]
async fn a_visit_is_redirected_and_counted() {
    let app = App::start().await;
    let link = app.link(json!({"url": "https://example.com/page"})).await;
    assert_eq!(link["shortUrl"], format!("http://localhost:{}/{}", app.port(), text(&link, "code")));
    let reply = app.visit(text(&link, "code")).await;
    assert_eq!((reply.location(), reply.header("cache-control")), ("https://example.com/page", "no-store"));
    app.expect_clicks(&link, 1).await;
}

#[tokio::test]
async fn the_location_is_the_target_byte_for_byte_also_after_saving_it_untouched() {
    let app = App::start().await;
    let long = format!("https://example.com/{}", "a".repeat(5980));
    let kept = [
        "https://example.com/q3%20plan?sig=k%2fz%2B9&pct=5%2525",
        "https://example.com/c++/find?red+green",
        "https://example.com/doc?print&lang=#p2",
        "http://192.168.1.1:8080/?",
        &long,
    ];
    let encoded = (
        "https://bücher.example.com/café?m=🎉",
        "https://xn--bcher-kva.example.com/caf%C3%A9?m=%F0%9F%8E%89",
    );
    for (input, location) in kept.map(|url| (url, url)).into_iter().chain([encoded]) {
        let link = app.link(json!({"url": input})).await;
        assert_eq!(app.visit(text(&link, "code")).await.location(), location);
        app.admin().edit(&link, json!({"url": link["url"], "title": "saved"})).await.expect(200);
        assert_eq!(app.visit(text(&link, "code")).await.location(), location);
    }
}

#[tokio::test]
async fn the_query_is_forwarded_unless_turned_off() {
    let app = App::start().await;
    let link = app.link_to("p", "https://example.com/p?ref=shop#top").await;
    assert_eq!(app.visit("p?ref=mail&x=1&qr").await.location(), "https://example.com/p?ref=shop&x=1#top");
    app.admin().edit(&link, json!({"forwardQuery": false})).await.expect(200);
    assert_eq!(app.visit("p?x=1").await.location(), "https://example.com/p?ref=shop#top");
}

#[tokio::test]
async fn slips_are_forgiven_after_an_exact_miss() {
    let app = App::start().await;
    for code in ["rota", "SpringFair", "v1", "v1.", "Straße", "café", "메뉴", "🎉", "setup.sh", "a/b"] {
        app.link_to(code, &format!("https://example.com/{}", hex::encode(code))).await;
    }
    for (path, code) in [
        ("rota.", "rota"),
        ("rota),", "rota"),
        ("rota/", "rota"),
        ("ROTA%E2%80%A6", "rota"),
        ("springfair", "SpringFair"),
        ("v1", "v1"),
        ("v1.", "v1."),
        ("v1.)", "v1."),
        ("v1)", "v1"),
        ("STRASSE", "Straße"),
        ("cafe%CC%81", "café"),
        ("CAF%C3%89!", "café"),
        ("메뉴", "메뉴"),
        ("🎉", "🎉"),
        ("setup.sh.", "setup.sh"),
        ("A/B/", "a/b"),
    ] {
        assert_eq!(
            app.visit(path).await.location(),
            format!("https://example.com/{}", hex::encode(code)),
            "{path}"
        );
    }
    for path in ["V1", "rot", "rota/x", "a", "%ff%00", "...", &"x/".repeat(5000)] {
        app.visit(path).await.problem(404, "not_found");
    }
}

#[tokio::test]
async fn generated_codes_forgive_punctuation_but_not_letter_case() {
    let app = App::start().await;
    let link = app.link(json!({"url": "https://example.com/", "style": "random", "length": 32})).await;
    let code = text(&link, "code");
    app.visit(&format!("{code}).")).await.location();
    app.visit(&code.to_lowercase()).await.expect(404);
}

#[tokio::test]
async fn every_write_holds_for_the_very_next_visit() {
    let (app, path) = (App::start().await, "Promo");
    for spelling in [path, "promo"] {
        app.visit(spelling).await.expect(404);
    }
    let link = app.link_to(path, "https://example.com/1").await;
    for round in 2..10 {
        assert_eq!(app.visit("promo").await.location(), format!("https://example.com/{}", round - 1));
        app.admin().edit(&link, json!({"url": format!("https://example.com/{round}")})).await.expect(200);
        assert_eq!(app.visit(path).await.location(), format!("https://example.com/{round}"));
    }
    app.admin().remove(&link).await.expect(204);
    for spelling in [path, "promo"] {
        app.visit(spelling).await.expect(404);
    }
    app.link_to("PROMO", "https://example.com/again").await;
    assert_eq!(app.visit(path).await.location(), "https://example.com/again");
}

#[tokio::test]
async fn expiry_is_a_state_that_can_be_undone() {
    let app = App::start().await;
    let link =
        app.link(json!({"url": "https://example.com/", "code": "e", "expiresAt": in_seconds(600.0)})).await;
    app.visit("e").await.location();
    app.admin().edit(&link, json!({"expiresAt": in_seconds(0.3)})).await.expect(200);
    let mut clicks = 1;
    eventually("the link expires", async || {
        let redirected = app.visit("e").await.status == 302;
        clicks += u64::from(redirected);
        !redirected
    })
    .await;
    let reads = app.metric(r#"lookups_total{tier="database"}"#).await;
    for _ in 0..20 {
        app.visit("e").await.problem(410, "link_expired");
    }
    assert_eq!(app.metric(r#"lookups_total{tier="database"}"#).await, reads);
    assert_eq!(app.admin().all("/links?status=expired").await.len(), 1);
    app.expect_clicks(&link, clicks).await;

    app.admin().edit(&link, json!({"fallbackUrl": "https://example.com/over"})).await.expect(200);
    assert_eq!(app.visit("e").await.location(), "https://example.com/over");
    app.admin().edit(&link, json!({"expiresAt": null})).await.expect(200);
    assert_eq!(app.visit("e").await.location(), "https://example.com/");
}

#[tokio::test]
async fn a_browser_gets_a_page_and_anything_else_a_problem_document() {
    let app = App::start().await;
    app.link(json!({"url": "https://example.com/secret", "code": "off", "disabled": true})).await;
    for (path, status, code, words) in
        [("none", 404, "not_found", "not found"), ("off", 410, "link_disabled", "disabled")]
    {
        app.visit(path).await.problem(status, code);
        let page = app.visit(path).header("accept", "text/html,*/*;q=0.8").await;
        assert_eq!((page.status, page.header("content-type")), (status, "text/html; charset=utf-8"));
        assert!(page.text().contains(words) && !page.text().contains("secret"));
        assert_eq!(page.header("cache-control"), "no-store");
    }
    let refusal = app.browser().delete("/off").await;
    assert_eq!((refusal.status, refusal.header("allow")), (405, "GET, HEAD, POST"));
}

#[tokio::test]
async fn answering_and_counting_are_separate_decisions() {
    let app = App::start().await;
    let link = app.link_to("c", "https://example.com/").await;
    app.browser().call("HEAD", "/c").await.location();
    app.visit("c").header("sec-purpose", "prefetch;prerender").await.location();
    app.visit("c")
        .header("user-agent", "http.rb/5.1.1 (Mastodon/4.2.0; +https://social.example/)")
        .await
        .location();
    app.visit("c").header("referer", format!("https://example.org/{}", "r".repeat(3000))).await.location();
    app.visit("c")
        .header("referer", b"\xff\xfe://")
        .header("accept-language", b"\xff;q=;;,")
        .await
        .location();
    app.expect_clicks(&link, 2).await;
}

#[tokio::test]
async fn unknown_codes_are_answered_without_reading_the_links() {
    let mut app = App::with(&[("LOG_LEVEL", "debug")]).await;
    app.admin()
        .links(
            (0..3000).map(
                |n| json!({"url": "https://example.com/", "code": (n % 2 == 0).then(|| format!("c{n}"))}),
            ),
        )
        .await;
    app.restart().await;
    eventually("the filter is loaded", async || app.logged("the filter is loaded").is_some()).await;
    let browser = app.browser();
    let flood = (0..50).map(async |lane| {
        for n in 0..100 {
            browser.get(&format!("/u{lane:02}{n:04}")).await.expect(404);
        }
    });
    futures_util::future::join_all(flood).await;
    assert!(app.metric(r#"lookups_total{tier="database"}"#).await < 5.0);
    assert!(app.metric("filter_refusals_total").await > 4995.0);
    app.visit("C2998").await.location();
}

#[tokio::test]
async fn the_filter_lets_every_kind_of_code_through_whether_loaded_or_added() {
    let mut app = App::with(&[("LOG_LEVEL", "debug")]).await;
    let mut codes = Vec::new();
    for round in 0..3 {
        let kind = |n: usize| match n % 1000 {
            0 => json!({"url": "https://example.com/", "code": format!("Own{round}{:03}", n / 1000)}),
            1 => json!({"url": "https://example.com/", "style": "random"}),
            _ => json!({"url": "https://example.com/"}),
        };
        // More than one run of the counter, from a new lease each time.
        let links = app.admin().links((0..5000).map(kind)).await;
        let sample = links.iter().enumerate().filter(|(at, _)| at % 250 < 2 || *at == 4999);
        codes.extend(sample.map(|(_, link)| text(link, "code").to_owned()));
        codes.push(format!("own{round}004"));
        for code in &codes {
            app.visit(code).await.location();
        }
        app.restart().await;
        eventually("the filter is loaded", async || app.logged("the filter is loaded").is_some()).await;
    }
}

#[tokio::test]
async fn a_filter_that_fills_up_is_replaced_without_denying_a_link() {
    let app = App::with(&[("LOG_LEVEL", "debug")]).await;
    let loads = || app.log().matches("the filter is loaded").count();
    eventually("the filter is loaded", async || loads() == 1).await;
    // A custom code takes two entries, and a new filter has room for 100,000.
    for round in 0..6 {
        let rows: String = (0..9000).map(|n| format!("example.com,c{round}-{n}\n")).collect();
        crate::import::import(&app, format!("url,code\n{rows}")).await;
        app.visit(&format!("c{round}-8999")).await.location();
    }
    eventually("a larger one is loaded", async || loads() == 2).await;
    for n in (0..9000).step_by(100) {
        app.visit(&format!("C{}-{n}", n / 100 % 6)).await.location();
    }
}
