//! The HTTP suite. It drives the real binary, on SQLite or, under `scripts/test`, on PostgreSQL too.

#[path = "../support/mod.rs"]
mod support;

mod clicks;
mod folding;
mod openapi;
mod stats;
mod visits;
