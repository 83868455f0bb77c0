//! Plain data: what comes in, what goes out and what is kept. Nothing here does I/O.

pub mod digest;
pub mod evidence;
pub mod fault;
pub mod finding;
pub mod question;
pub mod record;
pub mod run;
pub mod task;
pub mod verdict;

pub use digest::Digest;
pub use finding::{Finding, Note, Rule, Severity};
pub use record::Record;
pub use task::{Message, Task, Transport};
pub use verdict::{Judgment, Next, Outcome, VerdictEvent, Verifier};
