use std::sync::Mutex;

use futures_util::future::join_all;
use rustix::process::Signal;

use crate::support::*;

const URL: &str = "https://example.com/";

#[tokio::test]
async fn killing_the_server_during_creations_loses_no_acknowledged_link() {
    let mut app = App::start().await;
    let (admin, acknowledged) = (app.admin(), Mutex::new(Vec::new()));
    let create = async |lane| {
        for number in 0.. {
            let Ok(reply) =
                admin.post("/links", json!({"url": format!("{URL}{lane}/{number}")})).attempt().await
            else {
                return;
            };
            acknowledged.lock().unwrap().push(reply.expect(201));
        }
    };
    let kill = async {
        eventually("enough links are made", async || acknowledged.lock().unwrap().len() > 500).await;
        app.end(Signal::KILL).await
    };
    tokio::join!(join_all((0..16).map(create)), kill);
    app.start_again().await;
    let browser = app.browser();
    for link in acknowledged.into_inner().unwrap() {
        assert_eq!(browser.get(&format!("/{}", text(&link, "code"))).await.location(), link["url"]);
    }
}

#[tokio::test]
async fn a_clean_stop_under_traffic_loses_no_click() {
    let mut app = App::start().await;
    let link = app.link_to("busy", URL).await;
    let (browser, answered) = (app.browser(), Mutex::new(0));
    let visit = async |_| {
        while let Ok(reply) = browser.get("/busy").attempt().await {
            reply.location();
            *answered.lock().unwrap() += 1;
        }
    };
    let stop = async {
        eventually("enough visits are made", async || *answered.lock().unwrap() > 1000).await;
        app.end(Signal::TERM).await
    };
    assert!(tokio::join!(join_all((0..16).map(visit)), stop).1.success());
    app.start_again().await;
    app.expect_clicks(&link, answered.into_inner().unwrap()).await;
}

#[tokio::test]
async fn while_another_program_holds_the_write_lock_writes_get_503_and_redirects_go_on() {
    let app = App::on(&Database::sqlite(), &[]).await;
    let link = app.link_to("steady", URL).await;
    let mut lock = app.database.transaction().await;
    lock.script("UPDATE instance SET position = position").await.unwrap();
    let write = tokio::spawn(app.admin().post("/links", json!({"url": URL, "code": "late"})).into_future());
    let (browser, mut visits) = (app.browser(), 0);
    while !write.is_finished() {
        browser.get("/steady").await.location();
        browser.get("/late").await.expect(404);
        visits += 1;
    }
    assert!(write.await.unwrap().problem(503, "unavailable").contains("locked"));
    app.expect_clicks(&link, visits).await;
    drop(lock);
    app.link_to("late", URL).await;
}

/// A limit on file size stands in for the end of the disk: either way, the next write fails.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn when_the_files_cannot_grow_writes_get_503_and_redirects_go_on() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};
    let app = App::on(&Database::sqlite(), &[]).await;
    let link = app.link_to("steady", URL).await;
    let limit = |current| {
        prlimit(Pid::from_raw(app.process_id() as i32), Resource::Fsize, Rlimit { current, maximum: None })
            .unwrap()
    };
    limit(Some(20_000));
    app.admin().post("/links", json!({"url": URL, "code": "late"})).await.problem(503, "unavailable");
    app.admin().remove(&link).await.problem(503, "unavailable");
    for _ in 0..5 {
        app.visit("steady").await.location();
    }
    app.visit("late").await.expect(404);
    limit(None);
    app.link_to("late", URL).await;
    app.expect_clicks(&link, 5).await;
}

#[tokio::test]
async fn two_processes_on_one_database_see_each_others_writes() {
    let one = App::start().await;
    let other = App::on(&one.database, &[]).await;
    for round in 0..30 {
        let code = format!("fresh{round}");
        other.visit(&code).await.expect(404);
        let link = one.link_to(&code, URL).await;
        other.visit(&code).await.location();
        if round % 10 == 0 {
            one.admin().remove(&link).await.expect(204);
            eventually("the deletion holds there too", async || other.visit(&code).await.status == 404).await;
        }
    }
}

#[tokio::test]
async fn a_new_code_under_a_forwarding_link_wins_at_once_on_another_process() {
    let one = App::start().await;
    let other = App::on(&one.database, &[]).await;
    one.link(json!({"url": "https://example.com/parent", "code": "guide", "forwardPath": true})).await;
    for code in ["guide/a", "guide/b", "guide/c/d"] {
        assert!(other.visit(code).await.location().contains("parent"));
        one.link_to(code, URL).await;
        assert_eq!(other.visit(code).await.location(), URL);
    }
}
