//! Single clicks, newest first, reading only as far back as one page of the list needs.

use std::cmp::Reverse;
use std::fmt;
use std::str::FromStr;

use super::scan::Reader;
use super::sieve::Picked;
use super::{ROWS_AT_ONCE, Scope};
use crate::clicks::packed::{Batch, Block, FACETS, is_person, locate, portions, value_of};
use crate::clicks::{Clicks, compute};
use crate::domain::page::bad_cursor;
use crate::domain::stats::{Dimension, Selection, SingleClick};
use crate::domain::{Error, LinkId, Result, Time};
use crate::store::clicks::{PageInfo, Stage};

/// A place in the list: after the first `passed` clicks of the instant `at`. Clicks have no ids, but those of
/// one instant are ordered by all that is shown of them, wherever they are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    at: Time,
    passed: usize,
}

pub struct Single {
    pub link: LinkId,
    /// Without `link_id` and `short_url`, which are not known here.
    pub click: SingleClick,
}

impl fmt::Display for Position {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", self.at.0, self.passed)
    }
}

impl FromStr for Position {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = |(at, passed): (&str, &str)| {
            Some(Self { at: Time(at.parse().ok()?), passed: passed.parse::<u32>().ok()? as usize })
        };
        text.split_once('.').and_then(parse).ok_or_else(bad_cursor)
    }
}

struct Newest {
    batch: Batch,
    with_bots: bool,
    after: Position,
    limit: usize,
    /// Over `limit` clicks from this instant on have been found, so earlier ones are not needed.
    floor: Time,
}

impl Reader for Newest {
    fn read(&mut self, _: &PageInfo, block: &Block, picked: &Picked) {
        let bots = if self.with_bots { &picked.bots[..] } else { &[] };
        let rows = picked.people.iter().chain(bots).copied();
        self.batch.copy(block, rows.filter(|&row| block.at(row) >= self.floor));
        if self.batch.rows.len() > 2 * self.limit {
            self.raise_floor();
        }
    }
}

impl Newest {
    fn raise_floor(&mut self) {
        let times = self.batch.rows.iter().map(|row| row.at).filter(|&at| at < self.after.at);
        let mut times: Vec<_> = times.map(Reverse).collect();
        if times.len() > self.limit {
            self.floor = times.select_nth_unstable(self.limit).1.0;
            self.batch.rows.retain(|row| row.at >= self.floor);
        }
    }

    fn finish(mut self) -> (Vec<Single>, Option<Position>) {
        let (mut rows, batch) = (std::mem::take(&mut self.batch.rows), &self.batch);
        rows.sort_unstable_by(|a, b| {
            (b.at, b.link).cmp(&(a.at, a.link)).then_with(|| batch.lines(a).cmp(&batch.lines(b)))
        });
        let start = rows.iter().take(self.after.passed).take_while(|row| row.at == self.after.at).count();
        let end = rows.len().min(start + self.limit);
        let next = rows[..end].last().filter(|_| end < rows.len()).map(|last| Position {
            at: last.at,
            passed: rows[..end].iter().rev().take_while(|row| row.at == last.at).count(),
        });
        (rows[start..end].iter().map(|row| single(row.at, row.link, batch.lines(row))).collect(), next)
    }
}

fn single(at: Time, link: LinkId, lines: [&str; FACETS]) -> Single {
    let value = |dimension| value_of(lines[locate(dimension).0 as usize], dimension);
    let optional = |dimension| Some(value(dimension)).filter(|text| !text.is_empty()).map(str::to_owned);
    let click = SingleClick {
        at,
        bot: !is_person(value(Dimension::Actor)),
        referrer: value(Dimension::Referrer).to_owned(),
        country: value(Dimension::Country).to_owned(),
        device: value(Dimension::Device).to_owned(),
        browser: value(Dimension::Browser).to_owned(),
        os: value(Dimension::Os).to_owned(),
        language: value(Dimension::Language).to_owned(),
        utm_source: optional(Dimension::UtmSource),
        utm_medium: optional(Dimension::UtmMedium),
        utm_campaign: optional(Dimension::UtmCampaign),
        served: value(Dimension::Served).to_owned(),
        scan: value(Dimension::Scan) == "true",
        ..SingleClick::default()
    };
    Single { link, click }
}

impl Clicks {
    /// Up to `limit` clicks, and where the next ones start if there are more.
    pub async fn singles(
        &self,
        scope: &Scope,
        selection: &Selection,
        with_bots: bool,
        after: Option<Position>,
        limit: usize,
    ) -> Result<(Vec<Single>, Option<Position>)> {
        let after = after.unwrap_or(Position { at: Time(i64::MAX), passed: 0 });
        let end = Time(after.at.0.saturating_add(1));
        let selection =
            Selection { to: Some(selection.to.map_or(end, |to| to.min(end))), ..selection.clone() };
        let (mut scan, mut pages) = self.scan(scope, &selection).await?;
        pages.retain(|page| page.stage != Stage::Summary);
        pages.sort_unstable_by_key(|page| Reverse(page.last_at));

        let mut newest = Newest { batch: Batch::default(), with_bots, after, limit, floor: Time(i64::MIN) };
        for pages in portions(&pages, ROWS_AT_ONCE / 2, |page| page.rows) {
            if pages[0].last_at < newest.floor {
                break;
            }
            newest = scan.feed(pages, newest).await?;
            newest.raise_floor();
        }
        drop(scan);
        compute(move || Ok(newest.finish())).await
    }
}
