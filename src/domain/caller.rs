//! Who is calling the API or the dashboard, and what they may do.

use serde::Serialize;
use utoipa::ToSchema;

use super::{Error, LinkId, Result, UserId, WorkspaceId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Right {
    Read,
    Create,
    /// Edit and delete.
    Write,
    /// Change the workspace itself: its members, name and default domain.
    Manage,
    /// Anything, in any workspace.
    Admin,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rights(u8);

impl Right {
    pub const ALL: [Self; 5] = [Self::Read, Self::Create, Self::Write, Self::Manage, Self::Admin];
}

impl Rights {
    pub const ALL: Self = Self::of(&Right::ALL);

    pub const fn of(rights: &[Right]) -> Self {
        match rights {
            [] => Self(0),
            [first, rest @ ..] => Self(1 << *first as u8 | Self::of(rest).0),
        }
    }

    pub fn has(self, right: Right) -> bool {
        self.0 & 1 << right as u8 != 0
    }

    pub fn list(self) -> Vec<Right> {
        Right::ALL.into_iter().filter(|&right| self.has(right)).collect()
    }

    #[must_use]
    pub fn within(self, limit: Self) -> Self {
        Self(self.0 & limit.0)
    }
}

impl FromIterator<Rights> for Rights {
    fn from_iter<I: IntoIterator<Item = Self>>(all: I) -> Self {
        Self(all.into_iter().fold(0, |sum, rights| sum | rights.0))
    }
}

/// What a caller showed to be let in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proof {
    None,
    AdminKey,
    Key,
    SignIn,
}

#[derive(Clone, Debug)]
pub struct Caller {
    /// How a link's history names them.
    pub name: String,
    pub user: Option<UserId>,
    pub proof: Proof,
    pub workspace: WorkspaceId,
    pub rights: Rights,
    /// Tells this caller from others of the workspace, for rate limits and idempotency keys.
    pub identity: u64,
    /// Whether `SHORTEN_RATE_LIMIT_MAX` applies.
    pub rate_limited: bool,
    /// The one link that a delete key may delete.
    pub may_delete: Option<LinkId>,
}

impl Caller {
    pub fn admin_key() -> Self {
        Self {
            name: "admin key".into(),
            user: None,
            proof: Proof::AdminKey,
            workspace: WorkspaceId::FIRST,
            rights: Rights::ALL,
            identity: 0,
            rate_limited: false,
            may_delete: None,
        }
    }

    pub fn anonymous(client: u64) -> Self {
        Self {
            name: "anonymous".into(),
            proof: Proof::None,
            workspace: WorkspaceId::ANONYMOUS,
            rights: Rights::of(&[Right::Create]),
            identity: client,
            rate_limited: true,
            ..Self::admin_key()
        }
    }

    pub fn delete_key(link: LinkId) -> Self {
        Self { rights: Rights::default(), may_delete: Some(link), ..Self::anonymous(0) }
    }

    pub fn is_admin(&self) -> bool {
        self.rights.has(Right::Admin)
    }

    pub fn is_anonymous(&self) -> bool {
        self.workspace == WorkspaceId::ANONYMOUS && !self.is_admin()
    }

    pub fn require(&self, right: Right) -> Result<()> {
        if self.rights.has(right) {
            return Ok(());
        }
        if self.is_anonymous() && self.may_delete.is_none() {
            return Err(Error::unauthenticated(
                "This needs an API key: send it as `Authorization: Bearer KEY`",
            ));
        }
        Err(Error::forbidden(match right {
            Right::Read => "Your key or role does not allow reading",
            Right::Create => "Your key or role does not allow creating links",
            Right::Write => "Your key or role does not allow editing or deleting",
            Right::Manage => "Only an owner of the workspace may do this",
            Right::Admin => "Only an admin may do this",
        }))
    }

    /// Keys and accounts are changed in person or by the admin key, so that a leaked key can't entrench itself.
    pub fn require_in_person(&self) -> Result<()> {
        match self.proof {
            Proof::AdminKey | Proof::SignIn => Ok(()),
            Proof::None if self.may_delete.is_none() => Err(Error::unauthenticated("Sign in to do this")),
            _ => Err(Error::forbidden("A key can't do this: sign in, or use the admin key")),
        }
    }

    /// The user who signed in.
    pub fn person(&self) -> Result<UserId> {
        self.require_in_person()?;
        self.user.ok_or_else(|| Error::forbidden("The admin key has no account: sign in to do this"))
    }

    /// What belongs to another workspace does not exist, except for an admin.
    pub fn sees(&self, workspace: WorkspaceId) -> bool {
        self.is_admin() || workspace == self.workspace && !self.is_anonymous()
    }
}
