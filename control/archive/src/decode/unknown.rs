//! Finds the context inside a kind of message that we cannot read.
//!
//! Its kept bytes must not hold a copy of a quoted message, which no revoke would reach.

use prost::Message as _;
use prost::encoding::{
    DecodeContext, WireType, decode_key, decode_varint, encode_key, encode_varint, skip_field,
};
use waxwing_whatsapp as wa;

const DEEPEST: usize = 24;
/// The fields of `ContextInfo`.
const QUOTED_ID: u32 = 1;
const QUOTED_AUTHOR: u32 = 2;
const QUOTED_MESSAGE: u32 = 3;
/// Where most kinds have their `ContextInfo`.
const USUAL_PLACE: u32 = 17;

/// `message` without the messages that it quotes, and the first context that was found in it.
pub(crate) fn take_context(message: &[u8]) -> (Vec<u8>, Option<wa::ContextInfo>) {
    let mut context = None;
    let stripped = strip(message, 0, 0, &mut context).unwrap_or_else(|| message.to_vec());
    let is_cheap = |bytes: &&[u8]| !waxwing_store::is_too_intricate(bytes);
    (stripped, context.filter(is_cheap).and_then(|bytes| wa::ContextInfo::decode(bytes).ok()))
}

struct Field<'a> {
    number: u32,
    /// With its key.
    whole: &'a [u8],
    /// If it has a length.
    content: Option<&'a [u8]>,
}

/// Stops where a decoder would.
fn fields(mut rest: &[u8]) -> impl Iterator<Item = Field<'_>> {
    std::iter::from_fn(move || {
        let start = rest;
        let (number, kind) = decode_key(&mut rest).ok()?;
        let content = if kind == WireType::LengthDelimited {
            let length = decode_varint(&mut rest).ok()?.try_into().ok()?;
            Some(rest.split_off(..length)?)
        } else {
            skip_field(kind, number, &mut rest, DecodeContext::default()).ok()?;
            None
        };
        Some(Field { number, whole: &start[..start.len() - rest.len()], content })
    })
}

fn is_reply(bytes: &[u8]) -> bool {
    let text = |number| str::from_utf8(fields(bytes).find(|it| it.number == number)?.content?).ok();
    text(QUOTED_ID).is_some() && text(QUOTED_AUTHOR).and_then(super::address).is_some()
}

/// `None` if there is no quote in it. `place` is the number of the field that holds `bytes`.
fn strip<'a>(
    bytes: &'a [u8],
    place: u32,
    depth: usize,
    context: &mut Option<&'a [u8]>,
) -> Option<Vec<u8>> {
    let is_reply = depth >= 2 && is_reply(bytes);
    if is_reply || depth >= 2 && place == USUAL_PLACE {
        context.get_or_insert(bytes);
    }
    let (mut stripped, mut read): (Option<Vec<u8>>, _) = (None, 0);
    for Field { number, whole, content } in fields(bytes) {
        let replacement = match content {
            Some(_) if is_reply && number == QUOTED_MESSAGE => Some(Vec::new()),
            Some(content) if depth < DEEPEST => {
                strip(content, number, depth + 1, context).map(|inner| field(number, &inner))
            }
            _ => None,
        };
        match (replacement, &mut stripped) {
            (Some(new), _) => stripped.get_or_insert_with(|| bytes[..read].to_vec()).extend(new),
            (None, Some(stripped)) => stripped.extend(whole),
            (None, None) => {}
        }
        read += whole.len();
    }
    stripped.map(|stripped| [&stripped, &bytes[read..]].concat())
}

fn field(number: u32, content: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_key(number, WireType::LengthDelimited, &mut bytes);
    encode_varint(content.len() as u64, &mut bytes);
    bytes.extend(content);
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_quoted_message_goes_and_the_rest_stays_a_protobuf() {
        let reply = wa::ContextInfo {
            stanza_id: Some("A".into()),
            participant: Some("12025550101@s.whatsapp.net".into()),
            ..Default::default()
        };
        let quoted = wa::Message { conversation: Some("zugzwang".into()), ..Default::default() };
        let whole = wa::ContextInfo { quoted_message: Some(quoted.into()), ..reply.clone() };
        let message = |context: &wa::ContextInfo| {
            let kind = [field(1, b"own words"), field(5, &context.encode_to_vec()), vec![0x30, 7]];
            [field(900, &kind.concat()), vec![0xff]].concat()
        };
        assert!(take_context(&message(&whole)) == (message(&reply), Some(whole)));
        assert!(take_context(b"no protobuf") == (b"no protobuf".to_vec(), None));
    }
}
