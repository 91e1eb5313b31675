//! "Where would this visitor go?", answered by the same function that decides real visits.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Service;
use crate::clock;
use crate::domain::caller::{Caller, Right};
use crate::domain::link::Variant;
use crate::domain::routing::{self, Decision, Intent, Route, Visit};
use crate::domain::visitor::{Actor, Agent, Country, Device, Os, Served};
use crate::domain::{Result, Time};

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct TrialVisitor {
    #[param(inline)]
    pub device: Option<Device>,
    #[param(inline)]
    pub os: Option<Os>,
    /// A two-letter ISO code.
    #[param(value_type = Option<String>)]
    pub country: Option<Country>,
    /// As in an `Accept-Language` header.
    pub language: Option<String>,
    /// What follows the code.
    pub path: Option<String>,
    /// The visit's query.
    pub query: Option<String>,
    /// The default is now.
    pub at: Option<Time>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Trial {
    pub outcome: TrialOutcome,
    /// The visitor must first give the password.
    pub asks_password: bool,
    /// The visitor must first press a button.
    pub asks_confirmation: bool,
    /// One place, or for a split one for each variant.
    pub destinations: Vec<Destination>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum TrialOutcome {
    Target,
    Rule,
    Split,
    Fallback,
    NotFound,
    Gone,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Destination {
    pub url: String,
    /// The rule's or variant's place in its list, from 0.
    pub index: Option<u8>,
    /// The part of such visitors that goes here, from 0 to 1.
    pub share: f64,
}

impl Service {
    pub async fn try_link(&self, caller: &Caller, id: &str, visitor: &TrialVisitor) -> Result<Trial> {
        let route = Route::from(&self.find_link(caller, Right::Read, id).await?);
        let (site, now) = (self.resolver.site(), visitor.at.unwrap_or_else(clock::now));
        let (device, os) = (visitor.device.unwrap_or_default(), visitor.os.unwrap_or_default());
        let visit = Visit {
            intent: Intent::Submit { password_checked: true },
            rest: visitor.path.as_deref().unwrap_or_default().trim_start_matches('/'),
            query: visitor.query.as_deref().unwrap_or_default().trim_start_matches('?'),
            agent: Agent { actor: Actor::Person, device, os, browser: "unknown" },
            country: visitor.country,
            accept_language: visitor.language.as_deref().unwrap_or_default(),
            ticket: 0,
        };
        let decide = |visit: Visit| {
            let reachable = visit.rest.is_empty() || route.takes_paths();
            if reachable { routing::decide(&route, &visit, &site, now) } else { Decision::NotFound }
        };
        let only = |url: &str, index| vec![Destination { url: url.to_owned(), index, share: 1.0 }];
        let (outcome, destinations) = match decide(visit) {
            Decision::Redirect(redirect) => match redirect.served {
                Served::Target => (TrialOutcome::Target, only(&redirect.location, None)),
                Served::Rule(at) => (TrialOutcome::Rule, only(&redirect.location, Some(at))),
                Served::Variant(_) => (
                    TrialOutcome::Split,
                    split(&route.terms().variants, |ticket| decide(Visit { ticket, ..visit })),
                ),
            },
            Decision::Fallback(url) => (TrialOutcome::Fallback, only(&url, None)),
            Decision::NotFound => (TrialOutcome::NotFound, Vec::new()),
            _ => (TrialOutcome::Gone, Vec::new()),
        };
        let first = decide(Visit { intent: Intent::Follow, ..visit });
        let (asks_password, asks_confirmation) =
            (first == Decision::AskPassword, first == Decision::AskConfirmation);
        Ok(Trial { outcome, asks_password, asks_confirmation, destinations })
    }
}

/// Tries a ticket from the middle of each variant's share.
fn split<'a>(variants: &[Variant], decide: impl Fn(u64) -> Decision<'a>) -> Vec<Destination> {
    let total: f64 = variants.iter().map(|variant| f64::from(variant.weight)).sum();
    let mut end = 0.0;
    let destination = |(variant, at): (&Variant, u8)| {
        let share = f64::from(variant.weight) / total;
        end += share;
        let Decision::Redirect(redirect) = decide(((end - share / 2.0) * u64::MAX as f64) as u64) else {
            return None;
        };
        Some(Destination { url: redirect.location.into_owned(), index: Some(at), share })
    };
    variants.iter().zip(0..).filter_map(destination).collect()
}
