//! Downloads new files by itself, and comes back to those that found no room or failed.

use std::{sync::Arc, time::Duration};

use rusqlite::Connection;
use tokio::time::{Instant, sleep, timeout};
use tonic::Status;
use waxwing_archive::{
    MediaSource, MediaState, MessageRow, media_source, new_media, postponed_media,
};

use super::{
    IfExpired,
    config::{MediaConfig, Obstacle, Room, is_recent},
    fetch,
};
use crate::{account::Account, config::ConfigFile, troubles::Trouble};

const BATCH: usize = 2_000;
const RETRY_PAUSES: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(10)];
/// How often files that wait for room are looked at, and those that failed tried again.
const LOOK_AGAIN: Duration = Duration::from_secs(30);
const TRY_AGAIN: Duration = Duration::from_secs(60 * 60);

pub async fn keep_downloading(account: Arc<Account>, config: Arc<ConfigFile>) {
    let new = account.after_each_commit("downloading", RETRY_PAUSES[1], || async {
        account.until_online().await;
        let rows = account.read(|db| Ok(new_media(db, BATCH)?)).await?;
        download_all(&account, &config, &rows, true).await?;
        Ok(!rows.is_empty())
    });
    tokio::join!(new, keep_returning(&account, &config));
}

async fn keep_returning(account: &Account, config: &ConfigFile) {
    let (mut settings, mut next_try) = (account.settings_changed.subscribe(), Instant::now());
    loop {
        account.until_online().await;
        let retries = Instant::now() >= next_try;
        if retries {
            next_try = Instant::now() + TRY_AGAIN;
        }
        let mut before = MessageRow(i64::MAX);
        while let Ok(rows) = account.read(move |db| Ok(postponed_media(db, before, BATCH)?)).await
            && let Some(last) = rows.last()
            && download_all(account, config, &rows, retries).await.is_ok()
        {
            before = *last;
        }
        timeout(LOOK_AGAIN, settings.changed()).await.ok();
    }
}

/// Downloads each file, or records why not. Those that have failed are passed over unless `retries`.
async fn download_all(
    account: &Account,
    config: &ConfigFile,
    rows: &[MessageRow],
    retries: bool,
) -> Result<(), Status> {
    if rows.is_empty() {
        return Ok(());
    }
    while config.current().is_being_saved {
        sleep(waxwing_policy::guard_file::SETTLING).await;
    }
    let (config, listed) = (config.current().config.media.clone(), rows.to_vec());
    let (mut sources, used) = account.read(move |db| Ok(sources_and_use(db, listed)?)).await?;
    let has_failed = |source: &MediaSource| {
        source.state == MediaState::Postponed
            && source.reason.as_deref().and_then(Obstacle::with_reason).is_none()
    };
    sources.retain(|source| retries || !has_failed(source));
    let mut room = Room { used, free: free_space(account)? };
    for source in set_aside(account, &config, sources, room).await? {
        // Earlier downloads took time: the message may be gone, or its chat ignored.
        let source = account.read(move |db| Ok(media_source(db, source.row)?)).await?;
        room.free = free_space(account)?;
        if !account.is_online() {
            break;
        }
        for source in set_aside(account, &config, Vec::from_iter(source), room).await? {
            room.used += download(account, &source, config.limit(room).0).await?;
        }
    }
    Ok(())
}

/// Records why those files that are not to be downloaded now are not, and returns the others.
async fn set_aside(
    account: &Account,
    config: &MediaConfig,
    sources: Vec<MediaSource>,
    room: Room,
) -> Result<Vec<MediaSource>, Status> {
    let (mut verdicts, mut wanted) = (Vec::new(), Vec::new());
    for source in sources {
        let (state, reason) = match config.obstacle(&source, room) {
            _ if !config.wants(&source) => (MediaState::Absent, "not downloaded yet"),
            Some(obstacle) => (MediaState::Postponed, obstacle.reason()),
            None => {
                wanted.push(source);
                continue;
            }
        };
        if (state, Some(reason)) != (source.state, source.reason.as_deref()) {
            verdicts.push((source.row, state, reason));
        }
    }
    if !verdicts.is_empty() {
        let record = account.write(move |tx| {
            Ok(verdicts
                .into_iter()
                .try_for_each(|(row, state, why)| tx.set_media_absent(row, state, why))?)
        });
        record.await?;
    }
    Ok(wanted)
}

/// Returns the size on disk, which the sender cannot understate.
async fn download(account: &Account, source: &MediaSource, limit: u64) -> Result<u64, Status> {
    // Years of history would have the phone upload thousands of expired files.
    let expired = if is_recent(source) { IfExpired::AskPhone } else { IfExpired::GiveUp };
    let mut pauses = RETRY_PAUSES.into_iter();
    loop {
        let error = match fetch(account, source, limit, expired).await {
            Ok(path) => return Ok(path.metadata()?.len()),
            Err(error) => error,
        };
        let is_passing =
            waxwing_api::error::reason(&error).is_some_and(|it| it == "DOWNLOAD_FAILED");
        match pauses.next().filter(|_| is_passing) {
            Some(pause) => sleep(pause).await,
            None => return Ok(0),
        }
    }
}

fn free_space(account: &Account) -> Result<u64, Status> {
    let disk =
        rustix::fs::statvfs(account.archive.media_directory()).map_err(std::io::Error::from)?;
    Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// Also returns the bytes that stored files take.
fn sources_and_use(
    db: &Connection,
    rows: Vec<MessageRow>,
) -> rusqlite::Result<(Vec<MediaSource>, u64)> {
    let sources = rows.into_iter().filter_map(|row| media_source(db, row).transpose());
    let stored = "SELECT coalesce(sum(size), 0) FROM (SELECT size FROM media WHERE file IS NOT NULL GROUP BY file)";
    Ok((sources.collect::<Result<_, _>>()?, db.query_row(stored, [], |row| row.get(0))?))
}

/// The files that are wanted and not here, by cause.
pub fn missed(db: &Connection) -> rusqlite::Result<Vec<Trouble>> {
    let mut select = db.prepare_cached(
        "SELECT count(*), reason FROM media WHERE state = 4 GROUP BY 2 ORDER BY 1 DESC LIMIT 5",
    )?;
    let troubles = select.query_map([], |row| {
        let (count, reason): (u64, String) = row.try_into()?;
        let remedy = match Obstacle::with_reason(&reason) {
            Some(Obstacle::Reserve) => {
                "Free some space soon, as WhatsApp drops files after about 30 days"
            }
            Some(_) => "Raise that setting soon, as WhatsApp drops files after about 30 days",
            None => "waxwing tries again every hour; keep WhatsApp open on the phone",
        };
        let detail = format!(
            "files are being missed, {count} so far: {}",
            reason.trim_start_matches("not downloaded yet: ")
        );
        Ok(Trouble { check: "media files", detail, remedy: remedy.to_owned() })
    })?;
    troubles.collect()
}
