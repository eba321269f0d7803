//! A send by an assistant or a script waits for the owner, who alone can let it go.

use std::fs;

use tonic::{Code, Status};
use waxwing_api::send_request::Content;
use waxwing_api::{
    AnswerDialogRequest, ApproveRequest, GetSendRequest, Guard, OutgoingFile, SendReply,
    SendRequest, SendState,
};
use waxwing_scenarios::{Api, World, until};
use waxwing_simulator::{Change, Say, Sent};

use crate::cast::*;

async fn allowed() -> (World, Api) {
    let world = ready().await;
    world.cli(&["allow", "Ilse", "--send"]).ok();
    let assistant = world.assistant("claude").await;
    (world, assistant)
}

async fn answer(api: &Api, dialog_id: &str, approve: bool) -> Result<SendReply, Status> {
    let reply = api
        .sending()
        .answer_dialog(AnswerDialogRequest { dialog_id: dialog_id.to_owned(), approve })
        .await;
    reply.map(tonic::Response::into_inner)
}

async fn settled(api: &Api, id: &str) -> SendReply {
    until("the request is settled", async || {
        let reply =
            api.sending().get_send(GetSendRequest { id: id.to_owned(), key: String::new() }).await;
        Some(reply.unwrap().into_inner())
            .filter(|reply| ![SendState::Pending, SendState::Uncertain].contains(&reply.state()))
    })
    .await
}

fn react(world: &World, from: &str, prompt: &Sent, emoji: &str) {
    world.sim.say(world.sim.amend(from, prompt, Change::React(emoji.to_owned())).unwrap()).unwrap();
    world.sim.wait_acknowledged().unwrap();
}

#[tokio::test]
async fn a_script_waits_for_one_approval_that_survives_a_restart() {
    let (mut world, assistant) = allowed().await;
    let pending =
        world.script(&["send", "Ilse", "on my way", "--key", "k", "--json"]).exits(6).json();
    let id = pending["id"].as_str().unwrap();
    world.script(&["send", "Ilse", "on my way", "--key", "k"]).exits(6).says(id);
    world.script(&["approve", id]).says("terminal");
    let refused =
        assistant.sending().approve(ApproveRequest { id: id.to_owned(), reject: false }).await;
    assert_eq!(refused.unwrap_err().code(), Code::PermissionDenied);
    assert!(inbox(&world).is_empty());

    restart(&mut world).await;
    world.cli(&["approve"]).says("🤖 on my way").says(ILSE);
    world.cli(&["approve", id]).ok();
    world.cli(&["approve", id]).exits(3);
    world.script(&["send", "Ilse", "on my way", "--key", "k"]).ok();
    assert_eq!(inbox(&world), ["🤖 on my way"]);
}

#[tokio::test]
async fn a_dialogs_id_works_once_and_only_for_its_assistant() {
    let (world, assistant) = allowed().await;
    let ask =
        async |words| send(&assistant, SendRequest { dialog: true, ..text("Ilse", words) }).await;
    let pending = ask("see you at 8").await;
    assert_eq!(pending.preview, "🤖 see you at 8");
    for wrong in ["", &pending.id] {
        assert_eq!(answer(&assistant, wrong, true).await.unwrap_err().code(), Code::NotFound);
    }
    assert!(answer(&world.assistant("other").await, &pending.dialog_id, true).await.is_err());
    assert_eq!(
        answer(&assistant, &pending.dialog_id, true).await.unwrap().state(),
        SendState::Sent
    );
    assert!(answer(&assistant, &pending.dialog_id, true).await.is_err());

    let declined = ask("no thanks").await;
    assert_eq!(
        guard(&answer(&assistant, &declined.dialog_id, false).await.unwrap()),
        Guard::Approval
    );
    world.cli(&["approve", &declined.id]).exits(3);
    set(&world, "send.approve_by_dialog", "false");
    assert_eq!(ask("without a dialog").await.dialog_id, "");
    assert_eq!(inbox(&world), ["🤖 see you at 8"]);
}

#[tokio::test]
async fn no_dialog_approves_on_a_shared_socket() {
    let (mut world, assistant) = allowed().await;
    let asked = |words| SendRequest { dialog: true, ..text("Ilse", words) };
    let earlier = send(&assistant, asked("before")).await;
    assert_ne!(earlier.dialog_id, "");
    let socket = world.home.socket(waxwing_api::Socket::Agent).display().to_string();
    world.serve_arguments = vec!["--shared-agent-socket".to_owned(), socket];
    restart(&mut world).await;

    let assistant = world.assistant("claude").await;
    assert!(answer(&assistant, &earlier.dialog_id, true).await.is_err());
    let pending = send(&assistant, asked("after")).await;
    assert_eq!((pending.state(), pending.dialog_id.as_str()), (SendState::Pending, ""));
    assert!(inbox(&world).is_empty());
}

#[tokio::test]
async fn only_the_phones_thumb_approves_and_no_assistant_sees_the_prompt() {
    let (world, assistant) = allowed().await;
    world.cli(&["allow", "me", "--send", "--no-confirm"]).ok();
    let pending = send(&assistant, text("Ilse", "running late")).await;
    let prompt = last_for(&world, "me");
    assert!(
        prompt.message.conversation().contains("> 🤖 running late")
            && prompt.message.conversation().contains(ILSE)
    );

    world.sim.say(Say::text("me", "what is this?").to("me").reply_to(&prompt.sent)).unwrap();
    assistant.until_message("me", |message| message.text == "what is this?").await;
    assert_eq!(assistant.messages("me").await.len(), 1);
    assert!(
        assistant.search("late").await.is_empty()
            && assistant.messages("me").await[0].reply_to.is_none()
    );

    react(&world, &world.sim.add_device("me").unwrap(), &prompt.sent, "👍");
    react(&world, "me", &prompt.sent, "❤️");
    // Answers are dealt with oldest first, so once this one is, those above have had their chance.
    let rejected = send(&assistant, text("Ilse", "never mind")).await;
    react(&world, "me", &last_for(&world, "me").sent, "👎");
    assert_eq!(guard(&settled(&assistant, &rejected.id).await), Guard::Approval);
    assert!(inbox(&world).is_empty());

    react(&world, "me", &prompt.sent, "👍🏾");
    settled(&assistant, &pending.id).await;
    assert_eq!(inbox(&world), ["🤖 running late"]);
}

#[tokio::test]
async fn requests_are_few_and_lapse() {
    let (world, assistant) = allowed().await;
    set(&world, "send.approval_expiry", "0s");
    let lapsed = send(&assistant, text("Ilse", "too late")).await;
    assert_eq!(guard(&settled(&assistant, &lapsed.id).await), Guard::Approval);
    world.cli(&["approve", &lapsed.id]).exits(3);

    set(&world, "send.approval_expiry", "1h");
    for words in ["one", "one", "two", "three"] {
        assert_eq!(send(&assistant, text("Ilse", words)).await.state(), SendState::Pending);
    }
    assert_eq!(
        guard(&send(&world.assistant("renamed").await, text("Ilse", "four")).await),
        Guard::Approval
    );
    assert!(inbox(&world).is_empty());
}

#[tokio::test]
async fn the_guards_run_again_as_an_approved_message_leaves() {
    let (world, assistant) = allowed().await;
    let mut ids = Vec::new();
    for words in ["one", "two", "three"] {
        ids.push(send(&assistant, text("Ilse", words)).await.id);
    }
    fs::write(world.home.never_send(), ILSE).unwrap();
    world.cli(&["approve", &ids[0]]).exits(4).says("never-send.txt");
    fs::remove_file(world.home.never_send()).unwrap();
    world.cli(&["approve", &ids[0]]).exits(3);

    world.cli(&["send", "Kofi", "just now"]).ok();
    set(&world, "send.min_gap", "59s");
    world.cli(&["approve", &ids[1]]).exits(4);
    set(&world, "send.min_gap", "0s");
    world.cli(&["approve", &ids[1]]).ok();

    world.cli(&["deny", "Ilse"]).ok();
    world.cli(&["approve", &ids[2]]).exits(4);
    assert_eq!(inbox(&world), ["just now", "🤖 two"]);
}

#[tokio::test]
async fn an_attachment_must_be_listed_and_unchanged() {
    let (world, assistant) = allowed().await;
    let (plan, secret) =
        (world.file("share/plan.txt", "the plan"), world.file("secret.txt", "a secret"));
    std::os::unix::fs::symlink(&secret, world.path("share/link.txt")).unwrap();
    let attach = async |path: &std::path::Path| {
        let file = OutgoingFile { path: path.display().to_string(), ..Default::default() };
        send(&assistant, SendRequest { content: Some(Content::File(file)), ..text("Ilse", "") })
            .await
    };
    assert_eq!(guard(&attach(&plan).await), Guard::Attachment);
    set(&world, "send.attach_dirs", world.path("").to_str().unwrap());
    assert_eq!(guard(&attach(&world.home.config()).await), Guard::Attachment);
    set(&world, "send.attach_dirs", world.path("share").to_str().unwrap());
    for path in [&secret, &world.path("share/link.txt"), &world.path("share/../secret.txt")] {
        assert_eq!(guard(&attach(path).await), Guard::Attachment);
    }

    let swapped = attach(&plan).await;
    fs::write(&plan, "another plan").unwrap();
    world.cli(&["approve", &swapped.id]).exits(4).says("changed");
    world.cli(&["approve", &attach(&plan).await.id]).ok();
    assert_eq!(world.sim.download(&last_for(&world, ILSE).message).unwrap(), b"another plan");
    assert_eq!(inbox(&world), ["🤖"]);
}
