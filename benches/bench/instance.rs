//! An instance full of varied links, in many workspaces.

use std::time::Instant;

use linklet::domain::Time;

use crate::report::note;
use crate::support::{App, Caller, Database, Value, json, text};
use crate::{data, machine};

const OTHER_WORKSPACES: usize = 200;
const ARCHIVE_HOST: &str = "sms.example";

pub struct Instance {
    pub app: App,
    /// In the order of creation. The first is in the admin's workspace.
    pub codes: Vec<Box<str>>,
    /// The cookie of an admin who has signed in.
    pub cookie: String,
}

/// Some have titles, tags, custom codes, ends, or long or Unicode targets. An eighth have the tag `bulk`.
fn link(number: usize) -> Value {
    let one_in = |odds: usize, salt| data::mix(number, salt).is_multiple_of(odds);
    let mut url = data::target(number);
    if one_in(50, 30) {
        url += &format!("&signature={}", format!("{:x}", data::mix(number, 31)).repeat(40));
    } else if one_in(20, 32) {
        url = format!("https://bücher.example.com/東京/{}/café-{number}", data::word(number, 33));
    }
    let tags = [(number % 8 == 7).then(|| "bulk".to_owned()), one_in(5, 34).then(|| data::word(number, 35))];
    json!({
        "url": url,
        "title": one_in(3, 36).then(|| [37, 38, 39].map(|salt| data::word(number, salt)).join(" ")),
        "tags": tags.into_iter().flatten().collect::<Vec<_>>(),
        "code": one_in(20, 40).then(|| format!("{}-{number}", data::word(number, 41))),
        "expiresAt": one_in(20, 42).then_some("2090-01-01T00:00:00Z"),
    })
}

/// A tenth as many again, from a shortener that sent them by SMS: old, clicked, ended and on a domain of their own.
fn archive(count: usize) -> String {
    let row = |number: usize| {
        let (clicks, made) =
            (1000 / (1 + data::mix(number, 44) % 1000), Time(1_600_000_000_000 + number as i64 * 900));
        let ends = if number.is_multiple_of(20_000) { "" } else { "2021-01-01" };
        format!(
            "https://track.example.com/parcel/{number},p{number},{ARCHIVE_HOST},sms,{clicks},{made},{ends}\n"
        )
    };
    "url,code,domain,tags,clicks,created,expires at\n".to_owned()
        + &(0..count / 10).map(row).collect::<String>()
}

impl Instance {
    /// Four fifths of the links are in the admin's workspace, so a tenth of all are there with the tag `bulk`.
    pub async fn fill(database: &Database, count: usize) -> Self {
        let app = machine::linklet(database, &[]).await;
        let (admin, email, password) = (app.admin(), "admin@example.com", "a benchmark's password");
        let user = json!({"name": "Admin", "email": email, "password": password, "admin": true});
        admin.post("/users", user).await.expect(201);
        let signed_in = admin.post("/auth/login", json!({"email": email, "password": password})).await;
        let cookie = signed_in.header("set-cookie").split(';').next().unwrap().to_owned();
        let (person, mut others) = (app.anonymous().with("cookie", &cookie), Vec::<Caller>::new());
        for number in 0..OTHER_WORKSPACES {
            let made =
                person.post("/workspaces", json!({"name": format!("Team {number}")})).await.expect(201);
            others.push(person.with("x-workspace", text(&made, "id")));
        }

        let (began, size, mut codes) =
            (Instant::now(), (count / 1000).clamp(8, 1000), Vec::with_capacity(count));
        for (batch, start) in (0..count).step_by(size).enumerate() {
            let owner = if batch % 5 == 4 { &others[data::zipf(batch, 43, others.len())] } else { &admin };
            let links = owner.links((start..count.min(start + size)).map(link)).await;
            codes.extend(links.iter().map(|link| Box::from(text(link, "code"))));
        }
        database.wait_until_indexed().await;
        note(
            "Creating them in batches, until all are indexed",
            count as f64 / began.elapsed().as_secs_f64(),
            "a second",
        );
        admin.post("/domains", json!({"name": ARCHIVE_HOST})).await.expect(201);
        let imported = admin.call("POST", "/import").body(archive(count)).patiently().await.expect(200);
        assert_eq!(imported["created"], count / 10);
        database.wait_until_indexed().await;
        Self { app, codes, cookie }
    }
}
