//! The counters behind the caps, the gap and the duplicate window.

use jiff::SignedDuration;
use rusqlite::Connection;
use waxwing_wire::Jid;

use crate::clock::{self, Tick};
use crate::config::SendConfig;
use crate::guard::Permit;

pub const MINUTE: SignedDuration = SignedDuration::from_mins(1);
pub const DAY: SignedDuration = SignedDuration::from_hours(24);

/// A SHA-256.
pub type Digest = [u8; 32];

/// What a send is counted as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Budget {
    Message = 0,
    /// A message too, with a cap of its own on top.
    FirstContact = 1,
    Reaction = 2,
}

impl Budget {
    pub const MESSAGES: &[Self] = &[Self::Message, Self::FirstContact];
}

/// Recent sends, oldest first.
#[derive(Clone, Debug, Default)]
pub struct Usage(Vec<(Tick, Budget)>);

/// How full a sliding window is.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub used: u32,
    pub limit: u32,
    /// How long until there is room, if it is full and its limit is not zero.
    pub frees_in: Option<SignedDuration>,
}

impl Window {
    pub fn is_full(&self) -> bool {
        self.used >= self.limit
    }
}

impl Usage {
    pub fn load(conn: &Connection, now: Tick, config: &SendConfig) -> rusqlite::Result<Self> {
        let mut select =
            conn.prepare_cached("SELECT tick, budget FROM spent WHERE tick > ? ORDER BY tick")?;
        let rows = select.query_map([now.plus(-DAY.max(config.min_gap.get()))], |row| {
            let budget = [Budget::Message, Budget::Reaction]
                .into_iter()
                .find(|b| row.get(1).ok() == Some(*b as u8));
            Ok((row.get(0)?, budget.unwrap_or(Budget::FirstContact)))
        })?;
        rows.collect::<Result<_, _>>().map(Self)
    }

    /// Counts a permit in memory only, to judge the next of several attempts that go together.
    pub fn count(&mut self, permit: &Permit) {
        self.0.extend(permit.budget.map(|budget| (permit.now, budget)));
    }

    pub fn window(
        &self,
        budgets: &[Budget],
        length: SignedDuration,
        limit: u32,
        now: Tick,
    ) -> Window {
        let ages = self
            .0
            .iter()
            .filter(|(_, budget)| budgets.contains(budget))
            .map(|(tick, _)| now.since(*tick));
        let ages: Vec<_> = ages.filter(|age| *age < length).collect();
        let must_leave = ages.len().checked_sub(limit as usize).and_then(|index| ages.get(index));
        Window { used: ages.len() as u32, limit, frees_in: must_leave.map(|age| length - *age) }
    }
}

/// A counted send, to be settled once its outcome is known. Left alone, it stays counted.
#[derive(Debug)]
pub struct Spent(Option<i64>);

impl Permit {
    /// Counts the send. The transaction must be durable before anything leaves.
    pub fn spend(self, conn: &Connection, address: &Jid) -> rusqlite::Result<Spent> {
        let Some(budget) = self.budget else { return Ok(Spent(None)) };
        conn.execute(
            "INSERT INTO spent (tick, budget, address, content) VALUES (?, ?, ?, ?)",
            (clock::advance(conn)?, budget as u8, address.as_str(), self.content),
        )?;
        Ok(Spent(Some(conn.last_insert_rowid())))
    }
}

impl Spent {
    /// Nothing left the machine, so nothing counts.
    pub fn refund(self, conn: &Connection) -> rusqlite::Result<()> {
        conn.execute("DELETE FROM spent WHERE id = ?", [self.0]).map(drop)
    }

    /// It left and was turned down: it counts against the caps, but a repeat is no duplicate.
    pub fn not_delivered(self, conn: &Connection) -> rusqlite::Result<()> {
        conn.execute("UPDATE spent SET content = NULL WHERE id = ?", [self.0]).map(drop)
    }
}

/// When `content` last went to any of a person's addresses.
pub fn last_duplicate(
    conn: &Connection,
    addresses: &[Jid],
    content: &Digest,
) -> rusqlite::Result<Option<Tick>> {
    let mut select =
        conn.prepare_cached("SELECT max(tick) FROM spent WHERE content = ? AND address = ?")?;
    addresses.iter().try_fold(None, |latest, address| {
        Ok(latest.max(select.query_row((content, address.as_str()), |row| row.get(0))?))
    })
}

/// Drops the hashes that the duplicate guard no longer needs.
pub fn forget_old_content(conn: &Connection, config: &SendConfig) -> rusqlite::Result<()> {
    let before = clock::now(conn)?.plus(-DAY.max(config.duplicate_window.get()));
    conn.execute("UPDATE spent SET content = NULL WHERE content NOT NULL AND tick < ?", [before])
        .map(drop)
}

pub fn reset(conn: &Connection) -> rusqlite::Result<()> {
    conn.execute("DELETE FROM spent", []).map(drop)
}
