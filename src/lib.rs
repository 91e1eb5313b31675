//! Linklet, a self-hosted URL shortener. `docs/architecture.md` maps these modules.

pub mod clock;
pub mod domain;
pub mod store;
