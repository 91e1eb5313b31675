//! Importing from running shorteners, against stand-ins that page and refuse as their documentation says.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::{Request, Response};

use crate::cli::{fails, succeeds};
use crate::import::by_code;
use crate::support::*;

const KEY: &str = "old-key";
const LINKS: usize = 1120;

struct Asked {
    path: String,
    key: String,
    parameters: HashMap<String, String>,
}

impl Asked {
    fn number(&self, name: &str) -> usize {
        self.parameters[name].parse().unwrap()
    }
}

/// Its first answer is a 429. It has a thread of its own, because running a command blocks the test's.
fn stand_in(answer: fn(&Asked) -> (u16, Value)) -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, limited) =
        (format!("http://{}", listener.local_addr().unwrap()), Arc::new(AtomicBool::new(true)));
    let respond = move |request: Request<Incoming>| {
        let limited = limited.swap(false, Ordering::Relaxed);
        async move {
            let (head, body) = request.into_parts();
            let form =
                [head.uri.query().unwrap_or_default().as_bytes(), &body.collect().await.unwrap().to_bytes()]
                    .concat();
            let key = head.headers.get("x-api-key").map_or("", |key| key.to_str().unwrap()).to_owned();
            let asked = Asked {
                path: head.uri.path().into(),
                key,
                parameters: serde_urlencoded::from_bytes(&form).unwrap(),
            };
            let (status, body) = if limited { (429, json!({})) } else { answer(&asked) };
            Ok::<_, Infallible>(
                Response::builder().status(status).header("retry-after", "0").body(body.to_string()).unwrap(),
            )
        }
    };
    let serve = async move {
        listener.set_nonblocking(true).unwrap();
        let listener = tokio::net::TcpListener::from_std(listener).unwrap();
        while let Ok((stream, _)) = listener.accept().await {
            let (stream, service) =
                (hyper_util::rt::TokioIo::new(stream), hyper::service::service_fn(respond.clone()));
            tokio::spawn(hyper::server::conn::http1::Builder::new().serve_connection(stream, service));
        }
    };
    std::thread::spawn(|| {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(serve)
    });
    url
}

fn page(skip: usize, size: usize) -> impl Iterator<Item = (usize, String, String)> {
    (0..LINKS).skip(skip).take(size).map(|n| (n, format!("c{n}"), format!("https://example.com/{n}")))
}

/// Gives the app, and what the import printed.
async fn import_all(shortener: &str, url: &str) -> (App, Value) {
    let app = App::start().await;
    let import = |key| app.command(&["import", "--from", shortener, url, "--key", key, "--json"]);
    assert!(fails(import("wrong"), 4).contains("refused the key"));
    let report: Value = serde_json::from_str(&succeeds(import(KEY))).unwrap();
    assert_eq!(report["created"], LINKS);
    assert_eq!(by_code(&app, "c1119").await["clicks"], 1119);
    assert_eq!(app.visit("c1119").await.location(), "https://example.com/1119");
    (app, report)
}

#[tokio::test]
async fn shlink_is_read_page_by_page_with_its_rules() {
    let url = stand_in(|asked| {
        let rule = |kind, value| {
            let conditions = json!([{"type": kind, "matchKey": null, "matchValue": value}]);
            (
                200,
                json!({"redirectRules": [{"longUrl": "https://example.com/r", "priority": 1, "conditions": conditions}]}),
            )
        };
        match asked.path.strip_prefix("/rest/v3/short-urls").unwrap() {
            _ if asked.key != KEY => {
                (401, json!({"detail": "Provided API key does not exist or is invalid."}))
            }
            "/c0/redirect-rules" => rule("device", "ios"),
            "/c1/redirect-rules" => rule("ip-address", "192.0.2.1"),
            _ => {
                let size = asked.number("itemsPerPage");
                let link = |(n, code, url)| {
                    json!({"shortCode": code, "longUrl": url, "domain": null, "hasRedirectRules": n < 2,
                           "visitsSummary": {"total": n + 1, "nonBots": n}})
                };
                let data: Value = page((asked.number("page") - 1) * size, size).map(link).collect();
                (200, json!({"shortUrls": {"data": data, "pagination": {"totalItems": LINKS}}}))
            }
        }
    });
    let (app, report) = import_all("shlink", &url).await;
    assert_eq!(
        by_code(&app, "c0").await["rules"],
        json!([{"when": {"os": ["iOS"]}, "url": "https://example.com/r"}])
    );
    assert!(report["warnings"][0]["line"] == 2 && text(&report["warnings"][0], "reason").contains("rules"));
}

#[tokio::test]
async fn yourls_is_read_from_the_folder_it_is_installed_in() {
    let url = stand_in(|asked| {
        assert_eq!(asked.path, "/y/yourls-api.php");
        if asked.parameters["signature"] != KEY {
            return (200, json!({"message": "Please log in", "errorCode": "403"}));
        }
        let link = |(at, (n, code, url)): (usize, (usize, _, _))| {
            let link = json!({"shorturl": format!("https://old.test/y/{code}"), "url": url,
                              "timestamp": "2020-01-01 00:00:00", "clicks": n.to_string()});
            (format!("link_{}", at + 1), link)
        };
        let links: Value = page(asked.number("start"), asked.number("limit")).enumerate().map(link).collect();
        (200, json!({"links": links, "stats": {"total_links": LINKS.to_string()}}))
    });
    import_all("yourls", &format!("{url}/y/yourls-api.php")).await;
}

#[tokio::test]
async fn kutt_is_read_in_pages_of_the_size_it_allows() {
    let url = stand_in(|asked| {
        if asked.key != KEY {
            return (401, json!({"error": "API key is not correct."}));
        }
        let link =
            |(n, code, url)| json!({"address": code, "target": url, "visit_count": n, "password": n == 0});
        let data: Value = page(asked.number("skip"), asked.number("limit").min(40)).map(link).collect();
        (200, json!({"total": LINKS, "data": data}))
    });
    let (app, _) = import_all("kutt", &url).await;
    assert_eq!(by_code(&app, "c0").await["status"], "disabled");
}

#[tokio::test]
async fn a_list_that_ends_early_or_never_moves_on_imports_nothing() {
    let app = App::start().await;
    let ends_early = stand_in(|asked| {
        let data = if asked.number("skip") == 0 {
            json!([{"address": "a", "target": "https://example.com"}])
        } else {
            json!([])
        };
        (200, json!({"total": 9, "data": data}))
    });
    let repeats =
        stand_in(|_| (200, json!({"total": 9, "data": [{"address": "a", "target": "https://example.com"}]})));
    for url in [ends_early, repeats] {
        assert!(
            fails(app.command(&["import", "--from", "kutt", &url, "--key", KEY]), 1)
                .contains("listed only 1")
        );
    }
    assert!(by_code(&app, "a").await.is_null());
}
