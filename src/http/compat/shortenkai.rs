//! Shortenkai's API, which wraps every JSON reply in the same envelope.

use std::sync::Arc;

use axum::extract::State;
use axum::response::IntoResponse;
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use hyper::header::CONTENT_TYPE;
use hyper::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::domain::caller::{Caller, Right};
use crate::domain::generate::Style;
use crate::domain::link::{LinkFields, LinkView};
use crate::domain::page::MAX_LIMIT;
use crate::domain::{Error, Kind, Result};
use crate::http::extract::{Body, Path};
use crate::http::problem::{Problem, with_status};
use crate::http::{Response, visit};
use crate::service::Service;
use crate::service::links::ListQuery;
use crate::service::visit::Reply;

type Shared = State<Arc<Service>>;

pub fn routes() -> Router<Arc<Service>> {
    Router::new()
        .route("/api/v1.0", post(create).delete(delete_all))
        // No DELETE here: an empty code must not mean every link.
        .route("/api/v1.0/", post(create))
        .route(
            "/api/v1.0/all",
            get(all).delete(async |service, caller| remove(service, caller, Ok(Path("all".into()))).await),
        )
        .route("/api/v1.0/get/{*code}", get(one))
        .route("/api/v1.0/{*code}", delete(remove))
}

/// The code, if a request for this path below the base is a visit. It is answered as one to the short URL.
pub fn visited<'a>(path: &'a str, method: &Method) -> Option<&'a str> {
    let code = path.strip_prefix("api/v1.0/")?;
    let is_call = code.is_empty() || code == "all" || code.starts_with("get/");
    (!is_call && matches!(*method, Method::GET | Method::HEAD | Method::POST)).then_some(code)
}

pub async fn visit(service: &Service, mut visit: visit::Request) -> Response {
    let answer = match visit.answer_from_memory(service, &service.resolver.site()) {
        Some(answer) => answer,
        None => visit.answer(service).await,
    };
    match answer {
        Ok(Reply::NotFound) => Failure(Error::not_found("link")).into_response(),
        Ok(Reply::Gone(_) | Reply::Barred) => {
            Failure(Error::new(Kind::Gone, "gone", "This link no longer works")).into_response()
        }
        Err(error) => Failure(error).into_response(),
        answer => visit.respond(answer),
    }
}

struct Failure(Error);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let (message, missing) = (Problem::from(&self.0).detail, self.0.kind == Kind::NotFound);
        let body =
            json!({ "isSuccess": false, "value": null, "errorMessage": message, "isNotFound": missing });
        with_status(&self.0, Json(body))
    }
}

fn success(value: Value) -> Json<Value> {
    Json(json!({ "isSuccess": true, "value": value, "errorMessage": null, "isNotFound": false }))
}

fn shape(link: &LinkView) -> Value {
    json!({ "shortCode": link.code, "url": link.url, "slug": link.aliases.first() })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewLink {
    url: String,
    slug: Option<String>,
    /// Only a hint for Shortenkai's cache.
    #[serde(rename = "days")]
    _days: Option<f64>,
}

async fn create(
    State(service): Shared,
    caller: Result<Caller>,
    body: Result<Body<NewLink>>,
) -> Result<Response, Failure> {
    let (caller, Body(NewLink { url, slug, .. })) = (caller?, body?);
    let fields = LinkFields {
        style: Some(Some(Style::Hash)),
        domain: Some(None),
        aliases: slug.filter(|slug| !slug.is_empty()).map(|slug| Some(vec![slug])),
        ..LinkFields::to(url)
    };
    let link = service.create_link(&caller, fields, None).await?.link;
    Ok((StatusCode::CREATED, success(shape(&link))).into_response())
}

async fn one(
    State(service): Shared,
    caller: Result<Caller>,
    code: Result<Path<String>>,
) -> Result<Json<Value>, Failure> {
    Ok(success(shape(&service.link_by_code(&caller?, Right::Read, &code?.0, None).await?)))
}

async fn all(State(service): Shared, caller: Result<Caller>) -> Result<Response, Failure> {
    let caller = caller?;
    let query = |cursor| ListQuery { cursor, limit: Some(MAX_LIMIT), ..ListQuery::default() };
    let listed =
        |links: &[LinkView]| links.iter().map(|link| format!(",{}", shape(link))).collect::<String>();
    let first = service.list_links(&caller, &query(None)).await?;
    let items = listed(&first.items);
    let start = format!(
        r#"{{"isSuccess":true,"errorMessage":null,"isNotFound":false,"value":[{}"#,
        items.trim_start_matches(',')
    );
    let rest = stream::try_unfold(
        (service, caller, first.next_cursor),
        move |(service, caller, cursor)| async move {
            let Some(cursor) = cursor else { return Ok(None) };
            let page = service.list_links(&caller, &query(Some(cursor))).await?;
            Ok::<_, Error>(Some((listed(&page.items), (service, caller, page.next_cursor))))
        },
    );
    let body = stream::iter([Ok(start)]).chain(rest).chain(stream::iter([Ok("]}".into())]));
    Ok(([(CONTENT_TYPE, "application/json")], axum::body::Body::from_stream(body)).into_response())
}

async fn remove(
    State(service): Shared,
    caller: Result<Caller>,
    code: Result<Path<String>>,
) -> Result<Json<Value>, Failure> {
    let caller = caller?;
    let link = service.link_by_code(&caller, Right::Write, &code?.0, None).await?;
    service.delete_link(&caller, &link.id).await?;
    Ok(success(shape(&link)))
}

async fn delete_all(State(service): Shared, caller: Result<Caller>) -> Result<Json<Value>, Failure> {
    let everything = ListQuery { all: Some(true), ..ListQuery::default() };
    Ok(success(service.delete_links(&caller?, &everything).await?.into()))
}
