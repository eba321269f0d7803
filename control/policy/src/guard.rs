//! The guard chain: a pure function from an attempt and the facts around it to a verdict.
//!
//! Each guard can only refuse. A dry run, a real send and an approved send all come through
//! [`judge`], the one place that makes a [`Permit`].

use jiff::{SignedDuration, ZonedDateTime};
use waxwing_api::Guard;

use crate::clock::Tick;
use crate::config::{Hours, SendConfig};
use crate::rules::Level;
use crate::usage::{Budget, DAY, Digest, MINUTE, Usage};

/// What is attempted, as far as the guards care.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Act {
    /// Anything that lands in someone's chat, including being added to a group.
    Message,
    Reaction,
    Revoke,
    /// Something that others can notice but that is no message, such as a read receipt.
    Gesture,
}

/// On whose authority it is attempted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Authority {
    Owner {
        first_contact: bool,
        again: bool,
    },
    /// An assistant or a script. `named` means that a rule names this very chat.
    Delegate {
        level: Level,
        named: bool,
        approved: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Attempt {
    pub act: Act,
    pub authority: Authority,
    pub content: Digest,
    /// Set if the caller may not use the file or the message that it names.
    pub forbidden: Option<Refusal>,
    /// How to name the recipient in a command that a refusal suggests.
    pub recipient: String,
}

/// Everything outside the attempt that the guards look at.
#[derive(Clone, Debug)]
pub struct Facts {
    pub enabled: bool,
    pub paused: bool,
    /// Why never-send.txt bars the recipient, if it does.
    pub barred: Option<Refusal>,
    /// The chat has no earlier message.
    pub stranger: bool,
    /// WhatsApp's error code, and when we stop honouring it.
    pub restriction: Option<(u32, Tick)>,
    pub usage: Usage,
    /// When this content last went to this person.
    pub last_duplicate: Option<Tick>,
    /// When each waiting send lapses.
    pub waiting: Vec<Tick>,
    pub now: Tick,
    pub local: ZonedDateTime,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub guard: Guard,
    pub reason: String,
    /// How long until this guard lets it pass, if waiting helps.
    pub wait: Option<SignedDuration>,
}

impl Refusal {
    pub fn new(guard: Guard, reason: impl Into<String>) -> Self {
        Self { guard, reason: reason.into(), wait: None }
    }

    pub fn until(guard: Guard, reason: &str, wait: Option<SignedDuration>) -> Self {
        let Some(wait) = wait else { return Self::new(guard, reason) };
        // Rounded up, so that trying again at the stated time succeeds.
        let wait = SignedDuration::from_secs(wait.as_secs() + i64::from(wait.subsec_nanos() > 0));
        Self { guard, reason: format!("{reason}; try again in {wait:#}"), wait: Some(wait) }
    }
}

/// Proof that every guard let one attempt pass. It cannot be copied, and spending consumes it.
#[derive(Debug)]
#[must_use]
pub struct Permit {
    pub(crate) budget: Option<Budget>,
    pub(crate) content: Digest,
    pub(crate) now: Tick,
}

#[derive(Debug)]
pub enum Verdict {
    Go(Permit),
    NeedsApproval,
    Refused(Refusal),
}

pub fn judge(attempt: &Attempt, facts: &Facts, config: &SendConfig) -> Verdict {
    let chain = Chain { attempt, facts, config };
    let guards = [
        Chain::switches,
        Chain::never_send,
        Chain::access,
        Chain::first_contact,
        Chain::hours,
        Chain::caps,
        Chain::gap,
        Chain::duplicate,
        Chain::room_to_wait,
    ];
    match guards.iter().find_map(|guard| guard(&chain)) {
        Some(refusal) => Verdict::Refused(refusal),
        None if chain.needs_approval() => Verdict::NeedsApproval,
        None => {
            Verdict::Go(Permit { budget: chain.budget(), content: attempt.content, now: facts.now })
        }
    }
}

/// The first guard alone, for what has no single recipient.
pub fn switches(enabled: bool, paused: bool) -> Option<Refusal> {
    if !enabled {
        let reason = "sending is off; the owner turns it on with `waxwing sending on`";
        return Some(Refusal::new(Guard::SendingOff, reason));
    }
    let reason = "sending is paused until the owner removes the PAUSED file from waxwing's home";
    paused.then(|| Refusal::new(Guard::Paused, reason))
}

/// What WhatsApp means by an error code that bars new chats.
pub fn restriction_reason(code: u32) -> Option<&'static str> {
    match code {
        463 => Some("WhatsApp has barred this account from starting new chats for a time (463)"),
        475 => Some("this account has reached WhatsApp's cap on messages to new chats (475)"),
        _ => None,
    }
}

struct Chain<'a> {
    attempt: &'a Attempt,
    facts: &'a Facts,
    config: &'a SendConfig,
}

impl Chain<'_> {
    /// What the attempt is counted against. Hours, caps and gap bind only what is counted.
    fn budget(&self) -> Option<Budget> {
        match (self.attempt.act, self.attempt.authority) {
            (Act::Gesture, _) | (Act::Revoke, Authority::Owner { .. }) => None,
            (Act::Reaction, _) => Some(Budget::Reaction),
            (Act::Message, _) if self.facts.stranger => Some(Budget::FirstContact),
            (Act::Message | Act::Revoke, _) => Some(Budget::Message),
        }
    }

    fn needs_approval(&self) -> bool {
        matches!(
            self.attempt.authority,
            Authority::Delegate { level, approved: false, .. } if level < Level::SendUnconfirmed
        )
    }

    fn switches(&self) -> Option<Refusal> {
        switches(self.facts.enabled, self.facts.paused)
    }

    fn never_send(&self) -> Option<Refusal> {
        self.facts.barred.clone()
    }

    fn access(&self) -> Option<Refusal> {
        if matches!(self.attempt.authority, Authority::Delegate { level, .. } if level < Level::Send)
        {
            let reason = format!(
                "assistants and scripts may not send to this chat; the owner can run \
                 `waxwing allow {} --send` at a terminal",
                self.attempt.recipient
            );
            return Some(Refusal::new(Guard::Access, reason));
        }
        self.attempt.forbidden.clone()
    }

    fn first_contact(&self) -> Option<Refusal> {
        if self.budget() != Some(Budget::FirstContact) {
            return None;
        }
        let Facts { restriction, usage, now, .. } = self.facts;
        match self.attempt.authority {
            Authority::Owner { first_contact: false, .. } => {
                let reason = "this would be a first contact, as the chat has no earlier message; \
                              add --first-contact if you mean it";
                return Some(Refusal::new(Guard::FirstContact, reason));
            }
            Authority::Delegate { named: false, .. } => {
                let reason = format!(
                    "no earlier message with this recipient is open to assistants, and a first contact \
                     needs a rule that names them; the owner can run `waxwing allow {} --send`",
                    self.attempt.recipient
                );
                return Some(Refusal::new(Guard::FirstContact, reason));
            }
            _ => {}
        }
        if let Some((code, until)) = restriction.filter(|(_, until)| until > now) {
            let reason = restriction_reason(code).unwrap_or("WhatsApp has restricted new chats");
            return Some(Refusal::until(Guard::Restricted, reason, Some(until.since(*now))));
        }
        let limit = self.config.first_contacts_per_day.into();
        let window = usage.window(&[Budget::FirstContact], DAY, limit, *now);
        let reason = format!(
            "the cap of {limit} first contacts a day is reached (send.first_contacts_per_day)"
        );
        window.is_full().then(|| Refusal::until(Guard::FirstContact, &reason, window.frees_in))
    }

    fn hours(&self) -> Option<Refusal> {
        self.budget()?;
        let (hours, local) = (self.config.hours, &self.facts.local);
        let Hours::Between { opens, .. } = hours else { return None };
        if hours.contains(local.time()) {
            return None;
        }
        let day = if local.time() < opens { Ok(local.date()) } else { local.date().tomorrow() };
        let opening =
            day.and_then(|day| day.to_datetime(opens).to_zoned_datetime(local.time_zone().clone()));
        let wait = opening.ok().map(|opening| opening.duration_since(local));
        Some(Refusal::until(
            Guard::Hours,
            &format!("it is outside the hours {hours} (send.hours)"),
            wait,
        ))
    }

    fn caps(&self) -> Option<Refusal> {
        let config = self.config;
        let (budgets, noun, setting, minute, day): (&[_], _, _, u32, u32) = match self.budget()? {
            Budget::Reaction => (
                &[Budget::Reaction],
                "reactions",
                "reactions_per",
                config.reactions_per_minute.into(),
                config.reactions_per_day.into(),
            ),
            _ => (
                Budget::MESSAGES,
                "messages",
                "per",
                config.per_minute.into(),
                config.per_day.into(),
            ),
        };
        // The day comes first: its wait is the one that matters when both are full.
        [(Guard::DayCap, DAY, day, "day"), (Guard::MinuteCap, MINUTE, minute, "minute")]
            .into_iter()
            .find_map(|(guard, length, limit, unit)| {
                let window = self.facts.usage.window(budgets, length, limit, self.facts.now);
                let reason = format!(
                    "the cap of {limit} {noun} a {unit} is reached (send.{setting}_{unit})"
                );
                window.is_full().then(|| Refusal::until(guard, &reason, window.frees_in))
            })
    }

    fn gap(&self) -> Option<Refusal> {
        self.budget().filter(|budget| *budget != Budget::Reaction)?;
        let gap = self.config.min_gap;
        let window = self.facts.usage.window(Budget::MESSAGES, gap.get(), 1, self.facts.now);
        let reason = format!("the gap between sends is {gap} (send.min_gap)");
        window.is_full().then(|| Refusal::until(Guard::Gap, &reason, window.frees_in))
    }

    fn duplicate(&self) -> Option<Refusal> {
        let remedy = match (self.attempt.act, self.attempt.authority) {
            (Act::Message, Authority::Owner { again: false, .. }) => "add --again to repeat it",
            (Act::Message, Authority::Delegate { .. }) => "only the owner can repeat it",
            _ => return None,
        };
        let wait =
            self.config.duplicate_window.get() - self.facts.now.since(self.facts.last_duplicate?);
        let reason = format!("this is a duplicate of a recent message to the same chat ({remedy})");
        wait.is_positive().then(|| Refusal::until(Guard::Duplicate, &reason, Some(wait)))
    }

    fn room_to_wait(&self) -> Option<Refusal> {
        let Facts { waiting, now, .. } = self.facts;
        let limit = u32::from(self.config.max_pending) as usize;
        let reason = format!(
            "no more than {limit} sends may wait for approval (send.max_pending); \
             the owner answers them with `waxwing approve`"
        );
        let wait = waiting.iter().min().map(|lapses| lapses.since(*now));
        (self.needs_approval() && waiting.len() >= limit)
            .then(|| Refusal::until(Guard::Approval, &reason, wait))
    }
}
