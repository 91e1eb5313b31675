//! Linklet, a self-hosted URL shortener. `docs/architecture.md` maps these modules.

pub mod clicks;
pub mod clock;
pub mod config;
pub mod domain;
pub mod metrics;
pub mod store;
