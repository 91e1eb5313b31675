//! What a version stored must open whole in every later one.
//!
//! Each folder in `tests/stored` holds a small instance on both engines, and the answers that it gave when it was
//! made. They are never changed. To add one for a new stored format, run `NEW_STORED=name scripts/test sqlite stored`
//! and the same with `postgres`.

use std::path::{Path, PathBuf};

use rustix::process::Signal;

use crate::support::*;

const SETTINGS: [(&str, &str); 4] = [
    ("PUBLIC_BASE_URL", "https://s.example.com"),
    ("ALLOW_ANONYMOUS", "true"),
    ("ALLOWED_SCHEMES", "http,https,mailto"),
    ("TRUST_PROXY", "loopback"),
];
const SQLITE_FILES: [&str; 2] = ["links.db", "clicks.db"];
const PASSWORD: &str = "pässword with spaces";
const HOST: &str = "xn--bcher-kva.example";

#[tokio::test]
async fn every_stored_instance_opens_whole() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored");
    if let Some(name) = std::env::var_os("NEW_STORED") {
        store(&root.join(name)).await;
    }
    let folders: Vec<PathBuf> = root.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!folders.is_empty());
    for folder in folders {
        let database = Database::new().await;
        match database.url {
            Some(_) => database.run(&std::fs::read_to_string(folder.join("postgres.sql")).unwrap()).await,
            None => SQLITE_FILES.iter().for_each(|file| {
                std::fs::copy(folder.join(file), database.folder().join(file)).unwrap();
            }),
        }
        let app = App::on(&database, &SETTINGS).await;
        let recorded: Vec<Value> =
            serde_json::from_slice(&std::fs::read(answers_file(&folder, &database)).unwrap()).unwrap();
        for exchange in recorded {
            let now = answer(&app, &exchange["request"]).await;
            assert!(
                holds(&now, &exchange["answer"]),
                "{}: {exchange:#}\nnow gives {now:#}",
                folder.display()
            );
        }
        let link = app.link(json!({"url": "https://example.com/new"})).await;
        app.visit(text(&link, "code")).await.location();
        app.expect_clicks(&link, 1).await;
        // A backup reads every column of today's schema, so this fails if one came without a migration.
        crate::cli::succeeds(app.command(&["backup", "backup.db"]));
        app.admin().delete("/links?all=true").await.expect(200);
    }
}

fn answers_file(folder: &Path, database: &Database) -> PathBuf {
    folder.join(if database.url.is_some() { "postgres.json" } else { "sqlite.json" })
}

/// Whether `now` has all that `then` had. Later versions may add fields.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(name, then)| now.get(name).is_some_and(|now| holds(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        _ => now == then,
    }
}

async fn answer(app: &App, request: &Value) -> Value {
    let mut call = app.browser().call(text(request, "method"), text(request, "path"));
    for (name, value) in request["headers"].as_object().into_iter().flatten() {
        call = call.header(name, value.as_str().unwrap());
    }
    let reply = call.body(request["body"].as_str().unwrap_or_default().to_owned()).await;
    let body = Some(reply.expect(reply.status)).filter(|_| reply.status == 200 && request["method"] == "GET");
    json!({"status": reply.status, "location": reply.header("location"), "body": body})
}

async fn store(folder: &Path) {
    let mut app = App::with(&SETTINGS).await;
    let requests = fill(&app).await;
    assert!(app.end(Signal::TERM).await.success());
    std::fs::create_dir_all(folder).unwrap();
    if let Some(url) = &app.database.url {
        let dump =
            std::process::Command::new("pg_dump").args(["--inserts", "--no-owner", url]).output().unwrap();
        let is_sql = |line: &&str| {
            !line.is_empty()
                && !["--", "\\", "SET ", "SELECT pg_catalog.set_config"]
                    .iter()
                    .any(|start| line.starts_with(start))
        };
        let sql: String = str::from_utf8(&dump.stdout)
            .unwrap()
            .lines()
            .filter(is_sql)
            .flat_map(|line| [line, "\n"])
            .collect();
        std::fs::write(folder.join("postgres.sql"), sql).unwrap();
    } else {
        for file in SQLITE_FILES {
            let source = rusqlite::Connection::open(app.database.folder().join(file)).unwrap();
            source.execute("VACUUM INTO ?", [folder.join(file).to_str()]).unwrap();
        }
    }
    app.start_again().await;
    let mut lines = Vec::new();
    for request in requests {
        lines.push(json!({"answer": answer(&app, &request).await, "request": request}).to_string());
    }
    std::fs::write(answers_file(folder, &app.database), format!("[\n{}\n]\n", lines.join(",\n"))).unwrap();
}

/// Uses every feature, with awkward values, and gives the requests that show them all.
async fn fill(app: &App) -> Vec<Value> {
    let (admin, began) = (app.admin(), in_seconds(-3600.0));
    let account = |role: &str, admin| json!({"name": format!("The {role} <é>"), "email": format!("{role}@example.com"), "password": PASSWORD, "admin": admin});
    admin.post("/users", account("admin", true)).await.expect(201);
    let mut keys = Vec::new();
    for role in ["member", "banned"] {
        let user = admin.post("/users", account(role, false)).await.expect(201);
        let signed_in =
            app.anonymous().post("/auth/login", json!({"email": user["email"], "password": PASSWORD})).await;
        let person = app
            .anonymous()
            .with("cookie", signed_in.header("set-cookie").split(';').next().unwrap())
            .with("sec-fetch-site", "same-origin");
        let key = person
            .post(
                "/keys",
                json!({"name": "script", "scopes": ["read", "create"], "expiresAt": "2999-01-01T00:00:00Z"}),
            )
            .await
            .expect(201);
        person.link(json!({"url": "https://example.com/theirs", "code": role})).await;
        admin
            .patch(&format!("/users/{}", text(&user, "id")), json!({"banned": role == "banned"}))
            .await
            .expect(200);
        keys.push(text(&key, "key").to_owned());
    }
    admin
        .post("/domains", json!({"name": HOST, "rootRedirect": "https://example.com/home"}))
        .await
        .expect(201);
    let when = json!({"device": ["desktop"], "os": ["Windows"], "country": ["DE"], "language": ["de"], "query": {"a": "é"}, "after": "2020-01-01T00:00:00Z", "before": "2999-01-01T00:00:00Z"});
    let url = "https://example.com/q3%20plan?sig=k%2fz%2B9&utm_source=caf%C3%A9#p2";
    let links = admin.links([
        json!({"url": url, "code": "Straße/🎉", "aliases": ["메뉴", "v1."], "title": "=1+1 'a' \"b\" \\ 🎉", "tags": ["a,b", "é"]}),
        json!({"url": url, "code": "smart", "rules": [{"when": when, "url": "https://example.com/de"}], "variants": [{"url": "https://example.com/a", "weight": 1}, {"url": "https://example.com/b", "weight": 1}]}),
        json!({"url": url, "code": "locked", "password": PASSWORD, "maxClicks": 2, "confirm": true}),
        json!({"url": url, "code": "erased", "redirectStatus": 308, "cacheSeconds": 5, "forwardQuery": false, "forwardPath": true, "expiresAt": "2999-01-01T00:00:00Z"}),
        json!({"url": url, "code": "deleted"}),
        json!({"url": url, "code": "off", "disabled": true, "fallbackUrl": "mailto:a@example.com", "startsAt": "1969-07-20T20:17:40Z"}),
        json!({"url": "https://blocked.example/{path}", "code": "blocked"}),
        json!({"url": url, "code": "app", "domain": HOST}),
        json!({"url": format!("https://example.com/{}", "a".repeat(3000))}),
        json!({"url": url, "style": "random"}),
        json!({"url": url, "style": "hash"}),
        json!({"url": url, "style": "snowflake"}),
    ]).await;
    let anonymous = app.anonymous().link(json!({"url": url})).await;
    admin
        .call("POST", "/import")
        .body(
            "keyword,url,timestamp,clicks\nxY7,example.com/1,2011-02-03 04:05:06,41\nXy7,example.com/2,,0\n",
        )
        .await
        .expect(200);
    admin.post("/blocked-hosts", json!({"host": "blocked.example"})).await.expect(201);
    admin.edit(&links[1], json!({"url": "https://example.com/edited"})).await.expect(200);

    let unlock = serde_urlencoded::to_string([("password", PASSWORD)]).unwrap();
    app.browser().call("POST", "/locked").body(unlock.clone()).await.expect(303);
    let visit_all = async || {
        for (at, path) in
            ["메뉴?qr", "smart?a=é", "smart", "erased", "deleted", "unknown", "xY7"].into_iter().enumerate()
        {
            let visit = app
                .visit(path)
                .header("x-forwarded-for", format!("130.149.7.{at}"))
                .header("accept-language", "de-AT");
            visit.header("referer", "https://news.example.org/1").await;
            app.visit(path).header("user-agent", "curl/8.0").await;
        }
    };
    visit_all().await;
    app.expect_clicks(&links[0], 1).await;
    let store =
        linklet::store::Store::open(&app.database.config(), linklet::store::IfMissing::Refuse).await.unwrap();
    let clicks =
        linklet::clicks::Clicks::open(store, &app.database.config(), Default::default()).await.unwrap();
    eventually("the first clicks are folded", async || {
        clicks.upkeep().fold(linklet::clock::now()).await.unwrap()
    })
    .await;
    visit_all().await;
    admin.delete(&format!("/links/{}/clicks", text(&links[3], "id"))).await.expect(204);
    admin.remove(&links[4]).await.expect(204);
    app.expect_clicks(&links[0], 2).await;

    let range = format!("from={began}&to={}", in_seconds(3600.0));
    let api = |method, path: &str, key: &str| json!({"method": method, "path": format!("/api/v1{path}"), "headers": {"authorization": format!("Bearer {key}")}});
    let history = format!("/links/{}/history", text(&links[1], "id"));
    let (stats, singles) = (format!("/stats?{range}&interval=hour"), format!("/clicks?{range}"));
    let lists = [
        "/links",
        "/links?sort=clicks&limit=3",
        "/links?q=plan&tag=é",
        "/domains",
        "/users",
        "/workspaces",
        "/blocked-hosts",
        &history,
        &stats,
        &singles,
    ];
    let mut requests: Vec<Value> = lists.iter().map(|path| api("GET", path, ADMIN_KEY)).collect();
    requests.extend(keys.iter().map(|key| api("GET", "/links", key)));
    let codes = links.iter().map(|link| text(link, "code")).chain([
        "STRASSE/🎉",
        "v1.)",
        "erased/x",
        "xY7",
        "Xy7",
        "xy7",
        "member",
        "banned",
    ]);
    requests.extend(codes.map(|code| json!({"method": "HEAD", "path": format!("/{code}")})));
    requests
        .extend(["/", "/app"].map(|path| json!({"method": "HEAD", "path": path, "headers": {"host": HOST}})));
    requests.extend([(); 2].map(|()| json!({"method": "POST", "path": "/locked", "body": unlock})));
    for (path, body) in [
        ("auth/login", json!({"email": "member@example.com", "password": PASSWORD})),
        ("links", json!({"url": url, "code": "Deleted"})),
    ] {
        requests.push(json!({"method": "POST", "path": format!("/api/v1/{path}"), "headers": {"content-type": "application/json"}, "body": body.to_string()}));
    }
    requests.push(api(
        "DELETE",
        &format!("/links/{}", text(&anonymous, "id")),
        text(&anonymous, "deleteKey"),
    ));
    requests
}
