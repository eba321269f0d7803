//! Running the service: on a bare machine, under load, with two accounts, and with subscribers.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};
use std::thread;

use serde_json::json;
use waxwing_api::{GetFileRequest, LinkState, SendRequest, SendState, WatchRequest};
use waxwing_scenarios::{Output, World, executable};
use waxwing_simulator::{OWNER, Settings};

use super::{ANA, Running, on_screen, says, texts};

const ILSE: &str = "+12025550141";

#[test]
fn the_executable_alone_links_searches_and_serves_mcp() {
    let world = World::stopped(Settings::default());
    let copy = world.path("waxwing");
    // Copied by another process: a file that one of our threads is writing cannot be run.
    assert!(Command::new("cp").arg(executable()).arg(&copy).status().unwrap().success());
    let alone = |arguments: &[&str]| {
        let template = world.command(&[]);
        let mut command = Command::new(&copy);
        command
            .env_clear()
            .envs(template.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.env_remove("PATH").current_dir("/").stdin(Stdio::null()).args(arguments);
        command
    };

    let mut link = Running::start(&mut alone(&["link", "--phone", OWNER]));
    world.sim.type_code(link.line().rsplit(' ').next().unwrap()).unwrap();
    let rest = link.finish();
    assert!(rest.contains("Link with phone number") && rest.contains("waxwing search"), "{rest}");

    world.play(&says(ANA, "the ferry leaves at six"));
    Output::of(&mut alone(&["search", "ferry"])).exits(0).says("leaves at six");

    world.cli(&["allow", ANA]).ok();
    let mut mcp = Running::start(alone(&["mcp"]).stdin(Stdio::piped()));
    let mut requests = mcp.child.stdin.take().unwrap();
    let client = json!({"name": "story", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let search = json!({"name": "search", "arguments": {"query": "ferry"}});
    for request in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": search}),
    ] {
        writeln!(requests, "{request}").unwrap();
    }
    let reply = std::iter::repeat_with(|| mcp.json()).find(|reply| reply["id"] == 2).unwrap();
    assert!(reply["result"].to_string().contains("leaves at six"), "{reply}");
}

#[tokio::test]
async fn during_an_import_everyone_reads_downloads_and_sends_over_one_connection() {
    const LINES: u64 = 30_000;
    let world = World::linked().await;
    let photo = world.file("plan.bin", "the plan");
    world.play(&json!({"do": "say", "from": ANA, "file": photo, "text": "plan"}).to_string());
    for setup in [&["sending", "on"][..], &["allow", ANA, "--send", "--no-confirm"]] {
        world.cli(setup).ok();
    }
    world.cli(&["config", "set", "send.min_gap", "0s"]).ok();
    world.cli(&["config", "set", "scripts.trusted", "true"]).ok();
    let connections = world.sim.connections();

    let line = |n| format!("25/01/2020, {:02}:{:02} - Kofi: line {n}\n", n / 1260, n / 21 % 60);
    world.file("WhatsApp Chat with Kofi.txt", (0..LINES).map(line).collect::<String>());
    let import = Running::start(&mut world.command(&["import", "WhatsApp Chat with Kofi.txt"]));

    let assist = async |name: &str| {
        let api = world.assistant(name).await;
        let message = api.search("plan").await.remove(0).id;
        let file =
            api.files().get_file(GetFileRequest { message, preview_pixels: 0 }).await.unwrap();
        assert_eq!(fs::read(&file.get_ref().path).unwrap(), b"the plan");
        let request = SendRequest { to: ANA.into(), text: name.into(), ..Default::default() };
        let sent = api.sending().send(request).await.unwrap().into_inner();
        assert!(matches!(sent.state(), SendState::Sent | SendState::Delivered), "{sent:?}");
    };
    let id = world.owner().await.search("plan").await.remove(0).id;
    let mut commands =
        [&["read", ANA][..], &["media", &id], &["send", ANA, "script"]].map(|it| world.command(it));
    let at_the_shell =
        thread::spawn(move || commands.each_mut().map(|command| Output::of(command).ok()));
    tokio::join!(assist("first"), assist("second"));
    at_the_shell.join().unwrap();
    import.finish();

    let mut received: Vec<_> = world.sim.inbox().into_iter().map(|seen| seen.text).collect();
    received.sort();
    assert_eq!(received, ["🤖 first", "🤖 script", "🤖 second"]);
    assert_eq!(world.owner().await.message_count().await, LINES + 4);
    assert_eq!(world.sim.connections(), connections);
}

#[tokio::test]
async fn two_accounts_stay_apart_and_one_outlives_the_other() {
    let world = World::new().await;
    let work_phone = world.sim.account("+12025550190").unwrap();
    for (account, phone) in [("home", &world.sim), ("work", &work_phone)] {
        world.link_account(account, phone).await;
        phone.play(&says(ILSE, &format!("hello {account}"))).unwrap();
        phone.wait_acknowledged().unwrap();
        world.cli(&["sending", "on", "--account", account]).ok();
    }

    let found = world.cli(&["--account", "work", "search", "hello", "--json"]);
    assert_eq!(texts(&found.json()), ["hello work"]);
    let shown = on_screen(world.command(&["read", ILSE, "--account", "home"]));
    assert!(shown.contains("Account: home") && shown.contains("hello home"), "{shown}");
    world.cli(&["send", ILSE, "from whom?"]).exits(3).says("home, work");
    assert!(world.sim.inbox().is_empty() && work_phone.inbox().is_empty());

    world.cli(&["accounts", "remove", "work"]).exits(1).says("unlink");
    work_phone.unlink();
    world.owner_of("work").await.until_state(LinkState::LoggedOut).await;
    world.cli(&["read", ILSE, "--account", "work"]).exits(0).says("hello work");
    world.cli(&["send", ILSE, "still here", "--account", "home"]).ok();

    world.cli(&["accounts", "rename", "work", "old"]).ok();
    let listed = world.cli(&["accounts"]).ok();
    assert_eq!(
        listed.lines().map(|row| row.split('\t').next().unwrap()).collect::<Vec<_>>(),
        ["home", "old"]
    );
    world.cli(&["unlink", "--account", "old"]).ok();
    world.cli(&["accounts", "remove", "old"]).ok();
    world.cli(&["read", ILSE]).exits(0).says("still here");
}

#[tokio::test]
async fn a_subscriber_resumes_after_a_restart_exactly_where_it_left() {
    let mut world = World::linked().await;
    let events = |numbers: std::ops::RangeInclusive<u32>| -> String {
        numbers.map(|n| says(ANA, &n.to_string())).collect()
    };
    let follow = |world: &World, cursor: &str, count| -> Vec<_> {
        let mut watch = Running::start(&mut world.command(&["watch", "--json", "--after", cursor]));
        (0..count).map(|_| watch.json()).collect()
    };
    world.play(&events(1..=70));
    let seen = follow(&world, "0", 70);
    assert_eq!(seen[69]["message"]["text"], "70");

    world.play(&events(71..=100));
    world.restart().await;
    world.play(&events(101..=101));

    let resumed = follow(&world, seen[69]["cursor"].as_str().unwrap(), 31);
    let numbers = resumed.iter().map(|change| change["message"]["text"].as_str().unwrap().parse());
    assert_eq!(numbers.collect::<Result<Vec<u32>, _>>().unwrap(), Vec::from_iter(71..=101));
}

#[tokio::test]
async fn a_subscriber_that_stops_reading_delays_nobody() {
    let world = World::linked().await;
    let request = WatchRequest::default;
    let _stalled = world.owner().await.reading().watch(request()).await.unwrap();
    let mut keen = world.owner().await.reading().watch(request()).await.unwrap().into_inner();

    // More than every buffer between the service and the stalled subscriber can hold.
    let long = "word ".repeat(10_000);
    world.play(&(0..200).map(|n| says(ANA, &format!("{n} {long}"))).collect::<String>());
    for n in 0..200 {
        let text = keen.message().await.unwrap().unwrap().message.unwrap().text;
        assert!(text.starts_with(&format!("{n} ")));
    }
}
