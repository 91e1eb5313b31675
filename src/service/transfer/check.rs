//! From a row's entry to the links it asks for: their domains, their codes, and the checks of any new link.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use super::read::{Entry, Item, Name, quote};
use super::{Event, Outcome, RowResult};
use crate::clock;
use crate::domain::caller::Caller;
use crate::domain::code::{self, Code};
use crate::domain::generate::{self, Permutation, Style};
use crate::domain::link::{Imported, LinkFields, Naming, NewLink};
use crate::domain::secret::Purpose;
use crate::domain::site::Site;
use crate::domain::{DomainId, Result, Time};
use crate::service::{Service, password};

/// After so many different hosts, a further one that isn't registered is mentioned on each of its rows.
const HOSTS_REMEMBERED: usize = 1000;

/// What the rows come to, in their order.
pub enum Step {
    Store(Wanted),
    Say(Event),
}

pub struct Wanted {
    pub line: u64,
    pub old_short_url: String,
    /// Each alias, with its old short URL.
    pub old_aliases: Vec<(String, String)>,
    pub link: Arc<NewLink>,
    /// For a row that had no code, how many of those derived for it were taken.
    pub clashes: Option<usize>,
    /// They hold only if the link is created.
    pub warnings: Vec<String>,
}

impl Step {
    /// Roughly how much memory it takes, beyond what every step does.
    pub fn size(&self) -> usize {
        let Self::Store(Wanted { link, old_short_url, .. }) = self else { return 200 };
        let content = &link.content;
        let rule_size = |rule| serde_json::to_vec(rule).map_or(0, |json| json.len());
        let terms: usize = content.terms.rules.iter().map(rule_size).sum();
        let texts = (content.terms.variants.iter().map(|variant| variant.url.as_str()))
            .chain([content.target.as_str(), old_short_url])
            .chain(content.title.iter().chain(&content.tags).map(String::as_str))
            .chain(content.aliases.iter().map(Code::as_str));
        terms + texts.map(str::len).sum::<usize>()
    }
}

pub struct Checker {
    service: Arc<Service>,
    site: Arc<Site>,
    caller: Caller,
    fallback: DomainId,
    hosts: HashMap<String, DomainId>,
    tomorrow: Time,
}

impl Checker {
    pub fn new(service: Arc<Service>, caller: Caller, fallback: Option<&str>) -> Result<Self> {
        let site = service.resolver.site();
        let named = fallback.filter(|name| !name.is_empty());
        let fallback = named.map_or(Ok(DomainId::MAIN), |name| site.usable_domain(caller.workspace, name))?;
        let tomorrow = clock::now().plus(Duration::from_secs(86_400));
        Ok(Self { service, site, caller, fallback, hosts: HashMap::default(), tomorrow })
    }

    /// A host may be blocked while a long import runs.
    pub fn refresh(&mut self) {
        self.site = self.service.resolver.site();
    }

    pub fn check(&mut self, line: u64, item: Item, steps: &mut Vec<Step>) {
        let Entry { mut fields, names, host, mut imported, mut warnings } = match item {
            Item::Link(entry) => *entry,
            Item::Unreadable(reason) => {
                return steps.push(Step::Say(failure(line, String::new(), String::new(), reason)));
            }
            Item::Remark(reason) => return steps.push(Step::Say(Event::Warning { line, reason })),
        };
        // It would stay at the top of every list. A day allows for a wrong time zone.
        if imported.created_at.take_if(|created| *created > self.tomorrow).is_some() {
            warnings.push("Its creation time lies in the future, so it counts as made now".into());
        }
        // The codes of one row are one link, unless they are on different domains.
        let mut places: Vec<(DomainId, Vec<Name>)> = Vec::new();
        for name in names {
            let domain = self.domain(name.host.as_deref(), line, steps);
            match places.iter_mut().find(|(own, _)| *own == domain) {
                Some((_, names)) => names.push(name),
                None => places.push((domain, vec![name])),
            }
        }
        if places.is_empty() {
            places.push((self.domain(host.as_deref(), line, steps), Vec::new()));
        }
        let mut places = places.into_iter().peekable();
        while let Some((domain, mut names)) = places.next() {
            let fields = if places.peek().is_some() { fields.clone() } else { std::mem::take(&mut fields) };
            let url = fields.url.clone().flatten().unwrap_or_default();
            if names.len() > 1 {
                names.retain(|name| {
                    let code = Code::parse(&self.code(name.clone()));
                    let Err(error) = code.and_then(|code| code.check_not_reserved(domain)) else {
                        return true;
                    };
                    let old = old_short_url(name);
                    let reason = format!("{} does not carry over. {}", quote(&old), error.detail);
                    steps.push(Step::Say(failure(line, old, url.clone(), reason)));
                    false
                });
                if names.is_empty() {
                    continue;
                }
            }
            let old_aliases =
                names.iter().skip(1).map(|name| (self.code(name.clone()), old_short_url(name))).collect();
            let (old_short_url, clashes) =
                (names.first().map(old_short_url).unwrap_or_default(), names.is_empty().then_some(0));
            steps.push(match self.link(fields, domain, names, imported.clone()) {
                Ok(link) => {
                    imported.clicks = 0;
                    Step::Store(Wanted {
                        line,
                        old_short_url,
                        old_aliases,
                        link,
                        clashes,
                        warnings: warnings.clone(),
                    })
                }
                Err(error) => Step::Say(failure(line, old_short_url, url, error.detail)),
            });
        }
    }

    fn link(
        &self,
        mut fields: LinkFields,
        domain: DomainId,
        names: Vec<Name>,
        imported: Imported,
    ) -> Result<Arc<NewLink>> {
        if let Some(Some(hash)) = &fields.password_hash {
            password::check_imported(hash)?;
        }
        let mut codes = names.into_iter().map(|name| self.code(name));
        fields.code = codes.next().map(Some);
        fields.aliases = Some(Some(codes.collect()));
        (fields.style, fields.length, fields.reuse) = (None, None, None);
        let needs_code = fields.code.is_none();
        let mut link = self.service.new_link(&self.caller, fields, &self.site, domain)?;
        link.imported = Some(Imported { case_sensitive: imported.case_sensitive || needs_code, ..imported });
        if needs_code {
            link.naming = Naming::Custom(self.service.derive_code(&link, 0));
        }
        Ok(Arc::new(link))
    }

    /// This site's own base path is no part of a code.
    fn code(&self, name: Name) -> String {
        let base = self.site.base.path().trim_start_matches('/');
        let is_main = |host: &str| self.site.domain_named(host) == Some(DomainId::MAIN);
        match name.code.strip_prefix(base).and_then(|rest| rest.strip_prefix('/')) {
            Some(code) if name.is_path && name.host.as_deref().is_some_and(is_main) => code.to_owned(),
            _ => name.code,
        }
    }

    fn domain(&mut self, host: Option<&str>, line: u64, steps: &mut Vec<Step>) -> DomainId {
        let Some(host) = host else { return self.fallback };
        if let Some(&domain) = self.hosts.get(host) {
            return domain;
        }
        let domain = self.site.usable_domain(self.caller.workspace, host).unwrap_or_else(|_| {
            let place = self.site.domain(self.fallback).map_or("the main domain", |domain| &domain.name);
            let reason = format!(
                "The domain {} is not registered for this workspace, so its links go on {place}",
                quote(host)
            );
            steps.push(Step::Say(Event::Warning { line, reason }));
            self.fallback
        });
        if self.hosts.len() < HOSTS_REMEMBERED {
            self.hosts.insert(host.to_owned(), domain);
        }
        domain
    }
}

fn old_short_url(name: &Name) -> String {
    match (&name.short_url, &name.host) {
        (Some(url), _) => url.clone(),
        (None, Some(host)) => format!("{host}/{}", name.code),
        (None, None) => name.code.clone(),
    }
}

pub fn failure(line: u64, mut old_short_url: String, mut url: String, mut reason: String) -> Event {
    // What was refused may be megabytes long.
    for text in [&mut old_short_url, &mut url, &mut reason] {
        text.truncate(text.floor_char_boundary(1000));
        text.shrink_to_fit();
    }
    let short_url = String::new();
    Event::Row(RowResult { line, outcome: Outcome::Failed, old_short_url, short_url, url, reason })
}

impl Service {
    /// A code that looks generated and is the same each time, so that a second run finds the first one's link.
    pub(super) fn derive_code(&self, link: &NewLink, clashes: usize) -> Code {
        let (style, content) = (self.config.code_style, &link.content);
        if style == Style::Hash {
            return generate::hashed(&content.target, clashes);
        }
        let title = content.title.as_deref().unwrap_or_default();
        let row = format!("{} {clashes} {} {title}", link.workspace.0, content.target.as_str());
        let length = if style == Style::Random { 16 } else { 7 };
        let pieces = (0..).map(|piece| self.secret().hash(Purpose::Import, piece, row.as_bytes()));
        let mut pieces =
            pieces.map(|hash| self.secret().permutation.code(hash % Permutation::SIZE)).filter(|piece| {
                self.config.code_alphabet.spells(piece) && !code::is_reserved(link.domain, piece.as_str())
            });
        let mut code = String::new();
        while code.len() < length {
            code.extend(pieces.next().as_ref().map(Code::as_str));
        }
        code.truncate(length);
        Code::stored(code)
    }
}
