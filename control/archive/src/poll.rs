//! The options of a poll as they change, and the votes that refer to them by position.

use waxwing_api::{ChangeKind, Poll};

use crate::{AddOn, ChatRow, Detail, MessageRow, Result, Tx};

impl Tx<'_> {
    /// Votes follow their options by name, and go with an option that is removed or reworded.
    pub(crate) fn edit_poll(
        &mut self,
        row: MessageRow,
        question: &str,
        edited: Option<Box<Poll>>,
    ) -> Result<()> {
        let mut detail = self.detail(row)?;
        let Some(before) = detail.poll.take() else { return Ok(()) };
        let mut after = edited.filter(|poll| !poll.options.is_empty()).unwrap_or(before.clone());
        question.clone_into(&mut after.question);
        let moved = |choice: usize| {
            let name = &before.options.get(choice)?.name;
            after.options.iter().position(|option| option.name == *name)
        };
        let votes = "SELECT person, choices FROM vote WHERE message = ?1";
        for (person, choices) in self.rows::<(ChatRow, String)>(votes, [row])? {
            let choices: Vec<usize> = serde_json::from_str(&choices).unwrap_or_default();
            let mut choices = Vec::from_iter(choices.into_iter().filter_map(moved));
            choices.sort_unstable();
            self.run(
                "UPDATE vote SET choices = ?3 WHERE message = ?1 AND person = ?2",
                (row, person, serde_json::Value::from(choices).to_string()),
            )?;
        }
        self.replace_detail(row, Detail { poll: Some(after), ..detail })
    }

    pub(crate) fn add_option(&mut self, row: MessageRow, name: &str) -> Result<bool> {
        let mut detail = self.detail(row)?;
        let Some(poll) = detail
            .poll
            .as_mut()
            .filter(|poll| poll.options.iter().all(|option| option.name != name))
        else {
            return Ok(false);
        };
        poll.options.push(waxwing_api::PollOption { name: name.to_owned(), voters: Vec::new() });
        self.replace_detail(row, detail).map(|()| true)
    }

    pub(crate) fn vote(
        &self,
        row: MessageRow,
        addon: &AddOn,
        choices: Vec<usize>,
    ) -> Result<Option<ChangeKind>> {
        let changed = self.run(
            "INSERT INTO vote VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT DO UPDATE SET (at_ms, choices) = (?3, ?4) WHERE (?3, length(?4), ?4) > (at_ms, length(choices), choices)",
            (row, addon.actor, addon.at_ms, serde_json::Value::from(choices).to_string()),
        )?;
        Ok((changed > 0).then_some(ChangeKind::Vote))
    }
}
