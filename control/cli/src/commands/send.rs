//! Sending one message to one recipient.

use std::path::PathBuf;

use tonic::Response;
use waxwing_api::outgoing_file::Form;
use waxwing_api::send_request::Content;
use waxwing_api::{
    DraftRequest, GetSendRequest, OutgoingContact, OutgoingFile, OutgoingLocation, OutgoingPoll,
    OutgoingReaction, OutgoingVote, SendReply, SendRequest,
};

use crate::terminal::plain;
use crate::{Context, Failure, Result, views};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Send text, a file, a place or a contact card
    #[command(after_help = "Examples:
  waxwing send Mum 'see you at 8'
  waxwing send '+1 202 555 0101' 'the lease' --file lease.pdf --key lease-1
  waxwing send 'Book club' --location 38.8893,-77.0502 --name 'Meet here'

Exit status: 0 sent, 1 failed, 3 no such recipient, 4 refused, 5 uncertain, 6 awaiting approval.")]
    Send(Send),
    /// React to a message, or without an emoji take the reaction back
    React {
        /// The id at the start of the message's row
        message: String,
        /// One emoji
        emoji: Option<String>,
        #[command(flatten)]
        care: Care,
    },
    /// Change the text of a message of yours
    Edit {
        /// The id at the start of the message's row
        message: String,
        /// The new text
        text: String,
        #[command(flatten)]
        care: Care,
    },
    /// Delete a message of yours for everyone
    Revoke {
        /// The id at the start of the message's row
        message: String,
        #[command(flatten)]
        care: Care,
    },
    /// Forward a message
    Forward {
        /// The id at the start of the message's row
        message: String,
        /// An id, phone number, whole name or tag
        to: String,
        #[command(flatten)]
        care: Care,
    },
    /// Start a poll
    #[command(after_help = "Example:\n  waxwing poll 'Book club' 'Soup or salad?' Soup Salad")]
    Poll {
        /// An id, phone number, whole name or tag
        to: String,
        /// What to ask
        question: String,
        /// From 2 to 12 answers
        #[arg(required = true, value_name = "ANSWER")]
        options: Vec<String>,
        /// Let people pick several
        #[arg(long)]
        multiple: bool,
        #[command(flatten)]
        care: Care,
    },
    /// Vote in a poll, or without an answer take the vote back
    Vote {
        /// The id of the poll's message
        message: String,
        /// The answers, by their text
        #[arg(value_name = "ANSWER")]
        options: Vec<String>,
        #[command(flatten)]
        care: Care,
    },
    /// Show what became of an earlier send
    #[command(after_help = "Example:\n  waxwing outcome --key lease-1")]
    Outcome {
        /// The send's id, as `audit` and `--json` show it
        #[arg(required_unless_present = "key", conflicts_with = "key")]
        id: Option<String>,
        /// The key that it was sent with
        #[arg(long)]
        key: Option<String>,
    },
    /// Make a wa.me link to send by hand; needs no linked account
    #[command(after_help = "Example:\n  waxwing draft '+1 202 555 0101' 'see you at 8'")]
    Draft {
        /// A phone number, or a person's whole name
        to: String,
        /// The text to fill in
        text: String,
    },
}

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("attached").args(["file", "location", "contact"])))]
pub struct Send {
    /// An id, phone number, whole name or tag
    to: String,
    /// The text, or a file's caption; put -- before one that starts with a dash
    #[arg(required_unless_present = "attached", conflicts_with_all = ["location", "contact"])]
    text: Option<String>,
    /// Attach a photo, video, voice note or document
    #[arg(long, value_name = "PATH")]
    file: Option<PathBuf>,
    /// Send the file as a document, whatever it holds
    #[arg(long, requires = "file")]
    document: bool,
    /// Send the file as a voice note
    #[arg(long, requires = "file", conflicts_with = "document")]
    voice: bool,
    /// Send a place
    #[arg(long, value_name = "LAT,LON", allow_hyphen_values = true, value_parser = position)]
    location: Option<(f64, f64)>,
    /// Send a contact card for this number
    #[arg(long, value_name = "NUMBER", requires = "name")]
    contact: Option<String>,
    /// The name shown for the file, place or card
    #[arg(long, requires = "attached")]
    name: Option<String>,
    /// Quote this message
    #[arg(long, value_name = "MESSAGE")]
    reply_to: Option<String>,
    /// Mention this person; may be repeated
    #[arg(long, value_name = "PERSON")]
    mention: Vec<String>,
    #[command(flatten)]
    care: Care,
}

#[derive(clap::Args)]
pub struct Care {
    /// Run the guards and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Make the command safe to repeat: one key sends once
    #[arg(long)]
    key: Option<String>,
    /// Confirm that this chat may have no earlier message
    #[arg(long)]
    first_contact: bool,
    /// Confirm that they may get the same content again
    #[arg(long)]
    again: bool,
}

fn position(text: &str) -> std::result::Result<(f64, f64), &'static str> {
    let degrees = |text: &str| text.trim().parse().ok();
    let pair = text.split_once(',').and_then(|(north, east)| degrees(north).zip(degrees(east)));
    pair.ok_or("give degrees north and east, as in 38.8893,-77.0502")
}

impl Send {
    fn into_request(self) -> Result<(SendRequest, Care)> {
        let name = self.name.unwrap_or_default();
        let content = if let Some(path) = self.file {
            let form = match (self.document, self.voice) {
                (true, _) => Form::Document,
                (_, true) => Form::Voice,
                _ => Form::Unspecified,
            };
            Some(Content::File(OutgoingFile {
                path: super::for_service(&path)?,
                name,
                form: form.into(),
            }))
        } else if let Some((latitude, longitude)) = self.location {
            let address = String::new();
            Some(Content::Location(OutgoingLocation { latitude, longitude, name, address }))
        } else {
            self.contact.map(|number| Content::Contact(OutgoingContact { name, number }))
        };
        let request = SendRequest {
            to: self.to,
            text: self.text.unwrap_or_default(),
            content,
            reply_to: self.reply_to.unwrap_or_default(),
            mentions: self.mention,
            ..Default::default()
        };
        Ok((request, self.care))
    }
}

impl Command {
    pub async fn run(self, context: &Context) -> Result {
        let of = |content| SendRequest { content: Some(content), ..Default::default() };
        let (request, care) = match self {
            Self::Send(send) => send.into_request()?,
            Self::React { message, emoji, care } => {
                let emoji = emoji.unwrap_or_default();
                (of(Content::Reaction(OutgoingReaction { message, emoji })), care)
            }
            Self::Edit { message, text, care } => {
                (SendRequest { text, ..of(Content::Edit(message)) }, care)
            }
            Self::Revoke { message, care } => (of(Content::Revoke(message)), care),
            Self::Forward { message, to, care } => {
                (SendRequest { to, ..of(Content::Forward(message)) }, care)
            }
            Self::Poll { to, question, options, multiple, care } => {
                let poll = OutgoingPoll { question, options, multiple };
                (SendRequest { to, ..of(Content::Poll(poll)) }, care)
            }
            Self::Vote { message, options, care } => {
                (of(Content::Vote(OutgoingVote { poll: message, options })), care)
            }
            Self::Outcome { id, key } => {
                let (id, key) = (id.unwrap_or_default(), key.unwrap_or_default());
                let reply = context.sending().await?.get_send(GetSendRequest { id, key }).await?;
                return report(context, reply);
            }
            Self::Draft { to, text } => {
                let reply = context.sending().await?.draft(DraftRequest { to, text }).await?;
                return context.show(reply, |draft, page| _ = page.line([plain(&draft.url)]));
            }
        };
        let Care { dry_run, key, first_contact, again } = care;
        let key = key.unwrap_or_default();
        let request = SendRequest { dry_run, key, first_contact, again, ..request };
        let mut sending = context.sending().await?;
        let progress = context.progress("Sending");
        let reply = sending.send(request).await.map_err(Failure::of_send)?;
        drop(progress);
        report(context, reply)
    }
}

/// Prints how a send ended and exits accordingly, even if nobody reads the output.
pub(super) fn report(context: &Context, response: Response<SendReply>) -> Result {
    let reply = context.open(response);
    let printed = context.print(&reply, views::send::outcome);
    views::send::exit(&reply).quietly().and(printed)
}
