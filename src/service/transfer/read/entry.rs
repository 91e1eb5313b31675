//! What a row says about a link, before any of it is checked against this instance.

use std::borrow::Cow;
use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use serde::de::IgnoredAny;
use unicode_normalization::UnicodeNormalization;

use super::columns::{Columns, Dialect, Field, OPTIONS};
use super::{Calendar, quote};
use crate::domain::Time;
use crate::domain::link::{Imported, LinkFields, MAX_TITLE_CHARS};
use crate::domain::spreadsheet::unguard;
use crate::domain::target::with_scheme;

/// More than any link has had, and few enough that no sum of them overflows.
const MAX_COUNT: i64 = 100_000_000_000;

/// Each of a row's codes gets a copy of its host and perhaps a line in the report, so both are bounded.
const MAX_LISTED: usize = 1000;
const MAX_HOST_BYTES: usize = 1000;

/// How a URL that was shortened for display shows it.
pub const ELLIPSES: [&str; 2] = ["...", "…"];

fn means_none(text: &str) -> bool {
    const NONE: [&str; 7] = ["-", "–", "—", "n/a", "na", "none", "null"];
    NONE.iter().any(|none| none.eq_ignore_ascii_case(text))
}

#[derive(Clone, Debug)]
pub struct Entry {
    /// Everything but the codes and the domain.
    pub fields: LinkFields,
    /// Where the link could be reached, its main place first. Empty if it needs a code.
    pub names: Vec<Name>,
    /// The domain of a row that has no code.
    pub host: Option<String>,
    pub imported: Imported,
    /// What did not carry over as it was.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    pub host: Option<String>,
    pub code: String,
    /// As the file had it.
    pub short_url: Option<String>,
    /// The code is the short URL's whole path, which may start with this site's base path.
    pub is_path: bool,
}

struct Row<'a> {
    columns: &'a Columns,
    cells: &'a [&'a str],
    calendar: &'a Calendar,
}

pub fn read(columns: &Columns, cells: &[&str], calendar: &Calendar) -> Result<Box<Entry>, String> {
    let row = Row { columns, cells, calendar };
    let target = row.value(Field::Target).ok_or("The row has no target")?;
    if target.contains(['\n', '\r']) {
        return Err("The target holds a line break".into());
    }
    let is_own_sheet = columns.dialect == Dialect::Other && !columns.verbatim;
    if is_own_sheet && ELLIPSES.iter().any(|dots| target.ends_with(dots)) {
        return Err("The target ends in an ellipsis, so it looks cut short: give the whole URL".into());
    }
    let mut fields = match row.value(Field::Options).filter(|options| options.starts_with('{')) {
        Some(options) => read_options(options)?,
        None => LinkFields::default(),
    };
    fields.url = Some(Some(with_scheme(target)));
    // A title that another shortener scraped from a page is no reason to lose the link.
    let title = row.text(Field::Title);
    let cut = title.char_indices().nth(MAX_TITLE_CHARS).map(|(end, _)| &title[..end]);
    fields.title = Some(Some(cut.unwrap_or(title).to_owned()));
    fields.tags = Some(Some(row.list(Field::Tags, "tags")?));
    fields.starts_at = Some(row.time(Field::StartsAt, "start")?);
    fields.expires_at = Some(row.time(Field::ExpiresAt, "expiry")?);
    fields.password_hash = Some(row.value(Field::PasswordHash).map(str::to_owned));
    let limit = row.count(Field::MaxClicks, "click limit")?;
    fields.max_clicks = Some(limit.map(|limit| limit.try_into().unwrap_or(u32::MAX)));

    let clicks = row.count(Field::Clicks, "click count")?.unwrap_or(0);
    let imported = Imported {
        created_at: row.time(Field::CreatedAt, "creation time")?,
        updated_at: row.time(Field::UpdatedAt, "update time")?,
        clicks,
        spent: match row.count(Field::Spent, "count of spent clicks")? {
            // Shlink's total is what it holds against a limit, and means nothing without one.
            _ if limit.is_none() && columns.dialect == Dialect::Shlink => 0,
            Some(spent) => spent,
            None => limit.map_or(0, |_| clicks),
        },
        case_sensitive: row.is(Field::CaseSensitive) == Some(true),
    };
    let mut warnings = row.restrict(&mut fields);
    warnings.extend(cut.map(|_| format!("Its title was cut to {MAX_TITLE_CHARS} characters")));
    let host = row.value(Field::Domain).filter(|&domain| domain != "DEFAULT").map(host_of);
    Ok(Box::new(Entry { fields, names: row.names(host.as_deref())?, host, imported, warnings }))
}

/// Any other field would be overwritten from its column, and a password or a limit lost with it.
fn read_options(json: &str) -> Result<LinkFields, String> {
    let wrong = |cause: serde_json::Error| format!("An option is wrong: {cause}");
    let keys: BTreeMap<String, IgnoredAny> = serde_json::from_str(json).map_err(wrong)?;
    match keys.keys().find(|key| !OPTIONS.contains(&key.as_str())) {
        Some(key) => {
            Err(format!("{} is not among the options, which are {}", quote(key), OPTIONS.join(", ")))
        }
        None => serde_json::from_str(json).map_err(wrong),
    }
}

impl<'a> Row<'a> {
    fn text(&self, field: Field) -> &'a str {
        let cell = self.columns.cell(field, self.cells);
        match self.columns.dialect {
            _ if self.columns.verbatim => cell,
            Dialect::Linklet => unguard(cell),
            _ if cell == "NULL" || cell == "\\N" => "",
            _ => unguard(cell.trim()),
        }
    }

    fn value(&self, field: Field) -> Option<&'a str> {
        Some(self.text(field).trim()).filter(|text| !text.is_empty())
    }

    /// For dates and numbers, where people have words for none.
    fn measure(&self, field: Field) -> Option<Cow<'a, str>> {
        let text = self.value(field).filter(|text| !means_none(text))?;
        Some(if text.is_ascii() { text.into() } else { text.nfkc().collect::<String>().into() })
    }

    fn time(&self, field: Field, name: &str) -> Result<Option<Time>, String> {
        let Some(text) = self.measure(field) else { return Ok(None) };
        self.calendar.read(&text).map_err(|fault| format!("The {name} {} {fault}", quote(&text)))
    }

    fn count(&self, field: Field, name: &str) -> Result<Option<i64>, String> {
        let wrong =
            |text: &str| format!("The {name} {} is not a whole number from 0 to {MAX_COUNT}", quote(text));
        self.measure(field).map(|text| whole_number(&text).ok_or_else(|| wrong(&text))).transpose()
    }

    /// Any text that isn't a way of saying no is a yes, so that a password in the column counts as one.
    fn is(&self, field: Field) -> Option<bool> {
        const NO: [&str; 8] = ["false", "f", "no", "n", "0", "off", "falsch", "faux"];
        self.measure(field).map(|text| !NO.iter().any(|no| no.eq_ignore_ascii_case(&text)))
    }

    fn list(&self, field: Field, name: &str) -> Result<Vec<String>, String> {
        let Some(text) = self.value(field) else { return Ok(Vec::new()) };
        if text.starts_with('[')
            && let Ok(list) = serde_json::from_str(text)
        {
            return within_limit(list, name);
        }
        let separators: &[char] = match self.columns.dialect {
            Dialect::Dub => &[','],
            Dialect::Shlink => &['|'],
            _ if text.contains('|') => &['|'],
            _ => &[',', ';'],
        };
        let is_between = |c: char| separators.contains(&c) || field == Field::CustomUrls && c.is_whitespace();
        let items = text.split(is_between).map(str::trim).filter(|item| !item.is_empty());
        within_limit(items.take(MAX_LISTED + 1).map(str::to_owned).collect(), name)
    }

    /// Disables a link that was closed, or guarded by something that can't come along, and says so.
    fn restrict(&self, fields: &mut LinkFields) -> Vec<String> {
        const CLOSED: [&str; 9] = [
            "disabled",
            "inactive",
            "deactivated",
            "paused",
            "deleted",
            "removed",
            "blocked",
            "banned",
            "suspended",
        ];
        let status = self.value(Field::Status).unwrap_or_default().to_lowercase();
        let is = |field| self.is(field) == Some(true);
        let reason = if is(Field::Protected) && self.value(Field::PasswordHash).is_none() {
            Some("its password can't be imported. Set a new one, then enable it".to_owned())
        } else if is(Field::Banned) {
            Some("it was banned".to_owned())
        } else if is(Field::Disabled) {
            None
        } else if CLOSED.contains(&status.as_str()) || status == "expired" && fields.expires_at == Some(None)
        {
            Some(format!("its status was {status}"))
        } else {
            None
        };
        fields.disabled =
            Some(Some(reason.is_some() || is(Field::Disabled) || self.is(Field::Active) == Some(false)));
        let mut warnings = Vec::from_iter(reason.map(|reason| format!("Imported disabled: {reason}")));
        if is(Field::HasRules) && fields.rules.is_none() {
            warnings
                .push("Its redirect rules were not imported, so every visitor gets the main target".into());
        }
        if is(Field::Archived) || status == "archived" {
            warnings.push("It was archived. It still redirects, and is listed like any other link".into());
        }
        warnings
    }

    fn names(&self, host: Option<&str>) -> Result<Vec<Name>, String> {
        // Where a bare code may stand, a word such as `na` is one.
        let is_exact = self.columns.verbatim || self.columns.dialect == Dialect::Linklet;
        let is_given = |text: &str| is_exact || !means_none(text) || text.chars().all(char::is_alphabetic);
        let short = self.value(Field::ShortUrl).filter(|text| is_given(text)).map(|text| self.name(text));
        let own = match (self.value(Field::Code), short) {
            (Some(code), _) if code.contains("://") => Some(self.name(code)),
            (Some(code), short) => {
                let (host, short_url) = short.map_or((None, None), |short| (short.host, short.short_url));
                Some(Name { host, short_url, ..bare(code) })
            }
            (None, short) => short,
        };
        let mut names: Vec<Name> = own.into_iter().collect();
        for alias in self.list(Field::Aliases, "aliases")?.into_iter().filter(|alias| is_given(alias)) {
            names.push(Name { host: names.first().and_then(|own| own.host.clone()), ..bare(&alias) });
        }
        if host.is_some() {
            names.iter_mut().for_each(|name| name.host = host.map(str::to_owned));
        }
        let custom = self.list(Field::CustomUrls, "custom links")?;
        let custom = custom.iter().filter(|url| !means_none(url));
        names.splice(..0, custom.map(|url| self.name(url)));
        match &names[..] {
            [only] if only.code.is_empty() => {
                Err("The short URL has no code: give its domain a root redirect instead".into())
            }
            _ => Ok(names),
        }
    }

    /// Reads a short URL, with or without its scheme, or a code in its place.
    fn name(&self, text: &str) -> Name {
        let address = text.split_once("://").map(|(_, rest)| rest);
        let has_host =
            |text: &&str| text.split_once('/').is_some_and(|(first, _)| first.contains(['.', ':']));
        let Some(address) = address.or(Some(text).filter(has_host)) else { return bare(text) };
        let path =
            address.split_once('/').map_or("", |(_, path)| path.split(['?', '#']).next().unwrap_or(path));
        let is_path = self.columns.dialect != Dialect::Yourls;
        let code = if is_path { path } else { path.trim_end_matches('/').rsplit('/').next().unwrap_or(path) };
        Name { host: Some(host_of(address)), short_url: Some(text.to_owned()), is_path, ..bare(code) }
    }
}

fn within_limit(list: Vec<String>, name: &str) -> Result<Vec<String>, String> {
    if list.len() > MAX_LISTED {
        Err(format!("The row has far more {name} than a link may have"))
    } else {
        Ok(list)
    }
}

fn bare(code: &str) -> Name {
    let code = percent_decode_str(code.trim_matches('/')).decode_utf8_lossy().into_owned();
    Name { host: None, code, short_url: None, is_path: false }
}

fn host_of(address: &str) -> String {
    let address = address.split_once("://").map_or(address, |(_, rest)| rest);
    // No domain is as long as the limit, so one that is cut to it still matches none.
    let host = address.split('/').next().unwrap_or(address);
    host[..host.floor_char_boundary(MAX_HOST_BYTES)].to_lowercase()
}

/// A count has no fraction, so a mark before three digits groups thousands in any country's spelling.
fn whole_number(text: &str) -> Option<i64> {
    if text.contains(['E', 'e']) {
        let number = text.replace(',', ".").parse::<f64>().ok().filter(|number| number.fract() == 0.0)?;
        return whole_number(&(number as i64).to_string());
    }
    let mut groups: Vec<&str> = text.split([',', '.', ' ', '\'', '’']).collect();
    if groups.len() > 1 && matches!(groups.last(), Some(&("0" | "00"))) {
        groups.pop();
    }
    let grouped = groups[1..].iter().all(|group| matches!(group.len(), 2 | 3))
        && groups[1..].last().is_none_or(|last| last.len() == 3);
    groups.concat().parse().ok().filter(|number| grouped && (0..=MAX_COUNT).contains(number))
}

/// A list as one cell that [`read`] takes apart again.
pub fn join_list<'a>(items: impl Iterator<Item = &'a str> + Clone) -> String {
    let plain = items.clone().all(|item| !item.contains(['|', ',', ';', '[']));
    let items: Vec<&str> = items.collect();
    if plain { items.join("|") } else { serde_json::Value::from(items).to_string() }
}
