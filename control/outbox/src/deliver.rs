//! Gets a draft ready to leave, and hands it over: to the client, or to `send.command`.

use std::path::PathBuf;

use waxwing_cipher::media::Kind;
use waxwing_core::{Connection, SendOutcome};
use waxwing_net::Uploaded;
use waxwing_policy::Caller;
use waxwing_policy::config::Period;
use waxwing_policy::usage::Spent;
use waxwing_store::AckError;
use waxwing_whatsapp as wa;
use waxwing_wire::Jid;

use crate::attachment::{Form, LARGEST_FILE};
use crate::compose::Draft;
use crate::content::Content;
use crate::error::ensure;
use crate::party::Party;
use crate::wire::{self, Surroundings};
use crate::{Outbox, Result, command};

const OTHER_ADDRESS: &str =
    "; if that lasts, the owner can set connection.address_by to \"number\" or \"lid\"";

pub enum Outcome {
    Sent,
    NeverLeft(String),
    Rejected { code: u32, reason: String },
    Uncertain(String),
}

/// A message that needs nothing more than to be counted.
pub enum Parcel {
    Message { chat: Jid, id: String, message: Box<wa::Message> },
    Command { program: String, arguments: Vec<String>, to: String, text: String, patience: Period },
}

impl Parcel {
    pub fn wire_id(&self) -> Option<String> {
        match self {
            Self::Message { id, .. } => Some(id.clone()),
            Self::Command { .. } => None,
        }
    }
}

impl Outbox {
    pub(crate) fn sends_by_command(&self) -> bool {
        !(self.parts.settings)().send.command.is_empty()
    }

    /// Why nothing can leave now, if so.
    pub(crate) fn outage(&self) -> Option<String> {
        match &self.parts.client.state().connection {
            _ if self.sends_by_command() => None,
            Connection::CatchingUp | Connection::Online => None,
            Connection::Unlinked | Connection::Linking => {
                Some("this account is not linked; the owner can run `waxwing link`".to_owned())
            }
            Connection::Connecting => Some("waxwing is offline and still connecting".to_owned()),
            Connection::Waiting { cause, .. } => Some(format!("waxwing is offline: {cause}")),
            Connection::Stopped { cause, .. } => Some(cause.to_string()),
        }
    }

    pub(crate) fn check_route(&self, draft: &Draft) -> Result<()> {
        let fits = draft.is_plain_text() && !draft.text.contains('\0');
        ensure(
            fits || !self.sends_by_command(),
            "send.command is set, and it can deliver only plain text",
        )
    }

    /// Uploads the file, if there is one. The recipient learns nothing yet.
    pub(crate) async fn pack(&self, party: &Party, draft: &Draft) -> Result<Parcel> {
        let config = (self.parts.settings)().send;
        if let Some((program, arguments)) = config.command.split_first() {
            self.check_route(draft)?;
            let (program, arguments, patience) =
                (program.clone(), arguments.to_vec(), config.command_timeout);
            return Ok(Parcel::Command {
                program,
                arguments,
                to: party.handle(),
                text: draft.text.clone(),
                patience,
            });
        }
        let addressing = self.parts.client.addressing(party.address.clone()).await?;
        let upload = self.upload(draft).await?;
        let chat = party.row;
        let author =
            draft.content.target().or(draft.quoted.as_ref()).map(|message| message.sender.clone());
        let (timer, author) = self
            .read(&Caller::Owner, move |view| {
                let mut select = view.db.prepare_cached(
                    "SELECT timer, timer_at FROM chat WHERE id = ? AND timer > 0",
                )?;
                let timer = select
                    .query_map([chat], |row| Ok((row.get(0)?, row.get(1)?)))?
                    .next()
                    .transpose()?;
                let author = author.map(|address| view.stored_party(&address)).transpose()?;
                Ok((timer, author.map(|author| author.addresses).unwrap_or_default()))
            })
            .await?;
        let message =
            wire::build(draft, &Surroundings { addressing, timer, author, upload })?.into();
        Ok(Parcel::Message {
            chat: party.address.clone(),
            id: waxwing_core::new_message_id(),
            message,
        })
    }

    /// Holds the bytes that were judged while they are uploaded, as the original may have changed.
    pub(crate) fn upload_copy(&self) -> PathBuf {
        self.parts.archive.path().with_file_name("upload.tmp")
    }

    async fn upload(&self, draft: &Draft) -> Result<Option<Uploaded>> {
        let Content::File(file) = &draft.content else { return Ok(None) };
        let kind = match file.form {
            Form::Photo { .. } => Kind::Image,
            Form::Video { .. } => Kind::Video,
            Form::Audio { .. } => Kind::Audio,
            Form::Document => Kind::Document,
        };
        let path = self.upload_copy();
        let uploaded = match file.save(path.clone()).await {
            Ok(()) => self.parts.client.upload(kind, &path, LARGEST_FILE).await,
            Err(error) => Err(waxwing_core::Error::Transfer(error.to_string())),
        };
        tokio::fs::remove_file(&path).await.ok();
        Ok(Some(uploaded?))
    }

    /// Only a spent permit opens this door.
    pub(crate) async fn dispatch(&self, parcel: Parcel, _: &Spent) -> Outcome {
        match parcel {
            Parcel::Command { program, arguments, to, text, patience } => {
                command::run(&program, &arguments, &to, &text, patience).await
            }
            Parcel::Message { chat, id, message } => {
                let is_direct = !chat.is_group();
                match self.parts.client.send(chat, id, *message).await {
                    SendOutcome::Acknowledged { .. } => Outcome::Sent,
                    SendOutcome::NeverLeft(error) => Outcome::NeverLeft(error.to_string()),
                    SendOutcome::Refused(error) => {
                        let remedy = match error {
                            AckError::BadRequest if is_direct => OTHER_ADDRESS,
                            _ => "",
                        };
                        Outcome::Rejected {
                            code: code_of(error).into(),
                            reason: format!("{error}{remedy}"),
                        }
                    }
                    SendOutcome::Uncertain => {
                        Outcome::Uncertain("WhatsApp did not confirm it".to_owned())
                    }
                }
            }
        }
    }
}

fn code_of(error: AckError) -> u16 {
    match error {
        AckError::BadRequest => 400,
        AckError::StaleGroup => 421,
        AckError::RateLimited => 429,
        AckError::Restricted => 463,
        AckError::NewChatCap => 475,
        AckError::Malformed => 479,
        AckError::Forbidden(code) | AckError::Other(code) => code,
    }
}
