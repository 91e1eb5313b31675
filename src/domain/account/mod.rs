//! People, their roles in workspaces, and the rules for what they call themselves and sign in with.

mod key;
mod ticket;

use serde::{Deserialize, Serialize, Serializer};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

pub use self::key::{Key, Scope, parse_foreign_key};
pub use self::ticket::{Invitation, Offer, Ticket};
use super::caller::{Right, Rights};
use super::{Error, Result, Time, UserId, WorkspaceId, code};

const MAX_NAME_CHARS: usize = 100;
const MAX_EMAIL_BYTES: usize = 254;
pub const MIN_PASSWORD_CHARS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Owner,
    Editor,
    Viewer,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Owner, Self::Editor, Self::Viewer];

    pub fn name(self) -> &'static str {
        ["owner", "editor", "viewer"][self as usize]
    }

    pub fn rights(self) -> Rights {
        Rights::of(match self {
            Self::Owner => &[Right::Read, Right::Create, Right::Write, Right::Manage],
            Self::Editor => &[Right::Read, Right::Create, Right::Write],
            Self::Viewer => &[Right::Read],
        })
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct User {
    #[serde(serialize_with = "as_text")]
    #[schema(value_type = String)]
    pub id: UserId,
    pub name: String,
    pub email: String,
    pub admin: bool,
    /// A deactivated user can't sign in or use their keys. Their links keep working.
    pub active: bool,
    /// A ban also stops the links that the user made.
    pub banned: bool,
    /// `SHORTEN_RATE_LIMIT_MAX` applies.
    pub self_registered: bool,
    pub created_at: Time,
}

impl User {
    pub fn check_admitted(&self) -> Result<()> {
        match (self.banned, self.active) {
            (true, _) => Err(Error::unauthenticated("This account is banned")),
            (_, false) => Err(Error::unauthenticated("This account is deactivated")),
            _ => Ok(()),
        }
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Workspace {
    #[serde(serialize_with = "as_text")]
    #[schema(value_type = String)]
    pub id: WorkspaceId,
    pub name: String,
    /// The caller's role. Null where an admin is not a member.
    pub role: Option<Role>,
}

impl Workspace {
    pub fn anonymous() -> Self {
        Self { id: WorkspaceId::ANONYMOUS, name: "Anonymous links".into(), role: None }
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    /// The user's id.
    #[serde(serialize_with = "as_text")]
    #[schema(value_type = String)]
    pub id: UserId,
    pub name: String,
    pub email: String,
    pub role: Role,
    pub joined_at: Time,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct BlockedHost {
    /// In punycode. Its subdomains are blocked too.
    pub host: String,
    pub created_at: Time,
}

/// Ids are strings in the API.
fn as_text<S: Serializer>(id: &impl Serialize, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&serde_json::to_string(id).map_err(serde::ser::Error::custom)?)
}

/// `what` is the noun for the error: a malformed id names nothing.
pub fn parse_id(text: &str, what: &str) -> Result<i64> {
    text.parse().map_err(|_| Error::not_found(what))
}

/// What is stored in place of a key, a sign-in's cookie or a ticket.
pub fn digest(secret: &str) -> [u8; 32] {
    Sha256::digest(secret).into()
}

/// The name of a person, a workspace or a key.
pub fn parse_name(input: &str) -> Result<String> {
    let name = input.trim();
    if name.is_empty() || name.chars().nth(MAX_NAME_CHARS).is_some() || name.contains(char::is_control) {
        let rule =
            format!("A name must have 1 to {MAX_NAME_CHARS} characters, none of them a control character");
        return Err(Error::invalid("invalid_name", rule).on("name"));
    }
    Ok(name.to_owned())
}

/// Nothing is ever mailed, so an address need only look like one.
pub fn parse_email(input: &str) -> Result<String> {
    let email = code::nfc(&input.trim().to_lowercase()).into_owned();
    let shaped = email
        .split_once('@')
        .is_some_and(|(local, host)| !local.is_empty() && !host.is_empty() && !host.contains('@'));
    if !shaped
        || email.len() > MAX_EMAIL_BYTES
        || email.contains(|c: char| c.is_whitespace() || c.is_control())
    {
        let rule = "An email address must look like name@example.com";
        return Err(Error::invalid("invalid_email", rule).on("email"));
    }
    Ok(email)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_one_whatever_its_case_and_padding() {
        assert_eq!(parse_email(" Éditor@Example.COM ").unwrap(), "éditor@example.com");
        for bad in ["", "editor", "@example.com", "editor@", "a@b@c", "a b@example.com", "a\0@example.com"] {
            assert_eq!(parse_email(bad).unwrap_err().code, "invalid_email", "{bad:?}");
        }
    }
}
