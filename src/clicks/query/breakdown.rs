//! Clicks by each dimension of one facet, in bounded memory.

use foldhash::HashMap;

use crate::clicks::frequent::Frequent;
use crate::clicks::packed::value_of;
use crate::domain::stats::{Dimension, Share};

const MOST_VALUES: usize = 100_000;

/// Each dimension has a tally of its own, so one with very many values costs the others no exactness.
pub struct Breakdown {
    /// Whole lines wait here, so that each is split once and not once a page.
    lines: HashMap<Box<str>, u64>,
    tallies: Vec<(Dimension, Frequent<MOST_VALUES>)>,
}

impl Breakdown {
    pub fn by(dimensions: impl IntoIterator<Item = Dimension>) -> Self {
        let tallies = dimensions.into_iter().map(|dimension| (dimension, Frequent::default())).collect();
        Self { lines: HashMap::default(), tallies }
    }

    pub fn add(&mut self, line: &str, clicks: u64) {
        if let Some(total) = self.lines.get_mut(line) {
            *total += clicks;
            return;
        }
        if self.lines.len() >= MOST_VALUES {
            self.split_lines();
        }
        self.lines.insert(line.into(), clicks);
    }

    fn split_lines(&mut self) {
        for (line, clicks) in self.lines.drain() {
            for (dimension, tally) in &mut self.tallies {
                tally.add(value_of(&line, *dimension), clicks);
            }
        }
    }

    /// The largest first.
    pub fn shares(&mut self, dimension: Dimension, limit: usize) -> Vec<Share> {
        self.split_lines();
        let own = self.tallies.iter().filter(|(of, _)| *of == dimension).flat_map(|(_, tally)| tally.iter());
        let mut totals: Vec<_> = own.filter(|(name, _)| !name.is_empty()).collect();
        totals.sort_unstable_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(b.0)));
        totals.into_iter().take(limit).map(|(name, clicks)| Share { name: name.to_owned(), clicks }).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_campaigns_leaves_the_other_dimensions_exact() {
        let exact =
            [(Dimension::Served, "url"), (Dimension::UtmSource, "news"), (Dimension::UtmMedium, "mail")];
        let mut delivery = Breakdown::by(exact.iter().map(|case| case.0).chain([Dimension::UtmCampaign]));
        for number in 0..110_000 {
            delivery.add(&format!("url\tfalse\t0\tnews\tmail\tc{number}"), 1);
        }
        for (dimension, name) in exact {
            assert_eq!(delivery.shares(dimension, 10), [Share { name: name.into(), clicks: 110_000 }]);
        }
        assert_eq!(delivery.shares(Dimension::UtmCampaign, usize::MAX).len(), 60_000);
    }
}
