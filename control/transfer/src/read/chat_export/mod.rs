//! Reads the text that "Export chat" makes on Android and iOS, in any language.
//!
//! The file has no ids, no zone and no word on who "me" is, and its dates may be in any order. So
//! it is read three times: for the shape of its headers, for what holds throughout, and for its
//! messages.

mod body;
mod cast;
mod container;
mod entries;
mod header;
mod order;
mod survey;
#[cfg(test)]
mod tests;
mod words;

use std::io::Seek;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use waxwing_api::time::from_seconds;
use waxwing_api::{DateOrder, MessageKind as Kind};

use self::cast::Cast;
pub(super) use self::container::Container;
use self::header::Header;
use self::order::Lifetime;
use self::survey::Survey;
use super::Source;
use super::clock::WallClock;
use crate::error::{Error, Result};
use crate::evidence::Sample;
use crate::intake::{EARLIEST, Intake};
use crate::known::Probe;
use crate::record::Record;

pub(super) fn read(mut container: Container, source: &Source, intake: &mut Intake) -> Result<()> {
    let mut text = container.detach_text(intake.scratch)?;
    text.rewind()?;
    let shapes = entries::own_shapes(&text)?;
    let latest = Timestamp::from_second(intake.latest()).unwrap_or(Timestamp::MAX);
    let lifetime = Lifetime { until: source.zone.to_datetime(latest).date() };
    text.rewind()?;
    let survey = Survey::of(&text, &shapes, lifetime)?;
    let order = survey.evidence.decide(source.request.date_order(), |order| {
        Ok(source.known.sightings(&probes(&survey.samples, order, &source.zone))?.len() as u64)
    })?;
    intake.summary.set_date_order(order);

    let [probes, mut opening] =
        [&survey.samples, &survey.first].map(|it| probes(it, order, &source.zone));
    opening.retain(|probe| (EARLIEST..=intake.latest()).contains(&probe.seconds));
    let sample = Sample {
        probes: &probes,
        opening: &opening,
        texts: &survey.texts,
        entries: survey.entries,
    };
    let cast = Cast::decide(source, &survey, &container.stems, &sample, intake)?;
    check_zone(source, &cast.chat, &probes, intake)?;

    let mut clock = WallClock::new(&source.zone);
    let mut absent_files = 0;
    let opens =
        |header: &Header| shapes.contains(&header.shape) && lifetime.wall(header, order).is_some();
    text.rewind()?;
    let strays = entries::each_entry(&text, opens, |entry| {
        let wall = entry.header.wall(order).ok_or(Error::ImpossibleDate { line: entry.line })?;
        let mut message = body::read(&entry, &survey.habits).message;
        let sender = entry.sender.filter(|_| message.kind() != Kind::System);
        cast.address(&mut message, sender);
        message.time = Some(from_seconds(clock.seconds(wall)));
        message.whatsapp_id =
            intake.ids.next(&message, WallClock::new(&TimeZone::UTC).seconds(wall));
        let mut file = None;
        if let Some(attachment) = &message.attachment {
            file = container.media(&attachment.file_name, intake.scratch)?;
            absent_files += u64::from(file.is_none());
        }
        intake.message(Record::from(message).with_file(file))
    })?;

    intake.skip("they are lines that come before the first message", strays.before_first_record);
    if strays.dated > 0 {
        intake.note(format!(
            "Lines that begin with a date but look pasted, kept in the message above them: {}.",
            strays.dated
        ));
    }
    if absent_files > 0 {
        intake.note(format!(
            "Attachments that the export names but does not come with: {absent_files}."
        ));
    }
    Ok(())
}

fn probes<'a>(samples: &'a [survey::Sample], order: DateOrder, zone: &TimeZone) -> Vec<Probe<'a>> {
    let probe = |sample: &'a survey::Sample| {
        let seconds = WallClock::new(zone).seconds(sample.header.wall(order)?);
        Some(Probe { seconds, sender: &sample.sender, text: &sample.text })
    };
    samples.iter().filter_map(probe).collect()
}

/// In the wrong zone, every message that the archive already has would come in a second time.
fn check_zone(source: &Source, chat: &str, probes: &[Probe], intake: &mut Intake) -> Result<()> {
    let Some(shift) = source.known.shift(chat, probes)? else { return Ok(()) };
    let minutes = shift.seconds.abs() / 60;
    let direction = if shift.seconds > 0 { "later" } else { "earlier" };
    let how = format!("{}:{:02} hours {direction}", minutes / 60, minutes % 60);
    if shift.from_export {
        intake.note(format!(
            "The file's times are {how} than those of an earlier import, which stay. To correct \
             them, take that one back with `waxwing import --undo` and import again."
        ));
    } else if source.request.timezone.is_empty() {
        return Err(Error::WrongZone(how));
    } else {
        intake.note(format!(
            "The file's messages come {how} than the same ones in the archive, so the zone is \
             probably wrong. `waxwing import --undo` takes this import back."
        ));
    }
    Ok(())
}

/// Whether a reader could take this line for the start of a message.
pub(crate) fn looks_like_header(line: &str) -> bool {
    header::parse(line) != header::Line::Continues
}
