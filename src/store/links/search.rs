//! Lists that have a search: the newest links are read directly, then the word index, then its tail.

use std::ops::Range;

use super::index::{self, Wanted};
use super::list::{Named, keep_newest};
use super::{Filter, LINK};
use crate::domain::link::Link;
use crate::domain::search::{Part, Query};
use crate::domain::{Error, LinkId, Result};
use crate::store::db::{Conn, params};

/// This many links show which of a search's words are common.
const SAMPLE: usize = 400;
/// Looking for more links than this in every part could cost more than it saves.
const FEW: usize = 16;

impl Filter {
    /// Keeps those that fit the search. Cutting text into words is too slow for a request thread.
    pub(super) async fn searched(&self, mut links: Vec<Link>) -> Result<Vec<Link>> {
        let Some(query) = self.query.clone() else { return Ok(links) };
        let fitting = tokio::task::spawn_blocking(move || {
            links.retain(|link| query.fits(link));
            links
        });
        fitting.await.map_err(Error::internal)
    }

    /// The newest `limit` links below `before` that pass the filter, and perhaps more, in no order.
    pub(super) async fn search(
        &self,
        conn: &mut Conn,
        query: &Query,
        before: i64,
        limit: usize,
    ) -> Result<Vec<Link>> {
        const TAIL_AT_ONCE: i64 = 10_000;
        const MOST_READ: usize = 12_000;
        // A common word fills the page from the newest links, sooner than the index could list them all.
        let (mut found, mut before, mut read, mut window) = (Vec::new(), before, 0, 500 + 3 * limit);
        let sample = loop {
            let newest: Vec<Link> = self.newest(conn, LINK, 0..before, window).await?;
            let (rest, sample) =
                (newest.get(window - 1).map(Link::sort_key), newest[..newest.len().min(SAMPLE)].to_vec());
            found.extend(self.searched(newest).await?);
            let Some(rest) = rest.filter(|_| found.len() < limit) else { return Ok(found) };
            (before, read) = (rest, read + window);
            window = 100 + (limit - found.len()) * read * 3 / 2 / found.len().max(1);
            if found.is_empty() || read + window > MOST_READ {
                break sample;
            }
        };
        let words = query.telling_words(&sample);
        if words.is_empty() {
            return Ok(found);
        }

        let mut older = self.search_index(conn, query, &words, before, limit).await?;
        let (mut after, end): (LinkId, LinkId) =
            conn.one("SELECT indexed_through, next_link_id FROM instance", params![]).await?;
        while after.0 + 1 < end.0 {
            let through = LinkId(after.0 + TAIL_AT_ONCE);
            older.extend(self.among(conn, Named::Span { after, through }).await?);
            keep_newest(&mut older, before, limit);
            after = through;
        }
        found.extend(older);
        Ok(found)
    }

    async fn search_index(
        &self,
        conn: &mut Conn,
        query: &Query,
        words: &[&str],
        before: i64,
        limit: usize,
    ) -> Result<Vec<Link>> {
        let mut found: Vec<Link> = Vec::new();
        for (part, first_key, last_key) in index::parts(conn, self.workspace, before).await? {
            let (mut below, mut words) = (Some(before.min(last_key + 1)), words.to_vec());
            let (mut step, mut few) = (2 * limit, FEW);
            // Once the page is full, only links newer than its last can change it.
            while let Some(from) =
                below.filter(|&from| found.get(limit - 1).is_none_or(|last| last.sort_key() < from - 1))
            {
                let keys;
                (keys, below) = match self.keys_if_few(conn, first_key..from, few).await? {
                    Some(keys) => (keys, None),
                    None => {
                        let keys = index::find(conn, self.wanted(part, &words), from, step).await?;
                        let below = keys.get(step - 1).copied();
                        (keys, below)
                    }
                };
                if keys.is_empty() {
                    break;
                }
                let links = self.unsearched(conn, Named::Keys(keys)).await?;
                if below.is_some() && !links.is_empty() {
                    // A word that the newest links all have may be the one that these lack.
                    words.extend(query.telling_words(&links[..links.len().min(SAMPLE)]));
                    words.sort_unstable();
                    words.dedup();
                }
                found.extend(self.searched(links).await?);
                keep_newest(&mut found, before, limit);
                step = (step * 8).min(20_000);
                few = step;
            }
        }
        Ok(found)
    }

    /// The sort keys that the rest of the filter leaves here, if those are fewer than `few` and so quicker to
    /// try than the index is to ask.
    async fn keys_if_few(&self, conn: &mut Conn, keys: Range<i64>, few: usize) -> Result<Option<Vec<i64>>> {
        if self.tag.is_none() && self.on_links().is_empty() {
            return Ok(None);
        }
        let mut left: Vec<i64> = self.newest(conn, "l.sort_key", keys.clone(), few).await?;
        left.retain(|key| keys.contains(key));
        Ok((left.len() < few).then_some(left))
    }

    /// Sort keys of links that may pass the filter, some twice. It stops once it has `most`.
    pub(super) async fn search_keys(&self, conn: &mut Conn, query: &Query, most: usize) -> Result<Vec<i64>> {
        let words = query.telling_words(&self.newest(conn, LINK, 0..i64::MAX, SAMPLE).await?);
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let after: LinkId = conn.one("SELECT indexed_through FROM instance", params![]).await?;
        let tail = "SELECT sort_key FROM links WHERE id > ? AND +workspace_id = ? LIMIT ?";
        let mut keys: Vec<i64> = conn.all(tail, params![after, self.workspace, most]).await?;
        for (part, first_key, last_key) in index::parts(conn, self.workspace, i64::MAX).await? {
            let Some(room @ 1..) = most.checked_sub(keys.len()) else { break };
            keys.extend(match self.keys_if_few(conn, first_key..last_key + 1, FEW).await? {
                Some(few) => few,
                None => index::find(conn, self.wanted(part, &words), i64::MAX, room).await?,
            });
        }
        Ok(keys)
    }

    fn wanted(&self, part: i64, words: &[&str]) -> Wanted {
        let part = Part::new(self.workspace, part);
        Wanted::All {
            prefixes: words.iter().map(|word| part.word(word)).collect(),
            whole: self.labels().map(|label| part.label(label)).collect(),
        }
    }
}
