//! Drives the built programs as a user does: real processes, real Postgres, real HTTP.

mod access;
mod bad_input;
mod catalog_feeds;
mod exports;
mod faults;
mod file_forms;
mod filters;
mod harness;
mod kept_replies;
mod kinds_of_shop;
mod links;
mod live_writes;
mod main_job;
mod models;
mod parquet_forms;
mod stored_formats;
