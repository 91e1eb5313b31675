//! A number for each link, packed in sheets of neighbouring links so that a fold rewrites few rows.
//!
//! A sheet is a version byte, then for each link the step from the link before and its number, as varints.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::wire::{put_varint, take_varint, unreadable};
use crate::domain::{LinkId, Result, Time, WorkspaceId};
use crate::store::clicks::Erasure;

const VERSION: u8 = 1;
const SHEET_BITS: u32 = 11;
/// How many link ids a sheet covers.
pub const SHEET_LINKS: usize = 1 << SHEET_BITS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Book {
    /// Clicks by people in the pages, erased ones included until they are purged.
    Folded = 0,
    Undated = 1,
    /// The last instant erased. It stays for good, because clicks can arrive at any time after.
    Cutoff = 2,
}

impl Book {
    pub fn sheet(self, workspace: WorkspaceId, link: LinkId) -> i64 {
        workspace.0 << 32 | (self as i64) << 30 | link.0 >> SHEET_BITS
    }

    pub fn first_link(sheet: i64) -> LinkId {
        LinkId((sheet % (1 << 30)) << SHEET_BITS)
    }

    pub fn sheets(self, workspace: WorkspaceId) -> RangeInclusive<i64> {
        let first = self.sheet(workspace, LinkId(0));
        first..=first + (1 << 30) - 1
    }
}

/// The sheets that have been loaded, with any changes to them.
#[derive(Default)]
pub struct Ledger {
    sheets: BTreeMap<i64, Vec<u8>>,
    changed: BTreeSet<i64>,
}

impl Ledger {
    /// Gives each link on a stored sheet with its number, in order of link.
    pub fn read(mut sheet: &[u8], mut each: impl FnMut(LinkId, i64)) -> Result<()> {
        if sheet.split_off_first().is_some_and(|&version| version != VERSION) {
            return Err(unreadable());
        }
        let mut link = 0_i64;
        while !sheet.is_empty() {
            let (step, number) =
                take_varint(&mut sheet).zip(take_varint(&mut sheet)).ok_or_else(unreadable)?;
            link = link.checked_add_unsigned(step).ok_or_else(unreadable)?;
            each(LinkId(link), number as i64);
        }
        Ok(())
    }

    /// Adds stored sheets. One that is here already may have changes, and stays.
    pub fn load(&mut self, sheets: Vec<(i64, Vec<u8>)>) {
        for (id, data) in sheets {
            self.sheets.entry(id).or_insert(data);
        }
    }

    /// Combines each change into its link's number, which is 0 when absent. Their sheets must be loaded.
    pub fn amend(
        &mut self,
        book: Book,
        mut changes: Vec<(WorkspaceId, LinkId, i64)>,
        combine: fn(i64, i64) -> i64,
    ) -> Result<()> {
        changes.sort_unstable_by_key(|&(workspace, link, _)| (workspace, link));
        let sheet = |change: &(WorkspaceId, LinkId, i64)| book.sheet(change.0, change.1);
        let mut entries = Vec::new();
        for changes in changes.chunk_by(|a, b| sheet(a) == sheet(b)) {
            let id = sheet(&changes[0]);
            let data = self.sheets.entry(id).or_default();
            entries.clear();
            Self::read(data, |link, number| entries.push((link, number)))?;
            let (mut old, mut new) =
                (entries.iter().copied().peekable(), Vec::with_capacity(entries.len() + 8));
            for of_link in changes.chunk_by(|a, b| a.1 == b.1) {
                let link = of_link[0].1;
                new.extend(std::iter::from_fn(|| old.next_if(|entry| entry.0 < link)));
                let number = old.next_if(|entry| entry.0 == link).map_or(0, |entry| entry.1);
                new.push((link, of_link.iter().fold(number, |number, change| combine(number, change.2))));
            }
            *data = pack(new.into_iter().chain(old).filter(|&(_, number)| number > 0));
            self.changed.insert(id);
        }
        Ok(())
    }

    pub fn into_changed(self) -> Vec<(i64, Vec<u8>)> {
        self.sheets.into_iter().filter(|(id, _)| self.changed.contains(id)).collect()
    }
}

fn pack(entries: impl Iterator<Item = (LinkId, i64)>) -> Vec<u8> {
    let mut data = vec![VERSION];
    let mut previous = 0;
    for (LinkId(link), number) in entries {
        put_varint(&mut data, (link - previous) as u64);
        put_varint(&mut data, number as u64);
        previous = link;
    }
    if data.len() == 1 { Vec::new() } else { data }
}

/// For each erased link, the last instant erased.
#[derive(Clone, Default)]
pub struct Cutoffs(Vec<(LinkId, Time)>);

impl Cutoffs {
    pub fn pending(erasures: &[Erasure]) -> Self {
        Self::new(erasures.iter().map(|erasure| (erasure.link, erasure.cutoff)).collect())
    }

    pub fn on_sheets(sheets: &[(i64, Vec<u8>)]) -> Result<Self> {
        let mut cutoffs = Vec::new();
        for (_, sheet) in sheets {
            Ledger::read(sheet, |link, at| cutoffs.push((link, Time(at))))?;
        }
        Ok(Self::new(cutoffs))
    }

    fn new(mut cutoffs: Vec<(LinkId, Time)>) -> Self {
        cutoffs.sort_unstable();
        Self(cutoffs)
    }

    pub fn erases(&self, link: LinkId, at: Time) -> bool {
        self.0.binary_search_by_key(&link, |&(link, _)| link).is_ok_and(|found| at <= self.0[found].1)
    }

    /// Whether any link from `first` to `last` has a cut-off.
    pub fn touches(&self, first: LinkId, last: LinkId) -> bool {
        self.0.get(self.0.partition_point(|&(link, _)| link < first)).is_some_and(|&(link, _)| link <= last)
    }
}
