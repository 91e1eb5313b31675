//! What visits ask of the database. Each answer comes with the log position at which it was true.

use std::sync::Arc;

use super::HOLDING;
use crate::domain::claim::Holding;
use crate::domain::code::Code;
use crate::domain::link::Terms;
use crate::domain::routing::Route;
use crate::domain::target::Target;
use crate::domain::{Result, Slot};
use crate::store::Store;
use crate::store::db::{FromRow, Json, Row, params};
use crate::store::log::Mark;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tier {
    Standby,
    Primary,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SlotKind {
    /// The slot of one code.
    Exact,
    /// The slot that a code's forgiven spellings share.
    Fold,
}

impl SlotKind {
    /// Its column in the `codes` table named `c`.
    fn column(self) -> &'static str {
        match self {
            Self::Exact => "c.slot",
            Self::Fold => "c.fold",
        }
    }

    /// A condition on that column, written so that a partial index applies.
    pub(super) fn is(self, comparison: &str) -> String {
        format!("{0} IS NOT NULL AND {0} {comparison}", self.column())
    }
}

/// The codes that were found, each with its link unless it is a tombstone.
pub struct Lookup {
    pub mark: Mark,
    pub found: Vec<(Holding, Option<Route>)>,
}

struct Found(Option<(Holding, Option<Route>)>);

impl FromRow for Found {
    fn from_row(row: &mut Row) -> Result<Self> {
        let Some(slot) = row.column()? else { return Ok(Self(None)) };
        let (code, fold, workspace, link) = FromRow::from_row(row)?;
        let holding = Holding { slot, code: Code::stored(code), fold, workspace, link };
        let Some(link) = link else { return Ok(Self(Some((holding, None)))) };
        let (creator, target, used_up, terms): (_, _, Option<bool>, Option<Json<Arc<Terms>>>) =
            FromRow::from_row(row)?;
        let (target, used_up, terms) =
            (Target::stored(target), used_up == Some(true), terms.map(|json| json.0));
        Ok(Self(Some((holding, Some(Route::new(link, workspace, creator, target, terms, used_up))))))
    }
}

impl Store {
    pub fn has_standby(&self) -> bool {
        self.standby.is_some()
    }

    /// Takes at least one slot, and none twice.
    pub async fn look_up(&self, kind: SlotKind, tier: Tier, slots: &[Slot]) -> Result<Lookup> {
        let db = self.standby.as_ref().filter(|_| tier == Tier::Standby).unwrap_or(&self.lookups);
        let sql = format!(
            "SELECT i.epoch, i.position, i.token, {HOLDING}, coalesce(c.creator_id, l.creator_id),
                    coalesce(c.target, l.target), l.spent >= l.max_clicks, l.terms
             FROM (SELECT epoch, position, token FROM instance LIMIT 1) i CROSS JOIN [?] AS wanted
             LEFT JOIN codes c ON {} LEFT JOIN links l ON l.id = CASE WHEN c.target IS NULL THEN c.link_id END",
            kind.is("= wanted.value")
        );
        let rows: Vec<(Mark, Found)> = db.read().await?.all(&sql, params![slots]).await?;
        let mark = rows.first().map(|row| row.0).unwrap_or_default();
        Ok(Lookup { mark, found: rows.into_iter().filter_map(|(_, found)| found.0).collect() })
    }

    /// How many slots and fold slots are in use apart from those of generated codes, and their counter.
    pub async fn count_slots(&self) -> Result<(i64, i64)> {
        let sql = "SELECT (SELECT count(*) FROM codes WHERE slot < 0) + (SELECT count(*) FROM codes WHERE slot >= i.next_number)
                          + (SELECT count(*) FROM codes WHERE fold IS NOT NULL), i.next_number FROM instance i";
        self.links.read().await?.one(sql, params![]).await
    }

    /// The slots in use from `from` on, in order.
    pub async fn slots_from(&self, kind: SlotKind, from: Slot, limit: usize) -> Result<Vec<Slot>> {
        let (column, is_later) = (kind.column(), kind.is(">= ?"));
        let sql = format!("SELECT {column} FROM codes c WHERE {is_later} ORDER BY {column} LIMIT {limit}");
        self.links.read().await?.all(&sql, params![from]).await
    }
}
