//! What `acceptance` and `bundle` share: the work, its tests' results, and the ways work only looks done.

pub mod examine;
pub mod paths;
pub mod results;
pub mod rules;
pub mod source;
pub mod suite;
pub mod test_files;
pub mod work;

pub use rules::RULES;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub function_lines: usize,
    pub long_function_lines: usize,
}
