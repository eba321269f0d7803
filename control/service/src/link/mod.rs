//! Takes an account through linking and its first history, telling the caller each step.

mod passkey;

use tokio::time::timeout;
use tonic::{Code, Status};
use waxwing_api::{
    AnswerLinkRequest, DEMO_ACCOUNT, GetStatsRequest, HistoryProgress, LinkRequest, LinkStep,
    PasskeyRequest, answer_link_request::Answer, link_step::Step,
};
use waxwing_core::{AnswerError, Halt, LinkAnswer, LinkError};
use waxwing_net::Endpoint;
use waxwing_text::phone::PhoneError;

use crate::{
    call::{Call, Target},
    rpc::Replies,
    status,
};

/// A phone that sends no history for this many of its timeouts is left to do so in the background.
const HISTORY_PATIENCE: u32 = 4;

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
    let note = target.settle(paired.is_ok()).await;
    paired?;
    if let Some(note) = note {
        replies.send(step(Step::Notice(note.to_owned()))).await?;
    }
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
        use waxwing_core::LinkStep::{Code, CompareCode, Linked, Notice, Paired, Passkey, Qr};
        let shown = match next.map_err(explain)? {
            Qr { text, .. } => Step::Qr(text),
            Code { code, .. } => Step::PairingCode(code),
            Notice(notice) => Step::Notice(notice.to_string()),
            Passkey { options } => Step::Passkey(PasskeyRequest {
                script: passkey::script(&options),
                options,
                account: call.account.name.clone(),
            }),
            CompareCode { code } => Step::CompareCode(code),
            Paired => continue,
            Linked(_) => return Ok(()),
        };
        replies.send(step(shown)).await?;
    }
    Err(Status::unavailable("the account was closed while linking"))
}

pub async fn answer(call: &Call, request: AnswerLinkRequest) -> Result<(), Status> {
    let answer = match request.answer {
        Some(Answer::PasskeyAssertion(pasted)) => LinkAnswer::Assertion(pasted),
        Some(Answer::CodesMatch(same)) => LinkAnswer::CodesMatch(same),
        None => return Err(Status::invalid_argument("the request holds no answer")),
    };
    call.account.client.answer_link(answer).await.map_err(|error| match error {
        AnswerError::NotAsked => Status::failed_precondition(error.to_string()),
        _ => Status::invalid_argument(error.to_string()),
    })
}

async fn follow_history(call: &Call, replies: &Replies<LinkStep>) -> Result<(), Status> {
    let mut state = call.account.client.watch_state();
    let patience = call.config().config.connection.phone_timeout() * HISTORY_PATIENCE;
    loop {
        let history = state.latest().history;
        let stats = call.read(|reader| reader.get_stats(&GetStatsRequest {})).await?;
        let complete = !history.in_progress();
        let progress = HistoryProgress {
            percent: if complete { 100 } else { history.percent.unwrap_or(0) },
            messages: stats.messages,
            chats: stats.chats,
            complete,
            summary: status::history_to_come(&history).unwrap_or_default(),
        };
        replies.send(step(Step::History(progress))).await?;
        let changed = timeout(patience, state.until(|state| state.history != history));
        if complete || !matches!(changed.await, Ok(Some(_))) {
            return Ok(());
        }
    }
}

fn step(step: Step) -> LinkStep {
    LinkStep { step: Some(step) }
}

fn explain(error: LinkError) -> Status {
    const AGAIN: &str = "; run `waxwing link` again";
    let (code, remedy) = match &error {
        LinkError::AlreadyLinked => {
            return Status::already_exists(format!(
                "{error}; run `waxwing unlink` first, or link another phone with --account NAME"
            ));
        }
        LinkError::OtherNumber => {
            return Status::failed_precondition(format!("{error} with --account NAME"));
        }
        LinkError::InProgress => return Status::failed_precondition(error.to_string()),
        LinkError::Expired | LinkError::PasskeyExpired => (Code::DeadlineExceeded, AGAIN.into()),
        LinkError::Throttled => (Code::ResourceExhausted, String::new()),
        LinkError::Interrupted(_) => (Code::Unavailable, AGAIN.into()),
        LinkError::LoginFails(_) => {
            (Code::Unavailable, ". waxwing goes on trying, and `waxwing status` follows it".into())
        }
        LinkError::PasskeyRefused(_) => (
            Code::FailedPrecondition,
            format!("{AGAIN}, and use this account's passkey on web.whatsapp.com"),
        ),
        LinkError::CodesDiffer => (Code::FailedPrecondition, AGAIN.into()),
        LinkError::Halted(Halt::Outdated { .. }) => {
            (Code::FailedPrecondition, format!(". {}", status::OUTDATED_REMEDY))
        }
        LinkError::CodeRefused(_) | LinkError::Unverified(_) | LinkError::Halted(_) => {
            (Code::FailedPrecondition, String::new())
        }
    };
    let report =
        "`waxwing doctor --report` writes a file for a bug report, with nothing private in it";
    Status::new(code, format!("{error}{remedy}. {report}"))
}
