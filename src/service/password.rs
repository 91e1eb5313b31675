//! Argon2id, off the request threads and below their priority, with bounds on how many run and wait.

use std::sync::Arc;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use super::limit::Limiter;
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
            lines: [128, 128].map(Semaphore::new),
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
        run(self.turn(Line::Members).await?, move || hash(&password)).await?.0
    }

    /// Whether the password fits the hash. Without a hash it does not, and takes as long.
    ///
    /// A wrong one counts against each limit. The count is made when the check begins, so that right passwords
    /// waiting in line don't use the limits up, and parallel guesses can't outrun them.
    pub async fn attempt(
        &self,
        password: &str,
        stored: Option<&str>,
        line: Line,
        limits: &[(&Limiter, u64)],
    ) -> Result<bool> {
        limits.iter().try_for_each(|(limiter, key)| limiter.check_here(*key))?;
        let (password, stored) = (
            code::nfc(password).into_owned(),
            stored.map(PasswordHash::new).transpose().map_err(Error::internal)?,
        );
        let verify = move || match stored {
            Some(stored) => Argon2::default().verify_password(password.as_bytes(), &stored).is_ok(),
            None => hash(&password).is_ok_and(|_| false),
        };
        let (turn, mut counted) = (self.turn(line).await?, 0);
        let outcome = async {
            for (limiter, key) in limits {
                limiter.take(*key, 1).await?;
                counted += 1;
            }
            run(turn, verify).await
        }
        .await;
        if !matches!(outcome, Ok((false, _))) {
            for (limiter, key) in &limits[..counted] {
                limiter.give_back(*key).await;
            }
        }
        outcome.map(|(fits, _)| fits)
    }

    async fn turn(&self, line: Line) -> Result<OwnedSemaphorePermit> {
        let full = Kind::RateLimited { retry_after_seconds: 1 };
        let full = |_| {
            Error::new(full, "rate_limited", "Too many passwords are being checked. Try again in a moment")
        };
        let _place = self.lines[line as usize].try_acquire().map_err(full)?;
        self.running.clone().acquire_owned().await.map_err(Error::internal)
    }
}

fn hash(password: &str) -> Result<String> {
    Argon2::default().hash_password(password.as_bytes()).map(|hash| hash.to_string()).map_err(Error::internal)
}

/// The thread keeps the turn even if its caller has gone, and then hands it back.
async fn run<T: Send + 'static>(
    turn: OwnedSemaphorePermit,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<(T, OwnedSemaphorePermit)> {
    let (done, result) = oneshot::channel();
    let thread = move || {
        crate::priority::lower_for_this_thread();
        let _ = done.send((work(), turn));
    };
    std::thread::Builder::new().name("password".into()).spawn(thread).map_err(Error::internal)?;
    result.await.map_err(Error::internal)
}
