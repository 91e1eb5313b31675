//! The dashboard on a large instance: what each page and search waits for, and what a first visit transfers.

use std::collections::BTreeSet;

use crate::instance::Instance;
use crate::report::{at_most, median_ms, note};
use crate::support::{Caller, text};

pub async fn run(Instance { app, codes, cookie }: &Instance, most_ms: f64) {
    let (admin, browser) = (app.admin(), app.browser().with("cookie", cookie));
    let top = admin.get("/links?sort=clicks&limit=1").await.expect(200)["items"][0].take();
    let clicks = admin.get("/stats").await.expect(200)["clicks"].take();
    note("Dashboard: the workspace's clicks", clicks.as_f64().unwrap(), "");
    note("  of them on the link whose pages are timed", top["clicks"].as_f64().unwrap(), "");
    pages(&browser, text(&top, "id"), &codes[0], most_ms).await;
    at_most(
        "  a first visit: signing in, then the list",
        first_visit(&browser).await as f64 / 1000.0,
        "KB",
        150.0,
    );
}

/// Each time is the page and then, side by side as in a browser, the calls that its script makes.
async fn pages(browser: &Caller, link: &str, code: &str, most_ms: f64) {
    let month = format!("from={:.10}&tz=Europe/Berlin", crate::support::in_seconds(-29.0 * 86_400.0));
    let (of_link, tags) = (format!("/links/{link}"), "/tags?limit=1000".to_owned());
    let statistics = |scope: &str| {
        vec![
            format!("{scope}/stats?{month}&interval=day&limit=100"),
            format!("{scope}/clicks?{month}&limit=10"),
        ]
    };
    let overview =
        [statistics(""), vec![format!("/stats/top-links?{month}&limit=50"), tags.clone()]].concat();
    let one = |call: &str| vec![call.to_owned()];
    for (name, page, calls) in [
        ("Links", String::new(), vec!["/links".into(), tags.clone()]),
        ("Analytics", "/analytics".into(), overview),
        ("A link's statistics", of_link.clone(), statistics(&of_link)),
        ("Editing a link", format!("{of_link}/edit"), vec![tags]),
        ("A link's history", format!("{of_link}/history"), one(&format!("{of_link}/history"))),
        ("Members", "/members".into(), vec!["/members".into(), "/invitations".into()]),
        ("API keys", "/keys".into(), one("/keys")),
        ("Domains", "/domains".into(), one("/domains")),
        ("Users", "/users".into(), one("/users")),
    ] {
        let load = async || {
            fetch(browser, format!("/app{page}")).await;
            futures_util::future::join_all(calls.iter().map(|call| fetch(browser, format!("/api/v1{call}"))))
                .await
        };
        at_most(&format!("  {name}"), median_ms(load).await, "ms", most_ms);
    }
    // Searching as one types asks for every prefix.
    let typed =
        ["k", "ka", "kalo", "news", "newsletter+7", code, "nothinglikeit"].map(|words| format!("q={words}"));
    let filters = ["tag=bulk", "status=expired", "sort=clicks", "sort=clicks&q=ka"].map(str::to_owned);
    for query in typed.into_iter().chain(filters) {
        let time = median_ms(async || fetch(browser, format!("/api/v1/links?{query}")).await).await;
        at_most(&format!("  Search {query}"), time, "ms", most_ms);
    }
}

/// The bytes of the reply as a browser gets it, headers included.
async fn fetch(browser: &Caller, path: String) -> usize {
    let reply = browser.get(&path).header("accept-encoding", "gzip").await;
    assert_eq!(reply.status, 200, "{path}");
    reply.body.len()
        + reply.headers.iter().map(|(name, value)| name.as_str().len() + value.len() + 4).sum::<usize>()
}

/// Follows the pages' references and the scripts' imports, each once.
async fn first_visit(browser: &Caller) -> usize {
    let mut waiting: Vec<String> =
        ["/app/login", "/app", "/favicon.ico", "/api/v1/links", "/api/v1/tags?limit=1000"]
            .map(str::to_owned)
            .into();
    let (mut seen, mut bytes) = (BTreeSet::new(), 0);
    while let Some(path) = waiting.pop() {
        if !seen.insert(path.clone()) {
            continue;
        }
        let (source, folder) = (browser.get(&path).await.text(), &path[..path.rfind('/').unwrap()]);
        waiting.extend(source.split('"').filter(|part| part.starts_with("/app/assets/")).map(str::to_owned));
        let imports = source.split(" from \"./").skip(1).filter_map(|rest| rest.split('"').next());
        waiting.extend(imports.map(|file| format!("{folder}/{file}")));
        bytes += fetch(browser, path).await;
    }
    bytes
}
