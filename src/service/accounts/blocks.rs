//! Target hosts that no link may lead to.

use crate::clock;
use crate::domain::account::BlockedHost;
use crate::domain::caller::{Caller, Right};
use crate::domain::page::{Page, Window};
use crate::domain::site::parse_host;
use crate::domain::{Error, Result};
use crate::service::Service;

impl Service {
    pub async fn blocked_hosts(&self, caller: &Caller, window: Window<'_>) -> Result<Page<BlockedHost>> {
        caller.require(Right::Admin)?;
        let (after, rows) = window.after_text()?;
        window.cut(self.store.blocked_hosts(after, rows).await?, |last| last.host.clone())
    }

    pub async fn block_host(&self, caller: &Caller, host: &str) -> Result<BlockedHost> {
        caller.require(Right::Admin)?;
        let host = parse_host(host).map_err(|error| error.on("host"))?;
        let (blocked, mut write) =
            (BlockedHost { host, created_at: clock::now() }, self.store.write().await?);
        if !write.block_host(&blocked).await? {
            return Err(Error::conflict("already_blocked", "This host is already blocked").on("host"));
        }
        self.commit(write).await.map(|()| blocked)
    }

    pub async fn unblock_host(&self, caller: &Caller, host: &str) -> Result<()> {
        caller.require(Right::Admin)?;
        let unknown = || Error::not_found("blocked host");
        let (host, mut write) = (parse_host(host).map_err(|_| unknown())?, self.store.write().await?);
        if !write.unblock_host(&host).await? {
            return Err(unknown());
        }
        self.commit(write).await
    }
}
