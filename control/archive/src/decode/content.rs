//! The kinds of message that people write.

use waxwing_api::{
    CalendarEvent, Call, ContactCard, Location, MessageKind, Poll, PollOption, time,
};
use waxwing_whatsapp as wa;

use super::{address, attachments, business, inner_content, lines, shared_items};
use crate::{Content, Detail, NewQuote};

/// Far above the dozen that a phone offers.
const MOST_OPTIONS: usize = 256;

pub(super) type WithContext = (Content, Option<Box<wa::ContextInfo>>);

pub(super) fn text(text: impl Into<String>) -> Content {
    Content::new(MessageKind::Text, text)
}

pub(super) fn read(mut message: wa::Message) -> Option<WithContext> {
    // Some clients send an empty `conversation` beside the real content.
    if let Some(words) = message.conversation.take_if(|words| !words.is_empty()) {
        return Some((text(words), None));
    }
    if let Some(extended) = message.extended_text_message.take() {
        let kind = if extended.view_once() { MessageKind::ViewOnce } else { MessageKind::Text };
        return Some((
            Content::new(kind, extended.text.unwrap_or_default()),
            extended.context_info,
        ));
    }
    attachments::read(&mut message)
        .or_else(|| structured(&mut message))
        .or_else(|| business::read(&mut message))
        .or_else(|| shared_items::read(&mut message))
        .or_else(|| message.conversation.map(|empty| (text(empty), None)))
}

fn structured(message: &mut wa::Message) -> Option<WithContext> {
    let polls = [
        &mut message.poll_creation_message,
        &mut message.poll_creation_message_v2,
        &mut message.poll_creation_message_v3,
        &mut message.poll_creation_message_v5,
        &mut message.poll_creation_message_v6,
    ];
    if let Some(creation) = polls.into_iter().find_map(Option::take) {
        return Some(poll(*creation));
    }
    if let Some(place) = message.location_message.take() {
        return Some(location(*place));
    }
    if let Some(live) = message.live_location_message.take() {
        return Some(location(wa::LocationMessage {
            degrees_latitude: live.degrees_latitude,
            degrees_longitude: live.degrees_longitude,
            comment: live.caption,
            is_live: Some(true),
            context_info: live.context_info,
            ..Default::default()
        }));
    }
    if let Some(mut card) = message.contact_message.take() {
        let context = card.context_info.take();
        return Some((cards(vec![*card]), context));
    }
    if let Some(array) = message.contacts_array_message.take() {
        return Some((cards(array.contacts), array.context_info));
    }
    if let Some(invitation) = message.event_message.take() {
        return Some(event(*invitation));
    }
    if let Some(invite) = message.event_invite_message.take() {
        return Some(event(wa::EventMessage {
            name: invite.event_title,
            description: invite.caption,
            join_link: invite.call_link,
            start_time: invite.start_time,
            end_time: invite.end_time,
            is_canceled: invite.is_canceled,
            context_info: invite.context_info,
            ..Default::default()
        }));
    }
    if let Some(album) = message.album_message.take() {
        return Some((Content::new(MessageKind::Album, ""), album.context_info));
    }
    if let Some(invite) = message.group_invite_message.take() {
        let heading = format!("Invitation to the group \"{}\"", invite.group_name());
        return Some((text(lines([Some(heading), invite.caption])), invite.context_info));
    }
    if let Some(invite) = message.newsletter_admin_invite_message.take() {
        let heading =
            format!("Invitation to be an admin of the channel \"{}\"", invite.newsletter_name());
        return Some((text(lines([Some(heading), invite.caption])), invite.context_info));
    }
    if let Some(log) = message.call_log_messsage.take() {
        use wa::CallOutcome::*;
        let missed =
            matches!(log.call_outcome(), Missed | Failed | SilencedByDnd | SilencedUnknownCaller);
        return Some((
            call(Call {
                video: log.is_video(),
                missed,
                seconds: log.duration_secs().try_into().unwrap_or(0),
            }),
            None,
        ));
    }
    if let Some(planned) = message.scheduled_call_creation_message.take() {
        let (name, start_time) =
            (planned.title, planned.scheduled_timestamp_ms.map(|ms| ms / 1000));
        return Some(event(wa::EventMessage { name, start_time, ..Default::default() }));
    }
    if let Some(comment) = message.comment_message.take() {
        let mut content = inner_content(comment.message)?;
        content.quote = comment.target_message_key.and_then(|key| {
            let sender = address(key.participant())?;
            Some(NewQuote {
                sender,
                wire_id: key.id?.into(),
                chat: None,
                kind: MessageKind::Unspecified,
                text: String::new(),
            })
        });
        return Some((content, None));
    }
    message
        .placeholder_message
        .take()
        .map(|_| (Content::new(MessageKind::Unsupported, super::ONLY_ON_THE_PHONE), None))
}

fn detailed(kind: MessageKind, text: String, detail: Detail) -> Content {
    Content { detail, ..Content::new(kind, text) }
}

fn poll(creation: wa::PollCreationMessage) -> WithContext {
    let selectable = creation.selectable_options_count();
    let question = creation.name.unwrap_or_default();
    let option = |option: wa::PollOption| PollOption {
        name: option.option_name.unwrap_or_default(),
        voters: Vec::new(),
    };
    let options = creation.options.into_iter().take(MOST_OPTIONS).map(option).collect();
    let poll = Poll { question: question.clone(), options, selectable };
    (
        detailed(
            MessageKind::Poll,
            question,
            Detail { poll: Some(poll.into()), ..Detail::default() },
        ),
        creation.context_info,
    )
}

pub(super) fn location(place: wa::LocationMessage) -> WithContext {
    let degrees = |value: f64| if value.is_finite() { value } else { 0.0 };
    let location = Location {
        latitude: degrees(place.degrees_latitude()),
        longitude: degrees(place.degrees_longitude()),
        live: place.is_live(),
        name: place.name.unwrap_or_default(),
        address: place.address.unwrap_or_default(),
    };
    let detail = Detail { location: Some(location.into()), ..Detail::default() };
    (detailed(MessageKind::Location, place.comment.unwrap_or_default(), detail), place.context_info)
}

fn cards(cards: Vec<wa::ContactMessage>) -> Content {
    let card = |card: wa::ContactMessage| ContactCard {
        name: card.display_name.unwrap_or_default(),
        vcard: card.vcard.unwrap_or_default(),
    };
    detailed(
        MessageKind::Contact,
        String::new(),
        Detail { contact_cards: cards.into_iter().map(card).collect(), ..Detail::default() },
    )
}

fn event(invitation: wa::EventMessage) -> WithContext {
    // A time that no calendar has could not be written as JSON later.
    let moment = |seconds: Option<i64>| {
        seconds
            .filter(|&seconds| seconds > 0 && jiff::Timestamp::from_second(seconds).is_ok())
            .map(time::from_seconds)
    };
    let cancelled = invitation.is_canceled();
    let name = invitation.name.unwrap_or_default();
    let event = CalendarEvent {
        name: name.clone(),
        description: lines([invitation.description, invitation.join_link]),
        start_time: moment(invitation.start_time),
        end_time: moment(invitation.end_time),
        place: invitation
            .location
            .map(|place| lines([place.name, place.address]).replace('\n', ", "))
            .unwrap_or_default(),
        cancelled,
        answers: Vec::new(),
    };
    (
        detailed(
            MessageKind::Event,
            name,
            Detail { event: Some(event.into()), ..Detail::default() },
        ),
        invitation.context_info,
    )
}

pub(crate) fn call(call: Call) -> Content {
    let words = match (call.missed, call.video) {
        (true, true) => "Missed video call",
        (true, false) => "Missed voice call",
        (false, true) => "Video call",
        (false, false) => "Voice call",
    };
    detailed(MessageKind::Call, words.into(), Detail { call: Some(call), ..Detail::default() })
}
