//! Lists that have a search: the newest links are read directly, then the word index, then its tail.

use super::index::{self, Wanted};
use super::list::{Named, keep_newest};
use super::{Filter, LINK};
use crate::domain::link::Link;
use crate::domain::search::{Part, Query};
use crate::domain::{Error, LinkId, Result};
use crate::store::db::{Conn, params};

/// This many links show which of a search's words are common.
const SAMPLE: usize = 400;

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
            let newest: Vec<Link> = self.newest(conn, LINK, before, window).await?;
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

        let mut older = self.search_index(conn, &words, before, limit).await?;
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
        words: &[&str],
        before: i64,
        limit: usize,
    ) -> Result<Vec<Link>> {
        let mut found: Vec<Link> = Vec::new();
        for (part, last_key) in self.parts(conn, before).await? {
            let (mut below, mut step) = (Some(before.min(last_key + 1)), 2 * limit);
            // Once the page is full, only links newer than its last can change it.
            while let Some(from) =
                below.filter(|&from| found.get(limit - 1).is_none_or(|last| last.sort_key() < from - 1))
            {
                let keys = index::find(conn, self.wanted(part, words), from, step).await?;
                below = keys.get(step - 1).copied();
                if !keys.is_empty() {
                    found.extend(self.among(conn, Named::Keys(keys)).await?);
                    keep_newest(&mut found, before, limit);
                }
                step = (step * 8).min(20_000);
            }
        }
        Ok(found)
    }

    /// Up to `most` sort keys of links that may pass the filter: the whole tail, and what the index finds.
    pub(super) async fn search_keys(&self, conn: &mut Conn, query: &Query, most: usize) -> Result<Vec<i64>> {
        let words = query.telling_words(&self.newest(conn, LINK, i64::MAX, SAMPLE).await?);
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let after: LinkId = conn.one("SELECT indexed_through FROM instance", params![]).await?;
        let tail = "SELECT sort_key FROM links WHERE id > ? AND +workspace_id = ? LIMIT ?";
        let mut keys: Vec<i64> = conn.all(tail, params![after, self.workspace, most]).await?;
        for (part, _) in self.parts(conn, i64::MAX).await? {
            if keys.len() < most {
                keys.extend(index::find(conn, self.wanted(part, &words), i64::MAX, most - keys.len()).await?);
            }
        }
        Ok(keys)
    }

    /// The parts of the index in which the rest of the filter leaves any link, each with its highest sort key.
    async fn parts(&self, conn: &mut Conn, before: i64) -> Result<Vec<(i64, i64)>> {
        let is_narrowed = self.tag.is_some() || !self.on_links().is_empty();
        let (mut parts, mut newest) = (Vec::new(), Some(i64::MAX));
        for (part, first_key, last_key) in index::parts(conn, self.workspace, before).await? {
            if is_narrowed && newest > Some(last_key) {
                newest = self.newest(conn, "l.sort_key", before.min(last_key + 1), 1).await?.pop();
            }
            if newest >= Some(first_key) {
                parts.push((part, last_key));
            }
        }
        Ok(parts)
    }

    fn wanted(&self, part: i64, words: &[&str]) -> Wanted {
        let part = Part::new(self.workspace, part);
        Wanted::All {
            prefixes: words.iter().map(|word| part.word(word)).collect(),
            whole: self.labels().map(|label| part.label(label)).collect(),
        }
    }
}
