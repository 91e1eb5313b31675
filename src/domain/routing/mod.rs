//! The one function that decides a visit, from the link, the visitor and the time.

mod choose;
mod location;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::location::{can_lead_to, is_scan};
use super::link::{Status, Terms};
use super::site::Site;
use super::target::Target;
use super::visitor::{Actor, Agent, Country, Served};
use super::{LinkId, Time, UserId, WorkspaceId};

/// As much of a link as a visit needs. The caches hold these, and a clone shares its text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Route {
    pub link: LinkId,
    pub workspace: WorkspaceId,
    pub creator: Option<UserId>,
    pub target: Target,
    pub used_up: bool,
    /// Most links have none, and so stay small.
    pub terms: Option<Arc<Terms>>,
    /// Whether any of its targets has `{path}`, which is too slow to look for at each visit.
    has_placeholder: bool,
}

static NO_TERMS: Terms = Terms::NONE;

impl Route {
    pub fn new(
        link: LinkId,
        workspace: WorkspaceId,
        creator: Option<UserId>,
        target: Target,
        terms: Option<Arc<Terms>>,
        used_up: bool,
    ) -> Self {
        let alternatives = terms.iter().flat_map(|terms| terms.alternatives());
        let has_placeholder = alternatives.chain([&target]).any(location::has_placeholder);
        Self { link, workspace, creator, target, used_up, terms, has_placeholder }
    }

    pub fn terms(&self) -> &Terms {
        self.terms.as_deref().unwrap_or(&NO_TERMS)
    }

    /// Whether the link also answers for the paths under its code.
    pub fn takes_paths(&self) -> bool {
        self.has_placeholder || self.terms().forward_path
    }
}

impl From<&super::link::Link> for Route {
    fn from(link: &super::link::Link) -> Self {
        let (target, terms) = (link.content.target.clone(), Arc::new(link.content.terms.clone()));
        Self::new(link.id, link.workspace, link.creator, target, Some(terms), link.is_used_up())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    /// A GET.
    Follow,
    /// A HEAD, or a browser fetching ahead of its user. It is answered alike, and never counts or spends.
    Peek,
    /// A POST from the password or confirmation page.
    Submit { password_checked: bool },
    /// A GET of `/{code}+`.
    Preview,
}

#[derive(Clone, Copy, Debug)]
pub struct Visit<'a> {
    pub intent: Intent,
    /// What follows the code and its slash, as it was sent.
    pub rest: &'a str,
    /// As it was sent, without the question mark.
    pub query: &'a str,
    pub agent: Agent,
    pub country: Option<Country>,
    pub accept_language: &'a str,
    /// The same number for the same visitor and link, every time. It picks the variant.
    pub ticket: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Decision<'a> {
    Redirect(Redirect<'a>),
    Fallback(Cow<'a, str>),
    NotFound,
    Gone(Status),
    /// The creator is banned, or the target's host is blocked.
    Barred,
    AskPassword,
    AskConfirmation,
    /// Where the link leads, or `None` if that is protected.
    Preview(Option<Cow<'a, str>>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Redirect<'a> {
    pub location: Cow<'a, str>,
    pub status: u16,
    pub cache_seconds: Option<u32>,
    pub served: Served,
    pub counts: bool,
    /// It may be sent only once a click has been taken from the link's limit.
    pub spends: bool,
}

/// The order of precedence is the order of the steps below; `docs/links.md` lists it for users.
pub fn decide<'a>(route: &'a Route, visit: &Visit, site: &Site, now: Time) -> Decision<'a> {
    let terms = route.terms();
    if site.bars(route.creator, &route.target) {
        return Decision::Barred;
    }
    match (terms.status(route.used_up, now), &terms.fallback_url) {
        (Status::Active, _) => {}
        (Status::Scheduled, _) => return Decision::NotFound,
        (_, Some(fallback)) if site.blocks(fallback.as_str()) => return Decision::Barred,
        (_, Some(fallback)) => {
            let Some(location) = location::fallback(fallback, visit) else { return Decision::NotFound };
            return match visit.intent {
                Intent::Preview => gate(terms, visit).unwrap_or(Decision::Preview(Some(location))),
                _ => Decision::Fallback(location),
            };
        }
        (status, None) => return Decision::Gone(status),
    }
    if let Some(stop) = gate(terms, visit) {
        return stop;
    }
    let (target, served) = choose::target(route, visit, now);
    if served != Served::Target && site.blocks(target.as_str()) {
        return Decision::Barred;
    }
    let Some(location) = location::build(target, route, visit) else { return Decision::NotFound };
    if visit.intent == Intent::Preview {
        return Decision::Preview(Some(location));
    }
    // A browser must not keep a redirect past the link's end.
    let seconds_left =
        terms.expires_at.map_or(u32::MAX, |end| ((end.0 - now.0) / 1000).try_into().unwrap_or(u32::MAX));
    // A 307 or 308 passes a POST on, but never one from our own form, which may hold a password.
    let has_form = terms.password_hash.is_some() || terms.max_clicks.is_some() || terms.confirms();
    let submitted = matches!(visit.intent, Intent::Submit { .. }) && (has_form || terms.status_code() < 307);
    Decision::Redirect(Redirect {
        location,
        status: if submitted { 303 } else { terms.status_code() },
        cache_seconds: terms
            .browser_cache_seconds()
            .filter(|_| !submitted)
            .map(|seconds| seconds.min(seconds_left)),
        served,
        counts: visit.intent != Intent::Peek,
        spends: terms.max_clicks.is_some(),
    })
}

/// What stands between this visitor and the target, if anything.
fn gate(terms: &Terms, visit: &Visit) -> Option<Decision<'static>> {
    let (locked, limited) = (terms.password_hash.is_some(), terms.max_clicks.is_some());
    let actor = visit.agent.actor;
    let confirm_first = match visit.intent {
        Intent::Preview => return (locked || limited || terms.confirms()).then_some(Decision::Preview(None)),
        Intent::Submit { password_checked: false } | Intent::Follow | Intent::Peek if locked => {
            return Some(Decision::AskPassword);
        }
        // A script that posts the form does so on purpose; a crawler does not.
        Intent::Submit { .. } => limited && actor == Actor::Crawler,
        Intent::Follow => terms.confirms() || limited && actor != Actor::Person,
        Intent::Peek => terms.confirms() || limited,
    };
    confirm_first.then_some(Decision::AskConfirmation)
}
