//! Writes a node as the plaintext of a frame.

use crate::tokens::{self, *};
use crate::{Content, Jid, Node, Server, Value};

/// Which of the equivalent wire forms to write. Clients use [`Spelling::Shortest`]; the others
/// exist because a server may use them, and so a simulator must.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    Shortest,
    /// The widest lengths, and the device form for a phone's address as well.
    Wide,
    /// No tokens, packing or address forms in values.
    Literal,
}

#[derive(Clone, Debug, thiserror::Error, PartialEq, Eq)]
#[error("a stanza cannot hold a list of more than 65,535 items")]
pub struct EncodeError;

/// The flag byte and the node, uncompressed.
pub fn encode(node: &Node) -> Result<Vec<u8>, EncodeError> {
    encode_as(node, Spelling::Shortest)
}

pub fn encode_as(node: &Node, spelling: Spelling) -> Result<Vec<u8>, EncodeError> {
    let mut writer = Writer { out: Vec::with_capacity(128), spelling };
    writer.out.push(0);
    writer.node(node)?;
    Ok(writer.out)
}

struct Writer {
    out: Vec<u8>,
    spelling: Spelling,
}

impl Writer {
    fn node(&mut self, node: &Node) -> Result<(), EncodeError> {
        let has_content = !matches!(node.content, Content::None);
        self.list_size(1 + 2 * node.attrs.len() + usize::from(has_content))?;
        self.text(&node.tag);
        for (name, value) in &node.attrs {
            self.text(name);
            self.value(value);
        }
        match &node.content {
            Content::None => {}
            Content::Bytes(bytes) => self.bytes(bytes),
            Content::Text(value) => self.value(value),
            Content::Nodes(children) => {
                self.list_size(children.len())?;
                children.iter().try_for_each(|child| self.node(child))?;
            }
        }
        Ok(())
    }

    fn list_size(&mut self, size: usize) -> Result<(), EncodeError> {
        match u16::try_from(size).map_err(|_| EncodeError)?.to_be_bytes() {
            [0, 0] => self.out.push(EMPTY),
            [0, low] if self.spelling != Spelling::Wide => self.out.extend([LIST_8, low]),
            [high, low] => self.out.extend([LIST_16, high, low]),
        }
        Ok(())
    }

    fn value(&mut self, value: &Value) {
        match value {
            _ if self.spelling == Spelling::Literal => self.bytes(value.as_str().as_bytes()),
            Value::Text(text) => self.text(text),
            Value::Jid(jid) => self.jid(jid),
        }
    }

    fn jid(&mut self, jid: &Jid) {
        let code = DEVICE_DOMAINS.iter().find(|(_, server)| *server == jid.server());
        let needs_device_form = jid.device() > 0
            || matches!(jid.server(), Server::Hosted | Server::HostedLid)
            || (self.spelling == Spelling::Wide && !jid.user().is_empty());
        match (code, u8::try_from(jid.device())) {
            (Some((code, _)), Ok(device)) if needs_device_form => {
                self.out.extend([DEVICE_JID, *code, device]);
                self.text(jid.user());
            }
            (_, Ok(0)) => {
                self.out.push(JID_PAIR);
                match jid.user() {
                    "" => self.out.push(EMPTY),
                    user => self.text(user),
                }
                self.text(jid.domain());
            }
            _ => self.bytes(jid.as_str().as_bytes()),
        }
    }

    fn text(&mut self, text: &str) {
        if !(tokens::write(text, &mut self.out)
            || self.packed(NIBBLES, &const { nibbles(NIBBLE_DIGITS) }, text.as_bytes())
            || self.packed(HEX, &const { nibbles(HEX_DIGITS) }, text.as_bytes()))
        {
            self.bytes(text.as_bytes());
        }
    }

    fn packed(&mut self, marker: u8, nibbles: &Nibbles, text: &[u8]) -> bool {
        let nibble = |byte: &u8| nibbles[usize::from(*byte)];
        if !(1..=127).contains(&text.len()) || !text.iter().all(|byte| nibble(byte).is_some()) {
            return false;
        }
        let padded = |byte: Option<&u8>| byte.and_then(nibble).unwrap_or(15);
        let odd = (text.len() % 2) as u8;
        self.out.extend([marker, odd << 7 | text.len().div_ceil(2) as u8]);
        self.out.extend(text.chunks(2).map(|pair| padded(pair.first()) << 4 | padded(pair.get(1))));
        true
    }

    /// Anything too long for four bytes is also too long for a frame, which refuses it.
    fn bytes(&mut self, bytes: &[u8]) {
        let is_wide = self.spelling == Spelling::Wide;
        match (bytes.len() as u32).to_be_bytes() {
            [0, 0, 0, d] if !is_wide => self.out.extend([BYTES_8, d]),
            [0, b @ 0..16, c, d] if !is_wide => self.out.extend([BYTES_20, b, c, d]),
            [a, b, c, d] => self.out.extend([BYTES_32, a, b, c, d]),
        }
        self.out.extend_from_slice(bytes);
    }
}

/// Each byte's place in an alphabet.
type Nibbles = [Option<u8>; 256];

const fn nibbles(alphabet: &[u8]) -> Nibbles {
    let (mut nibbles, mut place) = ([None; 256], 0);
    while place < alphabet.len() {
        nibbles[alphabet[place] as usize] = Some(place as u8);
        place += 1;
    }
    nibbles
}
