//! Which of a link's targets a visitor gets: a rule's, a variant's, or its own.

use std::cmp::Reverse;

use url::form_urlencoded;

use super::{Route, Visit};
use crate::domain::Time;
use crate::domain::link::{Conditions, Rule, Variant};
use crate::domain::target::Target;
use crate::domain::visitor::{Served, accepted_languages};

pub fn target<'a>(route: &'a Route, visit: &Visit, now: Time) -> (&'a Target, Served) {
    let terms = route.terms();
    if let Some(at) = rule(&terms.rules, visit, now) {
        (&terms.rules[at].url, Served::Rule(at as u8))
    } else if let Some(at) = variant(&terms.variants, visit.ticket) {
        (&terms.variants[at].url, Served::Variant(at as u8))
    } else {
        (&route.target, Served::Target)
    }
}

/// The first rule that holds. Of the languages that the rules offer, only the visitor's favourite holds.
fn rule(rules: &[Rule], visit: &Visit, now: Time) -> Option<usize> {
    let mut wanted = None;
    let mut for_any_language = None;
    // The best (weight, earliness in the header) so far, and the first rule that offers it.
    let mut favourite = None;
    for (at, rule) in
        rules.iter().enumerate().filter(|(_, rule)| holds_apart_from_language(&rule.when, visit, now))
    {
        let Some(offered) = &rule.when.language else {
            if favourite.is_none() {
                return Some(at);
            }
            for_any_language = for_any_language.or(Some(at));
            continue;
        };
        let wanted =
            wanted.get_or_insert_with(|| accepted_languages(visit.accept_language).collect::<Vec<_>>());
        let fitting = wanted
            .iter()
            .enumerate()
            .filter(|(_, (tag, _))| offered.iter().any(|offered| fits(offered, tag)));
        let liking = fitting.map(|(place, (_, weight))| (*weight, Reverse(place))).max();
        favourite = favourite.max(liking.map(|liking| (liking, Reverse(at))));
    }
    favourite.map(|(_, Reverse(at))| at).into_iter().chain(for_any_language).min()
}

fn holds_apart_from_language(when: &Conditions, visit: &Visit, now: Time) -> bool {
    let in_query = |(key, value): (&String, &String)| {
        form_urlencoded::parse(visit.query.as_bytes()).any(|pair| pair.0 == *key && pair.1 == *value)
    };
    when.device.as_ref().is_none_or(|devices| devices.contains(&visit.agent.device))
        && when.os.as_ref().is_none_or(|systems| systems.contains(&visit.agent.os))
        && when
            .country
            .as_ref()
            .is_none_or(|countries| visit.country.is_some_and(|at| countries.contains(&at)))
        && when.after.is_none_or(|after| now >= after)
        && when.before.is_none_or(|before| now < before)
        && when.query.iter().flatten().all(in_query)
}

/// `de` fits `de` and `de-AT`; `de-AT` does not fit `de`.
fn fits(offered: &str, wanted: &str) -> bool {
    wanted.split_at_checked(offered.len()).is_some_and(|(head, tail)| {
        head.eq_ignore_ascii_case(offered) && (tail.is_empty() || tail.starts_with('-'))
    })
}

/// The ticket is a point on a line that the weights divide, so changing them moves as few visitors as it can.
fn variant(variants: &[Variant], ticket: u64) -> Option<usize> {
    let total: u128 = variants.iter().map(|variant| u128::from(variant.weight)).sum();
    let point = (u128::from(ticket) * total) >> 64;
    let mut end = 0;
    variants.iter().position(|variant| {
        end += u128::from(variant.weight);
        point < end
    })
}
