//! Sending to groups on a server that is out of date, or asks for patience.

use prost::Message as _;
use waxwing_api::SendState;
use waxwing_cipher::add_on::{AddOn, Kind};
use waxwing_scenarios::{Api, World, until};
use waxwing_simulator::{GroupChange, Say};
use waxwing_whatsapp as wa;
use waxwing_wire::Node;

use crate::cast::*;

const GROUP: &str = "Allotment";
const MAYA: &str = "+12025550143";

async fn in_group() -> (World, Api) {
    let world = ready().await;
    world.sim.create_group(GROUP, &[ILSE, KOFI, "me"]).unwrap();
    world.sim.wait_acknowledged().unwrap();
    let owner = world.owner().await;
    (world, owner)
}

fn change(world: &World, change: GroupChange<&str>) {
    world.sim.change_group(GROUP, ILSE, change).unwrap();
    world.sim.wait_acknowledged().unwrap();
}

async fn sends(owner: &Api, words: &str) {
    let reply = send(owner, text(GROUP, words)).await;
    assert!(matches!(reply.state(), SendState::Sent | SendState::Delivered), "{reply:?}");
}

fn has_read(world: &World, who: &str, words: &str) -> bool {
    let phone = world.sim.addresses(who).unwrap().0;
    let says = |message: &wa::Message| message.conversation() == words;
    world.sim.received().iter().any(|it| it.reader == phone && says(&it.message))
}

fn fetches(world: &World) -> usize {
    let is_fetch = |it: &&Node| it.attr("xmlns") == Some("w:g2") && it.child("query").is_some();
    world.sim.transcript().iter().filter(is_fetch).count()
}

#[tokio::test]
async fn a_device_that_is_gone_does_not_keep_a_message_from_the_rest() {
    let (world, owner) = in_group().await;
    world.sim.configure(|settings| settings.refuses_whole_key_request = true);
    change(&world, GroupChange::Add(MAYA));
    sends(&owner, "past a stale list").await;
    assert!([ILSE, KOFI, MAYA].iter().all(|who| has_read(&world, who, "past a stale list")));

    world.sim.configure(|settings| settings.query_errors.insert("encrypt".into(), 500));
    world.sim.configure(|settings| settings.sends_receipts = false);
    change(&world, GroupChange::Add("+12025550144"));
    sends(&owner, "with no new keys to be had").await;
    assert!(has_read(&world, ILSE, "with no new keys to be had"));
}

#[tokio::test]
async fn changes_are_followed_without_asking_the_server_each_time() {
    let (world, owner) = in_group().await;
    world.sim.configure(|settings| settings.lists_stale_devices = false);
    let before = fetches(&world);
    change(&world, GroupChange::Add(MAYA));
    change(&world, GroupChange::Promote(MAYA));
    change(&world, GroupChange::Remove(KOFI));
    change(&world, GroupChange::Setting(Node::new("locked")));
    assert_eq!(fetches(&world), before);
    sends(&owner, "after the changes").await;
    assert!(has_read(&world, MAYA, "after the changes"));
    let members = world.cli(&["chat", GROUP]).ok();
    assert!(members.contains(MAYA) && !members.contains("Kofi"), "{members}");
}

#[tokio::test]
async fn after_a_429_the_stored_members_serve_and_the_server_is_asked_again_later() {
    let (mut world, owner) = in_group().await;
    sends(&owner, "first").await;
    world.stop().await;
    world.sim.configure(|settings| settings.group_queries_per_minute = 0);
    world.sim.change_group(GROUP, ILSE, GroupChange::Remove(KOFI)).unwrap();
    (0..30)
        .for_each(|n| drop(world.sim.create_group(&format!("Plot {n}"), &[ILSE, "me"]).unwrap()));
    let before = fetches(&world);
    restart(&mut world).await;
    world.sim.wait_acknowledged().unwrap();

    // The simulator objects if Kofi can still read it.
    sends(&world.owner().await, "second").await;
    assert!(has_read(&world, ILSE, "second"));
    let refused = fetches(&world) - before;
    assert!((1..6).contains(&refused), "asked {refused} times");
    world.sim.configure(|settings| settings.group_queries_per_minute = 60);
    until("all are fetched", async || (fetches(&world) > before + 30).then_some(())).await;
}

#[tokio::test]
async fn a_reaction_to_a_communitys_announcement_is_encrypted() {
    let (world, owner) = in_group().await;
    change(&world, GroupChange::Setting(Node::new("announcement")));
    change(&world, GroupChange::Setting(Node::new("default_sub_group")));
    let post = world.sim.say(Say::text(ILSE, "The gate code changes").to(GROUP)).unwrap();
    let filed = owner.until_message(GROUP, |message| message.text.contains("gate")).await;
    world.cli(&["react", &filed.id, "👍"]).ok();

    let sealed = last_for(&world, ILSE).message.enc_reaction_message.expect("it is encrypted");
    let [ilse, me] = [ILSE, "me"].map(|who| world.sim.addresses(who).unwrap().1);
    assert_eq!(sealed.target_message_key.as_ref().unwrap().participant(), ilse.as_str());
    let key = AddOn {
        kind: Kind::Reaction,
        secret: post.secret.as_ref().unwrap(),
        target_id: &post.id,
        target_author: ilse.as_str(),
        author: me.as_str(),
    };
    let opened = key.open(sealed.enc_payload(), sealed.enc_iv()).unwrap();
    assert_eq!(wa::ReactionMessage::decode(opened.as_slice()).unwrap().text(), "👍");
    owner.until_message(GROUP, |message| message.reactions.len() == 1).await;
}
