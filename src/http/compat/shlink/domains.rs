//! Shlink's `/domains`. It has two redirects for what isn't found, where we have one.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};
use serde_with::rust::double_option;

use super::wire::{Key, unsupported};
use super::{Reply, Shared};
use crate::domain::{DomainId, Kind, Result};
use crate::http::extract::Body;
use crate::service::domains::{DomainFields, DomainView};

/// The main domain has none.
fn redirects(domain: Option<&DomainView>) -> Value {
    let not_found = domain.map(|domain| &domain.not_found_redirect);
    json!({
        "baseUrlRedirect": domain.map(|domain| &domain.root_redirect),
        "regular404Redirect": not_found,
        "invalidShortUrlRedirect": not_found,
    })
}

pub async fn list(State(service): Shared, Key(caller): Key) -> Reply {
    let main = json!({ "domain": service.config.base_url().host(), "isDefault": true, "redirects": redirects(None) });
    let shape = |domain: &DomainView| json!({ "domain": domain.name, "isDefault": false, "redirects": redirects(Some(domain)) });
    let domains: Vec<Value> =
        std::iter::once(main).chain(service.domains(&caller)?.iter().map(shape)).collect();
    Ok(Json(json!({ "domains": { "data": domains, "defaultRedirects": redirects(None) } })))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Redirects {
    domain: String,
    #[serde(default, with = "double_option")]
    base_url_redirect: Option<Option<String>>,
    #[serde(default, with = "double_option")]
    regular_404_redirect: Option<Option<String>>,
    #[serde(default, with = "double_option")]
    invalid_short_url_redirect: Option<Option<String>>,
}

/// Like Shlink, it registers a domain that it doesn't know.
pub async fn set_redirects(State(service): Shared, Key(caller): Key, body: Result<Body<Redirects>>) -> Reply {
    let Body(given) = body?;
    if service.resolver.site().domain_named(&given.domain) == Some(DomainId::MAIN) {
        return Err(unsupported("domain", "must be a custom one: the main domain has no redirects").into());
    }
    let not_found_redirect = match (given.regular_404_redirect, given.invalid_short_url_redirect) {
        (Some(Some(one)), Some(Some(other))) if one != other => {
            let why =
                "must equal invalidShortUrlRedirect: a domain has one redirect for all that isn't found";
            return Err(unsupported("regular404Redirect", why).into());
        }
        (one, other) => one.max(other),
    };
    let fields = DomainFields {
        name: Some(given.domain.clone()),
        root_redirect: given.base_url_redirect,
        not_found_redirect,
        ..DomainFields::default()
    };
    let domain = match service.edit_domain(&caller, &given.domain, fields.clone()).await {
        Err(error) if error.kind == Kind::NotFound => service.add_domain(&caller, fields).await?,
        edited => edited?,
    };
    Ok(Json(redirects(Some(&domain))))
}
