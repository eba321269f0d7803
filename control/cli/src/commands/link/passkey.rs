//! The owner's part in the passkey step: pasting the assertion, and comparing a code.

use std::io::Write;

use tonic::Code;
use waxwing_api::answer_link_request::Answer;
use waxwing_api::{AnswerLinkRequest, Identity, PasskeyRequest};

use crate::terminal::paste::Keyboard;
use crate::terminal::{Page, bold, note, plain};
use crate::{Context, Result};

#[derive(Clone, Copy)]
enum Awaited {
    Assertion,
    Comparison,
    Nothing,
}

/// Holds the keyboard from the request for the passkey until it is dropped.
pub struct PasskeyDialog {
    account: Context,
    keyboard: Keyboard,
    awaited: Awaited,
}

impl PasskeyDialog {
    pub fn open(context: &Context, request: &PasskeyRequest) -> Result<Self> {
        let account = Some(request.account.clone());
        let account = context.as_identity(Identity { account, ..context.identity.clone() });
        Ok(Self { account, keyboard: Keyboard::take()?, awaited: Awaited::Assertion })
    }

    pub fn await_assertion(&mut self) {
        self.awaited = Awaited::Assertion;
    }

    pub fn await_comparison(&mut self) {
        self.keyboard.discard_typed();
        self.awaited = Awaited::Comparison;
    }

    /// The owner's next answer. The call can be cancelled without loss.
    pub async fn read(&mut self) -> Result<Answer> {
        match self.awaited {
            Awaited::Assertion => self.keyboard.json().await.map(Answer::PasskeyAssertion),
            Awaited::Comparison => self.keyboard.yes_or_no().await.map(Answer::CodesMatch),
            Awaited::Nothing => Err(self.keyboard.interrupted().await),
        }
    }

    pub async fn send(&mut self, answer: Answer) -> Result {
        let request = AnswerLinkRequest { answer: Some(answer) };
        match self.account.accounts().await?.answer_link(request).await {
            Err(status) if status.code() == Code::InvalidArgument => {
                self.keyboard.discard_typed();
                note(format!(
                    "Not taken: {}. Copy the text in the browser's box, and paste it here.",
                    status.message()
                ));
            }
            Ok(_) => {
                self.awaited = Awaited::Nothing;
                note("Sent. Waiting for the phone.");
            }
            // The link has ended, and its stream will say why.
            Err(status) if matches!(status.code(), Code::FailedPrecondition | Code::NotFound) => {
                self.awaited = Awaited::Nothing
            }
            Err(status) => return Err(status.into()),
        }
        Ok(())
    }
}

pub fn explain(request: &PasskeyRequest) -> Result {
    let mut page = Page::new();
    page.line([bold("WhatsApp asks for your passkey.")]);
    page.say("Only a browser can use it. Leave the phone as it is, and on any computer:");
    page.say("  1. Open https://web.whatsapp.com in Chrome, Edge, Firefox or Safari.");
    page.say("  2. Open its console: F12 or Cmd-Option-J, then Console.");
    page.say("  3. Paste the long line below there (type \"allow pasting\" first if asked), and press Enter.");
    page.say("  4. Click the button that appears, and use your passkey.");
    page.say("  5. Copy the text in the box, and paste it here. It will not show.");
    page.blank().print()?;
    // Past the page, whose line breaks would be copied with it.
    writeln!(std::io::stdout(), "{}\n", request.script)?;
    Ok(())
}

pub fn ask_to_compare(code: &str) -> Result {
    let question = [plain("Does the phone show the code "), bold(code), plain("? Press y or n.")];
    Page::new().line(question).print()
}
