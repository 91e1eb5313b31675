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
            self.0.retain(|_, total| *total > median);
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
}
