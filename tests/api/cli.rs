//! The client commands.

use std::io::{Seek, Write};
use std::process::Command;

use crate::import::by_code;
use crate::support::*;

/// Gives standard output.
#[track_caller]
pub fn succeeds(mut command: Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Gives standard output and then standard error.
#[track_caller]
pub fn fails(mut command: Command, status: i32) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{output:?}");
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

/// A command whose arguments hold no spaces.
fn typed(app: &App, line: &str) -> Command {
    app.command(&line.split(' ').collect::<Vec<_>>())
}

fn piped(mut command: Command, input: &str) -> Command {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).and_then(|()| file.rewind()).unwrap();
    command.stdin(file);
    command
}

#[track_caller]
fn json_of(command: Command) -> Value {
    serde_json::from_str(&succeeds(command)).unwrap()
}

#[tokio::test]
async fn piped_urls_give_short_urls_in_order_and_a_bad_one_fails_alone() {
    let app = App::start().await;
    let urls: String = (0..1100).map(|n| format!("example.com/{n}\r\n\n")).collect();
    let out = succeeds(piped(typed(&app, "shorten"), &format!("\u{feff}{urls}")));
    let codes: Vec<&str> = out.lines().map(|url| url.rsplit('/').next().unwrap()).collect();
    assert_eq!(codes.len(), 1100);
    for at in [0, 1099] {
        assert_eq!(app.visit(codes[at]).await.location(), format!("https://example.com/{at}"));
    }
    let said = fails(typed(&app, "shorten javascript:x example.com"), 1);
    assert!(
        said.starts_with("http://localhost") && said.contains("javascript:x: Target URL must use"),
        "{said}"
    );
}

#[tokio::test]
async fn every_option_can_be_set_changed_and_cleared() {
    let app = App::start().await;
    app.admin().post("/domains", json!({"name": "brand.test"})).await.expect(201);
    let mut shorten = typed(
        &app,
        "shorten example.com --json --domain brand.test -c all --alias too --title T -t a -t b --password p \
         --starts 2020-01-01T00:00:00Z --expires 7d --max-clicks 1 --confirm=false --forward-query=false --forward-path \
         --fallback-url example.com/f --redirect-status 307 --variant 3=example.com/v",
    );
    shorten.args(["--rule", "os=ios country=de example.com/r"]);
    let link = json_of(shorten);
    let expected = json!({
        "domain": "brand.test", "code": "all", "aliases": ["too"], "title": "T", "tags": ["a", "b"], "hasPassword": true,
        "startsAt": "2020-01-01T00:00:00Z", "maxClicks": 1, "confirm": false, "forwardQuery": false, "forwardPath": true,
        "fallbackUrl": "https://example.com/f", "redirectStatus": 307,
        "variants": [{"url": "https://example.com/v", "weight": 3}],
        "rules": [{"when": {"os": ["iOS"], "country": ["DE"]}, "url": "https://example.com/r"}],
    });
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(field, value)| assert_eq!(&link[field], value, "{field}"));
    assert!(text(&link, "expiresAt") > in_seconds(6.0 * 86_400.0).as_str());

    let link =
        json_of(typed(&app, "edit too --json --url example.com/2 --disable --clear password --clear rules"));
    let shown = ["url", "status", "hasPassword", "rules", "title"].map(|field| &link[field]);
    assert_eq!(json!(shown), json!(["https://example.com/2", "disabled", false, [], "T"]));
    assert!(fails(typed(&app, "edit all --redirect-status 301"), 1).contains("can't be combined"));
    fails(typed(&app, "edit all --expires soon"), 2);
}

#[tokio::test]
async fn a_link_is_named_by_code_short_url_or_id() {
    let app = App::with(&[("PUBLIC_BASE_URL", "https://s.test/go")]).await;
    app.admin().post("/domains", json!({"name": "brand.test"})).await.expect(201);
    let main = app.link_to("메뉴/a", "https://example.com/").await;
    let other =
        app.link(json!({"url": "https://example.com/", "code": "메뉴/a", "domain": "brand.test"})).await;
    app.link_to("a", "https://example.com/").await;
    for (name, link) in [
        (text(&main, "shortUrl"), &main),
        (text(&main, "id"), &main),
        (text(&other, "shortUrl"), &other),
        ("메뉴/a --domain brand.test", &other),
    ] {
        assert_eq!(
            json_of(typed(&app, &format!("edit {name} --title x --json")))["id"],
            link["id"],
            "{name}"
        );
    }
    assert!(fails(typed(&app, "delete 메뉴/a"), 1).contains("--domain"));
    for name in ["a missing", "https://s.test/go/other/a", "https://elsewhere.test/go/a"] {
        fails(typed(&app, &format!("delete {name}")), 5);
    }
    assert_eq!(succeeds(typed(&app, "delete a")), "Deleted 1 link\n");
    fails(typed(&app, "delete"), 2);
    assert!(fails(typed(&app, "delete --all"), 1).contains("--yes"));
    assert_eq!(json_of(typed(&app, "delete --all --domain brand.test --yes --json")), json!({"deleted": 1}));
}

#[tokio::test]
async fn lists_and_statistics_are_drawn_for_people_and_given_as_json_to_scripts() {
    let app = App::start().await;
    assert_eq!(json_of(typed(&app, "list --json")), json!([]));
    app.admin().links((0..1001).map(|n| json!({"url": format!("https://example.com/{n}")}))).await;
    let link = app
        .link(
            json!({"url": "https://example.com/", "code": "fair", "title": "\u{1b}[2JSpring", "tags": ["t"]}),
        )
        .await;
    app.visit("fair").header("referer", "https://news.test/").await.expect(302);
    app.expect_clicks(&link, 1).await;

    assert_eq!(json_of(typed(&app, "list --all --json")).as_array().unwrap().len(), 1002);
    let table = succeeds(typed(&app, "list --tag t"));
    assert!(
        table.lines().count() == 2 && table.contains("[2JSpring") && !table.contains('\u{1b}'),
        "{table}"
    );
    let drawn = succeeds(typed(&app, "stats fair"));
    assert!(
        drawn.starts_with("Clicks 1 ") && drawn.contains("1 │") && drawn.contains("news.test"),
        "{drawn}"
    );
    assert_eq!(json_of(typed(&app, "stats --tag t --referrer direct --json"))["clicks"], 0);
}

#[tokio::test]
async fn the_qr_code_in_the_terminal_has_the_modules_of_the_short_url() {
    let app = App::start().await;
    let link = app.link_to("fair", "https://example.com/").await;
    let drawn = succeeds(typed(&app, "qr fair"));
    let lines: Vec<Vec<char>> = drawn.lines().map(|line| line.chars().collect()).collect();
    let code = fast_qr::QRBuilder::new(format!("{}?qr", text(&link, "shortUrl")))
        .ecl(fast_qr::ECL::M)
        .build()
        .unwrap();
    for (x, y) in (0..code.size).flat_map(|x| (0..code.size).map(move |y| (x, y))) {
        let is_light = ['█', if y % 2 == 0 { '▀' } else { '▄' }].contains(&lines[y / 2 + 2][x + 4]);
        assert_eq!(is_light, !code[y][x].value());
    }
}

#[tokio::test]
async fn import_and_export_work_on_files_and_pipes() {
    let (app, other) = (App::start().await, App::start().await);
    assert!(fails(typed(&app, "export -o links.xlsx"), 1).contains(".csv"));
    let file = "url,code\nexample.com/1,one\nnonsense,two\n";
    let said = fails(piped(typed(&app, "import - --dry-run"), file), 1);
    assert!(said.contains("would create 1") && said.contains("line 3, failed"), "{said}");
    let said = fails(piped(typed(&app, "import - --json --save sheet.csv"), file), 1);
    let report: Value = serde_json::from_str(said.lines().next().unwrap()).unwrap();
    assert_eq!(json!([report["created"], report["failed"][0]["line"]]), json!([1, 3]));
    assert!(
        std::fs::read_to_string(app.database.folder().join("sheet.csv"))
            .unwrap()
            .contains("2,created,one,http")
    );

    succeeds(typed(&app, "export -o links.jsonl"));
    let exported = app.database.folder().join("links.jsonl");
    assert_eq!(std::fs::read_to_string(&exported).unwrap(), succeeds(typed(&app, "export --json")));
    succeeds(other.command(&["import", exported.to_str().unwrap()]));
    assert_eq!(by_code(&other, "one").await["url"], "https://example.com/1");
    let large = "example.com\n".repeat(1 << 20);
    fails(piped(typed(&app, "import - --linklet-api-key wrong"), &large), 4);
    assert!(fails(typed(&app, "import missing.csv"), 1).contains("Can't read missing.csv"));
}

#[tokio::test]
async fn the_admin_key_on_disk_serves_this_machines_server_only() {
    let database = Database::sqlite();
    let mut app = App::launch(linklet(&database, &[("PORT", "0")]), &database, &[]).await;
    let (port, url) = (app.port().to_owned(), app.url.clone());
    let list = |settings: &[(&str, &str)]| {
        let mut command = linklet(&database, settings);
        command.arg("list");
        command
    };
    succeeds(list(&[("PORT", &port)]));
    assert!(fails(list(&[("LINKLET_URL", &url)]), 4).contains("LINKLET_API_KEY"));
    app.end(rustix::process::Signal::TERM).await;
    assert!(fails(list(&[("PORT", &port)]), 3).contains("linklet serve"));
}

#[test]
fn completions_know_the_commands() {
    let mut command = linklet(&Database::sqlite(), &[]);
    command.current_dir("/").args(["completions", "bash"]);
    assert!(succeeds(command).contains("--max-clicks"));
}

#[tokio::test]
async fn statistics_are_shown_and_filtered_by_what_was_served_and_by_utm() {
    let app = App::start().await;
    let rules = json!([{"when": {"os": ["Windows"]}, "url": "https://example.com/?utm_source=news"}]);
    let link = app.link(json!({"code": "a", "url": "https://example.com/", "rules": rules})).await;
    app.visit("a?utm_medium=mail&utm_campaign=spring").await.location();
    app.expect_clicks(&link, 1).await;
    let drawn = succeeds(typed(&app, "stats a"));
    assert!(["rules[0]", "news", "mail", "spring"].iter().all(|name| drawn.contains(name)), "{drawn}");
    for (filters, clicks) in [
        ("--served rules[0] --utm-source news --utm-medium mail --utm-campaign spring --scan=false", 1),
        ("--served url", 0),
        ("--utm-source x", 0),
        ("--utm-medium x", 0),
        ("--utm-campaign x", 0),
        ("--scan", 0),
    ] {
        assert_eq!(json_of(typed(&app, &format!("stats a {filters} --json")))["clicks"], clicks, "{filters}");
    }
}

#[tokio::test]
async fn a_link_is_tried_and_its_edits_are_listed() {
    let app = App::start().await;
    let rules = json!([{"when": {"os": ["iOS"]}, "url": "https://example.com/ios"}]);
    app.link(json!({"code": "a", "url": "https://example.com/old", "rules": rules})).await;
    assert_eq!(json_of(typed(&app, "history a --json")), json!([]));
    succeeds(typed(&app, "edit a --url example.com/new --expires-at 1d"));
    let edits = succeeds(typed(&app, "history a"));
    assert!(edits.contains("https://example.com/old  https://example.com/new"), "{edits}");
    assert_eq!(succeeds(typed(&app, "try a")), "url  100%  https://example.com/new\n");
    assert_eq!(succeeds(typed(&app, "try a --os iOS")), "rules[0]  100%  https://example.com/ios\n");
    assert_eq!(succeeds(typed(&app, "try a --at 2d")), "Gone\n");
    assert!(fails(typed(&app, "try a --device fridge"), 1).contains("fridge"));
    fails(typed(&app, "history missing"), 5);
}

#[tokio::test]
async fn domains_are_added_listed_and_removed() {
    let app = App::start().await;
    succeeds(typed(&app, "domain add bücher.example --root-redirect example.com/home"));
    let listed = succeeds(typed(&app, "domain list"));
    assert!(listed.contains("bücher.example") && listed.contains("https://example.com/home"), "{listed}");
    fails(typed(&app, "domain add bücher.example"), 1);
    assert_eq!(succeeds(typed(&app, "domain remove bücher.example")), "Removed bücher.example\n");
    assert_eq!(json_of(typed(&app, "domain list --json")), json!([]));
    fails(typed(&app, "domain remove other.example"), 5);
}

#[tokio::test]
async fn a_qr_code_is_saved_in_the_format_of_its_ending() {
    let app = App::start().await;
    app.link_to("a", "https://example.com/").await;
    for (file, start) in [("a.PNG", &b"\x89PNG"[..]), ("a.svg", b"<svg")] {
        succeeds(typed(&app, &format!("qr a -o {file}")));
        assert!(std::fs::read(app.database.folder().join(file)).unwrap().starts_with(start));
    }
    assert!(fails(typed(&app, "qr a -o a.gif"), 1).contains(".svg or .png"));
}
