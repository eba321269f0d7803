//! Reads a node from a decrypted frame. Byte content shares the frame's buffer.
//!
//! Any input gives a node or an error, in time and memory bounded by the limits below.

use std::io::Read;

use bytes::Bytes;
use compact_str::{CompactString, format_compact};
use flate2::bufread::ZlibDecoder;

use crate::tokens::{self, *};
use crate::{Content, Jid, Node, Value};

/// How deeply nodes may nest. Real stanzas stay below ten.
pub const MAX_DEPTH: usize = 64;
/// The most that a compressed frame may inflate to.
pub const MAX_INFLATED: usize = 64 << 20;
/// The most nodes and attributes in one stanza; each takes far more memory than wire.
pub const MAX_ITEMS: usize = 2_000_000;

#[derive(Clone, Debug, thiserror::Error, PartialEq, Eq)]
pub enum DecodeError {
    #[error("the stanza ends too early")]
    Truncated,
    #[error("bytes follow the end of the stanza")]
    Trailing,
    #[error("the byte {0} is out of place in the stanza")]
    Unexpected(u8),
    #[error("the stanza nests more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("the stanza has more than {MAX_ITEMS} parts or inflates past {MAX_INFLATED} bytes")]
    TooLarge,
    #[error("the stanza's compression is damaged")]
    Compression,
}

/// Decodes a whole frame: the flag byte and one node.
pub fn decode(frame: impl Into<Bytes>) -> Result<Node, DecodeError> {
    let frame = frame.into();
    let flags = frame.first().ok_or(DecodeError::Truncated)?;
    let body = frame.slice(1..);
    let body = if flags & COMPRESSED == 0 { body } else { inflate(&body)? };
    let mut reader = Reader { frame: &body, rest: &body, items_left: MAX_ITEMS };
    let node = reader.node(0)?;
    if reader.rest.is_empty() { Ok(node) } else { Err(DecodeError::Trailing) }
}

fn inflate(compressed: &[u8]) -> Result<Bytes, DecodeError> {
    let mut inflated = Vec::new();
    let mut decoder = ZlibDecoder::new(compressed).take(MAX_INFLATED as u64 + 1);
    decoder.read_to_end(&mut inflated).map_err(|_| DecodeError::Compression)?;
    if inflated.len() > MAX_INFLATED { Err(DecodeError::TooLarge) } else { Ok(inflated.into()) }
}

struct Reader<'a> {
    frame: &'a Bytes,
    rest: &'a [u8],
    items_left: usize,
}

impl<'a> Reader<'a> {
    fn node(&mut self, depth: usize) -> Result<Node, DecodeError> {
        if depth >= MAX_DEPTH {
            return Err(DecodeError::TooDeep);
        }
        let marker = self.byte()?;
        let size = self.list_size(marker)?;
        let attributes = size.checked_sub(1).ok_or(DecodeError::Unexpected(marker))? / 2;
        self.items_left =
            self.items_left.checked_sub(1 + attributes).ok_or(DecodeError::TooLarge)?;
        let tag = self.next_text()?;
        let mut attrs = Vec::with_capacity(attributes.min(self.rest.len()));
        for _ in 0..attributes {
            let name = self.next_text()?;
            let marker = self.byte()?;
            if marker != EMPTY {
                attrs.push((name, self.value(marker)?));
            }
        }
        let content = if size % 2 == 0 { self.content(depth)? } else { Content::None };
        Ok(Node { tag, attrs, content })
    }

    fn content(&mut self, depth: usize) -> Result<Content, DecodeError> {
        Ok(match self.byte()? {
            EMPTY => Content::None,
            marker @ (LIST_8 | LIST_16) => {
                let children = (0..self.list_size(marker)?).map(|_| self.node(depth + 1));
                Content::Nodes(children.collect::<Result<_, _>>()?)
            }
            marker @ BYTES_8..=BYTES_32 => {
                Content::Bytes(self.frame.slice_ref(self.sized(marker)?))
            }
            marker => Content::Text(self.value(marker)?),
        })
    }

    /// An address that makes no sense is kept as text, so that its stanza can still be answered.
    fn value(&mut self, marker: u8) -> Result<Value, DecodeError> {
        let (user, device, domain) = match marker {
            JID_PAIR => (self.next_text()?, 0, self.next_text()?),
            MESSENGER_JID => (self.next_text()?, self.number(2)? as u16, self.next_text()?),
            INTEROP_JID => {
                let (user, device) = (self.next_text()?, self.number(2)? as u16);
                (format_compact!("{}-{user}", self.number(2)?), device, self.next_text()?)
            }
            DEVICE_JID => {
                let (code, device, user) = (self.byte()?, self.byte()?.into(), self.next_text()?);
                let known = DEVICE_DOMAINS.iter().find(|(known, _)| *known == code);
                match known.map(|(_, server)| Jid::of_device(&user, device, *server)) {
                    Some(Ok(jid)) => return Ok(Value::Jid(jid)),
                    _ => (user, device, format_compact!("domain{code}")),
                }
            }
            _ => return self.text(marker).map(Value::Text),
        };
        Ok(match Jid::from_parts(&user, device, &domain) {
            Ok(jid) => Value::Jid(jid),
            Err(_) => Value::Text(format_compact!("{user}@{domain}")),
        })
    }

    fn next_text(&mut self) -> Result<CompactString, DecodeError> {
        let marker = self.byte()?;
        self.text(marker)
    }

    fn text(&mut self, marker: u8) -> Result<CompactString, DecodeError> {
        let token = match marker {
            EMPTY..FIRST_PAGE => tokens::single(marker),
            FIRST_PAGE..=LAST_PAGE => tokens::double(marker, self.byte()?),
            HEX => return self.packed(HEX_DIGITS),
            NIBBLES => return self.packed(NIBBLE_DIGITS),
            // Other people choose push names and subjects, and must not be able to block a stanza.
            BYTES_8..=BYTES_32 => return Ok(CompactString::from_utf8_lossy(self.sized(marker)?)),
            _ => None,
        };
        token.map(CompactString::const_new).ok_or(DecodeError::Unexpected(marker))
    }

    fn packed(&mut self, alphabet: &[u8]) -> Result<CompactString, DecodeError> {
        let header = self.byte()?;
        let bytes = self.take(usize::from(header & 0x7f))?;
        let length = (bytes.len() * 2).saturating_sub(usize::from(header >> 7));
        let mut digits = [0; 256];
        let digits = &mut digits[..length];
        for (at, digit) in digits.iter_mut().enumerate() {
            let nibble = if at % 2 == 0 { bytes[at / 2] >> 4 } else { bytes[at / 2] & 15 };
            *digit = *alphabet.get(usize::from(nibble)).ok_or(DecodeError::Unexpected(nibble))?;
        }
        CompactString::from_utf8(digits).map_err(|_| DecodeError::Unexpected(header))
    }

    fn list_size(&mut self, marker: u8) -> Result<usize, DecodeError> {
        match marker {
            LIST_8 => self.number(1),
            LIST_16 => self.number(2),
            _ => Err(DecodeError::Unexpected(marker)),
        }
    }

    fn sized(&mut self, marker: u8) -> Result<&'a [u8], DecodeError> {
        let length = match marker {
            BYTES_8 => self.number(1)?,
            BYTES_20 => self.number(3)? & 0xf_ffff,
            _ => self.number(4)?,
        };
        self.take(length)
    }

    fn number(&mut self, width: usize) -> Result<usize, DecodeError> {
        Ok(self.take(width)?.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    fn byte(&mut self) -> Result<u8, DecodeError> {
        self.rest.split_off_first().copied().ok_or(DecodeError::Truncated)
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8], DecodeError> {
        self.rest.split_off(..length).ok_or(DecodeError::Truncated)
    }
}
