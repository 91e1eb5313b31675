use crate::support::*;

const HOST: &str = "xn--bcher-kva.example";
const BASE: (&str, &str) = ("PUBLIC_BASE_URL", "https://s.example.com");

async fn with_domain() -> App {
    let app = App::with(&[BASE]).await;
    let domain = app.admin().post("/domains", json!({"name": "Bücher.example"})).await.expect(201);
    assert_eq!((text(&domain, "name"), text(&domain, "unicodeName")), (HOST, "bücher.example"));
    app
}

#[tokio::test]
async fn each_domain_has_its_own_codes_and_an_unknown_host_is_the_main_one() {
    let app = with_domain().await;
    app.link_to("a", "https://example.com/main").await;
    let link =
        app.link(json!({"url": "https://example.com/own", "code": "a", "domain": "bücher.example"})).await;
    assert_eq!((text(&link, "domain"), text(&link, "shortUrl")), (HOST, "https://xn--bcher-kva.example/a"));
    for (host, target) in [
        (HOST, "own"),
        ("XN--BCHER-KVA.example.:443", "own"),
        ("s.example.com", "main"),
        ("other.example", "main"),
    ] {
        assert_eq!(
            app.visit("a").header("host", host).await.location(),
            format!("https://example.com/{target}")
        );
    }
    assert_eq!(app.admin().all(&format!("/links?domain={HOST}")).await[0]["id"], link["id"]);
    assert_eq!(app.admin().all("/links?code=a").await.len(), 2);
    app.admin().post("/links", json!({"url": "https://bücher.example/a"})).await.problem(400, "target_loop");
    for (name, status) in [
        (HOST, 409),
        ("s.example.com", 409),
        ("https://a.example/", 400),
        ("a b", 400),
        ("127.0.0.1", 400),
        ("", 400),
    ] {
        app.admin().post("/domains", json!({"name": name})).await.expect(status);
    }
}

#[tokio::test]
async fn a_custom_domain_serves_only_links_and_so_reserves_almost_nothing() {
    let app = with_domain().await;
    let visitor = app.browser().with("host", HOST).with("authorization", &format!("Bearer {ADMIN_KEY}"));
    for code in ["api/v1/links", "app", "health", "docs"] {
        visitor.get(&format!("/{code}")).await.expect(404);
        app.link(json!({"url": "https://example.com/", "code": code, "domain": HOST})).await;
        assert_eq!(visitor.get(&format!("/{code}")).await.location(), "https://example.com/");
    }
    app.admin()
        .post("/links", json!({"url": "https://example.com/", "code": ".well-known/x", "domain": HOST}))
        .await
        .problem(400, "reserved_code");
}

#[tokio::test]
async fn the_root_and_unknown_codes_can_lead_somewhere() {
    let app = with_domain().await;
    let (visitor, path) = (app.browser().with("host", HOST), format!("/domains/{HOST}"));
    visitor.get("/").await.expect(404);
    let redirects =
        json!({"rootRedirect": "https://example.com/home", "notFoundRedirect": "https://example.com/lost"});
    app.admin().patch(&path, redirects).await.expect(200);
    assert_eq!(visitor.get("/").await.location(), "https://example.com/home");
    assert_eq!(visitor.get("/none").await.location(), "https://example.com/lost");
    visitor.get("/.well-known/security.txt").await.expect(404);
    app.admin()
        .patch(&path, json!({"notFoundRedirect": format!("http://{HOST}/x")}))
        .await
        .problem(400, "target_loop");
}

#[tokio::test]
async fn a_workspace_uses_only_the_domains_assigned_to_it_and_chooses_its_default() {
    let app = with_domain().await;
    let (admin, path, url) = (app.admin(), format!("/domains/{HOST}"), "https://example.com/");
    admin.call("PUT", "/default-domain").json(&json!({"name": HOST})).await.expect(204);
    let link = app.link(json!({"url": url})).await;
    assert_eq!(link["domain"], HOST);
    assert_eq!(app.link(json!({"url": url, "domain": null})).await["domain"], Value::Null);

    admin.patch(&path, json!({"workspaces": ["77"]})).await.problem(400, "unknown_workspace");
    admin.patch(&path, json!({"workspaces": []})).await.expect(200);
    admin.post("/links", json!({"url": url, "domain": HOST})).await.problem(400, "unknown_domain");
    assert_eq!(app.link(json!({"url": url})).await["domain"], Value::Null);
    app.visit(text(&link, "code")).header("host", HOST).await.location();
}

#[tokio::test]
async fn a_removed_domain_answers_404_and_returns_with_its_links() {
    let app = with_domain().await;
    app.link_to("a", "https://example.com/main").await;
    app.link(json!({"url": "https://example.com/own", "code": "a", "domain": HOST})).await;
    let may_have_certificate =
        async |host| app.anonymous().get(&format!("/tls-check?domain={host}")).await.status;
    assert_eq!(
        [
            may_have_certificate(HOST).await,
            may_have_certificate("s.example.com").await,
            may_have_certificate("x.example").await
        ],
        [200, 200, 404]
    );

    app.admin()
        .patch(&format!("/domains/{HOST}"), json!({"rootRedirect": "https://example.com/home"}))
        .await
        .expect(200);
    app.admin().delete(&format!("/domains/{HOST}")).await.expect(204);
    for path in ["a", "", "app"] {
        app.visit(path).header("host", HOST).await.expect(404);
    }
    assert_eq!((may_have_certificate(HOST).await, app.admin().all("/domains?limit=5").await.len()), (404, 0));
    app.admin().post("/domains", json!({"name": HOST})).await.expect(201);
    assert_eq!(app.visit("a").header("host", HOST).await.location(), "https://example.com/own");
    assert_eq!(app.visit("").header("host", HOST).await.location(), "https://example.com/home");
}

#[tokio::test]
async fn a_new_domain_is_known_on_another_node_when_it_is_acknowledged() {
    let one = App::start().await;
    let other = App::on(&one.database, &[]).await;
    one.link_to("a", "https://example.com/main").await;
    other.visit("a").header("host", HOST).await.location();
    one.admin().post("/domains", json!({"name": HOST})).await.expect(201);
    other.visit("a").header("host", HOST).await.expect(404);
}

#[tokio::test]
async fn a_domain_cannot_redirect_to_itself() {
    let app = App::start().await;
    for field in ["rootRedirect", "notFoundRedirect"] {
        let fields = json!({"name": "loop.example", field: "https://loop.example/"});
        app.admin().post("/domains", fields).await.problem(400, "target_loop");
    }
}
