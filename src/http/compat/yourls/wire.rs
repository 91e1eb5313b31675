//! How YOURLS takes its parameters and writes its answers.

use std::collections::HashMap;
use std::convert::Infallible;
use std::fmt::Write;

use axum::Json;
use axum::body::Body;
use axum::response::IntoResponse;
use hyper::header::CONTENT_TYPE;
use hyper::http::request::Parts;
use serde_json::Value;

use crate::domain::{Error, Result};
use crate::http::Response;
use crate::http::extract::{MAX_BODY_BYTES, read_body};

/// The query and the form together, the form winning, as PHP gives them.
pub struct Parameters(HashMap<String, String>);

impl Parameters {
    pub fn of_query(parts: &Parts) -> Self {
        Self(
            url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes())
                .into_owned()
                .collect(),
        )
    }

    pub async fn add_body(&mut self, parts: &Parts, body: Body) -> Result<()> {
        let body = read_body(body, MAX_BODY_BYTES).await?;
        let kind = parts.headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        let Some(boundary) = kind.and_then(|kind| multer::parse_boundary(kind).ok()) else {
            self.0.extend(url::form_urlencoded::parse(&body).into_owned());
            return Ok(());
        };
        let broken = |_| Error::invalid("invalid_form", "The body is not valid multipart/form-data");
        let mut form =
            multer::Multipart::new(futures_util::stream::iter([Ok::<_, Infallible>(body)]), boundary);
        while let Some(field) = form.next_field().await.map_err(broken)? {
            self.0.insert(field.name().unwrap_or_default().to_owned(), field.text().await.map_err(broken)?);
        }
        Ok(())
    }

    /// Clients send an empty value for what they leave out.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }
}

pub struct Answer {
    pub fields: Value,
    pub simple: String,
}

impl Answer {
    pub fn encode(self, parameters: &Parameters) -> Response {
        match parameters.get("format").unwrap_or("xml") {
            "json" | "jsonp" => Json(self.fields).into_response(),
            "xml" => {
                let mut xml = r#"<?xml version="1.0" encoding="UTF-8"?>"#.to_owned();
                element(&mut xml, "result", &self.fields);
                ([(CONTENT_TYPE, "application/xml; charset=utf-8")], xml).into_response()
            }
            _ => self.simple.into_response(),
        }
    }
}

/// The names are all ours; only the texts need escaping.
fn element(xml: &mut String, name: &str, value: &Value) {
    let _ = write!(xml, "<{name}>");
    match value {
        Value::Object(fields) => fields.iter().for_each(|(name, value)| element(xml, name, value)),
        Value::String(text) => text.chars().for_each(|c| match c {
            '<' => xml.push_str("&lt;"),
            '>' => xml.push_str("&gt;"),
            '&' => xml.push_str("&amp;"),
            // XML has no way to write these.
            '\0'..='\u{8}' | '\u{b}' | '\u{c}' | '\u{e}'..='\u{1f}' | '\u{fffe}' | '\u{ffff}' => {
                xml.push('\u{fffd}')
            }
            c => xml.push(c),
        }),
        other => xml.push_str(&other.to_string()),
    }
    let _ = write!(xml, "</{name}>");
}
