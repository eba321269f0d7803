//! wa.me links, which the owner opens and sends by hand. Nothing is dialled.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use waxwing_api::{DraftReply, DraftRequest};
use waxwing_policy::Caller;
use waxwing_policy::guard::Refusal;
use waxwing_policy::guard_file::SETTLING;
use waxwing_text::phone;
use waxwing_wire::Jid;

use crate::compose::check_length;
use crate::never_send::{NeverSend, barred_by};
use crate::party::Party;
use crate::{Error, Outbox, Result};

impl Outbox {
    pub async fn draft(&self, caller: &Caller, request: DraftRequest) -> Result<DraftReply> {
        self.until_files_are_saved().await;
        self.read(caller, move |view| {
            let party = view.party(&request.to)?;
            link(view.barred(&party)?, party, &request.text)
        })
        .await
    }
}

/// A draft where there is no account, and so no name to look up.
pub async fn link_to_number(
    request: &DraftRequest,
    caller: &Caller,
    never_send: &NeverSend,
    country: Option<&str>,
) -> Result<DraftReply> {
    let digits =
        phone::parse(&request.to, country).map_err(|error| Error::NotFound(error.to_string()))?;
    if never_send.is_being_saved() {
        tokio::time::sleep(SETTLING).await;
    }
    let (party, (bars, is_settled)) =
        (Party::unknown(Jid::pn(&digits)), never_send.current(country));
    link(barred_by(&bars, is_settled, caller, &party), party, &request.text)
}

fn link(barred: Option<Refusal>, party: Party, text: &str) -> Result<DraftReply> {
    check_length(text)?;
    let Some(digits) = party.shown.number.strip_prefix('+') else {
        return Err(Error::invalid("a wa.me link needs a person whose phone number is known"));
    };
    if let Some(refusal) = barred {
        return Err(Error::Invalid(refusal.reason));
    }
    let url =
        format!("https://wa.me/{digits}?text={}", utf8_percent_encode(text, NON_ALPHANUMERIC));
    Ok(DraftReply { url, recipient: Some(party.shown) })
}
