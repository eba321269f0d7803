//! A way to the server that must not be used: `link` says why, and nothing reaches the simulator.

use super::rig::{CHAT, Rig};

#[tokio::test]
async fn a_wrong_certificate_is_named_and_nothing_is_sent() {
    let mut rig = Rig::behind_proxy().await;
    for (host, cause) in [
        ("expired.test", "expired"),
        ("misnamed.test", "not valid for name"),
        ("untrusted.test", "SSL_CERT_FILE"),
    ] {
        rig.fails_to_link(host).says("certificate").says(cause);
    }
    assert_eq!(rig.gateway.hosts("tls").len(), 3);
    assert!(rig.gateway.hosts("GET").is_empty());
}

#[tokio::test]
async fn a_proxy_that_fails_is_named_without_its_password_and_is_not_bypassed() {
    let mut rig = Rig::new("ada:right");
    let ports = rig.ports();
    for (scheme, port, cause) in [
        ("http", ports.http, "authorization"),
        ("socks5h", ports.socks, "credentials"),
        ("http", 1, "http://127.0.0.1:1: Connection refused"),
    ] {
        rig.start(&[("ALL_PROXY", &format!("{scheme}://ada:sesame@127.0.0.1:{port}"))]).await;
        let output = rig.fails_to_link(&rig.with_port(CHAT));
        let output = output.says("the proxy made no connection").says(cause);
        assert!(!(output.stderr + &rig.world.log()).contains("sesame"));
        rig.world.stop().await;
    }
    assert!(rig.gateway.record().is_empty());
}

/// Without the proxy the link would work, from the address that its owner meant to hide.
#[tokio::test]
async fn a_proxy_setting_that_cannot_be_read_is_not_bypassed() {
    let mut rig = Rig::new("");
    // With this a bypass ends the command, where it would otherwise wait for a code to be typed.
    rig.world.sim.configure(|settings| settings.query_errors.insert("md".into(), 500));
    for (variable, value) in [
        ("ALL_PROXY", "socks://127.0.0.1:1"),
        ("https_proxy", "http://ada:sesame word@127.0.0.1:1"),
    ] {
        rig.start(&[(variable, value)]).await;
        let output = rig.fails_to_link(&rig.with_port(CHAT));
        assert!(rig.gateway.record().is_empty(), "{value} was bypassed");
        assert!(!output.says(&variable.to_uppercase()).stderr.contains("sesame"));
        rig.world.stop().await;
    }
}
