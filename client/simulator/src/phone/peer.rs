//! What an account's phone does for its clients: keys, and messages that they missed.

use prost::Message as _;
use waxwing_whatsapp as wa;
use waxwing_whatsapp::ProtocolType;

use crate::people::{Chat, DeviceId, PersonId};
use crate::world::World;

impl World {
    /// What follows a client's first login.
    pub fn welcome(&mut self, client: DeviceId) {
        if self.clients.get(&client).is_none_or(|client| client.welcomed) {
            return;
        }
        if self.settings.volunteers_app_state_key {
            self.share_key(client);
        }
        self.start_history(client);
        self.clients.entry(client).and_modify(|client| client.welcomed = true);
    }

    fn share_key(&mut self, client: DeviceId) {
        let share = Some(self[client.person].app_state.key_share());
        self.tell(
            client,
            ProtocolType::AppStateSyncKeyShare,
            wa::ProtocolMessage { app_state_sync_key_share: share, ..Default::default() },
        );
    }

    pub(super) fn serve_request(
        &mut self,
        client: DeviceId,
        id: &str,
        message: &wa::ProtocolMessage,
    ) {
        if !self.settings.phone_online {
            return;
        }
        if message.app_state_sync_key_request.is_some() {
            self.share_key(client);
        }
        let Some(request) = &message.peer_data_operation_request_message else { return };
        if let Some(wanted) = &request.history_sync_on_demand_request {
            return self.serve_older_history(client, id, wanted);
        }
        let wanted = request
            .placeholder_message_resend_request
            .iter()
            .filter_map(|it| it.message_key.as_ref());
        let mut results = Vec::from_iter(
            wanted.filter_map(|key| self.stored_copy(client.person, key)).map(|stored| {
                let copy = wa::PlaceholderMessageResendResponse {
                    web_message_info_bytes: Some(stored.encode_to_vec()),
                };
                wa::PeerDataOperationResult {
                    placeholder_message_resend_response: Some(copy),
                    ..Default::default()
                }
            }),
        );
        if let Some(wanted) = &request.syncd_collection_fatal_recovery_request {
            let snapshot =
                self[client.person].app_state.recovery(wanted.collection_name()).encode_to_vec();
            let copy = wa::CollectionRecoveryResponse {
                collection_snapshot: Some(snapshot),
                is_compressed: Some(false),
            };
            results.push(wa::PeerDataOperationResult {
                syncd_snapshot_fatal_recovery_response: Some(copy),
                ..Default::default()
            });
        }
        let response = wa::PeerDataOperationRequestResponseMessage {
            peer_data_operation_request_type: request.peer_data_operation_request_type,
            stanza_id: Some(id.to_owned()),
            peer_data_operation_result: results,
        };
        let body = wa::ProtocolMessage {
            peer_data_operation_request_response_message: Some(response),
            ..Default::default()
        };
        self.tell(client, ProtocolType::PeerDataOperationRequestResponseMessage, body);
    }

    /// The phone's copy of a message. Its key is under the number, whichever name was asked for.
    fn stored_copy(&self, owner: PersonId, key: &wa::MessageKey) -> Option<wa::WebMessageInfo> {
        let named = key.participant.as_ref().or(key.remote_jid.as_ref())?.parse().ok()?;
        let author = if key.from_me() { owner } else { self.device_at(&named)?.person };
        let original = self.originals.get(&(author, key.id().to_owned()))?;
        let route =
            Some(&original.route).filter(|route| self.is_audience(owner, author, &route.chat))?;
        let is_direct = matches!(route.chat, Chat::Direct(_));
        let chat = if is_direct && author != owner {
            self[author].pn.clone()
        } else {
            self.chat_address(author, &route.chat, false)
        };
        Some(wa::WebMessageInfo {
            key: Some(wa::MessageKey {
                remote_jid: Some(chat.to_string()),
                from_me: Some(author == owner),
                id: key.id.clone(),
                participant: (!is_direct).then(|| self[author].pn.to_string()),
            }),
            message: wa::Message::decode(original.plaintext.as_slice()).ok().map(Box::new),
            message_timestamp: Some(route.time.unsigned_abs()),
            push_name: self[author].push_name.clone(),
            ..Default::default()
        })
    }
}
