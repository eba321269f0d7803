//! The one budget for asking WhatsApp about numbers, and its answers for those that are barred.
//!
//! Probing many numbers gets an account restricted.

use jiff::SignedDuration;
use rusqlite::Connection;
use waxwing_wire::Jid;

use crate::clock;

pub const PER_HOUR: u32 = 30;
const HOUR: SignedDuration = SignedDuration::from_hours(1);
/// A number that is not on WhatsApp may join it.
const ANSWER_LIFE: SignedDuration = SignedDuration::from_hours(7 * 24);

/// How long until the next look-up, if the budget is used up.
pub fn wait(conn: &Connection) -> rusqlite::Result<Option<SignedDuration>> {
    let now = clock::now(conn)?;
    let (used, oldest): (u32, Option<clock::Tick>) = conn
        .prepare_cached("SELECT count(*), min(tick) FROM look_up WHERE tick > ?")?
        .query_row([now.plus(-HOUR)], |row| row.try_into())?;
    Ok(oldest.filter(|_| used >= PER_HOUR).map(|oldest| HOUR - now.since(oldest)))
}

/// Counts a look-up. The transaction must be durable before it is made.
pub fn spend(conn: &Connection) -> rusqlite::Result<()> {
    let now = clock::advance(conn)?;
    conn.execute("DELETE FROM look_up WHERE tick <= ?", [now.plus(-HOUR)])?;
    conn.execute("INSERT INTO look_up VALUES (?)", [now]).map(drop)
}

pub fn is_answered(conn: &Connection, number: &Jid) -> rusqlite::Result<bool> {
    conn.prepare_cached("SELECT 1 FROM looked_up WHERE address = ?")?.exists([number.as_str()])
}

/// `found` is the number's address on WhatsApp, which a denial of the number then covers too.
pub fn record(conn: &Connection, number: &Jid, found: Option<&Jid>) -> rusqlite::Result<()> {
    let (number, found) = (number.as_str(), found.map(Jid::as_str));
    conn.execute(
        "REPLACE INTO looked_up VALUES (?, ?, ?)",
        (number, found, clock::advance(conn)?),
    )?;
    conn.execute(
        "REPLACE INTO access_rule SELECT ?2, level FROM access_rule WHERE address = ?1 AND level = ?3 AND ?2 NOT NULL",
        (number, found, crate::rules::Level::Deny as u8),
    )
    .map(drop)
}

/// Drops old answers, so that their numbers are asked about again.
pub fn forget_old_answers(conn: &Connection) -> rusqlite::Result<()> {
    conn.execute("DELETE FROM looked_up WHERE tick < ?", [clock::now(conn)?.plus(-ANSWER_LIFE)])
        .map(drop)
}
