//! Every integration test, in one binary so that it links once. `tests/run` starts the services they need.
#![allow(clippy::unwrap_used, clippy::panic)]

mod acceptance;
mod architecture;
mod bundle;
mod cli;
mod contract;
mod dispatch;
mod events;
mod grounding;
mod judge;
mod pipeline;
mod runners;
mod sandbox;
mod store;
mod support;
mod workspaces;
