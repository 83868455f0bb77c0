//! Every integration test, in one binary so that it links once. `tests/run` starts the services they need.
#![allow(clippy::unwrap_used, clippy::panic)]

mod acceptance;
mod architecture;
mod bundle;
mod contract;
mod grounding;
mod judge;
mod runners;
mod sandbox;
mod workspaces;
mod cli;
mod dispatch;
mod events;
mod pipeline;
mod store;
mod support;
