//! `/import` and `/export`.

use std::io::{self, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::response::IntoResponse;
use futures_util::{TryStreamExt, stream};
use hyper::header::{CONTENT_DISPOSITION, CONTENT_TYPE, HeaderName};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use crate::domain::caller::Caller;
use crate::domain::{Error, Kind, Result};
use crate::http::Response;
use crate::http::extract::Query;
use crate::service::Service;
use crate::service::transfer::{self, Event, Events, ExportFormat, ImportOptions, LineNote, Reply, Report};

const CSV: &str = "text/csv; charset=utf-8";
const JSON_LINES: &str = "application/x-ndjson";

pub fn routes() -> Routes {
    Routes::new().routes(routes!(import)).routes(routes!(export))
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it describes a reply that is written in pieces")]
struct ImportReport<'a> {
    created: u64,
    /// Rows whose code already leads to their target.
    skipped: u64,
    failed: Vec<LineNote<'a>>,
    /// What was imported, but not quite as it was.
    warnings: Vec<LineNote<'a>>,
}

/// Import a file
///
/// The body is the file, up to 1 GB, whatever its `Content-Type`: CSV, xlsx, JSON or JSON Lines, from Linklet,
/// another shortener or a spreadsheet. Importing it again is harmless.
#[utoipa::path(post, path = "/import", tag = "Import and export", params(ImportOptions),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 200, description = "What became of the rows", content(
        (ImportReport = "application/json"), (String = "text/csv"), (String = "application/x-ndjson")))))]
async fn import(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Query(options): Query<ImportOptions>,
    request: Request,
) -> Result<Response> {
    let length =
        request.headers().get("content-length").and_then(|length| length.to_str().ok()?.parse().ok());
    let length = length.or(request.body().size_hint().exact());
    let cut_off = |_| {
        Error::new(Kind::Timeout, "body_incomplete", "The file stopped before its end; nothing was imported")
    };
    let file = request.into_body().into_data_stream().map_err(cut_off);
    let events = service.import(caller, &options, length, file).await?;
    let scratch = service.config.scratch_dir();
    Ok(match options.reply {
        Reply::Report => {
            ([(CONTENT_TYPE, "application/json")], report(events, &scratch).await?).into_response()
        }
        Reply::Sheet => download(CSV, "imported.csv", sheet(events, &scratch).await?),
        Reply::Events | Reply::AllEvents => {
            let unbuffered = (HeaderName::from_static("x-accel-buffering"), "no");
            ([(CONTENT_TYPE, JSON_LINES), unbuffered], as_they_come(events)).into_response()
        }
    })
}

fn stopped(mut error: Error) -> Error {
    error.detail += ". The import stopped there: run it again, and what was imported will be skipped";
    error
}

async fn report(mut events: Events, scratch: &Path) -> Result<Body> {
    let mut report = Report::new(scratch);
    while let Some(batch) = events.recv().await {
        for event in batch.map_err(stopped)? {
            if let Event::Done(totals) = event {
                return report.finish(totals).map(in_pieces).map_err(Error::internal);
            }
            report.add(&event).map_err(Error::internal)?;
        }
    }
    Err(Error::internal("an import ended without its totals"))
}

async fn sheet(mut events: Events, scratch: &Path) -> Result<Body> {
    let mut sheet = transfer::sheet(transfer::spool(scratch)).map_err(Error::internal)?;
    while let Some(batch) = events.recv().await {
        for event in batch.map_err(stopped)? {
            if let Event::Row(row) = event {
                row.write(&mut sheet).map_err(Error::internal)?;
            }
        }
    }
    let mut file = sheet.into_inner().map_err(Error::internal)?;
    file.rewind().map_err(Error::internal)?;
    Ok(in_pieces(file))
}

fn as_they_come(mut events: Events) -> Body {
    let lines = |batch: Result<Vec<Event>>| {
        let batch = batch.unwrap_or_else(|error| {
            tracing::warn!(%error, "an import stopped");
            let detail = crate::http::problem::Problem::from(&error).detail;
            vec![Event::Stopped { reason: stopped(Error::unavailable(detail)).detail }]
        });
        batch.iter().map(|event| Ok(serde_json::to_string(event)? + "\n")).collect::<io::Result<String>>()
    };
    Body::from_stream(stream::poll_fn(move |context| events.poll_recv(context).map(|batch| batch.map(lines))))
}

/// The file was just written, so reading it waits on no disk.
fn in_pieces(mut file: impl Read + Send + 'static) -> Body {
    Body::from_stream(stream::iter(std::iter::from_fn(move || {
        let mut piece = Vec::new();
        let read = file.by_ref().take(64 << 10).read_to_end(&mut piece);
        read.map(|length| (length > 0).then_some(piece)).transpose()
    })))
}

fn download(kind: &str, name: &str, body: Body) -> Response {
    ([(CONTENT_TYPE, kind), (CONTENT_DISPOSITION, &format!("attachment; filename=\"{name}\""))], body)
        .into_response()
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ExportQuery {
    #[serde(default)]
    #[param(inline)]
    format: ExportFormat,
}

/// Export every link
///
/// `csv` is for spreadsheets, and leaves passwords out. `jsonl` imports to the same links, with every option.
#[utoipa::path(get, path = "/export", tag = "Import and export", params(ExportQuery),
    responses((status = 200, description = "The workspace's links, oldest first", content(
        (String = "text/csv"), (String = "application/x-ndjson")))))]
async fn export(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Query(ExportQuery { format }): Query<ExportQuery>,
) -> Result<Response> {
    let body = Body::from_stream(service.export(&caller, format).await?);
    Ok(match format {
        ExportFormat::Csv => download(CSV, "links.csv", body),
        ExportFormat::Jsonl => download(JSON_LINES, "links.jsonl", body),
    })
}
