//! Those who act at once in one round, each by a seed of their own.

use std::{fs, time::Duration};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use tonic::Code;
use waxwing_api::*;
use waxwing_scenarios::{Api, World, until};
use waxwing_simulator::{Change as Amendment, File, Say};

use super::model::{Attempt, Model, without_robot};
use crate::{
    cast::{send, text},
    reliability::support::{CHOIR, hurry},
};

/// Assistants may send here freely, with approval, never, and not even read.
pub const FREE: &str = "+12025550141";
pub const ASKED: &str = "+12025550142";
pub const BARRED: &str = "+12025550143";
pub const DENIED: &str = "+12025550144";
/// Denied and allowed by turns.
const FICKLE: &str = "+12025550145";
const ERASED: &str = "+12025550146";
pub const CAST: [(&str, &str); 6] = [
    (FREE, "Ilse"),
    (ASKED, "Kofi"),
    (BARRED, "Zora Quill"),
    (DENIED, "Dr Secret"),
    (FICKLE, "Finn"),
    (ERASED, "Eva"),
];
pub const LISTS: [&str; 3] =
    ["Zora Quill\n", "name,phone\nZora,+1 202 555 0143\n", "# mine\n- zora quill\n"];
pub const SETTINGS: &str =
    "send.min_gap = '0s'\nsend.per_minute = 20\nsend.per_day = 200\nsend.max_pending = 10\n";
pub const ERASED_WORD: &str = "zugzwang";
const STEPS: usize = 8;

pub struct Cast<'a> {
    world: &'a World,
    model: &'a Model,
    round: usize,
    seed: u64,
    pub owner: Api,
    /// A script and two assistants.
    others: [Api; 3],
}

impl<'a> Cast<'a> {
    pub async fn new(world: &'a World, model: &'a Model, round: usize, seed: u64) -> Self {
        let others =
            [world.scripted().await, world.assistant("a").await, world.assistant("b").await];
        Self { world, model, round, seed, owner: world.owner().await, others }
    }

    pub async fn play(&self) {
        let [script, first, second] = &self.others;
        let rng = |actor: u64| StdRng::seed_from_u64(self.seed ^ actor);
        tokio::join!(
            self.traffic(rng(1)),
            self.sends(rng(2), &self.owner, "owner"),
            self.sends(rng(3), script, "script"),
            self.sends(rng(4), first, "assistant"),
            self.approvals(rng(5)),
            self.reads(rng(6), script),
            self.reads(rng(7), second),
            self.settings(rng(8)),
            self.transfers(rng(9)),
            self.erasure(),
        );
    }

    /// Lets the others have a turn, for a time that the seed picks.
    async fn dawdle(rng: &mut StdRng) {
        tokio::time::sleep(Duration::from_millis(rng.random_range(0..40))).await;
    }

    async fn traffic(&self, mut rng: StdRng) {
        let (sim, round) = (&self.world.sim, self.round);
        for step in 0..4 * STEPS {
            let (from, to, word) = *[
                (FREE, "me", "plain"),
                (BARRED, "me", "plain"),
                (DENIED, CHOIR, "plain"),
                (DENIED, "me", "Secret"),
                (FICKLE, "me", "fickle"),
                ("me", ASKED, "plain"),
            ]
            .choose(&mut rng)
            .unwrap();
            let deed = rng.random_range(0..8);
            let word = if deed == 0 { ERASED_WORD } else { word };
            let words = format!("round{round}x {word} {step}");
            let say = match deed {
                1 => {
                    let bytes = [&b"\xff\xd8\xff\xe0"[..], &rng.random::<[u8; 8]>()].concat();
                    let photo = File { bytes, caption: Some(words.clone()), ..Default::default() };
                    Say::new(from, sim.attach(&photo))
                }
                _ => Say::text(from, &words),
            };
            let sent = sim.say(say.to(to)).unwrap();
            Self::dawdle(&mut rng).await;
            let amend = |change| sim.say(sim.amend(from, &sent, change).unwrap()).unwrap();
            match deed {
                0 => _ = amend(Amendment::Revoke),
                2 => {
                    amend(Amendment::Edit(format!("{words} edited")));
                    self.model.expect(round, &format!("{words} edited"));
                }
                _ => self.model.expect(round, &words),
            }
            self.model.count("messages");
            if round % 3 == 0 && step == STEPS {
                let logins = sim.connections();
                if rng.random() {
                    sim.drop_connection()
                } else {
                    sim.configure(|it| it.loses_next_ack = true)
                }
                hurry(&self.owner, "it is back", || sim.is_online() || sim.connections() > logins)
                    .await;
                self.model.count("cuts");
            }
        }
    }

    async fn sends(&self, mut rng: StdRng, api: &Api, who: &str) {
        for step in 0..STEPS {
            let to = *[FREE, FREE, ASKED, ASKED, BARRED, DENIED].choose(&mut rng).unwrap();
            let words = format!("{who} {} {step}", self.round);
            let attempt = Attempt { to, by_owner: who == "owner", states: Vec::new() };
            self.model.attempts.borrow_mut().insert(words.clone(), attempt);
            // A repeat under the same key must not send again.
            for _ in 0..rng.random_range(1..=2) {
                let reply = send(api, SendRequest { key: words.clone(), ..text(to, &words) }).await;
                self.note(&words, reply.state());
                self.model.count("attempts");
                Self::dawdle(&mut rng).await;
            }
        }
    }

    fn note(&self, words: &str, state: SendState) {
        self.model.attempts.borrow_mut().get_mut(words).unwrap().states.push(state);
    }

    async fn approvals(&self, mut rng: StdRng) {
        let mut sending = self.owner.sending();
        for _ in 0..2 * STEPS {
            Self::dawdle(&mut rng).await;
            let waiting =
                sending.list_approvals(ListApprovalsRequest {}).await.unwrap().into_inner();
            let Some(request) = waiting.approvals.choose(&mut rng) else { continue };
            let (words, reject) = (without_robot(&request.preview), rng.random_bool(0.25));
            self.model.approved.borrow_mut().extend((!reject).then(|| words.to_owned()));
            match sending.approve(ApproveRequest { id: request.id.clone(), reject }).await {
                Ok(reply) => self.note(words, reply.get_ref().state()),
                Err(status) => assert_eq!(status.code(), Code::NotFound, "{status}"),
            }
            self.model.count("approvals");
        }
    }

    async fn reads(&self, mut rng: StdRng, api: &Api) {
        let mut reading = api.reading();
        for _ in 0..2 * STEPS {
            let rule_before = self.model.rule_step.get();
            let query = format!("\"round{}x\"", self.round);
            let shown = match rng.random_range(0..5) {
                0 => format!("{:?}", api.search(&query).await),
                1 => format!("{:?}", api.chats().await),
                2 => format!("{:?}", reading.catch_up(CatchUpRequest::default()).await.unwrap()),
                3 => format!(
                    "{:?}",
                    reading.list_contacts(ListContactsRequest::default()).await.unwrap()
                ),
                _ => format!(
                    "{:?}",
                    reading.get_chat(GetChatRequest { chat: CHOIR.into() }).await.unwrap()
                ),
            };
            assert!(!shown.contains("Secret"), "{shown}");
            let was_denied = rule_before % 4 == 2 && self.model.rule_step.get() == rule_before;
            assert!(!was_denied || !shown.contains("fickle"), "{shown}");
            self.model.count("reads");
            Self::dawdle(&mut rng).await;
        }
    }

    async fn settings(&self, mut rng: StdRng) {
        let (home, step) = (&self.world.home, &self.model.rule_step);
        self.owner.sending().reset_limits(ResetLimitsRequest {}).await.unwrap();
        for _ in 0..STEPS {
            match rng.random_range(0..12) {
                deed @ (0 | 1) => {
                    let (path, whole) = match deed {
                        0 => (home.never_send(), *LISTS.choose(&mut rng).unwrap()),
                        _ => (home.config(), SETTINGS),
                    };
                    // As an editor saves in place, with no other actor's wait in between.
                    fs::write(&path, "").unwrap();
                    std::thread::sleep(Duration::from_millis(rng.random_range(0..20)));
                    fs::write(&path, whole).unwrap();
                }
                2 => {
                    fs::write(home.paused(), "").unwrap();
                    Self::dawdle(&mut rng).await;
                    fs::remove_file(home.paused()).unwrap();
                }
                3 => {
                    let value = Some((*["UTC", "Asia/Tokyo"].choose(&mut rng).unwrap()).to_owned());
                    let request = SetConfigRequest { key: "timezone".into(), value };
                    self.owner.daemon().set_config(request).await.unwrap();
                }
                _ => {
                    let (mut access, chat) = (self.owner.access(), FICKLE.to_owned());
                    step.update(|step| step + 1);
                    match step.get() % 4 {
                        1 => access.deny(DenyRequest { chat }).await,
                        _ => access.allow(AllowRequest { chat, ..Default::default() }).await,
                    }
                    .unwrap();
                    step.update(|step| step + 1);
                }
            }
            self.model.count("changes of rules and settings");
            Self::dawdle(&mut rng).await;
            Self::dawdle(&mut rng).await;
        }
    }

    async fn transfers(&self, mut rng: StdRng) {
        let (mut transfer, round) = (self.owner.transfer(), self.round);
        let texts = Vec::from_iter((0..20).map(|line| format!("round{round}x imported {line}")));
        let lines =
            String::from_iter(texts.iter().map(|it| format!("27/03/2022, 10:00 - Old: {it}\n")));
        let path = self.world.file(&format!("Old {round}.txt"), lines).display().to_string();
        let request = ImportRequest { path, ..Default::default() };
        let refused = self.others[0].transfer().import(request.clone()).await.unwrap_err();
        assert_eq!(refused.code(), Code::PermissionDenied);
        for _ in 0..2 {
            let mut steps = transfer.import(request.clone()).await.unwrap().into_inner();
            while steps.message().await.unwrap().is_some() {}
            self.model.count("imports");
        }
        texts.iter().for_each(|text| self.model.expect(round, text));
        if rng.random() {
            transfer.undo_import(UndoImportRequest { id: 0 }).await.unwrap();
            texts.iter().for_each(|text| self.model.withdraw(round, text));
        }
        if round % 10 == 1 {
            let mut chunks = transfer.backup(BackupRequest::default()).await.unwrap().into_inner();
            while chunks.message().await.unwrap().is_some() {}
            self.model.count("backups");
        }
    }

    async fn erasure(&self) {
        let words = format!("round{}x {ERASED_WORD}", self.round);
        self.world.sim.say(Say::text(ERASED, &words)).unwrap();
        until("it has come", async || {
            self.owner.texts(ERASED).await.contains(&words).then_some(())
        })
        .await;
        self.owner.transfer().erase(EraseRequest { chat: ERASED.into() }).await.unwrap();
        self.model.count("erasures");
    }
}
