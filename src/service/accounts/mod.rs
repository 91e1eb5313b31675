//! Operations on accounts: signing in, users, workspaces, keys, one-time links and blocked hosts.

mod blocks;
mod keys;
mod sign_in;
mod tickets;
mod trace;
mod users;
mod workspaces;

pub use self::keys::{CreatedKey, KeyFields};
pub use self::sign_in::{Me, NewAccount, PasswordChange, SIGN_IN_LIFE, SignedIn};
pub use self::tickets::{InvitationFields, OneTimeLink, Redemption, TicketView};
pub use self::trace::TracedLink;
pub use self::users::{UserEdit, UserFields};
use super::Service;
use super::password::MAX_BYTES;
use crate::domain::account::MIN_PASSWORD_CHARS;
use crate::domain::caller::{Caller, Right};
use crate::domain::{Error, Result, WorkspaceId};

/// 192 random bits.
fn new_secret() -> String {
    hex::encode(rand::random::<[u8; 24]>())
}

/// The caller's workspace, which must be one that can have members and keys.
fn staffed_workspace(caller: &Caller, right: Right) -> Result<WorkspaceId> {
    caller.require(right)?;
    if caller.workspace == WorkspaceId::ANONYMOUS {
        return Err(Error::invalid(
            "anonymous_workspace",
            "Anonymous links have no members, keys or settings",
        ));
    }
    Ok(caller.workspace)
}

impl Service {
    async fn hash_new_password(&self, password: &str, field: &str) -> Result<String> {
        if password.chars().count() < MIN_PASSWORD_CHARS || password.len() > MAX_BYTES {
            let rule = format!(
                "A password must have at least {MIN_PASSWORD_CHARS} characters and at most {MAX_BYTES} bytes"
            );
            return Err(Error::invalid("invalid_password", rule).on(field));
        }
        self.passwords.hash(password).await
    }
}
