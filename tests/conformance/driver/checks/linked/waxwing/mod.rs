//! The real executable, made to look like a peer: calls become RPCs, and its archive becomes events.

use std::time::Instant;

use serde_json::Value;
use tokio::runtime::Runtime;
use waxwing_api::answer_link_request::Answer;
use waxwing_api::link_step::Step;
use waxwing_api::*;
use waxwing_conformance::{Event, PATIENCE};
use waxwing_scenarios::{Api, World, until};
use waxwing_simulator::Simulator;

use super::client::{Driver, Method};

mod calls;
mod events;

pub struct Waxwing {
    world: World,
    runtime: Runtime,
    /// What the archive held at the last look.
    events: Vec<Event>,
}

impl Waxwing {
    pub fn new(sim: &Simulator) -> Self {
        let mut world = World::stopped(Default::default());
        world.sim = sim.clone();
        Self { world, runtime: Runtime::new().unwrap(), events: Vec::new() }
    }
}

impl Driver for Waxwing {
    fn start(&mut self, method: Option<Method>) {
        self.runtime.block_on(async {
            self.world.start().await;
            match method {
                Some(method) => link(&self.world, method).await,
                None => return,
            }
            self.world.cli(&["config", "set", "send.min_gap", "0s"]).ok();
            self.world.cli(&["config", "set", "send.per_minute", "20"]).ok();
            self.world
                .owner()
                .await
                .sending()
                .set_sending(SetSendingRequest { enabled: true })
                .await
                .unwrap();
        });
    }

    fn stop(&mut self) {
        self.runtime.block_on(self.world.stop());
    }

    fn call(&mut self, name: &str, arguments: Value) -> Result<Value, String> {
        self.runtime
            .block_on(async { calls::call(&self.world.owner().await, name, &arguments).await })
    }

    fn find(&mut self, wanted: &dyn Fn(&Event) -> bool) -> Result<Event, String> {
        if let Some(found) = self.events.iter().find(|event| wanted(event)) {
            return Ok(found.clone());
        }
        let deadline = Instant::now() + PATIENCE;
        self.runtime.block_on(async {
            let api = self.world.owner().await;
            until("waxwing has it", async || {
                self.events = events::events(&api).await;
                let events = &self.events;
                let found = events.iter().find(|event| wanted(event)).cloned();
                found.map(Ok).or_else(|| {
                    (Instant::now() > deadline).then(|| Err(format!("waxwing has only {events:?}")))
                })
            })
            .await
        })
    }
}

async fn link(world: &World, method: Method) {
    let mut request = World::link_request(&world.sim);
    if method == Method::Qr {
        request.phone.clear();
    }
    let api = world.owner_of("default").await;
    let mut steps = api.accounts().link(request).await.unwrap().into_inner();
    while let Some(step) = steps.message().await.unwrap() {
        match step.step {
            Some(Step::Qr(text)) => world.sim.scan_qr(&text).unwrap(),
            Some(Step::PairingCode(code)) => world.sim.type_code(&code).unwrap(),
            Some(Step::Passkey(request)) => {
                let credential = world.sim.sign_with_passkey(&request.options).unwrap();
                let answer = Some(Answer::PasskeyAssertion(credential));
                api.accounts().answer_link(AnswerLinkRequest { answer }).await.unwrap();
            }
            _ => {}
        }
    }
    api.until_state(LinkState::Connected).await;
}

async fn messages(api: &Api) -> Vec<Message> {
    let mut messages = Vec::new();
    for chat in api.chats().await {
        messages.extend(api.messages(&chat.id).await);
    }
    messages
}
