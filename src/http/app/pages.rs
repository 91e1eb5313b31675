//! The pages for someone who is signed in.

use std::collections::BTreeMap;
use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::routing::get;
use hyper::http::request::Parts;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::doors::or_failure;
use super::notices::{self, Notice};
use super::{Head, redirect, show, signed_in};
use crate::domain::account::Workspace;
use crate::domain::caller::{Caller, Right};
use crate::domain::link::LinkView;
use crate::domain::page::Window;
use crate::domain::visitor::{Country, Device, Os};
use crate::domain::{Error, Kind, Result, WorkspaceId};
use crate::http::extract::{Path, client};
use crate::http::{Response, cookie};
use crate::service::accounts::Me;
use crate::service::domains::DomainView;
use crate::service::{Credential, Service};

/// An admin's menu holds this many workspaces besides their own.
const MOST_LISTED: u32 = 500;

#[derive(Clone, Copy)]
struct Section {
    /// Also the name of its template, script and icon.
    name: &'static str,
    path: &'static str,
    title: &'static str,
    needs: Option<Right>,
}

const fn section(name: &'static str, path: &'static str, title: &'static str, needs: Right) -> Section {
    Section { name, path, title, needs: Some(needs) }
}

const MENU: [(&str, &[Section]); 3] = [
    (
        "",
        &[
            section("links", "/app", "Links", Right::Read),
            section("analytics", "/app/analytics", "Analytics", Right::Read),
            section("transfer", "/app/transfer", "Import & export", Right::Read),
        ],
    ),
    (
        "Settings",
        &[
            section("members", "/app/members", "Members", Right::Read),
            section("keys", "/app/keys", "API keys", Right::Read),
            section("domains", "/app/domains", "Domains", Right::Read),
        ],
    ),
    (
        "Admin",
        &[
            section("users", "/app/users", "Users", Right::Admin),
            section("blocked", "/app/blocked", "Blocked hosts", Right::Admin),
            section("unknown", "/app/unknown", "Unknown codes", Right::Admin),
        ],
    ),
];
const ACCOUNT: Section = Section { name: "account", path: "/app/account", title: "Account", needs: None };
/// The tabs of a link's page. Their paths go on from the link's.
const LINK_TABS: [Section; 4] = [
    section("link", "", "Statistics", Right::Read),
    section("link", "/edit", "Edit", Right::Write),
    section("link", "/trial", "Test a visitor", Right::Read),
    section("link", "/history", "History", Right::Read),
];

#[derive(Template)]
#[template(path = "app/page.html")]
struct Page {
    head: Head,
    section: Section,
    caller: Caller,
    me: Me,
    own_workspaces: Vec<Workspace>,
    other_workspaces: Vec<Workspace>,
    may_create_workspace: bool,
    /// The main domain's host, and the custom domains that the workspace may use.
    main_host: String,
    domains: Vec<DomainView>,
    /// From punycode, for the domains that the caller can see.
    unicode_hosts: BTreeMap<String, String>,
    notices: Vec<Notice>,
    link: Option<LinkView>,
}

impl Page {
    fn may(&self, right: Right) -> bool {
        self.caller.rights.has(right)
    }

    fn offers(&self, section: &Section) -> bool {
        let staff_only = matches!(section.name, "members" | "keys");
        section.needs.is_none_or(|right| self.may(right))
            && !(staff_only && self.caller.workspace == WorkspaceId::ANONYMOUS)
    }

    fn offers_any(&self, sections: &[Section]) -> bool {
        sections.iter().any(|section| self.offers(section))
    }

    fn is_in(&self, section: &Section) -> bool {
        section.name == self.section.name || section.name == "links" && self.link.is_some()
    }

    fn initial(&self) -> String {
        self.me.name.chars().take(1).flat_map(char::to_uppercase).collect()
    }

    /// What the page's script starts from.
    fn context(&self) -> String {
        let (devices, systems, countries) = (Device::ALL, Os::ALL, Country::all().collect::<Vec<_>>());
        let Self { me, link, unicode_hosts, .. } = self;
        serde_json::json!({
            "me": me, "link": link, "devices": devices, "systems": systems, "countries": countries, "unicodeHosts": unicode_hosts,
        })
        .to_string()
    }
}

pub fn routes() -> Router<Arc<Service>> {
    let mut router = Router::new();
    for &section in MENU.iter().flat_map(|(_, sections)| *sections).chain([&ACCOUNT]) {
        let page = async move |State(service): State<Arc<Service>>, request: Parts| {
            or_failure(&service, &request, draw(&service, &request, section, None).await)
        };
        router = router.route(section.path, get(page));
    }
    for tab in LINK_TABS {
        let page =
            async move |State(service): State<Arc<Service>>, Path(id): Path<String>, request: Parts| {
                or_failure(&service, &request, draw(&service, &request, tab, Some(&id)).await)
            };
        router = router.route(&format!("/app/links/{{id}}{}", tab.path), get(page));
    }
    router
}

async fn draw(service: &Service, request: &Parts, section: Section, link: Option<&str>) -> Result<Response> {
    let Some(caller) = signed_in(service, request).await? else {
        let wanted = request.uri.path_and_query().map_or("", |wanted| wanted.as_str());
        let next = format!("?next={}", utf8_percent_encode(wanted, NON_ALPHANUMERIC));
        return Ok(redirect(service, &format!("/app/login{}", if wanted == "/app" { "" } else { &next })));
    };
    let (caller, link) = match link {
        Some(id) => {
            link_at_home(service, request, caller, id).await.map(|(caller, link)| (caller, Some(link)))?
        }
        None => (caller, None),
    };
    let (me, base) = (service.me(&caller).await?, service.config.base_url());
    if me.workspace.is_none() && section.needs.is_some() {
        return Ok(redirect(service, ACCOUNT.path));
    }
    section.needs.iter().try_for_each(|&right| caller.require(right))?;
    let own_workspaces = service.own_workspaces(&caller).await?;
    let (mut other_workspaces, mut notices) = (Vec::new(), Vec::new());
    if caller.is_admin() {
        other_workspaces =
            service.workspaces(&caller, Window { cursor: None, limit: Some(MOST_LISTED) }).await?.items;
        other_workspaces.retain(|other| other.role.is_none());
        notices = notices::find(&base, &request.headers, client(request)?);
    }
    let mut domains = if me.workspace.is_some() { service.domains(&caller)? } else { Vec::new() };
    let hosts = domains.iter().map(|domain| domain.name.as_str()).chain([base.host()]);
    let unicode_hosts = hosts
        .filter(|host| host.contains("xn--"))
        .map(|host| (host.to_owned(), idna::domain_to_unicode(host).0))
        .collect();
    domains.retain(|domain| domain.workspaces.contains(&caller.workspace.0.to_string()));
    let page = Page {
        head: Head::new(service, request),
        may_create_workspace: service.may_create_workspace(&caller, &own_workspaces),
        main_host: base.host().to_owned(),
        section,
        caller,
        me,
        own_workspaces,
        other_workspaces,
        domains,
        unicode_hosts,
        notices,
        link,
    };
    if page.offers(&section) { show(&page) } else { Err(Error::not_found("page in this workspace")) }
}

/// A teammate may pass on the address of a link that is in another of the caller's workspaces.
async fn link_at_home(
    service: &Service,
    request: &Parts,
    caller: Caller,
    id: &str,
) -> Result<(Caller, LinkView)> {
    match service.link(&caller, id).await {
        Err(error) if error.kind == Kind::NotFound => {}
        link => return link.map(|link| (caller, link)),
    }
    let credential = cookie::credential(&request.headers).unwrap_or(Credential::None);
    for workspace in service.own_workspaces(&caller).await? {
        let there = service.authenticate_in(Some(workspace.id), credential, client(request)?.address).await?;
        if let Ok(link) = service.link(&there, id).await {
            return Ok((there, link));
        }
    }
    Err(Error::not_found("link"))
}
