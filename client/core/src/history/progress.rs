//! How far the phone has got with its history.
//!
//! It sends the list of chats, then the recent messages, then if asked the older ones, with pauses
//! of any length. Each of the last two stages counts to 100 percent by itself.

use serde::{Deserialize, Serialize};
use waxwing_store::UnixTime;
use waxwing_whatsapp::{HistorySyncNotification, HistorySyncType};

use crate::shared::{DAY, now};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HistoryStage {
    Chats,
    Recent,
    Older,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HistoryProgress {
    /// The first chunk, with the chat list, has been stored since linking.
    pub has_initial: bool,
    /// Chunks that the phone has announced and that are not stored yet.
    pub pending_chunks: u32,
    /// The phone's own estimate for the current stage.
    pub percent: Option<u32>,
    /// Messages stored since linking, repeats included.
    pub messages: u64,
    /// When the last chunk was stored, or else when the account was linked.
    pub updated: UnixTime,
    /// Older messages were asked for, and have not all come.
    pub expects_older: bool,
    pub has_reached_older: bool,
}

impl HistoryProgress {
    pub fn stage(&self) -> HistoryStage {
        match (self.has_initial, self.has_reached_older) {
            (false, _) => HistoryStage::Chats,
            (true, false) => HistoryStage::Recent,
            (true, true) => HistoryStage::Older,
        }
    }

    /// Whether more is expected. A phone may stop short of 100 percent without saying so, so after
    /// two days of silence it is not.
    pub fn in_progress(&self) -> bool {
        let unfinished = !self.has_initial || self.percent.is_some_and(|done| done < 100);
        self.pending_chunks > 0 || (unfinished && now() - self.updated < 2 * DAY)
    }

    /// The phone has begun a stage again, after it seemed to have finished.
    pub(super) fn restart(&mut self, stage: HistoryStage) {
        (self.percent, self.has_reached_older) = (Some(0), stage == HistoryStage::Older);
    }

    /// Counts a chunk that has been dealt with. They may be stored out of order.
    pub(super) fn count(&mut self, chunk: &HistorySyncNotification, time: UnixTime) {
        let is_last = chunk.progress() >= 100;
        match chunk.sync_type.and_then(|kind| kind.try_into().ok()) {
            // Its own percentage says nothing about the stages to come.
            Some(HistorySyncType::InitialBootstrap) => _ = self.percent.get_or_insert(0),
            Some(HistorySyncType::NoHistory) => (self.percent, self.expects_older) = (None, false),
            Some(HistorySyncType::Recent) if self.has_reached_older => {}
            Some(HistorySyncType::Recent) if is_last && self.expects_older => {
                (self.has_reached_older, self.percent) = (true, Some(0));
            }
            Some(HistorySyncType::Recent) => {
                self.percent = self.percent.max(Some(chunk.progress()))
            }
            Some(HistorySyncType::Full) => {
                let so_far = self.percent.filter(|_| self.has_reached_older);
                (self.has_reached_older, self.percent) = (true, so_far.max(Some(chunk.progress())));
                self.expects_older &= !is_last;
            }
            _ => return,
        }
        (self.has_initial, self.updated) = (true, time);
    }
}

#[cfg(test)]
mod tests {
    use HistorySyncType::{Full, InitialBootstrap, NoHistory, PushName, Recent};

    use super::*;

    /// Whether more is expected after each chunk.
    fn expecting(expects_older: bool, chunks: &[(HistorySyncType, u32)]) -> Vec<bool> {
        let mut progress = HistoryProgress { expects_older, updated: now(), ..Default::default() };
        let count = |&(kind, percent): &(HistorySyncType, u32)| {
            let (sync_type, percent) = (Some(kind.into()), Some(percent));
            let chunk =
                HistorySyncNotification { sync_type, progress: percent, ..Default::default() };
            progress.count(&chunk, now());
            progress.in_progress()
        };
        chunks.iter().map(count).collect()
    }

    #[test]
    fn history_is_whole_only_after_the_last_stage_that_was_asked_for() {
        let recent = [(InitialBootstrap, 100), (PushName, 100), (Recent, 60), (Recent, 100)];
        assert_eq!(expecting(false, &recent), [true, true, true, false]);
        assert_eq!(expecting(true, &recent), [true; 4]);
        let late = [(Full, 30), (Recent, 100), (Full, 100), (InitialBootstrap, 100)];
        assert_eq!(expecting(true, &late), [true, true, false, false]);
        let backwards = [(Recent, 100), (Recent, 50), (Full, 100), (Full, 50)];
        assert_eq!(expecting(true, &backwards), [true, true, false, false]);
        assert_eq!(expecting(false, &backwards[..2]), [false, false]);
        assert_eq!(expecting(true, &[(NoHistory, 0)]), [false]);
    }

    #[test]
    fn what_format_2_had_finished_stays_finished() {
        let stored = format!(
            r#"{{"has_initial":true,"pending_chunks":0,"percent":null,"messages":4,"updated":{}}}"#,
            now()
        );
        assert!(!serde_json::from_str::<HistoryProgress>(&stored).unwrap().in_progress());
    }
}
