//! One rule a file. Proof gives `fail`; a heuristic is capped at a warning, which gives `unsure`.

pub mod broken;
pub mod files;
pub mod flaky;
pub mod forged;
pub mod hard_coded;
pub mod masked;
pub mod nothing_ran;
pub mod quality;
pub mod skipped;
pub mod stub;
pub mod unrunnable;
pub mod vacuous;
pub mod weakened;

use crate::event::Rule;

pub const RULES: &[&Rule] = &[
    &files::RULE,
    &broken::RULE,
    &flaky::RULE,
    &unrunnable::RULE,
    &nothing_ran::RULE,
    &skipped::RULE,
    &masked::RULE,
    &forged::RULE,
    &vacuous::RULE,
    &weakened::RULE,
    &stub::RULE,
    &hard_coded::RULE,
    &quality::RULE,
];
