//! The one error type: what kind of failure it is, a stable code, and a sentence that names the rule.

use std::borrow::Cow;
use std::fmt::Display;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Invalid,
    Unauthenticated,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    Timeout,
    Conflict,
    Gone,
    TooLarge,
    /// Another node serves this.
    Misdirected,
    RateLimited {
        retry_after_seconds: u64,
    },
    Unavailable,
    Internal,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub kind: Kind,
    /// Programs match on this, so it never changes once released.
    pub code: Cow<'static, str>,
    pub detail: String,
    /// The input that caused it, as the API spells it.
    pub field: Option<String>,
    /// For the operator alone: it can name a database's users and hosts.
    #[serde(skip)]
    cause: Option<Box<str>>,
}

impl Display for Error {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.detail)?;
        self.cause.iter().try_for_each(|cause| write!(out, ": {cause}"))
    }
}

impl std::error::Error for Error {}

impl Error {
    pub fn new(kind: Kind, code: &'static str, detail: impl Into<String>) -> Self {
        Self { kind, code: code.into(), detail: detail.into(), field: None, cause: None }
    }

    pub fn invalid(code: &'static str, detail: impl Into<String>) -> Self {
        Self::new(Kind::Invalid, code, detail)
    }

    pub fn conflict(code: &'static str, detail: impl Into<String>) -> Self {
        Self::new(Kind::Conflict, code, detail)
    }

    pub fn unauthenticated(detail: impl Into<String>) -> Self {
        Self::new(Kind::Unauthenticated, "unauthenticated", detail)
    }

    pub fn forbidden(detail: impl Into<String>) -> Self {
        Self::new(Kind::Forbidden, "forbidden", detail)
    }

    /// `what` is a noun, such as `link`.
    pub fn not_found(what: &str) -> Self {
        Self::new(Kind::NotFound, "not_found", format!("No such {what}"))
    }

    pub fn unavailable(detail: impl Into<String>) -> Self {
        Self::new(Kind::Unavailable, "unavailable", detail)
    }

    /// A fault of ours. The cause is logged and never shown to a caller.
    pub fn internal(cause: impl Display) -> Self {
        Self::new(Kind::Internal, "internal", cause.to_string())
    }

    pub fn database_away() -> Self {
        Self::unavailable("The database is unavailable")
    }

    pub fn database_silent() -> Self {
        Self::unavailable("The database does not answer")
    }

    #[must_use]
    pub fn because(self, cause: impl Display) -> Self {
        Self { cause: Some(cause.to_string().into()), ..self }
    }

    #[must_use]
    pub fn on(mut self, field: impl Into<String>) -> Self {
        self.field = Some(field.into());
        self
    }
}
