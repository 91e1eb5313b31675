//! Shlink's lists of visits, as far as a click records what they hold.

use axum::Json;
use axum::extract::State;
use serde_json::{Value, json};

use super::wire::{Key, Parameters, Refusal};
use super::{Reply, Shared, date, visits_summary};
use crate::domain::caller::Caller;
use crate::domain::link::LinkView;
use crate::domain::page::MAX_LIMIT;
use crate::domain::stats::{ClicksQuery, DIRECT, Interval, SingleClick, StatsQuery, UNKNOWN};
use crate::domain::{Error, Result, Time};
use crate::http::extract::Path;
use crate::service::Service;

pub async fn overview(State(service): Shared, Key(caller): Key) -> Reply {
    let stats = service.stats(&caller, None, &StatsQuery::default()).await?;
    let (links, orphans) = (visits_summary(stats.clicks, stats.bots), visits_summary(0, 0));
    Ok(Json(json!({ "visits": {
        "visitsCount": links["total"],
        "orphanVisitsCount": orphans["total"],
        "nonOrphanVisits": links,
        "orphanVisits": orphans,
    } })))
}

pub async fn of_link(service: &Service, caller: &Caller, link: &LinkView, given: &Parameters) -> Reply {
    list(service, caller, Some(&link.id), None, None, given).await
}

pub async fn of_workspace(State(service): Shared, Key(caller): Key, given: Parameters) -> Reply {
    list(&service, &caller, None, None, given.domain(service.config.base_url().host()), &given).await
}

pub async fn of_tag(
    State(service): Shared,
    Key(caller): Key,
    tag: Result<Path<String>>,
    given: Parameters,
) -> Reply {
    let Path(tag) = tag?;
    super::tags::require(&service, &caller, &tag).await?;
    list(&service, &caller, None, Some(&tag), given.domain(service.config.base_url().host()), &given).await
}

pub async fn of_domain(
    State(service): Shared,
    Key(caller): Key,
    name: Result<Path<String>>,
    given: Parameters,
) -> Reply {
    let (Path(name), site) = (name?, service.resolver.site());
    let domain = if name == "DEFAULT" { site.base.host() } else { &name };
    if site.domain_named(domain).is_none() {
        return Err(Refusal::new(
            Error::not_found("domain"),
            "domain-not-found",
            json!({ "authority": name }),
        ));
    }
    list(&service, &caller, None, None, Some(domain), &given).await
}

async fn list(
    service: &Service,
    caller: &Caller,
    link: Option<&str>,
    tag: Option<&str>,
    domain: Option<&str>,
    given: &Parameters,
) -> Reply {
    given.allow(&["domain", "startDate", "endDate", "excludeBots"])?;
    let (paging, with_bots) = (given.paging(None)?, !given.is("excludeBots"));
    let from = given.time("startDate")?.map(|time| time.to_string());
    // Shlink's end is a whole second, and part of the range.
    let to = given.time("endDate")?.map(|time| Time(time.0 + 1000).to_string());
    let (tag, domain) = (tag.map(str::to_owned), domain.map(str::to_owned));
    let counted =
        StatsQuery { from, to, tag, domain, interval: Some(Interval::Month), ..StatsQuery::default() };
    let stats = service.stats(caller, link, &counted).await?;
    let total = stats.clicks - stats.undated_clicks + if with_bots { stats.bots } else { 0 };

    let StatsQuery { from, to, tag, domain, .. } = counted;
    let mut query = ClicksQuery { from, to, tag, domain, bots: Some(with_bots), ..ClicksQuery::default() };
    let (wanted, mut passed, mut visits) = (paging.range(), 0, Vec::new());
    while passed < wanted.end && (wanted.start as u64) < total {
        query.limit = Some((wanted.end - passed).min(MAX_LIMIT as usize) as u32);
        let page = service.single_clicks(caller, link, &query).await?;
        visits.extend(page.items.iter().skip(wanted.start.saturating_sub(passed)).map(shape));
        passed += page.items.len();
        let Some(cursor) = page.next_cursor else { break };
        query.cursor = Some(cursor);
    }
    Ok(Json(json!({ "visits": paging.of(visits, total)? })))
}

fn shape(click: &SingleClick) -> Value {
    let known = |text: &&str| !matches!(*text, UNKNOWN | DIRECT);
    let referrer = Some(&*click.referrer).filter(known).map(|host| format!("https://{host}/"));
    let agent: Vec<&str> = [&*click.browser, &click.os].into_iter().filter(known).collect();
    let location = Some(&*click.country).filter(known).map(|country| {
        json!({
            "countryCode": country,
            "countryName": country,
            "regionName": null,
            "cityName": null,
            "latitude": null,
            "longitude": null,
            "timezone": null,
            "isEmpty": false,
        })
    });
    json!({
        "referer": referrer.unwrap_or_default(),
        "date": date(click.at),
        "userAgent": agent.join(" on "),
        "visitLocation": location,
        "potentialBot": click.bot,
        "visitedUrl": click.short_url,
    })
}
