//! Counts requests for codes that no link has, so that admins can find broken links.

use std::cmp::Reverse;
use std::fmt::Write as _;

use parking_lot::Mutex;

use super::frequent::Frequent;
use crate::domain::code::is_reserved;
use crate::domain::{DomainId, Result, Time};
use crate::store::Store;
use crate::store::clicks::UnknownRow;

const LONGEST_CODE: usize = 255;
/// Only a flood brings more different codes between two writes.
const WRITTEN: usize = 200;

#[derive(Default)]
pub struct UnknownCodes(Mutex<Recent>);

#[derive(Default)]
struct Recent {
    /// Each name is a domain's id, a space and a code.
    requests: Frequent<1024>,
    last_at: Time,
    name: String,
}

/// What browsers and crawlers ask of any site, without following a link.
fn is_site_file(path: &str) -> bool {
    matches!(path, "favicon.ico" | "robots.txt" | "sitemap.xml")
        || path.starts_with("apple-touch-icon") && path.ends_with(".png")
}

impl UnknownCodes {
    pub fn record(&self, at: Time, domain: DomainId, path: &str) {
        let code = path.strip_prefix('/').unwrap_or(path);
        if code.is_empty() || is_reserved(domain, code) || is_site_file(code) {
            return;
        }
        let Recent { requests, last_at, name } = &mut *self.0.lock();
        name.clear();
        let _ = write!(name, "{} ", domain.0);
        name.push_str(&code[..code.floor_char_boundary(LONGEST_CODE)]);
        requests.add(name, 1);
        *last_at = at;
    }

    /// These counts are a hint and not a record, so a write that fails is not repeated.
    pub async fn write(&self, store: &Store) -> Result<()> {
        let Recent { requests, last_at, .. } = std::mem::take(&mut *self.0.lock());
        let row = |(name, requests): (&str, u64)| {
            let (domain, code) = name.split_once(' ').filter(|_| !name.contains(char::is_control))?;
            let domain = DomainId(domain.parse().ok()?);
            Some(UnknownRow { domain, code: code.to_owned(), requests: requests as i64, last_at })
        };
        let mut rows: Vec<UnknownRow> = requests.iter().filter_map(row).collect();
        rows.sort_unstable_by_key(|row| Reverse(row.requests));
        rows.truncate(WRITTEN);
        if rows.is_empty() { Ok(()) } else { store.add_unknown_codes(rows, last_at).await }
    }
}
