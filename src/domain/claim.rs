//! Who may have a code. Nobody may take one that would capture visits meant for another owner.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::code::{self, Code};
use super::generate::Style;
use super::link::{Naming, NewLink};
use super::{DomainId, Error, LinkId, Secret, Slot, WorkspaceId};

/// A code that was given out. Once its link is deleted it stays, as a tombstone.
#[derive(Clone, Debug, PartialEq)]
pub struct Holding {
    pub slot: Slot,
    pub code: Code,
    /// Set if the code's letter case is forgiven.
    pub fold: Option<Slot>,
    pub workspace: WorkspaceId,
    pub link: Option<LinkId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// From the counter. Nobody chose it, so only an exact clash matters.
    Counter,
    Generated,
    Custom,
    /// Another shortener may have told `xY7` from `Xy7`, and both must go on working.
    Imported {
        case_sensitive: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Claim {
    pub domain: DomainId,
    pub code: Code,
    pub source: Source,
    pub workspace: WorkspaceId,
    pub link: LinkId,
    pub by_admin: bool,
}

impl Claim {
    /// The claim on `code`, then one for each alias.
    pub fn all_of(link: &NewLink, code: Code, id: LinkId) -> Vec<Claim> {
        let chosen = |case_sensitive| {
            if link.imported.is_some() { Source::Imported { case_sensitive } } else { Source::Custom }
        };
        let source = match link.naming {
            Naming::Custom(_) => {
                chosen(link.imported.as_ref().is_some_and(|imported| imported.case_sensitive))
            }
            Naming::Generated { style: Style::Permuted, .. } => Source::Counter,
            Naming::Generated { .. } => Source::Generated,
        };
        let NewLink { domain, workspace, by_admin, .. } = *link;
        let claim = |code, source| Claim { domain, code, source, workspace, link: id, by_admin };
        let aliases = link.content.aliases.iter().filter(|alias| **alias != code);
        std::iter::once(claim(code.clone(), source))
            .chain(aliases.map(|alias| claim(alias.clone(), chosen(false))))
            .collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Clash {
    pub error: Error,
    pub code: Code,
    /// The link that has exactly this code, if one does.
    pub holder: Option<LinkId>,
}

/// The stored holdings near some claims, and the claims granted since.
pub struct Ledger<'a> {
    secret: &'a Secret,
    holdings: HashMap<Slot, Holding>,
    spellings: HashMap<Slot, Vec<Slot>>,
    asked: HashSet<Slot>,
    granted: Vec<Slot>,
    /// The tombstones that the grants replace.
    retaken: Vec<Slot>,
}

impl<'a> Ledger<'a> {
    pub fn new(secret: &'a Secret) -> Self {
        Self {
            secret,
            holdings: HashMap::default(),
            spellings: HashMap::default(),
            asked: HashSet::default(),
            granted: Vec::new(),
            retaken: Vec::new(),
        }
    }

    /// The slots and the fold slots that must be read, and added, before these claims are checked.
    pub fn unread(&mut self, claims: &[Claim]) -> (Vec<Slot>, Vec<Slot>) {
        let (mut slots, mut folds) = (Vec::new(), Vec::new());
        for claim in claims {
            for text in reach(claim) {
                slots.push(self.secret.slot(claim.domain, text));
                folds.extend(
                    (claim.source != Source::Counter).then(|| self.secret.fold_slot(claim.domain, text)),
                );
            }
        }
        slots.retain(|&slot| self.asked.insert(slot));
        folds.retain(|&slot| self.asked.insert(slot));
        (slots, folds)
    }

    /// What is stored never replaces what was granted since.
    pub fn add_stored(&mut self, holding: Holding) {
        if !self.holdings.contains_key(&holding.slot) {
            self.add(holding);
        }
    }

    fn add(&mut self, holding: Holding) {
        if let Some(fold) = holding.fold {
            self.spellings.entry(fold).or_default().push(holding.slot);
        }
        self.holdings.insert(holding.slot, holding);
    }

    pub fn check(&self, claim: &Claim) -> Result<(), Box<Clash>> {
        let text = claim.code.as_str();
        let clash = |why: &str, holder| {
            Err(Box::new(Clash {
                error: Error::conflict("code_taken", format!("The code {text} {why}")).on("code"),
                code: claim.code.clone(),
                holder,
            }))
        };
        let is_own = |held: &Holding| {
            held.link == Some(claim.link)
                || held.workspace == claim.workspace && claim.workspace != WorkspaceId::ANONYMOUS
        };
        let is_strangers = |held: &Holding| !(is_own(held) || claim.by_admin && held.link.is_none());
        let generated = matches!(claim.source, Source::Counter | Source::Generated);

        match self.holdings.get(&self.secret.slot(claim.domain, text)) {
            Some(held) if held.link == Some(claim.link) => return Ok(()),
            Some(held) if held.link.is_some() || generated || is_strangers(held) => {
                return clash("is taken", held.link);
            }
            _ if claim.source == Source::Counter => return Ok(()),
            _ => {}
        }
        let differs_in_case_only = |held: &Holding| {
            held.link.is_some_and(|link| link != claim.link)
                && code::fold_case(held.code.as_str()) == code::fold_case(text)
        };
        if claim.source == Source::Custom && self.near(claim.domain, text).any(differs_in_case_only) {
            return clash("is taken in another letter case", None);
        }
        match reach(claim).find(|part| self.near(claim.domain, part).any(is_strangers)) {
            Some(part) if part.len() < code::trim_punctuation(text).len() => {
                clash(&format!("lies under {part}, which is taken"), None)
            }
            Some(_) => clash("is taken in another letter case or with other punctuation", None),
            None => Ok(()),
        }
    }

    /// The first clash among the claims on a new link's aliases.
    pub fn check_aliases(&self, claims: &[Claim]) -> Result<(), Box<Clash>> {
        let clash = claims.iter().try_for_each(|claim| self.check(claim));
        clash.map_err(|clash| Box::new(Clash { error: clash.error.on("aliases"), ..*clash }))
    }

    /// Records a claim that passed [`Ledger::check`].
    pub fn grant(&mut self, claim: Claim) {
        let forgiving = matches!(claim.source, Source::Custom | Source::Imported { case_sensitive: false });
        let holding = Holding {
            slot: self.secret.slot(claim.domain, claim.code.as_str()),
            fold: forgiving.then(|| self.secret.fold_slot(claim.domain, claim.code.as_str())),
            code: claim.code,
            workspace: claim.workspace,
            link: Some(claim.link),
        };
        if claim.source == Source::Custom {
            // A workspace that brings a code back in another letter case wants visits to the old spelling too.
            let is_revived = |old: &&Holding| {
                old.link.is_none()
                    && old.fold.is_some()
                    && old.workspace == holding.workspace
                    && old.slot != holding.slot
                    && code::fold_case(old.code.as_str()) == code::fold_case(holding.code.as_str())
            };
            let revived: Vec<Slot> = self
                .near(claim.domain, holding.code.as_str())
                .filter(is_revived)
                .map(|old| old.slot)
                .collect();
            self.retaken.extend(revived);
        }
        self.granted.push(holding.slot);
        self.retaken.extend(self.holdings.contains_key(&holding.slot).then_some(holding.slot));
        self.add(holding);
    }

    /// The rows to store, and the slots of the tombstones that they replace.
    pub fn into_granted(mut self) -> (Vec<Holding>, Vec<Slot>) {
        (self.granted.iter().filter_map(|slot| self.holdings.remove(slot)).collect(), self.retaken)
    }

    /// The holdings that a visit to `text` could reach, exactly or forgiven.
    fn near(&self, domain: DomainId, text: &str) -> impl Iterator<Item = &Holding> {
        let spellings =
            self.spellings.get(&self.secret.fold_slot(domain, text)).into_iter().flatten().copied();
        spellings.chain([self.secret.slot(domain, text)]).filter_map(|slot| self.holdings.get(&slot))
    }
}

/// The codes whose visits a claim could capture: itself, itself without punctuation, and those it lies under.
fn reach(claim: &Claim) -> impl Iterator<Item = &str> {
    let text = claim.code.as_str();
    let trimmed = Some(code::trim_punctuation(text)).filter(|trimmed| *trimmed != text);
    std::iter::once(text).chain(trimmed).chain(code::prefixes(text))
}
