//! Which link a path means: the exact code, then a forgiven spelling, then a code that forwards paths.

use std::sync::atomic::Ordering;

use super::Resolver;
use super::cache::{Answer, Cached};
use crate::domain::claim::Holding;
use crate::domain::{DomainId, Result, Time, WorkspaceId, code};
use crate::store::links::SlotKind;

pub struct Found {
    pub link: Cached,
    /// How many of the path's segments are the code, if more follows them.
    pub segments: Option<usize>,
    forgiven: bool,
}

/// What one stretch of a path turned out to be.
enum Match {
    Link {
        link: Cached,
        forgiven: bool,
    },
    /// A deleted code, or spellings that fit several links: the path is this workspace's, but leads nowhere.
    Claimed(WorkspaceId),
    Nothing,
}

impl Resolver {
    /// The fast path: the exact code, from memory.
    pub fn cached(&self, domain: DomainId, path: &str, now: Time) -> Option<Cached> {
        match self.cache.get_code(domain, path)? {
            Answer::Link(link) if link.is_for(path) && self.is_awake(now) => {
                self.metrics.memory_hits.inc();
                Some(link)
            }
            _ => None,
        }
    }

    /// `path` is decoded, in NFC, and has no leading slash.
    pub async fn find(&self, domain: DomainId, path: &str, now: Time) -> Result<Option<Found>> {
        if !self.is_awake(now) {
            Box::pin(self.wake()).await;
        }
        let generation = self.generation.load(Ordering::Acquire);
        let found = self.search(domain, path).await?;
        if found.as_ref().is_some_and(|found| !found.forgiven) {
            return Ok(found);
        }
        // Another node may have acknowledged the exact code a moment ago.
        self.catch_up().await?;
        if self.generation.load(Ordering::Acquire) == generation {
            Ok(found)
        } else {
            self.search(domain, path).await
        }
    }

    /// Forwarded paths don't wait for the log. So before new codes that lie under a link which forwards paths
    /// are acknowledged, every node must have heard of them.
    pub async fn wait_if_shadowed(&self, codes: Vec<(DomainId, &str)>) {
        for (domain, prefix) in codes
            .into_iter()
            .flat_map(|(domain, code)| code::prefixes(code).map(move |prefix| (domain, prefix)))
            .collect::<Vec<_>>()
        {
            match self.closest(domain, prefix).await {
                Ok(Match::Link { link, .. }) if !link.route.takes_paths() => {}
                Ok(Match::Claimed(_) | Match::Nothing) => {}
                _ => return self.wait_for_other_nodes().await,
            }
        }
    }

    async fn search(&self, domain: DomainId, path: &str) -> Result<Option<Found>> {
        // A path that one workspace has claimed is never forwarded by another's link.
        let mut claimed_by = None;
        for part in std::iter::once(path).chain(code::prefixes(path)) {
            // Sentences leave punctuation only at a path's end.
            let found = if part.len() < path.len() && code::trim_punctuation(part) != part {
                self.exactly(domain, part, false).await?
            } else {
                self.closest(domain, part).await?
            };
            match found {
                Match::Link { link, forgiven } if part.len() == path.len() => {
                    // A slash after a link that forwards paths is an empty path, not a slip.
                    let forgiven =
                        forgiven && !(link.route.takes_paths() && link.is_for(path.trim_end_matches('/')));
                    return Ok(Some(Found { link, segments: None, forgiven }));
                }
                Match::Link { link, forgiven } if link.route.takes_paths() => {
                    let owner = link.route.workspace;
                    let allowed = claimed_by
                        .is_none_or(|claimant| claimant == owner && owner != WorkspaceId::ANONYMOUS);
                    return Ok(allowed.then(|| Found {
                        link,
                        segments: Some(part.split('/').count()),
                        forgiven,
                    }));
                }
                Match::Link { link, .. } => claimed_by = claimed_by.or(Some(link.route.workspace)),
                Match::Claimed(workspace) => claimed_by = claimed_by.or(Some(workspace)),
                Match::Nothing => {}
            }
        }
        Ok(None)
    }

    async fn closest(&self, domain: DomainId, text: &str) -> Result<Match> {
        let trimmed = code::trim_punctuation(text);
        if trimmed.len() > code::MAX_CHARS * 4 {
            return Ok(Match::Nothing);
        }
        let exact = self.exactly(domain, text, false).await?;
        if !matches!(exact, Match::Nothing) {
            return Ok(exact);
        }
        let spellings = match self.answer(SlotKind::Fold, self.store.secret.fold_slot(domain, text)).await? {
            Answer::Spellings(spellings) => Some(spellings),
            _ => None,
        };
        let spellings = spellings.as_deref().map_or(&[][..], Vec::as_slice);
        // A code may end in dots itself, so drop as little punctuation as gives one.
        let as_written =
            spellings.iter().map(|held| held.code.as_str()).filter(|code| text.starts_with(code));
        let shortened = as_written.max_by_key(|code| code.len()).unwrap_or(trimmed);
        if shortened != text {
            let found = self.exactly(domain, shortened, true).await?;
            if !matches!(found, Match::Nothing) {
                return Ok(found);
            }
        }
        let fitting = || spellings.iter().filter(|held| code::fold(held.code.as_str()) == code::fold(text));
        let live: Vec<&Holding> = fitting().filter(|held| held.link.is_some()).collect();
        match live.split_first() {
            Some((one, others)) if others.iter().all(|other| other.link == one.link) => {
                self.exactly(domain, one.code.as_str(), true).await
            }
            _ => Ok(fitting().next().map_or(Match::Nothing, |held| Match::Claimed(held.workspace))),
        }
    }

    async fn exactly(&self, domain: DomainId, code: &str, forgiven: bool) -> Result<Match> {
        Ok(match self.answer(SlotKind::Exact, self.store.secret.slot(domain, code)).await? {
            Answer::Link(link) if link.is_for(code) => Match::Link { link, forgiven },
            Answer::Deleted(workspace) => Match::Claimed(workspace),
            _ => Match::Nothing,
        })
    }
}
