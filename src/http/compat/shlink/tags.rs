//! Shlink's `/tags`.

use axum::Json;
use axum::extract::State;
use hyper::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::wire::{Key, Parameters, Refusal, unsupported};
use super::{Reply, Shared, visits_summary};
use crate::domain::caller::Caller;
use crate::domain::{Error, Kind, Result};
use crate::http::extract::Body;
use crate::service::Service;

pub async fn require(service: &Service, caller: &Caller, tag: &str) -> Reply<()> {
    if service.has_tag(caller, tag).await? {
        return Ok(());
    }
    Err(Refusal::new(Error::not_found("tag"), "tag-not-found", json!({ "tag": tag })))
}

/// A page of tags with their numbers of links, and how many tags match.
async fn page(service: &Service, caller: &Caller, given: &Parameters) -> Result<(Vec<(String, u64)>, u64)> {
    given.allow(&["searchTerm", "orderBy", "withStats"])?;
    let mut tags = service.tag_counts(caller).await?;
    let term = given.get("searchTerm").unwrap_or_default().to_lowercase();
    tags.retain(|(tag, _)| tag.to_lowercase().contains(&term));
    match given.get("orderBy").unwrap_or("tag-ASC") {
        "tag-ASC" => {}
        "tag-DESC" => tags.reverse(),
        "shortUrlsCount-ASC" => tags.sort_by_key(|(_, links)| *links),
        "shortUrlsCount-DESC" => tags.sort_by_key(|(_, links)| std::cmp::Reverse(*links)),
        _ => return Err(unsupported("orderBy", "must be tag or shortUrlsCount, with -ASC or -DESC")),
    }
    let (total, wanted) = (tags.len() as u64, given.paging(None)?.range());
    Ok((tags.into_iter().skip(wanted.start).take(wanted.len()).collect(), total))
}

async fn with_stats(service: &Service, caller: &Caller, tags: &[(String, u64)]) -> Result<Vec<Value>> {
    let visits = service.tag_visits(caller, tags.iter().map(|(tag, _)| tag.clone()).collect()).await?;
    let shape = |((tag, links), (people, bots)): (&(String, u64), _)| json!({ "tag": tag, "shortUrlsCount": links, "visitsSummary": visits_summary(people, bots) });
    Ok(tags.iter().zip(visits).map(shape).collect())
}

pub async fn list(State(service): Shared, Key(caller): Key, given: Parameters) -> Reply {
    let (tags, total) = page(&service, &caller, &given).await?;
    let mut reply = given.paging(None)?.of(tags.iter().map(|(tag, _)| json!(tag)).collect(), total)?;
    if given.is("withStats") {
        reply["stats"] = with_stats(&service, &caller, &tags).await?.into();
    }
    Ok(Json(json!({ "tags": reply })))
}

pub async fn stats(State(service): Shared, Key(caller): Key, given: Parameters) -> Reply {
    let (tags, total) = page(&service, &caller, &given).await?;
    Ok(Json(json!({ "tags": given.paging(None)?.of(with_stats(&service, &caller, &tags).await?, total)? })))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Renaming {
    old_name: String,
    new_name: String,
}

pub async fn rename(
    State(service): Shared,
    Key(caller): Key,
    body: Result<Body<Renaming>>,
) -> Reply<StatusCode> {
    let Body(Renaming { old_name, new_name }) = body?;
    service.rename_tag(&caller, &old_name, &new_name).await.map_err(|error| match error.kind {
        Kind::NotFound => Refusal::new(error, "tag-not-found", json!({ "tag": old_name })),
        Kind::Conflict => {
            Refusal::new(error, "tag-conflict", json!({ "oldName": old_name, "newName": new_name }))
        }
        _ => forbidden(error),
    })?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn remove(State(service): Shared, Key(caller): Key, given: Parameters) -> Reply<StatusCode> {
    given.allow(&["tags"])?;
    for tag in given.list("tags") {
        service.remove_tag(&caller, &tag).await.map_err(forbidden)?;
    }
    Ok(StatusCode::NO_CONTENT)
}

fn forbidden(error: Error) -> Refusal {
    Refusal::when(Kind::Forbidden, "forbidden-tag-operation", json!({}))(error)
}
