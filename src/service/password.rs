//! Argon2id, off the request threads and below their priority, with bounds on how many run and wait.

use std::sync::Arc;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use tokio::sync::{Semaphore, oneshot};

use crate::domain::{Error, Kind, Result, code};

pub const MAX_BYTES: usize = 1024;

/// Visitors wait in a line of their own, so that a flood of guesses can't keep members out.
#[derive(Clone, Copy)]
pub enum Line {
    Members,
    Visitors,
}

pub struct Passwords {
    running: Arc<Semaphore>,
    lines: [Semaphore; 2],
}

impl Default for Passwords {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            running: Arc::new(Semaphore::new((cores / 2).clamp(1, 4))),
            lines: [128, 64].map(Semaphore::new),
        }
    }
}

/// A hash says how much work checking it takes, so one from a file must ask for no more than a few of ours.
pub fn check_imported(hash: &str) -> Result<()> {
    let parsed = PasswordHash::new(hash)
        .ok()
        .filter(|hash| hash.algorithm.as_str() == "argon2id" && hash.hash.is_some());
    let costs = parsed.and_then(|hash| argon2::Params::try_from(&hash).ok());
    let is_modest = costs.is_some_and(|costs| costs.m_cost() <= 64 << 10 && costs.t_cost() <= 4);
    let detail = "passwordHash must be an Argon2id hash of at most 64 MiB and 4 passes";
    if is_modest { Ok(()) } else { Err(Error::invalid("invalid_option", detail)) }
}

impl Passwords {
    pub async fn hash(&self, password: &str) -> Result<String> {
        let password = code::nfc(password).into_owned();
        let hash = move || Argon2::default().hash_password(password.as_bytes()).map(|hash| hash.to_string());
        self.run(Line::Members, hash).await?.map_err(Error::internal)
    }

    pub async fn verify(&self, password: &str, hash: &str, line: Line) -> Result<bool> {
        let (password, hash) =
            (code::nfc(password).into_owned(), PasswordHash::new(hash).map_err(Error::internal)?);
        self.run(line, move || Argon2::default().verify_password(password.as_bytes(), &hash).is_ok()).await
    }

    async fn run<T: Send + 'static>(
        &self,
        line: Line,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let full = Kind::RateLimited { retry_after_seconds: 1 };
        let full = |_| {
            Error::new(full, "rate_limited", "Too many passwords are being checked. Try again in a moment")
        };
        let _place = self.lines[line as usize].try_acquire().map_err(full)?;
        let turn = self.running.clone().acquire_owned().await.map_err(Error::internal)?;
        let (done, result) = oneshot::channel();
        let thread = move || {
            crate::priority::lower_for_this_thread();
            let _ = done.send(work());
            drop(turn);
        };
        std::thread::Builder::new().name("password".into()).spawn(thread).map_err(Error::internal)?;
        result.await.map_err(Error::internal)
    }
}
