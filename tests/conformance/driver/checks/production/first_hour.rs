//! A new user's first hour at the terminal, along the path that a real account takes.

use base64::prelude::*;
use waxwing_conformance::Program;
use waxwing_scenarios::history::{chunk, past};
use waxwing_scenarios::{Session, until};
use waxwing_simulator::OWNER;
use waxwing_whatsapp::{HistorySync, HistorySyncType};

use super::rig::{ADA, CHAT, MEDIA, Rig};
use crate::linked::client::{Client, Kind, Method, accommodate};

const FRIEND: &str = "+12025550199";

#[tokio::test]
async fn link_through_a_proxy_with_a_passkey_then_talk_to_whatsmeow() {
    let mut rig = Rig::behind_proxy().await;
    let (world, sim) = (&rig.world, &rig.world.sim);
    let friends_phone = sim.account(FRIEND).unwrap();
    friends_phone.set_push_name("me", "Friend").unwrap();
    let whatsmeow = Kind::Peer(Program::Whatsmeow);
    sim.configure(|settings| accommodate(whatsmeow, settings));
    let mut friend = Client::link(whatsmeow, &friends_phone, Method::Qr);

    let ada = sim.addresses(ADA).unwrap().0;
    let stage = |kind: HistorySyncType, age: i64, text| HistorySync {
        sync_type: Some(kind.into()),
        ..chunk(&ada, vec![past(&ada, &format!("A{age}"), 1_700_000_000 - age, text)])
    };
    sim.set_history(vec![
        stage(HistorySyncType::InitialBootstrap, 1, "the ferry was late"),
        stage(HistorySyncType::Recent, 2, "I booked the ferry"),
        stage(HistorySyncType::Full, 3, "is there a ferry?"),
    ]);
    rig.announce_media_hosts(&["busy.test", MEDIA]);
    sim.configure(|settings| {
        assert!(settings.sends_strays_while_linking);
        settings.demands_passkey = true;
        settings.phone_sleeps_after_chunks = Some(2);
    });

    let mut command = rig.link_command(CHAT);
    command.env("NO_COLOR", "1");
    let mut link = Session::start(command);
    sim.type_code(&link.until("Your pairing code:").await).unwrap();
    // The options are the argument of the script that the owner is to run in a browser.
    let argument = link.until("})(\"").await;
    let options = BASE64_STANDARD.decode(argument.trim_end_matches("\")")).unwrap();
    link.type_in(&sim.sign_with_passkey(str::from_utf8(&options).unwrap()).unwrap());
    link.until("Linked").await;

    // The phone has fallen asleep before the last stage.
    let api = world.owner().await;
    until("two stages are in", async || (api.search("ferry").await.len() == 2).then_some(())).await;
    assert!(api.status().await.history_percent.is_some());
    sim.configure(|settings| settings.phone_online = true);
    link.exits(0).await;
    assert_eq!(api.status().await.history_percent, None);

    let owner = sim.addresses(OWNER).unwrap().0;
    let id = friend.sends(owner.as_str(), "which ferry are you on?");
    api.until_message(FRIEND, |message| message.whatsapp_id == id).await;
    world.cli(&["sending", "on"]).ok();
    world.cli(&["send", FRIEND, "the six o'clock ferry"]).ok();
    friend.sees("text", "", "the six o'clock ferry");

    let found = world.cli(&["search", "ferry"]).ok();
    for text in ["was late", "I booked", "is there a", "are you on", "six o'clock"] {
        assert!(found.contains(text), "no {text:?} in {found}");
    }
    assert_eq!(rig.gateway.hosts("http"), ["busy.test", CHAT, MEDIA]);
}
