//! The `[media]` section of config.toml, and what it says of each file.

use serde::{Deserialize, Serialize};
use waxwing_api::{ChatKind, MessageKind};
use waxwing_archive::MediaSource;

const MEGABYTE: u64 = 1 << 20;
/// About as long as WhatsApp's hosts keep a file.
const RECENT_SECONDS: i64 = 30 * 24 * 60 * 60;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MediaConfig {
    auto: Vec<Wanted>,
    auto_max_mb: u32,
    budget_mb: u32,
    reserve_mb: u32,
}

impl Default for MediaConfig {
    fn default() -> Self {
        use Wanted::*;
        let auto = vec![Document, Voice, Audio, Image, Video, Sticker];
        Self { auto, auto_max_mb: 4_096, budget_mb: 10_000_000, reserve_mb: 1_000 }
    }
}

/// A kind of file, or a kind of chat whose files are otherwise left out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Wanted {
    Document,
    Voice,
    Audio,
    Image,
    Video,
    Sticker,
    Status,
    Channel,
}

/// In bytes.
#[derive(Clone, Copy)]
pub struct Room {
    /// By the account's files.
    pub used: u64,
    pub free: u64,
}

/// Why a file that is wanted has to wait.
#[derive(Clone, Copy, PartialEq)]
pub enum Obstacle {
    Size,
    Budget,
    Reserve,
}

impl Obstacle {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Size => "not downloaded yet: it is larger than media.auto_max_mb",
            Self::Budget => "not downloaded yet: media.budget_mb is used up",
            Self::Reserve => "not downloaded yet: the disk is down to media.reserve_mb",
        }
    }

    pub fn with_reason(reason: &str) -> Option<Self> {
        [Self::Size, Self::Budget, Self::Reserve].into_iter().find(|it| it.reason() == reason)
    }
}

pub fn is_recent(source: &MediaSource) -> bool {
    source.came_live && source.state == waxwing_archive::MediaState::New
        || jiff::Timestamp::now().as_second() - source.row.time() < RECENT_SECONDS
}

impl MediaConfig {
    pub fn wants(&self, source: &MediaSource) -> bool {
        let kind = match source.kind {
            MessageKind::Voice => Wanted::Voice,
            MessageKind::Audio => Wanted::Audio,
            MessageKind::Image => Wanted::Image,
            MessageKind::Video => Wanted::Video,
            MessageKind::Sticker => Wanted::Sticker,
            _ => Wanted::Document,
        };
        let place = match source.chat_kind {
            ChatKind::Status => Wanted::Status,
            ChatKind::Channel => Wanted::Channel,
            _ => kind,
        };
        // The words of older documents and voice notes are worth a try, since they can be searched.
        let is_worth_it = is_recent(source) || matches!(kind, Wanted::Document | Wanted::Voice);
        !source.unwanted && is_worth_it && self.auto.contains(&kind) && self.auto.contains(&place)
    }

    /// The most bytes that the next download may take, and what sets that limit.
    pub fn limit(&self, room: Room) -> (u64, Obstacle) {
        let bytes = |megabytes: u32| u64::from(megabytes) * MEGABYTE;
        let budget = (bytes(self.budget_mb).saturating_sub(room.used), Obstacle::Budget);
        let reserve = (room.free.saturating_sub(bytes(self.reserve_mb)), Obstacle::Reserve);
        let least = |one: (u64, _), other: (u64, _)| if other.0 < one.0 { other } else { one };
        [budget, reserve].into_iter().fold((bytes(self.auto_max_mb), Obstacle::Size), least)
    }

    pub fn obstacle(&self, source: &MediaSource, room: Room) -> Option<Obstacle> {
        let size = source.media.size.and_then(|size| size.try_into().ok()).unwrap_or(0).max(1);
        let (limit, obstacle) = self.limit(room);
        let is_large = size > u64::from(self.auto_max_mb) * MEGABYTE;
        (size > limit).then_some(if is_large { Obstacle::Size } else { obstacle })
    }
}
