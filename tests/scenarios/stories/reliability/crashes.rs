//! SIGKILLs and power cuts at random moments of every kind of work.

use std::{
    collections::BTreeMap,
    pin::pin,
    time::{Duration, Instant},
};

use rand::{
    RngExt,
    rngs::StdRng,
    seq::{IndexedRandom, SliceRandom},
};
use rustix::process::{Pid, Signal, kill_process};
use waxwing_api::{GetStatusRequest, ImportRequest, LinkRequest, LinkState, link_step::Step};
use waxwing_scenarios::{Api, World, history, until};
use waxwing_simulator::{File, Say, Settings};

use super::{faults::Faults, ledger::*, support::*};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Linking,
    Backlog,
    Live,
    History,
    AppState,
    Sending,
    Import,
    Media,
    Migration,
    Recovery,
}

/// Chooses the moments, and counts the crashes that came before their phase had ended.
struct Fate {
    rng: StdRng,
    /// About how long each phase takes, as learned from those that ended first.
    spans: BTreeMap<Phase, Duration>,
    hits: BTreeMap<Phase, usize>,
    late: usize,
}

impl Fate {
    /// Kills the service at a random moment of `work`, or else at its end.
    async fn interrupt(&mut self, phase: Phase, pid: u32, work: impl Future) {
        let span = self.spans.entry(phase).or_insert(Duration::from_millis(60));
        let (started, mut work) = (Instant::now(), pin!(work));
        tokio::select! {
            _ = &mut work => (*span, self.late) = (started.elapsed(), self.late + 1),
            () = tokio::time::sleep(span.mul_f64(self.rng.random())) => {
                *span = span.mul_f64(1.15);
                *self.hits.entry(phase).or_default() += 1;
            }
        }
        // `work` is still alive, so the service has not seen its caller leave.
        kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), Signal::KILL).unwrap();
    }
}

/// One account's life, from its linking on.
struct Life<'a> {
    world: World,
    /// With these, a crash is mostly a power cut too.
    faults: Option<Faults>,
    ledger: Ledger,
    fate: &'a mut Fate,
}

impl Life<'_> {
    fn spawn(&mut self) {
        self.world.spawn(|service| self.faults.iter().for_each(|faults| faults.install(service)));
    }

    async fn start(&mut self) -> Api {
        self.spawn();
        self.world.until_it_answers().await;
        self.world.owner().await
    }

    fn bury(&mut self) {
        self.world.kill();
        if let Some(faults) = &self.faults {
            let loss = *[1.0, 1.0, 0.5, 0.02].choose(&mut self.fate.rng).unwrap();
            faults.cut_power(loss, &mut self.fate.rng);
        }
    }

    /// Restarts after a crash, at times with another in the midst of that.
    async fn recover(&mut self) -> Api {
        self.bury();
        if self.fate.rng.random_ratio(1, 4) {
            self.spawn();
            let pid = self.world.pid();
            self.fate.interrupt(Phase::Recovery, pid, self.world.until_it_answers()).await;
            self.bury();
        }
        self.start().await
    }

    async fn link(&mut self) {
        let (api, sim) = (self.start().await, self.world.sim.clone());
        let by_qr = LinkRequest { phone: String::new(), ..World::link_request(&sim) };
        let request =
            if self.fate.rng.random_ratio(1, 4) { World::link_request(&sim) } else { by_qr };
        let link = async |api: &Api| {
            let mut steps = api.accounts().link(request.clone()).await.unwrap().into_inner();
            while let Some(step) = steps.message().await.unwrap() {
                match step.step {
                    Some(Step::PairingCode(code)) => sim.type_code(&code).unwrap(),
                    Some(Step::Qr(qr)) => sim.scan_qr(&qr).unwrap(),
                    _ => {}
                }
            }
            until("the phone is done", async || {
                (sim.is_online() && sim.pending() == 0).then_some(())
            })
            .await;
        };
        self.fate.interrupt(Phase::Linking, self.world.pid(), link(&api)).await;

        let api = self.recover().await;
        let state = until("the link stands or does not", async || {
            let reply = api.accounts().get_status(GetStatusRequest {}).await.unwrap().into_inner();
            let state = reply.accounts.first().map_or(LinkState::NotLinked, |it| it.state());
            assert_ne!(state, LinkState::StorageFailed, "{reply:?}");
            (state != LinkState::Connecting).then_some(state)
        });
        if state.await != LinkState::Connected {
            assert!(!sim.info().linked, "the phone lists a device whose keys are lost");
            link(&api).await;
        }
        self.ledger.introduce(&self.world);
    }

    async fn suffer(&mut self, phase: Phase) {
        match phase {
            Phase::Backlog => {
                self.world.stop().await;
                self.ledger.say(&self.world, 300);
                self.start().await;
            }
            Phase::Live => drop(self.ledger.say(&self.world, 40)),
            Phase::History => self.send_history(),
            Phase::AppState => self.save_contacts(),
            Phase::Media => self.send_documents(),
            Phase::Sending => return self.send().await,
            Phase::Import => return self.import().await,
            Phase::Migration => return self.migrate().await,
            Phase::Linking | Phase::Recovery => unreachable!(),
        }
        let api = self.world.owner().await;
        self.fate
            .interrupt(phase, self.world.pid(), settled(&self.world, &api, &self.ledger))
            .await;
        self.recover().await;
    }

    fn send_history(&mut self) {
        let chat = self.world.sim.addresses(ILSE).unwrap().0;
        for _ in 0..3 {
            let messages = (0..150).map(|number| {
                let text = self.ledger.owed_text();
                history::past(
                    &chat,
                    &text.replace(' ', "").to_uppercase(),
                    1_700_000_000 + number,
                    &text,
                )
            });
            self.world.sim.send_history(&history::chunk(&chat, messages.collect()));
        }
    }

    fn save_contacts(&mut self) {
        for last in 50..80 {
            let (number, name) = (format!("+120255501{last}"), self.ledger.text());
            self.world.sim.save_contact(&number, &name).unwrap();
            self.ledger.names.insert(number, name);
        }
    }

    fn send_documents(&mut self) {
        for _ in 0..4 {
            let caption = self.ledger.owed_text();
            let bytes = [b"\0", caption.repeat(30_000).as_bytes()].concat();
            let file =
                File { bytes: bytes.clone(), caption: Some(caption.clone()), ..Default::default() };
            self.world.sim.say(Say::new(KOFI, self.world.sim.attach(&file))).unwrap();
            self.ledger.files.insert(caption, bytes);
        }
    }

    async fn send(&mut self) {
        let sends = [ILSE, CHOIR, KOFI, CHOIR, ILSE].map(|to| (to, self.ledger.text()));
        let send_all = async |api: &Api, ledger: &mut Ledger| {
            for (to, text) in &sends {
                ledger.send(api, to, text).await;
            }
        };
        let api = self.world.owner().await;
        self.fate
            .interrupt(Phase::Sending, self.world.pid(), send_all(&api, &mut self.ledger))
            .await;
        let api = self.recover().await;
        api.until_state(LinkState::Connected).await;
        send_all(&api, &mut self.ledger).await;
        let went = sends.iter().filter(|(_, text)| self.ledger.sends[text]).count();
        assert!(went >= sends.len() - 1, "only the send under way may be left uncertain");
    }

    async fn import(&mut self) {
        const LINES: u64 = 600;
        let line = |n| format!("27/03/2022, 10:{:02} - Ana: {}\n", n / 10, self.ledger.owed_text());
        let path =
            self.world.file("WhatsApp Chat with Ana.txt", (0..LINES).map(line).collect::<String>());
        let import = async |api: &Api| {
            let request =
                ImportRequest { path: path.to_str().unwrap().into(), ..Default::default() };
            let mut steps = api.transfer().import(request).await.unwrap().into_inner();
            while steps.message().await.unwrap().is_some() {}
        };
        let api = self.world.owner().await;
        let before = api.message_count().await;
        self.fate.interrupt(Phase::Import, self.world.pid(), import(&api)).await;
        let api = self.recover().await;
        assert!(
            [before, before + LINES].contains(&api.message_count().await),
            "half an import is left"
        );
        import(&api).await;
    }

    /// There is one format so far, so the upgrade at hand is that of the search index.
    async fn migrate(&mut self) {
        self.world.stop().await;
        let outdate = "UPDATE setting SET value = 0 WHERE name = 'tokenizer'";
        let db = rusqlite::Connection::open(account_file(&self.world, "archive.db"));
        assert_eq!(db.unwrap().execute(outdate, []).unwrap(), 1);
        self.spawn();
        let pid = self.world.pid();
        self.fate.interrupt(Phase::Migration, pid, self.world.until_it_answers()).await;
        self.recover().await;
    }

    async fn check(&mut self) {
        let api = self.world.owner().await;
        settled(&self.world, &api, &self.ledger).await;
        self.ledger.check(&self.world).await;
        assert_nothing_was_asked_for_again(&self.world);
    }
}

/// Returns once the server's queue is empty, and all that follows from it has been fetched.
async fn settled(world: &World, api: &Api, ledger: &Ledger) {
    let sql = format!(
        "SELECT  NOT EXISTS (SELECT 1 FROM media WHERE file IS NULL)
            AND (SELECT count(*) FROM message WHERE NOT notice) >= {}",
        ledger.owed.len() + world.sim.inbox().len()
    );
    until("all that is owed has arrived", async || {
        let done = world.sim.pending() == 0
            && api.status().await.state() == LinkState::Connected
            && column::<bool>(&database(world), &sql) == [true]
            && ledger.has_names(api).await;
        done.then_some(())
    })
    .await;
}

async fn endure(cuts_power: bool) {
    use Phase::*;
    let mut fate = Fate { rng: seeded(), spans: BTreeMap::new(), hits: BTreeMap::new(), late: 0 };
    while fate.hits.values().sum::<usize>() < rounds(4) {
        // With no pauses, so that a kill while linking lands in work.
        let (seed, phone_speed) = (fate.rng.random(), u32::MAX);
        let world = World::stopped(Settings { seed, phone_speed, ..Settings::without_chats() });
        loosen_guards(&world);
        let mut phases = [Backlog, Live, History, AppState, Sending, Import, Media, Migration];
        phases.shuffle(&mut fate.rng);
        let faults = cuts_power.then(|| Faults::new(&world));
        let mut life = Life { world, faults, ledger: Ledger::default(), fate: &mut fate };
        life.link().await;
        life.check().await;
        for phase in phases {
            life.suffer(phase).await;
            life.check().await;
        }
        let total: usize = fate.hits.values().sum();
        println!(
            "{total} crashes within a phase {:?}, and {} at the end of one",
            fate.hits, fate.late
        );
    }
}

#[tokio::test]
async fn kills_lose_and_double_nothing() {
    endure(false).await;
}

#[tokio::test]
async fn power_cuts_lose_and_double_nothing() {
    endure(true).await;
}

async fn cut_power_after_the_acknowledgement(it_overtakes_the_commit: bool) {
    let (mut world, faults, mut ledger) = super::disk::on_a_faulty_disk().await;
    faults.set("defer", it_overtakes_the_commit.into());
    ledger.say(&world, 5);
    world.sim.wait_acknowledged().unwrap();
    world.kill();
    faults.cut_power(1.0, &mut seeded());
    world.start().await;
    world.owner().await.until_state(LinkState::Connected).await;
    world.sim.wait_acknowledged().unwrap();
    ledger.check(&world).await;
}

#[tokio::test]
async fn what_was_acknowledged_survives_a_power_cut() {
    cut_power_after_the_acknowledgement(false).await;
}

#[tokio::test]
#[should_panic = "messages were lost"]
async fn the_check_fails_when_the_acknowledgement_overtakes_the_commit() {
    cut_power_after_the_acknowledgement(true).await;
}
