//! A click's dimensions, grouped into five facets. Each facet is one line of tab-separated text.
//!
//! Dimensions that vary together share a facet, so a block has few distinct lines and each is stored once.

use crate::domain::stats::Dimension;

pub const FACETS: usize = 5;

/// The values of [`Dimension::Actor`].
pub const PERSON: &str = "person";
pub const BOT: &str = "bot";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Facet {
    Agent,
    Country,
    Language,
    Referrer,
    Delivery,
}

/// The facet that holds `dimension`, and its place in the line. Both are stored: only ever add to the end.
pub fn locate(dimension: Dimension) -> (Facet, usize) {
    match dimension {
        Dimension::Actor => (Facet::Agent, 0),
        Dimension::Device => (Facet::Agent, 1),
        Dimension::Os => (Facet::Agent, 2),
        Dimension::Browser => (Facet::Agent, 3),
        Dimension::Country => (Facet::Country, 0),
        Dimension::Language => (Facet::Language, 0),
        Dimension::Referrer => (Facet::Referrer, 0),
        Dimension::Served => (Facet::Delivery, 0),
        Dimension::Scan => (Facet::Delivery, 1),
        Dimension::Domain => (Facet::Delivery, 2),
        Dimension::UtmSource => (Facet::Delivery, 3),
        Dimension::UtmMedium => (Facet::Delivery, 4),
        Dimension::UtmCampaign => (Facet::Delivery, 5),
    }
}

/// Reads `dimension` from a line of its facet. Fields missing from the end are empty.
pub fn value_of(line: &str, dimension: Dimension) -> &str {
    line.split(['\t']).nth(locate(dimension).1).unwrap_or_default()
}

pub fn is_person(agent: &str) -> bool {
    agent.starts_with(PERSON)
}
