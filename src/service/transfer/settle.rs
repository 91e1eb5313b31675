//! Stores a batch of an import, or in a dry run works out what that would do, and accounts for every row.

use std::sync::Arc;

use foldhash::HashMap;

use super::check::{Step, Wanted};
use super::{Event, Outcome, RowResult, Totals};
use crate::domain::claim::{Claim, Clash, Ledger};
use crate::domain::code::Code;
use crate::domain::link::{Link, Naming, NewLink};
use crate::domain::secret::Purpose;
use crate::domain::{Error, LinkId, Result};
use crate::service::Service;
use crate::service::links::Outcome as Stored;
use crate::store::transfer::Rehearsal;

/// Only a file built for it makes a row's derived codes clash more often.
const MAX_CLASHES: usize = 20;

pub struct Settlement {
    service: Arc<Service>,
    /// In a dry run, the codes that earlier batches would have taken.
    rehearsal: Option<Rehearsal>,
    every_row: bool,
    pub totals: Totals,
}

enum Fate {
    Created,
    AlreadyThere,
    Refused(Error),
}

fn code_of(link: &NewLink) -> &Code {
    match &link.naming {
        Naming::Custom(code) => code,
        Naming::Generated { .. } => unreachable!("the checker gives every imported link its code"),
    }
}

impl Settlement {
    pub async fn new(service: Arc<Service>, dry_run: bool, every_row: bool) -> Result<Self> {
        let rehearsal =
            if dry_run { Some(Rehearsal::new(&service.config.scratch_dir()).await?) } else { None };
        Ok(Self { service, rehearsal, every_row, totals: Totals::default() })
    }

    pub async fn settle(&mut self, mut steps: Vec<Step>) -> Result<Vec<Event>> {
        let mut fates: Vec<Fate> = steps.iter().map(|_| Fate::Created).collect();
        let mut open: Vec<(&mut Wanted, &mut Fate)> = (steps.iter_mut().zip(&mut fates))
            .filter_map(
                |(step, fate)| if let Step::Store(wanted) = step { Some((wanted, fate)) } else { None },
            )
            .collect();
        while !open.is_empty() {
            let links: Vec<&NewLink> = open.iter().map(|(wanted, _)| &*wanted.link).collect();
            let mut results = self.attempt(&links).await?.into_iter();
            open.retain_mut(|(wanted, fate)| {
                **fate = results.next().unwrap_or(Fate::Created);
                let Some(clashes) = wanted
                    .clashes
                    .filter(|&clashes| matches!(fate, Fate::Refused(_)) && clashes < MAX_CLASHES)
                else {
                    return false;
                };
                wanted.clashes = Some(clashes + 1);
                wanted.link.naming = Naming::Custom(self.service.derive_code(&wanted.link, clashes + 1));
                true
            });
        }
        let mut events = Vec::new();
        for (step, fate) in steps.into_iter().zip(fates) {
            match step {
                Step::Store(wanted) => self.account(wanted, fate, &mut events),
                Step::Say(event) => {
                    self.totals.failed += u64::from(matches!(event, Event::Row(_)));
                    events.push(event);
                }
            }
        }
        Ok(events)
    }

    fn account(&mut self, wanted: Wanted, fate: Fate, events: &mut Vec<Event>) {
        let Wanted { line, old_short_url, link, warnings, .. } = wanted;
        let (outcome, total, reason) = match fate {
            Fate::Created => (Outcome::Created, &mut self.totals.created, warnings.join(". ")),
            Fate::AlreadyThere => (Outcome::Skipped, &mut self.totals.skipped, String::new()),
            Fate::Refused(error) => (Outcome::Failed, &mut self.totals.failed, error.detail),
        };
        *total += 1;
        if outcome == Outcome::Created {
            events.extend(warnings.into_iter().map(|reason| Event::Warning { line, reason }));
        }
        if self.every_row || outcome == Outcome::Failed {
            let short_url = match outcome {
                Outcome::Failed => String::new(),
                _ => self.service.resolver.site().short_url(link.domain, code_of(&link)),
            };
            let url = link.content.target.as_str().to_owned();
            events.push(Event::Row(RowResult { line, outcome, old_short_url, short_url, url, reason }));
        }
    }

    async fn attempt(&mut self, links: &[&NewLink]) -> Result<Vec<Fate>> {
        let service = &self.service;
        let clashes = match &mut self.rehearsal {
            Some(rehearsal) => service.rehearse(rehearsal, links).await?,
            None => {
                let stored =
                    service.store_links(links.iter().map(|&link| Ok(link.clone())).collect(), None).await?;
                let clash = |outcome| match outcome {
                    Stored::Refused { error, holder } => Some(Clash { error, holder }),
                    Stored::Created(_) | Stored::Reused(_) => None,
                };
                stored.into_iter().map(clash).collect()
            }
        };
        let holders: Vec<LinkId> = clashes.iter().filter_map(|clash| clash.as_ref()?.holder).collect();
        let holders =
            if holders.is_empty() { Vec::new() } else { service.store.links_by_id(&holders).await? };
        let holders: HashMap<LinkId, Link> = holders.into_iter().map(|link| (link.id, link)).collect();
        let fate = |(wanted, clash): (&&NewLink, Option<Clash>)| {
            let Some(Clash { mut error, holder }) = clash else { return Fate::Created };
            let holder = holder.filter(|_| error.field.as_deref() == Some("code"));
            let own = |link: &&Link| link.workspace == wanted.workspace;
            match (holder, holder.and_then(|id| holders.get(&id)).filter(own)) {
                (_, Some(link)) if link.content.target == wanted.content.target => return Fate::AlreadyThere,
                (Some(id), _) if id == service.rehearsed_id(wanted) => return Fate::AlreadyThere,
                (Some(id), link) if link.is_some() || id.0 < 0 => {
                    error.detail += " by a link to another target"
                }
                _ => {}
            }
            Fate::Refused(error)
        };
        Ok(links.iter().zip(clashes).map(fate).collect())
    }
}

impl Service {
    /// Puts the links before the same ledger as storing them would.
    async fn rehearse(&self, rehearsal: &mut Rehearsal, links: &[&NewLink]) -> Result<Vec<Option<Clash>>> {
        let claims: Vec<Vec<Claim>> =
            links.iter().map(|link| Claim::all_of(link, code_of(link).clone(), LinkId(0))).collect();
        let (all, mut ledger) = (claims.concat(), Ledger::new(self.secret()));
        let (slots, folds) = Ledger::new(self.secret()).unread(&all);
        rehearsal.holdings(&slots, &folds).await?.into_iter().for_each(|held| ledger.add_stored(held));
        self.store.read_holdings(&mut ledger, &all).await?;
        let (mut clashes, mut granted) = (Vec::new(), Vec::new());
        for (wanted, claims) in links.iter().zip(claims) {
            let clash = claims.iter().enumerate().find_map(|(at, claim)| {
                let Clash { error, holder } = ledger.check(claim).err()?;
                Some(Clash { error: if at == 0 { error } else { error.on("aliases") }, holder })
            });
            if clash.is_none() {
                let link = self.rehearsed_id(wanted);
                granted.extend(claims.into_iter().map(|claim| ledger.grant(Claim { link, ..claim })));
            }
            clashes.push(clash);
        }
        rehearsal.add(granted).await?;
        Ok(clashes)
    }

    /// Stands for a link that a dry run would have made. It is negative, and the same for the same target.
    fn rehearsed_id(&self, link: &NewLink) -> LinkId {
        LinkId(
            self.secret().hash(Purpose::Import, -1, link.content.target.as_str().as_bytes()) as i64
                | i64::MIN,
        )
    }
}
