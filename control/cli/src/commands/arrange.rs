//! Tags, marks and groups.

use tonic::Response;
use waxwing_api::change_chat_request::Change as ChatChange;
use waxwing_api::change_group_request::Change as GroupChange;
use waxwing_api::{
    ActionReply, ChangeChatRequest, ChangeGroupRequest, CreateGroupRequest, GetGroupInfoRequest,
    JoinGroupRequest, MarkReadRequest, TagChatRequest,
};

use crate::{Context, Exit, Failure, Result, views};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Tag a chat, to name it or filter by it later
    #[command(after_help = "Example:\n  waxwing tag 'Book club' books weekly")]
    Tag {
        /// An id, phone number, name or tag
        chat: String,
        /// The tags
        #[arg(required = true, value_name = "TAG")]
        tags: Vec<String>,
        /// Take these tags off instead
        #[arg(long)]
        remove: bool,
    },
    /// Mark a chat as read, archived, pinned, muted or blocked
    #[command(
        after_help = "Examples:\n  waxwing mark Mum read\n  waxwing mark 'Book club' muted --for 8h"
    )]
    Mark {
        /// An id, phone number, whole name or tag
        chat: String,
        /// What it becomes
        mark: Mark,
        /// How long `muted` lasts: 8h, 7d
        #[arg(long = "for", value_name = "DURATION", value_parser = duration)]
        duration: Option<prost_types::Duration>,
    },
    /// Look up, create, join, change or leave a group
    #[command(subcommand, after_help = "Example:\n  waxwing group add 'Book club' Mum")]
    Group(Group),
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Mark {
    Read,
    Archived,
    Unarchived,
    Pinned,
    Unpinned,
    Muted,
    Unmuted,
    Blocked,
    Unblocked,
}

#[derive(clap::Subcommand)]
pub enum Group {
    /// Ask the server for a group's current details
    Info { group: String },
    /// Create a group; each member counts as a message to them
    Create {
        name: String,
        #[arg(value_name = "PERSON")]
        members: Vec<String>,
        /// Confirm that you may never have written to some of them
        #[arg(long)]
        first_contact: bool,
    },
    /// Join a group by its invitation link
    Join { link: String },
    /// Give a group another name
    Rename { group: String, name: String },
    /// Add a person, which counts as a message to them
    Add {
        group: String,
        person: String,
        /// Confirm that you may never have written to them
        #[arg(long)]
        first_contact: bool,
    },
    /// Remove a member
    Remove { group: String, person: String },
    /// Make a member an admin
    Promote { group: String, person: String },
    /// Make an admin an ordinary member
    Demote { group: String, person: String },
    /// Leave a group
    Leave { group: String },
}

fn duration(text: &str) -> std::result::Result<prost_types::Duration, jiff::Error> {
    let day = jiff::SpanRelativeTo::days_are_24_hours();
    let seconds = text.parse::<jiff::Span>()?.to_duration(day)?.as_secs();
    Ok(prost_types::Duration { seconds, nanos: 0 })
}

impl Command {
    pub async fn run(self, context: &Context) -> Result {
        match self {
            Self::Tag { chat, tags, remove } => {
                let (add, remove) = if remove { (Vec::new(), tags) } else { (tags, Vec::new()) };
                let request = TagChatRequest { chat, add, remove };
                context.show(context.reading().await?.tag_chat(request).await?, |reply, page| {
                    let chat = reply.chat.clone().unwrap_or_default();
                    let tags =
                        if chat.tags.is_empty() { "none".into() } else { chat.tags.join(", ") };
                    page.say(format!("Tags of {}: {tags}", chat.name));
                })
            }
            Self::Mark { mark, duration: Some(_), .. } if mark != Mark::Muted => {
                Err(Failure::usage("--for goes only with `muted`"))
            }
            Self::Mark { chat, mark, duration } => {
                let mut sending = context.sending().await?;
                let change = match mark {
                    Mark::Read => {
                        return report(context, sending.mark_read(MarkReadRequest { chat }).await?);
                    }
                    Mark::Archived | Mark::Unarchived => {
                        ChatChange::Archived(mark == Mark::Archived)
                    }
                    Mark::Pinned | Mark::Unpinned => ChatChange::Pinned(mark == Mark::Pinned),
                    Mark::Muted | Mark::Unmuted => ChatChange::Muted(mark == Mark::Muted),
                    Mark::Blocked | Mark::Unblocked => ChatChange::Blocked(mark == Mark::Blocked),
                };
                let request = ChangeChatRequest { chat, change: Some(change), mute_for: duration };
                report(context, sending.change_chat(request).await?)
            }
            Self::Group(group) => group.run(context).await,
        }
    }
}

impl Group {
    async fn run(self, context: &Context) -> Result {
        let mut sending = context.sending().await?;
        let first_contact = matches!(self, Self::Add { first_contact: true, .. });
        let (group, change) = match self {
            Self::Info { group } => {
                let request = GetGroupInfoRequest { chat: group };
                let reply = context.accounts().await?.get_group_info(request).await?;
                return context.show(reply, views::chat::group);
            }
            Self::Create { name, members, first_contact } => {
                let request = CreateGroupRequest { name, members, first_contact };
                return report(context, sending.create_group(request).await?);
            }
            Self::Join { link } => {
                return report(
                    context,
                    sending.join_group(JoinGroupRequest { invite: link }).await?,
                );
            }
            Self::Rename { group, name } => (group, GroupChange::Rename(name)),
            Self::Add { group, person, .. } => (group, GroupChange::Add(person)),
            Self::Remove { group, person } => (group, GroupChange::Remove(person)),
            Self::Promote { group, person } => (group, GroupChange::Promote(person)),
            Self::Demote { group, person } => (group, GroupChange::Demote(person)),
            Self::Leave { group } => (group, GroupChange::Leave(true)),
        };
        let request = ChangeGroupRequest { group, change: Some(change), first_contact };
        report(context, sending.change_group(request).await?)
    }
}

fn report(context: &Context, response: Response<ActionReply>) -> Result {
    let reply = context.open(response);
    let printed = context.print(&reply, |reply, page| match &reply.refusal {
        Some(refusal) => views::send::refusal(refusal, page),
        None => _ = page.say(&reply.detail),
    });
    if reply.refusal.is_some() { Exit::Refused.quietly() } else { printed }
}
