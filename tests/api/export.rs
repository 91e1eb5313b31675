//! Exports, and what comes back when they are imported into an empty instance.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::import::{by_code, import};
use crate::support::*;

const SITE: [(&str, &str); 1] = [("PUBLIC_BASE_URL", "https://s.test/go")];

async fn instance() -> App {
    let app = App::with(&SITE).await;
    app.admin().post("/domains", json!({"name": "bücher.test"})).await.expect(201);
    app
}

async fn export(app: &App, format: &str) -> String {
    let reply = app.admin().get(&format!("/export?format={format}")).await;
    reply.expect(200);
    reply.text()
}

/// Every link as the API shows it, but for its id.
async fn links(app: &App) -> Vec<Value> {
    let mut links = app.admin().all("/links?limit=1000").await;
    links.iter_mut().for_each(|link| link["id"] = Value::Null);
    links
}

/// Any fields that go together, with the texts that spreadsheets and separators trip over.
fn any_link() -> impl Strategy<Value = Value> {
    let url = || "https://example\\.com/[a-zé%,;|\" ]{0,8}(\\?a=[+%2f,]{0,4})?(#x)?";
    let text = |most: usize| {
        proptest::string::string_regex(&format!("[-=+@'\",;|\\[a-c🎉][ \",;|\\]a-c]{{0,{most}}}")).unwrap()
    };
    let code = || "[-a메🎉][a-zA-Z.]{5}[0-9](/[a-z]{2})?";
    let rule = (url(), 0..4usize).prop_map(|(url, at)| {
        let whens = [
            json!({"os": ["iOS", "Android"], "device": ["tablet"]}),
            json!({"country": ["DE"], "language": ["de-AT"]}),
            json!({"query": {"a": "\"b\""}}),
            json!({"after": "0001-01-01T00:00:00.5Z", "before": "9999-12-31T00:00:00Z"}),
        ];
        json!({"when": whens[at], "url": url})
    });
    let variant = (url(), 1..100u32).prop_map(|(url, weight)| json!({"url": url, "weight": weight}));
    let by_visitor = (option::of(1..4u32), option::of(any::<bool>()), vec(rule, 0..3), vec(variant, 0..3))
        .prop_map(|(most, confirm, rules, variants)| json!({"maxClicks": most, "confirm": confirm, "rules": rules, "variants": variants}));
    let permanent =
        option::of(0..999u32).prop_map(|seconds| json!({"redirectStatus": 308, "cacheSeconds": seconds}));
    let answer = prop_oneof![by_visitor, permanent, Just(json!({"redirectStatus": 307})), Just(json!({}))];
    let title = option::of(prop_oneof![text(9), Just(" two\r\nlines\t".into()), Just("NULL".into())]);
    let names = (url(), option::of(code()), vec(code(), 0..3), title, vec(text(4), 0..3));
    (names, answer, option::of(url()), any::<[bool; 6]>()).prop_map(|(names, mut link, fallback, is)| {
        let fields = json!({
            "url": names.0, "code": names.1, "aliases": names.2, "title": names.3, "tags": names.4,
            "fallbackUrl": fallback, "disabled": is[0], "forwardQuery": is[1], "forwardPath": is[2],
            "startsAt": is[3].then_some("0020-03-04T05:06:07.089Z"),
            "expiresAt": is[4].then_some("2999-01-01T00:00:00+05:30"),
            "domain": is[5].then_some("bücher.test"),
        });
        link.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        link
    })
}

#[tokio::test]
async fn any_links_come_back_the_same_from_either_format() {
    let (app, mut runner, strategy) = (instance().await, TestRunner::deterministic(), any_link());
    let fields: Vec<Value> = (0..2100).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect();
    app.admin().links(fields).await;
    for format in ["jsonl", "csv"] {
        let (file, other) = (export(&app, format).await, instance().await);
        let report = import(&other, file.clone()).await;
        assert_eq!(report, json!({"created": 2100, "skipped": 0, "failed": [], "warnings": []}), "{format}");
        std::iter::zip(links(&other).await, links(&app).await)
            .for_each(|(back, link)| assert_eq!(back, link, "{format}"));
        assert!(export(&other, format).await == file, "{format}");
    }
}

#[tokio::test]
async fn json_lines_keep_passwords_spent_clicks_and_letter_case() {
    let (app, other) = (instance().await, instance().await);
    app.link(json!({"url": "https://example.com/", "code": "locked", "password": "sesame"})).await;
    let limited = app.link(json!({"url": "https://example.com/", "code": "twice", "maxClicks": 2})).await;
    let generated = app.link(json!({"url": "https://example.com/", "style": "hash"})).await;
    app.visit("twice").await.expect(302);
    app.expect_clicks(&limited, 1).await;
    import(&other, export(&app, "jsonl").await).await;

    assert_eq!(links(&other).await, links(&app).await);
    for (password, status) in [("wrong", 401), ("sesame", 303)] {
        other.browser().call("POST", "/locked").form(&[("password", password)]).await.expect(status);
    }
    other.visit("TWICE").await.expect(302);
    other.visit("twice").await.expect(410);
    other.visit(&text(&generated, "code").to_uppercase()).await.expect(404);
}

#[tokio::test]
async fn a_sheet_holds_no_formula_and_no_password() {
    let (app, other) = (instance().await, instance().await);
    assert_eq!(import(&other, export(&app, "csv").await).await["created"], 0);
    app.link(json!({"url": "https://example.com/", "code": "-a", "title": "=6*7", "tags": ["@b"], "password": "p"})).await;
    let sheet = export(&app, "csv").await;
    assert!(sheet.contains("\n'-a,,https://s.test/go/-a,https://example.com/,'=6*7,'@b,0,"), "{sheet}");
    assert!(!sheet.contains("argon2"));
    assert_eq!(import(&other, sheet).await["warnings"][0]["line"], 2);
    let link = by_code(&other, "-a").await;
    assert_eq!(json!([link["title"], link["status"]]), json!(["=6*7", "disabled"]));
}
