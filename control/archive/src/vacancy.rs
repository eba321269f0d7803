//! Finds the ids that a new message can take.

use std::ops::RangeInclusive;

use crate::{MessageCode, MessageRow, Result, Tx, WireId, message_by_code};

/// What a message with some wire id and time has to reckon with. That is nearly always nothing,
/// which one statement can tell. It holds until the next row is added.
pub(crate) struct Vacancy {
    pub codes: RangeInclusive<MessageCode>,
    /// A message has one of `codes`, and so may be a copy of this one.
    pub is_contested: bool,
    /// An edit, a reaction or the like is held for the wire id.
    pub is_awaited: bool,
    time: i64,
    last_in_second: Option<MessageRow>,
}

impl Tx<'_> {
    pub(crate) fn vacancy(&self, id: &WireId, time: i64) -> Result<Vacancy> {
        let codes = MessageCode::of_wire_id(id);
        let (is_contested, is_awaited, last_in_second) = self
            .repeated(
                "SELECT EXISTS (SELECT 1 FROM message WHERE code BETWEEN ?1 AND ?2)
                     OR EXISTS (SELECT 1 FROM alias WHERE code BETWEEN ?1 AND ?2),
                 EXISTS (SELECT 1 FROM held WHERE wire_id = ?3),
                 (SELECT id FROM message WHERE id BETWEEN ?4 AND ?5 ORDER BY id DESC LIMIT 1)",
            )?
            .query_one(
                (
                    codes.start(),
                    codes.end(),
                    id,
                    MessageRow::first_at(time),
                    MessageRow::last_at(time),
                ),
                |row| row.try_into(),
            )?;
        Ok(Vacancy { codes, is_contested, is_awaited, time, last_in_second })
    }

    /// A public id that no message has.
    pub(crate) fn free_code(
        &self,
        vacancy: &Vacancy,
        id: &WireId,
        chat: &str,
        sender: &str,
    ) -> Result<MessageCode> {
        let mut code = vacancy.codes.start().with_tail_of(id, chat, sender);
        while vacancy.is_contested && message_by_code(self.db, code)?.is_some() {
            code = code.next();
        }
        Ok(code)
    }

    /// The row for the next message to arrive with the vacancy's time.
    pub(crate) fn free_row(&self, vacancy: &Vacancy, id: &WireId) -> Result<MessageRow> {
        match vacancy.last_in_second {
            // No row is 0, which as a read mark means that nothing was read.
            None => Ok(MessageRow::first_at(vacancy.time).max(MessageRow(1))),
            Some(row) if row < MessageRow::last_at(vacancy.time) => Ok(MessageRow(row.0 + 1)),
            Some(row) => self.free_row(&self.vacancy(id, row.time() + 1)?, id),
        }
    }
}
