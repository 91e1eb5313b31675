use crate::support::*;

#[test]
fn the_committed_document_is_the_one_that_the_routes_give() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/openapi.json");
    let current = linklet::http::api::document("").to_pretty_json().unwrap() + "\n";
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(path, &current).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap();
    assert!(committed == current, "docs/openapi.json is stale: run `UPDATE_OPENAPI=1 cargo test openapi`");
}

#[tokio::test]
async fn the_document_is_served_and_has_every_schema_that_it_names() {
    let app = App::start().await;
    let reply = app.browser().get("/api/openapi.json").await;
    let document = reply.expect(200);
    assert_eq!(document["openapi"], "3.1.0");
    for reference in reply.text().split("\"$ref\":\"#").skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer}");
    }
}

#[tokio::test]
async fn the_reference_loads_only_from_this_server() {
    let app = App::with(&[("PUBLIC_BASE_URL", "https://s.example.com/go/")]).await;
    let page = app.browser().get("/api/docs").await.text();
    let wanted: Vec<&str> = page.split('"').filter(|part| part.starts_with("/go/")).collect();
    assert!(wanted.len() >= 4 && !page.contains("//"), "{page}");
    for path in wanted {
        assert_eq!(app.browser().get(&path["/go".len()..]).await.status, 200, "{path}");
    }
}

#[tokio::test]
async fn the_usual_paths_lead_to_the_reference_unless_a_link_has_that_name() {
    let app = App::start().await;
    for code in ["docs", "swagger/index.html"] {
        assert_eq!(app.visit(code).await.location(), "/api/docs");
        app.link_to(code, "https://example.com/manual").await;
        assert_eq!(app.visit(code).await.location(), "https://example.com/manual");
    }
}
