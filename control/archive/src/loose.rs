//! Pairs "loose" messages, imported without their real id, with the copies that have one.
//!
//! Pairs are one to one and the same in either order of arrival. The copy with the real id stays,
//! and an `alias` row records its partner, so two "ok"s in one minute remain two.

mod revised;

use std::ops::RangeInclusive;

use waxwing_api::MessageKind;

use crate::content::kind_of;
use crate::vacancy::Vacancy;
use crate::{ChatRow, Filed, Flags, MessageRow, NewMessage, Result, Tx};

/// How far an export's seconds can be from the server's.
const DRIFT: i64 = 2;
const MINUTE: i64 = 60;

/// What two copies are compared on.
struct Likeness {
    sender: ChatRow,
    time: i64,
    kind: MessageKind,
    flags: Flags,
    text: String,
}

/// Worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// One side was edited or erased, so only the sender and time are left to compare.
    Circumstance,
    /// Both are attachments, whose kind an export often does not tell.
    Sort,
    Same,
}

/// When the message behind a loose copy was sent. A round time may have had its seconds cut.
fn real_times(loose: i64) -> RangeInclusive<i64> {
    loose - DRIFT..=loose + if loose % MINUTE == 0 { MINUTE - 1 } else { DRIFT }
}

/// `text` without what an export adds or changes: direction marks, line endings, composition.
fn comparable(text: &str) -> String {
    let folded = waxwing_text::fold(text);
    let unmarked = |c: &char| !matches!(c, '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    folded.chars().filter(|c| !c.is_whitespace()).filter(unmarked).collect()
}

/// Whether an export's text is the real one. It writes a name where that has `@` and digits.
fn same_text(loose: &str, real: &str) -> bool {
    let (loose, real) = (comparable(loose), comparable(real));
    if loose == real {
        return true;
    }
    let mut pieces = real.split('@');
    let Some(mut rest) = pieces.next().and_then(|start| loose.strip_prefix(start)) else {
        return false;
    };
    let mut mentions = false;
    for piece in pieces {
        let words = piece.trim_start_matches(|c: char| c.is_ascii_digit());
        mentions |= words.len() < piece.len();
        match rest.strip_prefix('@').and_then(|rest| rest.split_once(words)) {
            Some((_, after)) if !words.is_empty() => rest = after,
            Some(_) => {
                rest = rest.get(1..).map_or("", |name| name.trim_start_matches(|c| c != '@'))
            }
            None => return false,
        }
    }
    mentions && rest.is_empty()
}

impl Tx<'_> {
    pub(crate) fn file_loose(&mut self, message: &NewMessage, vacancy: &Vacancy) -> Result<Filed> {
        let (NewMessage { chat, wire_id, content, .. }, codes) = (message, &vacancy.codes);
        if vacancy.is_contested
            && let Some(row) = self.value(
                "SELECT id FROM message INDEXED BY message_by_code
             WHERE code BETWEEN ?1 AND ?2 AND chat = ?3 AND wire_id = ?4 AND flags & ?5
             UNION ALL SELECT m.id FROM alias a CROSS JOIN message m ON m.id = a.message
             WHERE a.code BETWEEN ?1 AND ?2 AND m.chat = ?3 AND a.wire_id = ?4",
                (codes.start(), codes.end(), chat, wire_id, Flags::MADE_UP_ID),
            )?
        {
            return Ok(Filed::Known(row));
        }
        let facts = self.facts(*chat)?;
        if facts.has_keyed {
            let (sender, time, flags) = (message.sender, message.time, message.flags);
            let loose =
                Likeness { sender, time, kind: content.kind, flags, text: content.text.clone() };
            if let Some(real) = self.partner_of_loose(*chat, &loose)? {
                let (code, import) = (
                    self.free_code(vacancy, wire_id, &facts.address, "")?,
                    message.origin.import(),
                );
                self.run(
                    "INSERT INTO alias VALUES (?1, ?2, ?3, ?4)",
                    (code, real, wire_id, import),
                )?;
                return Ok(Filed::Known(real));
            }
        }
        if !facts.has_loose {
            self.update_chat(*chat, "has_loose = ?2", true)?;
        }
        self.insert(message, vacancy).map(Filed::Added)
    }

    /// Finds the loose copy of `real`, which has just got its content, and makes the two one.
    pub(crate) fn absorb_loose_copy(&mut self, real: MessageRow) -> Result<bool> {
        let chat = self.stored(real)?.chat;
        let Some((_, likeness)) = self.unpaired(chat, real..=real, false)?.pop() else {
            return Ok(false);
        };
        let rows = MessageRow::first_at(likeness.time - MINUTE)
            ..=MessageRow::last_at(likeness.time + DRIFT);
        let mut best = None;
        for (row, loose) in self.unpaired(chat, rows, true)? {
            let fit = self.fit(&loose, real, &likeness)?;
            if fit > best.map(|(fit, _)| fit) {
                best = fit.zip(Some(row));
            }
        }
        best.map(|(_, loose)| self.absorb(real, loose))
            .transpose()
            .map(|absorbed| absorbed.is_some())
    }

    /// Pairs what a merge has brought together in `chat`.
    pub(crate) fn pair_loose_messages(&mut self, chat: ChatRow) -> Result<()> {
        let facts = self.facts(chat)?;
        if facts.has_loose && facts.has_keyed {
            let loose = "SELECT id FROM message WHERE chat = ?1 AND flags & ?2 ORDER BY id";
            for (row,) in self.rows::<(MessageRow,)>(loose, (chat, Flags::MADE_UP_ID))? {
                if let Some((_, loose)) = self.unpaired(chat, row..=row, true)?.pop()
                    && let Some(real) = self.partner_of_loose(chat, &loose)?
                {
                    self.absorb(real, row)?;
                }
            }
        }
        Ok(())
    }

    fn partner_of_loose(&mut self, chat: ChatRow, loose: &Likeness) -> Result<Option<MessageRow>> {
        let times = real_times(loose.time);
        let rows = MessageRow::first_at(*times.start())..=MessageRow::last_at(*times.end());
        let (mut best, mut passed) = (None, Vec::new());
        for (row, real) in self.unpaired(chat, rows, false)? {
            // An export keeps the order, so a guess may not skip a message whose copy is yet to come.
            let fit = self
                .fit(loose, row, &real)?
                .filter(|&fit| fit > Fit::Circumstance || !passed.contains(&real.sender));
            if !real.flags.has(Flags::HIDDEN)
                && matches!(real.kind, MessageKind::Text | MessageKind::Image)
            {
                passed.push(real.sender);
            }
            if fit > best.map(|(fit, _)| fit) {
                best = fit.zip(Some(row));
            }
        }
        Ok(best.map(|(_, row)| row))
    }

    fn unpaired(
        &self,
        chat: ChatRow,
        rows: RangeInclusive<MessageRow>,
        loose: bool,
    ) -> Result<Vec<(MessageRow, Likeness)>> {
        let found = self.rows::<(MessageRow, ChatRow, i32, Flags, Option<String>)>(
            "SELECT id, sender, kind, flags, text FROM message m
             WHERE chat = ?1 AND id BETWEEN ?2 AND ?3 AND flags & ?4 = ?5
                 AND (?5 OR NOT EXISTS (SELECT 1 FROM alias WHERE message = m.id AND wire_id NOT NULL))
             ORDER BY id",
            (chat, rows.start(), rows.end(), Flags::MADE_UP_ID, Flags::MADE_UP_ID.when(loose)),
        )?;
        let likeness = |(row, sender, kind, flags, text): (MessageRow, _, _, _, Option<String>)| {
            (
                row,
                Likeness {
                    sender,
                    time: row.time(),
                    kind: kind_of(kind),
                    flags,
                    text: text.unwrap_or_default(),
                },
            )
        };
        Ok(found.into_iter().map(likeness).collect())
    }

    fn fit(&mut self, loose: &Likeness, row: MessageRow, real: &Likeness) -> Result<Option<Fit>> {
        use MessageKind::*;
        if !real_times(loose.time).contains(&real.time) {
            return Ok(None);
        }
        if matches!(loose.kind, System | Call)
            || matches!(real.kind, System | Call | Album | Undecrypted)
        {
            return Ok((loose.kind == real.kind).then_some(Fit::Sort));
        }
        let might_be_sender = real.sender != ChatRow::ME || loose.flags.has(Flags::SIDE_UNKNOWN);
        let only_named = self.is_unidentified(loose.sender)?;
        if loose.sender != real.sender
            && !(might_be_sender && (only_named || loose.flags.has(Flags::SIDE_UNKNOWN)))
        {
            return Ok(None);
        }
        Ok(match (loose.kind, real.kind) {
            (Revoked, Revoked) => Some(Fit::Same),
            (Revoked, _) | (_, Revoked) => Some(Fit::Circumstance),
            (Text, Text) if same_text(&loose.text, &real.text) => Some(Fit::Same),
            (Text, Text) if real.flags.has(Flags::EDITED) => {
                let versions =
                    self.rows::<(String,)>("SELECT text FROM version WHERE message = ?1", [row])?;
                let was_so = versions.iter().any(|(text,)| same_text(&loose.text, text));
                // Without its original wording, any text may have been that.
                if was_so {
                    Some(Fit::Same)
                } else {
                    versions.is_empty().then_some(Fit::Circumstance)
                }
            }
            (Text, Text) => loose.flags.has(Flags::EDITED).then_some(Fit::Circumstance),
            (Text, _) | (_, Text) => None,
            (one, other) => Some(if one == other { Fit::Same } else { Fit::Sort }),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::same_text;

    #[test]
    fn only_mentions_and_invisible_marks_may_differ() {
        assert!(same_text("\u{200e}Cafe\u{301}\r\nat 8", "Café\nat 8"));
        assert!(same_text("@\u{2068}Ana\u{2069} @Ben", "@101 @102"));
        assert!(!same_text("@Ana yes", "@101 no"));
        assert!(!same_text("ana@home", "ana@work"));
        assert!(!same_text("👍🏽 ok", "👎🏽 ok"));
    }
}
