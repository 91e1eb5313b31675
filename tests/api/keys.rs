use crate::people::*;
use crate::support::*;

#[tokio::test]
async fn a_key_is_shown_once_notes_its_use_and_stops_when_revoked() {
    let app = App::start().await;
    let made = app.admin().post("/keys", json!({"name": "Script", "scopes": ["read"]})).await.expect(201);
    let (secret, listed) = (text(&made, "key"), async || app.admin().get("/keys").await.expect(200));
    assert_eq!(listed().await["items"][0]["lastUsedAt"], Value::Null);
    app.key(secret).get("/links").await.expect(200);
    eventually("its use shows", async || listed().await["items"][0]["lastUsedAt"].is_string()).await;
    assert!(!listed().await.to_string().contains(secret) && !app.log().contains(secret));
    app.admin().delete(&format!("/keys/{}", text(&made, "id"))).await.expect(204);
    app.key(secret).get("/links").await.problem(401, "unauthenticated");
}

#[tokio::test]
async fn a_key_expires_even_while_it_is_remembered() {
    let app = App::start().await;
    let make = |seconds| {
        app.admin()
            .post("/keys", json!({"name": "Trial", "scopes": ["read"], "expiresAt": in_seconds(seconds)}))
    };
    make(-1.0).await.expect(400);
    let key = app.key(text(&make(5.0).await.expect(201), "key"));
    eventually("it expires", async || key.get("/links").await.text().contains("has expired")).await;
}

#[tokio::test]
async fn a_key_never_has_more_rights_than_its_holder() {
    let app = App::start().await;
    let editor = Person::invited(&app, "editor").await;
    let key = editor.key(&app, &["read", "write"]).await;
    let link = key.link(json!({"url": "https://example.com/"})).await;
    app.admin().patch(&editor.path("members"), json!({"role": "viewer"})).await.expect(200);
    key.get("/links").await.expect(200);
    key.remove(&link).await.problem(403, "forbidden");
    editor.api.post("/keys", json!({"name": "More", "scopes": ["write"]})).await.problem(403, "forbidden");

    app.admin().patch(&editor.path("users"), json!({"admin": true})).await.expect(200);
    key.get("/users").await.expect(403);
    let elsewhere = app.admin().post("/workspaces", json!({"name": "Other"})).await.expect(201);
    key.with("x-workspace", text(&elsewhere, "id")).get("/links").await.expect(404);
}

#[tokio::test]
async fn an_admin_registers_an_old_signature_and_guessing_at_it_is_limited() {
    let app = App::with(&[("RATE_LIMIT_WINDOW_MS", "3600000")]).await;
    let old = |key| json!({"name": "YOURLS", "scopes": ["read"], "key": key});
    Person::new(&app, "owner").await.api.post("/keys", old("1002a612b4")).await.expect(403);
    app.admin().post("/keys", old("short")).await.problem(400, "invalid_key");
    app.admin().post("/keys", old("1002a612b4")).await.expect(201);
    app.admin().post("/keys", old("1002a612b4")).await.problem(409, "key_taken");
    let anyone = app.anonymous();
    for guess in 0..100 {
        anyone.get("/links").header("authorization", "Bearer 1002a612b4").await.expect(200);
        anyone.get("/links").header("authorization", format!("Bearer {guess:010x}")).await.expect(401);
    }
    app.key("1002a612b4").get("/links").await.problem(429, "rate_limited");
    app.admin().get("/links").await.expect(200);
}
