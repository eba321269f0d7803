//! What is erased or revoked survives in no request, prompt or hash.

use waxwing_api::{ListAuditRequest, SendRequest, SendState, send_request::Content};
use waxwing_scenarios::{Api, World, until};
use waxwing_simulator::{Change, Say};

use super::support::files_with;
use crate::cast::*;

async fn until_gone(world: &World, text: &str) {
    until("it has left the disk", async || files_with(world, text).is_empty().then_some(())).await;
}

async fn hashes(owner: &Api) -> Vec<String> {
    let log = owner.sending().list_audit(ListAuditRequest::default()).await.unwrap().into_inner();
    log.entries.into_iter().map(|entry| entry.content_sha256).filter(|it| !it.is_empty()).collect()
}

#[tokio::test]
async fn a_request_and_its_prompt_go_with_the_message_that_they_repeat() {
    let world = ready().await;
    let (owner, assistant) = (world.owner().await, world.assistant("claude").await);
    world.cli(&["allow", "--all", "--send"]).ok();
    let said = world.sim.say(Say::text(KOFI, "a zugzwang")).unwrap();
    let id = owner.until_message(KOFI, |message| message.whatsapp_id == said.id).await.id;
    let reply = |words| SendRequest { reply_to: id.clone(), ..text(KOFI, words) };
    let forward = SendRequest { content: Some(Content::Forward(id.clone())), ..text(ILSE, "") };
    let rejected = send(&assistant, reply("no")).await;
    world.cli(&["approve", &rejected.id, "--reject"]).ok();
    let pending = [send(&assistant, reply("yes")).await, send(&assistant, forward).await];
    assert!(
        pending.iter().all(|it| it.state() == SendState::Pending && it.preview.contains("gzwang"))
    );

    world.sim.say(world.sim.amend(KOFI, &said, Change::Revoke).unwrap()).unwrap();
    world.sim.wait_acknowledged().unwrap();
    assert!(!world.cli(&["approve"]).ok().contains("gzwang"));
    for request in pending {
        world.cli(&["approve", &request.id]).exits(3);
        world.cli(&["outcome", &request.id]).says("was erased");
    }
    until_gone(&world, "gzwang").await;
    assert!(inbox(&world).is_empty());
}

#[tokio::test]
async fn erasing_a_chat_withdraws_what_waits_to_go_there() {
    let world = ready().await;
    world.cli(&["allow", "Ilse", "--send"]).ok();
    let pending = send(&world.assistant("claude").await, text(ILSE, "a zugzwang")).await;
    world.cli(&["erase", "Ilse"]).ok();
    world.cli(&["approve", &pending.id]).exits(3);
    until_gone(&world, "gzwang").await;
    assert_eq!(hashes(&world.owner().await).await, [""; 0]);
}

#[tokio::test]
async fn the_audit_log_confirms_no_guess_and_a_key_still_holds() {
    const SHA256_OF_THREE: &str =
        "8b5b9db0c13db24256c829aa364aa90c6d2eba318b9232a4ab9313b954d3555f";
    let world = ready().await;
    let owner = world.owner().await;
    let request = SendRequest { key: "k".into(), ..text(ILSE, "three") };
    send(&owner, SendRequest { dry_run: true, ..text(ILSE, "three") }).await;
    let sent = send(&owner, request.clone()).await;
    let mut salted = hashes(&owner).await;
    salted.dedup();
    assert!(salted.len() == 1 && salted[0] != SHA256_OF_THREE, "{salted:?}");

    world.cli(&["revoke", &sent.message]).ok();
    assert!(send(&owner, request).await.repeated);
    assert!(!hashes(&owner).await.contains(&salted[0]));
    assert_eq!(world.sim.inbox().len(), 1);
}
