//! A number that comes with a new LID: it has passed to someone else, unless the phone says that
//! one person's LID was replaced.

use waxwing_api::AccessLevel;

use crate::{ChatRow, Result, Tx};

impl Tx<'_> {
    /// Whoever has `phone` under another LID than `lid`.
    pub(crate) fn other_holder(&self, phone: &str, lid: &str) -> Result<Option<ChatRow>> {
        self.value(
            "SELECT c.id FROM address a JOIN chat c ON c.id = a.chat
             WHERE a.address = ?1 AND c.lid NOT NULL AND c.id != ?3
                 AND NOT EXISTS (SELECT 1 FROM address WHERE address = ?2 AND chat = c.id)",
            (phone, lid, ChatRow::ME),
        )
    }

    /// Leaves `holder` their chat, their name and their rule, under their LID. The number keeps
    /// only what restricts: a denial or a lock.
    pub(crate) fn take_number_from(&mut self, holder: ChatRow, phone: &str) -> Result<()> {
        let (lid, locked): (String, bool) = self
            .row("SELECT lid, locked FROM chat WHERE id = ?1", [holder])?
            .ok_or(rusqlite::Error::QueryReturnedNoRows)?;
        let rule: Option<i32> = self.value(
            "SELECT min(level) FROM access_rule JOIN address USING (address) WHERE chat = ?1",
            [holder],
        )?;
        self.run("DELETE FROM access_rule WHERE address = ?1", [phone])?;
        if let Some(level) = rule {
            let denied = (level <= AccessLevel::Deny as i32).then_some(phone);
            for address in [lid.as_str()].into_iter().chain(denied) {
                self.run("REPLACE INTO access_rule VALUES (?1, ?2)", (address, level))?;
            }
        }
        // A send that waits then no longer fits its recipient, and the new holder is a first contact.
        for table in ["send", "spent"] {
            self.run(
                &format!("UPDATE {table} SET address = ?2 WHERE address = ?1"),
                (phone, &lid),
            )?;
        }
        self.run("DELETE FROM address WHERE address = ?1", [phone])?;
        self.run("INSERT OR IGNORE INTO former_number VALUES (?1, ?2)", (phone, holder))?;
        self.run(
            "UPDATE chat SET phone = NULL, address = lid WHERE id = ?1 AND address = ?2",
            (holder, phone),
        )?;
        self.forget_chats();
        if locked {
            let next = self.chat(phone)?;
            self.update_chat(next, "locked = ?2", true)?;
        }
        Ok(())
    }

    pub(crate) fn replace_lid(&mut self, old: &str, new: &str) -> Result<()> {
        let (before, after) = (self.chat(old)?, self.chat(new)?);
        if before != ChatRow::ME && after != ChatRow::ME {
            let person = self.merge(before, after)?;
            self.prefer_address(person, new)?;
        }
        Ok(())
    }
}
