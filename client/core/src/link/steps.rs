//! What linking shows the owner, what it needs from them, and how it can fail.

use std::time::Duration;

use waxwing_net::Endpoint;

use crate::{Halt, Interruption};

pub struct LinkRequest {
    /// The account remembers it, and never dials another until it is linked again.
    pub endpoint: Endpoint,
    /// For a pairing code: the phone's number with its country code, in digits. Else QR codes.
    pub phone: Option<String>,
    /// Refuse any other number (in digits) than this. A number that was linked before is
    /// insisted on without being named here.
    pub only_number: Option<String>,
}

/// What to show while linking. [`LinkStep::Linked`] or an error is the last.
#[derive(Clone)]
pub enum LinkStep {
    /// Text to draw as a QR code, in place of any earlier one.
    Qr {
        text: String,
        valid_for: Duration,
    },
    /// A code such as `ABCD-1234`, to type on the phone.
    Code {
        code: String,
        valid_for: Duration,
    },
    Notice(LinkNotice),
    /// WebAuthn request options as JSON. Linking waits for [`LinkAnswer::Assertion`].
    Passkey {
        options: String,
    },
    /// The phone should show this code too. Linking waits for [`LinkAnswer::CodesMatch`].
    CompareCode {
        code: String,
    },
    /// The phone accepted and the keys are stored. The first login follows.
    Paired,
    Linked(crate::Account),
}

/// Something that the owner should know, and need not answer.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum LinkNotice {
    #[error("WhatsApp replaced the QR code. If the phone showed a failure, scan again.")]
    ScanAgain,
    #[error("WhatsApp withdrew that pairing code. Use this new one.")]
    NewCode,
    #[error("WhatsApp accepted the passkey. If the phone shows a code, it must be {0}.")]
    PasskeyAccepted(String),
    #[error("The phone has accepted this device, but the login failed: {0}. Trying again.")]
    LoginFailed(Interruption),
}

pub enum LinkAnswer {
    /// The credential that a browser made, as WebAuthn's JSON. Text around it is ignored.
    Assertion(String),
    CodesMatch(bool),
}

/// Why an answer was not taken. Linking goes on waiting.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum AnswerError {
    #[error("no link is waiting for that answer")]
    NotAsked,
    #[error("that is not the whole of what the browser gave")]
    NotAnAssertion,
    #[error("that was made for another attempt to link")]
    OtherChallenge,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum LinkError {
    #[error("this account is already linked")]
    AlreadyLinked,
    #[error("this account is being linked by another command")]
    InProgress,
    #[error("this archive belongs to another phone number; link this phone to a new account")]
    OtherNumber,
    #[error("the code expired before the phone used it")]
    Expired,
    #[error("WhatsApp is limiting pairing codes for this number; wait an hour, or link by QR code")]
    Throttled,
    #[error("WhatsApp gave no pairing code for this number ({0}); check it, or link by QR code")]
    CodeRefused(String),
    #[error("WhatsApp refused the passkey step (error {0}); nothing was linked")]
    PasskeyRefused(u16),
    #[error("WhatsApp stopped waiting for the passkey step; nothing was linked")]
    PasskeyExpired,
    #[error("the phone showed another code; nothing was linked")]
    CodesDiffer,
    /// The keys are stored, and the client goes on trying.
    #[error("the phone has accepted this device, but its login keeps failing: {0}")]
    LoginFails(Interruption),
    #[error("the phone's proof did not verify ({0}); nothing was linked")]
    Unverified(&'static str),
    #[error(transparent)]
    Interrupted(#[from] Interruption),
    #[error(transparent)]
    Halted(#[from] Halt),
}
