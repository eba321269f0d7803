//! Writes a draft as WhatsApp's `Message`.

use jiff::Timestamp;
use prost::Message as _;
use waxwing_api::{Message, MessageKind};
use waxwing_cipher::add_on::{self, AddOn, Kind};
use waxwing_core::Addressing;
use waxwing_net::Uploaded;
use waxwing_whatsapp as wa;
use waxwing_wire::{Jid, Server};

use crate::attachment::{Attachment, Form};
use crate::compose::Draft;
use crate::content::Content;
use crate::{Error, Result};

/// What the message must say that the draft does not.
pub struct Surroundings {
    pub addressing: Addressing,
    /// The chat's disappearing timer in seconds, and when it was set.
    pub timer: Option<(u32, i64)>,
    /// The addresses of whoever wrote the message that is quoted or acted on.
    pub author: Vec<Jid>,
    pub upload: Option<Uploaded>,
}

pub fn build(draft: &Draft, around: &Surroundings) -> Result<wa::Message> {
    let context_info = around.context(draft).map(Box::new);
    let text = around.text(draft);
    let now = Some(Timestamp::now().as_millisecond());
    let not_uploaded = || Error::invalid("the file was not uploaded");
    let mut message = wa::Message::default();
    match &draft.content {
        Content::Text => return Ok(text_message(text, context_info)),
        Content::File(file) => {
            return Ok(media(
                file,
                around.upload.as_ref().ok_or_else(not_uploaded)?,
                text,
                context_info,
            ));
        }
        Content::Withheld => return Err(not_uploaded()),
        Content::Location(place) => {
            message.location_message = Some(Box::new(wa::LocationMessage {
                degrees_latitude: Some(place.latitude),
                degrees_longitude: Some(place.longitude),
                name: filled(&place.name),
                address: filled(&place.address),
                context_info,
                ..Default::default()
            }));
        }
        Content::Contact(card) => {
            let (display_name, vcard) = (filled(&card.name), filled(&card.vcard));
            message.contact_message =
                Some(wa::ContactMessage { display_name, vcard, context_info }.into());
        }
        Content::Poll(poll) => {
            let creation = Some(Box::new(wa::PollCreationMessage {
                name: filled(&poll.question),
                options: poll
                    .options
                    .iter()
                    .map(|name| wa::PollOption { option_name: filled(name) })
                    .collect(),
                selectable_options_count: Some(if poll.multiple { 0 } else { 1 }),
                context_info,
                ..Default::default()
            }));
            // Phones take a single-choice poll from this newer field.
            *(if poll.multiple {
                &mut message.poll_creation_message
            } else {
                &mut message.poll_creation_message_v3
            }) = creation;
        }
        Content::Vote { poll, secret, options } => {
            let selected_options =
                options.iter().map(|name| add_on::option_hash(name).to_vec()).collect();
            let vote = wa::PollVoteMessage { selected_options }.encode_to_vec();
            message.poll_update_message = Some(Box::new(wa::PollUpdateMessage {
                poll_creation_message_key: Some(around.key(poll)),
                vote: Some(around.seal(Kind::PollVote, poll, secret, &vote)),
                metadata: None,
                sender_timestamp_ms: now,
            }));
        }
        Content::Reaction { target, emoji, secret } => {
            let (key, text) = (Some(around.key(target)), Some(emoji.clone()));
            let reaction =
                wa::ReactionMessage { text, sender_timestamp_ms: now, ..Default::default() };
            if around.addressing.encrypts_reactions {
                let secret = secret.as_ref().ok_or(Error::invalid(
                    "that announcement's key did not reach this device; react on the phone",
                ))?;
                let wa::PollEncValue { enc_payload, enc_iv } =
                    around.seal(Kind::Reaction, target, secret, &reaction.encode_to_vec());
                let sealed =
                    wa::EncReactionMessage { target_message_key: key, enc_payload, enc_iv };
                message.enc_reaction_message = Some(sealed.into());
            } else {
                message.reaction_message = Some(wa::ReactionMessage { key, ..reaction }.into());
            }
        }
        Content::Edit(target) => {
            return Ok(protocol(wa::ProtocolMessage {
                key: Some(around.key(target)),
                r#type: Some(wa::ProtocolType::MessageEdit.into()),
                edited_message: Some(text_message(text, context_info).into()),
                timestamp_ms: now,
                ..Default::default()
            }));
        }
        Content::Revoke(target) => {
            let (key, r#type) = (Some(around.key(target)), Some(wa::ProtocolType::Revoke.into()));
            return Ok(protocol(wa::ProtocolMessage { key, r#type, ..Default::default() }));
        }
    }
    Ok(message)
}

/// The one of a person's addresses that a chat of this addressing uses.
pub fn spelled<'a>(addresses: &'a [Jid], addressing: &Addressing) -> Option<&'a Jid> {
    let on = |server| addresses.iter().find(move |address| address.server() == server);
    on(addressing.own.server()).or(on(Server::Pn)).or(on(Server::Lid))
}

impl Surroundings {
    fn author_of(&self, message: &Message) -> String {
        let other =
            spelled(&self.author, &self.addressing).map_or(message.sender.clone(), Jid::to_string);
        if message.from_me { self.addressing.own.to_string() } else { other }
    }

    fn key(&self, message: &Message) -> wa::MessageKey {
        let names_author = self.addressing.chat.server() == Server::Group && !message.from_me;
        wa::MessageKey {
            remote_jid: Some(self.addressing.chat.to_string()),
            from_me: Some(message.from_me),
            id: Some(message.whatsapp_id.clone()),
            participant: names_author.then(|| self.author_of(message)),
        }
    }

    fn mentioned<'a>(&self, draft: &'a Draft) -> Vec<(&'a str, &'a Jid)> {
        let spell = |(name, addresses): &'a (String, Vec<Jid>)| {
            Some((name.as_str(), spelled(addresses, &self.addressing)?))
        };
        draft.mentions.iter().filter_map(spell).collect()
    }

    fn text(&self, draft: &Draft) -> String {
        let mut mentioned = self.mentioned(draft);
        // Longest first, so that "@Ana" does not cut into "@Ana Lee".
        mentioned.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
        mentioned.iter().fold(draft.text.clone(), |text, (name, address)| {
            text.replace(&format!("@{name}"), &format!("@{}", address.user()))
        })
    }

    fn context(&self, draft: &Draft) -> Option<wa::ContextInfo> {
        let quoted = draft.quoted.as_ref();
        let context = wa::ContextInfo {
            stanza_id: quoted.map(|quoted| quoted.whatsapp_id.clone()),
            participant: quoted.map(|quoted| self.author_of(quoted)),
            quoted_message: quoted.map(|quoted| quotation(quoted).into()),
            mentioned_jid: self
                .mentioned(draft)
                .iter()
                .map(|(_, address)| address.to_string())
                .collect(),
            is_forwarded: draft.forwarded.then_some(true),
            forwarding_score: draft.forwarded.then_some(1),
            expiration: self.timer.map(|(seconds, _)| seconds),
            ephemeral_setting_timestamp: self
                .timer
                .map(|(_, set_at)| set_at)
                .filter(|set_at| *set_at > 0),
            ..Default::default()
        };
        (context != wa::ContextInfo::default()).then_some(context)
    }

    /// Encrypts an add-on under its target's secret.
    fn seal(
        &self,
        kind: Kind,
        target: &Message,
        secret: &[u8],
        plaintext: &[u8],
    ) -> wa::PollEncValue {
        let sealed = AddOn {
            kind,
            secret,
            target_id: &target.whatsapp_id,
            target_author: &self.author_of(target),
            author: self.addressing.own.as_str(),
        }
        .seal(plaintext, &mut rand::rng());
        wa::PollEncValue { enc_payload: Some(sealed.payload), enc_iv: Some(sealed.iv.to_vec()) }
    }
}

pub fn text_message(text: String, context_info: Option<Box<wa::ContextInfo>>) -> wa::Message {
    if context_info.is_none() {
        return wa::Message { conversation: Some(text), ..Default::default() };
    }
    let extended = wa::ExtendedTextMessage { text: Some(text), context_info, ..Default::default() };
    wa::Message { extended_text_message: Some(extended.into()), ..Default::default() }
}

fn protocol(message: wa::ProtocolMessage) -> wa::Message {
    wa::Message { protocol_message: Some(message.into()), ..Default::default() }
}

/// Enough of a message for a phone to draw the quote if it no longer has the original.
fn quotation(quoted: &Message) -> wa::Message {
    let text = if quoted.raw_text.is_empty() { &quoted.text } else { &quoted.raw_text };
    let (caption, file) = (filled(text), quoted.attachment.clone().unwrap_or_default());
    let mut message = wa::Message::default();
    match quoted.kind() {
        MessageKind::Image => message.image_message.get_or_insert_default().caption = caption,
        MessageKind::Video => message.video_message.get_or_insert_default().caption = caption,
        MessageKind::Document => {
            message.document_message.get_or_insert_default().file_name = filled(&file.file_name)
        }
        MessageKind::Audio | MessageKind::Voice => {
            message.audio_message.get_or_insert_default().seconds = Some(file.seconds)
        }
        _ => {
            message.conversation =
                Some(quoted.poll.as_ref().map_or(text, |poll| &poll.question).clone())
        }
    }
    message
}

fn media(
    file: &Attachment,
    upload: &Uploaded,
    text: String,
    context_info: Option<Box<wa::ContextInfo>>,
) -> wa::Message {
    // The four kinds share these fields by name and by nothing else.
    macro_rules! stored {
        ($kind:ident { $($field:ident: $value:expr),* }) => {
            Some(Box::new(wa::$kind {
                url: Some(upload.url.clone()),
                direct_path: Some(upload.direct_path.clone()),
                mimetype: Some(file.mime.clone()),
                file_sha256: Some(upload.file.sha256.to_vec()),
                file_enc_sha256: Some(upload.file.enc_sha256.to_vec()),
                file_length: Some(upload.file.length),
                media_key: Some(upload.file.key.expose().to_vec()),
                media_key_timestamp: Some(Timestamp::now().as_second()),
                context_info,
                $($field: $value.into(),)*
                ..Default::default()
            }))
        };
    }
    let caption = filled(&text);
    let mut message = wa::Message::default();
    match file.form {
        Form::Photo { width, height, ref thumbnail } => {
            message.image_message = stored!(ImageMessage {
                caption: caption,
                width: width,
                height: height,
                jpeg_thumbnail: thumbnail.clone()
            });
        }
        Form::Video { width, height, seconds } => {
            message.video_message = stored!(VideoMessage {
                caption: caption,
                width: width,
                height: height,
                seconds: seconds
            });
        }
        Form::Audio { seconds, voice } => {
            message.audio_message = stored!(AudioMessage { seconds: seconds, ptt: voice })
        }
        Form::Document => {
            message.document_message = stored!(DocumentMessage {
                caption: caption,
                file_name: file.name.clone(),
                title: file.name.clone()
            });
        }
    }
    message
}

fn filled(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}
