//! From a request's credential to its caller. What the database said is remembered until access changes.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use quick_cache::sync::Cache;

use super::Service;
use super::limit::Limiter;
use crate::clock;
use crate::domain::account::{Key, User, Workspace, digest};
use crate::domain::caller::{Caller, Proof, Rights};
use crate::domain::{Error, Result, Time, WorkspaceId};
use crate::store::redis::Redis;

const MOST_REMEMBERED: usize = 10_000;
/// A key's use is written down at most this often.
const USE_GRAIN_MS: i64 = 60_000;
/// Linklet makes no key this short, but one from another shortener may be, and could be guessed.
const GUESSABLE_BELOW: usize = 32;
/// Where a user who belongs to no workspace stands.
const NOWHERE: WorkspaceId = WorkspaceId(-1);

#[derive(Clone, Copy)]
pub enum Credential<'a> {
    None,
    Key(&'a str),
    /// The cookie's secret, and the workspace that this browser last chose.
    SignIn {
        secret: &'a str,
        last_workspace: Option<WorkspaceId>,
    },
}

/// What is known of credentials, and the limits on guessing them.
pub(super) struct Gate {
    /// By whether it is a key, and its digest.
    grants: Cache<(bool, [u8; 32]), Arc<Grant>>,
    short_keys: Limiter,
    /// Counted both for the client and for the account.
    pub(super) sign_ins: Limiter,
    pub(super) registrations: Limiter,
}

struct Grant {
    access_version: u64,
    user: Option<User>,
    workspaces: Vec<Workspace>,
    key: Option<Key>,
    expires_at: Option<Time>,
    use_noted_at: AtomicI64,
}

impl Gate {
    pub(super) fn new(window: Duration, redis: &Option<Arc<Redis>>) -> Self {
        Self {
            grants: Cache::new(MOST_REMEMBERED),
            short_keys: Limiter::new("wrong keys", 100, window, None),
            sign_ins: Limiter::new("failed sign-ins", 10, window, redis.clone()),
            registrations: Limiter::new("registrations", 20, window, redis.clone()),
        }
    }
}

impl Grant {
    /// What the holder may do in a workspace, if they may enter it.
    fn rights_in(&self, workspace: WorkspaceId) -> Option<Rights> {
        if self.user.as_ref().is_none_or(|user| user.admin) {
            return Some(Rights::ALL);
        }
        Some(self.workspaces.iter().find(|own| own.id == workspace)?.role?.rights())
    }

    fn caller(&self, workspace: WorkspaceId) -> Caller {
        let (user, rights) = (self.user.as_ref(), self.rights_in(workspace).unwrap_or_default());
        let person = Caller {
            name: user.map(|user| user.name.clone()).unwrap_or_default(),
            user: user.map(|user| user.id),
            proof: Proof::SignIn,
            workspace,
            rights,
            identity: user.map_or(0, |user| user.id.0 as u64),
            rate_limited: user.is_some_and(|user| user.self_registered && !user.admin),
            may_delete: None,
        };
        let Some(key) = &self.key else { return person };
        Caller {
            name: format!("{} (key {})", person.name, key.name).trim_start().to_owned(),
            proof: Proof::Key,
            rights: key.rights().within(rights),
            // A limited user's keys share one allowance, or making keys would lift the limit.
            identity: if person.rate_limited { person.identity } else { -key.id as u64 },
            ..person
        }
    }
}

impl Service {
    pub async fn authenticate(&self, credential: Credential<'_>, address: IpAddr) -> Result<Caller> {
        self.authenticate_in(None, credential, address).await
    }

    /// With `wanted`, the caller works in that workspace or not at all.
    pub async fn authenticate_in(
        &self,
        wanted: Option<WorkspaceId>,
        credential: Credential<'_>,
        address: IpAddr,
    ) -> Result<Caller> {
        // A node that can't hear of revocations must not vouch for anyone.
        self.resolver.ensure_current().await?;
        let caller = match credential {
            Credential::Key(key) => self.key_caller(key, address).await?,
            Credential::SignIn { secret, last_workspace } => {
                self.person(secret, wanted.or(last_workspace)).await?
            }
            Credential::None if self.config.allow_anonymous && wanted.is_none() => {
                Caller::anonymous(self.client_key(address))
            }
            Credential::None => return Err(refusal("This needs an API key")),
        };
        match wanted {
            Some(workspace) if workspace == caller.workspace => Ok(caller),
            Some(workspace) if caller.is_admin() && self.workspace_exists(workspace).await? => {
                Ok(Caller { workspace, ..caller })
            }
            Some(_) => Err(Error::not_found("workspace")),
            None => Ok(caller),
        }
    }

    async fn key_caller(&self, secret: &str, address: IpAddr) -> Result<Caller> {
        // Comparing digests keeps the time taken from telling how much of a guess was right.
        let given = digest(secret);
        if self.config.admin_api_key.as_ref().is_some_and(|admin| digest(admin) == given) {
            return Ok(Caller::admin_key());
        }
        if let Some(link) = self.secret().deletes(secret) {
            return Ok(Caller::delete_key(link));
        }
        let grant = self.grant(true, given).await?;
        if secret.len() < GUESSABLE_BELOW {
            // Past the limit a right guess is refused too, so that it can't be told from a wrong one.
            let client = self.client_key(address);
            self.gate.short_keys.take_here(client, 1)?;
            if grant.is_some() {
                self.gate.short_keys.give_back(client).await;
            }
        }
        let Some((grant, key)) = grant.as_ref().and_then(|grant| Some((grant, grant.key.as_ref()?))) else {
            return Err(refusal("This API key is not valid"));
        };
        let now = clock::now();
        if grant.expires_at.is_some_and(|end| end <= now) {
            return Err(Error::unauthenticated("This API key has expired"));
        }
        grant.user.iter().try_for_each(User::check_admitted)?;
        self.note_use(grant, key.id, now);
        Ok(grant.caller(key.workspace))
    }

    /// In the workspace `chosen` if they may enter it, else in their first.
    async fn person(&self, secret: &str, chosen: Option<WorkspaceId>) -> Result<Caller> {
        let grant = self.grant(false, digest(secret)).await?;
        let grant = grant
            .filter(|grant| grant.expires_at > Some(clock::now()))
            .ok_or_else(|| Error::unauthenticated("This sign-in has ended: sign in again"))?;
        grant.user.iter().try_for_each(User::check_admitted)?;
        let own = |id: &WorkspaceId| grant.workspaces.iter().any(|own| own.id == *id);
        let admin = grant.user.as_ref().is_some_and(|user| user.admin);
        let first = grant.workspaces.first().map(|first| first.id);
        Ok(grant.caller(match chosen {
            Some(id) if own(&id) || admin && self.workspace_exists(id).await? => id,
            _ => first.unwrap_or(if admin { WorkspaceId::FIRST } else { NOWHERE }),
        }))
    }

    async fn workspace_exists(&self, id: WorkspaceId) -> Result<bool> {
        Ok(id == WorkspaceId::ANONYMOUS || self.store.accounts().await?.workspace_name(id).await?.is_some())
    }

    async fn grant(&self, is_key: bool, digest: [u8; 32]) -> Result<Option<Arc<Grant>>> {
        // Read before loading, so that a change during the load voids what was loaded.
        let access_version = self.resolver.access_version();
        let known = self.gate.grants.get(&(is_key, digest));
        if let Some(grant) = known.filter(|grant| grant.access_version == access_version) {
            return Ok(Some(grant));
        }
        let mut accounts = self.store.accounts().await?;
        let found = if is_key {
            accounts.key_with_digest(&digest).await?.map(|key| (key.holder_id, key.expires_at, Some(key)))
        } else {
            accounts.sign_in(&digest).await?.map(|(user, end)| (Some(user), Some(end), None))
        };
        let Some((holder, expires_at, key)) = found else { return Ok(None) };
        let (user, workspaces) = match holder {
            Some(id) => {
                let Some(user) = accounts.user(id).await? else { return Ok(None) };
                (Some(user), accounts.workspaces_of(id).await?)
            }
            None => (None, Vec::new()),
        };
        let use_noted_at = key.as_ref().and_then(|key| key.last_used_at).unwrap_or_default().0.into();
        let grant = Arc::new(Grant { access_version, user, workspaces, key, expires_at, use_noted_at });
        self.gate.grants.insert((is_key, digest), grant.clone());
        Ok(Some(grant))
    }

    fn note_use(&self, grant: &Grant, key: i64, now: Time) {
        let noted = grant.use_noted_at.load(Ordering::Relaxed);
        if now.0 - noted >= USE_GRAIN_MS && grant.use_noted_at.swap(now.0, Ordering::Relaxed) == noted {
            let store = self.store.clone();
            tokio::spawn(async move {
                if let Err(error) = store.note_key_use(key, now).await {
                    tracing::debug!(%error, "a key's use was not noted");
                }
            });
        }
    }
}

/// Says where the admin key is, without showing a stranger the server's paths.
fn refusal(what: &str) -> Error {
    Error::unauthenticated(format!(
        "{what}: send `Authorization: Bearer KEY`. The admin key is ADMIN_API_KEY if that is set, or else in \
         the file admin.key in DATA_DIR, whose path the server prints when it starts"
    ))
}
