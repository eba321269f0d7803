//! A stanza's shape, fit for a bug report: no keys, text, names, numbers or ids.

use std::fmt::Write;

use waxwing_wire::{Content, Jid, Node, Server};

/// Attributes whose values are words of the protocol.
const VOCABULARY: [&str; 15] = [
    "type",
    "xmlns",
    "class",
    "category",
    "code",
    "reason",
    "error",
    "edit",
    "mediatype",
    "addressing_mode",
    "stage",
    "count",
    "v",
    "decrypt-fail",
    "action",
];
/// Later children with the same tag as the one before are only counted.
const REPEATS_SHOWN: usize = 3;

pub fn shape(node: &Node) -> String {
    let mut out = format!("<{}", word(&node.tag));
    for (name, value) in &node.attrs {
        let value = value.as_str();
        let shown = match value.parse::<Jid>() {
            Ok(jid) if value.contains('@') && jid.server() != Server::Other => {
                format!("{}@{}", if jid.device() > 0 { "_:_" } else { "_" }, jid.domain())
            }
            _ if is_vocabulary(node, name) => word(value).to_owned(),
            _ => "_".to_owned(),
        };
        write!(out, " {}={shown}", word(name)).ok();
    }
    match &node.content {
        Content::None => return out + "/>",
        Content::Bytes(_) | Content::Text(_) => {
            write!(out, ">{} bytes", node.bytes().len()).unwrap_or_default()
        }
        Content::Nodes(children) => {
            out.push('>');
            for run in children.chunk_by(|a, b| a.tag == b.tag) {
                out.extend(run.iter().take(REPEATS_SHOWN).map(shape));
                if run.len() > REPEATS_SHOWN {
                    write!(out, "+{}", run.len() - REPEATS_SHOWN).ok();
                }
            }
        }
    }
    out + "</>"
}

fn is_vocabulary(node: &Node, attribute: &str) -> bool {
    // The code of an invitation is a secret.
    VOCABULARY.contains(&attribute) && !matches!(node.tag.as_str(), "invite" | "add_request")
}

/// Hides anything that does not look like a word of the protocol, or a short number.
fn word(text: &str) -> &str {
    let plain = text
        .bytes()
        .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b':' | b'-' | b'.'));
    if plain && text.len() <= 64 && text.bytes().filter(u8::is_ascii_digit).count() <= 4 {
        text
    } else {
        "_"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shape_keeps_the_protocol_and_drops_the_people() {
        let stanza = Node::new("message")
            .with("from", Jid::pn("12025550101").with_device(2))
            .with("notify", "ana@family.example")
            .with("type", "text")
            .with("count", "12025550101")
            .with_child(Node::new("enc").with("type", "msg").with_bytes("see you at 8"))
            .with_children(vec![Node::new("invite").with("code", "abcd"); 5]);
        assert_eq!(
            shape(&stanza),
            "<message from=_:_@s.whatsapp.net notify=_ type=text count=_><enc type=msg>12 bytes</>\
             <invite code=_/><invite code=_/><invite code=_/>+2</>"
        );
    }
}
