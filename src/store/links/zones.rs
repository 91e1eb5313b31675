//! Summaries of runs of a workspace's links, by which a list passes over those that it has no use for.
//!
//! A zone ends at the sort key in its row and begins after the zone before. The newest links are in a zone that
//! has no row. A write voids the summaries that it touches, and a zone without one is simply read.

use std::fmt::Display;

use super::filter::NOT_USED_UP;
use super::key_spans;
use crate::domain::link::Link;
use crate::domain::{LinkId, Result, WorkspaceId};
use crate::store::db::{Engine, params};
use crate::store::{Store, Write};

/// What links `l` can be sorted by besides their age. A zone keeps the `least_` and `greatest_` of each.
#[derive(Clone, Copy)]
pub struct Text {
    pub name: &'static str,
    pub value: &'static str,
}

impl Text {
    pub const CODE: Self = Self { name: "code", value: "lower(l.code)" };
    pub const TARGET: Self = Self { name: "target", value: "l.target" };
    pub const TITLE: Self = Self { name: "title", value: "lower(coalesce(l.title, ''))" };
}

/// True of one id in 512, spread evenly whichever share of the ids a workspace has.
fn ends_a_zone(link: LinkId) -> bool {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    (link.0 as u64).wrapping_mul(GOLDEN_RATIO) < u64::MAX / 512
}

/// The condition that `key` lies in the zone `z`, which may be any row with a `last_key`.
fn within(workspace: impl Display, key: &str) -> String {
    format!(
        "{key} <= z.last_key AND {key} > coalesce(
            (SELECT max(p.last_key) FROM link_zones p WHERE p.workspace_id = {workspace} AND p.last_key < z.last_key), -1)"
    )
}

/// A `FROM` clause that goes through `zones`, a table `z`, and finds the links `l` of `from` in each by their `key`.
pub fn through(engine: Engine, workspace: WorkspaceId, zones: &str, from: &str, key: &str) -> String {
    let from = format!("{from} AND {}", within(workspace.0, key));
    match engine {
        Engine::Sqlite => format!("{zones} CROSS JOIN {from}"),
        // Otherwise, until it has analysed an import, the planner may try every link against each zone.
        Engine::Postgres => format!("{zones} CROSS JOIN LATERAL (SELECT l.* FROM {from} OFFSET 0) l"),
    }
}

/// A table `z` of the zones that `chosen` selects from `summarised`, and of all that have no summary.
pub fn with_unknown(workspace: WorkspaceId, chosen: &str) -> String {
    format!(
        "(SELECT last_key FROM (SELECT last_key FROM {} {chosen}) chosen
          UNION ALL SELECT last_key FROM link_zones WHERE workspace_id = {} AND links IS NULL
          UNION ALL SELECT {}) z",
        summarised(workspace),
        workspace.0,
        i64::MAX
    )
}

/// A `FROM` clause that more conditions can follow.
pub fn summarised(workspace: WorkspaceId) -> String {
    format!("link_zones WHERE workspace_id = {} AND links > 0", workspace.0)
}

impl Store {
    /// Makes some of the summaries that are missing.
    pub async fn summarise_some(&self) -> Result<()> {
        let never = i64::MAX;
        let mut columns = "links, first_made, last_made, least_domain, greatest_domain, any_disabled,
                           any_used_up, last_start, first_end, last_end, works_until"
            .to_owned();
        let mut values = format!(
            "count(*), min(l.created_at), max(l.created_at), min(l.domain_id), max(l.domain_id), max(l.disabled),
             max(CASE WHEN {NOT_USED_UP} THEN 0 ELSE 1 END), max(l.starts_at),
             min(coalesce(l.expires_at, {never})), max(coalesce(l.expires_at, {never})),
             max(CASE WHEN l.disabled = 0 AND {NOT_USED_UP} THEN coalesce(l.expires_at, {never}) END)"
        );
        for Text { name, value } in [Text::CODE, Text::TARGET, Text::TITLE] {
            columns += &format!(", least_{name}, greatest_{name}");
            values += &format!(", min({value}), max({value})");
        }
        let sql = format!(
            "UPDATE link_zones AS z SET ({columns}) =
                (SELECT {values} FROM links l WHERE l.workspace_id = z.workspace_id AND {})
             WHERE (workspace_id, last_key) IN (SELECT workspace_id, last_key FROM link_zones WHERE links IS NULL LIMIT 16)",
            within("z.workspace_id", "l.sort_key")
        );
        let mut write = self.write().await?;
        write.tx.execute(&sql, params![]).await?;
        write.commit().await.map(drop)
    }
}

impl Write {
    pub(super) async fn add_to_zones(&mut self, links: &[&Link]) -> Result<()> {
        // Only an import, or a clock that is behind, makes a link that is not the newest.
        let newest = self.newest_key;
        self.void_zones(links.iter().copied().filter(|link| link.sort_key() < newest)).await?;
        self.newest_key = links.iter().map(|link| link.sort_key()).fold(newest, i64::max);
        let ends = links.iter().filter(|link| ends_a_zone(link.id));
        let rows = ends.map(|link| params![link.workspace, link.sort_key()]).collect();
        self.tx.insert("link_zones (workspace_id, last_key)", "", rows).await.map(drop)
    }

    /// Voids the zones from each workspace's oldest of these links to its newest.
    pub(super) async fn void_zones(&mut self, links: impl IntoIterator<Item = &Link>) -> Result<()> {
        let sql = "UPDATE link_zones SET links = NULL WHERE workspace_id = ? AND links IS NOT NULL AND last_key BETWEEN ?
                   AND coalesce((SELECT min(last_key) FROM link_zones WHERE workspace_id = ? AND last_key >= ?), ?)";
        for (workspace, (first, last)) in key_spans(links, |link| link.workspace) {
            self.tx.execute(sql, params![workspace, first, workspace, last, last]).await?;
        }
        Ok(())
    }
}
