//! Making, listing and revoking API keys.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{new_secret, staffed_workspace};
use crate::clock;
use crate::domain::account::{Key, Scope, digest, parse_foreign_key, parse_id, parse_name};
use crate::domain::caller::{Caller, Right};
use crate::domain::page::{Page, Window};
use crate::domain::{Error, Result, Time};
use crate::service::Service;
use crate::store::accounts::NewKey;

const MOST_KEYS: usize = 500;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct KeyFields {
    pub name: String,
    pub scopes: Vec<Scope>,
    pub expires_at: Option<Time>,
    /// For admins: a Shlink key or YOURLS signature to accept, in place of a new key.
    pub key: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct CreatedKey {
    #[serde(flatten)]
    pub about: Key,
    /// Shown only now.
    pub key: String,
}

impl Service {
    /// The caller's keys for the workspace. An owner sees everyone's.
    pub async fn keys(&self, caller: &Caller, window: Window<'_>) -> Result<Page<Key>> {
        caller.require_in_person()?;
        let (holder, (after, rows)) =
            (caller.user.filter(|_| !caller.rights.has(Right::Manage)), window.after_number(-1)?);
        let keys = self.store.accounts().await?.keys(caller.workspace, holder, after, rows).await?;
        window.cut(keys, |key| key.id)
    }

    pub async fn create_key(&self, caller: &Caller, fields: KeyFields) -> Result<CreatedKey> {
        caller.require_in_person()?;
        let (workspace, now) = (staffed_workspace(caller, Right::Read)?, clock::now());
        let KeyFields { name, mut scopes, expires_at, key } = fields;
        let name = parse_name(&name)?;
        scopes.sort();
        scopes.dedup();
        if scopes.is_empty() {
            let rule = "A key needs at least one of the scopes read, create and write";
            return Err(Error::invalid("invalid_scopes", rule).on("scopes"));
        }
        if scopes.iter().any(|scope| scope.rights().within(caller.rights) != scope.rights()) {
            return Err(Error::forbidden("A key can't have more rights than your role").on("scopes"));
        }
        if expires_at.is_some_and(|end| end <= now) {
            return Err(Error::invalid("invalid_option", "expiresAt must be in the future").on("expiresAt"));
        }
        let (key, hint) = match key {
            Some(key) => {
                (caller.require(Right::Admin).and(parse_foreign_key(&key))?.to_owned(), String::new())
            }
            None => {
                let secret = new_secret();
                (format!("lk_{secret}"), secret[secret.len() - 4..].to_owned())
            }
        };
        let mut write = self.store.write().await?;
        if !caller.is_admin()
            && write.accounts().keys(workspace, caller.user, 0, MOST_KEYS).await?.len() == MOST_KEYS
        {
            return Err(Error::conflict(
                "too_many",
                format!("You have {MOST_KEYS} keys here: revoke some first"),
            ));
        }
        let new =
            NewKey { digest: digest(&key), name, hint, scopes, workspace, holder: caller.user, expires_at };
        let taken = || Error::conflict("key_taken", "This key is already registered").on("key");
        let about = write.add_key(new, now).await?.ok_or_else(taken)?;
        self.commit(write).await.map(|()| CreatedKey { about, key })
    }

    pub async fn revoke_key(&self, caller: &Caller, id: &str) -> Result<()> {
        caller.require_in_person()?;
        let (id, mut write) = (parse_id(id, "key")?, self.store.write().await?);
        let may = |key: &Key| {
            key.holder_id == caller.user || caller.sees(key.workspace) && caller.rights.has(Right::Manage)
        };
        write.accounts().key(id).await?.filter(may).ok_or_else(|| Error::not_found("key"))?;
        write.revoke_key(id).await?;
        self.commit(write).await
    }
}
