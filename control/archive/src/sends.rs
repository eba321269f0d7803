//! What the records of sends hold of a message, and how that goes when the message is erased.

use rusqlite::{Connection, Params};
use sha2::{Digest, Sha256};
use waxwing_api::{Guard, SendState};

use crate::{ChatRow, Result, Setting, Tx, WireId};

const WITHDRAWN: &str = "its chat, or the message that it refers to, was erased while it waited";

/// A hash of content as it is stored, so that the audit log alone confirms no guess.
pub fn salted(db: &Connection, digest: &[u8; 32]) -> rusqlite::Result<[u8; 32]> {
    let salt: Vec<u8> = Setting::Salt.get(db)?.ok_or(rusqlite::Error::QueryReturnedNoRows)?;
    Ok(with_salt(&salt, digest))
}

pub(crate) fn with_salt(salt: &[u8], digest: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(salt).chain_update(digest).finalize().into()
}

/// Drops the copy that was kept for resending the prompt of a send, once that waits no more.
pub fn forget_prompt(db: &Connection, send: &str) -> rusqlite::Result<()> {
    let mut select =
        db.prepare_cached("SELECT prompt_id FROM send WHERE id = ?1 AND prompt_id NOT NULL")?;
    for id in select.query_map([send], |row| row.get::<_, WireId>(0))? {
        db.execute("DELETE FROM outgoing WHERE wire_id = ?1", [id?])?;
    }
    Ok(())
}

impl Tx<'_> {
    /// For the send that made this message, and those that quote, forward or change it.
    pub(crate) fn erase_sends_of(&self, author: ChatRow, id: &WireId) -> Result<()> {
        self.erase_sends("about = ?1 AND about_author = ?2", (id, author))?;
        if author == ChatRow::ME {
            self.erase_sends("wa_id = ?1", [id.as_str()])?;
        }
        Ok(())
    }

    pub(crate) fn erase_sends_to(&self, chat: ChatRow) -> Result<()> {
        const IN_CHAT: &str = "address IN (SELECT address FROM address WHERE chat = ?1
                                           UNION ALL SELECT address FROM former_number WHERE chat = ?1)";
        self.erase_sends(IN_CHAT, [chat])?;
        let audit = format!("UPDATE audit SET content = NULL WHERE content NOT NULL AND {IN_CHAT}");
        self.run(&audit, [chat]).map(drop)
    }

    /// Drops their hashes, and refuses those that wait for approval.
    fn erase_sends(&self, condition: &str, params: impl Params) -> Result<()> {
        let select = format!("SELECT id, lapses NOT NULL FROM send WHERE {condition}");
        for (id, is_pending) in self.rows::<(String, bool)>(&select, params)? {
            forget_prompt(self, &id)?;
            self.run(
                "UPDATE send SET (content, fingerprint) = (zeroblob(32), zeroblob(32)) WHERE id = ?1",
                [&id],
            )?;
            if is_pending {
                self.run(
                    "UPDATE send SET (state, guard, reason) = (?2, ?3, ?4),
                         (request, preview, file_sha256, dialog_id, lapses) = (NULL, NULL, NULL, NULL, NULL)
                     WHERE id = ?1",
                    (&id, SendState::Refused as i32, Guard::Approval as i32, WITHDRAWN),
                )?;
                self.run(
                    "INSERT INTO audit (time, caller, action, address, outcome, detail, send)
                     SELECT unixepoch(), 'service', 'withdraw', address, 'done', '', id FROM send WHERE id = ?1",
                    [&id],
                )?;
            }
        }
        Ok(())
    }
}
