//! Totals, a series and a breakdown by every dimension, in one pass over the pages.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::Scope;
use super::breakdown::Breakdown;
use super::scan::Reader;
use super::sieve::Picked;
use crate::clicks::packed::{Block, DAY, FACETS, Facet, QUARTER_HOUR, Row, locate, value_of};
use crate::clicks::{Clicks, compute};
use crate::domain::stats::{Dimension, Interval, Point, Selection, Stats};
use crate::domain::{Result, Time};
use crate::store::clicks::{PageInfo, Stage};

const QUARTERS: usize = (DAY / QUARTER_HOUR) as usize;
/// A day with more clicks is read again for each further slice of the visitors' hashes, so that counting them
/// stays exact in bounded memory.
const VISITORS_AT_ONCE: usize = 1_750_000;

/// The dimensions that people's clicks are broken down by.
const LISTED: [Dimension; 10] = {
    use Dimension::*;
    [Referrer, Country, Device, Browser, Os, Language, UtmSource, UtmMedium, UtmCampaign, Served]
};

impl Clicks {
    /// Without a range, the series runs from `since` to `now`. Each list has at most `limit` entries.
    pub async fn statistics(
        &self,
        scope: &Scope,
        selection: &Selection,
        interval: Option<Interval>,
        (since, now): (Time, Time),
        limit: usize,
    ) -> Result<Stats> {
        let (from, to) = selection.span(since, now);
        let interval = Interval::choose(interval, from, to)?;
        let (mut scan, mut pages) = self.scan(scope, selection).await?;
        pages.sort_unstable_by_key(|page| page.day);
        let days = || pages.chunk_by(|a, b| a.day == b.day);
        let slices = |pages: &[PageInfo]| {
            let singles = pages.iter().filter(|page| page.stage != Stage::Summary);
            singles.map(|page| page.rows).sum::<usize>().div_ceil(VISITORS_AT_ONCE).max(1) as u64
        };
        let visitors = Visitors {
            of_whole_workspace: scope.links.is_none(),
            slices: days().map(|pages| (pages[0].day, slices(pages))).collect(),
            ..Visitors::default()
        };

        let mut tally = scan.feed(&pages, Tally::new(visitors)).await?;
        for pages in days().collect::<Vec<_>>() {
            for slice in 1..slices(pages) {
                tally.visitors.slice = slice;
                tally.visitors = scan.feed(pages, tally.visitors).await?;
            }
        }
        drop(scan);
        let selection = selection.clone();
        compute(move || {
            let totals = tally.totals();
            // Another node's clock may put a click just outside a range that was only a default.
            let from =
                totals.first().filter(|_| selection.from.is_none()).map_or(from, |first| from.min(first.at));
            let to = totals
                .last()
                .filter(|_| selection.end().is_none())
                .map_or(to, |last| to.max(Time(last.at.0 + 1)));
            let series = selection.calendar.series(interval, from, to, &totals);
            Ok(Stats { interval, series, ..tally.finish(limit) })
        })
        .await
    }
}

struct Tally {
    by_quarter: BTreeMap<i64, [u64; QUARTERS]>,
    people: [Breakdown; FACETS],
    bot_names: Breakdown,
    bots: u64,
    scans: u64,
    visitors: Visitors,
}

impl Reader for Tally {
    fn read(&mut self, page: &PageInfo, block: &Block, picked: &Picked) {
        by_line(block, Facet::Agent as usize, &picked.bots, |line, clicks| {
            self.bot_names.add(line, clicks);
            self.bots += clicks;
        });
        if picked.people.is_empty() {
            return;
        }
        for (facet, lines) in self.people.iter_mut().enumerate() {
            by_line(block, facet, &picked.people, |line, clicks| {
                lines.add(line, clicks);
                if facet == Facet::Delivery as usize && value_of(line, Dimension::Scan) == "true" {
                    self.scans += clicks;
                }
            });
        }
        let quarters = self.by_quarter.entry(page.day).or_insert([0; QUARTERS]);
        for &row in &picked.people {
            let into_day = block.at(row).0.wrapping_sub(page.day * DAY) as u32;
            quarters[((into_day / QUARTER_HOUR as u32) as usize).min(QUARTERS - 1)] += block.weight(row);
        }
        self.visitors.read(page, block, picked);
    }
}

/// Counts by place in the page's dictionary first, so that text is looked up once a page and not once a click.
fn by_line(block: &Block, facet: usize, rows: &[usize], mut add: impl FnMut(&str, u64)) {
    if rows.is_empty() {
        return;
    }
    let column = block.facets[facet];
    let mut clicks = vec![0; column.places()];
    for &row in rows {
        clicks[column.get(row)] += block.weight(row);
    }
    for (place, clicks) in clicks.into_iter().enumerate().filter(|&(_, clicks)| clicks > 0) {
        add(column.line(place), clicks);
    }
}

impl Tally {
    fn new(visitors: Visitors) -> Self {
        let people = std::array::from_fn(|facet| {
            Breakdown::by(LISTED.into_iter().filter(|&dimension| locate(dimension).0 as usize == facet))
        });
        let bot_names = Breakdown::by([Dimension::Browser]);
        Self { by_quarter: BTreeMap::new(), people, bot_names, bots: 0, scans: 0, visitors }
    }

    /// The quarters of an hour that have clicks, in order.
    fn totals(&self) -> Vec<Point> {
        let points = self.by_quarter.iter().flat_map(|(day, quarters)| {
            (0..)
                .zip(quarters)
                .map(move |(quarter, &clicks)| Point { at: Time(day * DAY + quarter * QUARTER_HOUR), clicks })
        });
        points.filter(|point| point.clicks > 0).collect()
    }

    fn finish(mut self, limit: usize) -> Stats {
        let mut by = |dimension| self.people[locate(dimension).0 as usize].shares(dimension, limit);
        Stats {
            clicks: self.by_quarter.values().flatten().sum(),
            visitors: self.visitors.total,
            bots: self.bots,
            scans: self.scans,
            referrers: by(Dimension::Referrer),
            countries: by(Dimension::Country),
            devices: by(Dimension::Device),
            browsers: by(Dimension::Browser),
            systems: by(Dimension::Os),
            languages: by(Dimension::Language),
            utm_sources: by(Dimension::UtmSource),
            utm_mediums: by(Dimension::UtmMedium),
            utm_campaigns: by(Dimension::UtmCampaign),
            served: by(Dimension::Served),
            bot_names: self.bot_names.shares(Dimension::Browser, limit),
            ..Stats::default()
        }
    }
}

/// Hashes differ from day to day, so only one day's are held at a time.
#[derive(Default)]
struct Visitors {
    total: u64,
    of_whole_workspace: bool,
    /// For each day, into how many slices its hashes are cut; and the slice being counted.
    slices: HashMap<i64, u64>,
    slice: u64,
    seen: HashSet<u64>,
    seen_in: (i64, u64),
}

impl Reader for Visitors {
    fn read(&mut self, page: &PageInfo, block: &Block, picked: &Picked) {
        let values = picked.people.iter().map(|&row| block.visitor(row));
        if page.stage == Stage::Summary {
            let firsts = values.map(Row::split_firsts).filter(|_| self.slice == 0);
            let new = firsts
                .map(|(to_link, to_workspace)| if self.of_whole_workspace { to_workspace } else { to_link });
            self.total += new.sum::<u64>();
            return;
        }
        if std::mem::replace(&mut self.seen_in, (page.day, self.slice)) != self.seen_in {
            self.seen.clear();
        }
        let (slices, before) = (self.slices[&page.day], self.seen.len());
        for hash in values.filter(|hash| ((hash >> 16) * slices) >> (Row::VISITOR_BITS - 16) == self.slice) {
            self.seen.insert(hash);
        }
        self.total += (self.seen.len() - before) as u64;
    }
}
