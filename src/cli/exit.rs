//! Why a command failed, as the status that scripts see.

use std::fmt;
use std::process::ExitCode;

/// The usage error, 2, is the argument parser's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Refused = 1,
    Unreachable = 3,
    Denied = 4,
    NotFound = 5,
}

#[derive(Debug)]
pub struct Failure(pub Exit, pub String);

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.1)
    }
}

impl std::error::Error for Failure {}

/// Prints the error as one line.
pub fn report(error: &anyhow::Error) -> ExitCode {
    // Whoever closed the pipe, `head` perhaps, has all that they wanted.
    if error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    eprintln!("linklet: {}", super::terminal::plain(&format!("{error:#}")));
    ExitCode::from(error.downcast_ref::<Failure>().map_or(Exit::Refused, |failure| failure.0) as u8)
}
