//! Asks the owner about a send in the client's own dialog.
//!
//! Up to revision 2025-11-25 the server asks and waits. From 2026-07-28 it returns the question, and
//! the client repeats the call with the answer. Either way the service holds the send itself, and
//! the client holds only a random id that works once.

use std::time::Duration;

use rmcp::model::{
    BooleanSchema, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationSchema, InputRequest, InputRequiredResult, InputResponses,
    PrimitiveSchemaDefinition,
};
use waxwing_api::sending_client::SendingClient;
use waxwing_api::{AnswerDialogRequest, SendReply};

use super::{Call, Outcome, reply, send};
use crate::clean::{Cleaner, spell_out_hidden};
use crate::transcript::handle;

const QUESTION: &str = "approve";
const PATIENCE: Duration = Duration::from_secs(10 * 60);

pub struct Answer {
    dialog_id: String,
    /// `None` if the dialog was closed with no decision.
    approve: Option<bool>,
}

impl Answer {
    /// The answer in a repeated call.
    pub fn of(state: Option<String>, responses: Option<InputResponses>) -> Option<Self> {
        let result = responses
            .and_then(|mut responses| serde_json::from_value(responses.remove(QUESTION)?).ok());
        Some(Self { dialog_id: state?, approve: result.and_then(decision) })
    }
}

fn decision(result: ElicitResult) -> Option<bool> {
    match result.action {
        // A client may accept a form that nobody has filled in, which decides nothing.
        ElicitationAction::Accept => result.content?.get(QUESTION)?.as_bool(),
        ElicitationAction::Decline => Some(false),
        _ => None,
    }
}

pub fn can_ask(call: &Call) -> bool {
    let elicitation =
        call.context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
    elicitation.is_some_and(|elicitation| elicitation.supports_form())
}

pub async fn ask_owner(call: &Call<'_>, pending: &SendReply) -> Outcome {
    let dialog_id = pending.dialog_id.clone();
    // Some clients accept a form with no fields by themselves.
    let field = PrimitiveSchemaDefinition::Boolean(BooleanSchema::new().title("Send it"));
    let schema = ElicitationSchema::new([(QUESTION.to_owned(), field)].into())
        .with_required(vec![QUESTION.to_owned()]);
    let form = ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: question(pending),
        requested_schema: schema,
    };
    if call.context.protocol_version().is_some_and(|version| !version.has_initialize()) {
        let requests = [(QUESTION.to_owned(), InputRequest::Elicitation(ElicitRequest::new(form)))];
        return Ok(InputRequiredResult::new(Some(requests.into()), Some(dialog_id)).into());
    }
    match call
        .context
        .peer
        .create_elicitation_with_timeout(form, Some(PATIENCE))
        .await
        .ok()
        .and_then(decision)
    {
        None => send::report(pending),
        approve => settle(call, &Answer { dialog_id, approve }).await,
    }
}

pub async fn settle(call: &Call<'_>, answer: &Answer) -> Outcome {
    let Some(approve) = answer.approve else {
        return reply("pending: the dialog was closed. Do not send it again; the owner can decide with `waxwing approve`.".to_owned());
    };
    // The id works once, so this call is not repeated if the connection breaks.
    let mut service = SendingClient::new(call.server.backend.connection(&call.caller, true).await?);
    send::report(
        service
            .answer_dialog(AnswerDialogRequest { dialog_id: answer.dialog_id.clone(), approve })
            .await?
            .get_ref(),
    )
}

/// The text comes last and whole, with anything unseen in it spelt out.
fn question(pending: &SendReply) -> String {
    let recipient = pending.recipient.clone().unwrap_or_default();
    let name = Cleaner::default().name(&recipient.name);
    let number =
        if recipient.number.is_empty() { handle(&recipient.chat) } else { recipient.number };
    let whom = if name.is_empty() { number } else { format!("{name} ({number})") };
    // Said first, since a group's subject can imitate a person's name and number.
    let group = if recipient.chat.ends_with("@g.us") { "the group " } else { "" };
    format!("Send this on WhatsApp to {group}{whom}?\n\n{}", spell_out_hidden(&pending.preview))
}
