//! A service that trusts the gateway's root, and the things that its owner does with it.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::Value;
use waxwing_api::send_request::Content;
use waxwing_api::*;
use waxwing_scenarios::history::{chunk, past};
use waxwing_scenarios::{Output, World};
use waxwing_simulator::{Say, Settings};

use super::gateway::{Gateway, Ports};
use crate::samples::Sample;

pub const ADA: &str = "+12025550101";
pub const CHAT: &str = "chat.test";
pub const MEDIA: &str = "media.test";

pub struct Rig {
    pub world: World,
    pub gateway: Gateway,
}

impl Rig {
    /// The service does not run yet.
    pub fn new(credentials: &str) -> Self {
        let media_hosts = vec![MEDIA.into()];
        let world =
            World::stopped(Settings { seed: crate::seed(), media_hosts, ..Default::default() });
        let gateway = Gateway::start(&world.sim, &world.path("root.pem"), credentials);
        Self { world, gateway }
    }

    /// A running service that sends everything, plain HTTP too, to the HTTP proxy.
    pub async fn behind_proxy() -> Self {
        let mut rig = Self::new("");
        rig.start(&[("ALL_PROXY", &format!("http://127.0.0.1:{}", rig.ports().http))]).await;
        rig
    }

    pub fn ports(&self) -> Ports {
        self.gateway.ports
    }

    /// A name with the gateway's port, for a client that reaches it without a proxy's help.
    pub fn with_port(&self, name: &str) -> String {
        format!("{name}:{}", self.ports().tls)
    }

    pub fn announce_media_hosts(&self, hosts: &[&str]) {
        let hosts = hosts.iter().map(ToString::to_string).collect();
        self.world.sim.configure(|settings| settings.media_hosts = hosts);
    }

    /// Starts the service with these variables, and no other proxy.
    pub async fn start(&mut self, variables: &[(&str, &str)]) {
        let root = self.world.path("root.pem");
        let start = self.world.start_with(|service| {
            service
                .env_remove("ALL_PROXY")
                .env("SSL_CERT_FILE", root)
                .envs(variables.iter().copied());
        });
        start.await;
    }

    /// `waxwing link` by code, at `host`.
    pub fn link_command(&self, host: &str) -> Command {
        let (info, endpoint) = (self.world.sim.info(), format!("wss://{host}/ws/chat"));
        let mut command = self.world.command(&["link", "--phone", &info.number]);
        command.args(["--endpoint", &endpoint, "--root-key", &info.root_key]);
        command
    }

    pub fn fails_to_link(&self, host: &str) -> Output {
        let output = Output::of(&mut self.link_command(host));
        assert_ne!(output.code, 0, "{output:?}");
        output
    }

    /// Links with one chunk of history to download, and turns sending on.
    pub async fn link(&self, host: &str) {
        let sim = &self.world.sim;
        let ada = sim.addresses(ADA).unwrap().0;
        sim.set_history(vec![chunk(&ada, vec![past(&ada, "A1", 1_700_000_000, "downloaded")])]);
        let mut link = self
            .link_command(host)
            .arg("--json")
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        for line in BufReader::new(link.stdout.take().unwrap()).lines() {
            let step: Value = serde_json::from_str(&line.unwrap()).unwrap();
            step["pairingCode"].as_str().inspect(|code| sim.type_code(code).unwrap());
        }
        let output = link.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        self.world.owner().await.until_message(ADA, |message| message.text == "downloaded").await;
        self.world.cli(&["config", "set", "send.min_gap", "0s"]).ok();
        self.world.cli(&["sending", "on"]).ok();
    }

    /// Ada sends a picture, and the owner fetches it. The error is what the owner is told.
    pub async fn download(&self) -> Result<(), String> {
        let (sim, api, sample) = (&self.world.sim, self.world.owner().await, Sample::new("image"));
        let sent = sim.say(Say::new(ADA, sample.attached(sim))).unwrap();
        let message = api.until_message(ADA, |message| message.whatsapp_id == sent.id).await.id;
        let file = api.files().get_file(GetFileRequest { message, ..Default::default() }).await;
        let file = file.map_err(|status| status.message().to_owned())?.into_inner();
        assert_eq!(std::fs::read(file.path).unwrap(), sample.bytes);
        Ok(())
    }

    /// The owner sends a picture, and Ada fetches it. The error is what the owner is told.
    pub async fn upload(&self) -> Result<(), String> {
        let (sim, api, sample) = (&self.world.sim, self.world.owner().await, Sample::new("image"));
        let path = sample.file.path().to_str().unwrap().to_owned();
        let content = Some(Content::File(OutgoingFile { path, ..Default::default() }));
        let request = SendRequest { to: ADA.into(), content, ..Default::default() };
        let reply = api.sending().send(request).await.unwrap().into_inner();
        if !matches!(reply.state(), SendState::Sent | SendState::Delivered) {
            return Err(reply.detail);
        }
        assert_eq!(sim.download(&sim.received().pop().unwrap().message).unwrap(), sample.bytes);
        Ok(())
    }

    /// The version, the socket, history, and a file each way.
    pub async fn link_and_trade_files(&self, host: &str) {
        self.link(host).await;
        self.download().await.unwrap();
        self.upload().await.unwrap();
    }
}
