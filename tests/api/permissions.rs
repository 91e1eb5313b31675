//! Every route, called by every kind of caller.

use std::collections::BTreeSet;
use std::path::Path;

use crate::people::*;
use crate::support::*;

/// Any success or redirect.
const OK: u16 = 0;
/// A page sends the caller to sign in.
const IN: u16 = 1;
type Expected = [u16; 11];

/// Keys, viewer, editor and owner belong to the first workspace, as does whatever a path names.
#[rustfmt::skip]
mod outcomes {
    use super::{Expected, IN, OK};

    pub const CALLERS: [&str; 11] =
        ["nobody", "banned", "read key", "create key", "write key", "viewer", "editor", "owner", "outsider", "admin", "admin key"];

    //                                  nobody ban read create write viewer editor owner outsider admin admin key
    pub const OPEN: Expected =         [OK,  OK,  OK,  OK,  OK,  OK,  OK,  OK,  OK,  OK,  OK];
    pub const KNOWN: Expected =        [401, 401, OK,  OK,  OK,  OK,  OK,  OK,  OK,  OK,  OK];
    pub const READ: Expected =         [401, 401, OK,  403, 403, OK,  OK,  OK,  OK,  OK,  OK];
    pub const READ_IT: Expected =      [401, 401, OK,  403, 403, OK,  OK,  OK,  404, OK,  OK];
    pub const CREATE: Expected =       [401, 401, 403, OK,  OK,  403, OK,  OK,  OK,  OK,  OK];
    pub const WRITE: Expected =        [401, 401, 403, 403, OK,  403, OK,  OK,  OK,  OK,  OK];
    pub const WRITE_IT: Expected =     [401, 401, 403, 403, OK,  403, OK,  OK,  404, OK,  OK];
    pub const IN_PERSON: Expected =    [401, 401, 403, 403, 403, OK,  OK,  OK,  OK,  OK,  OK];
    pub const OWN_ACCOUNT: Expected =  [401, 401, 403, 403, 403, OK,  OK,  OK,  OK,  OK,  403];
    pub const OWN_PASSWORD: Expected = [401, 401, 403, 403, 403, 400, 400, 400, 400, 400, 403];
    pub const MANAGE: Expected =       [401, 401, 403, 403, 403, 403, 403, OK,  OK,  OK,  OK];
    pub const MANAGE_IT: Expected =    [401, 401, 403, 403, 403, 403, 403, OK,  404, OK,  OK];
    pub const OTHERS_KEY: Expected =   [401, 401, 403, 403, 403, 404, 404, OK,  404, OK,  OK];
    pub const ADMIN: Expected =        [401, 401, 403, 403, 403, 403, 403, 403, 403, OK,  OK];
    pub const TRACE: Expected =        [401, 401, 403, 403, 403, 403, 403, 403, 403, 400, 400];
    pub const PAGE: Expected =         [IN,  IN,  IN,  IN,  IN,  OK,  OK,  OK,  OK,  OK,  IN];
    pub const LINK_PAGE: Expected =    [IN,  IN,  IN,  IN,  IN,  OK,  OK,  OK,  404, OK,  IN];
    pub const EDIT_PAGE: Expected =    [IN,  IN,  IN,  IN,  IN,  403, OK,  OK,  404, OK,  IN];
    pub const ADMIN_PAGE: Expected =   [IN,  IN,  IN,  IN,  IN,  403, 403, 403, 403, OK,  IN];
}
use outcomes::*;

/// Shlink's and YOURLS's APIs take no cookie, and each has its own status for a missing key.
const fn keys_only([_, _, read, create, write, .., admin_key]: Expected, no: u16) -> Expected {
    [no, no, read, create, write, no, no, no, no, no, admin_key]
}

const URL: &str = r#"{"url": "https://example.com/"}"#;
const NAME: &str = r#"{"name": "New"}"#;

/// The request, its body, and what each caller gets. [`Stage::fill`] replaces what is in braces or after `$`.
#[rustfmt::skip]
const ROUTES: &[(&str, &str, Expected)] = &[
    ("POST /api/v1/links", URL, CREATE),
    ("POST /links", URL, CREATE),
    ("POST /api/v1/links/batch", r#"{"links": [{"url": "https://example.com/"}]}"#, CREATE),
    ("GET /api/v1/links", "", READ),
    ("DELETE /api/v1/links?tag=none", "", WRITE),
    ("GET /api/v1/links/availability?code=free", "", CREATE),
    ("GET /api/v1/links/{id}", "", READ_IT),
    ("PATCH /api/v1/links/{id}", r#"{"title": "New"}"#, WRITE_IT),
    ("DELETE /api/v1/links/{id}", "", WRITE_IT),
    ("GET /api/v1/links/{id}/history", "", READ_IT),
    ("GET /api/v1/links/{id}/trial", "", READ_IT),
    ("GET /api/v1/links/{id}/qr", "", READ_IT),
    ("POST /api/v1/links/qr", r#"{"ids": ["$link"]}"#, READ_IT),
    ("GET /api/v1/links/{id}/stats", "", READ_IT),
    ("GET /api/v1/links/{id}/clicks", "", READ_IT),
    ("DELETE /api/v1/links/{id}/clicks", "", WRITE_IT),
    ("GET /api/v1/tags", "", READ),
    ("GET /api/v1/stats", "", READ),
    ("GET /api/v1/stats/top-links", "", READ),
    ("GET /api/v1/stats/unknown-codes", "", ADMIN),
    ("GET /api/v1/clicks", "", READ),
    ("POST /api/v1/import", "url\nhttps://example.com/\n", CREATE),
    ("GET /api/v1/export", "", READ),
    ("GET /api/v1/domains", "", READ),
    ("POST /api/v1/domains", r#"{"name": "$new.example"}"#, ADMIN),
    ("PATCH /api/v1/domains/{name}", "{}", ADMIN),
    ("DELETE /api/v1/domains/{name}", "", ADMIN),
    ("PUT /api/v1/default-domain", r#"{"name": null}"#, MANAGE),
    ("GET /api/v1/tls-check?domain=localhost", "", OPEN),
    ("POST /api/v1/auth/register", r#"{"name": "New", "email": "new@example.com", "password": "long enough"}"#, [403; 11]),
    ("POST /api/v1/auth/login", r#"{"email": "spare@example.com", "password": "correct horse battery"}"#, OPEN),
    ("POST /api/v1/auth/redeem", r#"{"token": "guess"}"#, [404; 11]),
    ("GET /api/v1/me", "", KNOWN),
    ("PATCH /api/v1/me", NAME, OWN_ACCOUNT),
    ("POST /api/v1/me/password", r#"{"currentPassword": "correct horse battery", "newPassword": ""}"#, OWN_PASSWORD),
    ("GET /api/v1/workspaces", "", IN_PERSON),
    ("POST /api/v1/workspaces", NAME, MANAGE),
    ("PATCH /api/v1/workspace", NAME, MANAGE),
    ("GET /api/v1/members", "", IN_PERSON),
    ("PATCH /api/v1/members/{id}", r#"{"role": "editor"}"#, MANAGE_IT),
    ("DELETE /api/v1/members/{id}", "", MANAGE_IT),
    ("GET /api/v1/invitations", "", MANAGE),
    ("POST /api/v1/invitations", r#"{"role": "viewer"}"#, MANAGE),
    ("DELETE /api/v1/invitations/{id}", "", MANAGE_IT),
    ("GET /api/v1/keys", "", IN_PERSON),
    ("POST /api/v1/keys", r#"{"name": "New", "scopes": ["read"]}"#, IN_PERSON),
    ("DELETE /api/v1/keys/{id}", "", OTHERS_KEY),
    ("GET /api/v1/users", "", ADMIN),
    ("POST /api/v1/users", r#"{"name": "New", "email": "$new@example.com"}"#, ADMIN),
    ("PATCH /api/v1/users/{id}", NAME, ADMIN),
    ("POST /api/v1/users/{id}/reset-link", "", ADMIN),
    ("GET /api/v1/admin/link?shortUrl=elsewhere", "", TRACE),
    ("GET /api/v1/blocked-hosts", "", ADMIN),
    ("POST /api/v1/blocked-hosts", r#"{"host": "$new.example"}"#, ADMIN),
    ("DELETE /api/v1/blocked-hosts/{host}", "", ADMIN),

    ("POST /api/v1/shorten", URL, CREATE),
    ("POST /api/v1.0", r#"{"url": "https://example.com/$new"}"#, CREATE),
    ("POST /api/v1.0/", r#"{"url": "https://example.com/$new"}"#, CREATE),
    ("GET /api/v1.0/all", "", READ),
    ("GET /api/v1.0/get/{*code}", "", READ_IT),
    ("DELETE /api/v1.0/{*code}", "", WRITE_IT),
    ("DELETE /api/v1.0", "", WRITE),
    ("GET /rest/health", "", OPEN),
    ("GET /rest/v3/short-urls", "", keys_only(READ, 401)),
    ("POST /rest/v3/short-urls", r#"{"longUrl": "https://example.com/"}"#, keys_only(CREATE, 401)),
    ("GET /rest/v3/short-urls/{*rest}", "", keys_only(READ_IT, 401)),
    ("DELETE /rest/v3/short-urls/{*rest}", "", keys_only(WRITE_IT, 401)),
    ("GET /rest/v3/visits", "", keys_only(READ, 401)),
    ("GET /rest/v3/visits/non-orphan", "", keys_only(READ, 401)),
    ("GET /rest/v3/visits/orphan", "", keys_only([501; 11], 401)),
    ("GET /rest/v3/tags", "", keys_only(READ, 401)),
    ("DELETE /rest/v3/tags?tags[]=none", "", keys_only(WRITE, 401)),
    ("GET /rest/v3/tags/stats", "", keys_only(READ, 401)),
    ("GET /rest/v3/tags/{tag}/visits", "", keys_only(READ_IT, 401)),
    ("GET /rest/v3/domains", "", keys_only(READ, 401)),
    ("PATCH /rest/v3/domains/redirects", r#"{"domain": "$domain"}"#, keys_only(ADMIN, 401)),
    ("GET /rest/v3/domains/{domain}/visits", "", keys_only(READ, 401)),
    ("GET /rest/v3/mercure-info", "", keys_only([501; 11], 401)),
    ("GET /rest/v3/{*unknown}", "", [404; 11]),
    ("GET /yourls-api.php?action=db-stats&format=json", "", keys_only(READ, 403)),

    ("GET /", "", OPEN),
    ("GET /health", "", OPEN),
    ("GET /ready", "", OPEN),
    ("GET /metrics", "", [404; 11]),
    ("GET /robots.txt", "", OPEN),
    ("GET /favicon.ico", "", OPEN),
    ("GET /api/openapi.json", "", OPEN),
    ("GET /api/docs", "", OPEN),
    ("GET /api/docs/", "", OPEN),
    ("GET /api/docs/{file}", "", OPEN),
    ("GET /app/assets/{version}/{file}", "", OPEN),
    ("GET /app/login", "", OPEN),
    ("GET /app/register", "", [403; 11]),
    ("GET /app/setup/{token}", "", [404; 11]),
    ("GET /app/invite/{token}", "", [404; 11]),
    ("GET /app/reset/{token}", "", [404; 11]),
    ("GET /app/", "", OPEN),
    ("GET /app/links", "", OPEN),
    ("GET /app", "", PAGE),
    ("GET /app/analytics", "", PAGE),
    ("GET /app/transfer", "", PAGE),
    ("GET /app/members", "", PAGE),
    ("GET /app/keys", "", PAGE),
    ("GET /app/domains", "", PAGE),
    ("GET /app/account", "", PAGE),
    ("GET /app/users", "", ADMIN_PAGE),
    ("GET /app/blocked", "", ADMIN_PAGE),
    ("GET /app/unknown", "", ADMIN_PAGE),
    ("POST /app/preferences?theme=dark", "", OPEN),
    ("GET /app/links/{id}", "", LINK_PAGE),
    ("GET /app/links/{id}/edit", "", EDIT_PAGE),
    ("GET /app/links/{id}/trial", "", LINK_PAGE),
    ("GET /app/links/{id}/history", "", LINK_PAGE),

    // Last, because it ends the sign-ins.
    ("POST /api/v1/auth/logout", "", OPEN),
];

/// Makes the things that a request names, anew for each call, so that one call can't spoil the next.
struct Stage {
    app: App,
    admin: Caller,
    spare: Person,
}

impl Stage {
    async fn make(&self, list: &str, fields: Value, name: &str) -> String {
        text(&self.admin.post(list, fields).await.expect(201), name).to_owned()
    }

    async fn thing(&self, kind: &str) -> String {
        let (link, host) = (
            json!({"url": "https://example.com/", "tags": ["print"]}),
            format!("h{}.example", rand::random::<u32>()),
        );
        match kind {
            "links" => self.make("/links", link, "id").await,
            "get" | "v1.0" | "short-urls" => self.make("/links", link, "code").await,
            "tags" => self.admin.link(link).await["tags"][0].as_str().unwrap().to_owned(),
            "keys" => self.make("/keys", json!({"name": "Script", "scopes": ["read"]}), "id").await,
            "invitations" => self.make("/invitations", json!({"role": "viewer"}), "id").await,
            "blocked-hosts" => self.make("/blocked-hosts", json!({"host": host}), "host").await,
            "domains" => {
                let name = "go.example.com";
                assert!(matches!(self.admin.post("/domains", json!({"name": name})).await.status, 201 | 409));
                name.into()
            }
            "members" => {
                let token = invitation(&self.admin, json!({"role": "viewer"})).await;
                assert!(matches!(
                    self.spare.api.post("/auth/redeem", json!({"token": token})).await.status,
                    200 | 409
                ));
                self.spare.id.clone()
            }
            "users" => self.spare.id.clone(),
            "docs" => "start.js".into(),
            "{version}" => "app.css".into(),
            _ => "unknown".into(),
        }
    }

    async fn fill(&self, pattern: &str, body: &str) -> (String, String) {
        let (mut path, mut before) = (String::new(), "");
        for segment in pattern.split('/').skip(1) {
            path += &format!(
                "/{}",
                if segment.starts_with('{') { self.thing(before).await } else { segment.into() }
            );
            before = segment;
        }
        let mut body = body.replace("$new", &format!("n{}", rand::random::<u32>()));
        for (mark, kind) in [("$link", "links"), ("$domain", "domains")] {
            if body.contains(mark) {
                body = body.replace(mark, &self.thing(kind).await);
            }
        }
        (path, body)
    }

    /// In the order of [`CALLERS`].
    async fn callers(&self) -> Vec<Caller> {
        let (app, site) = (&self.app, self.app.browser());
        let mut people = vec![Person::new(app, "banned").await];
        for role in ["viewer", "editor", "owner"] {
            people.push(Person::invited(app, role).await);
        }
        people.push(Person::new(app, "outsider").await);
        let mut admin = account("admin");
        admin["admin"] = true.into();
        self.admin.post("/users", admin).await.expect(201);
        people.push(Person::of(app, &sign_in(app, "admin", PASSWORD).await));
        let token = invitation(&self.admin, json!({"role": "viewer"})).await;
        people[5].api.post("/auth/redeem", json!({"token": token})).await.expect(200);
        self.admin.patch(&people[0].path("users"), json!({"banned": true})).await.expect(200);

        let bearer = |key: &str| site.with("authorization", &format!("Bearer {key}"));
        let signed_in =
            |person: &Person| site.with("cookie", &format!("{}; linklet_workspace=1", person.cookie));
        let mut callers = vec![site.clone(), signed_in(&people[0])];
        for scope in ["read", "create", "write"] {
            let key =
                people[3].api.post("/keys", json!({"name": scope, "scopes": [scope]})).await.expect(201);
            callers.push(bearer(text(&key, "key")));
        }
        callers.extend(people[1..].iter().map(signed_in).chain([bearer(ADMIN_KEY)]));
        callers
    }
}

#[tokio::test]
async fn every_route_admits_exactly_whom_the_table_says() {
    let app = App::start().await;
    let stage = Stage { spare: Person::new(&app, "spare").await, admin: app.admin(), app };
    let (callers, mut wrong) = (stage.callers().await, Vec::new());
    for (request, body, expected) in ROUTES {
        let (method, pattern) = request.split_once(' ').unwrap();
        let mut got = Vec::new();
        for caller in &callers {
            let (path, body) = stage.fill(pattern, body).await;
            let reply =
                caller.call(method, &path).header("content-type", "application/json").body(body).await;
            got.push(match reply.status {
                303 if reply.header("location").starts_with("/app/login") => IN,
                ..400 => OK,
                status => status,
            });
        }
        let differing = (0..CALLERS.len()).filter(|&at| got[at] != expected[at]);
        wrong.extend(
            differing.map(|at| format!("{request} as {}: {}, not {}", CALLERS[at], got[at], expected[at])),
        );
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// The paths that the sources give to a router by hand, and those of the dashboard's menu.
fn paths_in(folder: &Path, found: &mut BTreeSet<String>) {
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            paths_in(&path, found);
            continue;
        }
        let source = std::fs::read_to_string(&path).unwrap();
        let routed = source.split(".route(").skip(1).filter_map(|rest| rest.trim_start().strip_prefix('"'));
        let sections = source.split(" section(\"").skip(1).filter_map(|rest| rest.splitn(3, '"').nth(2));
        found.extend(routed.chain(sections).map(|rest| rest.split('"').next().unwrap().to_owned()));
    }
}

#[test]
fn the_table_has_every_route() {
    let listed: Vec<&str> = ROUTES.iter().map(|(request, ..)| request.split('?').next().unwrap()).collect();
    let document = serde_json::to_value(linklet::http::api::document("")).unwrap();
    for (path, operations) in document["paths"].as_object().unwrap() {
        for method in operations.as_object().unwrap().keys() {
            let request = format!("{} {path}", method.to_uppercase());
            assert!(listed.contains(&request.as_str()), "add {request} to ROUTES");
        }
    }
    let mut paths = BTreeSet::new();
    paths_in(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src/http")), &mut paths);
    assert!(paths.contains("/app/keys") && paths.contains("/short-urls"), "the sources were not understood");
    for path in paths {
        assert!(listed.iter().any(|request| request.ends_with(&path)), "add {path} to ROUTES");
    }
}
