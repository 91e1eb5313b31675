use crate::support::*;

const URL: &str = "https://example.com/";

async fn codes(app: &App, query: &str) -> Vec<String> {
    app.admin()
        .all(&format!("/links?{query}"))
        .await
        .iter()
        .map(|link| text(link, "code").to_owned())
        .collect()
}

#[tokio::test]
async fn in_an_edit_absent_keeps_and_null_clears() {
    let app = App::start().await;
    let link = app.link(json!({"url": URL, "title": "T", "tags": ["a", " b", "a"], "expiresAt": "2090-01-01T02:00:00+02:00"})).await;
    assert_eq!((&link["tags"], &link["expiresAt"]), (&json!(["a", "b"]), &json!("2090-01-01T00:00:00Z")));
    let edited = app.admin().edit(&link, json!({"title": null, "disabled": true})).await.expect(200);
    assert_eq!(
        [&edited["title"], &edited["tags"], &edited["status"]],
        [&Value::Null, &link["tags"], &json!("disabled")]
    );
    assert_eq!(app.admin().edit(&link, json!({})).await.expect(200), edited);
    for refused in [
        json!({"url": null}),
        json!({"code": null}),
        json!({"style": "hash"}),
        json!({"domain": "a.example"}),
        json!({"clicks": 3}),
    ] {
        app.admin().edit(&link, refused).await.expect(400);
    }
    for id in ["0123456789abcdef", "1", "%00", "%ff"] {
        app.admin().patch(&format!("/links/{id}"), json!({})).await.problem(404, "not_found");
    }
}

#[tokio::test]
async fn a_stored_target_is_not_checked_again() {
    let database = Database::new().await;
    let link = App::on(&database, &[("ALLOWED_SCHEMES", "tel")]).await.link_to("call", "tel:112").await;
    let app = App::on(&database, &[]).await;
    app.admin().edit(&link, json!({"url": "tel:112", "title": "Emergency"})).await.expect(200);
    assert_eq!(app.visit("call").await.location(), "tel:112");
}

#[tokio::test]
async fn renaming_keeps_the_old_code() {
    let app = App::start().await;
    let (link, _) = (app.link_to("old", URL).await, app.link_to("taken", URL).await);
    app.admin().edit(&link, json!({"code": "Taken"})).await.problem(409, "code_taken");
    for (code, aliases) in
        [("new", json!(["old"])), ("NEW", json!(["old", "new"])), ("old", json!(["new", "NEW"]))]
    {
        let renamed = app.admin().edit(&link, json!({"code": code})).await.expect(200);
        assert_eq!((text(&renamed, "code"), &renamed["aliases"]), (code, &aliases));
    }
    for code in ["old", "new", "nEw"] {
        app.visit(code).await.location();
    }
    assert_eq!(codes(&app, "code=new").await, ["old"]);
    app.expect_clicks(&link, 3).await;
    app.admin().edit(&link, json!({"aliases": []})).await.expect(200);
    app.visit("new").await.expect(404);
}

#[tokio::test]
async fn pages_hold_every_link_once_while_more_are_added() {
    let app = App::start().await;
    let mut made = app.admin().links((0..25).map(|_| json!({"url": URL}))).await;
    let first = app.admin().get("/links?limit=10").await.expect(200);
    app.link(json!({"url": URL})).await;
    let second =
        app.admin().get(&format!("/links?limit=15&cursor={}", text(&first, "nextCursor"))).await.expect(200);
    made.reverse();
    assert_eq!(
        [first["items"].as_array().unwrap().clone(), second["items"].as_array().unwrap().clone()].concat(),
        made
    );
    assert_eq!(second["nextCursor"], Value::Null);
    for query in [
        "limit=0",
        "limit=1001",
        "limit=x",
        "cursor=abc",
        "status=gone",
        "sort=name",
        "colour=red",
        "createdBefore=today",
        "tag=%00",
    ] {
        app.admin().get(&format!("/links?{query}")).await.expect(400);
    }
}

#[tokio::test]
async fn filters_combine() {
    let app = App::start().await;
    let links = app
        .admin()
        .links([
            json!({"url": URL, "code": "active", "tags": ["x", "50%"]}),
            json!({"url": URL, "code": "scheduled", "startsAt": in_seconds(900.0), "tags": ["x"]}),
            json!({"url": URL, "code": "disabled", "disabled": true}),
            json!({"url": URL, "code": "exhausted", "maxClicks": 1, "confirm": false}),
            json!({"url": URL, "code": "expired", "tags": ["x"]}),
            json!({"url": URL, "code": "ending", "expiresAt": in_seconds(900.0)}),
        ])
        .await;
    app.visit("exhausted").await.location();
    app.admin().edit(&links[4], json!({"expiresAt": "2021-01-01T00:00:00Z"})).await.expect(200);
    for status in ["scheduled", "disabled", "exhausted", "expired"] {
        let found = app.admin().all(&format!("/links?status={status}")).await;
        assert_eq!(
            found.iter().map(|link| [text(link, "code"), text(link, "status")]).collect::<Vec<_>>(),
            [[status; 2]]
        );
    }
    for (query, expected) in [
        ("status=active", &["ending", "active"][..]),
        ("tag=x&limit=1", &["expired", "scheduled", "active"]),
        ("tag=50%25", &["active"]),
        ("tag=x&status=expired", &["expired"]),
        ("tag=x&code=disabled", &[]),
        ("tag=x&q=sched", &["scheduled"]),
        ("expiredBefore=2020-01-01T00:00:00Z", &[]),
        ("expiredBefore=2090-01-01T00:00:00Z", &["expired"]),
        (&format!("createdBefore={}", text(&links[0], "createdAt")), &[]),
        ("createdBefore=2090-01-01T00:00:00Z&domain=localhost&code=ending", &["ending"]),
    ] {
        assert_eq!(codes(&app, query).await, expected, "{query}");
    }
    assert_eq!(app.admin().all("/tags?limit=5").await, ["50%", "x"]);
}

#[tokio::test]
async fn search_finds_the_same_before_and_after_indexing() {
    let app = App::start().await;
    let wanted = app.admin().links([
        json!({"url": "https://docs.example.org/q3%20plan", "code": "SpringFair", "title": "Crème brûlée"}),
        json!({"url": "https://bücher.example.org/東京", "code": "books", "title": "100% \"real\" O'Neill", "tags": ["reading"]}),
    ]).await;
    // More than a search reads directly, so that the index and its tail must answer.
    // Codes are searched too, and a generated one could begin with any word.
    let filler = |n| json!({"url": format!("https://example.com/filler/{n}"), "code": format!("f-{n}")});
    app.admin().links((0..900).map(filler)).await;
    let short_url = format!("q={}", text(&wanted[0], "shortUrl"));
    for indexed in [false, true] {
        if indexed {
            app.database.wait_until_indexed().await;
        }
        for (query, expected) in [
            ("q=spring", &["SpringFair"][..]),
            ("q=CREME+plan", &["SpringFair"]),
            ("q=https://docs.example.org/q3%2520pl", &["SpringFair"]),
            (&short_url, &["SpringFair"]),
            ("q=example.org&limit=1", &["books", "SpringFair"]),
            ("q=bücher+京+read", &["books"]),
            ("q=%22real%22+o'neill+100%25", &["books"]),
            ("q=plan+books", &[]),
            ("q=%25", &[]),
            ("q=*+OR+(filler+spring", &[]),
        ] {
            assert_eq!(codes(&app, query).await, expected, "{query}, indexed: {indexed}");
        }
        assert_eq!(codes(&app, "q=filler&limit=400").await.len(), 900);
    }
    app.admin().edit(&wanted[0], json!({"title": "Trifle"})).await.expect(200);
    app.admin().remove(&wanted[1]).await.expect(204);
    assert_eq!(
        [
            codes(&app, "q=trifle").await.len(),
            codes(&app, "q=creme").await.len(),
            codes(&app, "q=books").await.len()
        ],
        [1, 0, 0]
    );
}

#[tokio::test]
async fn sorting_by_clicks_pages_through_clicked_and_unclicked_links() {
    let app = App::start().await;
    let names = ["two", "none", "five", "gone", "one", "never"];
    let links =
        app.admin().links(names.map(|code| json!({"url": URL, "code": code, "tags": [&code[..1]]}))).await;
    for (link, clicks) in links.iter().zip([2, 0, 5, 3, 1, 0]) {
        for _ in 0..clicks {
            app.visit(text(link, "code")).await.location();
        }
    }
    app.expect_clicks(&links[4], 1).await;
    app.admin().remove(&links[3]).await.expect(204);
    for limit in [1, 2, 3, 50] {
        assert_eq!(
            codes(&app, &format!("sort=clicks&limit={limit}")).await,
            ["five", "two", "one", "never", "none"]
        );
    }
    assert_eq!(codes(&app, "sort=clicks&tag=o&limit=1").await, ["one"]);
}

#[tokio::test]
async fn deleting_many_needs_a_real_filter_or_all() {
    let app = App::start().await;
    let links = app
        .admin()
        .links((0..2500).map(|n| json!({"url": URL, "tags": [if n < 2100 { "old" } else { "new" }]})))
        .await;
    app.visit(text(&links[0], "code")).await.location();
    for query in [
        "",
        "?all=false",
        "?tag=",
        "?q=%20&all=true",
        "?tga=old",
        "?all=true&status=",
        "?tag=old&limit=1",
        "?all=yes",
    ] {
        app.admin().delete(&format!("/links{query}")).await.expect(400);
    }
    assert_eq!(app.admin().delete("/links?tag=old").await.expect(200), json!({"deleted": 2100}));
    app.visit(text(&links[0], "code")).await.expect(404);
    app.visit(text(&links[2100], "code")).await.location();
    assert_eq!(app.admin().delete("/links?all=true").await.expect(200), json!({"deleted": 400}));
    assert_eq!(
        app.database.number("SELECT (SELECT count(*) FROM links) + (SELECT count(*) FROM link_tags)").await,
        0
    );
    app.admin().remove(&links[0]).await.problem(404, "not_found");
}

#[tokio::test]
async fn an_empty_cursor_is_the_first_page_of_every_list() {
    let app = App::start().await;
    let history = format!("/links/{}/history", text(&app.link(json!({"url": URL})).await, "id"));
    for list in [
        &history,
        "/links",
        "/tags",
        "/clicks",
        "/users",
        "/keys",
        "/members",
        "/workspaces",
        "/blocked-hosts",
    ] {
        app.admin().get(&format!("{list}?cursor=")).await.expect(200);
    }
    app.admin().get("/links?all=true").await.problem(400, "unknown_field");
}

#[tokio::test]
async fn a_search_keeps_its_order_across_parts_of_the_index_whose_dates_overlap() {
    let app = App::start().await;
    for part in 0..3 {
        let row = |n| format!("example.com/wanted,w-{0:02},2020-01-{0:02}\n", 1 + n * 3 + (part + 1) % 3);
        crate::import::import(&app, format!("url,code,created\n{}", (0..5).map(row).collect::<String>()))
            .await;
        app.database.run("UPDATE instance SET next_link_id = next_link_id + 200000").await;
    }
    let filler = |n| json!({"url": "https://example.com/", "code": format!("f-{n}")});
    app.admin().links((0..900).map(filler)).await;
    app.database.wait_until_indexed().await;
    let expected: Vec<String> = (1..=15).rev().map(|day| format!("w-{day:02}")).collect();
    for limit in [1, 4, 50] {
        assert_eq!(codes(&app, &format!("q=want&limit={limit}")).await, expected);
    }
}

#[tokio::test]
async fn a_search_finds_the_few_old_links_that_its_other_word_or_its_filter_leaves() {
    let app = App::start().await;
    let row = |n: i64| {
        let path = if n % 400 == 7 { "parcel/news" } else { "parcel" };
        let (tag, ends) =
            (if n % 30 == 0 { "late" } else { "" }, if n % 300 == 0 { "" } else { "2021-01-01" });
        format!(
            "example.com/{path},p{n},{tag},{},{ends}\n",
            linklet::domain::Time(1_600_000_000_000 + n * 1000)
        )
    };
    let rows: String = (0..900).map(row).collect();
    crate::import::import(&app, format!("url,code,tags,created,expires at\n{rows}")).await;
    app.admin().links((0..700).map(|_| json!({"url": "https://example.com/news", "tags": ["late"]}))).await;
    app.database.wait_until_indexed().await;
    assert_eq!(codes(&app, "q=news+parcel&limit=2").await, ["p807", "p407", "p7"]);
    for query in ["q=parcel&status=active&limit=2", "q=parcel&status=active&tag=late&limit=1&sort=clicks"] {
        assert_eq!(codes(&app, query).await, ["p600", "p300", "p0"]);
    }
    assert_eq!(codes(&app, "q=parcel&tag=late&limit=4").await.len(), 30);
}

#[tokio::test]
async fn a_cursor_serves_only_the_order_that_gave_it() {
    let app = App::start().await;
    app.admin().links([json!({"url": URL}), json!({"url": URL})]).await;
    for (given, used) in [("newest", "clicks"), ("clicks", "newest")] {
        let page = app.admin().get(&format!("/links?limit=1&sort={given}")).await.expect(200);
        let next = format!("/links?sort={used}&cursor={}", text(&page, "nextCursor"));
        app.admin().get(&next).await.problem(400, "invalid_cursor");
    }
}

#[tokio::test]
async fn a_short_url_is_found_as_people_write_it() {
    let app = App::with(&[("PUBLIC_BASE_URL", "https://s.test")]).await;
    app.link_to("menu", URL).await;
    for written in ["https://s.test/menu", "s.test/menu", "https://s.test/menu/"] {
        assert_eq!(codes(&app, &format!("q={written}")).await, ["menu"]);
    }
}
