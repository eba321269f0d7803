//! The end of every way of linking: the phone vouches for the new keys, and they are stored.

use prost::Message as _;
use waxwing_cipher::adv::DeviceIdentity;
use waxwing_store::{Event, Gap, GapCause, Space, Value};
use waxwing_whatsapp::ClientPairingProps;
use waxwing_wire::Node;

use super::NewKeys;
use crate::{
    LinkError, LinkRequest,
    account::{Addresses, Device, HALT, NUMBER, SYNCED, USES_LIDS},
    history,
    journal::Journal,
    keys::prekeys,
    shared::now,
    stanza,
};

pub fn is_expected(journal: &Journal, request: &LinkRequest, number: &str) -> bool {
    NUMBER.get(journal).iter().chain(&request.only_number).all(|expected| expected == number)
}

pub fn accept(
    journal: &Journal,
    request: &LinkRequest,
    keys: &NewKeys,
    query: &Node,
) -> Result<(), LinkError> {
    let success = query.required_child("pair-success")?;
    let refuse = |(code, text): (u16, &str), cause| {
        let error = Node::new("error").with("code", code).with("text", text);
        journal.say(stanza::result(query).with("type", "error").with_child(error));
        cause
    };
    let named = success.required_child("device")?;
    let phone = named.jid("jid")?;
    let lid = named.jid("lid")?.with_device(phone.device());
    let offer = success.required_child("device-identity")?.bytes();
    let proof =
        DeviceIdentity::accept(offer, &keys.adv_secret, &keys.identity.key, &mut rand::rng())
            .map_err(|error| refuse(error.refusal(), LinkError::Unverified(error.refusal().1)))?;
    if !is_expected(journal, request, phone.user()) {
        return Err(refuse((500, "internal-error"), LinkError::OtherNumber));
    }

    let time = now();
    journal.clear(&Space::OF_LINK);
    journal.record(Event::Linked { phone: phone.bare(), lid: lid.bare(), time });
    if let Some(from) = SYNCED.get(journal) {
        journal.record(Event::Gap(Gap { from, until: time, cause: GapCause::Relinked }));
    }
    let device = Device {
        address: Addresses { phone, lid, linked_at: time },
        endpoint: request.endpoint.clone(),
        noise: keys.noise.clone(),
        identity: keys.identity.clone(),
        credential: Value::new(proof.to_bytes()),
    };
    device.save(journal);
    HALT.clear(journal);
    history::expect(journal, keys.asks_full_history);
    prekeys::adopt_signed(journal, &keys.signed, time);
    let props = success
        .child("client-props")
        .and_then(|props| ClientPairingProps::decode(props.bytes()).ok());
    USES_LIDS.set(journal, &props.is_some_and(|props| props.is_chat_db_lid_migrated()));

    let signed = stanza::leaf("device-identity", proof.to_pairing_reply())
        .with("key-index", proof.details.key_index());
    journal.say(stanza::result(query).with_child(Node::new("pair-device-sign").with_child(signed)));
    Ok(())
}
