//! Single clicks as CSV, with the columns named as in JSON.

use super::SingleClick;
use crate::domain::spreadsheet::guard;
use crate::domain::{Error, Result};

type Column = (&'static str, fn(&SingleClick) -> &str);

/// Those after `at`.
const COLUMNS: [Column; 14] = [
    ("linkId", |click| &click.link_id),
    ("shortUrl", |click| &click.short_url),
    ("bot", |click| flag(click.bot)),
    ("referrer", |click| &click.referrer),
    ("country", |click| &click.country),
    ("device", |click| &click.device),
    ("browser", |click| &click.browser),
    ("os", |click| &click.os),
    ("language", |click| &click.language),
    ("utmSource", |click| click.utm_source.as_deref().unwrap_or_default()),
    ("utmMedium", |click| click.utm_medium.as_deref().unwrap_or_default()),
    ("utmCampaign", |click| click.utm_campaign.as_deref().unwrap_or_default()),
    ("served", |click| &click.served),
    ("scan", |click| flag(click.scan)),
];

fn flag(is_set: bool) -> &'static str {
    if is_set { "true" } else { "false" }
}

pub fn to_csv(clicks: &[SingleClick], with_header: bool) -> Result<Vec<u8>> {
    let mut file = csv::Writer::from_writer(Vec::new());
    if with_header {
        file.write_record(["at"].into_iter().chain(COLUMNS.map(|(name, _)| name)))
            .map_err(Error::internal)?;
    }
    for click in clicks {
        file.write_field(click.at.to_string()).map_err(Error::internal)?;
        let cells = COLUMNS.map(|(_, value)| guard(value(click)));
        file.write_record(cells.iter().map(|cell| cell.as_bytes())).map_err(Error::internal)?;
    }
    file.into_inner().map_err(Error::internal)
}
