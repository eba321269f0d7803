//! The version, redirects, and media hosts that fail.

use waxwing_api::LinkState;

use super::rig::{CHAT, MEDIA, Rig};

/// Each fails in its own way. The gateway's proxies do not know the first.
const FAILING: [&str; 8] = [
    "unknown.test",
    "busy.test",
    "refusing.test",
    "cut.test",
    "garbled.test",
    "untrusted.test",
    "circular.test",
    "downgrade.test",
];

#[tokio::test]
async fn the_version_is_fetched_before_linking_and_when_it_is_refused() {
    let rig = Rig::behind_proxy().await;
    let sim = &rig.world.sim;
    sim.configure(|settings| settings.oldest_revision = 2_000_000_000);
    rig.link(CHAT).await;

    sim.configure(|settings| settings.oldest_revision += 1);
    sim.drop_connection();
    sim.wait_online().unwrap();
    rig.world.owner().await.until_state(LinkState::Connected).await;
    let agent = sim.logins().pop().unwrap().payload.user_agent.unwrap();
    assert_eq!(agent.app_version.unwrap().tertiary(), 2_000_000_001);
}

#[tokio::test]
async fn transfers_go_on_to_the_next_host_however_one_fails() {
    let mut rig = Rig::behind_proxy().await;
    rig.announce_media_hosts(&[&FAILING[..], &[MEDIA]].concat());
    rig.link_and_trade_files(CHAT).await;

    let tunnels = rig.gateway.hosts("http");
    assert!(FAILING.iter().all(|host| tunnels.iter().any(|it| it == host)), "{tunnels:?}");
    assert!(!tunnels.contains(&"plain.test".into()), "a redirect led out of TLS");
    for method in ["GET", "POST"] {
        assert!(!rig.gateway.hosts(method).contains(&"untrusted.test".into()));
    }
}

#[tokio::test]
async fn when_every_host_fails_the_owner_is_told_the_failure_that_may_pass() {
    let rig = Rig::behind_proxy().await;
    rig.link(CHAT).await;
    rig.announce_media_hosts(&["busy.test", "garbled.test"]);
    // The list of hosts is kept until the next login.
    rig.world.sim.drop_connection();
    rig.world.sim.wait_online().unwrap();
    for error in [rig.download().await.unwrap_err(), rig.upload().await.unwrap_err()] {
        assert!(error.contains("503"), "{error}");
    }
}

#[tokio::test]
async fn redirects_are_followed_except_by_an_upload_which_tries_the_next_host() {
    let mut rig = Rig::behind_proxy().await;
    rig.announce_media_hosts(&["moved.test", CHAT]);
    rig.link_and_trade_files("moved.test").await;

    let record = rig.gateway.record();
    for path in ["/sw.js", "/ws/chat", "/v/"] {
        assert!(record.iter().any(|it| it.host == MEDIA && it.path.starts_with(path)), "{path}");
    }
    assert_eq!(rig.gateway.hosts("GET"), [MEDIA, "moved.test"]);
    assert_eq!(rig.gateway.hosts("POST"), [CHAT, "moved.test"]);
}
