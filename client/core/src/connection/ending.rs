//! Why a connection ended, and so what to do next.

use waxwing_net::NetError;
use waxwing_store::{StoreError, UnixTime};
use waxwing_wire::Node;

use crate::{Halt, Interruption, stanza::number};

#[derive(Debug, PartialEq)]
pub enum Ending {
    /// The server wants a new connection, as it does after pairing.
    Restart,
    /// The server refuses our version.
    Outdated,
    Interrupted(Interruption),
    Halted(Halt),
}

impl Ending {
    /// `None` for a stanza that does not end the connection.
    pub fn of(stanza: &Node, now: UnixTime) -> Option<Self> {
        match stanza.tag.as_str() {
            "stream:error" => Some(stream_error(stanza)),
            "failure" => Some(failure(stanza, now)),
            "xmlstreamend" => Some(Interruption::Closed.into()),
            _ => None,
        }
    }
}

fn stream_error(stanza: &Node) -> Ending {
    let conflict = stanza.child("conflict").and_then(|conflict| conflict.attr("type"));
    // The conflict is read first: "replaced" has been seen with code 401.
    match (conflict, number::<u16>(stanza, "code")) {
        (Some("replaced"), _) => Halt::Replaced.into(),
        (Some("device_removed"), code) => Halt::LoggedOut { code: code.unwrap_or(401) }.into(),
        (_, Some(515)) => Ending::Restart,
        (_, Some(code @ (401 | 516))) => Halt::LoggedOut { code }.into(),
        (_, Some(405)) => Ending::Outdated,
        (_, Some(409)) => Halt::Replaced.into(),
        (_, Some(429)) => Interruption::RateLimited.into(),
        (_, Some(code @ 500..600)) => Interruption::Server(code).into(),
        (_, code) => {
            let cause = if stanza.child("ack").is_some() {
                "it missed an acknowledgement".to_owned()
            } else if stanza.child("xml-not-well-formed").is_some() {
                "it could not read something that waxwing sent".to_owned()
            } else {
                code.map_or_else(|| "it gave no reason".to_owned(), |code| format!("error {code}"))
            };
            Interruption::Protocol(cause).into()
        }
    }
}

fn failure(stanza: &Node, now: UnixTime) -> Ending {
    let banned = |reason: &str, until| {
        let said = ["message", "logout_message_header", "logout_message_subtext", "url"]
            .map(|name| stanza.attr(name));
        let parts: Vec<_> = [reason].into_iter().chain(said.into_iter().flatten()).collect();
        let reason = parts.join("; ").chars().filter(|c| !c.is_control()).take(500).collect();
        Halt::Banned { reason, until }.into()
    };
    match number::<u16>(stanza, "reason").unwrap_or_default() {
        401 => Halt::LoggedOut { code: 401 }.into(),
        402 => {
            let seconds = number::<u32>(stanza, "expire").filter(|seconds| *seconds > 0);
            banned(
                ban_reason(number(stanza, "code")),
                seconds.map(|seconds| now + i64::from(seconds)),
            )
        }
        403 => banned("the account is locked (error 403)", None),
        406 => banned("the account is blocked (error 406)", None),
        405 | 409 => Ending::Outdated,
        429 => Interruption::RateLimited.into(),
        code @ (500 | 503) => Interruption::Server(code).into(),
        code => Halt::Refused { code }.into(),
    }
}

fn ban_reason(code: Option<u16>) -> &'static str {
    match code {
        Some(101) => "too many messages to people who have not saved this number",
        Some(102) => "too many people blocked this number",
        Some(103) => "too many groups made with people who have not saved this number",
        Some(104) => "the same message went to too many people",
        Some(106) => "too many messages to a broadcast list",
        _ => "a temporary ban with no stated reason",
    }
}

impl From<Interruption> for Ending {
    fn from(cause: Interruption) -> Self {
        Self::Interrupted(cause)
    }
}

impl From<Halt> for Ending {
    fn from(cause: Halt) -> Self {
        Self::Halted(cause)
    }
}

impl From<StoreError> for Ending {
    fn from(error: StoreError) -> Self {
        Interruption::Storage(error.0).into()
    }
}

impl From<NetError> for Ending {
    fn from(error: NetError) -> Self {
        Interruption::Network(error.to_string()).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stream(code: u16) -> Node {
        Node::new("stream:error").with("code", code)
    }

    fn refused(reason: u16) -> Node {
        Node::new("failure").with("reason", reason)
    }

    #[test]
    fn only_a_removal_costs_the_keys() {
        let costs_keys = |stanza: Node| {
            matches!(Ending::of(&stanza, 0), Some(Ending::Halted(Halt::LoggedOut { .. })))
        };
        assert_eq!(
            (0..1000).filter(|code| costs_keys(stream(*code))).collect::<Vec<_>>(),
            [401, 516]
        );
        assert_eq!((0..1000).filter(|code| costs_keys(refused(*code))).collect::<Vec<_>>(), [401]);
    }

    #[test]
    fn a_conflict_outranks_the_code() {
        let replaced = stream(401).with_child(Node::new("conflict").with("type", "replaced"));
        assert_eq!(Ending::of(&replaced, 0), Some(Halt::Replaced.into()));
    }

    #[test]
    fn each_code_gets_its_reaction() {
        let cases = [
            (stream(515), Ending::Restart),
            (stream(409), Halt::Replaced.into()),
            (stream(429), Interruption::RateLimited.into()),
            (stream(503), Interruption::Server(503).into()),
            (stream(405), Ending::Outdated),
            (refused(405), Ending::Outdated),
            (refused(500), Interruption::Server(500).into()),
            (refused(418), Halt::Refused { code: 418 }.into()),
        ];
        for (stanza, ending) in cases {
            assert_eq!(Ending::of(&stanza, 0), Some(ending), "{stanza}");
        }
    }

    #[test]
    fn a_ban_names_its_reason_and_its_end() {
        let ban =
            refused(402).with("code", 102).with("expire", 600).with("message", "see\x1b[2J help");
        let reason = "too many people blocked this number; see[2J help".to_owned();
        assert_eq!(Ending::of(&ban, 1000), Some(Halt::Banned { reason, until: Some(1600) }.into()));
    }
}
