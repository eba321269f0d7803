//! Channels and bots, which waxwing reads in the stories of `tests/scenarios`. Here whatsmeow shows
//! that the simulator sends them properly.

use serde_json::json;
use waxwing_conformance::Program;
use waxwing_simulator::{BotReply, Say};

use super::client::{Client, Kind, Method};
use super::simulator;

with_each_peer!([whatsmeow] a_channel_is_listed_and_read, a_bots_reply_opens);

const ADA: &str = "+12025550101";

fn a_channel_is_listed_and_read(program: Program) {
    let sim = simulator(Kind::Peer(program), Default::default());
    let mut client = Client::link(Kind::Peer(program), &sim, Method::Qr);
    sim.post_in_channel("Tide Tables", &Say::text(ADA, "high water at six").message);
    client.sees("text", "", "high water at six");
    let names = client.tries("channels", json!({})).unwrap();
    assert!(names.as_array().unwrap().contains(&"Tide Tables".into()), "{names}");
}

fn a_bots_reply_opens(program: Program) {
    let sim = simulator(Kind::Peer(program), Default::default());
    let mut client = Client::link(Kind::Peer(program), &sim, Method::Qr);
    sim.create_group("Ferry", &[ADA, "me"]).unwrap();
    for (asker, chat) in [("me", ADA), (ADA, "Ferry")] {
        let question = sim.say(Say::text(asker, "@Meta AI how far?").to(chat)).unwrap();
        client.sees("text", &question.id, "");
        let mut reply = |text, continues: Option<&str>| {
            let message = Say::text(ADA, text).message;
            let id =
                sim.reply_as_bot(&BotReply { question: &question, message, continues }).unwrap();
            client.sees("text", &id, text);
            id
        };
        let first = reply("About", None);
        reply("About nine miles.", Some(&first));
    }
}
