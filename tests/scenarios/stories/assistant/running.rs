//! The adapter as a process: its list of tools, its accounts, HTTP, and `mcp install`.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::{Value, json};
use waxwing_scenarios::World;

use super::client::Client;
use super::{ANA, open_world, say};

#[tokio::test]
async fn the_sending_tools_come_and_go_with_the_switch() {
    let world = open_world().await;
    world.play(&say("hi"));
    let can_send = |client: &mut Client| client.tools().contains(&"send_message".to_owned());
    let mut client = Client::start(&world, &[]);
    for (switch, was_on) in [("on", false), ("off", true)] {
        assert_eq!(can_send(&mut client), was_on);
        world.cli(&["sending", switch]).ok();
        client.until(|message| message["method"] == "notifications/tools/list_changed");
    }

    world.cli(&["sending", "on"]).ok();
    let mut read_only = Client::start(&world, &["--read-only"]);
    assert!(can_send(&mut client) && !can_send(&mut read_only));
    assert!(
        read_only.error("send_message", json!({"to": ANA, "text": "hi"})).contains("read-only")
    );
}

#[tokio::test]
async fn a_stopped_service_is_started_again_and_a_damaged_archive_is_an_error() {
    let mut world = open_world().await;
    world.play(&say("still here"));
    let mut client = Client::start(&world, &[]);
    client.text("list_chats", json!({}));
    world.kill();
    assert!(client.text("search", json!({"query": "still"})).contains("still here"));

    world.cli(&["stop"]).ok();
    let archive = world.home.accounts().join("default/archive.db");
    fs::write(&archive, vec![7; 8192]).unwrap();
    fs::remove_file(archive.with_extension("db-wal")).ok();
    for (tool, arguments) in
        [("list_chats", json!({})), ("catch_up", json!({})), ("search", json!({"query": "still"}))]
    {
        assert!(client.error(tool, arguments).contains("damaged"), "{tool}");
    }
}

#[tokio::test]
async fn a_pinned_adapter_reveals_no_other_account() {
    let world = World::new().await;
    world.link_account("home", &world.sim).await;
    world.link_account("secret", &world.sim.account("+12025550120").unwrap()).await;
    world.cli(&["--account", "home", "allow", "--all"]).ok();
    world.play(&say("at home"));

    let mut free = Client::start(&world, &[]);
    assert!(free.error("list_chats", json!({})).contains("secret"));
    assert!(free.text("list_chats", json!({"account": "home"})).ends_with("Account: home"));

    let mut pinned = Client::start(&world, &["--account", "home"]);
    assert!(pinned.text("list_chats", json!({})).contains("at home"));
    assert!(!pinned.text("status", json!({})).contains("secret"));
    assert_eq!(
        pinned.error("status", json!({"account": "secret"})),
        pinned.error("status", json!({"account": "absent"}))
    );
    assert!(
        !Client::start(&world, &["--account", "absent"])
            .error("list_chats", json!({}))
            .contains("secret")
    );
}

#[tokio::test]
async fn http_needs_loopback_the_token_and_our_own_host_and_origin() {
    let world = World::new().await;
    world.cli(&["mcp", "--http", "0.0.0.0:0"]).exits(2).says("loopback");
    let mut adapter =
        world.command(&["mcp", "--http", "127.0.0.1:0"]).stderr(Stdio::piped()).spawn().unwrap();
    let mut notices = BufReader::new(adapter.stderr.take().unwrap()).lines();
    let notice = notices.next().unwrap().unwrap();
    let address = notice.split('/').nth(2).unwrap();
    let file = world.home.root().join("mcp.token");
    let (token, mode) =
        (fs::read_to_string(&file).unwrap(), fs::metadata(&file).unwrap().permissions().mode());

    let status = |host: &str, token: &str, more: &str| {
        let about = json!({"name": "test", "version": "1"});
        let params =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about});
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params})
            .to_string();
        let types = "Content-Type: application/json\r\nAccept: application/json, text/event-stream";
        let (token, length) = (token.trim(), body.len());
        let request = format!(
            "POST /mcp HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {token}\r\n{types}\r\n{more}Content-Length: {length}\r\n\r\n{body}"
        );
        let mut socket = TcpStream::connect(address).unwrap();
        socket.write_all(request.as_bytes()).unwrap();
        let mut start = [0; 12];
        socket.read_exact(&mut start).unwrap();
        String::from_utf8_lossy(&start[9..]).into_owned()
    };
    let mut statuses = vec![
        status(address, &token, ""),
        status(address, "guess", ""),
        status("elsewhere.example", &token, ""),
        status(address, &token, "Origin: https://elsewhere.example\r\n"),
    ];
    fs::remove_file(&file).unwrap();
    statuses.push(status(address, &token, ""));
    adapter.kill().and_then(|()| adapter.wait()).unwrap();
    assert_eq!(statuses, ["200", "401", "403", "403", "401"]);
    assert_eq!(mode & 0o777, 0o600);
}

#[test]
fn install_adds_one_entry_and_warns_of_a_rival() {
    let world = World::stopped(Default::default());
    let old = r#"{"theme": "dark", "mcpServers": {"wa": {"command": "whatsapp-mcp"}}}"#;
    let file = world.file(".cursor/mcp.json", old);
    let printed = world
        .cli(&["mcp", "install", "--client", "cursor", "--print", "--read-only"])
        .exits(0)
        .json();
    assert_eq!(fs::read_to_string(&file).unwrap(), old);

    world
        .cli(&["mcp", "install", "--client", "cursor", "--read-only"])
        .exits(0)
        .says("another WhatsApp server");
    let mut expected: Value = serde_json::from_str(old).unwrap();
    expected["mcpServers"]["waxwing"] = printed["mcpServers"]["waxwing"].clone();
    assert_eq!(serde_json::from_slice::<Value>(&fs::read(&file).unwrap()).unwrap(), expected);
    assert_eq!(
        expected["mcpServers"]["waxwing"]["args"],
        json!(["--home", world.home.root(), "mcp", "--read-only"])
    );

    fs::write(&file, "{broken").unwrap();
    world.cli(&["mcp", "install", "--client", "cursor"]).exits(1).says("unchanged");
    assert_eq!(fs::read_to_string(&file).unwrap(), "{broken");
}
