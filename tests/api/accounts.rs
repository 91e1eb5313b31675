use futures_util::future::join_all;

use crate::people::*;
use crate::support::*;

fn redeem(app: &App, token: &str, name: &str) -> Call {
    let mut fields = account(name);
    fields["token"] = token.into();
    app.anonymous().post("/auth/redeem", fields)
}

fn first_admin_token(app: &App) -> String {
    token_of(text(&app.logged("first admin").unwrap(), "message"))
}

#[tokio::test]
async fn of_all_the_links_that_nodes_printed_one_makes_the_first_admin() {
    let mut app = App::with(&[("ALLOW_REGISTRATION", "true")]).await;
    let other = App::on(&app.database, &[]).await;
    let link = app.link_to("early", "https://example.com/").await;
    let stranger = Person::of(&app, &app.anonymous().post("/auth/register", account("stranger")).await);
    assert_eq!(stranger.api.get("/me").await.expect(200)["admin"], false);
    assert_eq!(stranger.api.get("/links").await.expect(200)["items"], json!([]));
    redeem(&app, "guess", "guesser").await.problem(404, "invalid_token");

    let tokens = [&app, &app, &other].map(first_admin_token);
    let attempts = std::iter::zip(&tokens, ["one", "two", "three"]);
    let mut replies = join_all(attempts.map(|(token, name)| redeem(&other, token, name).into_future())).await;
    replies.sort_by_key(|reply| reply.status);
    assert_eq!(replies.iter().map(|reply| reply.status).collect::<Vec<_>>(), [200, 404, 404]);
    let admin = Person::of(&app, &replies[0]);
    assert_eq!(admin.api.get("/me").await.expect(200)["admin"], true);
    assert_eq!(admin.api.get("/links").await.expect(200)["items"][0]["id"], link["id"]);
    app.restart().await;
    assert_eq!(app.logged("first admin"), None);
}

#[tokio::test]
async fn the_cookie_is_guarded_and_signing_out_ends_it() {
    let app = App::with(&[("PUBLIC_BASE_URL", "https://s.example.com/go/")]).await;
    let person = Person::new(&app, "editor").await;
    let reply = sign_in(&app, "EDITOR", PASSWORD).await;
    for attribute in ["; HttpOnly", "; SameSite=Lax", "; Secure", "; Path=/go;"] {
        assert!(reply.header("set-cookie").contains(attribute), "{attribute}");
    }
    let own_address = format!("https://{}", app.address);
    for (name, value, status) in [
        ("origin", "https://s.example.com", 201),
        ("origin", &own_address, 201),
        ("sec-fetch-site", "same-origin", 201),
        ("origin", "http://s.example.com", 403),
        ("origin", "https://s.example.com.other.example", 403),
        ("origin", "null", 403),
        ("sec-fetch-site", "same-site", 403),
        ("sec-fetch-site", "cross-site", 403),
    ] {
        let create = |caller: &Caller| {
            caller.post("/links", json!({"url": "https://example.com/"})).header(name, value)
        };
        assert_eq!(create(&person.api).await.status, status, "{name}: {value}");
        create(&app.admin()).await.expect(201);
    }
    sign_in(&app, "editor", PASSWORD)
        .header("origin", "https://other.example")
        .await
        .problem(403, "cross_origin");
    person.api.call("POST", "/auth/logout").await.expect(204);
    person.api.get("/me").await.problem(401, "unauthenticated");
    Person::of(&app, &reply).api.get("/me").await.expect(200);
}

#[tokio::test]
async fn failed_sign_ins_look_alike_and_are_limited_by_client_and_by_account() {
    let app = App::with(&[("TRUST_PROXY", "loopback"), ("RATE_LIMIT_WINDOW_MS", "3600000")]).await;
    for name in ["editor", "viewer"] {
        Person::new(&app, name).await;
    }
    let from = |client: u32, name: &str, password| {
        sign_in(&app, name, password).header("x-forwarded-for", format!("203.0.113.{client}"))
    };
    for client in 0..10 {
        let known = from(client, "editor", "wrong").await.problem(401, "wrong_credentials");
        assert_eq!(
            from(99, &format!("nobody{client}"), "wrong").await.problem(401, "wrong_credentials"),
            known
        );
    }
    from(50, "editor", PASSWORD).await.problem(429, "rate_limited");
    from(99, "viewer", PASSWORD).await.problem(429, "rate_limited");
    for _ in 0..11 {
        from(50, "viewer", PASSWORD).await.expect(200);
    }
}

#[tokio::test]
async fn a_new_password_ends_other_sign_ins_whether_changed_or_reset() {
    let app = App::start().await;
    let here = Person::new(&app, "editor").await;
    let elsewhere = Person::of(&app, &sign_in(&app, "editor", PASSWORD).await);
    elsewhere.api.get("/me").await.expect(200);
    let change =
        |old, new| here.api.post("/me/password", json!({"currentPassword": old, "newPassword": new}));
    change("wrong", "long enough").await.problem(400, "wrong_password");
    change(PASSWORD, "short").await.problem(400, "invalid_password");
    let here = Person::of(&app, &change(PASSWORD, "long enough").await);
    here.api.get("/me").await.expect(200);
    elsewhere.api.get("/me").await.expect(401);

    let link = app.admin().call("POST", &format!("{}/reset-link", here.path("users"))).await.expect(201);
    let reset = json!({"token": token_of(text(&link, "url")), "password": "a third one"});
    app.anonymous().post("/auth/redeem", reset.clone()).await.expect(200);
    app.anonymous().post("/auth/redeem", reset).await.problem(404, "invalid_token");
    here.api.get("/me").await.expect(401);
    sign_in(&app, "editor", "long enough").await.expect(401);
    sign_in(&app, "editor", "a third one").await.expect(200);
}

#[tokio::test]
async fn registration_is_closed_by_default_and_its_accounts_share_one_limit_with_their_keys() {
    App::start().await.anonymous().post("/auth/register", account("new")).await.problem(403, "forbidden");
    let settings = [
        ("ALLOW_REGISTRATION", "true"),
        ("SHORTEN_RATE_LIMIT_MAX", "2"),
        ("RATE_LIMIT_WINDOW_MS", "3600000"),
    ];
    let app = App::with(&settings).await;
    let person = Person::of(&app, &app.anonymous().post("/auth/register", account("new")).await);
    app.anonymous().post("/auth/register", account("NEW")).await.problem(409, "email_taken");
    let (key, link) = (person.key(&app, &["create"]).await, json!({"url": "https://example.com/"}));
    person.api.link(link.clone()).await;
    key.link(link.clone()).await;
    key.post("/links", link.clone()).await.problem(429, "rate_limited");
    app.admin().patch(&person.path("users"), json!({"selfRegistered": false})).await.expect(200);
    key.link(link).await;
}

#[tokio::test]
async fn an_invitation_works_once_for_its_address_and_only_while_its_issuer_is_an_owner() {
    let app = App::start().await;
    let (owner, colleague) = (Person::invited(&app, "owner").await, Person::new(&app, "colleague").await);
    let bound = invitation(&app.admin(), json!({"role": "viewer", "email": "Viewer@example.com"})).await;
    redeem(&app, &bound, "other").await.problem(403, "forbidden");
    sign_in(&app, "other", PASSWORD).await.expect(401);
    let viewer = Person::of(&app, &redeem(&app, &bound, "viewer").await);
    viewer.api.post("/workspaces", json!({"name": "Mine"})).await.expect(403);
    redeem(&app, &bound, "viewer").await.problem(404, "invalid_token");

    let token = invitation(&owner.api, json!({"role": "owner"})).await;
    assert!(redeem(&app, &token, "newcomer").await.problem(403, "forbidden").contains("admin"));
    owner.api.delete(&owner.path("members")).await.problem(409, "last_owner");
    colleague.api.with("x-workspace", "1").get("/links").await.expect(404);
    colleague.api.post("/auth/redeem", json!({"token": token})).await.expect(200);
    let shared = format!("/app/links/{}", text(&app.link_to("shared", "https://example.com/").await, "id"));
    app.browser().with("cookie", &colleague.cookie).get(&shared).await.expect(200);
    let left_open = invitation(&owner.api, json!({"role": "owner"})).await;
    colleague.api.with("x-workspace", "1").delete(&owner.path("members")).await.expect(204);
    owner.api.post("/auth/redeem", json!({"token": left_open})).await.problem(404, "invalid_token");
    assert_eq!(owner.api.get("/me").await.expect(200)["workspace"], Value::Null);
    owner.api.get("/links").await.expect(403);
}

#[tokio::test]
async fn a_ban_stops_everything_on_every_node_but_deactivation_and_removal_leave_links_working() {
    let app = App::start().await;
    let other = App::on(&app.database, &[]).await;
    let editor = Person::invited(&app, "editor").await;
    let key = editor.key(&other, &["read", "create"]).await;
    key.link(json!({"url": "https://example.com/", "code": "theirs"})).await;
    for (change, access, visit) in [
        (json!({"banned": true}), 401, 410),
        (json!({"banned": false}), 200, 302),
        (json!({"active": false}), 401, 302),
        (json!({"active": true}), 200, 302),
    ] {
        app.admin().patch(&editor.path("users"), change).await.expect(200);
        editor.api.get("/links").await.expect(access);
        app.visit("theirs").await.expect(visit);
        sign_in(&app, "editor", PASSWORD).await.expect(access);
        eventually("the other node agrees", async || {
            key.get("/links").await.status == access && other.visit("theirs").await.status == visit
        })
        .await;
    }
    app.admin().delete(&editor.path("members")).await.expect(204);
    eventually("the key is gone", async || key.get("/links").await.status == 401).await;
    app.visit("theirs").await.expect(302);
}

#[tokio::test]
async fn a_blocked_host_stops_old_links_and_new_ones_until_it_is_unblocked() {
    let app = App::start().await;
    let (admin, url) = (app.admin(), "https://shop.bücher.example/");
    app.link_to("old", url).await;
    app.visit("old").await.expect(302);
    assert_eq!(
        admin.post("/blocked-hosts", json!({"host": "Bücher.example."})).await.expect(201)["host"],
        "xn--bcher-kva.example"
    );
    app.visit("old").await.problem(410, "link_blocked");
    admin.post("/links", json!({"url": url})).await.expect(400);
    admin.delete("/blocked-hosts/bücher.example").await.expect(204);
    app.visit("old").await.expect(302);
}

#[tokio::test]
async fn an_admin_traces_a_short_url_to_its_creator_and_sees_what_is_barred() {
    let app = App::with(&[("ALLOW_ANONYMOUS", "true")]).await;
    let (admin, owner) = (app.admin(), Person::new(&app, "owner").await);
    let made = owner.api.link(json!({"url": "https://example.com/", "forwardPath": true})).await;
    let anonymous = app.anonymous().link(json!({"url": "https://spam.example/"})).await;
    let trace = |link: &Value, rest: &str| format!("/admin/link?shortUrl={}{rest}", text(link, "shortUrl"));
    for rest in ["", "/", "%3Fqr", "/a/b"] {
        let found = admin.get(&trace(&made, rest)).await.expect(200);
        assert_eq!(found["link"], made);
        assert_eq!(text(&found["workspace"], "name"), "owner");
        assert_eq!(text(&found["creator"], "id"), owner.id);
    }
    let go = owner.api.link(json!({"url": "https://example.com/?id={path}", "code": "Bug"})).await;
    for path in ["Bug/7", "bug", "Bug)."] {
        let short_url = text(&go, "shortUrl").replace("Bug", path);
        assert_eq!(admin.get(&format!("/admin/link?shortUrl={short_url}")).await.expect(200)["link"], go);
    }
    assert!(made.get("barred").is_none());
    admin.get(&trace(&anonymous, "/a")).await.expect(404);

    admin.patch(&owner.path("users"), json!({"banned": true})).await.expect(200);
    admin.post("/blocked-hosts", json!({"host": "spam.example"})).await.expect(201);
    assert_eq!(admin.get(&trace(&made, "")).await.expect(200)["link"]["barred"], true);
    let found = admin.get(&trace(&anonymous, "")).await.expect(200);
    assert_eq!(found["link"]["barred"], true);
    assert!(found["creator"].is_null());
}

#[tokio::test]
async fn an_admin_can_enter_any_workspace_but_not_lock_themselves_out() {
    let app = App::with(&[("ALLOW_ANONYMOUS", "true")]).await;
    let admin = Person::of(&app, &redeem(&app, &first_admin_token(&app), "admin").await);
    let owner = Person::new(&app, "owner").await;
    let fields = json!({"url": "https://example.com/"});
    let links = [app.anonymous().link(fields.clone()).await, owner.api.link(fields.clone()).await];
    let workspaces = admin.api.all("/workspaces?limit=1").await;
    assert_eq!(
        workspaces.iter().map(|one| text(one, "name")).collect::<Vec<_>>(),
        ["Anonymous links", "Main", "owner"]
    );
    for (link, workspace) in links.iter().zip([&workspaces[0], &workspaces[2]]) {
        let there = admin.api.with("x-workspace", text(workspace, "id"));
        assert_eq!(there.get("/links").await.expect(200)["items"][0]["id"], link["id"]);
    }
    admin.api.with("x-workspace", "99").get("/links").await.expect(404);
    app.anonymous().with("x-workspace", "1").post("/links", fields).await.expect(401);
    admin.api.patch(&admin.path("users"), json!({"admin": false})).await.problem(409, "own_account");
}

#[tokio::test]
async fn the_command_line_gets_a_locked_out_admin_back_in() {
    let app = App::start().await;
    let run = |args: &[&str]| {
        let output = app.command(&[&["user"], args].concat()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let token = token_of(&run(&["add", "--admin", "admin@example.com"]));
    let admin = Person::of(&app, &redeem(&app, &token, "admin").await);
    assert_eq!(admin.api.get("/me").await.expect(200)["workspace"]["id"], "1");
    run(&["ban", "admin@example.com"]);
    eventually("the server hears of it", async || admin.api.get("/me").await.status == 401).await;
    run(&["promote", "Admin@example.com"]);
    redeem(&app, &token_of(&run(&["reset", "admin@example.com"])), "admin").await.expect(200);
    assert_eq!(run(&["list"]), "admin@example.com\tadmin\tadmin\n");
}

#[tokio::test]
async fn users_are_found_in_any_letter_case_of_any_script() {
    let app = App::start().await;
    for (name, email) in [("Équipe", "a@example.com"), ("Отдел 50%", "b@example.com")] {
        app.admin().post("/users", json!({"name": name, "email": email})).await.expect(201);
    }
    for (words, count) in [("Équipe", 1), ("éQUI", 1), ("отдел", 1), ("%25", 1), ("EXAMPLE", 2), ("_", 0)]
    {
        assert_eq!(app.admin().all(&format!("/users?q={words}&limit=1")).await.len(), count, "{words}");
    }
}
