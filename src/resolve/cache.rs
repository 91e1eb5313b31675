//! The memory cache: what the database last said about each slot, within a bound on bytes.

use std::hash::BuildHasher;
use std::sync::Arc;

use quick_cache::sync::DefaultLifecycle;

use crate::domain::claim::Holding;
use crate::domain::link::{Rule, Terms};
use crate::domain::routing::Route;
use crate::domain::secret::Handle;
use crate::domain::{DomainId, Secret, Slot, WorkspaceId};

#[derive(Clone)]
pub enum Answer {
    Link(Cached),
    Deleted(WorkspaceId),
    /// For a fold slot: the custom codes that share it.
    Spellings(Arc<Vec<Holding>>),
    Absent,
}

/// A link under one of its codes. It lies in the cache's own entry: in a large cache, each pointer that a visit
/// follows leads to memory that the processor no longer holds.
#[derive(Clone)]
pub struct Cached {
    pub route: Route,
    /// Most slots are hashes. This second hash keeps a made-up code from ever passing for the real one.
    checksum: u64,
}

impl Cached {
    pub fn new(code: &str, route: Route) -> Self {
        Self { route, checksum: checksum(code) }
    }

    pub fn is_for(&self, code: &str) -> bool {
        self.checksum == checksum(code)
    }
}

fn checksum(code: &str) -> u64 {
    foldhash::fast::FixedState::default().hash_one(code)
}

#[derive(Clone)]
struct Bytes;

impl quick_cache::Weighter<Handle, Answer> for Bytes {
    fn weight(&self, _: &Handle, answer: &Answer) -> u64 {
        // With the cache's own fields and table, and its memory of an evicted key.
        const ENTRY: usize = size_of::<Answer>() + 60;
        let own = match answer {
            Answer::Link(cached) => {
                let terms = cached.route.terms.as_deref().map_or(0, bytes_of);
                32 + cached.route.target.as_str().len() + terms
            }
            Answer::Spellings(all) => {
                all.iter().map(|held| size_of::<Holding>() + held.code.as_str().len()).sum()
            }
            Answer::Deleted(_) | Answer::Absent => 0,
        };
        (ENTRY + own) as u64
    }
}

fn bytes_of(terms: &Terms) -> usize {
    const PER_TARGET: usize = 400;
    const PER_TEXT: usize = 64;
    let in_rule = |Rule { when, .. }: &Rule| {
        let query = when.query.iter().flatten().flat_map(|(key, value)| [key, value]);
        let texts: usize =
            query.chain(when.language.iter().flatten()).map(|text| text.len() + PER_TEXT).sum();
        texts + size_of_val(when.country.as_deref().unwrap_or_default())
    };
    let targets = terms.alternatives().chain(&terms.fallback_url).map(|url| url.as_str().len() + PER_TARGET);
    size_of_val(terms) + targets.chain(terms.rules.iter().map(in_rule)).sum::<usize>()
}

pub struct Cache {
    answers: quick_cache::sync::Cache<Handle, Answer, Bytes, foldhash::quality::RandomState>,
    secret: Arc<Secret>,
}

impl Cache {
    pub fn new(bytes: u64, secret: Arc<Secret>) -> Self {
        const USUAL_WEIGHT: u64 = 250;
        let items = (bytes / USUAL_WEIGHT) as usize;
        Self {
            answers: quick_cache::sync::Cache::with(
                items,
                bytes,
                Bytes,
                Default::default(),
                DefaultLifecycle::default(),
            ),
            secret,
        }
    }

    pub fn get_code(&self, domain: DomainId, code: &str) -> Option<Answer> {
        self.answers.get(&self.secret.handle_of(domain, code))
    }

    pub fn get(&self, slot: Slot) -> Option<Answer> {
        self.answers.get(&self.secret.handle(slot))
    }

    pub fn insert(&self, slot: Slot, answer: Answer) {
        self.answers.insert(self.secret.handle(slot), answer);
    }

    pub fn remove(&self, slot: Slot) {
        self.answers.remove(&self.secret.handle(slot));
    }

    pub fn clear(&self) {
        self.answers.clear();
    }
}
