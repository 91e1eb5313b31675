//! Single calls on a full instance, through the API, the adapters and the command line.

use std::cell::Cell;

use crate::data;
use crate::instance::Instance;
use crate::report::{at_most, median_ms, note};
use crate::support::{ADMIN_KEY, Call, Value, json, text};

const LIST_MS: f64 = 200.0;

/// Fails if the call does.
async fn time(call: impl Fn() -> Call) -> f64 {
    median_ms(async || {
        let reply = call().patiently().await;
        assert!(reply.status < 300, "{}", reply.text());
    })
    .await
}

pub async fn run(instance: &Instance) {
    let listed = instance.app.admin().get(&format!("/links?code={}", instance.codes[0])).await;
    let oldest = listed.expect(200)["items"][0].take();
    lists(instance, &oldest).await;
    adapters(instance, &oldest).await;
    operations(instance, &oldest).await;
    commands(instance, text(&oldest, "code")).await;
}

async fn lists(instance: &Instance, oldest: &Value) {
    let (admin, code, rare, common) =
        (instance.app.admin(), text(oldest, "code"), data::word(7, 2), "newsletter");
    for query in [
        "limit=50".to_owned(),
        "limit=1000".to_owned(),
        format!("createdBefore={}", text(oldest, "createdAt")),
        format!("code={code}"),
        "tag=bulk".to_owned(),
        "tag=bulk&status=disabled".to_owned(),
        "status=active".to_owned(),
        "status=expired".to_owned(),
        "status=active&createdBefore=2022-01-01T00:00:00Z".to_owned(),
        "domain=localhost&createdBefore=2022-01-01T00:00:00Z".to_owned(),
        "sort=clicks".to_owned(),
        "sort=clicks&status=active".to_owned(),
        "sort=clicks&tag=bulk".to_owned(),
        "sort=clicks&status=expired".to_owned(),
        format!("q={common}"),
        format!("q={rare}"),
        format!("q={code}"),
        format!("q={common}+{code}"),
        format!("q={}", text(oldest, "url")),
        "q=k".to_owned(),
        "q=7".to_owned(),
        "q=東京+café".to_owned(),
        "q=nothinglikeit".to_owned(),
        format!("q={common}&status=expired"),
        format!("q={common}&tag=sms"),
        "q=parcel&status=active".to_owned(),
        format!("q={common}+parcel"),
        format!("q={common}+東京"),
        format!("q={rare}&tag=bulk"),
        format!("q={rare}&sort=clicks"),
    ] {
        at_most(
            &format!("List {query:.55}"),
            time(|| admin.get(&format!("/links?{query}"))).await,
            "ms",
            LIST_MS,
        );
    }
    for path in ["/tags?limit=1000", "/clicks", "/workspaces"] {
        at_most(&format!("List {path}"), time(|| admin.get(path)).await, "ms", LIST_MS);
    }
}

async fn operations(instance: &Instance, oldest: &Value) {
    let (admin, path) = (instance.app.admin(), format!("/links/{}", text(oldest, "id")));
    let count = Cell::new(0);
    let next = || count.replace(count.get() + 1);
    for (name, path) in [
        ("Get a link", path.clone()),
        ("Its statistics", format!("{path}/stats")),
        ("Its QR code", format!("{path}/qr?format=png")),
        ("Where a visitor would go", format!("{path}/trial")),
        ("Whether a code is free", "/links/availability?code=a-free-code".to_owned()),
        ("The workspace's statistics", "/stats".to_owned()),
        ("A tag's statistics", "/stats?tag=bulk".to_owned()),
    ] {
        note(name, time(|| admin.get(&path)).await, "ms");
    }
    let create = |link: Value| admin.post("/links", link);
    note("Create a link", time(|| create(data::plain_link(next()))).await, "ms");
    let custom = || json!({"url": data::target(0), "code": format!("mine/{}", next())});
    note("  with a custom code", time(|| create(custom())).await, "ms");
    note("  with reuse", time(|| create(json!({"url": oldest["url"], "reuse": true}))).await, "ms");
    let batch = || json!({"links": (0..1000).map(|_| data::plain_link(next())).collect::<Vec<_>>()});
    note("  1,000 in a batch", time(|| admin.post("/links/batch", batch())).await, "ms");
    let rows = || (0..10_000).map(|_| format!("{},i-{}\n", data::target(0), next())).collect::<String>();
    note(
        "Import 10,000 rows",
        time(|| admin.call("POST", "/import").body(format!("url,code\n{}", rows()))).await,
        "ms",
    );
    note("Edit a link", time(|| admin.patch(&path, json!({"title": next().to_string()}))).await, "ms");
    count.set(1);
    note(
        "Delete a link",
        time(|| admin.delete(&format!("/links?code={}", instance.codes[next()]))).await,
        "ms",
    );
}

async fn adapters(instance: &Instance, oldest: &Value) {
    let (client, code) =
        (instance.app.browser().with("authorization", &format!("Bearer {ADMIN_KEY}")), text(oldest, "code"));
    let shlink = |path: &str| (format!("Shlink {path}"), format!("/rest/v3{path}"));
    let yourls =
        |query: &str| (format!("YOURLS {query}"), format!("/yourls-api.php?format=json&action={query}"));
    for (name, path) in [
        shlink("/short-urls"),
        shlink("/short-urls?page=50"),
        shlink("/short-urls?tags[]=bulk"),
        shlink(&format!("/short-urls?page={}", instance.codes.len() / 25)),
        shlink("/short-urls?excludeTags[]=bulk"),
        shlink("/short-urls?startDate=2020-09-14T00:00:00Z"),
        shlink("/short-urls?excludePastValidUntil=true"),
        shlink("/short-urls?orderBy=title-ASC"),
        shlink("/short-urls?orderBy=title-ASC&tags[]=bulk"),
        shlink("/short-urls?orderBy=longUrl-DESC&page=10"),
        shlink("/short-urls?orderBy=visits-ASC"),
        shlink("/short-urls?orderBy=visits-DESC"),
        shlink(&format!("/short-urls?searchTerm={code}")),
        shlink(&format!("/short-urls/{code}/visits?itemsPerPage=100")),
        shlink("/tags?itemsPerPage=1000"),
        yourls("stats&filter=top&limit=10"),
        yourls("stats&filter=last&limit=10"),
    ] {
        at_most(&name, time(|| client.get(&path)).await, "ms", LIST_MS);
    }
    // These have no required time.
    for (name, path) in [
        shlink("/tags/stats?itemsPerPage=20"),
        shlink(&format!("/short-urls/{code}")),
        yourls(&format!("expand&shorturl={code}")),
        yourls("db-stats"),
        yourls("shorturl&url=https://example.com/"),
        ("Shortenkai /get".to_owned(), format!("/api/v1.0/get/{code}")),
    ] {
        note(&name, time(|| client.get(&path)).await, "ms");
    }
    for (name, path, field) in [
        ("Shlink", "/rest/v3/short-urls", "longUrl"),
        ("linkZapURL", "/api/v1/shorten", "url"),
        ("Shortenkai", "/api/v1.0", "url"),
    ] {
        let body = || json!({field: data::target(rand::random::<u32>() as usize)});
        note(&format!("{name}: create a link"), time(|| client.post(path, body())).await, "ms");
    }
}

async fn commands(instance: &Instance, code: &str) {
    for args in [
        &["shorten", "example.com"][..],
        &["list"],
        &["list", "newsletter", "--sort", "clicks"],
        &["edit", code, "--title", "Edited"],
        &["stats", code],
        &["qr", code],
    ] {
        let run = async || assert!(instance.app.command(args).output().unwrap().status.success(), "{args:?}");
        note(&format!("linklet {}", args.join(" ")), median_ms(run).await, "ms");
    }
}
