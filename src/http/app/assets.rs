//! The dashboard's stylesheet and scripts, built into the binary.

use std::sync::LazyLock;

use axum::response::IntoResponse;
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE};
use sha2::{Digest, Sha256};

use crate::domain::{Error, Result};
use crate::http::Response;
use crate::http::extract::Path;

macro_rules! asset {
    ($name:literal, $extension:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/app/", $name, $extension))
    };
}

/// The stylesheets are served as one, and each script as a module of its own.
macro_rules! files {
    (styles: $($style:literal)*; scripts: $($script:literal)*;) => {
        &[
            ("icon.svg", asset!("../icon", ".svg")),
            ("app.css", concat!($(asset!($style, ".css")),*)),
            $((concat!($script, ".js"), asset!($script, ".js"))),*
        ]
    };
}

const FILES: &[(&str, &str)] = files! {
    styles: "base" "controls" "layout" "links" "stats";
    scripts: "account" "analytics" "api" "ban" "blocked" "bulk" "chart" "chips" "dom" "domains" "door"
        "format" "forms" "history" "keys" "link" "link-form" "link-row" "links" "members" "qr" "ranking" "routing"
        "scope" "shell" "stats" "table" "transfer" "trial" "ui" "unknown" "users" "utm";
};

/// Part of every asset's path, so that browsers may keep them for good.
pub static VERSION: LazyLock<String> = LazyLock::new(|| {
    let digest = FILES.iter().fold(Sha256::new(), |digest, (_, text)| digest.chain_update(text)).finalize();
    hex::encode(&digest[..6])
});

pub async fn serve(Path((version, file)): Path<(String, String)>) -> Result<Response> {
    let (_, text) = FILES.iter().find(|(name, _)| *name == file).ok_or_else(|| Error::not_found("file"))?;
    let kind = match file.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    // During a rolling upgrade a page may come from another version's node. It gets this file, but not to keep.
    let keep = if version == *VERSION { "public, max-age=31536000, immutable" } else { "no-store" };
    Ok(([(CONTENT_TYPE, kind), (CACHE_CONTROL, keep)], *text).into_response())
}
