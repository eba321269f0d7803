//! Things that people and bots share, written out as text: answers, packs, results and songs.

use serde_json::Value;
use waxwing_whatsapp as wa;

use super::business::under;
use super::content::WithContext;
use super::lines;

pub(super) fn read(message: &mut wa::Message) -> Option<WithContext> {
    let results = message.poll_result_snapshot_message.take();
    let (words, context) = if let Some(answer) = message.rich_response_message.take() {
        let parts = lines(answer.submessages.into_iter().map(answer_part));
        let json = answer.unified_response.unwrap_or_default();
        (
            vec![Some(if parts.is_empty() { unified_answer(json.data()) } else { parts })],
            answer.context_info,
        )
    } else if let Some(pack) = message.sticker_pack_message.take() {
        let heading = headed("Sticker pack", pack.name, pack.publisher);
        (vec![heading, pack.pack_description, pack.caption], pack.context_info)
    } else if let Some(poll) = results.or(message.poll_result_snapshot_message_v3.take()) {
        let count =
            |it: &wa::PollResult| Some(format!("{}: {}", it.option_name(), it.option_vote_count()));
        let counts = lines(poll.poll_votes.iter().map(count));
        (vec![headed("Poll results", poll.name, None), Some(counts)], poll.context_info)
    } else if let Some(music) = message.music_message.take() {
        let song = music.embedded_music.unwrap_or_default();
        (vec![headed("Music", song.title, song.author), music.song_uri], music.context_info)
    } else if let Some(bundle) = message.message_history_bundle.take() {
        (vec![shared_history(bundle.message_history_metadata.as_ref())], bundle.context_info)
    } else {
        let notice = message.message_history_notice.take()?;
        (vec![shared_history(notice.message_history_metadata.as_ref())], notice.context_info)
    };
    Some((under(None, words), context))
}

fn headed(kind: &str, title: Option<String>, maker: Option<String>) -> Option<String> {
    let part = |text: Option<String>, before| {
        text.filter(|text| !text.is_empty())
            .map(|text| format!("{before}{text}"))
            .unwrap_or_default()
    };
    Some(format!("{kind}{}{}", part(title, ": "), part(maker, ", by ")))
}

fn shared_history(about: Option<&wa::MessageHistoryMetadata>) -> Option<String> {
    let count = about.and_then(|about| about.message_count).map(|count| format!(" ({count})"));
    Some(format!("Shared earlier messages{} with new members", count.unwrap_or_default()))
}

fn answer_part(part: wa::AiRichResponseSubMessage) -> Option<String> {
    let code = part.code_metadata.map(|code| {
        code.code_blocks.iter().map(wa::AiRichResponseCodeBlock::code_content).collect()
    });
    let table = part.table_metadata.map(|table| {
        let rows = table.rows.iter().map(|row| Some(row.items.join(" | ")));
        lines([table.title.clone()].into_iter().chain(rows))
    });
    let picture = part.image_metadata.and_then(|picture| picture.image_text);
    Some(lines([
        part.message_text,
        picture,
        code,
        table,
        part.latex_metadata.and_then(|it| it.text),
    ]))
}

/// The layout of this JSON is not published, but its words are in fields named `text`.
fn unified_answer(json: &[u8]) -> String {
    fn texts(value: &Value) -> Vec<Option<String>> {
        match value {
            Value::Array(items) => items.iter().flat_map(texts).collect(),
            Value::Object(fields) => {
                let own = fields.get("text").and_then(Value::as_str).map(str::to_owned);
                [own].into_iter().chain(fields.values().flat_map(texts)).collect()
            }
            _ => Vec::new(),
        }
    }
    lines(texts(&serde_json::from_slice(json).unwrap_or_default()))
}
