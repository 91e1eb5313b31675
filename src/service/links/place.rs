//! Inside a transaction: gives each new link its codes, or finds the link that stands in for it.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::numbers::Numbers;
use crate::domain::claim::{Claim, Clash, Ledger, Source};
use crate::domain::code::{self, Code};
use crate::domain::generate::{self, Alphabet, Style};
use crate::domain::link::{Link, Naming, NewLink};
use crate::domain::site::Site;
use crate::domain::target::Target;
use crate::domain::{Error, LinkId, Result, Secret, Time, WorkspaceId};
use crate::store::Write;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Outcome {
    Created(Link),
    Reused(Link),
    Taken(Box<Clash>),
    Refused(Error),
}

impl Outcome {
    pub fn created(&self) -> Option<&Link> {
        if let Self::Created(link) = self { Some(link) } else { None }
    }

    pub(super) fn replay((same_request, reply): (bool, String)) -> Result<Vec<Self>> {
        if !same_request {
            let detail = "This Idempotency-Key was already used with another request body";
            return Err(Error::conflict("idempotency_key_reused", detail));
        }
        serde_json::from_str(&reply).map_err(Error::internal)
    }
}

pub struct Placement<'a> {
    secret: &'a Secret,
    site: &'a Site,
    alphabet: Alphabet,
    numbers: &'a mut Numbers,
    now: Time,
    next_id: LinkId,
    ledger: Ledger<'a>,
    /// The links, stored or just placed, to each target that someone wants reused or hashed.
    by_target: HashMap<Target, Vec<Link>>,
    holders_read: HashSet<LinkId>,
}

fn is_hashed(link: &NewLink) -> bool {
    matches!(link.naming, Naming::Generated { style: Style::Hash, .. })
}

impl<'a> Placement<'a> {
    pub fn new(
        secret: &'a Secret,
        site: &'a Site,
        alphabet: Alphabet,
        numbers: &'a mut Numbers,
        next_id: LinkId,
        now: Time,
    ) -> Self {
        let (ledger, by_target) = (Ledger::new(secret), HashMap::default());
        Self {
            secret,
            site,
            alphabet,
            numbers,
            now,
            next_id,
            ledger,
            by_target,
            holders_read: HashSet::default(),
        }
    }

    pub fn into_ledger(self) -> Ledger<'a> {
        self.ledger
    }

    /// Picks each link's first candidate code, and reads all that placing them is likely to need.
    /// `None`, here and below, means that the numbers ran out.
    pub async fn read_ahead(&mut self, write: &mut Write, links: &[&NewLink]) -> Result<Option<Vec<Code>>> {
        let Some(codes) = links.iter().map(|link| self.candidate(link, 0)).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let claims: Vec<Claim> = links
            .iter()
            .zip(&codes)
            .flat_map(|(link, code)| Claim::all_of(link, code.clone(), self.next_id))
            .collect();
        write.read_holdings(&mut self.ledger, &claims).await?;

        let mut wanted: HashMap<WorkspaceId, Vec<&Target>> = HashMap::default();
        for link in links.iter().filter(|link| link.reuse || is_hashed(link)) {
            self.by_target.entry(link.content.target.clone()).or_default();
            if link.reuse && link.workspace != WorkspaceId::ANONYMOUS {
                wanted.entry(link.workspace).or_default().push(&link.content.target);
            }
        }
        for (workspace, targets) in wanted {
            write.links_to(workspace, &targets).await?.iter().for_each(|link| self.remember(link));
        }
        Ok(Some(codes))
    }

    pub async fn place(
        &mut self,
        write: &mut Write,
        wanted: &NewLink,
        mut first_code: Option<Code>,
    ) -> Result<Option<Outcome>> {
        if let Some(link) = wanted.reuse.then(|| self.stand_in(wanted, |_| true)).flatten() {
            return Ok(Some(Outcome::Reused(link)));
        }
        let mut clashes = 0;
        let claims = loop {
            let Some(code) = first_code.take().or_else(|| self.candidate(wanted, clashes)) else {
                return Ok(None);
            };
            let claims = Claim::all_of(wanted, code, self.next_id);
            if clashes > 0 {
                self.read_more(write, &claims[0], clashes).await?;
            }
            match (self.ledger.check(&claims[0]), &wanted.naming) {
                (Ok(()), _) => break claims,
                (Err(clash), Naming::Custom(_)) => return Ok(Some(Outcome::Taken(clash))),
                (Err(clash), _)
                    if let Some(holder) = clash.holder
                        && is_hashed(wanted)
                        && wanted.workspace != WorkspaceId::ANONYMOUS =>
                {
                    if self.holders_read.insert(holder) {
                        write.link(holder).await?.iter().for_each(|link| self.remember(link));
                    }
                    if let Some(link) = self.stand_in(wanted, |link| link.id == holder) {
                        return Ok(Some(Outcome::Reused(link)));
                    }
                }
                (Err(_), _) => {}
            }
            clashes += 1;
        };
        if let Err(clash) = self.ledger.check_aliases(&claims[1..]) {
            return Ok(Some(Outcome::Taken(clash)));
        }
        let mut link = wanted.clone().into_link(self.next_id, claims[0].code.clone(), self.now);
        link.content.aliases.retain(|alias| *alias != link.code);
        claims.into_iter().for_each(|claim| self.ledger.grant(claim));
        self.next_id.0 += 1;
        self.remember(&link);
        Ok(Some(Outcome::Created(link)))
    }

    fn candidate(&mut self, link: &NewLink, clashes: usize) -> Option<Code> {
        let (style, length) = match link.naming {
            Naming::Custom(ref code) => return Some(code.clone()),
            Naming::Generated { style, length } => (style, length),
        };
        loop {
            let code = match style {
                Style::Permuted => self.secret.permutation.code(self.numbers.take()?),
                Style::Random => generate::random(self.alphabet, length),
                Style::Hash => return Some(generate::hashed(&link.content.target, clashes)),
                Style::Snowflake => self.numbers.snowflake(self.now),
            };
            if self.alphabet.spells(&code) && !code::is_reserved(link.domain, code.as_str()) {
                return Some(code);
            }
        }
    }

    /// An import made under the same code key can hold a long run of the counter's codes, so read ahead.
    async fn read_more(&mut self, write: &mut Write, claim: &Claim, clashes: usize) -> Result<()> {
        let ahead =
            if claim.source == Source::Counter && clashes.is_power_of_two() { 2 * clashes } else { 0 };
        let codes = self.numbers.upcoming().take(ahead).map(|number| self.secret.permutation.code(number));
        let claims: Vec<Claim> =
            codes.map(|code| Claim { code, ..claim.clone() }).chain([claim.clone()]).collect();
        write.read_holdings(&mut self.ledger, &claims).await
    }

    fn remember(&mut self, link: &Link) {
        if let Some(links) = self.by_target.get_mut(&link.content.target) {
            links.push(link.clone());
        }
    }

    fn stand_in(&self, wanted: &NewLink, eligible: impl Fn(&Link) -> bool) -> Option<Link> {
        let fits = |link: &&Link| {
            eligible(link) && link.stands_in_for(wanted, self.now) && !self.site.is_banned(link.creator)
        };
        self.by_target.get(&wanted.content.target)?.iter().find(fits).cloned()
    }
}
