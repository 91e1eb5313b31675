//! All SQL, for both engines.

pub mod db;
pub mod migrate;
pub mod tls;
