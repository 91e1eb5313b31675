//! Which links a list is about, as conditions on their rows, on their zones and on the search index.

use crate::domain::link::Status;
use crate::domain::search::{Label, Query};
use crate::domain::{DomainId, Slot, Time, WorkspaceId};

/// A link is listed if it meets every condition that is set.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub workspace: WorkspaceId,
    /// The time at which statuses are judged.
    pub now: Time,
    pub query: Option<Query>,
    /// The link has a code in one of these slots.
    pub slots: Option<Vec<Slot>>,
    pub tag: Option<String>,
    pub status: Option<Status>,
    pub domain: Option<DomainId>,
    pub created_before: Option<Time>,
    pub expired_before: Option<Time>,
}

pub const NOT_USED_UP: &str = "(l.max_clicks IS NULL OR l.spent < l.max_clicks)";

pub fn unexpired(now: Time) -> String {
    format!("(l.expires_at IS NULL OR l.expires_at > {})", now.0)
}

/// Each condition that is set, after an `AND`.
pub fn and_all(conditions: impl IntoIterator<Item = Option<String>>) -> String {
    conditions.into_iter().flatten().flat_map(|condition| [" AND ".to_owned(), condition]).collect()
}

impl Filter {
    /// The conditions on the `links` row itself. Numbers are written in, so that partial indexes apply.
    pub(super) fn on_links(&self) -> String {
        let now = self.now.0;
        let (enabled, unexpired) = ("l.disabled = 0", unexpired(self.now));
        let working = format!("{enabled} AND {unexpired} AND {NOT_USED_UP}");
        and_all([
            self.needs_terms().then(|| "l.terms IS NOT NULL".to_owned()),
            self.status.map(|status| match status {
                Status::Disabled => "l.disabled = 1".to_owned(),
                Status::Expired => format!("{enabled} AND l.expires_at <= {now}"),
                Status::Exhausted => format!("{enabled} AND {unexpired} AND l.spent >= l.max_clicks"),
                Status::Scheduled => format!("{working} AND l.starts_at > {now}"),
                Status::Active => format!("{working} AND (l.starts_at IS NULL OR l.starts_at <= {now})"),
            }),
            self.domain.map(|domain| format!("l.domain_id = {}", domain.0)),
            self.on_custom_domain().then(|| "l.domain_id <> 0".to_owned()),
            self.created_before.map(|time| format!("l.created_at < {}", time.0)),
            self.ended_by().map(|time| format!("l.expires_at <= {time}")),
        ])
    }

    /// What holds of every zone's summary that has a matching link. Empty if that rules none out.
    pub(super) fn on_zones(&self) -> String {
        let now = self.now.0;
        and_all([
            self.status.map(|status| match status {
                Status::Disabled => "any_disabled = 1".to_owned(),
                Status::Expired => format!("first_end <= {now}"),
                Status::Exhausted => "any_used_up = 1".to_owned(),
                Status::Scheduled => format!("last_start > {now}"),
                Status::Active => format!("works_until > {now}"),
            }),
            self.domain.map(|domain| format!("{} BETWEEN least_domain AND greatest_domain", domain.0)),
            self.ended_by().map(|time| format!("first_end <= {time}")),
        ])
    }

    /// Labels that every matching link has.
    pub(super) fn labels(&self) -> impl Iterator<Item = Label<'_>> {
        let (tag, domain) = (self.tag.as_deref().map(Label::Tag), self.domain.and_then(Label::of_domain));
        [tag, domain, self.needs_terms().then_some(Label::HasTerms)].into_iter().flatten()
    }

    /// A time in the future must not match links that still work.
    fn ended_by(&self) -> Option<i64> {
        self.expired_before.map(|time| self.now.0.min(time.0 - 1))
    }

    pub(super) fn needs_terms(&self) -> bool {
        self.expired_before.is_some() || self.status.is_some_and(|status| status != Status::Active)
    }

    pub(super) fn on_custom_domain(&self) -> bool {
        self.domain.is_some_and(|domain| domain != DomainId::MAIN)
    }
}
