use futures_util::future::join_all;

use crate::support::*;

const URL: &str = "https://example.com/";

#[tokio::test]
async fn a_link_has_every_field_and_what_is_unset_is_null() {
    let app = App::start().await;
    let mut link = app.link(json!({"url": URL, "title": "", "code": "x"})).await;
    assert_eq!(app.admin().get(&format!("/links/{}", text(&link, "id"))).await.expect(200), link);
    assert!(text(&link, "createdAt").ends_with('Z') && link["createdAt"] == link["updatedAt"]);
    link.as_object_mut()
        .unwrap()
        .retain(|name, _| !["id", "createdAt", "updatedAt", "shortUrl"].contains(&name.as_str()));
    let expected = json!({
        "code": "x", "domain": null, "url": URL, "title": null, "tags": [], "status": "active", "clicks": 0,
        "aliases": [], "startsAt": null, "expiresAt": null, "disabled": false, "fallbackUrl": null,
        "forwardQuery": true, "forwardPath": false, "redirectStatus": 302, "cacheSeconds": null,
        "hasPassword": false, "maxClicks": null, "confirm": false, "rules": [], "variants": [],
    });
    assert_eq!(link, expected);
}

#[tokio::test]
async fn each_refusal_names_its_field_and_rule() {
    let app = App::start().await;
    let own = format!("http://127.0.0.1:{}/a", app.port());
    for (fields, code, words) in [
        (json!({"url": null}), "invalid_target", "url is required"),
        (json!({"url": "example.com/page"}), "invalid_target", "absolute URL"),
        (json!({"url": "example.com:8443/page"}), "target_scheme", "Target URL must use http or https"),
        (json!({"url": "https://a:b@example.com"}), "target_credentials", "credentials"),
        (json!({"url": own}), "target_loop", "own short URLs"),
        (json!({"url": format!("{URL}{}", "a".repeat(8173))}), "target_too_long", "8192"),
        (json!({"url": 5}), "invalid_field", "url: invalid type"),
        (json!({"fallbackUrl": own}), "target_loop", "fallbackUrl"),
        (json!({"colour": "red"}), "unknown_field", "colour"),
        (json!({"code": "sale?x=1"}), "invalid_code", "'?'"),
        (json!({"code": ".."}), "invalid_code", "browsers remove"),
        (json!({"code": "a//b"}), "invalid_code", "between two segments"),
        (json!({"code": "API"}), "reserved_code", "reserved"),
        (json!({"code": "a", "style": "hash"}), "conflicting_options", "either code or style"),
        (json!({"style": "fancy"}), "invalid_field", "permuted"),
        (json!({"style": "random", "length": 7}), "invalid_option", "8 to 32"),
        (json!({"length": 12}), "conflicting_options", "random"),
        (json!({"title": "t".repeat(1001)}), "invalid_title", "1000"),
        (json!({"title": "a\0b"}), "invalid_title", "NUL"),
        (json!({"tags": [" "]}), "invalid_tag", "1 to 100"),
        (json!({"tags": vec!["t"; 51]}), "invalid_option", "50 tags"),
        (json!({"expiresAt": "2020-01-01T00:00:00Z"}), "invalid_option", "future"),
        (json!({"expiresAt": "2090-01-01"}), "invalid_field", "RFC 3339"),
        (json!({"domain": "other.example"}), "unknown_domain", "domain"),
    ] {
        let mut body = json!({"url": URL});
        body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let detail = app.admin().post("/links", body).await.problem(400, code);
        assert!(detail.contains(words), "{fields:.80}: {detail}");
    }
    for body in [&b""[..], b"{", b"[]", b"null", b"{\"url\": \"\xff\"}", "{\"rules\":".repeat(500).as_bytes()]
    {
        app.admin().call("POST", "/links").body(body.to_vec()).await.expect(400);
    }
    app.link(json!({"url": format!("{URL}{}", "a".repeat(8172))})).await;
}

#[tokio::test]
async fn more_schemes_can_be_allowed() {
    let app = App::with(&[("ALLOWED_SCHEMES", "https,mailto,tel")]).await;
    app.link_to("m", "mailto:team@example.com?subject=Hi%20there").await;
    assert_eq!(app.visit("m").await.location(), "mailto:team@example.com?subject=Hi%20there");
    let detail =
        app.admin().post("/links", json!({"url": "http://example.com"})).await.problem(400, "target_scheme");
    assert_eq!(detail, "Target URL must use https, mailto or tel");
}

#[tokio::test]
async fn each_style_has_its_shape_in_both_alphabets() {
    for alphabet in ["base62", "base58"] {
        let app = App::with(&[("CODE_ALPHABET", alphabet)]).await;
        for (style, length, expected) in
            [("permuted", None, 7), ("random", None, 16), ("random", Some(8), 8), ("snowflake", None, 11)]
        {
            let links = app
                .admin()
                .links((0..200).map(|_| json!({"url": URL, "style": style, "length": length})))
                .await;
            let codes: Vec<&str> = links.iter().map(|link| text(link, "code")).collect();
            assert!(
                codes
                    .iter()
                    .all(|code| code.len() == expected
                        && code.bytes().all(|byte| byte.is_ascii_alphanumeric()))
            );
            let has_lookalikes = codes.concat().contains(['0', 'O', 'I', 'l']);
            assert_eq!(has_lookalikes, alphabet == "base62" && style != "snowflake", "{alphabet} {style}");
            assert_eq!(codes.is_sorted(), style == "snowflake");
            app.visit(codes[199]).await.location();
        }
    }
}

#[tokio::test]
async fn a_hash_code_comes_back_only_while_its_link_leads_there() {
    let app = App::with(&[("CODE_STYLE", "hash")]).await;
    let first = app.link(json!({"url": "HTTPS://example.com"})).await;
    assert_eq!(first["code"], "0f115db062");
    assert_eq!(app.admin().post("/links", json!({"url": URL})).await.expect(200)["id"], first["id"]);
    app.admin().edit(&first, json!({"url": "https://example.com/moved"})).await.expect(200);
    let second = app.link(json!({"url": URL})).await;
    assert_eq!(second["code"], "0f115db062b");
    assert_eq!(app.admin().post("/links", json!({"url": URL})).await.expect(200)["id"], second["id"]);
    app.admin().remove(&second).await.expect(204);
    assert_eq!(app.link(json!({"url": URL})).await["code"], "0f115db062b7");
}

#[tokio::test]
async fn the_generator_steps_over_custom_codes_and_goes_on_across_leases() {
    let key = ("SHORT_CODE_KEY", "000102030405060708090a0b0c0d0e0f");
    let (model, app) = (App::with(&[key]).await, App::with(&[key]).await);
    let coming = model.admin().links((0..301).map(|_| json!({"url": URL}))).await;
    app.admin().links(coming[..300].iter().map(|link| json!({"url": URL, "code": link["code"]}))).await;
    assert_eq!(app.link(json!({"url": URL})).await["code"], coming[300]["code"]);

    let leased = app.database.number("SELECT next_number FROM instance").await;
    app.admin().links((0..12_000).map(|_| json!({"url": URL}))).await;
    eventually("the next range is leased ahead", async || {
        app.database.number("SELECT next_number FROM instance").await > leased
    })
    .await;
}

#[tokio::test]
async fn the_database_decides_a_race_for_a_code() {
    let app = App::start().await;
    let admin = app.admin();
    let replies =
        join_all((0..20).map(|_| admin.post("/links", json!({"url": URL, "code": "launch"})).into_future()))
            .await;
    let mut statuses: Vec<u16> = replies.iter().map(|reply| reply.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [&[201][..], &[409; 19]].concat());
    admin.post("/links", json!({"url": URL, "code": "LAUNCH"})).await.problem(409, "code_taken");
}

#[tokio::test]
async fn parallel_calls_with_reuse_make_one_link() {
    let app = App::start().await;
    let admin = app.admin();
    let replies =
        join_all((0..30).map(|_| admin.post("/links", json!({"url": URL, "reuse": true})).into_future()))
            .await;
    assert_eq!(replies.iter().filter(|reply| reply.status == 201).count(), 1);
    assert_eq!(replies.iter().filter(|reply| reply.status == 200).count(), 29);
    assert_eq!(admin.all("/links?limit=50").await.len(), 1);
}

#[tokio::test]
async fn reuse_returns_only_a_link_that_works_and_holds_no_surprise() {
    let app = App::start().await;
    let reuse = async |mut fields: Value| {
        (fields["url"], fields["reuse"]) = (json!(URL), json!(true));
        app.admin().post("/links", fields).await
    };
    app.admin()
        .links([
            json!({"url": URL, "disabled": true}),
            json!({"url": URL, "password": "x"}),
            json!({"url": URL, "maxClicks": 5}),
        ])
        .await;
    let plain = reuse(json!({})).await.expect(201);
    eventually("the links are indexed", async || {
        app.database.number("SELECT indexed_through FROM instance").await == 4
    })
    .await;
    assert_eq!(reuse(json!({"title": "ignored"})).await.expect(200)["id"], plain["id"]);
    reuse(json!({"password": "y"})).await.expect(201);
    reuse(json!({"code": "wanted"})).await.expect(201);
    reuse(json!({"style": "random"})).await.expect(201);
    app.admin().edit(&plain, json!({"url": "https://example.com/moved"})).await.expect(200);
    assert_eq!(reuse(json!({})).await.expect(200)["code"], "wanted");
}

#[tokio::test]
async fn in_a_batch_each_link_succeeds_or_fails_alone() {
    let app = App::start().await;
    let links = json!([{"url": URL, "code": "a"}, {"url": "ftp://example.com"}, {"url": URL, "code": "A"}, {"url": URL, "oops": 1}, 7, {"url": URL}]);
    let reply = app.admin().post("/links/batch", json!({"links": links})).await.expect(200);
    let results = reply["results"].as_array().unwrap();
    let statuses: Vec<u64> =
        results.iter().map(|result| result["error"]["status"].as_u64().unwrap_or(201)).collect();
    assert_eq!(statuses, [201, 400, 409, 400, 400, 201]);
    assert_eq!(app.admin().all("/links?limit=9").await.len(), 2);
    app.admin()
        .post("/links/batch", json!({"links": vec![json!({"url": URL}); 1001]}))
        .await
        .problem(400, "batch_too_large");
}

#[tokio::test]
async fn a_repeated_request_gets_the_first_reply() {
    let mut app = App::start().await;
    for (path, body, status) in [
        ("/links", json!({"url": URL, "code": "once"}), 201),
        ("/links/batch", json!({"links": [{"url": URL}, {"url": "x"}]}), 200),
    ] {
        let caller = app.admin().with("idempotency-key", path);
        let replies = join_all((0..10).map(|_| caller.post(path, body.clone()).into_future())).await;
        assert!(replies.iter().all(|reply| reply.expect(status) == replies[0].expect(status)));
    }
    let before = app.admin().all("/links?limit=9").await;
    app.restart().await;
    let caller = app.admin().with("idempotency-key", "/links");
    let respelt =
        caller.call("POST", "/links").body(format!(r#"{{ "code": "once", "url": "{URL}" }}"#)).await;
    assert_eq!((before.len(), &respelt.expect(201)["id"]), (2, &before[1]["id"]));
    caller.post("/links", json!({"url": URL})).await.problem(409, "idempotency_key_reused");

    app.database.run("UPDATE replies SET made_at = made_at - 24 * 3600 * 1000 - 1").await;
    caller.post("/links", json!({"url": URL})).await.expect(201);
}

#[tokio::test]
async fn a_json_post_at_the_root_creates_and_a_link_may_still_be_named_links() {
    let app = App::start().await;
    let root = app.browser().with("authorization", &format!("Bearer {ADMIN_KEY}"));
    root.post("/links", json!({"url": URL, "code": "links", "maxClicks": 1})).await.expect(201);
    app.browser().post("/links", json!({"url": URL})).await.expect(401);
    app.visit("links").await.expect(200);
    app.browser().call("POST", "/links").form(&[]).await.expect(303);
}
