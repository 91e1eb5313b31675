//! Several nodes on real PostgreSQL, Redis and nginx servers, which these tests start and break.
//!
//! `scripts/test fleet` installs the servers and runs the tests one at a time.

#[path = "../support/mod.rs"]
mod support;

mod fleet;
mod nodes;
mod postgres_faults;
mod redis_faults;
mod servers;
mod traffic;
