//! Who is calling the API or the dashboard, and what they may do.

use super::{Error, LinkId, Result, UserId, WorkspaceId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

impl Rights {
    pub const ALL: Self = Self::of(&[Right::Read, Right::Create, Right::Write, Right::Manage, Right::Admin]);

    pub const fn of(rights: &[Right]) -> Self {
        match rights {
            [] => Self(0),
            [first, rest @ ..] => Self(1 << *first as u8 | Self::of(rest).0),
        }
    }

    pub fn has(self, right: Right) -> bool {
        self.0 & 1 << right as u8 != 0
    }
}

#[derive(Clone, Debug)]
pub struct Caller {
    /// How a link's history names them.
    pub name: String,
    pub user: Option<UserId>,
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

    /// What belongs to another workspace does not exist, except for an admin.
    pub fn sees(&self, workspace: WorkspaceId) -> bool {
        self.is_admin() || workspace == self.workspace && !self.is_anonymous()
    }
}
