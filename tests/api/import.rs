//! The import operation. How files are read is tested beside the readers.

use rustix::process::Signal;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::*;

pub fn send(caller: &Caller, query: &str, file: impl Into<Vec<u8>>) -> Call {
    caller.call("POST", &format!("/import{query}")).body(file.into())
}

pub async fn import(app: &App, file: impl Into<Vec<u8>>) -> Value {
    send(&app.admin(), "", file).await.expect(200)
}

pub async fn by_code(app: &App, code: &str) -> Value {
    app.admin().get(&format!("/links?code={code}")).await.expect(200)["items"][0].clone()
}

/// Created, skipped, and the lines that failed.
fn tally(report: &Value) -> (u64, u64, Vec<u64>) {
    let lines = report["failed"].as_array().unwrap().iter().map(|row| row["line"].as_u64().unwrap());
    (report["created"].as_u64().unwrap(), report["skipped"].as_u64().unwrap(), lines.collect())
}

#[tokio::test]
async fn old_short_urls_work_and_bring_their_details() {
    let app = App::start().await;
    let file = "createdAt,domain,shortCode,shortUrl,longUrl,title,tags,visits\n\
                2021-06-01T12:00:00+02:00,old.test,xY7,https://old.test/xY7,https://example.com/q3%20plan?a=%2f,Plan,a|b,41\n\
                2021-06-02T12:00:00+02:00,old.test,Xy7,https://old.test/Xy7,example.com/other,,,0\n";
    let report = import(&app, file).await;
    assert_eq!(tally(&report), (2, 0, vec![]));
    assert_eq!(report["warnings"].as_array().unwrap().len(), 1);
    assert!(text(&report["warnings"][0], "reason").contains("old.test"));
    let link = by_code(&app, "xY7").await;
    let details = ["title", "tags", "clicks", "createdAt"].map(|field| &link[field]);
    assert_eq!(json!(details), json!(["Plan", ["a", "b"], 41, "2021-06-01T10:00:00Z"]));
    assert_eq!(app.visit("xY7").await.location(), "https://example.com/q3%20plan?a=%2f");
    assert_eq!(app.visit("Xy7").await.location(), "https://example.com/other");
    app.expect_clicks(&link, 42).await;
}

#[tokio::test]
async fn a_dry_run_reports_what_the_import_then_does() {
    let app = App::start().await;
    app.link_to("mine", "https://example.com/mine").await;
    app.link_to("same", "https://example.com/same").await;
    // Enough rows between the repeats that they fall into different batches.
    let filler: String = (0..21_000).map(|row| format!("example.com/{row},f{row}\n")).collect();
    let file = format!(
        "url,code\nexample.com/1st,first\nexample.com/x,mine\nexample.com/same,same\njavascript:alert(1),bad\n\
         example.com/x,app\nexample.com/none,\n{filler}example.com/1st,first\nexample.com/2nd,first\nexample.com/none,\n"
    );
    let rehearsed = send(&app.admin(), "?dryRun=true", file.clone()).await.expect(200);
    assert_eq!(tally(&rehearsed), (21_002, 3, vec![3, 5, 6, 21_009]));
    assert!(text(&rehearsed["failed"][2], "reason").contains("custom domain"));
    assert_eq!(app.database.number("SELECT count(*) FROM codes").await, 2);
    assert_eq!(import(&app, file.clone()).await, rehearsed);
    assert_eq!(tally(&import(&app, file).await), (0, 21_005, vec![3, 5, 6, 21_009]));
    assert_eq!(app.visit("mine").await.location(), "https://example.com/mine");
}

#[tokio::test]
async fn a_run_after_a_crash_finishes_the_job_even_for_rows_without_codes() {
    let mut app = App::start().await;
    let file: String = (0..45_000).map(|row| format!("https://example.com/{row}\n")).collect();
    let mut events = send(&app.admin(), "?reply=events", file.clone()).0.send().await.unwrap();
    events.chunk().await.unwrap();
    app.end(Signal::KILL).await;
    app.start_again().await;
    let (created, skipped, failed) = tally(&import(&app, file).await);
    assert!(skipped > 0 && failed.is_empty());
    assert_eq!(
        (created + skipped, app.database.number("SELECT count(*) FROM links").await),
        (45_000, 45_000)
    );
}

#[tokio::test]
async fn the_sheet_pairs_old_and_new_urls_and_is_the_same_next_time() {
    let app = App::with(&[("PUBLIC_BASE_URL", "https://s.test/go"), ("CODE_ALPHABET", "base58")]).await;
    let file = "Short URL,Long URL\nhttps://s.test/go/kept,example.com/1\n,example.com/2\nx,=cmd()\n";
    let sheet = send(&app.admin(), "?reply=sheet", file).await.text();
    let rows: Vec<Vec<&str>> = sheet.lines().skip(1).map(|line| line.split(',').collect()).collect();
    assert_eq!(rows[0][..4], ["2", "created", "https://s.test/go/kept", "https://s.test/go/kept"]);
    assert_eq!(rows[2][..5], ["4", "failed", "x", "", "'=cmd()"]);
    let code = rows[1][3].strip_prefix("https://s.test/go/").unwrap();
    assert!(code.len() == 7 && !code.contains(['0', 'O', 'I', 'l']));
    assert_eq!(app.visit(code).await.location(), "https://example.com/2");
    assert_eq!(send(&app.admin(), "?reply=sheet", file).await.text(), sheet.replace("created", "skipped"));

    // Once that link leads elsewhere, the row needs another code, and keeps that one.
    app.admin().edit(&by_code(&app, code).await, json!({"url": "https://example.com/3"})).await.expect(200);
    assert_eq!(tally(&import(&app, file).await), (1, 1, vec![4]));
    assert_eq!(tally(&import(&app, file).await), (0, 2, vec![4]));
}

#[tokio::test]
async fn registered_domains_are_used_and_both_codes_of_a_row_work() {
    let app = App::start().await;
    app.admin().post("/domains", json!({"name": "brand.test"})).await.expect(201);
    let file = "Bitlink,Custom Bitlink,Long URL,Clicks,Status\n\
                b.test/3aB,b.test/fair,https://example.com/1,5,Active\n\
                b.test/4cD,brand.test/app,https://example.com/2,7,Active\n";
    assert_eq!(tally(&import(&app, file).await), (3, 0, vec![]));
    for (host, code, target) in [("", "3aB", 1), ("", "fair", 1), ("", "4cD", 2), ("brand.test", "app", 2)] {
        let visit = app.visit(code).header("host", if host.is_empty() { &app.address } else { host });
        assert_eq!(visit.await.location(), format!("https://example.com/{target}"));
    }
    send(&app.admin(), "?domain=brand.test", "url,code\nexample.com,health").await.expect(200);
    assert_eq!(by_code(&app, "health").await["domain"], "brand.test");
    send(&app.admin(), "?domain=other.test", file).await.problem(400, "unknown_domain");
}

#[tokio::test]
async fn nothing_is_weakened_on_the_way_in() {
    let app = App::start().await;
    let costly =
        "$argon2id$v=19$m=4000000,t=2,p=1$c2FsdHNhbHRzYWx0$aGFzaGhhc2hoYXNoaGFzaGhhc2hoYXNoaGFzaGhhc2g";
    let rows = [
        json!({"address": "locked", "target": "https://example.com", "password": true}),
        json!({"address": "ended", "target": "https://example.com", "expire_in": "2020-01-01T00:00:00Z"}),
        json!({"shortCode": "spent", "longUrl": "https://example.com", "meta": {"maxVisits": 3},
               "visitsSummary": {"total": 3, "nonBots": 2}}),
        json!({"code": "costly", "url": "https://example.com", "passwordHash": costly}),
        json!({"code": "sly", "url": "https://example.com", "fallbackUrl": "javascript:alert(1)"}),
        json!({"code": "open", "url": "https://example.com", "options": {"password": "lost"}}),
    ];
    let report = import(&app, rows.map(|row| format!("{row}\n")).concat()).await;
    assert_eq!(tally(&report), (3, 0, vec![4, 5, 6]));
    assert!(
        report["warnings"][0]["line"] == 1 && text(&report["warnings"][0], "reason").contains("password")
    );
    for (code, status) in [("locked", "disabled"), ("ended", "expired"), ("spent", "exhausted")] {
        assert_eq!(by_code(&app, code).await["status"], status);
        app.visit(code).await.expect(410);
    }
}

#[tokio::test]
async fn a_doubtful_file_writes_nothing_until_the_doubt_is_settled() {
    let app = App::start().await;
    let file = "url;code;date\nexample.com;a;01/02/2024 12:00\n";
    assert!(send(&app.admin(), "", file).await.problem(400, "unreadable_file").contains("dateOrder"));
    send(&app.admin(), "?dateOrder=dmy&tz=Mars", file).await.problem(400, "invalid_time_zone");
    assert!(by_code(&app, "a").await.is_null());
    send(&app.admin(), "?dateOrder=dmy&tz=Asia/Tokyo", file).await.expect(200);
    assert_eq!(by_code(&app, "a").await["createdAt"], "2024-02-01T03:00:00Z");
}

#[tokio::test]
async fn strangers_and_oversized_files_are_refused_before_the_upload() {
    let app = App::with(&[("ALLOW_ANONYMOUS", "true")]).await;
    send(&app.anonymous(), "", "example.com").await.expect(401);
    app.anonymous().get("/export").await.expect(401);
    let mut stream = tokio::net::TcpStream::connect(&app.address).await.unwrap();
    let head = format!(
        "POST /api/v1/import HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {ADMIN_KEY}\r\ncontent-length: 2000000000\r\n\r\n"
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    let mut status = [0; 12];
    stream.read_exact(&mut status).await.unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");
}

#[tokio::test]
async fn each_code_of_a_row_works_or_is_reported() {
    let app = App::start().await;
    for code in ["re1", "re2", "mine"] {
        app.link_to(code, &format!("https://example.com/{code}")).await;
    }
    let file = "Link,Custom Link,Destination URL,Aliases\n\
                b.test/AAA,b.test/re1,example.com/re1,\n\
                b.test/BBB,,example.com/re2,re2\n\
                b.test/CCC,b.test/app,example.com/c,\n\
                b.test/DDD,b.test/mine,example.com/d,\n\
                b.test/EEE,,example.com/e,mine|a+b|FFF\n";
    let rehearsed = send(&app.admin(), "?dryRun=true", file).await.expect(200);
    assert_eq!(tally(&rehearsed), (5, 0, vec![4, 5, 6, 6]));
    assert_eq!(import(&app, file).await, rehearsed);
    assert_eq!(tally(&import(&app, file).await), (0, 5, vec![4, 5, 6, 6]));
    for (code, path) in
        [("AAA", "re1"), ("BBB", "re2"), ("CCC", "c"), ("DDD", "d"), ("FFF", "e"), ("mine", "mine")]
    {
        assert_eq!(app.visit(code).await.location(), format!("https://example.com/{path}"));
    }
}

#[tokio::test]
async fn a_link_from_the_future_counts_as_made_now() {
    let app = App::start().await;
    let report = import(&app, "url,code,created\nexample.com,a,9000-01-01\nexample.com,b,1960-01-01\n").await;
    assert!(text(&report["warnings"][0], "reason").contains("future"));
    assert!(text(&report["failed"][0], "reason").contains("before 1970"));
    let link = by_code(&app, "a").await;
    assert!(*text(&link, "createdAt") < *in_seconds(60.0));
    app.visit("a").await.location();
    app.expect_clicks(&link, 1).await;
    let stats =
        app.admin().get(&format!("/links/{}/stats?interval=hour", text(&link, "id"))).await.expect(200);
    assert!(stats["series"].as_array().unwrap().len() <= 2);
}
