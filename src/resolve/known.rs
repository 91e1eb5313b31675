//! What this node knows of the change log, and so which copies of a link it may believe.

use std::collections::{BTreeMap, VecDeque};

use crate::domain::Slot;
use crate::store::log::{Entry, MOST_ENTRIES, Mark, Past};

/// Slots share stamps, which bounds the memory. Sharing can only make a good copy look old.
const STAMPS: usize = 1 << 16;
const MOST_WITNESSES: usize = 10_000;

#[derive(Default)]
pub struct Known {
    /// Every entry up to here has been applied.
    pub mark: Mark,
    pub last_applied: Option<Mark>,
    /// Every change above this position is in the stamps.
    floor: i64,
    /// The tokens of the entries up to `mark`, latest first. Empty if no copy can come from elsewhere.
    tokens: VecDeque<i64>,
    changed_at: Vec<i64>,
    added_at: Vec<i64>,
    /// Entries beyond `mark` that this node has acted on. The log must turn out to hold them.
    witnesses: BTreeMap<i64, i64>,
}

fn stamp_of(slot: Slot) -> usize {
    slot.0 as usize % STAMPS
}

impl Known {
    pub fn new(mark: Mark, Past { floor, changes, tokens }: Past) -> Self {
        let mut changed_at = vec![0; STAMPS];
        changes.iter().for_each(|(position, slots)| raise(&mut changed_at, slots, *position));
        Self {
            mark,
            last_applied: None,
            floor,
            tokens: tokens.into(),
            changed_at,
            added_at: vec![0; STAMPS],
            witnesses: BTreeMap::new(),
        }
    }

    pub fn stamp(&mut self, entry: &Entry) {
        raise(&mut self.changed_at, &entry.changed, entry.mark.position);
        raise(&mut self.added_at, &entry.added, entry.mark.position);
    }

    /// Whether a link that was read at `mark` is still as it was, as far as this node has heard.
    pub fn link_holds(&self, slot: Slot, mark: Mark) -> bool {
        mark.epoch == self.mark.epoch && mark.position >= self.floor.max(self.changed_at[stamp_of(slot)])
    }

    /// The same for an answer that a new code would change too.
    pub fn miss_holds(&self, slot: Slot, mark: Mark) -> bool {
        self.link_holds(slot, mark) && mark.position >= self.added_at[stamp_of(slot)]
    }

    /// Whether a mark is one that this node has passed, and not one from a history that the database has lost.
    pub fn has_passed(&self, mark: Mark) -> bool {
        let back = self.mark.position.checked_sub(mark.position).and_then(|back| usize::try_from(back).ok());
        back.and_then(|back| self.tokens.get(back)) == Some(&mark.token)
    }

    pub fn witness(&mut self, mark: Mark) {
        if mark.epoch == self.mark.epoch
            && mark.position > self.mark.position
            && self.witnesses.len() < MOST_WITNESSES
        {
            self.witnesses.entry(mark.position).or_insert(mark.token);
        }
    }

    pub fn furthest_witness(&self) -> i64 {
        self.witnesses.last_key_value().map_or(self.mark.position, |(position, _)| *position)
    }

    /// Moves past an entry. False if this node saw another entry at its position.
    pub fn advance(&mut self, to: Mark) -> bool {
        if self.witnesses.get(&to.position).is_some_and(|&token| token != to.token) {
            return false;
        }
        self.witnesses.remove(&to.position);
        self.mark = to;
        if !self.tokens.is_empty() {
            self.tokens.truncate(MOST_ENTRIES as usize - 1);
            self.tokens.push_front(to.token);
        }
        true
    }
}

fn raise(stamps: &mut [i64], slots: &[Slot], position: i64) {
    for &slot in slots {
        let stamp = &mut stamps[stamp_of(slot)];
        *stamp = position.max(*stamp);
    }
}
