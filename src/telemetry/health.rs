//! Whether a worker is consuming, and whether it is stuck.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// The states that now hold, each since when. A state ends when its [`Phase`] is dropped.
#[derive(Default)]
pub struct Health(Mutex<BTreeMap<(State, &'static str), Instant>>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Consuming,
    Computing,
    WaitingForStore,
}

#[must_use]
pub struct Phase<'a>(&'a Health, (State, &'static str));

impl Drop for Phase<'_> {
    fn drop(&mut self) {
        self.0.states().remove(&self.1);
    }
}

impl Health {
    fn states(&self) -> MutexGuard<'_, BTreeMap<(State, &'static str), Instant>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn enter(&self, state: State, lane: &'static str) -> Phase<'_> {
        self.states().insert((state, lane), Instant::now());
        Phase(self, (state, lane))
    }

    pub fn consuming(&self) -> Phase<'_> {
        self.enter(State::Consuming, "")
    }

    /// Work that waits for nothing outside, and so must end.
    pub fn computing(&self, lane: &'static str) -> Phase<'_> {
        self.enter(State::Computing, lane)
    }

    pub fn waiting_for_store(&self, lane: &'static str) -> Phase<'_> {
        self.enter(State::WaitingForStore, lane)
    }

    pub fn is_ready(&self) -> bool {
        let states = self.states();
        let holds = |wanted| states.keys().any(|(state, _)| *state == wanted);
        holds(State::Consuming) && !holds(State::WaitingForStore)
    }

    pub fn is_stuck(&self, patience: Duration) -> bool {
        self.states().iter().any(|((state, _), since)| *state == State::Computing && since.elapsed() > patience)
    }
}
