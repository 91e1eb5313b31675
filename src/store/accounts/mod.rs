//! Users, workspaces and their members, sign-ins, keys, tickets and blocked hosts.

mod credentials;
mod tickets;
mod users;
mod workspaces;

pub use self::credentials::NewKey;
pub use self::users::NewUser;
use super::db::{Cell, Conn, FromCell};
use super::{Store, Write};
use crate::domain::Result;
use crate::domain::account::Role;

/// The accounts' tables, through a connection of their own or inside a transaction.
pub enum Accounts<'a> {
    Reading(Conn),
    Writing(&'a mut Conn),
}

impl Accounts<'_> {
    fn conn(&mut self) -> &mut Conn {
        match self {
            Self::Reading(conn) => conn,
            Self::Writing(conn) => conn,
        }
    }
}

impl Store {
    pub async fn accounts(&self) -> Result<Accounts<'static>> {
        self.links.read().await.map(Accounts::Reading)
    }
}

impl Write {
    pub fn accounts(&mut self) -> Accounts<'_> {
        Accounts::Writing(&mut self.tx)
    }
}

impl FromCell for Role {
    fn from_cell(cell: Cell) -> Option<Self> {
        let name = String::from_cell(cell)?;
        Self::ALL.into_iter().find(|role| role.name() == name)
    }
}
