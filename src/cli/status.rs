//! Exit statuses.

use super::print::{ERROR, plain};
use crate::event::Outcome;
use crate::{broker, engine, store};

pub const HELP: &str = "Exit status, the first that applies: 2 wrong call or configuration, 5 outage or timeout, \
4 an error verdict, 1 a fail, 3 an unsure, 0 all passed.";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Passed = 0,
    Failed = 1,
    WrongCall = 2,
    Unsure = 3,
    Error = 4,
    Outage = 5,
}

impl From<Outcome> for Status {
    fn from(worst: Outcome) -> Self {
        match worst {
            Outcome::Pass => Self::Passed,
            Outcome::Unsure => Self::Unsure,
            Outcome::Fail => Self::Failed,
            Outcome::Error => Self::Error,
        }
    }
}

pub fn report(error: &anyhow::Error) -> Status {
    let is_outage = error.is::<broker::Error>()
        || error.is::<lapin::Error>()
        || error.is::<engine::Outage>()
        || matches!(error.downcast_ref(), Some(store::Error::Outage(_)))
        || matches!(error.downcast_ref(), Some(engine::OverruleError::Store(store::Error::Outage(_))));
    // `umpired rules | head` has all that it wanted.
    if error.downcast_ref::<std::io::Error>().is_none_or(|error| error.kind() != std::io::ErrorKind::BrokenPipe) {
        anstream::eprintln!("{ERROR}error:{ERROR:#} {}", plain(&format!("{error:#}")));
    }
    if is_outage { Status::Outage } else { Status::WrongCall }
}
