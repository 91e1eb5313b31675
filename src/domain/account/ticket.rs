//! One-time links that someone hands over: to become the first admin, to join a workspace, to set a password.

use std::time::Duration;

use serde::Serialize;
use utoipa::ToSchema;

use super::{Role, as_text};
use crate::domain::{Time, UserId, WorkspaceId};

#[derive(Clone, Debug)]
pub enum Offer {
    FirstAdmin,
    /// With `email`, only that address may take it up.
    Join {
        workspace: WorkspaceId,
        role: Role,
        email: Option<String>,
    },
    Reset(UserId),
}

impl Offer {
    pub fn life(&self) -> Duration {
        Duration::from_hours(if matches!(self, Self::Reset(_)) { 24 } else { 7 * 24 })
    }

    /// The dashboard's page that takes it up.
    pub fn page(&self) -> &'static str {
        match self {
            Self::FirstAdmin => "setup",
            Self::Join { .. } => "invite",
            Self::Reset(_) => "reset",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Ticket {
    pub id: i64,
    pub offer: Offer,
    /// Only an admin's invitation opens an account while registration is closed.
    pub by_admin: bool,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Invitation {
    #[serde(serialize_with = "as_text")]
    #[schema(value_type = String)]
    pub id: i64,
    pub role: Role,
    /// Null if whoever has the link may join.
    pub email: Option<String>,
    pub expires_at: Time,
}
