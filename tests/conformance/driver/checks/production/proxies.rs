//! Each way to the server carries everything, and nothing takes another way.

use super::rig::{CHAT, MEDIA, Rig};

/// With characters that a URL must escape.
const CREDENTIALS: &str = "ada:p@ss/word";
const ESCAPED: &str = "ada:p%40ss%2Fword@";

/// Asserts that each TLS connection came through a tunnel of this sort, to one of these hosts.
#[track_caller]
fn assert_tunnelled(rig: &mut Rig, via: &str, hosts: &[&str]) {
    let record = rig.gateway.record();
    let count = |via| record.iter().filter(|entry| entry.via == via).count();
    assert!(count(via) >= count("tls"), "{record:#?}");
    assert_eq!(rig.gateway.hosts(via), hosts);
}

#[tokio::test]
async fn without_a_proxy() {
    let mut rig = Rig::new("");
    rig.announce_media_hosts(&[&rig.with_port(MEDIA)]);
    rig.start(&[]).await;
    rig.link_and_trade_files(&rig.with_port(CHAT)).await;
    assert_eq!(rig.gateway.hosts("tls"), [CHAT, MEDIA]);
    rig.world.cli(&["doctor", "--live"]).says("the WebSocket is open").says("round trip");
}

#[tokio::test]
async fn https_proxy_with_credentials_comes_before_all_proxy() {
    let mut rig = Rig::new(CREDENTIALS);
    let http = format!("http://{ESCAPED}127.0.0.1:{}", rig.ports().http);
    let socks = format!("socks5h://{ESCAPED}127.0.0.1:{}", rig.ports().socks);
    rig.start(&[("HTTPS_PROXY", &http), ("ALL_PROXY", &socks)]).await;
    rig.link_and_trade_files(CHAT).await;
    assert_tunnelled(&mut rig, "http", &[CHAT, MEDIA]);
}

#[tokio::test]
async fn a_proxy_in_lower_case_and_without_a_scheme() {
    let mut rig = Rig::new("");
    rig.start(&[("https_proxy", &format!("localhost:{}", rig.ports().http))]).await;
    rig.link_and_trade_files(CHAT).await;
    assert_tunnelled(&mut rig, "http", &[CHAT, MEDIA]);
}

#[tokio::test]
async fn socks5h_with_credentials_leaves_names_to_the_proxy() {
    let mut rig = Rig::new(CREDENTIALS);
    rig.start(&[("ALL_PROXY", &format!("socks5h://{ESCAPED}127.0.0.1:{}", rig.ports().socks))])
        .await;
    rig.link_and_trade_files(CHAT).await;
    assert_tunnelled(&mut rig, "socks", &[CHAT, MEDIA]);
}

#[tokio::test]
async fn socks5_resolves_names_itself() {
    let mut rig = Rig::new("");
    rig.announce_media_hosts(&[&rig.with_port(MEDIA)]);
    rig.start(&[("ALL_PROXY", &format!("socks5://127.0.0.1:{}", rig.ports().socks))]).await;
    rig.link_and_trade_files(&rig.with_port(CHAT)).await;
    assert_tunnelled(&mut rig, "socks", &["127.0.0.1"]);
}

#[tokio::test]
async fn no_proxy_exempts_only_the_hosts_that_it_names() {
    let mut rig = Rig::new("");
    rig.announce_media_hosts(&[&rig.with_port(MEDIA)]);
    let proxy = format!("http://127.0.0.1:{}", rig.ports().http);
    rig.start(&[("HTTPS_PROXY", &proxy), ("NO_PROXY", "other.test, media.test")]).await;
    rig.link_and_trade_files(CHAT).await;
    assert_eq!(rig.gateway.hosts("http"), [CHAT]);
    assert_eq!(rig.gateway.hosts("POST"), [MEDIA]);
}

#[tokio::test]
async fn an_account_on_loopback_ignores_proxies_and_media_hosts() {
    let mut rig = Rig::behind_proxy().await;
    rig.world.link().await;
    rig.download().await.unwrap();
    assert!(rig.gateway.record().is_empty());
}

#[tokio::test]
async fn the_demo_cannot_dial_out() {
    let mut rig = Rig::behind_proxy().await;
    let mut link = rig.link_command(CHAT);
    let refusal = waxwing_scenarios::Output::of(link.args(["--account", "demo"]));
    assert_ne!(refusal.says("never dials out").code, 0);
    rig.world.cli(&["demo"]).ok();
    rig.world.cli(&["demo", "say", "--from", super::rig::ADA, "hello"]).ok();
    rig.world.cli(&["doctor", "--live"]).says("on loopback without TLS");
    assert!(rig.gateway.record().is_empty());
}
