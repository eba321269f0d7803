//! What the archive holds, as the peers' events.

use waxwing_api::*;
use waxwing_conformance::Event;
use waxwing_scenarios::Api;

use super::messages;

pub async fn events(api: &Api) -> Vec<Event> {
    let mut events = Vec::new();
    let mut add = |event: &str, id: &str, text: &str| {
        events.push(Event { event: event.into(), id: Some(id.into()), text: Some(text.into()) });
    };
    if api.status().await.state() == LinkState::LoggedOut {
        add("unlinked", "", "");
    }
    let contacts = api.reading().list_contacts(ListContactsRequest::default()).await.unwrap();
    for contact in contacts.into_inner().contacts {
        add("contact", "", &contact.saved_name);
    }
    for group in api.chats().await.iter().filter(|chat| chat.kind() == ChatKind::Group) {
        add("subject", &group.id, &group.name);
    }
    for message in messages(api).await {
        let id = &message.whatsapp_id;
        match message.kind() {
            MessageKind::Text if message.edited => add("edit", id, &message.text),
            MessageKind::Text => add("text", id, &message.text),
            MessageKind::Revoked => add("revoke", id, ""),
            kind if message.attachment.is_some() && !message.from_me => {
                let request = GetFileRequest { message: message.id.clone(), ..Default::default() };
                let file = api.files().get_file(request).await.unwrap().into_inner();
                let bytes = std::fs::read(file.path).unwrap();
                add(&format!("{kind:?}").to_lowercase(), id, &hex::encode(bytes));
            }
            _ => {}
        }
        if let Some(place) = &message.location {
            add("location", id, &format!("{} {}", place.latitude, place.longitude));
        }
        message.contact_cards.iter().for_each(|card| add("card", id, &card.name));
        message.reactions.iter().for_each(|reaction| add("reaction", id, &reaction.emoji));
        if let Some(poll) = &message.poll {
            add("poll", id, &poll.question);
            let chosen = poll.options.iter().filter(|option| !option.voters.is_empty());
            chosen.for_each(|option| add("vote", id, &option.name));
        }
    }
    events
}
