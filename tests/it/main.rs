//! Every integration test, in one binary so that it links once. `tests/run` starts the services they need.
#![allow(clippy::unwrap_used, clippy::panic)]

mod acceptance;
mod architecture;
mod audit;
mod bundle;
mod cli;
mod contract;
mod dispatch;
mod docs;
mod events;
mod faults;
mod grounding;
mod judge;
mod operations;
mod pipeline;
mod runners;
mod sandbox;
mod store;
mod support;
mod web;
mod workspaces;
