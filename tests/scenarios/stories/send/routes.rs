//! Which address a direct message goes to, and messages that the server takes and loses.

use waxwing_api::{GetSendRequest, SendState};
use waxwing_scenarios::{World, until};
use waxwing_wire::{Jid, Node};

use crate::cast::*;

fn last(world: &World, find: impl Fn(&Node) -> Option<Jid>) -> Option<Jid> {
    world.sim.transcript().iter().rev().find_map(find)
}

#[tokio::test]
async fn the_owner_can_choose_the_address_when_the_server_refuses_the_usual_one() {
    let world = ready().await;
    let (number, lid) = world.sim.addresses(ILSE).unwrap();
    let went_to = || last(&world, |it| it.jid("to").ok().filter(|_| it.tag == "message"));
    world.sim.configure(|settings| settings.lid_migrated = false);
    world.cli(&["send", ILSE, "one"]).exits(1).says("connection.address_by");

    set(&world, "connection.address_by", "number");
    world.cli(&["send", ILSE, "two"]).ok();
    assert_eq!(went_to(), Some(number));
    world.sim.configure(|settings| settings.lid_migrated = true);
    set(&world, "connection.address_by", "lid");
    world.cli(&["send", ILSE, "three"]).ok();
    assert_eq!(went_to(), Some(lid));
    assert_eq!(inbox(&world), ["two", "three"]);
    world.cli(&["config", "set", "connection.address_by", "name"]).exits(2).says("number");
}

#[tokio::test]
async fn a_privacy_token_goes_to_the_lid_when_the_server_says_so() {
    let mut world = ready().await;
    world.sim.configure(|settings| settings.issues_tokens_to_lids = true);
    restart(&mut world).await;
    world.cli(&["send", ILSE, "hello"]).ok();
    let token = |it: &Node| it.descendant(&["tokens", "token"])?.jid("jid").ok();
    let issued_to = until("a token is issued", async || last(&world, token)).await;
    assert_eq!(issued_to, world.sim.addresses(ILSE).unwrap().1);
}

#[tokio::test]
async fn a_prompt_that_the_phone_never_confirms_is_noticed() {
    let mut world = ready().await;
    world.cli(&["allow", "Ilse", "--send"]).ok();
    set(&world, "connection.phone_timeout_seconds", "1");
    world.sim.configure(|settings| settings.delivers_notes_to_self = false);
    let asked = send(&world.assistant("claude").await, text(ILSE, "may I?")).await;
    assert_eq!(asked.state(), SendState::Pending);

    restart(&mut world).await;
    let (assistant, owner) = (world.assistant("claude").await, world.owner().await);
    until("the assistant is told", async || {
        let request = GetSendRequest { id: asked.id.clone(), key: String::new() };
        let reply = assistant.sending().get_send(request).await.unwrap().into_inner();
        reply.detail.contains("has not confirmed the prompt").then_some(())
    })
    .await;
    world.cli(&["status"]).says("has not confirmed");
    assert!(assistant.status().await.warnings.is_empty(), "it may be about a hidden chat");

    world.sim.configure(|settings| settings.delivers_notes_to_self = true);
    send(&assistant, text(ILSE, "and this?")).await;
    until("it is let go", async || owner.status().await.warnings.is_empty().then_some(())).await;

    world.sim.configure(|settings| settings.next_ack_error = Some(500));
    let refused = send(&assistant, text(ILSE, "or this?")).await;
    assert!(refused.needs_approval && !refused.detail.contains("phone"), "{refused:?}");
}
