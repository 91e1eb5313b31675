//! `linklet user`: the way back in for whoever runs the server. It works on the database.

use std::sync::Arc;

use anyhow::{Result, bail};
use clap::Subcommand;

use super::terminal::say;
use crate::config::Config;
use crate::domain::account::User;
use crate::domain::caller::Caller;
use crate::domain::page::Window;
use crate::service::Service;
use crate::service::accounts::{UserEdit, UserFields};
use crate::store::{IfMissing, Store};

#[derive(Subcommand)]
pub enum Command {
    /// List the users
    List,
    /// Create a user, and print a one-time link that sets their password
    #[command(alias = "create")]
    Add {
        email: String,
        /// The default is the address's first part
        #[arg(long)]
        name: Option<String>,
        #[arg(long)]
        admin: bool,
    },
    /// Print a one-time link that sets a user's password
    #[command(alias = "reset-password")]
    Reset { email: String },
    /// Make a user an admin, lifting a ban or deactivation
    Promote { email: String },
    /// Stop a user's sign-ins, keys and links
    Ban { email: String },
    /// Undo a ban
    Unban { email: String },
}

pub async fn run(config: Config, command: Command) -> Result<()> {
    let store = Store::open(&config, IfMissing::Refuse).await?;
    let (service, work) = Service::open(Arc::new(config), store).await?;
    tokio::select! {
        done = perform(&service, command) => done,
        () = work => bail!("the database could not be followed"),
    }
}

async fn perform(service: &Service, command: Command) -> Result<()> {
    let admin = &Caller::admin_key();
    let print_reset_link = async |user: User| {
        eprintln!("This link sets the password of {}. It works once, within a day:", user.email);
        say(service.reset_link(admin, &user.id.0.to_string()).await?.url)
    };
    let ban = |banned| UserEdit { banned: Some(banned), ..UserEdit::default() };
    let (email, edit) = match command {
        Command::List => return list(service, admin).await,
        Command::Add { email, name, admin: is_admin } => {
            let name = name.unwrap_or_else(|| email.split('@').next().unwrap_or_default().to_owned());
            let fields = UserFields { name, email, password: None, admin: is_admin };
            return print_reset_link(service.create_user(admin, fields).await?).await;
        }
        Command::Reset { email } => {
            return print_reset_link(service.user_with_email(admin, &email).await?).await;
        }
        Command::Promote { email } => {
            (email, UserEdit { admin: Some(true), active: Some(true), ..ban(false) })
        }
        Command::Ban { email } => (email, ban(true)),
        Command::Unban { email } => (email, ban(false)),
    };
    let id = service.user_with_email(admin, &email).await?.id.0.to_string();
    let user = service.edit_user(admin, &id, edit).await?;
    // The server is another process, even on SQLite.
    service.resolver.wait_for_other_nodes().await;
    print(&user)
}

async fn list(service: &Service, admin: &Caller) -> Result<()> {
    let mut cursor = None;
    loop {
        let page = service.users(admin, "", Window { cursor: cursor.as_deref(), limit: None }).await?;
        page.items.iter().try_for_each(print)?;
        cursor = page.next_cursor;
        if cursor.is_none() {
            return Ok(());
        }
    }
}

fn print(user: &User) -> Result<()> {
    let marks = [(user.admin, "admin"), (user.banned, "banned"), (!user.active, "deactivated")];
    let marks: Vec<&str> = marks.into_iter().filter_map(|(holds, mark)| holds.then_some(mark)).collect();
    say(format_args!("{}\t{}\t{}", user.email, user.name, marks.join(",")))
}
