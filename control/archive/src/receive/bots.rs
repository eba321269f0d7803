//! A bot's replies, which open with the secret of the question and grow as they are written.

use prost::Message as _;
use waxwing_cipher::add_on::{AddOn, Kind};
use waxwing_store::{BotReply, Undecryptable};
use waxwing_whatsapp as wa;

use crate::decode::{self, Change, Reading};
use crate::{ChatRow, Origin, Result, Tx, message_by_key};

impl Tx<'_> {
    pub(super) fn receive_bot_reply(&mut self, reply: &BotReply) -> Result<()> {
        let arrival = self.arrival(&reply.envelope, Origin::Live)?;
        let Some(plaintext) = self.open_bot_reply(arrival.chat, reply)? else {
            return match reply.continues {
                None => self.receive_placeholder(&reply.envelope, Undecryptable::Withheld),
                Some(_) => Ok(()),
            };
        };
        let reading = match (decode::read(&plaintext), &reply.continues) {
            (Reading::Post(post), Some(first)) => {
                decode::edit(post.content).map_or(Reading::Nothing, |edit| Reading::Change {
                    key: wa::MessageKey { id: Some(first.clone()), ..Default::default() },
                    at_ms: reply.written_ms,
                    change: Change::Do(edit),
                })
            }
            (reading, _) => reading,
        };
        self.take(&arrival, reading, |_| {}).map(drop)
    }

    fn open_bot_reply(&mut self, chat: ChatRow, reply: &BotReply) -> Result<Option<Vec<u8>>> {
        let asker = self.chat(reply.asker.as_str())?;
        let question = message_by_key(self, chat, asker, &reply.question.as_str().into())?;
        let secret =
            self.value::<Vec<u8>>("SELECT secret FROM secret WHERE message = ?1", [question])?;
        let (Some(secret), Ok(sealed)) =
            (secret, wa::MessageSecretMessage::decode(&reply.sealed[..]))
        else {
            return Ok(None);
        };
        let spellings =
            self.rows::<(String,)>("SELECT address FROM address WHERE chat = ?1", [asker])?;
        Ok(spellings.iter().find_map(|(asker,)| {
            AddOn {
                kind: Kind::BotReply,
                secret: &secret,
                target_id: reply.continues.as_ref().unwrap_or(&reply.envelope.id),
                target_author: asker,
                author: reply.envelope.sender.as_str(),
            }
            .open(sealed.enc_payload(), sealed.enc_iv())
        }))
    }
}
