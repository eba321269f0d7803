//! The phone's history: in chunks with pauses after linking, and later on demand.

use std::time::Duration;

use prost::Message as _;
use waxwing_cipher::media::Kind;
use waxwing_whatsapp as wa;
use waxwing_whatsapp::{EndOfHistoryTransferType as End, HistorySyncType, ProtocolType};
use waxwing_wire::Jid;

use crate::content;
use crate::people::{Addressing, DeviceId};
use crate::server::deflate;
use crate::world::{World, now};

const PAUSE: Duration = Duration::from_secs(20);
/// The screen goes dark once the recent messages are out.
const NAP: Duration = Duration::from_secs(180);
/// How soon a sleeping phone notices that it has been woken.
const WAKING: Duration = Duration::from_millis(50);

fn empty_chunk(kind: HistorySyncType, progress: u32) -> wa::HistorySync {
    wa::HistorySync {
        chunk_order: Some(progress / 50),
        sync_type: Some(kind.into()),
        progress: Some(progress),
        ..Default::default()
    }
}

impl World {
    /// Begins with the account's own chunks, and adds the stages that those leave out.
    pub(super) fn start_history(&mut self, client: DeviceId) {
        use HistorySyncType::{Full, InitialBootstrap, NoHistory, Recent};
        let mut chunks = self[client.person].history.clone();
        if chunks.is_empty() {
            chunks.push(empty_chunk(InitialBootstrap, 100));
        }
        if self.settings.has_odd_chats {
            chunks[0].conversations.push(self.chat_known_by_lid());
            let channel = self.follow_channel(client.person, "Harbour News");
            self.post_in_channel(&channel, &content::text("The north pier reopens on Monday"));
        }
        let reached = |chunks: &[wa::HistorySync], kind| {
            chunks.iter().rfind(|chunk| chunk.sync_type() == kind).map(wa::HistorySync::progress)
        };
        if [Recent, Full, NoHistory].iter().all(|kind| reached(&chunks, *kind).is_none()) {
            chunks.extend([50, 100].map(|percent| empty_chunk(Recent, percent)));
        }
        let Some(linked) = self.clients.get_mut(&client) else { return };
        if linked.properties.require_full_sync()
            && (reached(&chunks, Recent), reached(&chunks, Full)) == (Some(100), None)
        {
            chunks.extend([50, 100].map(|percent| empty_chunk(Full, percent)));
        }
        linked.history_to_come = chunks.into();
        self.send_next_chunk(client);
    }

    fn chat_known_by_lid(&mut self) -> wa::Conversation {
        let person = self.person("12025550198");
        self[person].addressing = Addressing::LidOnly;
        let id = Some(self[person].lid.to_string());
        let key = wa::MessageKey {
            remote_jid: id.clone(),
            id: Some("3A00BYLID".to_owned()),
            ..Default::default()
        };
        let message = Some(wa::WebMessageInfo {
            key: Some(key),
            message: Some(content::text("Is the bicycle still for sale?").into()),
            message_timestamp: Some((now() - 86_400).unsigned_abs()),
            ..Default::default()
        });
        wa::Conversation {
            id,
            display_name: Some("Odile Marsh".to_owned()),
            messages: vec![wa::HistorySyncMsg { message, msg_order_id: None }],
            ..Default::default()
        }
    }

    fn send_next_chunk(&mut self, client: DeviceId) {
        if !self.settings.phone_online && self.clients.get(&client).is_some_and(|it| it.welcomed) {
            return self.after(WAKING, move |world| world.send_next_chunk(client));
        }
        let Some(to_come) = self.clients.get_mut(&client).map(|it| &mut it.history_to_come) else {
            return;
        };
        let Some(chunk) = to_come.pop_front() else { return };
        let pause = to_come.front().map(|next| match (chunk.sync_type(), next.sync_type()) {
            (HistorySyncType::Recent, HistorySyncType::Full) => NAP,
            _ => PAUSE,
        });
        self.send_history(client, chunk, None);
        if let Some(left) = self.settings.phone_sleeps_after_chunks.take() {
            self.settings.phone_online = left > 1;
            self.settings.phone_sleeps_after_chunks = (left > 1).then(|| left - 1);
        }
        if let Some(pause) = pause {
            let pause = pause / self.settings.phone_speed.max(1);
            self.after(pause, move |world| world.send_next_chunk(client));
        }
    }

    pub fn send_history(
        &mut self,
        client: DeviceId,
        mut chunk: wa::HistorySync,
        request: Option<&str>,
    ) {
        chunk.set_sync_type(chunk.sync_type());
        let mut encoded = chunk.encode_to_vec();
        self.add_unknown_field(&mut encoded);
        let compressed = deflate(&encoded, &[]);
        let mut notification = wa::HistorySyncNotification {
            sync_type: chunk.sync_type,
            chunk_order: chunk.chunk_order,
            progress: chunk.progress,
            peer_data_request_session_id: request.map(str::to_owned),
            ..Default::default()
        };
        if self.settings.inlines_history && chunk.sync_type() == HistorySyncType::InitialBootstrap {
            notification.initial_hist_bootstrap_inline_payload = Some(compressed);
        } else {
            let (path, encrypted) = self.upload(Kind::History, &compressed);
            notification.direct_path = Some(path);
            notification.media_key = Some(encrypted.key.expose().to_vec());
            notification.file_sha256 = Some(encrypted.sha256.to_vec());
            notification.file_enc_sha256 = Some(encrypted.enc_sha256.to_vec());
            notification.file_length = Some(encrypted.length);
        }
        let body = wa::ProtocolMessage {
            history_sync_notification: Some(notification),
            ..Default::default()
        };
        self.tell(client, ProtocolType::HistorySyncNotification, body);
    }

    pub(super) fn serve_older_history(
        &mut self,
        client: DeviceId,
        id: &str,
        wanted: &wa::HistorySyncOnDemandRequest,
    ) {
        if let Some(left) = self.settings.ignored_history_requests.checked_sub(1) {
            return self.settings.ignored_history_requests = left;
        }
        let Ok(chat) = wanted.chat_jid().parse::<Jid>() else { return };
        let chat = self.device_at(&chat).map_or(chat, |device| self[device.person].pn.clone());
        let all =
            self[client.person].older_history.get(&chat).map(Vec::as_slice).unwrap_or_default();
        let is_anchor = |it: &wa::WebMessageInfo| {
            it.key.as_ref().is_some_and(|key| key.id() == wanted.oldest_msg_id())
        };
        let end = all.iter().position(is_anchor).unwrap_or_else(|| {
            all.partition_point(|it| {
                it.message_timestamp() < wanted.oldest_msg_timestamp_ms().unsigned_abs()
            })
        });
        let start = end.saturating_sub(wanted.on_demand_msg_count().unsigned_abs() as usize);
        let page = all[start..end]
            .iter()
            .rev()
            .map(|it| wa::HistorySyncMsg { message: Some(it.clone()), msg_order_id: None });
        let rest = if start == 0 {
            End::CompleteAndNoMoreMessageRemainOnPrimary
        } else {
            End::CompleteOnDemandSyncButMoreMsgRemainOnPrimary
        };
        let conversation = wa::Conversation {
            id: wanted.chat_jid.clone(),
            messages: page.collect(),
            end_of_history_transfer_type: Some(rest.into()),
            ..Default::default()
        };
        let chunk = wa::HistorySync {
            sync_type: Some(HistorySyncType::OnDemand.into()),
            conversations: vec![conversation],
            ..Default::default()
        };
        self.send_history(client, chunk, Some(id));
    }
}
