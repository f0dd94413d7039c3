//! Drives the built programs as a user does: real processes, real Postgres, real HTTP.

mod access;
mod bad_input;
mod catalog_feeds;
mod exports;
mod faults;
mod file_forms;
mod filters;
mod harness;
mod kinds_of_shop;
mod links;
mod live_writes;
mod logs;
mod main_job;
mod models;
mod named_features;
mod needs;
mod packs;
mod parquet_forms;
mod response_cache;
mod scores;
mod stored_formats;
