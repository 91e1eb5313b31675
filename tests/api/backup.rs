//! Backup, restore and copy. On the PostgreSQL run, each of these crosses between the engines.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;

use linklet::store::db::Db;
use linklet::store::{CLICKS_FILE, backup};
use rustix::process::Signal;

use crate::cli::{fails, succeeds};
use crate::support::*;

const SITE: [(&str, &str); 1] = [("PUBLIC_BASE_URL", "https://s.test")];

fn command(database: &Database, args: &[&str]) -> std::process::Command {
    let mut command = linklet(database, &[]);
    command.args(args);
    command
}

fn address(database: &Database) -> String {
    database.url.clone().unwrap_or_else(|| format!("sqlite:{}", database.folder().display()))
}

async fn filled() -> App {
    let app = App::with(&SITE).await;
    app.admin().post("/domains", json!({"name": "brand.test"})).await.expect(201);
    let link = app
        .link(json!({"url": "https://example.com/old", "code": "fair", "tags": ["t"], "title": "Spring"}))
        .await;
    app.admin().edit(&link, json!({"url": "https://example.com/fair"})).await.expect(200);
    app.admin().links((0..2500).map(|n| json!({"url": format!("https://example.com/{n}")}))).await;
    app.visit("fair").await.expect(302);
    app.expect_clicks(&link, 1).await;
    app
}

/// All that the API shows of the instance.
async fn contents(app: &App) -> Value {
    let (admin, mut links) = (app.admin(), app.admin().all("/links?limit=1000").await);
    let history = format!("/links/{}/history", text(links.last().unwrap(), "id"));
    for path in [&history, "/domains", "/clicks", "/links?q=spring", "/links?tag=t"] {
        links.push(admin.get(path).await.expect(200));
    }
    let counted = app.browser().with("x-api-key", ADMIN_KEY).get("/rest/v3/tags/stats").await;
    links.push(counted.expect(200));
    links.into()
}

/// The copy must also take new links and domains, whose numbers go on from the old ones.
async fn expect_same(database: &Database, expected: &Value) {
    let app = App::on(database, &SITE).await;
    assert!(contents(&app).await == *expected);
    app.admin().post("/domains", json!({"name": "second.test"})).await.expect(201);
    let link = app.link(json!({"url": "https://example.com/new"})).await;
    assert_eq!(app.visit(text(&link, "code")).await.location(), "https://example.com/new");
}

#[tokio::test]
async fn a_backup_made_while_serving_restores_to_either_engine() {
    let app = filled().await;
    let (file, expected) = (app.database.folder().join("backup.db"), contents(&app).await);
    assert!(succeeds(command(&app.database, &["backup", "backup.db"])).contains("2501 links"));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    for database in [Database::sqlite(), Database::new().await] {
        succeeds(command(&database, &["restore", file.to_str().unwrap()]));
        expect_same(&database, &expected).await;
    }
}

#[tokio::test]
async fn a_copy_goes_there_and_back() {
    let app = filled().await;
    let (expected, there, back) = (contents(&app).await, Database::sqlite(), Database::new().await);
    succeeds(command(&app.database, &["copy", "--to", &address(&there)]));
    succeeds(command(&there, &["copy", "--to", &address(&back)]));
    assert!(fails(command(&there, &["copy", "--to", &address(&back)]), 1).contains("--force"));
    assert!(
        fails(command(&back, &["copy", "--force", "--to", &address(&back)]), 1).contains("would be copied")
    );
    expect_same(&back, &expected).await;
}

#[tokio::test]
async fn a_restore_forgets_later_changes_but_never_repeats_their_codes() {
    let mut app = App::start().await;
    let link = app.link_to("fair", "https://example.com/before").await;
    succeeds(command(&app.database, &["backup", "backup.db"]));
    app.admin().edit(&link, json!({"url": "https://example.com/after"})).await.expect(200);
    assert_eq!(app.visit("fair").await.location(), "https://example.com/after");
    let lost = app.link(json!({"url": "https://example.com/lost"})).await;
    app.end(Signal::TERM).await;

    assert!(fails(command(&app.database, &["restore", "backup.db"]), 1).contains("--force"));
    succeeds(command(&app.database, &["restore", "backup.db", "--force"]));
    app.start_again().await;
    assert_eq!(app.visit("fair").await.location(), "https://example.com/before");
    let next = app.link(json!({"url": "https://example.com/next"})).await;
    assert!(next["code"] != lost["code"] && next["id"] != lost["id"]);
    app.visit(text(&lost, "code")).await.expect(404);
}

#[tokio::test]
async fn a_damaged_or_newer_backup_changes_nothing() {
    let app = App::start().await;
    app.link_to("fair", "https://example.com/only-here").await;
    succeeds(command(&app.database, &["backup", "good.db"]));
    let path = |name| app.database.folder().join(name);
    let good = std::fs::read(path("good.db")).unwrap();
    let mut flipped = good.clone();
    flipped[good.windows(9).position(|bytes| bytes == b"only-here").unwrap()] ^= 1;
    std::fs::write(path("newer.db"), &good).unwrap();
    rusqlite::Connection::open(path("newer.db"))
        .unwrap()
        .execute("UPDATE schema_versions SET version = 99", [])
        .unwrap();
    let newer = std::fs::read(path("newer.db")).unwrap();

    for (bytes, cause) in [
        (&good[..good.len() / 2], "not a whole"),
        (&flipped, "links is damaged"),
        (b"url,code\n", "not a whole"),
        (b"", "not a whole"),
        (&newer, "newer Linklet"),
    ] {
        std::fs::write(path("bad.db"), bytes).unwrap();
        let said = fails(command(&app.database, &["restore", "bad.db", "--force"]), 1);
        assert!(said.contains(cause), "{said}");
    }
    assert_eq!(app.database.number("SELECT count(*) FROM links").await, 1);
}

#[tokio::test]
async fn a_backup_neither_invents_a_database_nor_replaces_another_file() {
    let database = Database::new().await;
    assert!(fails(command(&database, &["backup", "backup.db"]), 1).contains("no Linklet database"));
    succeeds(command(&database, &["migrate"]));
    std::fs::write(database.folder().join("notes.txt"), "mine").unwrap();
    assert!(fails(command(&database, &["backup", "notes.txt"]), 1).contains("not a backup"));
    for _ in 0..2 {
        succeeds(command(&database, &["backup", "backup.db"]));
    }
}

#[tokio::test]
async fn every_column_of_every_table_is_copied() {
    let database = Database::new().await;
    succeeds(command(&database, &["migrate"]));
    let sql = match database.url {
        Some(_) => {
            "SELECT table_name::text, column_name::text FROM information_schema.columns WHERE table_schema = 'public'"
        }
        None => {
            "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'"
        }
    };
    let mut stored: Vec<(String, String)> = database.transaction().await.all(sql, Vec::new()).await.unwrap();
    if database.url.is_none() {
        let mut clicks = Db::sqlite(&database.folder().join(CLICKS_FILE), 1).unwrap().read().await.unwrap();
        stored.extend(clicks.all(sql, Vec::new()).await.unwrap());
    }
    let not_data = ["link_words", "link_terms", "schema_versions", "sqlite_"];
    stored.retain(|(table, _)| !not_data.iter().any(|start| table.starts_with(start)));
    let tables = backup::tables().unwrap();
    let copied = tables
        .iter()
        .flat_map(|table| table.columns.iter().map(|(column, _)| (table.name.clone(), column.clone())));
    assert_eq!(copied.collect::<BTreeSet<_>>(), stored.into_iter().collect());
}

#[tokio::test]
async fn a_server_left_running_under_another_instances_restore_writes_nothing() {
    let (app, mut running) = (App::start().await, App::start().await);
    app.link_to("fair", "https://example.com/").await;
    succeeds(command(&app.database, &["backup", "backup.db"]));
    succeeds(command(
        &running.database,
        &["restore", app.database.folder().join("backup.db").to_str().unwrap()],
    ));
    eventually("it says why it stopped", async || running.log().contains("restart this server")).await;
    running.admin().post("/links", json!({"url": "https://example.com/"})).await.expect(503);
    running.visit("fair").await.expect(503);
    running.restart().await;
    running.visit("fair").await.expect(302);
}

#[tokio::test]
async fn an_instance_with_only_a_key_is_in_use_too() {
    let (source, other) = (App::start().await, App::start().await);
    other.admin().post("/keys", json!({"name": "Phone", "scopes": ["read"]})).await.expect(201);
    assert!(
        fails(command(&source.database, &["copy", "--to", &address(&other.database)]), 1).contains("--force")
    );
}

#[tokio::test]
async fn a_backup_does_not_upgrade_its_source() {
    let database = App::start().await.database.clone();
    database.run("UPDATE schema_versions SET version = 0 WHERE name = 'erasures'").await;
    assert!(fails(command(&database, &["backup", "before-the-upgrade"]), 1).contains("older Linklet"));
}
