//! API keys and their scopes.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::as_text;
use crate::domain::caller::{Right, Rights};
use crate::domain::{Error, Result, Time, UserId, WorkspaceId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Read,
    Create,
    /// Create, edit and delete.
    Write,
}

impl Scope {
    pub fn rights(self) -> Rights {
        Rights::of(match self {
            Self::Read => &[Right::Read],
            Self::Create => &[Right::Create],
            Self::Write => &[Right::Create, Right::Write],
        })
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Key {
    #[serde(serialize_with = "as_text")]
    #[schema(value_type = String)]
    pub id: i64,
    pub name: String,
    /// The key's last characters. Empty for a key that came from another shortener.
    pub hint: String,
    pub scopes: Vec<Scope>,
    #[serde(skip)]
    pub workspace: WorkspaceId,
    #[serde(skip)]
    pub holder_id: Option<UserId>,
    /// The name of the user whose key it is.
    pub holder: Option<String>,
    pub expires_at: Option<Time>,
    /// To the minute.
    pub last_used_at: Option<Time>,
    pub created_at: Time,
}

impl Key {
    pub fn rights(&self) -> Rights {
        self.scopes.iter().map(|scope| scope.rights()).collect()
    }
}

/// A key that clients of another shortener already hold. The shortest are YOURLS's signatures.
pub fn parse_foreign_key(input: &str) -> Result<&str> {
    let key = input.trim();
    if !matches!(key.len(), 10..=256) || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        let rule = "An existing key must have 10 to 256 ASCII characters and no spaces";
        return Err(Error::invalid("invalid_key", rule).on("key"));
    }
    Ok(key)
}
