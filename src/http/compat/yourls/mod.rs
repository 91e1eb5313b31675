//! `yourls-api.php`: its actions.

mod wire;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::routing::get;
use hyper::StatusCode;
use hyper::http::request::Parts;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use self::wire::{Answer, Parameters};
use crate::domain::caller::{Caller, Right};
use crate::domain::catalog::{Catalog, Order};
use crate::domain::link::{LinkFields, LinkView};
use crate::domain::page::MAX_LIMIT;
use crate::domain::target::with_scheme;
use crate::domain::{Error, Kind, Result, Time};
use crate::http::Response;
use crate::http::extract::{bearer, client};
use crate::http::problem::{Problem, status_of, with_status};
use crate::service::{Credential, Service};

/// The release whose API this follows. Clients look at it to choose features.
const YOURLS_VERSION: &str = "1.9.2";
const NO_SIMPLE_FORM: &str = "Statistics need format=json or format=xml";

pub fn routes() -> Router<Arc<Service>> {
    Router::new().route("/yourls-api.php", get(call).post(call))
}

async fn call(State(service): State<Arc<Service>>, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    let mut parameters = Parameters::of_query(&parts);
    let answer = async {
        parameters.add_body(&parts, body).await?;
        act(&service, &authenticate(&service, &parts, &parameters).await?, &parameters).await
    };
    match answer.await {
        Ok(answer) => answer.encode(&parameters),
        Err(error) => refusal(&error, &parameters),
    }
}

fn refusal(error: &Error, parameters: &Parameters) -> Response {
    let status =
        if error.kind == Kind::Unauthenticated { StatusCode::FORBIDDEN } else { status_of(error.kind) };
    let code = match (&*error.code, error.field.as_deref(), error.kind) {
        ("target_loop", ..) => "error:noloop",
        (_, Some("url"), _) => "error:nourl",
        (_, Some("code"), _) => "error:keyword",
        (.., Kind::Unauthenticated | Kind::Forbidden) => "error:auth",
        (.., Kind::Unavailable | Kind::Internal) => "error:db",
        _ => "error:request",
    };
    let (message, simple) = match error.kind {
        Kind::NotFound => ("Error: short URL not found".into(), "not found".into()),
        _ => (Problem::from(error).detail, Problem::from(error).detail),
    };
    let number = status.as_u16();
    let fields = json!({ "status": "fail", "code": code, "message": message, "errorCode": number, "statusCode": number });
    let mut response = with_status(error, Answer { fields, simple }.encode(parameters));
    // Clients written before YOURLS sent a status for a taken keyword look for it only in a 200. In the simple
    // format, the status is all that tells a message from a short URL.
    let is_legacy = error.kind == Kind::Conflict && parameters.get("format") != Some("simple");
    *response.status_mut() = if is_legacy { StatusCode::OK } else { status };
    response
}

/// Never by cookie: a GET here creates links.
async fn authenticate(service: &Service, parts: &Parts, parameters: &Parameters) -> Result<Caller> {
    if parameters.get("timestamp").is_some() {
        let detail =
            "Time-limited signatures are not supported, since keys are stored hashed: send the key itself";
        return Err(Error::unauthenticated(detail));
    }
    let key = parameters.get("signature").or(bearer(parts)?);
    if key.is_none() && (parameters.get("username").is_some() || !service.config.allow_anonymous) {
        return Err(Error::unauthenticated(
            "Send an API key as the signature; a user name and password won't do",
        ));
    }
    service.authenticate(key.map_or(Credential::None, Credential::Key), client(parts)?.address).await
}

async fn act(service: &Service, caller: &Caller, parameters: &Parameters) -> Result<Answer> {
    if parameters.get("format") == Some("jsonp") {
        return Err(Error::invalid(
            "unsupported",
            "jsonp is not supported: use json, which any origin may call",
        ));
    }
    let (mut fields, simple) = match parameters.get("action").unwrap_or_default() {
        "shorturl" => return shorten(service, caller, parameters).await,
        "expand" => {
            let link = find(service, caller, parameters).await?;
            let fields = json!({ "keyword": link.code, "shorturl": link.short_url, "longurl": link.url, "title": title(&link) });
            (fields, link.url.as_str().to_owned())
        }
        "url-stats" => {
            (json!({ "link": row(&find(service, caller, parameters).await?) }), NO_SIMPLE_FORM.into())
        }
        "stats" => (stats(service, caller, parameters).await?, NO_SIMPLE_FORM.into()),
        "db-stats" => (json!({ "db-stats": totals(service, caller).await? }), NO_SIMPLE_FORM.into()),
        "version" => (
            json!({ "version": YOURLS_VERSION, "linklet": env!("CARGO_PKG_VERSION") }),
            YOURLS_VERSION.into(),
        ),
        _ => {
            let detail = "action must be shorturl, expand, url-stats, stats, db-stats or version";
            return Err(Error::invalid("unknown_action", detail));
        }
    };
    (fields["message"], fields["statusCode"]) = ("success".into(), 200.into());
    Ok(Answer { fields, simple })
}

async fn shorten(service: &Service, caller: &Caller, parameters: &Parameters) -> Result<Answer> {
    let given = |name| parameters.get(name).map(|value| Some(value.to_owned()));
    let fields = LinkFields {
        code: given("keyword"),
        title: given("title"),
        // YOURLS keeps one link for a target, and its clients ask again without a thought.
        reuse: Some(Some(parameters.get("keyword").is_none())),
        ..LinkFields::to(with_scheme(parameters.get("url").unwrap_or_default()))
    };
    let created = service.create_link(caller, fields, None).await?;
    let (link, how) = (created.link, if created.is_new { "added to" } else { "already exists in" });
    let fields = json!({
        "status": "success",
        "code": "",
        "message": format!("{} {how} database", link.url.as_str()),
        "errorCode": "",
        "statusCode": 200,
        "url": { "keyword": link.code, "url": link.url, "title": title(&link), "date": date(link.created_at), "ip": "" },
        "title": title(&link),
        "shorturl": link.short_url,
    });
    Ok(Answer { fields, simple: link.short_url })
}

/// `shorturl` is a keyword or a whole short URL.
async fn find(service: &Service, caller: &Caller, parameters: &Parameters) -> Result<LinkView> {
    let (given, site) = (parameters.get("shorturl").unwrap_or_default(), service.resolver.site());
    let (domain, code) = match given.parse().ok().and_then(|url| site.locate(&url)) {
        Some((domain, code)) => {
            (Some(site.domain(domain).map_or(site.base.host(), |domain| &domain.name)), code)
        }
        None => (None, percent_decode_str(given).decode_utf8_lossy().into_owned()),
    };
    service.link_by_code(caller, Right::Read, &code, domain).await
}

async fn stats(service: &Service, caller: &Caller, parameters: &Parameters) -> Result<Value> {
    let number = |name, most: u32| {
        let number =
            parameters.get(name).map_or(Some(0), |text| text.parse().ok()).filter(|&number| number <= most);
        number.ok_or_else(|| Error::invalid("invalid_limit", format!("{name} must be from 0 to {most}")))
    };
    let (order, ascending) = match parameters.get("filter").unwrap_or("top") {
        "top" => (Order::Clicks, false),
        "bottom" => (Order::Clicks, true),
        "last" => (Order::Created, false),
        "rand" | "random" => (Order::Random, false),
        _ => return Err(Error::invalid("invalid_filter", "filter must be top, bottom, last or rand")),
    };
    let (start, limit) = (number("start", u32::MAX)? as usize, number("limit", MAX_LIMIT)? as usize);
    let catalog = Catalog { order, ascending, ..Catalog::default() };
    let (links, _) = service.catalog(caller, &catalog, start..start + limit).await?;
    let mut fields = json!({ "stats": totals(service, caller).await? });
    for (link, number) in links.iter().zip(1..) {
        fields["links"][format!("link_{number}")] = row(link);
    }
    Ok(fields)
}

async fn totals(service: &Service, caller: &Caller) -> Result<Value> {
    let (_, links) = service.catalog(caller, &Catalog::default(), 0..0).await?;
    let clicks = service.total_clicks(caller).await?;
    Ok(json!({ "total_links": links.to_string(), "total_clicks": clicks.to_string() }))
}

fn row(link: &LinkView) -> Value {
    json!({
        "shorturl": link.short_url,
        "url": link.url,
        "title": title(link),
        "timestamp": date(link.created_at),
        "ip": "",
        "clicks": link.clicks.to_string(),
    })
}

/// Like YOURLS when it finds no title.
fn title(link: &LinkView) -> &str {
    link.title.as_deref().unwrap_or(link.url.as_str())
}

fn date(time: Time) -> String {
    time.timestamp().strftime("%F %T").to_string()
}
