//! The HTTP suite. It drives the real binary, on SQLite or, under `scripts/test`, on PostgreSQL too.

#[path = "../support/mod.rs"]
mod support;

mod access;
mod clicks;
mod creating;
mod domains;
mod durability;
mod folding;
mod managing;
mod openapi;
mod serving;
mod smart;
mod stats;
mod visits;
