//! Stops asking for groups' details for a while after the server has said that it is too often.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use waxwing_wire::Node;

use crate::{Error, live::Live};

const TOO_OFTEN: u16 = 429;
const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(15 * 60);

#[derive(Default)]
pub struct Throttle {
    until: Cell<Option<Instant>>,
    /// Doubles with each refusal, and is zero after an answer.
    pause: Cell<Duration>,
}

impl Throttle {
    /// During a pause it gives the server's refusal without asking.
    pub async fn query(&self, live: &Live, query: Node) -> Result<Node, Error> {
        if self.until.get().is_some_and(|until| Instant::now() < until) {
            return Err(Error::Refused { code: TOO_OFTEN, text: "rate-overlimit".to_owned() });
        }
        let result = live.query(query).await;
        match &result {
            Err(Error::Refused { code: TOO_OFTEN, .. }) => {
                self.pause.update(|pause| (pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE));
                self.until.set(Some(Instant::now() + self.pause.get()));
            }
            _ => self.pause.set(Duration::ZERO),
        }
        result
    }

    /// True once after each pause.
    pub fn has_just_ended(&self) -> bool {
        self.until.get().is_some_and(|until| until <= Instant::now()) && self.until.take().is_some()
    }
}
