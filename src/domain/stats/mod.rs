//! What can be asked about clicks, and the answers, as the API spells them.

mod csv;
mod period;
mod query;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::csv::to_csv;
pub use self::period::{Calendar, Interval};
pub use self::query::{ClicksFormat, ClicksQuery, Dimension, Selection, StatsQuery, TopLinksQuery};
use super::Time;

/// The name of whatever can't be told about a visitor.
pub const UNKNOWN: &str = "unknown";
/// The referrer of a visit that named none.
pub const DIRECT: &str = "direct";

/// Every figure but `bots` and `botNames` counts only people. Lists are largest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stats {
    pub clicks: u64,
    /// The part of `clicks` that was imported as a bare total. It has no time and no visitor, so it is in no
    /// other figure, and is left out when there is a range or a filter.
    pub undated_clicks: u64,
    /// Different pairs of address and user agent in each UTC day, summed over the days.
    pub visitors: u64,
    pub bots: u64,
    /// The clicks that came through a QR code.
    pub scans: u64,
    pub interval: Interval,
    pub series: Vec<Point>,
    pub referrers: Vec<Share>,
    pub countries: Vec<Share>,
    pub devices: Vec<Share>,
    pub browsers: Vec<Share>,
    pub systems: Vec<Share>,
    pub languages: Vec<Share>,
    pub utm_sources: Vec<Share>,
    pub utm_mediums: Vec<Share>,
    pub utm_campaigns: Vec<Share>,
    /// What chose the target: `url`, `rules[0]`, `variants[1]` and so on.
    pub served: Vec<Share>,
    pub bot_names: Vec<Share>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Point {
    /// When the period starts.
    pub at: Time,
    pub clicks: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Share {
    pub name: String,
    pub clicks: u64,
}

/// One visit. Nothing in it identifies the visitor.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SingleClick {
    pub at: Time,
    pub link_id: String,
    pub short_url: String,
    pub bot: bool,
    pub referrer: String,
    pub country: String,
    pub device: String,
    /// For a bot, its name.
    pub browser: String,
    pub os: String,
    pub language: String,
    pub utm_source: Option<String>,
    pub utm_medium: Option<String>,
    pub utm_campaign: Option<String>,
    pub served: String,
    pub scan: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TopLink {
    pub id: String,
    pub code: String,
    pub short_url: String,
    pub url: String,
    pub title: Option<String>,
    /// In the period, and passing the filters.
    pub clicks: u64,
}

/// A path that visitors asked for and that no link has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UnknownCode {
    pub domain: String,
    pub code: String,
    /// Exact unless a flood of other unknown codes crowded it out for a while, and then too low.
    pub requests: u64,
    pub last_requested_at: Time,
}
