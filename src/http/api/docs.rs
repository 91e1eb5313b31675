//! The OpenAPI document, and the reference page that shows it without fetching from anywhere else.

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::{Html, IntoResponse};
use axum::routing::get;
use hyper::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use tower_http::compression::CompressionLayer;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, InfoBuilder, License, OpenApi, Ref, RefOr, ResponseBuilder, Server};
use utoipa::{PartialSchema, ToSchema};

use crate::domain::site::BaseUrl;
use crate::domain::{Error, Result};
use crate::http::Response;
use crate::http::extract::Path;
use crate::http::problem::Problem;
use crate::service::Service;

const DESCRIPTION: &str = "Send a key as `Authorization: Bearer KEY`. Times are RFC 3339. \
    Errors are problem documents (RFC 9457) with a stable `code`.";

/// Adds what holds for every operation to the entries that the routes gave.
pub fn complete(mut document: OpenApi, base_path: &str) -> OpenApi {
    let info = InfoBuilder::new().title("Linklet").version("1").description(Some(DESCRIPTION));
    document.info = info.license(Some(License::new("MIT"))).build();
    document.servers = Some(vec![Server::new(if base_path.is_empty() { "/" } else { base_path })]);
    document.security = Some(vec![SecurityRequirement::new("key", Vec::<String>::new())]);
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("key", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    components.schemas.insert(Problem::name().into(), Problem::schema());
    let problem = Content::new(Some(Ref::from_schema_name(Problem::name())));
    let problem =
        ResponseBuilder::new().description("What went wrong").content("application/problem+json", problem);
    components.responses.insert("Problem".into(), problem.build().into());

    for item in document.paths.paths.values_mut() {
        for operation in [&mut item.get, &mut item.post, &mut item.put, &mut item.patch, &mut item.delete]
            .into_iter()
            .flatten()
        {
            for class in ["4XX", "5XX"] {
                operation
                    .responses
                    .responses
                    .insert(class.into(), RefOr::Ref(Ref::from_response_name("Problem")));
            }
        }
    }
    // Listing and deleting links read the same query, and each refuses the parameters of the other.
    if let Some(links) = document.paths.paths.get_mut("/api/v1/links") {
        for (operation, others) in
            [(&mut links.get, &["all"][..]), (&mut links.delete, &["sort", "limit", "cursor"])]
        {
            if let Some(parameters) = operation.as_mut().and_then(|operation| operation.parameters.as_mut()) {
                parameters.retain(
                    |parameter| !matches!(parameter, RefOr::T(own) if others.contains(&own.name.as_str())),
                );
            }
        }
    }
    document
}

#[derive(Template)]
#[template(path = "reference.html")]
struct Reference<'a> {
    base_path: &'a str,
}

pub fn routes(base: &BaseUrl) -> Router<Arc<Service>> {
    // Swagger UI sets styles from script and draws its icons from data URLs.
    const POLICY: &str =
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'";
    let page = Reference { base_path: base.path() }.render().expect("a string takes any text");
    let page = get(async || ([(CONTENT_SECURITY_POLICY, POLICY)], Html(page)));
    let document = async |State(service): State<Arc<Service>>| {
        axum::Json(super::document(service.config.base_url().path()))
    };
    Router::new()
        .route("/api/openapi.json", get(document))
        .route("/api/docs", page.clone())
        .route("/api/docs/", page)
        .route("/api/docs/{file}", get(asset))
        .layer(CompressionLayer::new())
}

async fn asset(Path(file): Path<String>) -> Result<Response> {
    let (kind, bytes) = match file.as_str() {
        "start.js" => ("text/javascript".to_owned(), include_bytes!("../../../assets/reference.js").into()),
        "swagger-ui.css" | "swagger-ui-bundle.js" => {
            let found = utoipa_swagger_ui::serve(&file, Arc::default()).map_err(Error::internal)?;
            found.map(|found| (found.content_type, found.bytes)).ok_or_else(|| Error::not_found("file"))?
        }
        _ => return Err(Error::not_found("file")),
    };
    Ok((
        [(CONTENT_TYPE, format!("{kind}; charset=utf-8")), (CACHE_CONTROL, "max-age=3600".to_owned())],
        bytes,
    )
        .into_response())
}
