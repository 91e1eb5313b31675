//! Shlink's `/short-urls`.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{FromRequest, Request, State};
use axum::response::IntoResponse;
use hyper::http::request::Parts;
use hyper::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};
use serde_with::rust::double_option;

use super::rules::{self, TheirRule};
use super::wire::{Key, Parameters, Refusal, unsupported};
use super::{Reply, Shared, date, visits, visits_summary};
use crate::domain::caller::{Caller, Right};
use crate::domain::catalog::{Catalog, Order, TagSet};
use crate::domain::generate::Style;
use crate::domain::link::{LinkFields, LinkView};
use crate::domain::{Error, Kind, Result, Time};
use crate::http::Response;
use crate::http::extract::{Body, Path};
use crate::service::Service;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Fields {
    long_url: Option<String>,
    #[serde(with = "double_option")]
    title: Option<Option<String>>,
    tags: Option<Vec<String>>,
    #[serde(with = "double_option")]
    valid_since: Option<Option<Time>>,
    #[serde(with = "double_option")]
    valid_until: Option<Option<Time>>,
    #[serde(with = "double_option")]
    max_visits: Option<Option<u32>>,
    forward_query: Option<bool>,
    domain: Option<String>,
    custom_slug: Option<String>,
    path_prefix: Option<String>,
    short_code_length: Option<u32>,
    find_if_exists: Option<bool>,
    crawlable: Option<bool>,
    validate_url: Option<bool>,
    device_long_urls: Option<BTreeMap<String, Option<String>>>,
}

impl Fields {
    fn ours(self) -> Result<LinkFields> {
        let given = |text: Option<String>| text.filter(|text| !text.is_empty());
        let (prefix, slug) = (given(self.path_prefix), given(self.custom_slug));
        let length = self.short_code_length.filter(|_| slug.is_none());
        let by_device = self.device_long_urls.into_iter().flatten().any(|(_, url)| given(url).is_some());
        for (refused, field, why) in [
            (
                self.crawlable == Some(true),
                "crawlable",
                "can't be set: robots.txt is the same for every link",
            ),
            (self.validate_url == Some(true), "validateUrl", "can't be true: Linklet never calls a target"),
            (by_device, "deviceLongUrls", "is not supported: set redirect rules instead"),
            (prefix.is_some() && slug.is_none(), "pathPrefix", "needs customSlug"),
            (
                length.is_some_and(|length| !(7..=32).contains(&length)),
                "shortCodeLength",
                "must be from 7 to 32",
            ),
        ] {
            if refused {
                return Err(unsupported(field, why));
            }
        }
        Ok(LinkFields {
            url: self.long_url.map(Some),
            code: slug.map(|slug| Some(prefix.unwrap_or_default() + &slug)),
            style: length.map(|length| Some(if length == 7 { Style::Permuted } else { Style::Random })),
            length: length.filter(|&length| length > 7).map(Some),
            domain: given(self.domain).map(|domain| Some(domain).filter(|domain| domain != "DEFAULT")),
            reuse: self.find_if_exists.filter(|&find| find).map(Some),
            title: self.title,
            tags: self.tags.map(Some),
            starts_at: self.valid_since,
            expires_at: self.valid_until,
            max_clicks: self.max_visits,
            forward_query: self.forward_query.map(Some),
            ..LinkFields::default()
        })
    }
}

fn shape(link: &LinkView, bots: u64) -> Value {
    json!({
        "shortCode": link.code,
        "shortUrl": link.short_url,
        "longUrl": link.url,
        "dateCreated": date(link.created_at),
        "tags": link.tags,
        "meta": {
            "validSince": link.starts_at.map(date),
            "validUntil": link.expires_at.map(date),
            "maxVisits": link.max_clicks,
        },
        "domain": link.domain,
        "title": link.title,
        "crawlable": false,
        "forwardQuery": link.forward_query,
        "hasRedirectRules": !link.rules.is_empty(),
        "visitsSummary": visits_summary(link.clicks, bots),
        "visitsCount": link.clicks + bots,
    })
}

async fn shapes(service: &Service, caller: &Caller, links: &[LinkView]) -> Result<Vec<Value>> {
    Ok(links
        .iter()
        .zip(service.bot_visits(caller, links).await?)
        .map(|(link, bots)| shape(link, bots))
        .collect())
}

async fn shown(service: &Service, caller: &Caller, link: LinkView) -> Result<Json<Value>> {
    Ok(Json(shapes(service, caller, &[link]).await?.pop().unwrap_or_default()))
}

pub async fn list(State(service): Shared, Key(caller): Key, given: Parameters) -> Reply {
    given.allow(&[
        "searchTerm",
        "domain",
        "tags",
        "tagsMode",
        "excludeTags",
        "excludeTagsMode",
        "orderBy",
        "startDate",
        "endDate",
        "excludeMaxVisitsReached",
        "excludePastValidUntil",
    ])?;
    let order_by = given.get("orderBy").unwrap_or("dateCreated-DESC");
    let (field, direction) = order_by.split_once('-').unwrap_or((order_by, "ASC"));
    let order = match field {
        "dateCreated" => Order::Created,
        "shortCode" => Order::Code,
        "longUrl" => Order::Target,
        "title" => Order::Title,
        "visits" | "nonBotVisits" => Order::Clicks,
        _ => {
            return Err(unsupported(
                "orderBy",
                "must be dateCreated, shortCode, longUrl, title, visits or nonBotVisits",
            )
            .into());
        }
    };
    let tags = |name, mode| TagSet { tags: given.list(name), all: given.get(mode) == Some("all") };
    let catalog = Catalog {
        words: given.get("searchTerm").map(str::to_owned),
        domain: given.domain(service.config.base_url().host()).map(str::to_owned),
        with: tags("tags", "tagsMode"),
        without: tags("excludeTags", "excludeTagsMode"),
        created_from: given.time("startDate")?,
        created_through: given.time("endDate")?,
        hide_exhausted: given.is("excludeMaxVisitsReached"),
        hide_expired: given.is("excludePastValidUntil"),
        order,
        ascending: !direction.eq_ignore_ascii_case("desc"),
    };
    let paging = given.paging(Some(10))?;
    let (links, total) = service.catalog(&caller, &catalog, paging.range()).await?;
    Ok(Json(json!({ "shortUrls": paging.of(shapes(&service, &caller, &links).await?, total)? })))
}

pub async fn create(State(service): Shared, Key(caller): Key, body: Result<Body<Fields>>) -> Reply {
    let mut fields = body?.0.ours()?;
    // Shlink redirects at once, whatever the limit.
    fields.confirm = Some(Some(false));
    let taken = json!({ "customSlug": fields.code, "domain": fields.domain });
    let created = service.create_link(&caller, fields, None).await;
    let link = created.map_err(Refusal::when(Kind::Conflict, "non-unique-slug", taken))?;
    Ok(if link.is_new { Json(shape(&link.link, 0)) } else { shown(&service, &caller, link.link).await? })
}

async fn shorten(service: &Service, parts: &Parts, given: &Parameters) -> Reply<Response> {
    let Key(caller) = Key::of(parts, service, given.get("apiKey")).await?;
    given.allow(&["apiKey", "longUrl", "format", "domain"])?;
    let text = |name| given.get(name).map(str::to_owned);
    let fields = Fields { long_url: text("longUrl"), domain: text("domain"), ..Fields::default() }.ours()?;
    let link = service.create_link(&caller, fields, None).await?.link;
    let accepts_text =
        parts.headers.get("accept").is_some_and(|kind| kind.as_bytes().starts_with(b"text/plain"));
    let as_text = given.get("format").map_or(accepts_text, |format| format.eq_ignore_ascii_case("txt"));
    Ok(if as_text { link.short_url.into_response() } else { Json(shape(&link, 0)).into_response() })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct NewRules {
    #[serde(default)]
    redirect_rules: Vec<TheirRule>,
}

/// A code may hold slashes, which clients don't escape, so the router can't tell these paths apart.
pub async fn under_code(
    State(service): Shared,
    rest: Result<Path<String>>,
    given: Parameters,
    request: Request,
) -> Reply<Response> {
    let (Path(rest), (parts, body)) = (rest?, request.into_parts());
    if rest == "shorten"
        && parts.method == Method::GET
        && given.get("apiKey").or(given.get("longUrl")).is_some()
    {
        return shorten(&service, &parts, &given).await;
    }
    let (Key(caller), method) = (Key::of(&parts, &service, None).await?, parts.method.clone());
    let request = Request::from_parts(parts, body);
    let (code, part) = rest
        .rsplit_once('/')
        .filter(|(_, part)| matches!(*part, "visits" | "redirect-rules"))
        .unwrap_or((&rest, ""));
    let right = if method == Method::GET { Right::Read } else { Right::Write };
    let base = service.config.base_url();
    let missing = json!({ "shortCode": code, "domain": given.get("domain") });
    let link = service.link_by_code(&caller, right, code, given.domain(base.host())).await;
    let link = link.map_err(Refusal::when(Kind::NotFound, "short-url-not-found", missing))?;

    let reply = match (method, part) {
        (Method::GET, "") => shown(&service, &caller, link).await?,
        (Method::PATCH | Method::PUT, "") => {
            let fields =
                LinkFields { reuse: None, ..Body::<Fields>::from_request(request, &()).await?.0.ours()? };
            shown(&service, &caller, service.edit_link(&caller, &link.id, fields).await?).await?
        }
        (Method::DELETE, "") => {
            service.delete_link(&caller, &link.id).await?;
            return Ok(StatusCode::NO_CONTENT.into_response());
        }
        (Method::GET, "visits") => visits::of_link(&service, &caller, &link, &given).await?,
        (Method::DELETE, "visits") => {
            let bots: u64 = service.bot_visits(&caller, std::slice::from_ref(&link)).await?.iter().sum();
            service.erase_clicks(&caller, &link.id).await?;
            Json(json!({ "deletedVisits": link.clicks + bots }))
        }
        (Method::GET, "redirect-rules") => rules_of(&link)?,
        (Method::POST, "redirect-rules") => {
            let theirs = Body::<NewRules>::from_request(request, &()).await?.0.redirect_rules;
            let fields = LinkFields { rules: Some(Some(rules::ours(theirs)?)), ..LinkFields::default() };
            rules_of(&service.edit_link(&caller, &link.id, fields).await?)?
        }
        _ => {
            let detail = "This path does not take that method";
            return Err(Error::new(Kind::MethodNotAllowed, "method_not_allowed", detail).into());
        }
    };
    Ok(reply.into_response())
}

fn rules_of(link: &LinkView) -> Result<Json<Value>> {
    Ok(Json(json!({ "defaultLongUrl": link.url, "redirectRules": rules::theirs(&link.rules)? })))
}
