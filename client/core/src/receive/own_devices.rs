//! What the owner's other devices tell this one. Only keys may come from a device but the phone.

use prost::Message as _;
use waxwing_store::{Envelope, Event};
use waxwing_whatsapp as wa;
use waxwing_wire::Jid;

use super::{retry, source::Source};
use crate::{
    app_state,
    error::tolerate,
    history,
    live::{Errand, Live},
    people::addresses,
};

pub fn handle(live: &Live, source: &Source, envelope: &Envelope, message: wa::ProtocolMessage) {
    if let Some(share) = message.app_state_sync_key_share {
        app_state::keys::accept(live, share.keys);
    }
    if !source.is_own_phone() {
        return;
    }
    if let Some(notification) = message.history_sync_notification {
        history::announced(live, envelope, &notification);
    }
    if let Some(migration) = message.lid_migration_mapping_sync_message {
        migrate(live, migration.encoded_mapping_payload());
    }
    let results = message
        .peer_data_operation_request_response_message
        .map(|response| response.peer_data_operation_result);
    for result in results.unwrap_or_default() {
        if let Some(info) = result
            .placeholder_message_resend_response
            .and_then(|response| response.web_message_info_bytes)
        {
            if let Some(key) =
                wa::WebMessageInfo::decode(info.as_slice()).ok().and_then(|info| info.key)
            {
                retry::recovered(live, key.id(), None);
            }
            live.journal.record(Event::Resent { info: info.into() });
        }
        if let Some(response) = result.syncd_snapshot_fatal_recovery_response {
            tolerate(
                "take the phone's copy of the settings",
                app_state::repair::recover(live, &response),
            );
        }
    }
}

/// The phone is ready to move direct chats to LIDs. They move once the server's flag says so too.
fn migrate(live: &Live, payload: &[u8]) {
    let Some(payload) =
        tolerate("read a LID migration", wa::LidMigrationMappingSyncPayload::decode(payload))
    else {
        return;
    };
    for mapping in payload.pn_to_lid_mappings {
        let [assigned, latest] = [mapping.assigned_lid, mapping.latest_lid]
            .map(|lid| lid.filter(|lid| *lid != 0).map(|lid| Jid::lid(&lid.to_string())));
        let (Some(phone @ 1..), Some(lid)) = (mapping.pn, latest.or(assigned.clone())) else {
            continue;
        };
        if let Some(old) = assigned.filter(|old| *old != lid) {
            live.journal.record(Event::LidReplaced { old, new: lid.clone() });
        }
        addresses::learn(live, &Jid::pn(&phone.to_string()), &lid);
    }
    live.errands.add(Errand::ReadFlags);
}
