//! Answering a visit: find the link, decide, spend a click if it is limited, and record it.

use std::borrow::Cow;
use std::net::IpAddr;

use percent_encoding::percent_decode_str;

use super::Service;
use super::password::Line;
use crate::clicks::{Click, Profile};
use crate::clock;
use crate::domain::link::Status;
use crate::domain::routing::{self, Decision, Intent, Redirect, Route, Visit};
use crate::domain::secret::Purpose;
use crate::domain::site::Site;
use crate::domain::visitor::Actor;
use crate::domain::{DomainId, Result, Time, code};
use crate::resolve::Found;

/// A request for a short URL.
#[derive(Clone, Copy)]
pub struct Arrival<'a> {
    pub domain: DomainId,
    /// As it was sent, without the base path and the leading slash.
    pub path: &'a str,
    pub query: &'a str,
    pub intent: Intent,
    pub address: IpAddr,
    pub user_agent: &'a [u8],
    pub referer: &'a [u8],
    pub accept_language: &'a [u8],
    /// The country that a trusted proxy named.
    pub country: Option<&'a [u8]>,
}

pub enum Reply {
    Redirect { location: String, status: u16, cache_seconds: Option<u32> },
    NotFound,
    Gone(Status),
    Barred,
    AskPassword { was_wrong: bool },
    AskConfirmation,
    Preview(Option<String>),
}

impl Reply {
    pub fn found(location: impl Into<String>) -> Self {
        Self::Redirect { location: location.into(), status: 302, cache_seconds: None }
    }
}

impl Service {
    pub fn admit_visitor(&self, address: IpAddr) -> Result<()> {
        if self.limits.visit.is_on() {
            self.limits.visit.take_here(self.client_key(address), 1)
        } else {
            Ok(())
        }
    }

    /// Answers at once if that needs no waiting, as nearly every visit does.
    pub fn visit_from_memory(&self, arrival: &Arrival, site: &Site) -> Option<Reply> {
        let now = clock::now();
        let link = self.resolver.cached(arrival.domain, &decode(arrival.path), now)?;
        let (decision, profile) = self.decide(&link.route, arrival, "", site, now);
        let spends = matches!(decision, Decision::Redirect(Redirect { spends: true, .. }));
        (!spends).then(|| self.carry_out(decision, &link.route, arrival, profile, now))
    }

    pub async fn visit(&self, mut arrival: Arrival<'_>, password: &str) -> Result<Reply> {
        let (path, domain) = (decode(arrival.path), arrival.domain);
        let mut found = None;
        if let Some(code) =
            path.strip_suffix('+').filter(|_| matches!(arrival.intent, Intent::Follow | Intent::Peek))
        {
            // After a forwarded path, a plus is part of that path.
            found = self
                .resolver
                .find(domain, code, clock::now())
                .await?
                .filter(|found| found.segments.is_none());
            arrival.intent = if found.is_some() { Intent::Preview } else { arrival.intent };
        }
        if found.is_none() {
            found = self.resolver.find(domain, &path, clock::now()).await?;
        }
        let Some(found) = found else {
            self.clicks.record_unknown(clock::now(), domain, &path);
            return Ok(Reply::NotFound);
        };
        // Boxed, so that the many visits that only wait for a 404 hold little memory.
        Box::pin(self.visit_link(&found, arrival, password)).await
    }

    async fn visit_link(&self, found: &Found, mut arrival: Arrival<'_>, password: &str) -> Result<Reply> {
        let (route, site) = (&found.link.route, self.resolver.site());
        let rest = found.segments.map_or("", |segments| after_segments(arrival.path, segments));
        let decide = |arrival: &Arrival| self.decide(route, arrival, rest, &site, clock::now());

        let (mut decision, profile) = decide(&arrival);
        if decision == Decision::AskPassword && matches!(arrival.intent, Intent::Submit { .. }) {
            if password.is_empty() || !Box::pin(self.check_password(route, arrival.address, password)).await?
            {
                return Ok(Reply::AskPassword { was_wrong: true });
            }
            arrival.intent = Intent::Submit { password_checked: true };
            decision = decide(&arrival).0;
        }
        if matches!(decision, Decision::Redirect(Redirect { spends: true, .. }))
            && !Box::pin(self.spend(route)).await?
        {
            let mut used_up = route.clone();
            used_up.used_up = true;
            let (decision, _) = self.decide(&used_up, &arrival, rest, &site, clock::now());
            return Ok(self.carry_out(decision, route, &arrival, profile, clock::now()));
        }
        Ok(self.carry_out(decision, route, &arrival, profile, clock::now()))
    }

    fn decide<'a>(
        &self,
        route: &'a Route,
        arrival: &Arrival,
        rest: &str,
        site: &Site,
        now: Time,
    ) -> (Decision<'a>, Profile) {
        let profile = self.clicks.profile(arrival.user_agent, arrival.address, arrival.country);
        let terms = route.terms();
        // The key never changes, so a visitor keeps their variant without a cookie.
        let ticket = || {
            self.secret().hash(
                Purpose::Variant,
                self.client_key(arrival.address) as i64 ^ route.link.0,
                arrival.user_agent,
            )
        };
        let visit = Visit {
            intent: arrival.intent,
            rest,
            query: arrival.query,
            agent: profile.agent,
            country: profile.country,
            accept_language: if terms.rules.is_empty() {
                ""
            } else {
                arrival.accept_language.utf8_chunks().next().map_or("", |chunk| chunk.valid())
            },
            ticket: if terms.variants.is_empty() { 0 } else { ticket() },
        };
        (routing::decide(route, &visit, site, now), profile)
    }

    fn carry_out(
        &self,
        decision: Decision,
        route: &Route,
        arrival: &Arrival,
        mut profile: Profile,
        now: Time,
    ) -> Reply {
        let Redirect { location, status, cache_seconds, served, counts, spends } = match decision {
            Decision::Redirect(redirect) => redirect,
            Decision::Fallback(location) => return Reply::found(location),
            Decision::NotFound => return Reply::NotFound,
            Decision::Gone(status) => return Reply::Gone(status),
            Decision::Barred => return Reply::Barred,
            Decision::AskPassword => return Reply::AskPassword { was_wrong: false },
            Decision::AskConfirmation => return Reply::AskConfirmation,
            Decision::Preview(location) => return Reply::Preview(location.map(Cow::into_owned)),
        };
        if spends {
            // Whatever took one of a link's clicks shows among them.
            profile.agent.actor = Actor::Person;
        }
        if counts {
            self.clicks.record(Click {
                at: now,
                link: route.link,
                workspace: route.workspace,
                domain: arrival.domain,
                address: arrival.address,
                profile,
                referer: arrival.referer,
                accept_language: arrival.accept_language,
                location: &location,
                served,
                scan: routing::is_scan(arrival.query),
            });
        }
        Reply::Redirect { location: location.into_owned(), status, cache_seconds }
    }

    async fn check_password(&self, route: &Route, address: IpAddr, password: &str) -> Result<bool> {
        let link = self.secret().hash(Purpose::Client, route.link.0, b"link");
        let counts =
            [(&self.limits.guess, self.client_key(address) ^ link), (&self.limits.guess_by_all, link)];
        self.passwords
            .attempt(password, route.terms().password_hash.as_deref(), Line::Visitors, &counts)
            .await
    }

    async fn spend(&self, route: &Route) -> Result<bool> {
        self.resolver.ensure_current().await?;
        let mut write = self.store.write().await?;
        let spent = write.spend(route.link).await?;
        self.commit(write).await.map(|()| spent)
    }
}

fn decode(path: &str) -> Cow<'_, str> {
    if path.bytes().all(|byte| byte.is_ascii() && byte != b'%') {
        return path.into();
    }
    code::nfc(&percent_decode_str(path).decode_utf8_lossy()).into_owned().into()
}

/// What follows the first `count` segments of a path that is still encoded, slashes perhaps too.
fn after_segments(path: &str, count: usize) -> &str {
    let ends = path.match_indices(['/', '%']).filter_map(|(at, mark)| match mark {
        "/" => Some(at + 1),
        _ => path.get(at..at + 3)?.eq_ignore_ascii_case("%2f").then_some(at + 3),
    });
    ends.take(count).last().map_or("", |end| &path[end..])
}
