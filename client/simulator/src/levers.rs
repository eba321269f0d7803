//! The handle's other half: making the simulated people and server do things.
//!
//! People are named as in [`Say`].

use waxwing_cipher::app_state::Mutation;
use waxwing_whatsapp as wa;
use waxwing_wire::{Jid, Node};

use crate::people::{DeviceId, digits};
use crate::server::LinkId;
use crate::world::{World, now};
use crate::{
    Addressing, BotReply, Change, Damage, Error, ExportedPasskey, File, GroupChange, HostedFile,
    Say, Sent, Settings, Simulator,
};

impl Simulator {
    pub fn configure<T>(&self, change: impl FnOnce(&mut Settings) -> T) -> T {
        self.update(|world| change(&mut world.settings))
    }

    /// Scans a client's QR code with this account's phone.
    pub fn scan_qr(&self, text: &str) -> Result<(), Error> {
        self.update(|world| world.scan_qr(self.owner, text))
    }

    /// Types a client's pairing code on this account's phone.
    pub fn type_code(&self, code: &str) -> Result<(), Error> {
        self.update(|world| world.type_code(self.owner, code))
    }

    /// The server withdraws the pairing code that is waiting, and asks the client for another.
    pub fn retire_code(&self) -> Result<(), Error> {
        self.update(|world| world.retire_code(self.owner))
    }

    /// Plays the owner's browser: takes request options and gives a credential, both as JSON.
    pub fn sign_with_passkey(&self, options: &str) -> Result<String, Error> {
        self.update(|world| world.sign_with_passkey(self.owner, options))
    }

    pub fn export_passkey(&self) -> Result<ExportedPasskey, Error> {
        self.update(|world| world.export_passkey(self.owner))
    }

    /// Removes this account's clients, as from the phone.
    pub fn unlink(&self) {
        self.update(|world| {
            world.clients_of(self.owner).into_iter().for_each(|it| world.remove_device(it))
        });
    }

    /// Returns once the server holds the message.
    pub fn say(&self, say: Say) -> Result<Sent, Error> {
        self.update(|world| world.say(self.owner, say))
    }

    /// The message by which `from` changes `target`, to pass to [`Self::say`].
    pub fn amend(&self, from: &str, target: &Sent, change: Change) -> Result<Say, Error> {
        self.update(|world| world.amend(self.owner, from, target, change))
    }

    /// Returns the reply's id.
    pub fn reply_as_bot(&self, reply: &BotReply) -> Result<String, Error> {
        self.update(|world| world.reply_as_bot(self.owner, reply))
    }

    /// Posts in the channel of this name, which the account follows from now on.
    pub fn post_in_channel(&self, name: &str, message: &wa::Message) -> Jid {
        self.update(|world| {
            let channel = world.follow_channel(self.owner, name);
            world.post_in_channel(&channel, message);
            channel
        })
    }

    /// Delivers what [`crate::Fault::Hold`] kept back.
    pub fn release(&self) {
        self.update(|world| {
            std::mem::take(&mut world.held).into_iter().for_each(|(to, it)| world.enqueue(to, it))
        });
    }

    /// A receipt: with no `kind` for delivery, or `read`, `played` or `retry`.
    pub fn send_receipt(&self, from: &str, target: &Sent, kind: Option<&str>) -> Result<(), Error> {
        self.update(|world| world.send_receipt(self.owner, from, target, kind))
    }

    /// Uploads a file and returns the message that refers to it.
    pub fn attach(&self, file: &File) -> wa::Message {
        self.update(|world| world.attach(file))
    }

    /// Visits every file on the media host, to expire or damage it or to count requests.
    pub fn edit_media(&self, visit: impl FnMut(&mut HostedFile)) {
        self.update(|world| world.files.values_mut().for_each(visit));
    }

    fn with_device<T>(
        &self,
        who: &str,
        act: impl FnOnce(&mut World, DeviceId) -> T,
    ) -> Result<T, Error> {
        self.update(|world| world.named_device(self.owner, who).map(|device| act(world, device)))
    }

    /// A person's address under their number, and their LID.
    pub fn addresses(&self, who: &str) -> Result<(Jid, Jid), Error> {
        self.with_device(who, |world, device| {
            (world.address(device, false), world.address(device, true))
        })
    }

    /// Makes a lookup of `spelling` answer with the number of `who`.
    pub fn add_alias(&self, who: &str, spelling: &str) -> Result<(), Error> {
        let alias = Jid::pn(&digits(spelling)?);
        self.with_device(who, |world, device| world.directory.extend([(alias, device.person)]))
    }

    /// Someone else gets this person's number, with a LID and keys of their own.
    pub fn pass_number_on(&self, who: &str) -> Result<(), Error> {
        self.with_device(who, |world, device| world.pass_number_on(device.person))
    }

    /// The name that a person chose for themselves.
    pub fn set_push_name(&self, who: &str, name: &str) -> Result<(), Error> {
        self.with_device(who, |world, DeviceId { person, .. }| {
            let is_new = world[person].push_name.replace(name.to_owned()).as_deref() != Some(name);
            if is_new && !world.clients_of(person).is_empty() {
                world.publish_push_name(person);
            }
        })
    }

    /// Puts a person in this account's address book.
    pub fn save_contact(&self, who: &str, name: &str) -> Result<(), Error> {
        self.with_device(who, |world, device| world.save_contact(self.owner, device.person, name))
    }

    pub fn set_addressing(&self, who: &str, addressing: Addressing) -> Result<(), Error> {
        self.with_device(who, |world, device| world[device.person].addressing = addressing)
    }

    /// Gives a person a simulated companion, and returns its name, such as `+12025550101:1`.
    pub fn add_device(&self, who: &str) -> Result<String, Error> {
        self.with_device(who, |world, DeviceId { person, .. }| {
            let device = world.next_device(person);
            world.install_puppet(device);
            world.announce_device(device, "add");
            format!("{}:{}", world[person].number(), device.index)
        })
    }

    /// Removes a companion. Removing a phone gives its owner a new one, with a new identity key.
    pub fn remove_device(&self, who: &str) -> Result<(), Error> {
        self.with_device(who, |world, device| match device.index {
            0 => world.reinstall(device.person),
            _ => world.remove_device(device),
        })
    }

    /// Lists one more companion for a person, which does not exist. Nobody is told.
    pub fn add_stale_device(&self, who: &str) -> Result<(), Error> {
        self.with_device(who, |world, DeviceId { person, .. }| {
            let index = world[person].last_device + 50;
            world[person].stale_devices.insert(index);
        })
    }

    /// The device loses its sessions, so it has to ask for the next message again.
    pub fn forget_sessions(&self, who: &str) -> Result<(), Error> {
        self.with_device(who, |world, device| {
            world.puppet(device).map(|(puppet, _)| puppet.forget_sessions())
        })?
    }

    /// The person sends this account their privacy token.
    pub fn give_token(&self, who: &str) -> Result<(), Error> {
        self.with_device(who, |world, device| world.give_token(device.person, self.owner))
    }

    /// The first member creates it and is its admin. Name `me` if this account is to be in it.
    pub fn create_group(&self, subject: &str, members: &[&str]) -> Result<Jid, Error> {
        self.create_group_at(subject, members, now())
    }

    pub(crate) fn create_group_at(
        &self,
        subject: &str,
        members: &[&str],
        time: i64,
    ) -> Result<Jid, Error> {
        self.update(|world| {
            let members = members
                .iter()
                .map(|who| world.named_person(self.owner, who))
                .collect::<Result<Vec<_>, _>>()?;
            let (creator, others) =
                members.split_first().ok_or_else(|| Error::refused("a group needs a member"))?;
            Ok(world.create_group(subject, *creator, others, time))
        })
    }

    /// Whether or not `by` would be allowed to.
    pub fn change_group(
        &self,
        group: &str,
        by: &str,
        change: GroupChange<&str>,
    ) -> Result<(), Error> {
        self.with_device(by, |world, by| {
            let (id, change) = (world.named_group(group)?, change.resolve(world, self.owner)?);
            world.change_group(&id, by.person, change);
            Ok(())
        })?
    }

    /// The chunks that the phone sends to each client that is linked from now on.
    pub fn set_history(&self, chunks: Vec<wa::HistorySync>) {
        self.update(|world| world[self.owner].history = chunks);
    }

    /// Sends a chunk to the clients that are linked now.
    pub fn send_history(&self, chunk: &wa::HistorySync) {
        self.update(|world| {
            world
                .clients_of(self.owner)
                .into_iter()
                .for_each(|it| world.send_history(it, chunk.clone(), None))
        });
    }

    /// What the phone has of a chat when it is asked for more, oldest first.
    pub fn set_older_history(
        &self,
        chat: &str,
        messages: Vec<wa::WebMessageInfo>,
    ) -> Result<(), Error> {
        self.update(|world| {
            let chat = world.named_chat(self.owner, chat)?;
            let chat = world.chat_address(self.owner, &chat, false);
            world[self.owner].older_history.insert(chat, messages);
            Ok(())
        })
    }

    /// The phone sets one value, such as `["mute", CHAT]` at action version 2 in `regular_high`.
    pub fn app_state(
        &self,
        collection: &str,
        index: &[&str],
        version: i32,
        value: wa::SyncActionValue,
    ) {
        let mutation = self.update(|world| world.setting(index, version, value));
        self.patch(collection, &[mutation], Damage::None);
    }

    /// The phone writes a whole patch.
    pub fn patch(&self, collection: &str, mutations: &[Mutation], damage: Damage) {
        self.update(|world| world.patch(self.owner, collection, mutations, damage));
    }

    /// Sends any node to this account's clients, or if there are none to whoever is being linked.
    ///
    /// A message, receipt, notification, call, status or query stays queued until it is answered.
    pub fn inject(&self, node: Node) {
        if self.clients().is_empty() {
            self.each_link(|world, link| world.send(link, node.clone()));
        } else {
            self.update(|world| world.enqueue_for_all(self.owner, &node));
        }
    }

    /// Sends a last node, such as a `stream:error`, and closes.
    pub fn end_stream(&self, node: Node) {
        self.each_link(|world, link| world.end(link, node.clone()));
    }

    /// Cuts the connection with no warning.
    pub fn drop_connection(&self) {
        self.each_link(|world, link| drop(world.links.remove(&link)));
    }

    /// Keeps the connection open but stops using it. A new one works.
    pub fn go_silent(&self) {
        self.each_link(World::silence);
    }

    /// The connections of this account's clients and of those not yet linked.
    fn each_link(&self, act: impl Fn(&mut World, LinkId)) {
        self.update(|world| {
            let ours = world
                .links
                .iter()
                .filter(|(_, link)| link.device.is_none_or(|it| it.person == self.owner));
            Vec::from_iter(ours.map(|(id, _)| *id)).into_iter().for_each(|link| act(world, link));
        });
    }
}
