//! Linklet, a self-hosted URL shortener. `docs/architecture.md` maps these modules.

pub mod cli;
pub mod clicks;
pub mod clock;
pub mod config;
pub mod domain;
pub mod http;
pub mod memory;
pub mod metrics;
mod priority;
pub mod resolve;
pub mod server;
pub mod service;
pub mod store;
