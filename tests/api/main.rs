//! The HTTP suite. It drives the real binary, on SQLite or, under `scripts/test`, on PostgreSQL too.

#[path = "../support/mod.rs"]
mod support;

mod access;
mod accounts;
mod adapters;
mod backup;
mod cli;
mod clicks;
mod creating;
mod domains;
mod durability;
mod export;
mod folding;
mod import;
mod keys;
mod limits;
mod managing;
mod mutations;
mod openapi;
mod people;
mod permissions;
mod qr;
mod remotes;
mod serving;
mod smart;
mod stats;
mod stored;
mod traces;
mod visits;
mod zones;
