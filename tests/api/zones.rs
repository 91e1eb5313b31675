//! Lists pass over zones of links by their summaries. Each must still give what sifting all links would.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::import::import;
use crate::support::*;

const COLUMNS: &str = "url,code,domain,title,tags,clicks,created,starts at,expires at,max clicks\n";
const HOST: &str = "go.example";

/// Runs of links that have ended, or are on the custom domain, with a rare one of every other kind among them.
fn file(random: &mut StdRng, numbers: impl Iterator<Item = i64>) -> String {
    let mut row = |number: i64| {
        let mut rare = || random.random_ratio(1, 900);
        let domain = if (number / 1100 % 2 == 1) != rare() { HOST } else { "" };
        let starts = if rare() { "2090-01-01" } else { "" };
        let ends = if (number < 2000) != rare() && starts.is_empty() { "2021-01-01" } else { "" };
        let (limit, word) = (if rare() { "5000" } else { "" }, if rare() { "rare" } else { "usual" });
        let made = linklet::domain::Time(1_600_000_000_000 + number * 700);
        let [url, code, title, clicks] = [9999, 999_999_999, 99, 3].map(|most| random.random_range(0..most));
        let tag = ["a", "b", ""][number as usize % 3];
        format!(
            "https://example.com/{word}/{url:04},c{code:09},{domain},t{title:02},{tag},{clicks},{made},{starts},{ends},{limit}\n"
        )
    };
    numbers.map(&mut row).fold(COLUMNS.to_owned(), |file, row| file + &row)
}

fn codes<'a>(links: impl IntoIterator<Item = &'a Value>, field: &str) -> Vec<&'a str> {
    links.into_iter().map(|link| text(link, field)).collect()
}

async fn check_our_lists(app: &App, all: &[Value]) {
    let on = |link: &Value, field: &str, value: &str| match field {
        "tag" => link["tags"][0] == value,
        "q" => text(link, "url").contains(value),
        "domain" => link["domain"].as_str().unwrap_or("localhost") == value,
        "expiredBefore" => link["expiresAt"].as_str().is_some_and(|end| end < value),
        _ => link[field] == value,
    };
    for query in [
        "status=active",
        "status=expired&domain=go.example",
        "status=disabled",
        "status=scheduled",
        "status=exhausted",
        "status=active&tag=a",
        "domain=localhost",
        "expiredBefore=2022-01-01T00:00:00Z&tag=b",
        "q=rare&tag=a",
        "q=rare&status=expired&domain=localhost",
    ] {
        let holds = |link: &&Value| {
            query
                .split('&')
                .flat_map(|pair| pair.split_once('='))
                .all(|(field, value)| on(link, field, value))
        };
        let listed = app.admin().all(&format!("/links?limit=700&{query}")).await;
        assert_eq!(codes(&listed, "code"), codes(all.iter().filter(holds), "code"), "{query}");

        let mut clicks: Vec<_> = all.iter().filter(holds).map(|link| link["clicks"].as_u64()).collect();
        clicks.sort_by(|a, b| b.cmp(a));
        let top = app.admin().get(&format!("/links?limit=20&sort=clicks&{query}")).await.expect(200);
        let top = top["items"].as_array().unwrap();
        assert!(top.iter().all(|link| holds(&link)), "{query}");
        assert!(top.iter().map(|link| link["clicks"].as_u64()).eq(clicks.into_iter().take(20)), "{query}");
    }
}

async fn check_shlinks_lists(app: &App, all: &[Value]) {
    let shlink = Caller::new(format!("{}/rest/v3", app.url)).with("x-api-key", ADMIN_KEY);
    let get = async |query: String| {
        shlink.get(&format!("/short-urls?{query}")).await.expect(200)["shortUrls"].take()
    };
    for (order, field) in [("title", "title"), ("longUrl", "url"), ("shortCode", "code"), ("dateCreated", "")]
    {
        let mut sorted: Vec<&Value> = all.iter().rev().collect();
        sorted.sort_by_key(|link| link[field].as_str());
        for way in ["ASC", "DESC"] {
            for page in [0, 9, all.len() / 20, (all.len() - 1) / 10] {
                let listed = get(format!("orderBy={order}-{way}&page={}", page + 1)).await;
                let expected = codes(sorted.iter().copied().skip(page * 10).take(10), "code");
                assert_eq!(
                    codes(listed["data"].as_array().unwrap(), "shortCode"),
                    expected,
                    "{order} {way} {page}"
                );
            }
            for page in 0..2 {
                let listed =
                    get(format!("orderBy={order}-{way}&excludeTags[]=a&itemsPerPage=1&page={}", page + 1))
                        .await;
                let expected = sorted.iter().filter(|link| link["tags"][0] != "a").nth(page).unwrap();
                assert_eq!(listed["data"][0]["shortCode"], expected["code"], "{order} {way} {page}");
            }
            sorted.reverse();
        }
    }
    let (from, through) = ("2020-09-13T12:30:00", "2020-09-13T13:00:00");
    let in_time = |link: &Value| (from..=through).contains(&&text(link, "createdAt")[..from.len()]);
    type Holds<'a> = &'a dyn Fn(&Value) -> bool;
    let filters: [(String, Holds); 6] = [
        (format!("startDate={from}Z&endDate={through}Z"), &in_time),
        (format!("domain={HOST}"), &|link| link["domain"] == HOST),
        ("excludePastValidUntil=true".into(), &|link| link["expiresAt"].is_null()),
        ("excludeTags[]=a%20".into(), &|link| link["tags"][0] != "a"),
        ("tags[]=a&tags[]=b&excludeTags[]=b".into(), &|link| link["tags"][0] == "a"),
        ("excludeMaxVisitsReached=true".into(), &|link| link["status"] != "exhausted"),
    ];
    for (query, holds) in filters {
        let (listed, expected) =
            (get(query.clone()).await, codes(all.iter().filter(|link| holds(link)), "code"));
        assert_eq!(listed["pagination"]["totalItems"], expected.len(), "{query}");
        assert_eq!(codes(listed["data"].as_array().unwrap(), "shortCode"), expected[..10], "{query}");
    }
}

async fn check(app: &App) {
    let all = app.admin().all("/links?limit=1000").await;
    check_our_lists(app, &all).await;
    check_shlinks_lists(app, &all).await;
}

#[tokio::test]
async fn lists_agree_with_the_links_through_imports_edits_and_deletions() {
    let (app, mut random) = (App::start().await, StdRng::seed_from_u64(8));
    let admin = app.admin();
    admin.post("/domains", json!({"name": HOST})).await.expect(201);
    assert_eq!(import(&app, file(&mut random, 0..5600)).await["created"], 5600);
    let once = app.link(json!({"url": "https://example.com/", "code": "c0", "title": "t50", "maxClicks": 1, "confirm": false})).await;
    admin
        .links(
            (1..600)
                .map(|n| json!({"url": "https://example.com/", "code": format!("c{n}x"), "title": "t50"})),
        )
        .await;
    app.database.wait_until_indexed().await;
    assert!(app.database.number("SELECT count(*) FROM link_zones WHERE links > 0").await >= 11);

    // Each of these changes a zone that has a summary, in a way that the summary would hide.
    let all = admin.all("/links?limit=1000").await;
    admin.edit(&all[6100], json!({"expiresAt": null, "title": "a"})).await.expect(200);
    admin.edit(&all[1000], json!({"disabled": true, "title": "z"})).await.expect(200);
    admin.remove(&all[1700]).await.expect(204);
    app.visit(text(&once, "code")).await.location();
    app.expect_clicks(&once, 1).await;
    import(&app, format!("{COLUMNS}https://a.example/,a,{HOST},t,,0,2020-09-13T12:37:00Z,2090-01-01,,"))
        .await;
    check(&app).await;

    import(&app, file(&mut random, (0..600).rev().map(|number| number * 5))).await;
    admin.delete("/links?createdBefore=2020-09-13T12:33:00Z").await.expect(200);
    app.database.wait_until_indexed().await;
    check(&app).await;
}
