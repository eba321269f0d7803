//! The handle through which the service uses one account's client.

use std::{path::Path, sync::Arc};

use futures_util::FutureExt;
use tokio::sync::{mpsc, oneshot, watch};
use waxwing_cipher::media::Kind;
use waxwing_net::{Endpoint, MediaHosts, Network, Uploaded};
use waxwing_store::{Group, Store, StoreError};
use waxwing_whatsapp::Message;
use waxwing_wire::Jid;
use zeroize::Zeroizing;

use crate::{
    Addressing, AnswerError, Backfilled, ChatChange, Connection, Counters, Error, LinkAnswer,
    LinkError, LinkRequest, LinkStep, MemberAction, MemberRefusal, MessageRef, Options, ProbeStep,
    Registered, SendOutcome, Settings, State, Watcher, account, app_state,
    connection::{self, Control},
    error::tolerate,
    groups, history,
    journal::{Departure, Journal},
    link,
    live::Live,
    media, people, send,
    shared::{Job, Shared},
};

/// One account's client. Clones share it; it runs on its own thread until [`Client::stop`], or
/// until the last clone is dropped.
///
/// A request fails at once with [`Error::Offline`] unless the client is logged in.
#[derive(Clone)]
pub struct Client {
    shared: Arc<Shared>,
    controls: mpsc::Sender<Control>,
    /// Its sender is dropped when the thread has ended.
    running: watch::Receiver<()>,
}

impl Client {
    /// Reads the stored state and connects if the account is linked. [`Client::state`] is right
    /// as soon as this returns. It needs no runtime.
    pub fn start(store: Arc<dyn Store>, options: Options) -> Result<Self, StoreError> {
        let shared = Arc::new(Shared::new(options));
        account::restore(&shared, &Journal::new(store.clone()))?;
        let (controls, inbox) = mpsc::channel(8);
        let (alive, running) = watch::channel(());
        let no_thread =
            |error| StoreError(format!("the client's thread cannot be started: {error}"));
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(no_thread)?;
        let client = Self { shared: shared.clone(), controls, running };
        let run = move || {
            runtime.block_on(connection::supervise(shared, store, inbox));
            drop(runtime);
            drop(alive);
        };
        std::thread::Builder::new().name("whatsapp".to_owned()).spawn(run).map_err(no_thread)?;
        Ok(client)
    }

    /// Closes the connection, and returns once the store is released.
    pub async fn stop(&self) {
        self.controls.send(Control::Stop).await.ok();
        self.running.clone().changed().await.ok();
    }

    pub fn state(&self) -> Arc<State> {
        self.shared.state.get()
    }

    pub fn watch_state(&self) -> Watcher<State> {
        self.shared.state.watch()
    }

    /// The ids of recent messages to the owner's own chat that the phone should have confirmed.
    pub fn unconfirmed_notes(&self) -> Vec<String> {
        let patience = self.shared.settings.get().phone_timeout_seconds.into();
        let notes = &self.state().unconfirmed_notes;
        let overdue = notes.iter().filter(|(_, time)| send::notes::is_overdue(*time, patience));
        overdue.map(|(id, _)| id.clone()).collect()
    }

    pub fn counters(&self) -> Counters {
        *self.shared.counters.lock()
    }

    /// Where the account was last linked.
    pub fn endpoint(&self) -> Option<Endpoint> {
        self.shared.endpoint.lock().clone()
    }

    /// The way to that endpoint's media hosts.
    pub fn network(&self) -> Option<Network> {
        tolerate("prepare to dial", self.shared.network(&self.endpoint()?))
    }

    /// Applies new settings. A client that stopped as outdated tries again with a new version.
    pub fn configure(&self, settings: Settings) {
        self.shared.settings.update(|current| current.clone_from(&settings));
    }

    /// Connects now if the client is waiting, or has stopped and still has keys. A ban that names
    /// its end is sat out.
    pub fn reconnect(&self) {
        self.shared.reconnect.notify_waiters();
    }

    /// Links the account. Dropping the receiver before [`LinkStep::Paired`] cancels it.
    pub fn link(&self, request: LinkRequest) -> mpsc::Receiver<Result<LinkStep, LinkError>> {
        let (steps, receiver) = mpsc::channel(16);
        let mut refusal = None;
        self.shared.publish(|state| match state.connection {
            Connection::Linking => refusal = Some(LinkError::InProgress),
            _ if state.account.is_some() => refusal = Some(LinkError::AlreadyLinked),
            _ => state.connection = Connection::Linking,
        });
        if let Some(refusal) = refusal {
            steps.try_send(Err(refusal)).ok();
        } else {
            self.controls.try_send(Control::Link(request, steps)).ok();
        }
        receiver
    }

    /// Gives a link that is under way what [`LinkStep::Passkey`] or [`LinkStep::CompareCode`] asked for.
    pub async fn answer_link(&self, answer: LinkAnswer) -> Result<(), AnswerError> {
        let (reply, taken) = oneshot::channel();
        let answers = self.shared.link_answers.lock().clone();
        answers.send((answer, reply)).await.ok();
        taken.await.unwrap_or(Err(AnswerError::NotAsked))
    }

    /// Erases the keys and keeps the archive. Returns whether WhatsApp was told; if not, the
    /// device stays in the phone's list until it is removed there.
    pub async fn unlink(&self) -> Result<bool, Error> {
        // The server may end the stream instead of answering.
        let told = matches!(self.call(link::log_out).await, Ok(()) | Err(Error::Interrupted));
        let (reply, erased) = oneshot::channel();
        self.controls.send(Control::EraseKeys(reply)).await.ok();
        erased.await.map_err(|_| Error::Offline)??;
        Ok(told)
    }

    /// Walks from DNS to a round trip and stops at the first step that fails. An account that was
    /// never linked has no endpoint, and dials nothing.
    pub async fn probe(&self) -> Vec<ProbeStep> {
        connection::probe::run(&self.shared, self.call(connection::probe::round_trip)).await
    }

    /// Records [`State::last_synced`] in the archive now, after a round trip has brought it up to date.
    pub async fn record_sync(&self) -> Result<(), Error> {
        self.call(async |live| {
            connection::probe::round_trip(live).await?;
            crate::account::save_times(&live.shared, &live.journal);
            Ok(())
        })
        .await
    }

    /// Asks whether a number (digits, with country code) is on WhatsApp, and under which address.
    /// The mapping to its LID is in the archive by the time this returns.
    pub async fn resolve(&self, number: &str) -> Result<Option<Registered>, Error> {
        let number = number.to_owned();
        self.call(async move |live| people::usync::resolve(live, &number).await).await
    }

    /// Sends to a person, under either address, or to a group. The stanza's attributes follow from
    /// the content, and a message secret is added if it needs one and has none. The archive gets
    /// `Event::Outgoing` before anything leaves, and `Event::SendResult` before this returns.
    pub async fn send(&self, chat: Jid, id: String, message: Message) -> SendOutcome {
        let departure = Departure::default();
        let tracked = departure.clone();
        match self
            .submit(async move |live| send::send(live, &chat.bare(), &id, message, &tracked).await)
            .await
        {
            Ok(outcome) => outcome,
            Err(_) if departure.happened() => SendOutcome::Uncertain,
            Err(Error::Interrupted) => SendOutcome::NeverLeft(Error::Offline),
            Err(error) => SendOutcome::NeverLeft(error),
        }
    }

    /// The address under which others see the owner in `chat`, and `chat` as it would be dialled.
    /// Votes and message keys must be spelled with these.
    pub async fn addressing(&self, chat: Jid) -> Result<Addressing, Error> {
        self.call(async move |live| send::addressing(live, &chat.bare()).await).await
    }

    /// Tells the authors that their messages were read, as far as the owner's privacy setting allows.
    pub async fn send_read_receipts(&self, messages: Vec<MessageRef>) -> Result<(), Error> {
        self.call(async move |live| send::read::send_receipts(live, &messages).await).await
    }

    /// The change is in the archive by the time this returns.
    pub async fn change_chat(&self, chat: Jid, change: ChatChange) -> Result<(), Error> {
        self.call(async move |live| app_state::write::change_chat(live, &chat, change).await).await
    }

    pub async fn set_blocked(&self, user: Jid, blocked: bool) -> Result<(), Error> {
        self.call(async move |live| people::blocklist::set(live, &user.bare(), blocked).await).await
    }

    /// Asks the server, and stores the answer in the archive too.
    pub async fn group(&self, group: Jid) -> Result<Group, Error> {
        self.call(async move |live| groups::fetch(live, &group).await).await
    }

    pub async fn create_group(&self, subject: String, members: Vec<Jid>) -> Result<Group, Error> {
        self.call(async move |live| groups::admin::create(live, &subject, &members).await).await
    }

    pub async fn rename_group(&self, group: Jid, subject: String) -> Result<(), Error> {
        self.call(async move |live| groups::admin::rename(live, &group, &subject).await).await
    }

    /// `code` is the last part of a `chat.whatsapp.com` link.
    pub async fn join_group(&self, code: String) -> Result<Jid, Error> {
        self.call(async move |live| groups::admin::join(live, &code).await).await
    }

    pub async fn leave_group(&self, group: Jid) -> Result<(), Error> {
        self.call(async move |live| groups::admin::leave(live, &group).await).await
    }

    pub async fn change_members(
        &self,
        group: Jid,
        action: MemberAction,
        users: Vec<Jid>,
    ) -> Result<Vec<MemberRefusal>, Error> {
        self.call(async move |live| {
            groups::admin::change_members(live, &group, action, &users).await
        })
        .await
    }

    /// Asks the phone for up to `count` messages before `oldest`. [`Error::PhoneSilent`] may mean
    /// that it does not know that message, so a later one is worth trying.
    pub async fn backfill(&self, oldest: MessageRef, count: u32) -> Result<Backfilled, Error> {
        self.call(async move |live| history::backfill::request(live, &oldest, count).await).await
    }

    /// The hosts for [`Client::network`]'s transfers. They are asked for only when they expire.
    pub async fn media_hosts(&self) -> Result<MediaHosts, Error> {
        self.call(media::hosts).await
    }

    /// Encrypts and uploads the file at `path`, unless it has more than `limit` bytes.
    pub async fn upload(&self, kind: Kind, path: &Path, limit: u64) -> Result<Uploaded, Error> {
        let hosts = self.media_hosts().await?;
        Ok(self.network().ok_or(Error::Offline)?.upload(&hosts, kind, path, limit).await?)
    }

    /// Asks the phone to upload an expired file again, and returns its new direct path.
    pub async fn request_reupload(
        &self,
        message: MessageRef,
        media_key: Vec<u8>,
    ) -> Result<String, Error> {
        let media_key = Zeroizing::new(media_key);
        self.call(async move |live| media::request_reupload(live, &message, &media_key).await).await
    }

    /// Runs `work` on the connection, and returns when what it learned is in the archive.
    async fn call<T: Send + 'static>(
        &self,
        work: impl AsyncFnOnce(&Live) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let stored = async move |live: &Live| {
            let result = work(live).await;
            live.journal.committed().await;
            result
        };
        self.submit(stored).await
    }

    async fn submit<T: Send + 'static>(
        &self,
        work: impl AsyncFnOnce(&Live) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (reply, result) = oneshot::channel();
        let job: Job =
            Box::new(move |live| async move { drop(reply.send(work(live).await)) }.boxed_local());
        let jobs = self.shared.jobs.lock().clone();
        jobs.send(job).await.map_err(|_| Error::Offline)?;
        result.await.unwrap_or(Err(Error::Interrupted))
    }
}
