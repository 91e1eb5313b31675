//! Picks the rows of a page that a query asks for, a column at a time.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use super::Scope;
use crate::clicks::packed::{ALL_LINKS, Block, Cutoffs, Facet, day_of, is_person, locate, value_of};
use crate::domain::code::fold_case;
use crate::domain::stats::{Dimension, Selection};
use crate::domain::{LinkId, Time};
use crate::store::clicks::PageInfo;

pub struct Sieve {
    pub scope: Scope,
    pub pending: Arc<Cutoffs>,
    times: Range<Time>,
    /// With their case folded.
    filters: Vec<(Dimension, String)>,
}

/// The places of the rows that passed.
#[derive(Default)]
pub struct Picked {
    pub people: Vec<usize>,
    pub bots: Vec<usize>,
}

impl Sieve {
    pub fn new(scope: Scope, selection: &Selection, pending: Cutoffs) -> Self {
        let times = selection.from.unwrap_or(Time(i64::MIN))..selection.to.unwrap_or(Time(i64::MAX));
        let filters =
            selection.filters.iter().map(|(dimension, value)| (*dimension, fold_case(value).into()));
        Self { scope, pending: Arc::new(pending), times, filters: filters.collect() }
    }

    pub fn days(&self) -> RangeInclusive<i64> {
        day_of(self.times.start)..=day_of(self.times.end)
    }

    pub fn links(&self) -> RangeInclusive<LinkId> {
        let Some(links) = &self.scope.links else { return ALL_LINKS };
        links.first().copied().unwrap_or_default()..=links.last().copied().unwrap_or_default()
    }

    /// Whether the page is worth loading.
    pub fn may_match(&self, page: &PageInfo) -> bool {
        page.last_at >= self.times.start
            && page.first_at < self.times.end
            && self.links_on(page).is_none_or(|links| !links.is_empty())
    }

    fn links_on(&self, page: &PageInfo) -> Option<&[LinkId]> {
        let links = self.scope.links.as_deref()?;
        let links = &links[links.partition_point(|&link| link < page.first_link)..];
        Some(&links[..links.partition_point(|&link| link <= page.last_link)])
    }

    pub fn pick(&self, page: &PageInfo, block: &Block, picked: &mut Picked) {
        let Picked { people: rows, bots } = picked;
        rows.clear();
        rows.extend(0..block.rows);
        if let Some(mut links) = self.links_on(page).filter(|_| page.first_link != page.last_link) {
            // The rows and the links are both in order.
            keep(rows, |row| {
                let link = block.link(row);
                while links.first().is_some_and(|&next| next < link) {
                    links = &links[1..];
                }
                links.first() == Some(&link)
            });
        }
        for (dimension, wanted) in &self.filters {
            let column = block.facet(locate(*dimension).0);
            let passes = column.test(|line| folds_to(value_of(line, *dimension), wanted));
            keep(rows, |row| passes[column.get(row)]);
        }
        if !self.times.contains(&page.first_at) || !self.times.contains(&page.last_at) {
            keep(rows, |row| self.times.contains(&block.at(row)));
        }
        if self.pending.touches(page.first_link, page.last_link) {
            keep(rows, |row| !self.pending.erases(block.link(row), block.at(row)));
        }

        let agents = block.facet(Facet::Agent);
        let are_people = agents.test(is_person);
        bots.clone_from(rows);
        keep(bots, |row| !are_people[agents.get(row)]);
        if !bots.is_empty() {
            keep(rows, |row| are_people[agents.get(row)]);
        }
    }
}

fn folds_to(value: &str, folded: &str) -> bool {
    if value.is_ascii() { value.eq_ignore_ascii_case(folded) } else { fold_case(value) == folded }
}

/// `Vec::retain` without its branch, which a filter that passes half the rows mispredicts half the time.
#[inline]
fn keep(rows: &mut Vec<usize>, mut passes: impl FnMut(usize) -> bool) {
    let mut kept = 0;
    for at in 0..rows.len() {
        let row = rows[at];
        rows[kept] = row;
        kept += usize::from(passes(row));
    }
    rows.truncate(kept);
}
