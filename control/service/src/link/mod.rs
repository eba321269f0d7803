//! Takes an account through linking and its first history, telling the caller each step.

use std::time::Duration;

use tokio::time::timeout;
use tonic::Status;
use waxwing_api::{
    DEMO_ACCOUNT, GetStatsRequest, HistoryProgress, LinkRequest, LinkStep, link_step::Step,
};
use waxwing_core::{Halt, LinkError};
use waxwing_net::Endpoint;
use waxwing_text::phone::PhoneError;

use crate::{
    call::{Call, Target},
    rpc::Replies,
    status,
};

/// A phone that sends no history for this long is left to do so in the background.
const HISTORY_PATIENCE: Duration = Duration::from_secs(30);

pub fn check(
    request: &LinkRequest,
    account: Option<&str>,
) -> Result<waxwing_core::LinkRequest, Status> {
    let endpoint = match (request.endpoint.as_str(), request.root_key.as_str()) {
        ("", "") => Endpoint::default(),
        (url, root_key) => Endpoint::parse(url, root_key)
            .map_err(|error| Status::invalid_argument(error.to_string()))?,
    };
    if !endpoint.is_simulated() && !request.endpoint.is_empty() {
        return Err(Status::invalid_argument(
            "another endpoint than WhatsApp's must be a simulator, on loopback or under .test",
        ));
    }
    if !endpoint.is_loopback() && account == Some(DEMO_ACCOUNT) {
        return Err(Status::invalid_argument(
            "the account \"demo\" never dials out; link a phone without --account",
        ));
    }
    // No default country: a wrong guess would send a pairing prompt to a stranger's phone.
    let phone = Some(request.phone.trim()).filter(|phone| !phone.is_empty());
    let phone = phone.map(|phone| waxwing_text::phone::parse(phone, None)).transpose();
    let phone = phone.map_err(|error| match error {
        PhoneError::NoCountry => Status::invalid_argument(
            "that number lacks a country; start it with + and the country code",
        ),
        other => Status::invalid_argument(other.to_string()),
    })?;
    Ok(waxwing_core::LinkRequest { endpoint, phone, only_number: None })
}

pub async fn run(
    target: Target,
    request: waxwing_core::LinkRequest,
    replies: Replies<LinkStep>,
) -> Result<(), Status> {
    let call = target.call.clone();
    let paired = tokio::select! {
        paired = pair(&call, request, &replies) => paired,
        left = replies.closed() => Err(left),
    };
    // The client gives a dropped link up in its own time.
    let mut state = call.account.client.watch_state();
    let given_up = state.until(|state| state.connection != waxwing_core::Connection::Linking);
    timeout(status::LOGIN_PATIENCE, given_up).await.ok();
    target.settle(paired.is_ok()).await;
    paired?;
    replies.send(step(Step::Linked(status::of(&call.account, &call.config().zone)))).await?;
    follow_history(&call, &replies).await
}

async fn pair(
    call: &Call,
    request: waxwing_core::LinkRequest,
    replies: &Replies<LinkStep>,
) -> Result<(), Status> {
    let linked_before = call.account.client.endpoint();
    if linked_before.is_some_and(|before| before.is_simulated() != request.endpoint.is_simulated())
    {
        return Err(Status::failed_precondition(
            "a simulated and a real phone cannot share an archive; link into a new account with --account NAME",
        ));
    }
    let mut steps = call.account.client.link(request);
    while let Some(next) = steps.recv().await {
        match next.map_err(explain)? {
            waxwing_core::LinkStep::Qr { text, .. } => replies.send(step(Step::Qr(text))).await?,
            waxwing_core::LinkStep::Code { code, .. } => {
                replies.send(step(Step::PairingCode(code))).await?
            }
            waxwing_core::LinkStep::Paired => {}
            waxwing_core::LinkStep::Linked(_) => return Ok(()),
        }
    }
    Err(Status::unavailable("the account was closed while linking"))
}

async fn follow_history(call: &Call, replies: &Replies<LinkStep>) -> Result<(), Status> {
    let mut state = call.account.client.watch_state();
    loop {
        let history = state.latest().history;
        let stats = call.read(|reader| reader.get_stats(&GetStatsRequest {})).await?;
        let complete = !history.in_progress();
        let percent = if complete { 100 } else { history.percent.unwrap_or(0) };
        let progress =
            HistoryProgress { percent, messages: stats.messages, chats: stats.chats, complete };
        replies.send(step(Step::History(progress))).await?;
        if complete
            || !timeout(HISTORY_PATIENCE, state.until(|state| state.history != history))
                .await
                .is_ok_and(|seen| seen.is_some())
        {
            return Ok(());
        }
    }
}

fn step(step: Step) -> LinkStep {
    LinkStep { step: Some(step) }
}

fn explain(error: LinkError) -> Status {
    match error {
        LinkError::AlreadyLinked => Status::already_exists(format!(
            "{error}; run `waxwing unlink` first, or link another phone with --account NAME"
        )),
        LinkError::OtherNumber => {
            Status::failed_precondition(format!("{error} with --account NAME"))
        }
        LinkError::Expired => {
            Status::deadline_exceeded(format!("{error}; run `waxwing link` again"))
        }
        LinkError::Throttled => Status::resource_exhausted(error.to_string()),
        LinkError::Interrupted(_) => {
            Status::unavailable(format!("{error}; run `waxwing link` again"))
        }
        LinkError::Halted(Halt::Outdated { .. }) => {
            Status::failed_precondition(format!("{error}. {}", status::OUTDATED_REMEDY))
        }
        _ => Status::failed_precondition(error.to_string()),
    }
}
