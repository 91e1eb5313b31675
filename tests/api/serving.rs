use std::os::unix::fs::PermissionsExt;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::*;

const URL: &str = "https://example.com/";

/// Runs a command that must fail, and gives the one line that it printed.
fn complaint(database: &Database, args: &[&str], settings: &[(&str, &str)]) -> String {
    let output = linklet(database, settings).args(args).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && message.lines().count() == 1, "{message}");
    message
}

#[tokio::test]
async fn the_first_start_makes_a_private_key_that_shorten_finds() {
    let database = Database::sqlite();
    let mut app = App::on(&database, &[("ADMIN_API_KEY", "")]).await;
    let file = database.folder().join("admin.key");
    let key = std::fs::read_to_string(&file).unwrap();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(app.log().contains(file.to_str().unwrap()) && !app.log().contains(key.trim()));
    app.restart().await;
    app.key(key.trim()).link(json!({"url": URL})).await;

    std::fs::write(
        database.folder().join(".env"),
        format!("# settings\r\nPORT={}\r\nDATABASE_URL=\r\n", app.port()),
    )
    .unwrap();
    let output = linklet(&database, &[]).args(["shorten", "example.com:8443/page"]).output().unwrap();
    let short_url = String::from_utf8(output.stdout).unwrap();
    let code = short_url.strip_prefix(&format!("http://localhost:{}/", app.port())).unwrap().trim_end();
    assert_eq!(app.visit(code).await.location(), "https://example.com:8443/page");
}

#[tokio::test]
async fn a_bad_start_is_one_line_that_names_the_setting() {
    let app = App::start().await;
    let other_key = [("SHORT_CODE_KEY", "000102030405060708090a0b0c0d0e0f"), ("PORT", "0")];
    assert!(complaint(&app.database, &[], &other_key).contains("SHORT_CODE_KEY differs"));
    assert!(complaint(&app.database, &["--port", app.port()], &[]).contains("PORT"));
    assert!(
        complaint(&app.database, &["serve", "--code-style", "long"], &[])
            .contains("CODE_STYLE must be one of permuted")
    );
    assert!(
        complaint(&Database::sqlite(), &["migrate"], &[("DATA_DIR", "/dev/null/x")]).contains("DATA_DIR")
    );
}

#[tokio::test]
async fn only_serving_and_migrating_create_a_database() {
    let database = Database::sqlite();
    let _ = linklet(&database, &[("PORT", "0")]).args(["shorten", URL]).output().unwrap();
    assert_eq!(database.folder().read_dir().unwrap().count(), 0);
    for _ in 0..2 {
        assert!(linklet(&database, &[]).arg("migrate").output().unwrap().status.success());
    }
    assert_eq!(database.number("SELECT count(*) FROM instance").await, 1);
}

#[tokio::test]
async fn a_newer_schema_is_refused_and_a_failed_migration_changes_nothing() {
    let database = Database::new().await;
    database.run("CREATE TABLE replies (mine TEXT); INSERT INTO replies VALUES ('kept')").await;
    complaint(&database, &["migrate"], &[]);
    assert_eq!(database.number("SELECT count(mine) FROM replies").await, 1);
    database.run("DROP TABLE replies").await;
    drop(App::on(&database, &[]).await);
    database.run("UPDATE schema_versions SET version = version + 1").await;
    assert!(complaint(&database, &["migrate"], &[]).contains("newer Linklet"));
}

#[tokio::test]
async fn everything_but_the_probes_is_under_the_base_path() {
    let app = App::with(&[("PUBLIC_BASE_URL", "https://s.example.com/go/")]).await;
    let link = app
        .admin()
        .with("host", "evil.example")
        .link(json!({"url": "https://s.example.com/blog", "code": "a"}))
        .await;
    assert_eq!(link["shortUrl"], "https://s.example.com/go/a");
    app.admin()
        .post("/links", json!({"url": "https://S.example.com:443/go/a"}))
        .await
        .problem(400, "target_loop");
    let root = Caller::new(format!("http://{}", app.address));
    for (path, status) in [
        ("/go/a", 302),
        ("/a", 404),
        ("/goa", 404),
        ("/api/v1/links", 404),
        ("/health", 200),
        ("/ready", 200),
        ("/go/robots.txt", 200),
    ] {
        assert_eq!(root.get(path).await.status, status, "{path}");
    }
}

#[tokio::test]
async fn every_response_has_a_request_id_and_visits_are_not_logged() {
    let app = App::start().await;
    app.link_to("quiet", URL).await;
    for path in ["/quiet", "/none", "/health", "/api/v1/links?q=private", "/api/nothing"] {
        assert_eq!(
            app.browser().get(path).header("x-request-id", "trace-7").await.header("x-request-id"),
            "trace-7"
        );
        let replaced = app.browser().get(path).header("x-request-id", "<not sane>").await;
        assert_eq!(replaced.header("x-request-id").len(), 20);
    }
    let log = app.log();
    assert!(log.contains(r#""route":"/api/v1/links","status":401"#) && log.contains("trace-7"), "{log}");
    assert!(!log.contains("quiet") && !log.contains("private") && !log.contains(ADMIN_KEY), "{log}");
    app.admin().call("PUT", "/links").await.problem(405, "method_not_allowed");
    app.admin().get("/nothing").await.problem(404, "not_found");
}

/// Sends bytes, and gives what comes back before the server closes the connection.
async fn exchange(app: &App, request: &[u8]) -> String {
    let (mut connection, mut reply) = (TcpStream::connect(&app.address).await.unwrap(), Vec::new());
    let _ = connection.write_all(request).await;
    let _ = tokio::time::timeout(PATIENCE, connection.read_to_end(&mut reply))
        .await
        .expect("it was never closed");
    String::from_utf8_lossy(&reply).into_owned()
}

#[tokio::test]
async fn input_past_a_limit_is_refused_before_it_is_read() {
    let app = App::start().await;
    let post = format!(
        "POST /api/v1/links HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN_KEY}\r\nContent-Length: 1048577\r\n\r\n"
    );
    assert!(exchange(&app, post.as_bytes()).await.contains("body_too_large"));
    let header = format!("GET /a HTTP/1.1\r\nReferer: {}", "r".repeat(128 * 1024));
    assert!(exchange(&app, header.as_bytes()).await.starts_with("HTTP/1.1 431"));
    assert!(exchange(&app, b"\x16\x03\x01 not http\r\n\r\n").await.starts_with("HTTP/1.1 400"));
    assert!(exchange(&app, b"OPTIONS * HTTP/1.0\r\n\r\n").await.starts_with("HTTP/1.0 404"));
}

#[tokio::test]
async fn a_client_that_never_finishes_its_request_is_dropped() {
    let app = App::start().await;
    let body = format!(
        "POST /api/v1/links HTTP/1.1\r\nAuthorization: Bearer {ADMIN_KEY}\r\nContent-Length: 9\r\n\r\n{{"
    );
    let (silent, slow, unfinished) = tokio::join!(
        exchange(&app, b""),
        exchange(&app, b"GET /a HTTP/1.1\r\nHost"),
        exchange(&app, body.as_bytes())
    );
    assert!(unfinished.starts_with("HTTP/1.1 408"), "{unfinished}");
    assert_eq!((silent.as_str(), slow.as_str()), ("", ""));
}

#[tokio::test]
async fn metrics_name_routes_by_their_pattern() {
    let app = App::start().await;
    let link = app.link_to("counted", URL).await;
    for code in ["counted", "counted", "made-up"] {
        app.visit(code).await;
    }
    app.expect_clicks(&link, 2).await;
    assert_eq!(app.metric(r#"http_requests_total{route="visit",status="3xx"}"#).await, 2.0);
    assert_eq!(app.metric(r#"http_request_duration_seconds_bucket{le="+Inf",route="visit"}"#).await, 3.0);
    assert!(app.metric(r#"http_requests_total{route="/api/v1/links/{id}",status="2xx"}"#).await > 0.0);
    let all = app.metrics().await;
    assert!(!all.contains("made-up") && !all.contains(text(&link, "id")));
    app.visit("metrics").await.expect(404);
}

#[test]
fn a_bad_line_in_the_env_file_is_placed_but_never_quoted() {
    let database = Database::sqlite();
    for line in ["DATABASE_URL=\"postgres://me:secret@db/links", "ADMIN_API_KEY=secret words"] {
        std::fs::write(database.folder().join(".env"), format!("PORT=0\n{line}\n")).unwrap();
        let message = complaint(&database, &["migrate"], &[]);
        assert!(message.contains("the one after PORT") && !message.contains("secret"), "{message}");
    }
}
