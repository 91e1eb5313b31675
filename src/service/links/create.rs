//! Creating links: the checks that need no database, rate limits, and repeated requests.

use super::named_domain;
use super::{Outcome, take_password};
use crate::clock;
use crate::domain::caller::{Caller, Right};
use crate::domain::claim::{Claim, Ledger, Source};
use crate::domain::link::{LinkFields, LinkView, NewLink, Rules};
use crate::domain::secret::Purpose;
use crate::domain::site::Site;
use crate::domain::{DomainId, Error, Result, Time, WorkspaceId};
use crate::service::Service;
use crate::store::links::ReplyKey;

pub const MAX_BATCH: usize = 1000;

pub struct Created {
    pub link: LinkView,
    /// False if an existing link was handed back.
    pub is_new: bool,
}

/// A caller's key for a request, and the request in a form that is equal when it is repeated.
#[derive(Clone, Copy)]
pub struct Idempotency<'a> {
    pub key: &'a str,
    pub request: &'a [u8],
}

impl Service {
    pub async fn create_link(
        &self,
        caller: &Caller,
        fields: LinkFields,
        repeat: Option<Idempotency<'_>>,
    ) -> Result<Created> {
        let mut results = self.create_links(caller, vec![Ok(fields)], repeat).await?;
        results.pop().unwrap_or_else(|| Err(Error::internal("a creation had no result")))
    }

    /// One result for each entry, in order. An entry that is already an error stays one.
    pub async fn create_links(
        &self,
        caller: &Caller,
        entries: Vec<Result<LinkFields>>,
        repeat: Option<Idempotency<'_>>,
    ) -> Result<Vec<Result<Created>>> {
        caller.require(Right::Create)?;
        let now = clock::now();
        let reply_key = repeat.map(|repeat| self.reply_key(caller, repeat)).transpose()?;
        if let Some(key) = reply_key
            && let Some(kept) = self.store.reply(key, now).await?
        {
            return self.present(Outcome::replay(kept)?).await;
        }
        let site = self.resolver.site();
        let checked: Vec<_> =
            entries.into_iter().map(|fields| self.check_new(caller, fields?, &site, now)).collect();
        let valid = checked.iter().flatten().count() as u32;
        if caller.rate_limited && valid > 0 {
            self.limits.shorten.take(caller.identity, valid).await?;
        }
        let mut links = Vec::with_capacity(checked.len());
        for mut entry in checked {
            if let Ok((link, Some(password))) = &mut entry {
                link.content.terms.password_hash = Some(self.passwords.hash(password).await?);
            }
            links.push(entry.map(|(link, _)| link.into()));
        }
        let outcomes = self.store_links(links, reply_key).await?;
        self.spread_codes(&outcomes.iter().filter_map(Outcome::created).collect::<Vec<_>>()).await;
        self.present(outcomes).await
    }

    /// Succeeds if the caller could take this code now, for a new link or for the one with id `link`.
    pub async fn check_code(
        &self,
        caller: &Caller,
        code: &str,
        domain: Option<&str>,
        link: Option<&str>,
    ) -> Result<()> {
        caller.require(Right::Create)?;
        let (site, workspace) = (self.resolver.site(), caller.workspace);
        let domain =
            domain.map_or_else(|| Ok(site.default_domain(workspace)), |name| named_domain(&site, name))?;
        let code = Rules { targets: &self.config.target_rules, site: &site, domain }.code(code, "code")?;
        let link = link.and_then(|id| self.secret().link_id(id)).unwrap_or_default();
        let claim =
            Claim { domain, code, source: Source::Custom, workspace, link, by_admin: caller.is_admin() };
        let mut ledger = Ledger::new(self.secret());
        self.store.read_holdings(&mut ledger, std::slice::from_ref(&claim)).await?;
        ledger.check(&claim).map_err(|clash| clash.error)
    }

    fn check_new(
        &self,
        caller: &Caller,
        mut fields: LinkFields,
        site: &Site,
        now: Time,
    ) -> Result<(NewLink, Option<String>)> {
        let password = take_password(&mut fields)?.flatten();
        // Hashing is slow, so it waits until the rest has passed.
        fields.password_hash = Some(password.as_ref().map(|_| String::new()));
        let domain = match &fields.domain {
            None => site.default_domain(caller.workspace),
            Some(None) => DomainId::MAIN,
            Some(Some(name)) => site.usable_domain(caller.workspace, name)?,
        };
        let link = self.new_link(caller, fields, site, domain)?;
        if link.content.terms.expires_at.is_some_and(|end| end <= now) {
            return Err(Error::invalid("invalid_option", "expiresAt must be in the future").on("expiresAt"));
        }
        Ok((link, password))
    }

    /// The checks that hold for imported links too.
    pub(in crate::service) fn new_link(
        &self,
        caller: &Caller,
        fields: LinkFields,
        site: &Site,
        domain: DomainId,
    ) -> Result<NewLink> {
        let rules = Rules { targets: &self.config.target_rules, site, domain };
        Ok(NewLink {
            workspace: caller.workspace,
            creator: caller.user,
            domain,
            naming: fields.naming(self.config.code_style, rules)?,
            reuse: fields.reuse.flatten() == Some(true),
            content: fields.content(None, rules)?,
            by_admin: caller.is_admin(),
            imported: None,
        })
    }

    fn reply_key(&self, caller: &Caller, repeat: Idempotency) -> Result<ReplyKey> {
        if !(1..=255).contains(&repeat.key.len()) {
            return Err(Error::invalid(
                "invalid_idempotency_key",
                "Idempotency-Key must have 1 to 255 characters",
            ));
        }
        let scoped = format!("{} {} {}", caller.workspace.0, caller.identity, repeat.key);
        let seal = |bytes| self.secret().seal(Purpose::Reply, bytes);
        Ok(ReplyKey { key: seal(scoped.as_bytes()), request: seal(repeat.request) })
    }

    async fn present(&self, outcomes: Vec<Outcome>) -> Result<Vec<Result<Created>>> {
        let reused = outcomes.iter().filter_map(|outcome| match outcome {
            Outcome::Reused(link) => Some(link.clone()),
            _ => None,
        });
        let mut reused = self.views(reused.collect()).await?.into_iter();
        let (site, now) = (self.resolver.site(), clock::now());
        let present = |outcome| match outcome {
            Outcome::Created(link) => {
                let delete_key =
                    (link.workspace == WorkspaceId::ANONYMOUS).then(|| self.secret().delete_key(link.id));
                let link = LinkView { delete_key, ..LinkView::new(link, 0, &site, self.secret(), now) };
                Ok(Created { link, is_new: true })
            }
            Outcome::Reused(_) => {
                Ok(Created { link: reused.next().ok_or_else(|| Error::not_found("link"))?, is_new: false })
            }
            Outcome::Taken(clash) => Err(clash.error),
            Outcome::Refused(error) => Err(error),
        };
        Ok(outcomes.into_iter().map(present).collect())
    }
}
