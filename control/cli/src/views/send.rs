//! What became of a send, and the state of the guards.

use waxwing_api::{Quota, Recipient, Refusal, SendReply, SendState, SendingState};

use crate::Exit;
use crate::terminal::{Page, Span, bad, dim, good, name, plain, warn, words};

pub fn exit(reply: &SendReply) -> Exit {
    match reply.state() {
        SendState::Refused => Exit::Refused,
        SendState::Pending => Exit::Pending,
        SendState::Uncertain => Exit::Uncertain,
        SendState::Failed | SendState::Unspecified => Exit::Failed,
        SendState::Sent | SendState::Delivered | SendState::Read | SendState::WouldSend => {
            Exit::Done
        }
    }
}

pub fn recipient(recipient: Option<&Recipient>) -> String {
    let Some(Recipient { chat, name, number }) = recipient else { return String::new() };
    let address = if number.is_empty() { chat } else { number };
    if name.is_empty() { address.clone() } else { format!("{name} ({address})") }
}

pub fn outcome(reply: &SendReply, page: &mut Page) {
    if let Some(refused) = &reply.refusal {
        return refusal(refused, page);
    }
    let state = words::variant(reply.state().as_str_name(), "SEND_STATE");
    let state = match exit(reply) {
        Exit::Done => good(state),
        Exit::Pending | Exit::Uncertain => warn(state),
        _ => bad(state),
    };
    let id = dim(if reply.message.is_empty() {
        "".into()
    } else {
        format!("  {}", super::message_id(page, &reply.message))
    });
    page.line([state, plain(": to "), name(recipient(reply.recipient.as_ref())), id]);
    if !reply.preview.is_empty() {
        page.quote(&reply.preview);
    }
    if exit(reply) != Exit::Done || reply.repeated || reply.needs_approval {
        page.say(&reply.detail);
    }
}

pub fn refusal(refusal: &Refusal, page: &mut Page) {
    let guard = words::variant(refusal.guard().as_str_name(), "GUARD");
    page.hanging(
        &[bad("refused"), dim(format!(" ({guard}): "))],
        plain(""),
        plain,
        &refusal.reason,
    );
}

fn quota(quota: Option<Quota>) -> Span {
    let Some(Quota { used, limit, frees_at }) = quota else { return plain("") };
    match frees_at {
        Some(_) => warn(format!("{used} of {limit}; the next {}", words::relative(frees_at))),
        None => plain(format!("{used} of {limit}")),
    }
}

pub fn guards(state: &SendingState, page: &mut Page) {
    let switch = match (state.enabled, state.paused) {
        (false, _) => warn("off; `waxwing sending on` turns it on"),
        (true, true) => warn("paused; delete the PAUSED file to resume"),
        (true, false) if state.by_command => good("on, through send.command"),
        (true, false) => good("on"),
    };
    let hours = match (state.hours.as_str(), state.outside_hours) {
        ("", _) => plain("any"),
        (hours, true) => warn(format!("{hours}; closed now")),
        (hours, false) => plain(hours),
    };
    let restriction = state.restriction.as_ref().map(|restriction| {
        let until = words::time(restriction.until);
        format!("{} ({}), until {until}", restriction.reason, restriction.code)
    });
    let waiting = (state.pending > 0).then(|| format!("{}; see `waxwing approve`", state.pending));
    let gap = state.min_gap.map_or(0, |gap| gap.seconds.unsigned_abs());
    page.fields([
        ("Sending", switch),
        ("Last minute", quota(state.minute)),
        ("Last 24 hours", quota(state.day)),
        ("First contacts", quota(state.first_contacts)),
        ("Reactions", quota(state.reactions)),
        ("Hours", hours),
        ("Least gap", plain(words::duration(gap))),
        ("Restricted", bad(restriction.unwrap_or_default())),
        ("Awaiting approval", warn(waiting.unwrap_or_default())),
        ("Never to", plain(state.barred.join(", "))),
        ("Problem", bad(&state.problem)),
    ]);
}
