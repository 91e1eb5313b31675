//! From a request's credential to its caller.

use std::net::IpAddr;

use sha2::{Digest, Sha256};

use super::Service;
use crate::domain::caller::Caller;
use crate::domain::{Error, Result};

#[derive(Clone, Copy)]
pub enum Credential<'a> {
    None,
    Key(&'a str),
}

impl Service {
    pub async fn authenticate(&self, credential: Credential<'_>, address: IpAddr) -> Result<Caller> {
        // A node that can't hear of revocations must not vouch for anyone.
        self.resolver.ensure_current().await?;
        let key = match credential {
            Credential::Key(key) => key,
            Credential::None if self.config.allow_anonymous => {
                return Ok(Caller::anonymous(self.client_key(address)));
            }
            Credential::None => return Err(self.refusal("This needs an API key")),
        };
        // Comparing hashes keeps the time taken from telling how much of a guess was right.
        if self
            .config
            .admin_api_key
            .as_ref()
            .is_some_and(|admin| Sha256::digest(admin) == Sha256::digest(key))
        {
            return Ok(Caller::admin_key());
        }
        self.secret()
            .deletes(key)
            .map(Caller::delete_key)
            .ok_or_else(|| self.refusal("This API key is not valid"))
    }

    /// Says where the admin key is, without showing a stranger the server's paths.
    fn refusal(&self, what: &str) -> Error {
        Error::unauthenticated(format!(
            "{what}: send `Authorization: Bearer KEY`. The admin key is ADMIN_API_KEY if that is set, or else in \
             the file admin.key in DATA_DIR, whose path the server prints when it starts"
        ))
    }
}
