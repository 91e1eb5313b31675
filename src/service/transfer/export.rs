//! The export: every link of a workspace, oldest first, a page in memory at a time.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::read::{EXPORTED, join_list};
use crate::domain::caller::{Caller, Right};
use crate::domain::code::Code;
use crate::domain::link::{Link, LinkFields, Terms};
use crate::domain::site::Site;
use crate::domain::spreadsheet::guard;
use crate::domain::{Error, Result, Time, WorkspaceId};
use crate::service::Service;

const PAGE: usize = 2000;

/// Without it, Excel reads UTF-8 in the machine's legacy encoding.
pub(super) const UTF8_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ExportFormat {
    #[default]
    Csv,
    Jsonl,
}

/// A line of JSON Lines. Options that aren't set are left out.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    code: &'a Code,
    domain: Option<&'a str>,
    short_url: String,
    url: &'a str,
    title: Option<&'a str>,
    tags: &'a [String],
    clicks: u64,
    created_at: Time,
    updated_at: Time,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    aliases: &'a [Code],
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    case_sensitive: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    password_hash: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    spent: Option<i64>,
    #[serde(flatten)]
    options: Option<Box<LinkFields>>,
}

impl Service {
    /// The first page is read before this returns, so that a failure to start is an error and not an empty file.
    pub async fn export(
        self: &Arc<Self>,
        caller: &Caller,
        format: ExportFormat,
    ) -> Result<impl Stream<Item = Result<Bytes>> + use<>> {
        caller.require(Right::Read)?;
        let (service, workspace) = (self.clone(), caller.workspace);
        let (first, after) = self.export_page(workspace, format, None).await?;
        let rest = stream::try_unfold((service, after), move |(service, after)| async move {
            let Some(after) = after else { return Ok(None) };
            let (page, after) = service.export_page(workspace, format, Some(after)).await?;
            Ok(Some((page, (service, after))))
        });
        Ok(stream::iter([Ok(first)]).chain(rest))
    }

    /// Also gives the sort key that the next page starts after, if there may be one.
    async fn export_page(
        &self,
        workspace: WorkspaceId,
        format: ExportFormat,
        after: Option<i64>,
    ) -> Result<(Bytes, Option<i64>)> {
        let links = self.store.oldest_links(workspace, after.unwrap_or(-1), PAGE).await?;
        let ids: Vec<_> = links.iter().map(|link| (workspace, link.id)).collect();
        let (recorded, site) = (self.clicks.counts(&ids).await?, self.resolver.site());
        let lines = links.iter().zip(recorded).map(|(link, recorded)| Line::of(link, recorded, &site));
        let mut out = Vec::with_capacity(links.len() * 300);
        if format == ExportFormat::Csv {
            write_sheet(lines, after.is_none(), &mut out).map_err(Error::internal)?;
        } else {
            for (line, case_sensitive) in lines.zip(self.store.are_case_sensitive(&links).await?) {
                serde_json::to_writer(&mut out, &Line { case_sensitive, ..line }).map_err(Error::internal)?;
                out.push(b'\n');
            }
        }
        Ok((out.into(), links.get(PAGE - 1).map(Link::sort_key)))
    }
}

impl<'a> Line<'a> {
    fn of(link: &'a Link, recorded: u64, site: &'a Site) -> Self {
        let (content, terms) = (&link.content, &link.content.terms);
        Self {
            code: &link.code,
            domain: site.domain(link.domain).map(|domain| domain.name.as_str()),
            short_url: site.short_url(link.domain, &link.code),
            url: content.target.as_str(),
            title: content.title.as_deref(),
            tags: &content.tags,
            clicks: recorded + link.undated_clicks as u64,
            created_at: link.created_at,
            updated_at: link.updated_at,
            aliases: &content.aliases,
            case_sensitive: false,
            password_hash: terms.password_hash.as_deref(),
            spent: (link.spent > 0 || terms.max_clicks.is_some()).then_some(link.spent),
            options: (*terms != Terms::NONE).then(|| Box::new(options(terms.clone()))),
        }
    }
}

/// The fields that would set these terms. It names every term, so that a new one can't be forgotten here.
fn options(terms: Terms) -> LinkFields {
    let Terms {
        starts_at,
        expires_at,
        disabled,
        fallback_url,
        drop_query,
        forward_path,
        redirect_status,
        cache_seconds,
        password_hash: _,
        max_clicks,
        confirm,
        rules,
        variants,
    } = terms;
    LinkFields {
        starts_at: starts_at.map(Some),
        expires_at: expires_at.map(Some),
        disabled: disabled.then_some(Some(true)),
        fallback_url: fallback_url.map(|url| Some(url.as_str().to_owned())),
        forward_query: drop_query.then_some(Some(false)),
        forward_path: forward_path.then_some(Some(true)),
        redirect_status: redirect_status.map(Some),
        cache_seconds: cache_seconds.map(Some),
        max_clicks: max_clicks.map(Some),
        confirm: confirm.map(Some),
        rules: (!rules.is_empty()).then_some(Some(rules)),
        variants: (!variants.is_empty()).then_some(Some(variants)),
        ..LinkFields::default()
    }
}

fn write_sheet<'a>(
    lines: impl Iterator<Item = Line<'a>>,
    is_first: bool,
    out: &mut Vec<u8>,
) -> std::io::Result<()> {
    if is_first {
        out.extend(UTF8_MARK);
    }
    let mut sheet = csv::WriterBuilder::new().has_headers(false).from_writer(out);
    if is_first {
        sheet.write_record(EXPORTED)?;
    }
    for mut line in lines {
        let tags = join_list(line.tags.iter().map(String::as_str));
        let aliases = join_list(line.aliases.iter().map(Code::as_str));
        let (domain, title) = (line.domain.unwrap_or_default(), line.title.unwrap_or_default());
        let texts = [line.code.as_str(), domain, &line.short_url, line.url, title, &tags].map(guard);
        // These four have columns of their own; the other options share one, as JSON.
        let (starts_at, expires_at, max_clicks, disabled) =
            line.options.as_mut().map_or_else(Default::default, |own| {
                (own.starts_at.take(), own.expires_at.take(), own.max_clicks.take(), own.disabled.take())
            });
        let others = line.options.filter(|others| **others != LinkFields::default());
        let others = others.map(|others| serde_json::to_string(&others)).transpose()?;
        sheet.serialize((
            texts,
            (line.clicks, line.created_at, line.updated_at),
            (starts_at, expires_at, max_clicks, line.spent),
            (disabled.is_some(), line.password_hash.is_some(), guard(&aliases), others),
        ))?;
    }
    sheet.flush()
}
