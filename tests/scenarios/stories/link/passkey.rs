//! Linking when WhatsApp asks for the account's passkey.

use base64::prelude::*;
use tonic::Code;
use waxwing_api::{AnswerLinkRequest, LinkRequest, answer_link_request::Answer, link_step::Step};
use waxwing_scenarios::{Session, World, until};
use waxwing_simulator::{OWNER, Settings};
use waxwing_wire::Node;

fn demanding() -> Settings {
    Settings { demands_passkey: true, ..Settings::without_chats() }
}

/// Links as far as the request for the passkey, and returns the options that the script holds.
async fn until_asked(world: &World) -> (Session, String) {
    let mut link = world.session(&["link", "--phone", OWNER]);
    world.sim.type_code(&link.until("Your pairing code:").await).unwrap();
    link.until("web.whatsapp.com").await;
    let data = link.until("})(\"").await;
    let options = BASE64_STANDARD.decode(data.trim_end_matches("\")")).unwrap();
    (link, String::from_utf8(options).unwrap())
}

fn has_sent(world: &World, path: &[&str]) -> bool {
    world.sim.transcript().iter().any(|stanza| stanza.descendant(path).is_some())
}

#[tokio::test]
async fn a_long_paste_is_taken_whole_after_wrong_ones_and_is_never_shown_or_logged() {
    let mut world = World::stopped(Settings { volunteers_passkey_options: false, ..demanding() });
    world.serve_arguments = ["--log-level", "trace", "--trace", "trace"].map(String::from).into();
    world.start().await;
    let (mut link, options) = until_asked(&world).await;
    let assertion = world.sim.sign_with_passkey(&options).unwrap();

    link.type_in("what now?\n");
    link.until("not the whole").await;
    link.type_in(&assertion[..assertion.len() / 2]);
    link.until("not the whole").await;
    link.type_in(&world.sim.sign_with_passkey(r#"{"challenge":"b2xk"}"#).unwrap());
    link.until("another attempt").await;

    let padded = assertion.replacen('{', &format!(r#"{{"more":"{}","#, "x".repeat(20_000)), 1);
    link.type_in(&format!("'{padded}'\n"));
    link.exits(0).await;
    assert!(
        world.sim.is_online() && has_sent(&world, &["passkey_prologue", "pairing_handoff_proof"])
    );

    world.cli(&["doctor", "--report", "report"]).ok();
    let signature = assertion.split("\"signature\":\"").nth(1).unwrap()[..40].to_owned();
    let file = |name| std::fs::read_to_string(world.path(name)).unwrap();
    for text in [link.screen(), world.log(), file("trace"), file("report")] {
        assert!(!text.is_empty() && !text.contains(&signature), "{text}");
    }
}

#[tokio::test]
async fn a_program_links_by_qr_code_and_passkey_through_the_api_but_an_assistant_cannot_answer() {
    let world = World::with(demanding()).await;
    let (owner, assistant) = (world.owner().await, world.assistant("claude").await);
    let request = LinkRequest { phone: String::new(), ..World::link_request(&world.sim) };
    let mut steps = owner.accounts().link(request).await.unwrap().into_inner();
    let answer = async |api: &waxwing_scenarios::Api, answer| {
        let reply = api.accounts().answer_link(AnswerLinkRequest { answer: Some(answer) }).await;
        reply.map_or_else(|status| status.code(), |_| Code::Ok)
    };
    let mut answers = Vec::new();
    while let Some(step) = steps.message().await.unwrap() {
        match step.step.unwrap() {
            Step::Qr(code) => world.sim.scan_qr(&code).unwrap(),
            Step::Passkey(request) => {
                let signed = world.sim.sign_with_passkey(&request.options).unwrap();
                let oversized = Answer::PasskeyAssertion(signed.clone() + &" ".repeat(70_000));
                let signed = Answer::PasskeyAssertion(signed);
                answers.push(answer(&assistant, signed.clone()).await);
                for tried in [Answer::CodesMatch(true), oversized, signed.clone(), signed] {
                    answers.push(answer(&owner, tried).await);
                }
            }
            _ => {}
        }
    }
    use Code::{FailedPrecondition, InvalidArgument, Ok, PermissionDenied};
    assert_eq!(
        answers,
        [PermissionDenied, FailedPrecondition, InvalidArgument, Ok, FailedPrecondition]
    );
    assert!(world.sim.is_online());
}

#[tokio::test]
async fn the_owner_may_take_longer_than_a_code_lasts() {
    let world = World::with(Settings { linking_seconds: 8, ..demanding() }).await;
    world.cli(&["config", "set", "connection.keepalive_seconds", "1"]).ok();
    let (mut link, options) = until_asked(&world).await;
    let is_ping = |stanza: &&Node| stanza.attr("xmlns") == Some("w:p");
    let pings = || world.sim.transcript().iter().filter(is_ping).count();
    until("the code's time is over", async || (pings() > 8).then_some(())).await;
    link.type_in(&world.sim.sign_with_passkey(&options).unwrap());
    link.exits(0).await;
}

#[tokio::test]
async fn another_passkey_giving_up_and_a_server_that_gives_up_each_leave_nothing_linked() {
    let world = World::with(demanding()).await;
    let (mut link, options) = until_asked(&world).await;
    let stranger = world.sim.account("+12025550149").unwrap();
    link.type_in(&stranger.sign_with_passkey(&options).unwrap());
    link.exits(1).await;
    link.until("refused the passkey").await;

    let (mut link, _) = until_asked(&world).await;
    world.sim.drop_connection();
    link.exits(1).await;
    link.until("stopped waiting").await;

    let (mut link, _) = until_asked(&world).await;
    link.type_in("\x03");
    link.exits(1).await;
    let has_none =
        || world.cli(&["status", "--json"]).json().get("accounts").is_none_or(|it| it[0].is_null());
    until("no account is left", async || has_none().then_some(())).await;
    assert!(!world.sim.info().linked);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn after_five_minutes_the_owner_compares_a_code_with_the_phones() {
    let mut world = World::stopped(demanding());
    let faults = crate::reliability::faults::Faults::new(&world);
    world.start_with(|service| faults.install(service)).await;
    for (seconds, key, exit) in [(301, "n", 1), (602, "y", 0)] {
        let (mut link, options) = until_asked(&world).await;
        faults.set("clock", seconds);
        link.type_in(&(world.sim.sign_with_passkey(&options).unwrap() + "\n"));
        let question = link.until("Does the phone show the code").await;
        assert!(question.starts_with(&world.sim.confirmation_code().unwrap()), "{question}");
        assert!(!has_sent(&world, &["encrypted_pairing_request"]));
        link.type_in(key);
        link.exits(exit).await;
    }
    assert!(!has_sent(&world, &["passkey_prologue", "pairing_handoff_proof"]));
    world.owner().await.until_state(waxwing_api::LinkState::Connected).await;
}
