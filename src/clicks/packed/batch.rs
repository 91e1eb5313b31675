//! Clicks in memory, where they can be added, dropped and reordered.

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::{Block, Book, FACETS, Facet, is_person};
use crate::domain::{LinkId, Result, Time, WorkspaceId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Row {
    pub at: Time,
    pub workspace: WorkspaceId,
    pub link: LinkId,
    /// The visitor's hash; in a summary, [`Row::firsts`].
    pub visitor: u64,
    /// How many clicks the row stands for: 1, except in a summary.
    pub weight: u32,
    /// Places in the dictionaries of the batch.
    pub facets: [u32; FACETS],
}

impl Row {
    /// Two of a million visitors in one day share a hash about once in 500 days.
    pub const VISITOR_BITS: u32 = 48;
    const FIRSTS_BITS: u32 = Self::VISITOR_BITS / 2;

    /// What a summary keeps in place of a hash: how many of its visitors were new that day to the link, and
    /// to the workspace. These add up as plain numbers.
    pub fn firsts(to_link: bool, to_workspace: bool) -> u64 {
        u64::from(to_link) | u64::from(to_workspace) << Self::FIRSTS_BITS
    }

    pub fn split_firsts(firsts: u64) -> (u64, u64) {
        (firsts & ((1 << Self::FIRSTS_BITS) - 1), firsts >> Self::FIRSTS_BITS)
    }
}

#[derive(Debug, Default)]
pub struct Batch {
    pub rows: Vec<Row>,
    dictionaries: [IndexSet<Box<str>, RandomState>; FACETS],
}

impl Batch {
    pub fn with_capacity(rows: usize) -> Self {
        Self { rows: Vec::with_capacity(rows), ..Self::default() }
    }

    pub fn unpack(blocks: Vec<Vec<u8>>) -> Result<Self> {
        let rows = blocks.iter().map(|data| Ok(Block::read(data)?.rows)).sum::<Result<usize>>()?;
        let mut batch = Self::with_capacity(rows);
        for data in blocks {
            let block = Block::read(&data)?;
            batch.copy(&block, 0..block.rows);
        }
        Ok(batch)
    }

    /// The sheets of `book` that cover the links of these clicks.
    pub fn sheets(&self, book: Book) -> Vec<i64> {
        let mut sheets = HashSet::default();
        for row in &self.rows {
            sheets.insert(book.sheet(row.workspace, row.link));
        }
        sheets.into_iter().collect()
    }

    /// The places of one click's facets, in the order of [`Facet`].
    pub fn intern(&mut self, lines: [&str; FACETS]) -> [u32; FACETS] {
        std::array::from_fn(|facet| self.place(facet, lines[facet]))
    }

    fn place(&mut self, facet: usize, line: &str) -> u32 {
        let dictionary = &mut self.dictionaries[facet];
        dictionary.get_index_of(line).unwrap_or_else(|| dictionary.insert_full(line.into()).0) as u32
    }

    pub(super) fn dictionary(&self, facet: usize) -> &IndexSet<Box<str>, RandomState> {
        &self.dictionaries[facet]
    }

    pub fn lines(&self, row: &Row) -> [&str; FACETS] {
        std::array::from_fn(|facet| &*self.dictionaries[facet][row.facets[facet] as usize])
    }

    /// A function that gives the clicks by people in a row of this batch.
    pub fn people(&self) -> impl Fn(&Row) -> i64 + use<> {
        let agents: Vec<bool> =
            self.dictionaries[Facet::Agent as usize].iter().map(|line| is_person(line)).collect();
        move |row| i64::from(agents[row.facets[Facet::Agent as usize] as usize]) * i64::from(row.weight)
    }

    /// Adds the rows of `block` at `indexes`.
    pub fn copy(&mut self, block: &Block, indexes: impl Iterator<Item = usize>) {
        let mut indexes = indexes.peekable();
        if indexes.peek().is_none() {
            return;
        }
        let mut places = block.facets.map(|facet| vec![None; facet.places()]);
        for index in indexes {
            let facets = std::array::from_fn(|facet| {
                let line = block.facets[facet].get(index);
                *places[facet][line].get_or_insert_with(|| self.place(facet, block.facets[facet].line(line)))
            });
            self.rows.push(Row {
                at: block.at(index),
                workspace: block.workspace(index),
                link: block.link(index),
                visitor: block.visitor(index),
                weight: block.weight(index) as u32,
                facets,
            });
        }
    }
}
