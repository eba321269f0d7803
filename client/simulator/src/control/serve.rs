//! The answering side of the control socket.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::mpsc;
use std::thread;

use base64::prelude::*;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use waxwing_wire::{Content, Node};

use super::{Answer, Request};
use crate::{Error, Login, Received, Say, Simulator};

#[derive(Deserialize)]
struct Call {
    account: Option<String>,
    #[serde(flatten)]
    request: Request,
}

impl Simulator {
    /// Answers requests on a new owner-only socket until one of them is `stop`.
    pub fn serve_control(&self, socket: &Path) -> Result<(), Error> {
        let is_socket = socket.symlink_metadata().is_ok_and(|it| it.file_type().is_socket());
        if is_socket && UnixStream::connect(socket).is_err() {
            fs::remove_file(socket)?;
        }
        let listener = UnixListener::bind(socket)?;
        fs::set_permissions(socket, fs::Permissions::from_mode(0o600))?;
        let (stop, stopped) = mpsc::channel();
        for stream in listener.incoming() {
            if let Ok(asker) = stopped.try_recv() {
                // Confirmed only now, so that whoever asked can at once start another in this place.
                fs::remove_file(socket)?;
                return reply(&asker, Ok(Value::Null));
            }
            let (simulator, stream, stop, socket) =
                (self.clone(), stream?, stop.clone(), socket.to_owned());
            thread::spawn(move || {
                if let Ok(true) = simulator.converse(&stream) {
                    stop.send(stream).ok();
                    UnixStream::connect(socket).ok();
                }
            });
        }
        Ok(())
    }

    /// Returns whether the caller asked to stop.
    fn converse(&self, stream: &UnixStream) -> Result<bool, Error> {
        for line in BufReader::new(stream).lines() {
            let outcome = match serde_json::from_str(&line?) {
                Ok(Call { request: Request::Stop, .. }) => return Ok(true),
                Ok(Call { account, request }) => self
                    .account(account.as_deref().unwrap_or("me"))
                    .and_then(|it| it.carry_out(request)),
                Err(error) => Err(Error::refused(error)),
            };
            reply(stream, outcome)?;
        }
        Ok(false)
    }

    fn carry_out(&self, request: Request) -> Result<Value, Error> {
        Ok(match request {
            Request::Info => json!(self.info()),
            Request::Configure { settings } => json!(self.merge_settings(settings)?),
            Request::SeedDemo => json!(self.seed_demo()?),
            Request::TypeCode { code } => json!(self.type_code(&code)?),
            Request::ScanQr { text } => json!(self.scan_qr(&text)?),
            Request::SignWithPasskey { options } => json!(self.sign_with_passkey(&options)?),
            Request::ExportPasskey => json!(self.export_passkey()?),
            Request::ConfirmationCode => json!(self.confirmation_code()),
            Request::Play { events, directory, wait } => {
                let count = self.play_in(&events, &directory)?;
                wait.then(|| self.wait_acknowledged()).transpose()?;
                json!(count)
            }
            Request::Say { from, to, text, message, fault } => {
                let say = match message {
                    Some(message) => Say::new(&from, protobuf(&message)?),
                    None => Say::text(&from, &text.unwrap_or_default()),
                };
                json!(self.say(Say { fault, ..say }.to(to.as_deref().unwrap_or("me")))?)
            }
            Request::Amend { from, target, change } => {
                json!(self.say(self.amend(&from, &target, change)?)?)
            }
            Request::Release => json!(self.release()),
            Request::SendReceipt { from, target, kind } => {
                json!(self.send_receipt(&from, &target, kind.as_deref())?)
            }
            Request::Inject { node } => {
                json!(self.inject(waxwing_wire::decode(bytes(&node)?).map_err(Error::refused)?))
            }
            Request::SetHistory { chunks } => json!(
                self.set_history(chunks.iter().map(|it| protobuf(it)).collect::<Result<_, _>>()?)
            ),
            Request::CreateGroup { subject, members } => {
                json!(
                    self.create_group(
                        &subject,
                        &Vec::from_iter(members.iter().map(String::as_str))
                    )?
                )
            }
            Request::Addresses { who } => json!(self.addresses(&who)?),
            Request::SetAddressing { who, addressing } => {
                json!(self.set_addressing(&who, addressing)?)
            }
            Request::AddDevice { who } => json!(self.add_device(&who)?),
            Request::ForgetSessions { who } => json!(self.forget_sessions(&who)?),
            Request::GiveToken { who } => json!(self.give_token(&who)?),
            Request::WaitOnline => json!(self.wait_online()?),
            Request::WaitAcknowledged => json!(self.wait_acknowledged()?),
            Request::Pending => json!(self.pending()),
            Request::Unanswered => self.unanswered().iter().map(node_json).collect(),
            Request::Inbox => json!(self.inbox()),
            Request::Received => self.received().iter().map(received_json).collect(),
            Request::Transcript => self.transcript().iter().map(node_json).collect(),
            Request::Logins => self.logins().iter().map(login_json).collect(),
            Request::Violations => json!(self.take_violations()),
            Request::Stop => Value::Null,
        })
    }

    fn merge_settings(&self, changes: Map<String, Value>) -> Result<(), Error> {
        self.configure(|settings| {
            let mut merged = json!(settings);
            changes.into_iter().for_each(|(name, value)| merged[name] = value);
            *settings = serde_json::from_value(merged).map_err(Error::refused)?;
            Ok(())
        })
    }
}

fn reply(mut stream: &UnixStream, outcome: Result<Value, Error>) -> Result<(), Error> {
    let answer = outcome.map_or_else(|error| Answer::Error(error.to_string()), Answer::Ok);
    Ok(stream.write_all(format!("{}\n", json!(answer)).as_bytes())?)
}

fn bytes(base64: &str) -> Result<Vec<u8>, Error> {
    BASE64_STANDARD.decode(base64).map_err(Error::refused)
}

fn protobuf<M: prost::Message + Default>(base64: &str) -> Result<M, Error> {
    M::decode(bytes(base64)?.as_slice()).map_err(Error::refused)
}

fn received_json(received: &Received) -> Value {
    json!({ "reader": received.reader, "sent": received.sent, "bytes": BASE64_STANDARD.encode(&received.bytes) })
}

fn login_json(login: &Login) -> Value {
    let routing_hint = login.routing_hint.as_ref().map(|hint| BASE64_STANDARD.encode(hint));
    json!({ "headers": login.headers, "routing_hint": routing_hint, "payload": BASE64_STANDARD.encode(&login.bytes) })
}

fn node_json(node: &Node) -> Value {
    let attrs =
        node.attrs.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect::<Value>();
    let mut object = json!({ "tag": node.tag.as_str(), "attrs": attrs });
    match &node.content {
        Content::None => {}
        Content::Nodes(children) => object["children"] = children.iter().map(node_json).collect(),
        Content::Bytes(bytes) => object["bytes"] = BASE64_STANDARD.encode(bytes).into(),
        Content::Text(text) => object["text"] = text.as_str().into(),
    }
    object
}
