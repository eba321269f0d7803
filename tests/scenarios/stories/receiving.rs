//! Everything that arrives is stored once, under the right person, and reads as it was meant.

mod changes;
mod history;
mod kinds;
mod media;
mod mishaps;
mod people;
mod shared_items;

use waxwing_api::{Chat, Coverage, GetChatRequest, GetChatResponse, MessageKind, ReadRequest};
use waxwing_scenarios::history::{chunk, past};
use waxwing_scenarios::{Api, World, until};
use waxwing_simulator::{Change, Say, Sent};
use waxwing_whatsapp as wa;
use waxwing_wire::Jid;

const ILSE: &str = "+12025550141";
const KOFI: &str = "+12025550142";
const NOOR: &str = "+12025550143";
const DAY: i64 = 24 * 60 * 60;

/// Things that happen around the account. Each returns once the client has acknowledged it.
trait Happenings {
    fn say(&self, say: Say) -> Sent;
    fn amend(&self, from: &str, target: &Sent, change: Change);
    /// The address of `who` under their number.
    fn address(&self, who: &str) -> Jid;
    /// Whether `text` is anywhere in the account's database or its log.
    fn on_disk(&self, text: &str) -> bool;
}

impl Happenings for World {
    fn say(&self, say: Say) -> Sent {
        let sent = self.sim.say(say).unwrap();
        self.sim.wait_acknowledged().unwrap();
        sent
    }

    fn amend(&self, from: &str, target: &Sent, change: Change) {
        self.say(self.sim.amend(from, target, change).unwrap());
    }

    fn address(&self, who: &str) -> Jid {
        self.sim.addresses(who).unwrap().0
    }

    fn on_disk(&self, text: &str) -> bool {
        ["archive.db", "archive.db-wal"].iter().any(|name| {
            let file =
                std::fs::read(self.home.accounts().join("default").join(name)).unwrap_or_default();
            file.windows(text.len()).any(|window| window == text.as_bytes())
        })
    }
}

async fn linked() -> (World, Api) {
    let world = World::linked().await;
    let api = world.owner().await;
    (world, api)
}

/// For stories in which the phone stays silent.
async fn linked_and_impatient() -> (World, Api) {
    let world = World::new().await;
    world.cli(&["config", "set", "connection.phone_timeout_seconds", "3"]).ok();
    world.link().await;
    let api = world.owner().await;
    (world, api)
}

async fn details(api: &Api, chat: &str) -> Option<GetChatResponse> {
    Some(api.reading().get_chat(GetChatRequest { chat: chat.into() }).await.ok()?.into_inner())
}

async fn until_chat(api: &Api, chat: &str, fits: impl Fn(&Chat) -> bool) -> Chat {
    until("the chat is as expected", async || details(api, chat).await?.chat.filter(&fits)).await
}

async fn coverage(api: &Api, chat: &str) -> Coverage {
    let request = ReadRequest { chat: chat.into(), ..Default::default() };
    api.reading().read(request).await.unwrap().into_inner().coverage.unwrap_or_default()
}

/// What a chat shows apart from notices: each message's text, or else its kind.
async fn shown(api: &Api, chat: &str) -> Vec<String> {
    let messages = api
        .messages(chat)
        .await
        .into_iter()
        .filter(|message| message.kind() != MessageKind::System);
    messages
        .map(
            |message| {
                if message.text.is_empty() {
                    format!("<{:?}>", message.kind())
                } else {
                    message.text
                }
            },
        )
        .collect()
}

fn now() -> i64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs().cast_signed()
}
