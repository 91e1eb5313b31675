//! Seeded mutations of good input, sent to the real server. Whatever it answers, it must not be a fault of its own.
//!
//! `FUZZ_CASES` makes a run longer.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::*;

const AWKWARD: [&str; 40] = [
    "%",
    "%00",
    "%ff",
    "%2f",
    "%2e",
    "%0d%0a",
    "%E2%80",
    "%CC%81",
    "..",
    "/",
    "\\",
    "+",
    "?",
    "&",
    "=",
    "#",
    ";",
    ",",
    "\"",
    "'",
    "\n",
    "\r",
    "\t",
    "\0",
    "é",
    "İ",
    "🎉",
    "\u{feff}",
    "{path}",
    "{",
    "}",
    "[",
    "]",
    "null",
    "-1",
    "0",
    "1e999",
    "9223372036854775808",
    "9999",
    "qr",
];

fn mutations(seeds: &[&str], usual: usize) -> impl Iterator<Item = Vec<u8>> {
    let cases = std::env::var("FUZZ_CASES").map_or(usual, |cases| cases.parse().unwrap());
    let mut random = StdRng::seed_from_u64(1);
    (0..cases).map(move |_| {
        let mut bytes = seeds.choose(&mut random).unwrap().as_bytes().to_vec();
        for _ in 0..random.random_range(1..4) {
            let from = random.random_range(0..=bytes.len());
            let to = bytes.len().min(from + random.random_range(0..6));
            let new = match random.random_range(0..10) {
                0 => vec![random.random()],
                1 => bytes[from..to].repeat(random.random_range(0..300)),
                2 => Vec::new(),
                _ => AWKWARD.choose(&mut random).unwrap().as_bytes().to_vec(),
            };
            bytes.splice(from..to, new);
        }
        bytes
    })
}

/// Written to a bare socket, because an HTTP client would tidy the path.
async fn get(app: &App, path: &[u8]) -> String {
    let headers = format!(
        " HTTP/1.1\r\nHost: localhost\r\nUser-Agent: {BROWSER}\r\nAuthorization: Bearer {ADMIN_KEY}\r\nConnection: close\r\n\r\n"
    );
    let (mut connection, mut reply) =
        (tokio::net::TcpStream::connect(&app.address).await.unwrap(), Vec::new());
    connection.write_all(&[b"GET /", path, headers.as_bytes()].concat()).await.unwrap();
    let _ = connection.read_to_end(&mut reply).await;
    let reply = String::from_utf8_lossy(&reply).into_owned();
    assert!(
        reply.starts_with("HTTP/1.") && !reply.starts_with("HTTP/1.1 5"),
        "/{} gave {reply:.300}",
        path.escape_ascii()
    );
    reply
}

#[tokio::test]
async fn visit_paths_and_queries() {
    let app = App::start().await;
    app.link(json!({"url": "https://example.com/in/?a=1#top", "code": "guide", "aliases": ["é/🎉"], "forwardPath": true})).await;
    let rules = json!([{"when": {"query": {"k": "v"}}, "url": "https://example.com/in/?q={path}"}]);
    app.link(json!({"url": "https://example.com/in/{path}", "code": "bug", "rules": rules})).await;
    let mut redirects = 0;
    for path in mutations(
        &["guide/a/b?x=1&a=2", "bug/12?k=v&utm_source=x", "%C3%A9/🎉/x).", "Guide+", "bug/.%2e/x"],
        1500,
    ) {
        if let Some(location) =
            get(&app, &path).await.lines().find_map(|line| line.strip_prefix("location: "))
        {
            let landed = url::Url::parse(location).map(String::from).unwrap_or_default();
            assert!(
                landed.starts_with("https://example.com/in/") || location == "/app",
                "/{} led to {location}",
                path.escape_ascii()
            );
            redirects += 1;
        }
    }
    assert!(redirects > 100);
    app.admin().get("/stats").await.expect(200);
}

#[tokio::test]
async fn api_queries() {
    let app = App::start().await;
    let link = app
        .link(json!({"url": "https://example.com/", "code": "a", "tags": ["t"], "forwardPath": true}))
        .await;
    app.visit("a").await.location();
    let of_link = [
        "trial?path=a/b&query=x%3D1&language=de&country=DE&at=2030-01-01T00:00:00Z",
        "qr?format=png&size=100&color=112233",
        "history?cursor=1",
    ];
    let of_link = of_link.map(|path| format!("links/{}/{path}", text(&link, "id")));
    let mut seeds = vec![
        "links?q=example+é&tag=t&status=active&sort=clicks&limit=10&createdBefore=2030-01-01T00:00:00Z",
        "links?code=a&domain=localhost&expiredBefore=2030-01-01T00:00:00%2B01:00",
        "links/availability?code=a/b.&domain=localhost",
        "stats?from=2026-01-01T00:00:00Z&to=2028-01-01&tz=Asia/Kolkata&interval=month&country=DE&referrer=direct",
        "clicks?from=2026-01-01&limit=5&format=csv&browser=Chrome",
        "users?q=a&cursor=1",
        "tls-check?domain=bücher.example",
    ];
    seeds.extend(of_link.iter().map(String::as_str));
    for path in mutations(&seeds, 1000) {
        get(&app, &[b"api/v1/", &path[..]].concat()).await;
    }
}

#[tokio::test]
async fn links_and_imports() {
    let app = App::start().await;
    let admin = app.admin();
    let link = r#"{"url":"https://example.com/a?b#c","aliases":["x1"],"title":"T","tags":["a"],"maxClicks":5,"expiresAt":"2090-01-01T00:00:00Z","rules":[{"when":{"language":["de"],"query":{"a":"b"}},"url":"https://example.org/"}],"variants":[{"url":"https://example.net/","weight":2}]}"#;
    admin.call("POST", "/links").body(link).await.expect(201);
    let export = admin.get("/export?format=jsonl").await.text();
    let files = [
        "keyword,url,title,timestamp,ip,clicks\r\nab,example.com/1,\"A, \"\"b\"\"\",2020-01-02 03:04:05,,12\r\n",
        "My links\n\nLink;Custom Link;Date created;Destination URL;Engagements\nbit.ly/a;bit.ly/b;3/14/2021 9:05 PM +0000;https://example.com;1.234\n",
        r#"{"shortUrls":{"data":[{"shortCode":"c","longUrl":"https://example.com","dateCreated":"2020-01-01T00:00:00+02:00","tags":["t"],"meta":{"maxVisits":3},"visitsSummary":{"total":4,"nonBots":2}}]}}"#,
        r#"[{"shortlink":"d","longlink":"https://example.com","hits":3,"expiry_time":4102444800,"notes":"n"}]"#,
        &export,
    ];
    let links = [link];
    let bodies = mutations(&links, 300)
        .map(|body| ("/links", body))
        .chain(mutations(&files, 600).map(|body| ("/import", body)));
    for (path, body) in bodies {
        let reply = admin.call("POST", path).body(body.clone()).await;
        assert!(reply.status < 500, "{} gave {}", body.escape_ascii(), reply.text());
    }
    for path in ["/export?format=csv", "/export?format=jsonl", "/stats", "/links?sort=clicks&limit=1000"] {
        assert_eq!(admin.get(path).await.status, 200, "{path}");
    }
}
