//! Messages from before the connection: the server's queue, and the phone's history.

use waxwing_scenarios::history::{chunk, past};

use super::*;

/// More than twice the 200 that waxwing and whatsapp-rust ask for at a time.
const BACKLOG: usize = 420;
const LONG_AGO: i64 = 1_700_000_000;

/// A chunk with one text from Ada.
pub fn history(kind: wa::HistorySyncType, id: &str, text: &str) -> wa::HistorySync {
    let ada = ADA_JID.parse().unwrap();
    wa::HistorySync {
        sync_type: Some(kind.into()),
        progress: (kind == wa::HistorySyncType::Recent).then_some(100),
        ..chunk(&ada, vec![past(&ada, id, LONG_AGO, text)])
    }
}

pub fn backlog(kind: Kind, sim: &Simulator) -> Client {
    let mut client = Client::link(kind, sim, Method::Qr);
    hears(&mut client, Say::text(ADA, "before"));
    let queued = client.while_offline(|sim| {
        let say = |n: usize| sim.say(Say::text([ADA, BEN][n % 2], &n.to_string())).unwrap();
        (0..BACKLOG).map(say).collect::<Vec<_>>()
    });
    client.settle();
    for (n, sent) in queued.iter().enumerate() {
        client.sees("text", &sent.id, &n.to_string());
    }
    client
}

pub fn history_on_demand(kind: Kind, sim: &Simulator) -> Client {
    let ada = ADA_JID.parse().unwrap();
    let on_the_phone = [("A1", 2, "oldest"), ("A2", 1, "older"), ("A3", 0, "recent")]
        .map(|(id, age, text)| past(&ada, id, LONG_AGO - age, text));
    sim.set_older_history(ADA, on_the_phone.into()).unwrap();
    sim.set_history(vec![history(wa::HistorySyncType::Recent, "A3", "recent")]);
    let mut client = Client::link(kind, sim, Method::Qr);
    client.sees("text", "A3", "recent");
    client.does("backfill", json!({ "id": "A3" }));
    client.sees("text", "A2", "older");
    client.sees("text", "A1", "oldest");
    client
}
