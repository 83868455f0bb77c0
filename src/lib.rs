//! The verification layer for event-driven agent platforms. docs/architecture.md is the map.

pub mod audit;
pub mod broker;
pub mod cli;
pub mod config;
pub mod engine;
pub mod event;
pub mod gather;
mod pattern;
pub mod store;
pub mod telemetry;
pub mod verifiers;
pub mod web;
pub mod worker;
