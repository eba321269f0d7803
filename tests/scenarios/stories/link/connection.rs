//! A linked account, and each way in which its connection can end.

use std::collections::BTreeSet;

use waxwing_api::{GapReason, LinkState, ReadRequest};
use waxwing_scenarios::{World, until};
use waxwing_simulator::{Say, Settings};
use waxwing_whatsapp::{PushNameSetting, SyncActionValue};
use waxwing_wire::Node;

use super::{ANA, FUTURE_REVISION};

fn stream_error(code: u16) -> Node {
    Node::new("stream:error").with("code", code)
}

fn refuse_logins(world: &World, attributes: &[(&str, &str)]) {
    let attributes = attributes.iter().map(|(name, value)| (name.to_string(), value.to_string()));
    world.sim.configure(|settings| settings.login_failure = attributes.collect());
}

fn logins(world: &World) -> usize {
    world.sim.logins().len()
}

/// Waits for a login after the first `before`, and shows that messages flow on it.
async fn comes_back(world: &World, before: usize) {
    world
        .sim
        .wait_until("it logs in again", |sim| sim.logins().len() > before && sim.is_online())
        .unwrap();
    let text = format!("after login {before}");
    world.sim.say(Say::text(ANA, &text)).unwrap();
    world.owner().await.until_message(ANA, |message| message.text == text).await;
}

#[tokio::test]
async fn a_refused_version_is_replaced_by_the_current_one_and_remembered() {
    let mut world = World::linked().await;
    let before = logins(&world);
    world.sim.configure(|settings| settings.oldest_revision = FUTURE_REVISION);
    world.sim.drop_connection();
    comes_back(&world, before + 1).await;
    world.restart().await;
    comes_back(&world, before + 2).await;
    assert_eq!(logins(&world), before + 3);
}

#[tokio::test]
async fn a_version_that_stays_refused_is_explained_keeps_the_keys_and_can_be_set() {
    let world = World::linked().await;
    let before = logins(&world);
    refuse_logins(&world, &[("reason", "405")]);
    world.sim.drop_connection();
    let status = world.owner().await.until_state(LinkState::Outdated).await;
    assert!(
        status.linked
            && status.summary.contains("version")
            && status.remedy.contains("web_version"),
        "{status:?}"
    );
    assert!(logins(&world) <= before + 2);

    refuse_logins(&world, &[]);
    world.cli(&["config", "set", "connection.web_version", "newest"]).says("three numbers");
    let before = logins(&world);
    world.cli(&["config", "set", "connection.web_version", "2.3000.2000000001"]).ok();
    comes_back(&world, before).await;
    let claimed =
        world.sim.logins().pop().unwrap().payload.user_agent.unwrap().app_version.unwrap();
    assert_eq!(claimed.tertiary(), 2_000_000_001);
}

#[tokio::test]
async fn a_removed_device_says_so_everywhere_and_never_logs_in_again() {
    for while_connected in [true, false] {
        let mut world = World::linked().await;
        world.cli(&["sending", "on"]).ok();
        world.sim.say(Say::text(ANA, "still readable")).unwrap();
        world.sim.wait_acknowledged().unwrap();
        if while_connected {
            world.sim.unlink();
        } else {
            world.stop().await;
            world.sim.unlink();
            world.start().await;
        }
        let since = world.owner().await.until_state(LinkState::LoggedOut).await.since;
        let connections = world.sim.connections();
        world.restart().await;

        let api = world.owner().await;
        let status = api.status().await;
        assert_eq!(
            (status.state(), status.since, status.linked),
            (LinkState::LoggedOut, since, false)
        );
        let read = api
            .reading()
            .read(ReadRequest { chat: ANA.into(), ..Default::default() })
            .await
            .unwrap()
            .into_inner();
        assert_eq!(read.messages[0].text, "still readable");
        assert!(read.coverage.unwrap().gaps.iter().any(|gap| gap.reason() == GapReason::LoggedOut));
        world.cli(&["status"]).says("logged out");
        world.cli(&["send", ANA, "hello"]).exits(1).says("logged out");
        assert_eq!(world.sim.connections(), connections);
    }
}

#[tokio::test]
async fn a_second_service_does_not_dial_and_a_replaced_one_does_not_fight_back() {
    let world = World::linked().await;
    let (connections, before) = (world.sim.connections(), logins(&world));
    world.script(&["serve"]).exits(1).says(&world.pid().to_string());

    world.sim.end_stream(
        Node::new("stream:error").with_child(Node::new("conflict").with("type", "replaced")),
    );
    let status = world.owner().await.until_state(LinkState::Replaced).await;
    assert!(
        status.linked && status.remedy.contains("waxwing reconnect") && status.until.is_none(),
        "{status:?}"
    );
    assert_eq!(world.sim.connections(), connections);
    world.cli(&["reconnect"]).ok();
    comes_back(&world, before).await;
}

#[tokio::test]
async fn a_ban_shows_its_reason_and_end_and_outlasts_restarts_and_reconnects() {
    let mut world = World::linked().await;
    refuse_logins(&world, &[("reason", "402"), ("code", "101"), ("expire", "86400")]);
    world.sim.drop_connection();
    world.owner().await.until_state(LinkState::Banned).await;
    let connections = world.sim.connections();
    world.restart().await;
    world.cli(&["reconnect"]);

    let status = world.owner().await.status().await;
    assert!(
        status.state() == LinkState::Banned && status.summary.contains("too many messages"),
        "{status:?}"
    );
    assert!(
        (86_399..=86_400)
            .contains(&(status.until.unwrap().seconds - status.since.unwrap().seconds))
    );
    assert_eq!(world.sim.connections(), connections);
}

#[tokio::test]
async fn the_client_comes_back_by_itself_when_a_ban_ends() {
    let world = World::linked().await;
    let before = logins(&world);
    world.sim.end_stream(Node::new("failure").with("reason", 402).with("expire", 2));
    comes_back(&world, before).await;
}

#[tokio::test]
async fn a_lock_or_an_unknown_refusal_keeps_the_keys_and_waits_for_the_owner() {
    let world = World::linked().await;
    for (reason, state) in [("403", LinkState::Banned), ("418", LinkState::Refused)] {
        refuse_logins(&world, &[("reason", reason)]);
        world.sim.drop_connection();
        let status = world.owner().await.until_state(state).await;
        assert!(status.linked && status.summary.contains(reason), "{status:?}");

        refuse_logins(&world, &[]);
        let before = logins(&world);
        world.cli(&["reconnect"]).ok();
        comes_back(&world, before).await;
    }
}

#[tokio::test]
async fn passing_faults_are_ridden_out_but_a_rate_limit_is_left_alone() {
    let world = World::linked().await;
    let malformed = Node::new("stream:error").with_child(Node::new("xml-not-well-formed"));
    for last_words in [stream_error(515), stream_error(503), malformed, Node::new("xmlstreamend")] {
        let before = logins(&world);
        world.sim.end_stream(last_words);
        comes_back(&world, before).await;
    }
    world.sim.end_stream(stream_error(429));
    let status = world.owner().await.until_state(LinkState::Connecting).await;
    assert!(status.summary.contains("429"), "{status:?}");
    assert!(status.until.unwrap().seconds - status.last_sync.unwrap().seconds >= 120);
}

#[tokio::test]
async fn a_half_open_socket_is_given_up_and_a_quiet_one_is_only_pinged() {
    let world = World::linked().await;
    world.cli(&["config", "set", "connection.keepalive_seconds", "2"]).ok();
    let before = logins(&world);
    let is_ping = |stanza: &&Node| stanza.attr("xmlns") == Some("w:p");
    world
        .sim
        .wait_until("it has pinged twice", |sim| {
            sim.transcript().iter().filter(is_ping).count() >= 2
        })
        .unwrap();
    assert_eq!(logins(&world), before);

    world.sim.go_silent();
    let texts: Vec<_> = (1..=12).map(|number| format!("queued {number}")).collect();
    for text in &texts {
        world.sim.say(Say::text(ANA, text)).unwrap();
    }
    world.sim.wait_acknowledged().unwrap();
    assert_eq!(world.owner().await.texts(ANA).await, texts);
    assert_eq!(logins(&world), before + 1);
}

#[tokio::test]
async fn the_server_never_sees_the_owner_as_available_or_reading() {
    let world = World::linked().await;
    let name = SyncActionValue {
        push_name_setting: Some(PushNameSetting { name: Some("Robin B".into()) }),
        ..Default::default()
    };
    world.sim.app_state("critical_block", &["setting_pushName"], 1, name);
    world
        .sim
        .wait_until("the new name is used", |sim| {
            sim.transcript().iter().any(|it| it.attr("name") == Some("Robin B"))
        })
        .unwrap();
    for _ in 0..3 {
        let before = logins(&world);
        world.sim.drop_connection();
        comes_back(&world, before).await;
    }
    world.cli(&["read", ANA]).ok();
    world.cli(&["sending", "on"]).ok();
    world.cli(&["send", ANA, "hello"]).ok();

    let said = world.sim.transcript();
    let types = |tag: &str| {
        said.iter().filter(|it| it.tag == tag).map(|it| it.attr("type")).collect::<BTreeSet<_>>()
    };
    assert_eq!(types("presence"), [Some("unavailable")].into());
    assert!(types("chatstate").is_empty() && !types("receipt").contains(&Some("read")));
}

#[tokio::test]
async fn a_kill_in_the_middle_of_a_long_backlog_loses_and_doubles_nothing() {
    const BACKLOG: usize = 10_000;
    let mut world = World::stopped(Settings::default());
    world.start().await;
    world.link().await;
    let senders = [ANA, "+12025550102", "+12025550103", "+12025550104", "+12025550105"];
    world.sim.create_group("Choir", &[&senders[..], &["me"]].concat()).unwrap();
    world.sim.wait_acknowledged().unwrap();
    world.stop().await;
    let mut expected = Vec::new();
    for (number, sender) in (0..BACKLOG).zip(senders.into_iter().cycle()) {
        expected.push(format!("backlog {number:05}"));
        let say = Say::text(sender, &expected[number]);
        world.sim.say(if number % 4 == 0 { say.to("Choir") } else { say }).unwrap();
    }

    world.start().await;
    world.sim.wait_until("a fifth is acknowledged", |sim| sim.pending() < BACKLOG * 4 / 5).unwrap();
    world.kill();
    assert!(world.sim.pending() > 0, "the kill came too late");
    world.start().await;
    world.sim.wait_acknowledged().unwrap();

    let api = world.owner().await;
    let mut stored = Vec::new();
    for chat in senders.into_iter().chain(["Choir"]) {
        let mut request = ReadRequest { chat: chat.to_owned(), limit: 1000, ..Default::default() };
        loop {
            let page = api.reading().read(request.clone()).await.unwrap().into_inner();
            stored.extend(
                page.messages
                    .into_iter()
                    .map(|message| message.text)
                    .filter(|text| text.starts_with("backlog")),
            );
            request.older_than = page.older_cursor;
            if request.older_than.is_empty() {
                break;
            }
        }
    }
    stored.sort();
    assert!(stored == expected, "{} stored", stored.len());
    assert_eq!(api.status().await.state(), LinkState::Connected);
    assert!(!world.sim.transcript().iter().any(|stanza| stanza.attr("type") == Some("retry")));
}

#[tokio::test]
async fn the_live_check_walks_every_step_and_names_the_one_that_fails() {
    let world = World::linked().await;
    let before = logins(&world);
    let report = world.cli(&["doctor", "--live"]).stdout.to_lowercase();
    for step in ["dns", "tls", "handshake", "login", "round trip"] {
        assert!(report.contains(step), "no {step} in {report}");
    }
    assert_eq!(logins(&world), before, "the check must not replace the real connection");

    refuse_logins(&world, &[("reason", "418")]);
    world.sim.drop_connection();
    world.owner().await.until_state(LinkState::Refused).await;
    let report = world.cli(&["doctor", "--live"]).exits(1).says("418").stdout;
    assert!(!report.contains("round trip"), "{report}");
}

#[tokio::test]
async fn a_trace_holds_shapes_and_nothing_about_anyone() {
    let mut world = World::stopped(Settings::default());
    let trace = world.path("trace.txt");
    world.serve_arguments = vec!["--trace".into(), trace.display().to_string()];
    world.start().await;
    world.link().await;
    world.play(
        r#"{"do":"say","from":"+12025550101","name":"Zoltan","group":"Quintet","text":"ferry"}"#,
    );
    let read =
        async || std::fs::read_to_string(&trace).ok().filter(|text| text.contains("type=skmsg"));
    let text = until("the message is traced", read).await;
    assert!(text.contains("-> <iq") && text.contains("<pair-success"));
    for private in
        ["5550", "Zoltan", "Quintet", "ferry", world.sim.addresses(ANA).unwrap().1.user()]
    {
        assert!(!text.contains(private), "{private} is in the trace");
    }
}
