//! What the commands print, and how they exit.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use waxwing_scenarios::{Output, World};

use super::{ANA, Running, on_screen, says, texts};

#[tokio::test]
async fn a_terminal_gets_colour_and_headers_and_a_pipe_gets_neither() {
    let world = World::linked().await;
    world.play(&json!({"do": "contact", "from": ANA, "name": "图书馆"}).to_string());
    world.play(&says(ANA, "open until six"));

    let coloured = on_screen(world.command(&["chats"]));
    assert!(coloured.contains("\x1b[") && coloured.contains("CHAT"), "{coloured}");

    let mut no_colour = world.command(&["chats"]);
    no_colour.env("NO_COLOR", "1");
    let no_colour = on_screen(no_colour);
    assert!(no_colour.starts_with("CHAT    KIND"), "{no_colour}");
    assert!(no_colour.contains("\n图书馆  direct") && !no_colour.contains('\x1b'), "{no_colour}");

    let piped = world.script(&["chats"]).ok();
    let cells: Vec<_> = piped.trim_end().split('\t').collect();
    assert_eq!(
        [cells[0], cells[1], cells[2], cells[4]],
        ["图书馆", "direct", "1", "open until six"]
    );
}

#[tokio::test]
async fn a_stranger_cannot_command_the_terminal_or_forge_a_row() {
    let world = World::linked().await;
    let hostile = "trap\x1b]0;owned\x07\x1b[2J\u{9b}31m\u{202e}\rforged\nforged\u{2028}forged";
    let event =
        json!({"do": "say", "from": ANA, "name": hostile, "group": hostile, "text": hostile});
    world.play(&format!("{event}\n{}", says(ANA, hostile)));

    let commands: [&[&str]; 7] = [
        &["chats"],
        &["contacts"],
        &["read", ANA],
        &["chat", ANA],
        &["search", "trap"],
        &["catch-up", "--since", "1d"],
        &["search", "trap", "--json"],
    ];
    for arguments in commands {
        let mut command = world.command(arguments);
        command.env("NO_COLOR", "1");
        for shown in [on_screen(command), world.script(arguments).ok()] {
            assert!(shown.contains("trap"), "{arguments:?}: {shown}");
            let commanding = ['\x1b', '\x07', '\r', '\u{9b}', '\u{202e}', '\u{2028}'];
            assert!(!shown.contains(commanding), "{arguments:?}: {shown:?}");
            assert!(
                !shown.lines().any(|line| line.starts_with("forged")),
                "{arguments:?}: {shown}"
            );
        }
    }
    let ambiguous = world.script(&["read", "trap"]).exits(3).stderr;
    assert!(
        !ambiguous.contains(['\x1b', '\u{9b}']) && !ambiguous.contains("\nforged"),
        "{ambiguous}"
    );
    assert_eq!(
        texts(&world.script(&["read", ANA, "--json"]).json()),
        [hostile],
        "JSON loses nothing"
    );
}

#[tokio::test]
async fn a_closed_pipe_is_quiet_and_hides_no_refusal() {
    let world = World::linked().await;
    world.play(&says(ANA, "hello"));
    let commands: [(&[&str], i32); 6] = [
        (&["read", ANA], 0),
        (&["chats", "--json"], 0),
        (&["watch", "--after", "0"], 0),
        (&["completions", "bash"], 0),
        (&["--help"], 0),
        (&["send", ANA, "hi"], 4),
    ];
    for (arguments, code) in commands {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(Output::of(world.command(arguments).stdout(writer)).exits(code).stderr, "");
    }
}

#[tokio::test]
async fn each_outcome_has_its_exit_status() {
    let world = World::linked().await;
    world.play(&says(ANA, "hello"));
    world.cli(&["config", "set", "send.min_gap", "0s"]).ok();

    world.cli(&["link"]).exits(1).says("unlink");
    world.cli(&["chats", "--limit", "many"]).exits(2);
    world.cli(&["read", ANA, "--since", "whenever"]).exits(2).says("whenever");
    world.cli(&["read", "Nobody"]).exits(3);
    world.cli(&["send", ANA, "one"]).exits(4).says("waxwing sending on");
    world.script(&["sending", "on"]).exits(4);

    world.cli(&["sending", "on"]).ok();
    world.cli(&["allow", ANA, "--send"]).ok();
    let pending = world.script(&["send", ANA, "two", "--json"]).exits(6).json();
    world.cli(&["approve"]).exits(0).says("two");
    world.cli(&["approve", pending["id"].as_str().unwrap()]).ok();
    world.script(&["chats"]).exits(0).says("scripts.trusted");

    world.play(r#"{"do":"lose-next-ack"}"#);
    world.cli(&["send", ANA, "three"]).exits(5).says("uncertain");
}

#[tokio::test]
async fn search_takes_exclusions_among_its_options() {
    let world = World::linked().await;
    world.play(
        &[says(ANA, "rent for june"), says(ANA, "rent for july"), says(ANA, "house rent")].concat(),
    );

    let found = world.script(&["search", "rent", "-june", "--json", "-house", "--limit", "5"]);
    assert_eq!(texts(&found.json()), ["rent for july"]);
    world.script(&["search", "rent", "-june", "--jsno"]).exits(2).says("--jsno");
    world.script(&["read", "-june"]).exits(2);
}

#[tokio::test]
async fn linking_states_the_risk_and_saves_the_qr_code_for_its_owner_only() {
    let world = World::new().await;
    let mut command = world.command(&["link", "--json", "--qr-file", "qr.png"]);
    let mut link = Running::start(command.stderr(File::create(world.path("said")).unwrap()));

    let code = link.json();
    assert!(fs::read_to_string(world.path("said")).unwrap().contains("terms forbid"));
    assert!(fs::read(world.path("qr.png")).unwrap().starts_with(b"\x89PNG"));
    assert_eq!(fs::metadata(world.path("qr.png")).unwrap().permissions().mode() & 0o777, 0o600);

    world.sim.scan_qr(code["qr"].as_str().unwrap()).unwrap();
    assert!(link.finish().contains("\"linked\""));
}

#[tokio::test]
async fn doctor_fails_for_a_monitor_and_names_the_remedy() {
    let world = World::linked().await;
    world.script(&["doctor"]).exits(0).says("database");

    fs::set_permissions(world.home.root(), fs::Permissions::from_mode(0o755)).unwrap();
    world.script(&["doctor"]).exits(0).says("chmod");
    world.script(&["doctor", "--strict"]).exits(1);

    world.sim.play(r#"{"do":"unlink"}"#).unwrap();
    world.owner().await.until_state(waxwing_api::LinkState::LoggedOut).await;
    world.script(&["doctor"]).exits(1).says("waxwing link");
    world.script(&["status"]).exits(0).says("logged out").says("waxwing link");
}

#[tokio::test]
async fn times_are_in_the_owners_zone() {
    let world = World::linked().await;
    world.play(r#"{"do":"say","from":"+12025550141","text":"noon","at":"2026-12-01T03:00:00Z"}"#);
    world.cli(&["config", "set", "timezone", "Asia/Tokyo"]).ok();
    for command in [&["read", "+12025550141"][..], &["search", "noon"], &["chats"], &["stats"]] {
        world.script(command).says("2026-12-01 12:00");
    }
}
