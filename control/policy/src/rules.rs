//! The access rules of one account, and the [`Scope`] that they give each caller.
//!
//! A rule is stored under an address and applies to whatever chat has that address now. Where a
//! merge brings two rules onto one chat, the stricter holds.

use std::collections::BTreeMap;

use rusqlite::{Connection, OptionalExtension, Params};
use waxwing_query::Scope;
use waxwing_wire::Jid;

use crate::Caller;

/// The address of the rule for all chats.
pub const ALL: &str = "*";

/// What a rule lets assistants do, strictest first. The numbers are the API's `AccessLevel`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Deny = 1,
    Read = 2,
    Send = 3,
    SendUnconfirmed = 4,
}

impl Level {
    fn from_number(number: i64) -> Option<Self> {
        [Self::Deny, Self::Read, Self::Send, Self::SendUnconfirmed]
            .into_iter()
            .find(|level| *level as i64 == number)
    }
}

/// How scripts read, in every account of a home.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scripts {
    /// As the owner, by the owner's setting.
    Trusted,
    /// As the owner, since there is neither an assistant nor a rule so far.
    UntilFirstRule,
    /// As assistants.
    Restricted,
}

pub struct Rule {
    pub address: String,
    /// The chat that has the address, if there is one yet.
    pub chat: Option<i64>,
    pub level: Level,
    /// It denies a number whose LID is not known, so any chat without a number could be theirs.
    pub is_unresolved: bool,
}

#[derive(Default)]
pub struct Rules {
    pub all: Option<Level>,
    pub named: Vec<Rule>,
    /// A stored rule makes no sense, so none is in force.
    pub damaged: bool,
}

impl Rules {
    /// A rule that cannot be read might have been a denial, so it leaves nothing allowed.
    pub fn load(conn: &Connection) -> rusqlite::Result<Self> {
        let mut select = conn.prepare_cached(
            "SELECT r.address, a.chat, r.level, r.address LIKE '%@s.whatsapp.net' AND c.lid IS NULL AND NOT EXISTS (
                 SELECT 1 FROM looked_up l LEFT JOIN address f ON f.address = l.found LEFT JOIN chat ON id = f.chat
                 WHERE l.address = r.address AND (l.found IS NULL OR lid NOT NULL))
             FROM access_rule r LEFT JOIN address a USING (address) LEFT JOIN chat c ON c.id = a.chat",
        )?;
        let mut rows = select.query([])?;
        let mut rules = Self::default();
        while let Some(row) = rows.next()? {
            let address = row
                .get::<_, String>(0)
                .ok()
                .filter(|address| address == ALL || address.contains('@'));
            match (address, row.get(2).ok().and_then(Level::from_number)) {
                (Some(address), Some(level)) if address == ALL => rules.all = Some(level),
                (Some(address), Some(level)) => {
                    let is_unresolved = level == Level::Deny && row.get(3)?;
                    rules.named.push(Rule { address, chat: row.get(1)?, level, is_unresolved })
                }
                _ => return Ok(Self { damaged: true, ..Self::default() }),
            }
        }
        Ok(rules)
    }

    /// The rule that names any of one chat's addresses.
    pub fn naming(&self, addresses: &[impl ToString]) -> Option<Level> {
        let addresses: Vec<_> = addresses.iter().map(ToString::to_string).collect();
        let names = |rule: &&Rule| addresses.contains(&rule.address);
        self.named.iter().filter(names).map(|rule| rule.level).min()
    }

    /// The denied numbers whose LID is not known.
    pub fn unresolved(&self) -> impl Iterator<Item = Jid> {
        let rules = self.named.iter().filter(|rule| rule.is_unresolved);
        rules.filter_map(|rule| rule.address.parse().ok())
    }

    /// What assistants see.
    pub fn scope(&self, conn: &Connection) -> rusqlite::Result<Scope> {
        let mut levels = BTreeMap::new();
        for (chat, level) in self.named.iter().filter_map(|rule| Some((rule.chat?, rule.level))) {
            levels
                .entry(chat)
                .and_modify(|other: &mut Level| *other = level.min(*other))
                .or_insert(level);
        }
        // Each of these hides the chats that have no rule of their own.
        hide(conn, &mut levels, "SELECT id FROM chat WHERE locked", [])?;
        if self.unresolved().next().is_some() {
            hide(
                conn,
                &mut levels,
                "SELECT id FROM chat WHERE phone IS NULL AND lid NOT NULL",
                [],
            )?;
        }
        let denied = levels.iter().filter(|(_, level)| **level == Level::Deny);
        let denied = format!("{:?}", Vec::from_iter(denied.map(|(chat, _)| chat)));
        let imported_namesakes = "SELECT id FROM chat WHERE address LIKE '%@import' AND id != 1 AND lower(name) IN (
                                      SELECT lower(name) FROM chat WHERE id IN (SELECT value FROM json_each(?)))";
        hide(conn, &mut levels, imported_namesakes, [denied])?;
        let chats = |denied: bool| {
            levels
                .iter()
                .filter(move |(_, level)| (**level == Level::Deny) == denied)
                .map(|(chat, _)| *chat)
        };
        Ok(match self.all {
            Some(Level::Read | Level::Send | Level::SendUnconfirmed) => Scope::except(chats(true)),
            Some(Level::Deny) | None => Scope::only(chats(false)).without(chats(true)),
        })
    }
}

fn hide(
    conn: &Connection,
    levels: &mut BTreeMap<i64, Level>,
    chats: &str,
    params: impl Params,
) -> rusqlite::Result<()> {
    for chat in conn.prepare_cached(chats)?.query_map(params, |row| row.get(0))? {
        levels.entry(chat?).or_insert(Level::Deny);
    }
    Ok(())
}

/// What `caller` may see. Build it in the transaction that reads, so that rules apply at once.
pub fn scope(conn: &Connection, caller: &Caller, scripts: Scripts) -> rusqlite::Result<Scope> {
    match caller {
        Caller::Owner => Ok(Scope::everything()),
        Caller::Script if !scripts_restricted(conn, scripts)? => Ok(Scope::everything()),
        Caller::Script | Caller::Assistant(_) => Rules::load(conn)?.scope(conn),
    }
}

/// Whether scripts see only what assistants see. Forgetting every rule does not undo it.
pub fn scripts_restricted(conn: &Connection, scripts: Scripts) -> rusqlite::Result<bool> {
    let had_rule = || {
        conn.prepare_cached("SELECT has_had_rule FROM send_switch")?
            .query_row([], |row| row.get(0))
            .optional()
    };
    Ok(match scripts {
        Scripts::Trusted => false,
        Scripts::UntilFirstRule => had_rule()?.unwrap_or(true),
        Scripts::Restricted => true,
    })
}

/// Makes `level` the only rule for the chat that has `address`.
pub fn set(conn: &Connection, address: &str, level: Level) -> rusqlite::Result<()> {
    forget(conn, address)?;
    conn.execute("INSERT INTO access_rule (address, level) VALUES (?, ?)", (address, level as u8))?;
    conn.execute("UPDATE send_switch SET has_had_rule = 1", []).map(drop)
}

/// Removes the rules under all addresses of the chat that has `address`, and says if there were any.
pub fn forget(conn: &Connection, address: &str) -> rusqlite::Result<bool> {
    let removed = conn.execute(
        "DELETE FROM access_rule WHERE address = ?1 OR address IN
         (SELECT address FROM address WHERE chat = (SELECT chat FROM address WHERE address = ?1))",
        [address],
    )?;
    Ok(removed > 0)
}
