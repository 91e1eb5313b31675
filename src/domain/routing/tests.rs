use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::domain::DomainId;
use crate::domain::link::{LinkFields, Rules};
use crate::domain::site::SiteRows;
use crate::domain::target::TargetRules;
use crate::domain::visitor::{Device, Os};

const NOW: Time = Time(1_900_000_000_000);
const PAST: &str = "2020-01-01T00:00:00Z";
const FUTURE: &str = "2040-01-01T00:00:00Z";

const PERSON: Visit = Visit {
    intent: Intent::Follow,
    rest: "",
    query: "",
    agent: Agent { actor: Actor::Person, device: Device::Mobile, os: Os::Ios, browser: "Safari" },
    country: None,
    accept_language: "",
    ticket: 0,
};

/// Besides the API's fields, `usedUp` and `banned` set the link's state.
fn route(mut fields: Value) -> Route {
    let object = fields.as_object_mut().unwrap();
    let (used_up, banned) = (object.remove("usedUp").is_some(), object.remove("banned").is_some());
    object.entry("url").or_insert(json!("https://t.example/"));
    let mut fields: LinkFields = serde_json::from_value(fields).unwrap();
    fields.password_hash = fields.password.clone();
    let rules = Rules { targets: &TargetRules::default(), site: &Site::example(), domain: DomainId::MAIN };
    let content = fields.content(None, rules).unwrap();
    let (link, workspace, creator) = (LinkId(1), WorkspaceId(1), Some(UserId(banned.into())));
    Route::new(link, workspace, creator, content.target, Some(content.terms.into()), used_up)
}

fn site() -> Site {
    let rows =
        SiteRows { banned: vec![UserId(1)], blocked: vec!["bad.example".into()], ..SiteRows::default() };
    Site::new(Site::example().base, rows)
}

fn outcome(fields: Value, visit: Visit) -> String {
    match decide(&route(fields), &visit, &site(), NOW) {
        Decision::Redirect(redirect) => {
            let notes = [(redirect.spends, " spends"), (!redirect.counts, " uncounted")];
            let notes: String = notes.iter().filter(|note| note.0).map(|note| note.1).collect();
            format!("{} {}{notes}", redirect.status, redirect.location)
        }
        other => format!("{other:?}"),
    }
}

fn by(actor: Actor, intent: Intent) -> Visit<'static> {
    Visit { intent, agent: Agent { actor, ..PERSON.agent }, ..PERSON }
}

#[test]
fn precedence() {
    let fallback = "https://f.example/";
    let (checked, unchecked) =
        (Intent::Submit { password_checked: true }, Intent::Submit { password_checked: false });
    let ios = json!([{"when": {"os": ["iOS"]}, "url": "https://ios.example/"}]);
    let split = json!([{"url": "https://v.example/", "weight": 1}]);
    for (fields, visit, expected) in [
        (json!({"banned": 1, "disabled": true, "fallbackUrl": fallback}), PERSON, "Barred"),
        (json!({"url": "https://www.bad.example", "password": "x"}), PERSON, "Barred"),
        (json!({"disabled": true, "fallbackUrl": "https://bad.example"}), PERSON, "Barred"),
        (json!({"variants": [{"url": "https://bad.example", "weight": 1}]}), PERSON, "Barred"),
        (json!({"disabled": true, "expiresAt": PAST}), PERSON, "Gone(Disabled)"),
        (json!({"expiresAt": PAST, "maxClicks": 1, "usedUp": 1}), PERSON, "Gone(Expired)"),
        (json!({"maxClicks": 1, "usedUp": 1, "password": "x"}), PERSON, "Gone(Exhausted)"),
        (
            json!({"expiresAt": PAST, "password": "x", "fallbackUrl": fallback}),
            PERSON,
            "Fallback(\"https://f.example/\")",
        ),
        (
            json!({"disabled": true, "fallbackUrl": "https://f.example/{path}"}),
            Visit { rest: "7", query: "a", ..PERSON },
            "Fallback(\"https://f.example/7\")",
        ),
        (
            json!({"disabled": true, "password": "x", "fallbackUrl": fallback}),
            by(Actor::Person, Intent::Preview),
            "Preview(None)",
        ),
        (json!({"startsAt": FUTURE, "fallbackUrl": fallback}), PERSON, "NotFound"),
        (json!({"startsAt": PAST, "expiresAt": FUTURE}), PERSON, "302 https://t.example/"),
        (json!({"password": "x", "maxClicks": 1}), PERSON, "AskPassword"),
        (json!({"password": "x"}), by(Actor::Person, unchecked), "AskPassword"),
        (
            json!({"password": "x", "maxClicks": 1}),
            by(Actor::Person, checked),
            "303 https://t.example/ spends",
        ),
        (json!({"maxClicks": 1}), PERSON, "AskConfirmation"),
        (json!({"maxClicks": 1}), by(Actor::Script, unchecked), "303 https://t.example/ spends"),
        (json!({"maxClicks": 1}), by(Actor::Crawler, unchecked), "AskConfirmation"),
        (json!({"maxClicks": 1, "confirm": false}), PERSON, "302 https://t.example/ spends"),
        (json!({"maxClicks": 5}), by(Actor::Script, Intent::Follow), "AskConfirmation"),
        (json!({"maxClicks": 5}), by(Actor::Person, Intent::Peek), "AskConfirmation"),
        (json!({"maxClicks": 5}), by(Actor::Person, Intent::Preview), "Preview(None)"),
        (json!({}), by(Actor::Person, Intent::Preview), "Preview(Some(\"https://t.example/\"))"),
        (
            json!({"redirectStatus": 308}),
            by(Actor::Crawler, Intent::Peek),
            "308 https://t.example/ uncounted",
        ),
        (json!({"rules": ios, "variants": split}), PERSON, "302 https://ios.example/"),
        (json!({"variants": split}), PERSON, "302 https://v.example/"),
    ] {
        assert_eq!(outcome(fields.clone(), visit), expected, "{fields} {visit:?}");
    }
}

#[test]
fn the_first_rule_whose_conditions_all_hold_wins() {
    let rule = |when: Value, name: &str| json!({"when": when, "url": format!("https://{name}.example/")});
    let fields = json!({"rules": [
        rule(json!({"os": ["iOS"], "country": ["fr"]}), "french-iphone"),
        rule(json!({"query": {"from": "a b"}}), "query"),
        rule(json!({"before": PAST}), "over"),
        rule(json!({"language": ["de"]}), "de"),
        rule(json!({"language": ["fr"], "device": ["desktop"]}), "fr-desktop"),
        rule(json!({"language": ["en-GB", "nl"], "after": PAST}), "gb"),
    ], "forwardQuery": false});
    let speaking = |accept_language| Visit { accept_language, ..PERSON };
    for (visit, name) in [
        (Visit { country: Country::parse(b"FR"), query: "from=a+b", ..PERSON }, "french-iphone"),
        (Visit { query: "x&from=a%20b", ..speaking("de") }, "query"),
        (speaking("de-AT"), "de"),
        (speaking("EN-gb,de"), "gb"),
        (speaking("de;q=0.5,nl;q=0.9"), "gb"),
        (speaking("fr,en;q=0.9,de;q=0.8,nl;q=0.7"), "de"),
        (speaking("den,en,de;q=0"), "t"),
    ] {
        assert_eq!(outcome(fields.clone(), visit), format!("302 https://{name}.example/"), "{visit:?}");
    }
}

#[test]
fn paths_and_queries_are_spliced_as_text() {
    for (url, rest, query, expected) in [
        ("https://t.example/p?ref=shop#top", "", "ref=mail&x=1", "https://t.example/p?ref=shop&x=1#top"),
        ("https://t.example/p?a+b=1", "", "a%20b=2&%72=%2f+&qr&&c", "https://t.example/p?a+b=1&%72=%2f+&c"),
        ("https://t.example/p?", "", "x=1&x=2", "https://t.example/p?x=1&x=2"),
        ("https://t.example/#/route?a=1", "", "qr=1", "https://t.example/#/route?a=1"),
        ("https://t.example/#/route?a=1", "", "a=é", "https://t.example/?a=%C3%A9#/route?a=1"),
        ("https://t.example/guide?v=2#h", "intro/a%20b/", "", "https://t.example/guide/intro/a%20b/?v=2#h"),
        ("https://t.example/", "//evil.example", "", "https://t.example/evil.example"),
        ("https://t.example/", "\\evil.example", "", "https://t.example/%5Cevil.example"),
        ("https://t.example/bug/{path}/view", "123", "", "https://t.example/bug/123/view"),
        (
            "https://t.example/s?q={path}&l=en",
            "a&l=de+x",
            "l=fr",
            "https://t.example/s?q=a%26l%3Dde%2Bx&l=en",
        ),
        ("https://t.example/s?q={path}", "", "", "https://t.example/s?q="),
    ] {
        let found = outcome(json!({"url": url, "forwardPath": true}), Visit { rest, query, ..PERSON });
        assert_eq!(found, format!("302 {expected}"));
    }
    for rest in ["..", "a/../../b", "%2e%2E/x", "..%2fx", "a\\..\\b", "..;/x", "%252e%252e/x"] {
        assert_eq!(outcome(json!({"forwardPath": true}), Visit { rest, ..PERSON }), "NotFound", "{rest}");
    }
}

#[test]
fn a_permanent_redirect_is_not_kept_past_the_links_end() {
    let route = route(json!({"redirectStatus": 301, "expiresAt": Time(NOW.0 + 30_500)}));
    let Decision::Redirect(redirect) = decide(&route, &PERSON, &site(), NOW) else { panic!() };
    assert_eq!(redirect.cache_seconds, Some(30));
}

#[test]
fn a_split_follows_its_weights() {
    let fields = json!({"variants": [{"url": "https://a.example", "weight": 1}, {"url": "https://b.example", "weight": 3}]});
    let tickets = (0..400).map(|step| u64::MAX / 400 * step + 1000);
    let first = tickets
        .filter(|&ticket| outcome(fields.clone(), Visit { ticket, ..PERSON }).contains("//a."))
        .count();
    assert!((100..=101).contains(&first), "{first}");
}

proptest! {
    #![proptest_config(crate::domain::seeded())]

    #[test]
    fn no_visitor_leaves_the_targets_host_or_path(
        url in prop::sample::select(vec![
            "https://t.example/docs", "https://t.example/docs/{path}", "https://t.example/docs/%2{path}",
            "https://t.example/docs/{path}{path}/x", "https://t.example/docs?q={path}&own=1",
        ]),
        rest in r"(\.|\.\.|/|\\|%2e|%2f|%5c|e|@|:|;|&|=|own|\{path\}|%|\PC){0,8}",
        query in r"(own|=|&|%6f|wn|qr|#|\PC){0,8}",
    ) {
        let route = route(json!({"url": url, "forwardPath": true}));
        if let Decision::Redirect(redirect) = decide(&route, &Visit { rest: &rest, query: &query, ..PERSON }, &site(), NOW) {
            prop_assert!(redirect.location.bytes().all(|byte| byte.is_ascii_graphic()));
            let landed = url::Url::parse(&redirect.location).unwrap();
            prop_assert_eq!(landed.host_str(), Some("t.example"));
            prop_assert!(landed.path().starts_with("/docs") && landed.fragment().is_none(), "{}", landed);
            let own = landed.query_pairs().filter(|pair| pair.0 == "own").count();
            prop_assert!(!url.contains("own") || own == 1, "{}", landed);
        }
    }

    #[test]
    fn a_protected_target_shows_only_to_a_visit_that_earns_it(
        password: bool,
        limit in prop::option::of(1..3_u32),
        confirm: Option<bool>,
        actor in prop::sample::select(vec![Actor::Person, Actor::Script, Actor::Crawler]),
        intent in prop::sample::select(vec![
            Intent::Follow, Intent::Peek, Intent::Preview,
            Intent::Submit { password_checked: false }, Intent::Submit { password_checked: true },
        ]),
    ) {
        let fields = json!({"password": password.then_some("x"), "maxClicks": limit, "confirm": confirm});
        let answer = outcome(fields, by(actor, intent));
        if answer.contains("t.example") {
            let checked = Intent::Submit { password_checked: true };
            prop_assert!(!password || intent == checked);
            prop_assert!(limit.is_none() || answer.ends_with("spends") && actor != Actor::Crawler);
        }
    }
}
