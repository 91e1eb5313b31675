//! Users who are signed in, for the tests of accounts, keys and permissions.

use crate::support::*;

pub const PASSWORD: &str = "correct horse battery";

#[derive(Clone)]
pub struct Person {
    pub id: String,
    /// `name=value`.
    pub cookie: String,
    pub api: Caller,
}

impl Person {
    /// From a reply that signed them in.
    pub fn of(app: &App, reply: &Reply) -> Self {
        assert!(matches!(reply.status, 200 | 201), "{}", reply.text());
        let cookie = reply.header("set-cookie").split(';').next().unwrap().to_owned();
        let id = text(&reply.expect(reply.status), "id").to_owned();
        Self { id, api: app.anonymous().with("cookie", &cookie), cookie }
    }

    /// A user that the admin key made, with a workspace of their own.
    pub async fn new(app: &App, name: &str) -> Self {
        app.admin().post("/users", account(name)).await.expect(201);
        Self::of(app, &sign_in(app, name, PASSWORD).await)
    }

    /// A new user in the first workspace, named after their role.
    pub async fn invited(app: &App, role: &str) -> Self {
        let mut fields = account(role);
        fields["token"] = invitation(&app.admin(), json!({"role": role})).await.into();
        Self::of(app, &app.anonymous().post("/auth/redeem", fields).await)
    }

    pub async fn key(&self, app: &App, scopes: &[&str]) -> Caller {
        app.key(text(
            &self.api.post("/keys", json!({"name": "Script", "scopes": scopes})).await.expect(201),
            "key",
        ))
    }

    pub fn path(&self, list: &str) -> String {
        format!("/{list}/{}", self.id)
    }
}

pub fn account(name: &str) -> Value {
    json!({"name": name, "email": format!("{name}@example.com"), "password": PASSWORD})
}

pub fn sign_in(app: &App, name: &str, password: &str) -> Call {
    app.anonymous().post("/auth/login", json!({"email": format!("{name}@example.com"), "password": password}))
}

pub fn token_of(link: &str) -> String {
    link.trim().rsplit('/').next().unwrap().to_owned()
}

pub async fn invitation(inviter: &Caller, fields: Value) -> String {
    token_of(text(&inviter.post("/invitations", fields).await.expect(201), "url"))
}
