//! Keeps approval prompts out of the archive, and passes on the owner's answers to them.
//!
//! A prompt is a message in the owner's chat with themselves, and the `send` table knows its id.
//! If it were filed, an assistant that may read that chat could read it, or react to it.

use super::messages::Arrival;
use crate::decode::{Change, Reading};
use crate::{Action, ChatRow, Content, Result, Tx};

impl Tx<'_> {
    fn is_prompt(&self, id: &str) -> Result<bool> {
        Ok(self.value::<bool>("SELECT 1 FROM send WHERE prompt_id = ?1", [id])?.is_some())
    }

    /// Whether it is the prompt for a send that waits no more.
    pub(super) fn is_spent_prompt(&self, id: &str) -> Result<bool> {
        let spent = "SELECT 1 FROM send WHERE prompt_id = ?1 AND lapses IS NULL";
        Ok(self.value::<bool>(spent, [id])?.is_some())
    }

    /// Removes a quote of a prompt from `content`. Returns false if it is a prompt itself.
    pub(super) fn conceal_prompts(&self, arrival: &Arrival, content: &mut Content) -> Result<bool> {
        if arrival.sender != ChatRow::ME {
            return Ok(true);
        }
        if let Some(quote) = &content.quote
            && self.is_prompt(quote.wire_id.as_str())?
        {
            content.quote = None;
        }
        Ok(arrival.chat != ChatRow::ME || !self.is_prompt(arrival.id.as_str())?)
    }

    /// Records the phone's reaction to a prompt, and returns whether `reading` was one.
    pub(super) fn answers_prompt(
        &self,
        arrival: &Arrival,
        reading: &Reading,
        from_phone: bool,
    ) -> Result<bool> {
        match reading {
            Reading::Change { key, change: Change::Do(Action::React(emoji)), .. }
                if from_phone && arrival.sender == ChatRow::ME && arrival.chat == ChatRow::ME =>
            {
                Ok(self.run(
                    "UPDATE send SET prompt_answer = ?2 WHERE prompt_id = ?1",
                    (key.id(), emoji),
                )? > 0)
            }
            _ => Ok(false),
        }
    }
}
