//! Row numbers, one type each so that they can't be mixed up. None is ever reused.

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub i64);
    )*};
}

ids! {
    /// Counts up in commit order. Callers see it only through [`super::Secret::public_id`].
    LinkId,
    WorkspaceId,
    UserId,
    DomainId
}

impl WorkspaceId {
    /// Holds anonymous links, each of which is its own owner.
    pub const ANONYMOUS: Self = Self(0);
    /// Made with the database; the admin key and the first admin work in it.
    pub const FIRST: Self = Self(1);
}

impl DomainId {
    /// The host of `PUBLIC_BASE_URL`, and any host that is not registered.
    pub const MAIN: Self = Self(0);
}
