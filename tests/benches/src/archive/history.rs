//! Gives a corpus to waxwing as a phone's history.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use waxwing_scenarios::{World, until};
use waxwing_whatsapp as wa;

use crate::corpus::{Corpus, Line, RARE_USES, RARE_WORD, address};
use crate::measure::Process;
use crate::protocol::stopped_world;

/// Messages in a chunk. As from a phone, the newest chunk comes first, and is laid out by chat.
const CHUNK: usize = 50_000;

pub struct Ingested {
    pub world: World,
    pub wall: f64,
    pub cpu: f64,
    pub peak_mb: f64,
}

/// Times the service from its launch until it has downloaded and filed every chunk.
pub async fn ingest(corpus: &Corpus) -> Ingested {
    let mut world = stopped_world();
    world.start().await;
    world.link().await;
    world.sim.wait_acknowledged().unwrap();
    world.stop().await;
    let chunks = corpus.lines.rchunks(CHUNK);
    let count = chunks.len() as u32;
    for (order, lines) in (1..).zip(chunks) {
        world.sim.send_history(&wa::HistorySync {
            sync_type: Some(wa::HistorySyncType::Full.into()),
            chunk_order: Some(order),
            progress: Some(100 * order / count),
            conversations: conversations(corpus, lines),
            ..Default::default()
        });
    }

    let start = Instant::now();
    world.start().await;
    let (api, mut filed) = (world.owner().await, 0);
    while filed < corpus.lines.len() as u64 {
        let more = async || {
            tokio::time::sleep(Duration::from_millis(100)).await;
            Some(api.message_count().await).filter(|&count| count > filed)
        };
        filed = until("more history is filed", more).await;
    }
    until("the sync is over", async || api.status().await.history_percent.is_none().then_some(()))
        .await;
    let (wall, service) = (start.elapsed().as_secs_f64(), Process(world.pid()));
    assert_eq!(filed, corpus.lines.len() as u64);
    assert_eq!(api.search(RARE_WORD).await.len(), RARE_USES);
    Ingested { wall, cpu: service.cpu(), peak_mb: service.peak_mb(), world }
}

fn conversations(corpus: &Corpus, lines: &[Line]) -> Vec<wa::Conversation> {
    let mut chats = BTreeMap::<_, Vec<_>>::new();
    for line in lines.iter().rev() {
        let message =
            wa::HistorySyncMsg { message: Some(stored(corpus, line)), msg_order_id: None };
        chats.entry(line.chat).or_default().push(message);
    }
    let conversation = |(chat, messages): (usize, _)| wa::Conversation {
        id: Some(corpus.chats[chat].address.clone()),
        name: Some(corpus.chats[chat].name.clone()),
        messages,
        ..Default::default()
    };
    chats.into_iter().map(conversation).collect()
}

fn stored(corpus: &Corpus, line: &Line) -> wa::WebMessageInfo {
    let chat = &corpus.chats[line.chat];
    let mut message = wa::Message { conversation: Some(line.text.clone()), ..Default::default() };
    message.message_context_info.get_or_insert_default().message_secret =
        Some(rand::random::<[u8; 32]>().into());
    wa::WebMessageInfo {
        key: Some(wa::MessageKey {
            remote_jid: Some(chat.address.clone()),
            from_me: Some(line.sender.is_none()),
            id: Some(line.id.clone()),
            participant: line.sender.filter(|_| chat.is_group).map(address),
        }),
        message: Some(message.into()),
        message_timestamp: Some(line.time.unsigned_abs()),
        push_name: line.sender.map(|sender| corpus.names[sender].clone()),
        ..Default::default()
    }
}
