//! Acknowledges deliveries in as few frames as is safe.

use crate::broker::Confirmed;
use lapin::Channel;
use lapin::options::{BasicAckOptions, BasicRejectOptions};
use std::collections::BTreeSet;

/// A channel numbers its deliveries from 1.
#[derive(Default)]
pub struct Acks {
    all_settled_up_to: u64,
    settled_beyond: BTreeSet<u64>,
}

impl Acks {
    pub async fn acknowledge(&mut self, channel: &Channel, tags: Vec<u64>, _: &Confirmed) -> lapin::Result<()> {
        for (tag, multiple) in self.frames(tags) {
            channel.basic_ack(tag, BasicAckOptions { multiple }).await?;
        }
        Ok(())
    }

    /// The lane's dead-letter exchange takes it from here.
    pub async fn bury(&mut self, channel: &Channel, tag: u64) -> lapin::Result<()> {
        self.settled_beyond.insert(tag);
        channel.basic_reject(tag, BasicRejectOptions { requeue: false }).await
    }

    /// One frame covers every earlier delivery, so it serves only while none of those is still being worked on.
    fn frames(&mut self, tags: Vec<u64>) -> Vec<(u64, bool)> {
        self.settled_beyond.extend(&tags);
        while self.settled_beyond.remove(&(self.all_settled_up_to + 1)) {
            self.all_settled_up_to += 1;
        }
        let (unbroken, scattered): (Vec<u64>, Vec<u64>) =
            tags.into_iter().partition(|tag| *tag <= self.all_settled_up_to);
        let together = unbroken.into_iter().max().map(|last| (last, true));
        together.into_iter().chain(scattered.into_iter().map(|tag| (tag, false))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn acknowledges_exactly_what_is_done(order in Just((1..60u64).collect::<Vec<_>>()).prop_shuffle(), batch in 1..20usize) {
            let mut acks = Acks::default();
            let mut open: BTreeSet<u64> = order.iter().copied().collect();
            for done in order.chunks(batch) {
                let expected: BTreeSet<u64> = open.iter().copied().filter(|tag| !done.contains(tag)).collect();
                for (tag, multiple) in acks.frames(done.to_vec()) {
                    prop_assert!(open.remove(&tag));
                    open.retain(|other| !multiple || *other > tag);
                }
                prop_assert_eq!(&open, &expected);
            }
        }
    }
}
