//! An archive in a temporary directory, with short ways to fill and read it.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use waxwing_api::{Message, MessageKind};
use waxwing_archive::{Action, AddOn, Archive, ChatRow, Content, NameKind, NewMessage, Origin, Tx};
use waxwing_query::{KeptNames, Reader, Scope, Settings};

pub const ME: &str = "me@import";
pub const ANA: &str = "12025550101@s.whatsapp.net";
pub const BEN: &str = "12025550102@s.whatsapp.net";
pub const CY: &str = "12025550103@s.whatsapp.net";
pub const CHOIR: &str = "120363000000000001@g.us";
pub const STATUS: &str = "status@broadcast";

pub struct Fixture {
    pub archive: Archive,
    pub settings: Settings,
    /// The time of the next message, which moves on by a second with each.
    pub time: Cell<i64>,
    /// The archive's clock, in microseconds.
    pub clock: Arc<AtomicI64>,
    names: KeptNames,
    _directory: tempfile::TempDir,
}

impl Fixture {
    pub fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let an_hour_ago = jiff::Timestamp::now().as_second() - 3600;
        let clock = Arc::new(AtomicI64::new(an_hour_ago * 1_000_000));
        let shared = clock.clone();
        let archive = Archive::open_with_clock(
            directory.path(),
            Arc::new(move || shared.load(Ordering::Relaxed)),
        )
        .unwrap();
        let settings = Settings { zone: jiff::tz::TimeZone::UTC, ..Default::default() };
        Self {
            archive,
            settings,
            time: Cell::new(an_hour_ago),
            clock,
            names: KeptNames::default(),
            _directory: directory,
        }
    }

    pub fn write<T>(&self, work: impl FnOnce(&mut Tx) -> waxwing_archive::Result<T>) -> T {
        self.archive.write(work).unwrap()
    }

    pub fn row(&self, address: &str) -> i64 {
        self.write(|tx| tx.chat(address)).0
    }

    pub fn name(&self, address: &str, kind: NameKind, name: &str) {
        self.write(|tx| tx.chat(address).and_then(|chat| tx.set_name(chat, kind, name)));
    }

    /// A live text, whose wire id is the text itself.
    pub fn say(&self, chat: &str, sender: &str, text: &str) {
        self.file(chat, sender, Origin::Live, Content::new(MessageKind::Text, text));
    }

    pub fn file(&self, chat: &str, sender: &str, origin: Origin, content: Content) {
        let (time, content_length) = (self.time.replace(self.time.get() + 1), content.text.len());
        self.write(|tx| {
            let (chat, sender) = (tx.chat(chat)?, tx.chat(sender)?);
            tx.file(&NewMessage::new(
                chat,
                sender,
                content.text.as_str().into(),
                time,
                origin,
                content,
            ))?;
            // Searches are to meet both indexed messages and those that wait for it.
            if content_length % 3 == 0 { Ok(()) } else { tx.index_waiting() }
        });
    }

    /// `actor` does something to the message whose wire id is `target`.
    pub fn act(&self, chat: &str, author: &str, target: &str, actor: &str, action: Action) {
        let at_ms = self.time.replace(self.time.get() + 1) * 1000;
        self.write(|tx| {
            let [chat, author, actor]: [ChatRow; 3] =
                [tx.chat(chat)?, tx.chat(author)?, tx.chat(actor)?];
            tx.add(&AddOn { chat, author, target: target.into(), actor, at_ms, live: true, action })
        });
    }

    pub fn within<T>(
        &self,
        scope: &Scope,
        read: impl FnOnce(&Reader) -> waxwing_query::Result<T>,
    ) -> Result<T, String> {
        self.archive
            .read(|db| read(&Reader::new(db, scope, &self.settings).keeping(&self.names)?))
            .map_err(|error| error.to_string())
    }

    #[track_caller]
    pub fn read<T>(&self, read: impl FnOnce(&Reader) -> waxwing_query::Result<T>) -> T {
        self.within(&Scope::everything(), read).unwrap()
    }
}

pub fn texts(messages: &[Message]) -> Vec<&str> {
    messages.iter().map(|message| message.text.as_str()).collect()
}

pub fn seeded(cases: u32) -> proptest::test_runner::TestRunner {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(6);
    proptest::test_runner::TestRunner::new(proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    })
}
