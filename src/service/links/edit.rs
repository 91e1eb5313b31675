//! Editing and deleting links.

use std::sync::Arc;

use super::{ListQuery, take_password, visible};
use crate::clock;
use crate::domain::caller::{Caller, Right};
use crate::domain::claim::{Claim, Ledger, Source};
use crate::domain::link::{self, Link, LinkFields, LinkView, MAX_ALIASES, Revision, Rules};
use crate::domain::site::Site;
use crate::domain::{DomainId, Error, LinkId, Result};
use crate::service::Service;
use crate::store::Write;
use crate::store::links::Filter;

impl Service {
    pub async fn edit_link(&self, caller: &Caller, id: &str, mut fields: LinkFields) -> Result<LinkView> {
        let link = self.find_link(caller, Right::Write, id).await?;
        fields.password_hash = match take_password(&mut fields)? {
            Some(Some(password)) => Some(Some(self.passwords.hash(&password).await?)),
            kept_or_cleared => kept_or_cleared,
        };
        if fields.max_clicks.flatten().is_some() {
            self.clicks.flush().await?;
        }
        let before = self.view(link).await?;
        let mut write = self.store.write().await?;
        let old = visible(caller, write.link(self.link_id(id)?).await?)?;
        let mut new = self.edited(&old, fields, &self.resolver.site())?;
        if old.content.terms.max_clicks.is_none() && new.content.terms.max_clicks.is_some() {
            // The clicks that a link already has count against its first limit.
            new.spent = before.clicks as i64;
        }
        if new != old {
            new.updated_at = clock::now().max(old.updated_at);
            self.claim_new_codes(&mut write, caller, &old, &new).await?;
            write.replace_link(&old, &new).await?;
            let revision =
                Revision { at: new.updated_at, by: caller.name.clone(), changes: link::changes(&old, &new) };
            if !revision.changes.is_empty() {
                write.add_revision(new.id, &revision).await?;
            }
            self.commit(write).await?;
            if !new.codes().eq(old.codes()) {
                self.spread_codes(&[&new]).await;
            }
        }
        Ok(LinkView::new(new, before.clicks, &self.resolver.site(), self.secret(), clock::now()))
    }

    fn edited(&self, old: &Link, fields: LinkFields, site: &Site) -> Result<Link> {
        let refuse = |field: &str, rule: &str| {
            Err(Error::invalid("invalid_option", format!("{field} {rule}")).on(field))
        };
        let for_creation = [
            ("style", fields.style.is_some()),
            ("length", fields.length.is_some()),
            ("reuse", fields.reuse.is_some()),
        ];
        if let Some((field, _)) = for_creation.into_iter().find(|(_, given)| *given) {
            return refuse(field, "can be given only when a link is created");
        }
        let named = |name: &Option<String>| {
            name.as_deref().map_or(Some(DomainId::MAIN), |name| site.domain_named(name))
        };
        if fields.domain.as_ref().is_some_and(|name| named(name) != Some(old.domain)) {
            return refuse("domain", "can't be changed, because the short URL would stop working");
        }
        let rules = Rules { targets: &self.config.target_rules, site, domain: old.domain };
        let code = match &fields.code {
            Some(None) => return refuse("code", "can't be cleared"),
            Some(Some(code)) if code != old.code.as_str() => rules.code(code, "code")?,
            _ => old.code.clone(),
        };
        let mut content = fields.content(Some(&old.content), rules)?;
        if !content.aliases.contains(&old.code) {
            content.aliases.push(old.code.clone());
        }
        content.aliases.retain(|alias| *alias != code);
        if content.aliases.len() > MAX_ALIASES {
            return refuse("aliases", &format!("would be more than {MAX_ALIASES} with the old code"));
        }
        Ok(Link { code, content, ..old.clone() })
    }

    async fn claim_new_codes(
        &self,
        write: &mut Write,
        caller: &Caller,
        old: &Link,
        new: &Link,
    ) -> Result<()> {
        let Link { domain, workspace, id: link, .. } = *new;
        let gained = new.codes().filter(|code| old.codes().all(|had| had != *code)).cloned();
        let claims: Vec<Claim> = gained
            .map(|code| Claim {
                domain,
                code,
                source: Source::Custom,
                workspace,
                link,
                by_admin: caller.is_admin(),
            })
            .collect();
        let mut ledger = Ledger::new(self.secret());
        write.read_holdings(&mut ledger, &claims).await?;
        for claim in &claims {
            let field = if claim.code == new.code { "code" } else { "aliases" };
            ledger.check(claim).map_err(|clash| clash.error.on(field))?;
        }
        claims.into_iter().for_each(|claim| ledger.grant(claim));
        write.add_codes(ledger).await
    }

    pub async fn delete_link(&self, caller: &Caller, id: &str) -> Result<()> {
        if caller.may_delete.is_none() {
            caller.require(Right::Write)?;
        }
        let (id, mut write) = (self.link_id(id)?, self.store.write().await?);
        let link =
            write.link(id).await?.filter(|link| caller.may_delete == Some(id) || caller.sees(link.workspace));
        write.delete_links(&[link.ok_or_else(|| Error::not_found("link"))?]).await?;
        self.commit(write).await
    }

    /// Deletes the links that match, or with `all` every link of the workspace, and returns how many.
    pub async fn delete_links(self: &Arc<Self>, caller: &Caller, query: &ListQuery) -> Result<u64> {
        caller.require(Right::Write)?;
        query.check_for_deletion()?;
        let (service, filter) = (self.clone(), self.filter(caller, query)?);
        // A task of its own, so that it does not stop halfway when the caller hangs up.
        tokio::spawn(async move { service.delete_matching(&filter).await }).await.map_err(Error::internal)?
    }

    /// In small transactions, so that other writes get their turn.
    async fn delete_matching(&self, filter: &Filter) -> Result<u64> {
        const AT_ONCE: usize = 250;
        let (mut deleted, mut below) = (0, Some(i64::MAX));
        while let Some(before) = below {
            let found = self.store.list(filter, before, AT_ONCE).await?;
            below = found.get(AT_ONCE - 1).map(Link::sort_key);
            let ids: Vec<LinkId> = found.iter().map(|link| link.id).collect();
            let mut write = self.store.write().await?;
            let still_matching = write.list_among(filter, &ids).await?;
            write.delete_links(&still_matching).await?;
            self.commit(write).await?;
            deleted += still_matching.len() as u64;
        }
        Ok(deleted)
    }
}
