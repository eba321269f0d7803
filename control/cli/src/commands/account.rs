//! Accounts and their link to a phone.

use waxwing_api::{
    GetStatusRequest, GetStatusResponse, Identity, ReconnectRequest, RemoveAccountRequest,
    RenameAccountRequest, UnlinkRequest, VERSION,
};

use super::link::Link;
use crate::terminal::{Page, Table, bad, bold, dim, plain, warn};
use crate::{Context, Result, views};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Link your WhatsApp account, by QR code or pairing code
    #[command(after_help = "Examples:
  waxwing link
  waxwing link --phone '+44 7700 900123'
  waxwing link --account work --qr-file qr.png")]
    Link(Link),
    /// Say how the connection stands, and what to do if it is down
    Status,
    /// Connect again after a state that waits for you, such as "replaced"
    Reconnect,
    /// Log out and wipe the keys; the archive stays
    Unlink,
    /// List, rename or remove accounts
    #[command(after_help = "Example:\n  waxwing accounts rename default home")]
    Accounts {
        #[command(subcommand)]
        action: Option<Accounts>,
    },
}

#[derive(clap::Subcommand)]
pub enum Accounts {
    /// List the accounts
    List,
    /// Give an account another name
    Rename { name: String, new_name: String },
    /// Delete an unlinked account with its archive and media, for good
    Remove { name: String },
}

impl Command {
    pub async fn run(self, context: &Context) -> Result {
        match self {
            Self::Link(link) => link.run(context).await,
            Self::Status => context
                .show(context.accounts().await?.get_status(GetStatusRequest {}).await?, status),
            Self::Reconnect => {
                let reply = context.accounts().await?.reconnect(ReconnectRequest {}).await?;
                context.show(reply, views::account::status)
            }
            Self::Unlink => {
                let reply = context.accounts().await?.unlink(UnlinkRequest {}).await?;
                context.show(reply, |reply, page| {
                    page.say("Unlinked. The keys are wiped, and the archive stays.");
                    if !reply.server_told {
                        page.say("The server could not be told: remove this device on the phone, under Linked devices.");
                    }
                })
            }
            Self::Accounts { action } => action.unwrap_or(Accounts::List).run(context).await,
        }
    }
}

impl Accounts {
    async fn run(self, context: &Context) -> Result {
        let about = async |name: &str| {
            let identity = Identity { account: Some(name.to_owned()), ..context.identity.clone() };
            context.as_identity(identity).accounts().await
        };
        match self {
            Self::List => {
                context.show(context.accounts().await?.get_status(GetStatusRequest {}).await?, list)
            }
            Self::Rename { name, new_name } => {
                let request = RenameAccountRequest { new_name };
                context.show(about(&name).await?.rename_account(request).await?, |account, page| {
                    page.say(format!("Renamed {name} to {}.", account.name));
                })
            }
            Self::Remove { name } => {
                let reply = about(&name).await?.remove_account(RemoveAccountRequest {}).await?;
                context.show(reply, |_, page| _ = page.say(format!("Removed {name}.")))
            }
        }
    }
}

fn list(reply: &GetStatusResponse, page: &mut Page) {
    let mut table = Table::new(&["ACCOUNT", "NUMBER", "STATE"]);
    for account in &reply.accounts {
        table.row([bold(&account.name), plain(&account.number), views::account::state(account)]);
    }
    page.table(&table).when_empty("No account yet; `waxwing link` makes one.");
}

fn status(reply: &GetStatusResponse, page: &mut Page) {
    for account in &reply.accounts {
        views::account::status(account, page);
        page.blank();
    }
    if reply.accounts.is_empty() {
        page.say("No account is linked yet.").suggest(&[
            ("waxwing link", "link your phone"),
            ("waxwing import PATH", "search an exported chat, with no link"),
            ("waxwing demo", "try it all with no phone"),
        ]);
        page.blank();
    }
    for problem in &reply.problems {
        page.hanging(&[bad("problem: ")], plain(""), plain, problem);
    }
    page.line([dim(format!("Service {}, process {}", reply.version, reply.pid))]);
    if reply.version != VERSION {
        page.line([warn(format!(
            "This command is {VERSION}; `waxwing stop` ends the old service."
        ))]);
    }
}
