//! Turns a request into what is kept of it. Addresses and whole headers go no further than this.

mod agent;
mod families;
mod geo;
mod request;
mod visitor;

pub use self::agent::Agents;
pub use self::geo::Geo;
pub use self::request::Lines;
pub use self::visitor::VisitorKeys;
