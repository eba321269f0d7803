//! What must be in the archive, and what may have reached whom.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, HashMap, HashSet},
};

use waxwing_api::SendState;
use waxwing_scenarios::Api;
use waxwing_simulator::Seen;

use super::actors::{ASKED, BARRED, FREE};

pub struct Attempt {
    pub to: &'static str,
    pub by_owner: bool,
    /// Every answer that its sender or the approver was given.
    pub states: Vec<SendState>,
}

#[derive(Default)]
pub struct Model {
    /// By round, the texts that the archive must have, each once, and no others.
    pub stored: RefCell<BTreeMap<usize, HashSet<String>>>,
    /// By text, without the robot.
    pub attempts: RefCell<HashMap<String, Attempt>>,
    pub approved: RefCell<HashSet<String>>,
    /// Rises when a change to the fickle chat's rule begins or ends, and is 2 modulo 4 while it is denied.
    pub rule_step: Cell<usize>,
    pub counts: RefCell<BTreeMap<&'static str, usize>>,
}

pub fn without_robot(text: &str) -> &str {
    text.trim_start_matches("🤖 ")
}

impl Model {
    pub fn count(&self, what: &'static str) {
        *self.counts.borrow_mut().entry(what).or_default() += 1;
    }

    pub fn expect(&self, round: usize, text: &str) {
        self.stored.borrow_mut().entry(round).or_default().insert(text.to_owned());
    }

    pub fn withdraw(&self, round: usize, text: &str) {
        self.stored.borrow_mut().entry(round).or_default().remove(text);
    }

    pub async fn check_round(&self, owner: &Api, round: usize) {
        let found = owner.search(&format!("\"round{round}x\"")).await;
        let mut found = Vec::from_iter(found.into_iter().map(|message| message.text));
        let mut expected = Vec::from_iter(self.stored.borrow()[&round].iter().cloned());
        found.sort();
        expected.sort();
        assert_eq!(found, expected, "round {round}");
    }

    pub fn check_sends(&self, inbox: &[Seen]) {
        let (attempts, mut arrived) = (self.attempts.borrow(), HashSet::new());
        for seen in inbox {
            let text = without_robot(&seen.text);
            let Attempt { to, by_owner, states } = &attempts[text];
            assert!(arrived.insert(text), "{text} came twice");
            assert!(seen.to == *to && *to != BARRED, "{text} went to {}", seen.to);
            assert_eq!(*by_owner, text == seen.text, "{text} has the wrong mark");
            let is_approved = *to == ASKED && self.approved.borrow().contains(text);
            assert!(*by_owner || *to == FREE || is_approved, "{text} went without leave");
            let may_have_left = |state: &SendState| {
                !matches!(state, SendState::Refused | SendState::Failed | SendState::Pending)
            };
            assert!(states.iter().any(may_have_left), "{text} came after {states:?}");
            self.count(if *by_owner { "sent by the owner" } else { "sent by others" });
        }
        for (text, attempt) in
            attempts.iter().filter(|(_, it)| it.states.contains(&SendState::Sent))
        {
            assert!(arrived.contains(text.as_str()), "{text} to {} was lost", attempt.to);
        }
        for what in ["sent by the owner", "sent by others", "approvals", "erasures", "reads"] {
            assert!(self.counts.borrow().contains_key(what), "the run had no {what}");
        }
    }

    pub fn tally(&self) -> String {
        let counts = self.counts.borrow();
        Vec::from_iter(counts.iter().map(|(what, count)| format!("{count} {what}"))).join(", ")
    }
}
