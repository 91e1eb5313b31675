//! Counts names in bounded memory.

use foldhash::HashMap;

/// Exact until it holds `LIMIT` names. It then forgets the rarer half, so a name that comes back is counted
/// too low, while the frequent ones stay exact.
#[derive(Default)]
pub struct Frequent<const LIMIT: usize>(HashMap<Box<str>, u64>);

impl<const LIMIT: usize> Frequent<LIMIT> {
    pub fn add(&mut self, name: &str, count: u64) {
        if let Some(total) = self.0.get_mut(name) {
            *total += count;
            return;
        }
        if self.0.len() >= LIMIT {
            let mut totals: Vec<u64> = self.0.values().copied().collect();
            let median = *totals.select_nth_unstable(LIMIT / 2).1;
            // Names that tie with the median fill what is left of the half that stays.
            let mut places = LIMIT / 2 - totals.iter().filter(|&&total| total > median).count();
            self.0.retain(|_, total| {
                let takes_place = *total == median && places > 0;
                places -= usize::from(takes_place);
                *total > median || takes_place
            });
        }
        self.0.insert(name.into(), count);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, u64)> {
        self.0.iter().map(|(name, &count)| (&**name, count))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_new_names_leaves_the_frequent_one_exact() {
        let mut names = Frequent::<100>::default();
        for number in 0..10_000 {
            names.add(&number.to_string(), 1);
            if number % 20 == 0 {
                names.add("frequent", 1);
            }
        }
        assert!(names.iter().count() <= 100);
        assert!(names.iter().any(|entry| entry == ("frequent", 500)));
    }

    #[test]
    fn half_stay_when_all_counts_tie() {
        let mut names = Frequent::<100>::default();
        (0..=100).for_each(|number| names.add(&number.to_string(), 7));
        assert_eq!(names.iter().count(), 51);
    }
}
