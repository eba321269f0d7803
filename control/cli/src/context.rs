//! What every command starts from: the global flags, the way to the service, and where replies go.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use prost::{Message, Name};
use tokio::sync::OnceCell;
use tonic::Response;
use waxwing_api::access_client::AccessClient;
use waxwing_api::accounts_client::AccountsClient;
use waxwing_api::daemon_client::DaemonClient;
use waxwing_api::files_client::FilesClient;
use waxwing_api::reading_client::ReadingClient;
use waxwing_api::sending_client::SendingClient;
use waxwing_api::transfer_client::TransferClient;
use waxwing_api::{Connection, Home, Identity, Socket, json, metadata};

use crate::terminal::progress::Progress;
use crate::terminal::{Page, dim, note, print_json, prompt, words};
use crate::{Failure, Result};

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// The directory that holds everything [env: WAXWING_HOME]
    #[arg(long, global = true, value_name = "DIR")]
    home: Option<PathBuf>,
    /// The account to use, when there are several
    #[arg(long, global = true, value_name = "NAME")]
    account: Option<String>,
    /// Print the API's reply as JSON
    #[arg(long, global = true)]
    json: bool,
}

pub struct Context {
    pub home: Home,
    pub identity: Identity,
    pub json: bool,
    connection: OnceCell<Connection>,
}

macro_rules! clients {
    ($($method:ident: $client:ident,)*) => {$(
        pub async fn $method(&self) -> Result<$client<Connection>> {
            // The service bounds its own replies.
            Ok($client::new(self.connection().await?).max_decoding_message_size(usize::MAX))
        }
    )*};
}

impl Context {
    pub fn new(Globals { home, account, json }: Globals) -> Result<Self> {
        let home = Home::locate(home).map_err(Failure::failed)?;
        let identity = Identity { account, script: !prompt::attended(), assistant: None };
        Ok(Self { home, identity, json, connection: OnceCell::new() })
    }

    /// The same home, called on as someone else or about another account.
    pub fn as_identity(&self, identity: Identity) -> Self {
        Self { home: self.home.clone(), identity, json: self.json, connection: OnceCell::new() }
    }

    /// Runs a command to its end. One thread is enough, and starts fastest.
    pub fn block_on(command: impl Future<Output = Result>) -> Result {
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(command)
    }

    async fn connection(&self) -> Result<Connection> {
        let connect = || waxwing_api::connect(&self.home, Socket::Owner, self.identity.clone());
        self.connection.get_or_try_init(connect).await.cloned().map_err(Failure::failed)
    }

    clients! {
        access: AccessClient,
        accounts: AccountsClient,
        daemon: DaemonClient,
        files: FilesClient,
        reading: ReadingClient,
        sending: SendingClient,
        transfer: TransferClient,
    }

    /// The content of a reply, after telling a script if it was shown only part of the archive.
    pub fn open<T>(&self, response: Response<T>) -> T {
        if let Some(Ok(zone)) = response.metadata().get(metadata::ZONE).map(|zone| zone.to_str()) {
            words::use_zone(zone);
        }
        if response.metadata().contains_key(metadata::RESTRICTED) {
            note(
                "Standard input is not a terminal, so this script sees only the chats allowed to \
                 assistants. The owner can change that: waxwing config set scripts.trusted true",
            );
        }
        response.into_inner()
    }

    /// Prints a reply, as JSON or as `render` lays it out.
    pub fn show<M: Message + Name>(
        &self,
        response: Response<M>,
        render: impl FnOnce(&M, &mut Page),
    ) -> Result {
        self.print(&self.open(response), render)
    }

    /// As [`Context::show`], for a reply that has been opened.
    pub fn print<M: Message + Name>(
        &self,
        reply: &M,
        render: impl FnOnce(&M, &mut Page),
    ) -> Result {
        if self.json && io::stdout().is_terminal() {
            return print_json(&json::to_string_pretty(reply).map_err(Failure::failed)?);
        }
        self.print_item(reply, |reply, page| {
            if let Some(account) = self.identity.account.as_ref().filter(|_| page.is_terminal()) {
                page.title(dim(format!("Account: {account}")));
            }
            render(reply, page);
        })
    }

    /// Prints one item of a stream, whose JSON is always one line.
    pub fn print_item<M: Message + Name>(
        &self,
        item: &M,
        render: impl FnOnce(&M, &mut Page),
    ) -> Result {
        if self.json {
            return print_json(&json::to_string(item).map_err(Failure::failed)?);
        }
        let mut page = Page::new();
        render(item, &mut page);
        page.print()
    }

    pub fn progress(&self, label: impl std::fmt::Display) -> Progress {
        Progress::start(label, !self.json)
    }
}
