//! Adding, editing and deleting links, with their codes and tags and what the change log must say of it.

use super::{HOLDING, INTO_LINKS, SlotKind, link_row};
use crate::domain::claim::{Claim, Holding, Ledger};
use crate::domain::code::Code;
use crate::domain::link::{Link, Revision, Terms};
use crate::domain::routing::Route;
use crate::domain::{DomainId, LinkId, Result, Slot};
use crate::store::db::{Conn, FromRow, Json, Param, Row, params};
use crate::store::{Store, Write, clicks};

const NO_COPY: &str = "creator_id = NULL, target = NULL";

impl FromRow for Holding {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (slot, code, fold, workspace, link) = FromRow::from_row(row)?;
        Ok(Self { slot, code: Code::stored(code), fold, workspace, link })
    }
}

fn tag_rows(link: &Link) -> impl Iterator<Item = Vec<Param>> {
    link.content.tags.iter().map(|tag| params![link.workspace, tag.as_str(), link.sort_key()])
}

/// Reads into the ledger what it needs to judge these claims.
async fn read_holdings(conn: &mut Conn, ledger: &mut Ledger<'_>, claims: &[Claim]) -> Result<()> {
    let (slots, folds) = ledger.unread(claims);
    for (kind, slots) in [(SlotKind::Exact, slots), (SlotKind::Fold, folds)] {
        if !slots.is_empty() {
            let sql = format!("SELECT {HOLDING} FROM codes c WHERE {}", kind.is("IN [?]"));
            conn.all(&sql, params![&slots[..]]).await?.into_iter().for_each(|held| ledger.add_stored(held));
        }
    }
    Ok(())
}

impl Store {
    pub async fn read_holdings(&self, ledger: &mut Ledger<'_>, claims: &[Claim]) -> Result<()> {
        read_holdings(&mut self.links.read().await?, ledger, claims).await
    }
}

impl Write {
    pub async fn read_holdings(&mut self, ledger: &mut Ledger<'_>, claims: &[Claim]) -> Result<()> {
        read_holdings(&mut self.tx, ledger, claims).await
    }

    /// Stores new links, whose ids run on from [`Write::next_link`], with the codes that a ledger granted them.
    pub async fn add_links(&mut self, links: &[&Link], ledger: Ledger<'_>) -> Result<()> {
        const AT_ONCE: usize = 2000;
        self.next_link.0 += links.len() as i64;
        for links in links.chunks(AT_ONCE) {
            self.insert_rows(links).await?;
        }
        self.add_to_zones(links).await?;
        self.insert_codes(ledger, links).await
    }

    async fn insert_rows(&mut self, links: &[&Link]) -> Result<()> {
        self.tx.insert(INTO_LINKS, "", links.iter().copied().map(link_row).collect()).await?;
        let tags = links.iter().copied().flat_map(tag_rows).collect();
        self.tx.insert("link_tags (workspace_id, tag, sort_key)", "", tags).await.map(drop)
    }

    /// Stores the codes that a ledger granted to links that exist.
    pub async fn add_codes(&mut self, ledger: Ledger<'_>) -> Result<()> {
        self.insert_codes(ledger, &[]).await
    }

    /// The link to copy beside its code, which spares a visit the reading of a second page. Only the counter's
    /// codes get one: the others are stored in random order, where wider rows would slow an import.
    fn worth_copying<'a>(&self, held: &Holding, new_links: &[&'a Link]) -> Option<&'a Link> {
        const LONGEST_TARGET: usize = 400;
        held.slot.number().filter(|&number| number < self.next_number)?;
        let link = new_links[new_links.binary_search_by_key(&held.link?, |link| link.id).ok()?];
        let is_plain =
            link.content.terms == Terms::NONE && link.content.target.as_str().len() <= LONGEST_TARGET;
        is_plain.then_some(link)
    }

    async fn insert_codes(&mut self, ledger: Ledger<'_>, new_links: &[&Link]) -> Result<()> {
        let (mut holdings, retaken) = ledger.into_granted();
        if !retaken.is_empty() {
            self.tx
                .execute("DELETE FROM codes WHERE slot IN [?] AND link_id IS NULL", params![&retaken[..]])
                .await?;
        }
        self.entry.added.extend(retaken);
        holdings.sort_unstable_by_key(|held| held.slot);
        self.entry.added.extend(holdings.iter().flat_map(|held| held.fold.into_iter().chain([held.slot])));
        let row = |held: Holding| {
            let copy = self.worth_copying(&held, new_links);
            let (creator, target) = copy.map(|link| (link.creator, link.content.target.as_str())).unzip();
            params![
                held.slot,
                held.code.as_str(),
                held.fold,
                held.workspace,
                held.link,
                creator.flatten(),
                target
            ]
        };
        let rows = holdings.into_iter().map(row).collect();
        self.tx
            .insert("codes (slot, code, fold, workspace_id, link_id, creator_id, target)", "", rows)
            .await
            .map(drop)
    }

    /// Codes that `new` no longer has become tombstones; the ones it gains go through [`Write::add_codes`].
    pub async fn replace_link(&mut self, old: &Link, new: &Link) -> Result<()> {
        self.remove_rows(std::slice::from_ref(old)).await?;
        self.insert_rows(&[new]).await?;
        self.reindex(new).await?;
        if Route::from(old) != Route::from(new) {
            let sql = format!("UPDATE codes SET {NO_COPY} WHERE slot IN [?] AND target IS NOT NULL");
            self.tx.execute(&sql, params![&self.slots_of(old)[..]]).await?;
        }
        let dropped = old.codes().filter(|code| new.codes().all(|kept| kept != *code));
        self.bury(dropped.map(|code| (old.domain, code)).collect()).await
    }

    pub async fn add_revision(&mut self, link: LinkId, revision: &Revision) -> Result<()> {
        let sql = "INSERT INTO link_history (link_id, revision, changed_at, changed_by, changes)
                   SELECT ?, coalesce(max(revision), 0) + 1, ?, ?, ? FROM link_history WHERE link_id = ?";
        let Revision { at, by, changes } = revision;
        self.tx.execute(sql, params![link, *at, by.as_str(), Json(changes), link]).await.map(drop)
    }

    pub async fn delete_links(&mut self, links: &[Link]) -> Result<()> {
        self.remove_rows(links).await?;
        self.bury(links.iter().flat_map(|link| link.codes().map(|code| (link.domain, code))).collect())
            .await?;
        let gone: Vec<LinkId> = links.iter().map(|link| link.id).collect();
        self.tx.execute("DELETE FROM link_history WHERE link_id IN [?]", params![&gone[..]]).await?;
        let owned: Vec<_> = links.iter().map(|link| (link.workspace, link.id)).collect();
        clicks::note_erasures(&mut self.tx, &owned, clicks::Erasure::FOREVER).await
    }

    /// Takes one click from a link's limit. False if there was none left.
    pub async fn spend(&mut self, id: LinkId) -> Result<bool> {
        let Some(mut link) = self.link(id).await?.filter(|link| !link.is_used_up()) else { return Ok(false) };
        self.tx.execute("UPDATE links SET spent = spent + 1 WHERE id = ?", params![id]).await?;
        link.spent += 1;
        if link.is_used_up() {
            self.note_changed(&link);
            self.void_zones([&link]).await?;
        }
        Ok(true)
    }

    fn slots_of(&self, link: &Link) -> Vec<Slot> {
        link.codes().map(|code| self.secret.slot(link.domain, code.as_str())).collect()
    }

    fn note_changed(&mut self, link: &Link) {
        self.entry.changed.extend(self.slots_of(link));
    }

    async fn remove_rows(&mut self, links: &[Link]) -> Result<()> {
        links.iter().for_each(|link| self.note_changed(link));
        let gone: Vec<LinkId> = links.iter().map(|link| link.id).collect();
        self.tx.execute("DELETE FROM links WHERE id IN [?]", params![&gone[..]]).await?;
        let mut tagged = std::collections::BTreeMap::<_, Vec<i64>>::new();
        for link in links {
            for tag in &link.content.tags {
                tagged.entry((link.workspace, tag.as_str())).or_default().push(link.sort_key());
            }
        }
        for ((workspace, tag), keys) in tagged {
            let sql = "DELETE FROM link_tags WHERE workspace_id = ? AND tag = ? AND sort_key IN [?]";
            self.tx.execute(sql, params![workspace, tag, keys]).await?;
        }
        self.void_zones(links).await?;
        self.unindex(links).await
    }

    async fn bury(&mut self, codes: Vec<(DomainId, &Code)>) -> Result<()> {
        let mut slots = Vec::new();
        for (domain, code) in codes {
            slots.push(self.secret.slot(domain, code.as_str()).0);
            self.entry.changed.push(self.secret.fold_slot(domain, code.as_str()));
        }
        let sql = format!("UPDATE codes SET link_id = NULL, {NO_COPY} WHERE slot IN [?]");
        self.tx.execute(&sql, params![slots]).await.map(drop)
    }
}
