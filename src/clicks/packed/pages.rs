//! Sorts clicks into segments, one for each workspace and UTC day, and cuts those into pages by link.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::{Batch, Block, Row};
use crate::domain::{LinkId, Time, WorkspaceId};
use crate::store::clicks::{PageInfo, Stage};

pub const DAY: i64 = 86_400_000;
/// Every time zone in use starts its hours on one of these.
pub const QUARTER_HOUR: i64 = 900_000;
pub const ALL_DAYS: RangeInclusive<i64> = i64::MIN..=i64::MAX;
pub const ALL_LINKS: RangeInclusive<LinkId> = LinkId(0)..=LinkId(i64::MAX);

/// Links share a page up to about this size. A quiet link's statistics read one such page for each day.
const SHARED_ROWS: usize = 2048;
/// A link with this many clicks gets pages of its own, so that neither it nor its neighbours read the other.
const OWN_ROWS: usize = 1024;
const MOST_ROWS: usize = 8192;
/// A sort key is a link above the place of its row.
const PLACE_BITS: u32 = 24;

pub fn day_of(time: Time) -> i64 {
    time.0.div_euclid(DAY)
}

/// Splits blocks or pages into runs that each end as soon as they hold `enough` rows.
pub fn portions<T>(items: &[T], enough: usize, rows: impl Fn(&T) -> usize) -> Vec<&[T]> {
    let mut held = 0;
    let is_last = |item: &T| {
        held = if held >= enough { rows(item) } else { held + rows(item) };
        held >= enough
    };
    items.split_inclusive(is_last).collect()
}

/// Numbers the pages from `next_id`. `stage` is given each segment's day and size.
pub fn paginate(
    batch: &Batch,
    next_id: &mut i64,
    stage: impl Fn(i64, usize) -> Stage,
) -> Vec<(PageInfo, Vec<u8>)> {
    let mut segments = BTreeMap::<(WorkspaceId, i64), Vec<u64>>::new();
    for (place, row) in (0..).zip(&batch.rows) {
        segments
            .entry((row.workspace, day_of(row.at)))
            .or_default()
            .push((row.link.0 as u64) << PLACE_BITS | place);
    }
    let mut pages = Vec::new();
    let mut rows: Vec<Row> = Vec::new();
    for ((workspace, day), mut keys) in segments {
        keys.sort_unstable();
        let (segment, stage) = (*next_id, stage(day, keys.len()));
        for keys in cut(&keys) {
            rows.clear();
            rows.extend(keys.iter().map(|key| batch.rows[(key % (1 << PLACE_BITS)) as usize]));
            let times = rows.iter().map(|row| row.at);
            let info = PageInfo {
                id: *next_id,
                workspace,
                day,
                segment,
                stage,
                first_link: rows[0].link,
                last_link: rows[rows.len() - 1].link,
                first_at: times.clone().min().unwrap_or_default(),
                last_at: times.max().unwrap_or_default(),
                rows: rows.len(),
            };
            pages.push((info, Block::pack(batch, &rows)));
            *next_id += 1;
        }
    }
    pages
}

fn cut(keys: &[u64]) -> impl Iterator<Item = &[u64]> {
    let mut pieces = Vec::new();
    let (mut start, mut end) = (0, 0);
    for run in keys.chunk_by(|a, b| a >> PLACE_BITS == b >> PLACE_BITS) {
        let is_own = run.len() >= OWN_ROWS;
        if is_own {
            pieces.push(&keys[start..end]);
            start = end;
        }
        end += run.len();
        if is_own || end - start >= SHARED_ROWS {
            pieces.push(&keys[start..end]);
            start = end;
        }
    }
    pieces.push(&keys[start..]);
    pieces.into_iter().flat_map(|piece| piece.chunks(MOST_ROWS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_popular_link_has_pages_to_itself() {
        let mut batch = Batch::default();
        let facets = batch.intern([""; 5]);
        let links = (1..=3000).chain([100; 9000]);
        batch.rows.extend(links.map(|link| Row { link: LinkId(link), weight: 1, facets, ..Row::default() }));
        let pages = paginate(&batch, &mut 1, |_, _| Stage::Open);
        let shapes: Vec<_> =
            pages.iter().map(|(page, _)| (page.first_link.0, page.last_link.0, page.rows)).collect();
        assert_eq!(
            shapes,
            [(1, 99, 99), (100, 100, 8192), (100, 100, 809), (101, 2148, 2048), (2149, 3000, 852)]
        );
    }
}
