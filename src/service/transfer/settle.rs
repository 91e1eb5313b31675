//! Stores a batch of an import, or in a dry run works out what that would do, and accounts for every row.

use std::sync::Arc;

use foldhash::HashMap;

use super::check::{Step, Wanted, failure};
use super::{Event, Outcome, RowResult, Totals};
use crate::domain::claim::{Claim, Clash, Ledger};
use crate::domain::code::Code;
use crate::domain::link::{Link, Naming, NewLink};
use crate::domain::secret::Purpose;
use crate::domain::{Error, LinkId, Result};
use crate::service::Service;
use crate::service::links::Outcome as Stored;
use crate::store::links::Rehearsal;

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
    /// Another link has this one of its several codes. If that leads elsewhere, the error says so.
    Without(Code, Option<Error>),
}

impl Wanted {
    /// Gives up one of several codes, and returns the old short URL that it stood for.
    fn give_up(&mut self, code: &Code) -> String {
        let old = |code: &Code| {
            let found = self.old_aliases.iter().find(|(alias, _)| alias == code.as_str());
            found.map_or(code.as_str(), |(_, url)| url).to_owned()
        };
        let link = Arc::make_mut(&mut self.link);
        link.content.aliases.retain(|alias| alias != code);
        if code != code_of(link) {
            return old(code);
        }
        let next = link.content.aliases.remove(0);
        let given_up = std::mem::replace(&mut self.old_short_url, old(&next));
        link.naming = Naming::Custom(next);
        link.imported.iter_mut().for_each(|imported| imported.case_sensitive = false);
        given_up
    }
}

fn codes_of(link: &NewLink) -> impl Iterator<Item = &Code> {
    std::iter::once(code_of(link)).chain(&link.content.aliases)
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
        let mut lost = Vec::new();
        while !open.is_empty() {
            let links: Vec<&Arc<NewLink>> = open.iter().map(|(wanted, _)| &wanted.link).collect();
            let mut results = self.attempt(&links).await?.into_iter();
            open.retain_mut(|(wanted, fate)| {
                **fate = results.next().unwrap_or(Fate::Created);
                if let Fate::Without(code, error) = fate {
                    let old_short_url = wanted.give_up(code);
                    if let Some(error) = error.take() {
                        let url = wanted.link.content.target.as_str().to_owned();
                        lost.push((wanted.line, failure(wanted.line, old_short_url, url, error.detail)));
                    } else {
                        Arc::make_mut(&mut wanted.link)
                            .imported
                            .iter_mut()
                            .for_each(|imported| imported.clicks = 0);
                        wanted.warnings.push(format!(
                            "The code {} already leads to this target, so the row's other codes are a \
                             separate link, without its click total",
                            code.as_str()
                        ));
                    }
                    return true;
                }
                let Some(clashes) = wanted
                    .clashes
                    .filter(|&clashes| matches!(fate, Fate::Refused(_)) && clashes < MAX_CLASHES)
                else {
                    return false;
                };
                wanted.clashes = Some(clashes + 1);
                Arc::make_mut(&mut wanted.link).naming =
                    Naming::Custom(self.service.derive_code(&wanted.link, clashes + 1));
                true
            });
        }
        let mut events = Vec::new();
        lost.sort_by_key(|(line, _)| *line);
        let mut lost = lost.into_iter().peekable();
        for (step, fate) in steps.into_iter().zip(fates) {
            match step {
                Step::Store(wanted) => {
                    while let Some((_, event)) = lost.next_if(|(line, _)| *line <= wanted.line) {
                        self.say(event, &mut events);
                    }
                    self.account(wanted, fate, &mut events);
                }
                Step::Say(event) => self.say(event, &mut events),
            }
        }
        Ok(events)
    }

    fn say(&mut self, event: Event, events: &mut Vec<Event>) {
        self.totals.failed += u64::from(matches!(event, Event::Row(_)));
        events.push(event);
    }

    fn account(&mut self, wanted: Wanted, fate: Fate, events: &mut Vec<Event>) {
        let Wanted { line, old_short_url, link, warnings, .. } = wanted;
        let (outcome, total, reason) = match fate {
            Fate::Created => (Outcome::Created, &mut self.totals.created, warnings.join(". ")),
            Fate::AlreadyThere => (Outcome::Skipped, &mut self.totals.skipped, String::new()),
            Fate::Refused(error) => (Outcome::Failed, &mut self.totals.failed, error.detail),
            Fate::Without(..) => unreachable!("a link that gives up a code is tried again"),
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

    async fn attempt(&mut self, links: &[&Arc<NewLink>]) -> Result<Vec<Fate>> {
        let service = &self.service;
        let clashes = match &mut self.rehearsal {
            Some(rehearsal) => service.rehearse(rehearsal, links).await?,
            None => {
                let stored =
                    service.store_links(links.iter().map(|&link| Ok(link.clone())).collect(), None).await?;
                let clash = |outcome| match outcome {
                    Stored::Taken(clash) => Ok(Some(*clash)),
                    Stored::Created(_) | Stored::Reused(_) => Ok(None),
                    Stored::Refused(error) => Err(error),
                };
                stored.into_iter().map(clash).collect::<Result<_>>()?
            }
        };
        let holders: Vec<LinkId> = clashes.iter().filter_map(|clash| clash.as_ref()?.holder).collect();
        let holders =
            if holders.is_empty() { Vec::new() } else { service.store.links_by_id(&holders).await? };
        let holders: HashMap<LinkId, Link> = holders.into_iter().map(|link| (link.id, link)).collect();
        let fate = |(wanted, clash): (&&Arc<NewLink>, Option<Clash>)| {
            let Some(Clash { mut error, code, holder }) = clash else { return Fate::Created };
            // The link can do without that code if it has another.
            let spare = codes_of(wanted).any(|other| *other != code).then_some(code);
            let there =
                |code: Option<Code>| code.map_or(Fate::AlreadyThere, |code| Fate::Without(code, None));
            let own = |link: &&Link| link.workspace == wanted.workspace;
            match (holder, holder.and_then(|id| holders.get(&id)).filter(own)) {
                (_, Some(link)) if link.content.target == wanted.content.target => {
                    let has_all = || codes_of(wanted).all(|code| link.codes().any(|held| held == code));
                    return there(spare.filter(|_| !has_all()));
                }
                (Some(id), _) if id == service.rehearsed_id(wanted) => return there(spare),
                (Some(id), link) if link.is_some() || id.0 < 0 => {
                    error.detail += " by a link to another target"
                }
                _ => {}
            }
            match spare {
                Some(code) => Fate::Without(code, Some(error)),
                None => Fate::Refused(error),
            }
        };
        Ok(links.iter().zip(clashes).map(fate).collect())
    }
}

impl Service {
    /// Puts the links before the same ledger as storing them would.
    async fn rehearse(
        &self,
        rehearsal: &mut Rehearsal,
        links: &[&Arc<NewLink>],
    ) -> Result<Vec<Option<Clash>>> {
        let claims: Vec<Vec<Claim>> =
            links.iter().map(|link| Claim::all_of(link, code_of(link).clone(), LinkId(0))).collect();
        let (all, mut ledger) = (claims.concat(), Ledger::new(self.secret()));
        let (slots, folds) = Ledger::new(self.secret()).unread(&all);
        rehearsal.holdings(&slots, &folds).await?.into_iter().for_each(|held| ledger.add_stored(held));
        self.store.read_holdings(&mut ledger, &all).await?;
        let mut clashes = Vec::new();
        for (wanted, claims) in links.iter().zip(claims) {
            let clash = ledger.check(&claims[0]).and_then(|()| ledger.check_aliases(&claims[1..])).err();
            if clash.is_none() {
                let link = self.rehearsed_id(wanted);
                claims.into_iter().for_each(|claim| ledger.grant(Claim { link, ..claim }));
            }
            clashes.push(clash.map(|clash| *clash));
        }
        rehearsal.add(ledger.into_granted().0).await?;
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
