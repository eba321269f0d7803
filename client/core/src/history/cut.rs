//! Cuts a compressed `HistorySync` into pieces without ever holding all of it.
//!
//! A chat's addresses come after its messages, and the chunk's mappings after all the chats. So
//! the chunk is inflated twice: [`survey`] reads everything but the messages, and [`cut`] those.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    mem,
    path::PathBuf,
};

use bytes::Bytes;
use flate2::read::ZlibDecoder;
use prost::Message as _;
use waxwing_store::{Event, History, HistoryKind};
use waxwing_whatsapp::{Conversation, HistorySync};

use crate::fields::{self, Head};

const LARGEST_INFLATED: u64 = 4 << 30;
/// All that is not messages, which is held in memory.
const LARGEST_SURVEY: u64 = 64 << 20;
/// A larger message is skipped.
const LARGEST_MESSAGE: u64 = 16 << 20;
const MOST_CHATS: usize = 100_000;
/// A commit rewrites much of an index however few rows it adds, but live messages wait for it.
const PIECE_PARTS: u64 = 60_000;
const PIECE_BYTES: usize = 12 << 20;

// Fields of `HistorySync`, `Conversation` and `HistorySyncMsg`.
const CONVERSATIONS: u64 = 2;
const STATUSES: u64 = 3;
const MESSAGES: u64 = 2;
const INFO: u64 = 1;

#[derive(Clone)]
pub enum Source {
    Inline(Bytes),
    File(PathBuf),
}

pub struct Survey {
    pub directory: HistorySync,
    /// Each chat's details, and how many messages it has here.
    pub chats: Vec<(Conversation, u64)>,
}

#[derive(Default)]
pub struct Piece {
    pub events: Vec<Event>,
    pub messages: u64,
    /// Its messages and the chats that end in it, which count alike however a chunk is cut.
    pub parts: u64,
    bytes: usize,
}

enum Part<'a> {
    Message(&'a [u8]),
    /// With the chat's other fields.
    ChatEnd(&'a [u8]),
    Status(&'a [u8]),
}

fn too_large() -> io::Error {
    io::Error::other("the chunk is larger than the limits allow")
}

/// Shows each part to `visit`, and returns the chunk's other fields.
fn walk(source: &Source, mut visit: impl FnMut(Part<'_>) -> io::Result<()>) -> io::Result<Vec<u8>> {
    let compressed: Box<dyn Read> = match source {
        Source::Inline(bytes) => Box::new(bytes.as_ref()),
        Source::File(path) => Box::new(File::open(path)?),
    };
    let mut input =
        BufReader::with_capacity(1 << 16, ZlibDecoder::new(compressed)).take(LARGEST_INFLATED);
    let (mut directory, mut details, mut message) = (Vec::new(), Vec::new(), Vec::new());
    let mut room = LARGEST_SURVEY;
    let mut reserve = |head: &Head| {
        room.checked_sub(head.length().saturating_add(2))
            .map(|left| room = left)
            .ok_or_else(too_large)
    };
    while let Some(head) = Head::read(&mut input)? {
        if head.number() == CONVERSATIONS {
            let mut chat = (&mut input).take(head.length());
            details.clear();
            while let Some(head) = Head::read(&mut chat)? {
                if head.number() != MESSAGES {
                    reserve(&head)?;
                    head.copy(&mut chat, &mut details)?;
                } else if read_message(&head, &mut chat, &mut message)? {
                    let fields = fields::split(&message).unwrap_or_default();
                    fields
                        .iter()
                        .filter(|field| field.number == INFO)
                        .try_for_each(|info| visit(Part::Message(info.content)))?;
                }
            }
            if chat.limit() > 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            visit(Part::ChatEnd(&details))?;
        } else if head.number() != STATUSES {
            reserve(&head)?;
            head.copy(&mut input, &mut directory)?;
        } else if read_message(&head, &mut input, &mut message)? {
            visit(Part::Status(&message))?;
        }
    }
    if input.limit() == 0 { Err(too_large()) } else { Ok(directory) }
}

/// Returns `false` if the message was skipped.
fn read_message(head: &Head, input: &mut impl BufRead, message: &mut Vec<u8>) -> io::Result<bool> {
    message.clear();
    if head.length() > LARGEST_MESSAGE {
        return head.content(input, &mut io::sink()).map(|()| false);
    }
    head.content(input, message).map(|()| true)
}

pub fn survey(source: &Source) -> io::Result<Survey> {
    let (mut chats, mut messages) = (Vec::new(), 0);
    let directory = walk(source, |part| {
        match part {
            Part::Message(_) => messages += 1,
            Part::ChatEnd(_) if chats.len() >= MOST_CHATS => return Err(too_large()),
            // A chat whose details cannot be read has no id, and costs only its own messages.
            Part::ChatEnd(details) => chats.push((
                Conversation::decode(details).unwrap_or_default(),
                mem::take(&mut messages),
            )),
            Part::Status(_) => {}
        }
        Ok(())
    })?;
    Ok(Survey { directory: HistorySync::decode(directory.as_slice()).unwrap_or_default(), chats })
}

/// Hands the pieces to `take` until it returns `false`.
pub fn cut(
    source: &Source,
    survey: Survey,
    kind: HistoryKind,
    mut take: impl FnMut(Piece) -> bool,
) -> io::Result<()> {
    let mut piece = Piece::default();
    piece.events.push(Event::History(History::Directory(Box::new(survey.directory))));
    let mut chats = survey.chats.into_iter().map(|(chat, _)| chat).peekable();
    let (mut messages, mut statuses) = (Vec::new(), Vec::new());
    let mut hand_over = |piece: &mut Piece, statuses: &mut Vec<Bytes>| {
        if !statuses.is_empty() {
            piece.events.push(Event::History(History::Statuses(mem::take(statuses))));
        }
        if take(mem::take(piece)) {
            Ok(())
        } else {
            Err(io::Error::from(io::ErrorKind::Interrupted))
        }
    };
    walk(source, |part| {
        let (Part::Message(bytes) | Part::ChatEnd(bytes) | Part::Status(bytes)) = part;
        piece.bytes += bytes.len();
        piece.parts += 1;
        let chat_ends = matches!(part, Part::ChatEnd(_));
        if !chat_ends {
            piece.messages += 1;
            let list = if matches!(part, Part::Status(_)) { &mut statuses } else { &mut messages };
            list.push(Bytes::copy_from_slice(bytes));
        }
        let full = piece.parts >= PIECE_PARTS || piece.bytes >= PIECE_BYTES;
        if chat_ends || (full && !messages.is_empty()) {
            let (chat, messages) = (
                if chat_ends { chats.next() } else { chats.peek().cloned() },
                mem::take(&mut messages),
            );
            if let Some(chat) = chat.filter(|chat| chat.id.is_some()) {
                piece.events.push(Event::History(History::Chat {
                    kind,
                    conversation: Box::new(chat),
                    messages,
                }));
            }
        }
        if full { hand_over(&mut piece, &mut statuses) } else { Ok(()) }
    })?;
    hand_over(&mut piece, &mut statuses)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::{Compression, write::ZlibEncoder};
    use proptest::prelude::*;
    use waxwing_whatsapp::{HistorySyncMsg, WebMessageInfo};

    use super::*;

    fn compress(bytes: &[u8]) -> Source {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(bytes).unwrap();
        Source::Inline(encoder.finish().unwrap().into())
    }

    fn pieces(source: &Source) -> io::Result<Vec<Piece>> {
        let mut pieces = Vec::new();
        cut(source, survey(source)?, HistoryKind::Full, |piece| {
            pieces.push(piece);
            true
        })?;
        Ok(pieces)
    }

    fn chunk(lengths: &[u64]) -> Vec<u8> {
        let message = |time| HistorySyncMsg {
            message: Some(WebMessageInfo { message_timestamp: Some(time), ..Default::default() }),
            msg_order_id: None,
        };
        let chat = |length: &u64| Conversation {
            id: Some(format!("{length}@lid")),
            messages: (0..*length).map(message).collect(),
            pn_jid: Some("after the messages".into()),
            ..Default::default()
        };
        HistorySync { conversations: lengths.iter().map(chat).collect(), ..Default::default() }
            .encode_to_vec()
    }

    #[test]
    fn a_long_chat_comes_whole_in_bounded_pieces_that_each_know_its_details() {
        let mut seen = std::collections::BTreeMap::<String, Vec<u64>>::new();
        for piece in pieces(&compress(&chunk(&[3, 0, 130_000, 7]))).unwrap() {
            assert!(piece.messages <= PIECE_PARTS);
            for event in piece.events {
                let Event::History(History::Chat { conversation, messages, .. }) = event else {
                    continue;
                };
                assert!(conversation.pn_jid.is_some() && conversation.messages.is_empty());
                let times = messages
                    .into_iter()
                    .map(|info| WebMessageInfo::decode(info).unwrap().message_timestamp());
                seen.entry(conversation.id.unwrap()).or_default().extend(times);
            }
        }
        assert_eq!(
            seen,
            [3, 0, 130_000, 7]
                .map(|length| (format!("{length}@lid"), (0..length).collect()))
                .into()
        );
    }

    #[test]
    fn a_claim_of_a_huge_field_is_refused_before_it_is_read() {
        let mut huge = vec![7 << 3 | 2];
        prost::encoding::encode_varint(1 << 40, &mut huge);
        assert_eq!(survey(&compress(&huge)).err().unwrap().to_string(), too_large().to_string());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_damaged_chunk_is_refused_or_cut_as_it_was_surveyed(at: prop::sample::Index, byte: u8) {
            let mut bytes = chunk(&[4, 2]);
            *at.get_mut(&mut bytes) = byte;
            let source = compress(&bytes);
            if let Ok(survey) = survey(&source) {
                let cut: u64 = pieces(&source).unwrap().iter().map(|piece| piece.messages).sum();
                prop_assert!(cut >= survey.chats.iter().map(|(_, messages)| messages).sum());
            }
        }
    }
}
