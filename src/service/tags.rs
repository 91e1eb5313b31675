//! Tags as things of their own: listing, counting, renaming and removing them.

use std::sync::Arc;

use foldhash::HashMap;

use super::Service;
use crate::clicks::Scope;
use crate::clock;
use crate::domain::caller::{Caller, Right};
use crate::domain::link::{Link, parse_tag};
use crate::domain::page::{Page, Window};
use crate::domain::{Error, Result};
use crate::store::links::Filter;

const MAX_COUNTED: usize = 100_000;

impl Service {
    /// The workspace's tags, in order.
    pub async fn tags(&self, caller: &Caller, window: Window<'_>) -> Result<Page<String>> {
        caller.require(Right::Read)?;
        let (after, rows) = window.after_text()?;
        window.cut(self.store.tags(caller.workspace, after, rows).await?, String::clone)
    }

    /// The workspace's tags in order, each with its number of links.
    pub async fn tag_counts(&self, caller: &Caller) -> Result<Vec<(String, u64)>> {
        caller.require(Right::Read)?;
        self.store.tag_counts(caller.workspace, MAX_COUNTED).await?.ok_or_else(|| {
            Error::invalid(
                "too_many",
                format!("More than {MAX_COUNTED} tags can be listed only by /api/v1/tags"),
            )
        })
    }

    pub async fn has_tag(&self, caller: &Caller, tag: &str) -> Result<bool> {
        caller.require(Right::Read)?;
        let Ok(tag) = parse_tag(tag) else { return Ok(false) };
        self.any_match(&Filter { workspace: caller.workspace, tag: Some(tag), ..Filter::default() }).await
    }

    async fn any_match(&self, filter: &Filter) -> Result<bool> {
        Ok(!self.store.list(filter, i64::MAX, 1).await?.is_empty())
    }

    /// For each tag, the visits to its links by people and by bots.
    pub async fn tag_visits(&self, caller: &Caller, tags: Vec<String>) -> Result<Vec<(u64, u64)>> {
        const LINKS_AT_ONCE: usize = 100_000;
        caller.require(Right::Read)?;
        let people = self.clicks.ranking(caller.workspace).await?;
        let bots = self.clicks.bot_visits(&Scope::workspace(caller.workspace)).await?;
        let (mut visits, mut waiting, mut left) = (Vec::new(), Vec::new(), tags.len());
        for tag in tags {
            waiting.push(self.store.tagged_links(caller.workspace, &tag).await?);
            left -= 1;
            if left == 0 || waiting.iter().map(Vec::len).sum::<usize>() >= LINKS_AT_ONCE {
                let people = people.totals(waiting.concat()).await?;
                visits.extend(waiting.drain(..).map(|links| {
                    let sum =
                        |visits: &HashMap<_, u64>| links.iter().filter_map(|link| visits.get(link)).sum();
                    (sum(&people), sum(&bots))
                }));
            }
        }
        Ok(visits)
    }

    pub async fn rename_tag(self: &Arc<Self>, caller: &Caller, old: &str, new: &str) -> Result<()> {
        let (old, new) = (tagged(caller, old)?, tagged(caller, new)?);
        if !self.any_match(&old).await? {
            return Err(Error::not_found("tag"));
        }
        if old.tag == new.tag {
            return Ok(());
        }
        if self.any_match(&new).await? {
            return Err(Error::conflict("tag_taken", "Another tag already has that name"));
        }
        self.replace_tag(old, new.tag).await
    }

    pub async fn remove_tag(self: &Arc<Self>, caller: &Caller, tag: &str) -> Result<()> {
        self.replace_tag(tagged(caller, tag)?, None).await
    }

    /// In small transactions, and in a task of its own so that it goes on when the caller hangs up.
    async fn replace_tag(self: &Arc<Self>, filter: Filter, new_tag: Option<String>) -> Result<()> {
        const AT_ONCE: usize = 100;
        let service = self.clone();
        let work = async move {
            loop {
                let links = service.store.list(&filter, i64::MAX, AT_ONCE).await?;
                if links.is_empty() {
                    return Ok(());
                }
                let mut write = service.store.write().await?;
                for old in
                    write.list_among(&filter, &links.iter().map(|link| link.id).collect::<Vec<_>>()).await?
                {
                    let mut new = Link { updated_at: clock::now().max(old.updated_at), ..old.clone() };
                    new.content
                        .tags
                        .retain(|tag| Some(tag) != filter.tag.as_ref() && Some(tag) != new_tag.as_ref());
                    new.content.tags.extend(new_tag.clone());
                    write.replace_link(&old, &new).await?;
                }
                service.commit(write).await?;
            }
        };
        tokio::spawn(work).await.map_err(Error::internal)?
    }
}

/// The links with a tag that the caller wants to change.
fn tagged(caller: &Caller, tag: &str) -> Result<Filter> {
    caller.require(Right::Write)?;
    Ok(Filter { workspace: caller.workspace, tag: Some(parse_tag(tag)?), ..Filter::default() })
}
