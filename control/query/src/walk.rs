//! Finds the rows of the messages that fit a selection, from one end, and stops when it has enough.
//!
//! A message's row id sorts by time, in the table, in each chat's index and in each range of the
//! search index's keys, so no more than a page from each is ever sorted. The index only narrows:
//! every hit is checked on its row.

use rusqlite::{Row, ToSql, params_from_iter};
use waxwing_api::{Direction, MessageKind};
use waxwing_archive::{ChatRow, IndexKey, MessageRow, Setting};

use crate::entry::{ME, json_list};
use crate::index::Lookup;
use crate::selection::{Chats, Order, Selection, Span};
use crate::{Reader, Result};

/// Where hits are dense, reading this many rows is quicker than merging the index's lists for a common prefix.
const PROBE_ROWS: [usize; 3] = [256, 1024, 4096];
const ROWS_PER_DENSE_HIT: usize = 128;
/// Up to this many chats are few enough to probe through their own index.
const FEW_CHATS: usize = 8;

const COLUMNS: &str = "m.id, m.chat, m.sender, m.text, m.extra, m.kind";
const FILTER: &str =
    "NOT m.hidden AND (?3 IS NULL OR m.sender = ?3) AND (?4 = 0 OR ?4 >> m.kind & 1)";

/// Where the rows of one walk come from.
enum Source<'a> {
    Table,
    Chat(i64),
    /// With a query, among the usual or the crowded keys.
    Index(&'a str, bool),
    /// Those that are not in the index yet.
    Unindexed,
    /// These, which are in order.
    Rows(&'a [MessageRow]),
}

impl Reader<'_> {
    pub(crate) fn walk(
        &self,
        selection: &Selection,
        span: Span,
        order: Order,
        limit: usize,
    ) -> Result<Vec<MessageRow>> {
        if limit == 0 || matches!(&selection.chats, Chats::These(rows) if rows.is_empty()) {
            return Ok(Vec::new());
        }
        match self.lookup(selection)? {
            Lookup::Nothing => self.take(Source::Unindexed, selection, span, order, limit),
            Lookup::Scan => self.scan(selection, span, order, limit),
            Lookup::Common(query) if order == Order::NewestFirst => {
                self.probe_first(&query, selection, span, limit)
            }
            Lookup::Rare(rows, _) => self.merge(
                vec![Source::Unindexed, Source::Rows(&rows)],
                selection,
                span,
                order,
                limit,
            ),
            Lookup::Terms(query) | Lookup::Common(query) => {
                self.merge(self.index_sources(&query)?, selection, span, order, limit)
            }
        }
    }

    /// Scans the newest rows for as long as hits are dense in them, and leaves the rest to the index.
    fn probe_first(
        &self,
        query: &str,
        selection: &Selection,
        mut span: Span,
        limit: usize,
    ) -> Result<Vec<MessageRow>> {
        let mut rows = Vec::new();
        for length in PROBE_ROWS {
            let edge = self.probe_edge(&selection.chats, span, length)?;
            rows.extend(self.scan(
                selection,
                edge.map_or(span, |edge| span.after(edge)),
                Order::NewestFirst,
                limit - rows.len(),
            )?);
            let Some(edge) = edge.filter(|_| rows.len() < limit) else { return Ok(rows) };
            span.last = edge;
            if rows.len() * ROWS_PER_DENSE_HIT < length {
                break;
            }
        }
        rows.extend(self.merge(
            self.index_sources(query)?,
            selection,
            span,
            Order::NewestFirst,
            limit - rows.len(),
        )?);
        Ok(rows)
    }

    /// The newest row that lies beyond a probe of `length` rows, if any does.
    fn probe_edge(&self, chats: &Chats, span: Span, length: usize) -> Result<Option<MessageRow>> {
        let (among, rows) = match chats {
            Chats::These(rows) if rows.len() <= FEW_CHATS => {
                ("chat IN (SELECT value FROM json_each(?1))", json_list(rows))
            }
            _ => ("?1 NOT NULL", String::new()),
        };
        let sql = format!(
            "SELECT id FROM message WHERE {among} AND id BETWEEN ?2 AND ?3 ORDER BY id DESC LIMIT 1 OFFSET {length}"
        );
        Ok(self.rows(&sql, (rows, span.first, span.last), |row| row.get(0))?.pop())
    }

    fn scan(
        &self,
        selection: &Selection,
        span: Span,
        order: Order,
        limit: usize,
    ) -> Result<Vec<MessageRow>> {
        let sources = match &selection.chats {
            Chats::These(chats) => chats.iter().copied().map(Source::Chat).collect(),
            Chats::AllBut(_) => vec![Source::Table],
        };
        self.merge(sources, selection, span, order, limit)
    }

    fn index_sources<'q>(&self, query: &'q str) -> Result<Vec<Source<'q>>> {
        let crowded =
            Setting::IndexHasCrowded.get(self.db)?.map(|_: bool| Source::Index(query, true));
        Ok([Source::Unindexed, Source::Index(query, false)].into_iter().chain(crowded).collect())
    }

    fn merge(
        &self,
        sources: Vec<Source>,
        selection: &Selection,
        mut span: Span,
        order: Order,
        limit: usize,
    ) -> Result<Vec<MessageRow>> {
        let mut rows = Vec::new();
        for source in sources {
            rows.extend(self.take(source, selection, span, order, limit)?);
            rows.sort_by_key(|row| if order == Order::NewestFirst { -row.0 } else { row.0 });
            rows.truncate(limit);
            // With a full page, the other sources need only be read as far as its end.
            if let Some(end) = rows.get(limit - 1) {
                span =
                    if order == Order::NewestFirst { span.after(*end) } else { span.before(*end) };
            }
        }
        Ok(rows)
    }

    fn take(
        &self,
        source: Source,
        selection: &Selection,
        span: Span,
        order: Order,
        limit: usize,
    ) -> Result<Vec<MessageRow>> {
        let kinds = selection.kinds.iter().fold(0_i64, |mask, kind| mask | 1 << *kind as i32);
        let mut statement = self.db.prepare_cached(&source.sql(selection.starred, order))?;
        let mut rows = Vec::new();
        let mut take = |own: &[&dyn ToSql]| -> Result<()> {
            let shared: [&dyn ToSql; 4] = [&span.first, &span.last, &selection.sender, &kinds];
            let mut candidates = statement.query(params_from_iter(shared.iter().chain(own)))?;
            while rows.len() < limit
                && let Some(row) = candidates.next()?
            {
                if self.fits_row(selection, row)? {
                    rows.push(row.get(0)?);
                }
            }
            Ok(())
        };
        match source {
            Source::Table | Source::Unindexed => take(&[]),
            Source::Chat(chat) => take(&[&chat]),
            Source::Index(query, crowded) => {
                let keys = IndexKey::between(span.first, span.last, crowded);
                take(&[&query, keys.start(), keys.end()])
            }
            Source::Rows(rows) if order == Order::NewestFirst => {
                rows.iter().rev().try_for_each(|row| take(&[row]))
            }
            Source::Rows(rows) => rows.iter().try_for_each(|row| take(&[row])),
        }?;
        Ok(rows)
    }

    fn fits_row(&self, selection: &Selection, row: &Row) -> Result<bool> {
        let (chat, sender) = (row.get(1)?, row.get(2)?);
        let is_wrong_way = match selection.direction {
            Direction::Unspecified => false,
            Direction::Incoming => sender == ME,
            Direction::Outgoing => sender != ME,
        };
        if is_wrong_way || !selection.chats.holds(chat) || !self.sees_message(chat, sender)? {
            return Ok(false);
        }
        if selection.pattern.is_empty() && !selection.has_link {
            return Ok(true);
        }
        let mut words = searchable(row, 3)?;
        if words.contains('@') {
            let shown = self.with_names(words.to_string(), row.get(0)?, ChatRow(chat))?;
            if shown != words {
                words.to_mut().extend(["\n", &shown]);
            }
        }
        if row.get::<_, i32>(5)? == MessageKind::Document as i32 {
            for (_, page) in self.pages(row.get(0)?)? {
                words.to_mut().extend(["\n", &page]);
            }
        }
        Ok((!selection.has_link || has_link(&words)) && selection.pattern.matches(&words))
    }
}

impl Source<'_> {
    fn sql(&self, starred: bool, order: Order) -> String {
        let joined;
        let (from, key, condition) = match (self, starred) {
            (Self::Index(_, crowded), _) => {
                joined = format!(
                    "message_index i CROSS JOIN message m ON m.id = {}",
                    IndexKey::row_sql("i.rowid", *crowded)
                );
                (joined.as_str(), "i.rowid", "message_index MATCH ?5 AND i.rowid BETWEEN ?6 AND ?7")
            }
            (Self::Unindexed, _) => {
                ("unindexed u CROSS JOIN message m ON m.id = u.message", "u.message", "1")
            }
            (Self::Rows(_), _) => ("message m", "m.id", "m.id = ?5"),
            (Self::Chat(_), true) => {
                ("message m INDEXED BY message_starred", "m.id", "m.chat = ?5")
            }
            (Self::Chat(_), false) => {
                ("message m INDEXED BY message_by_chat", "m.id", "m.chat = ?5")
            }
            (Self::Table, true) => ("message m INDEXED BY message_starred", "m.id", "1"),
            (Self::Table, false) => ("message m", "m.id", "1"),
        };
        let starred = if starred { "AND m.starred" } else { "" };
        let direction = if order == Order::NewestFirst { "DESC" } else { "ASC" };
        format!(
            "SELECT {COLUMNS} FROM {from} WHERE {condition} AND m.id BETWEEN ?1 AND ?2 AND {FILTER} {starred} ORDER BY {key} {direction}"
        )
    }
}

/// All the words of a message, from the columns `text` and `extra`, which start at `column`.
pub(crate) fn searchable<'r>(
    row: &'r Row,
    column: usize,
) -> rusqlite::Result<std::borrow::Cow<'r, str>> {
    Ok(match (row.get_ref(column)?.as_str_or_null()?, row.get_ref(column + 1)?.as_str_or_null()?) {
        (Some(text), Some(extra)) => [text, extra].join("\n").into(),
        (text, extra) => text.or(extra).unwrap_or_default().into(),
    })
}

/// How a web address starts: a whole word, and what follows it.
pub(crate) const LINK_STARTS: [(&str, &str); 3] = [("https", "://"), ("http", "://"), ("www", ".")];

fn has_link(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    LINK_STARTS.iter().any(|(word, rest)| {
        text.match_indices(word).any(|(at, _)| {
            !text[..at].ends_with(|before: char| before.is_ascii_alphanumeric())
                && text[at + word.len()..].starts_with(rest)
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_walk_sorts_or_reads_rows_outside_its_span() {
        let directory = tempfile::tempdir().unwrap();
        let archive = waxwing_archive::Archive::open(directory.path()).unwrap();
        for source in [
            Source::Table,
            Source::Chat(1),
            Source::Index("", false),
            Source::Index("", true),
            Source::Rows(&[]),
            Source::Unindexed,
        ] {
            for order in [Order::NewestFirst, Order::OldestFirst] {
                let plan = archive.read(|db| -> waxwing_archive::Result<String> {
                    let mut explain =
                        db.prepare(&format!("EXPLAIN QUERY PLAN {}", source.sql(false, order)))?;
                    let steps = explain
                        .raw_query()
                        .mapped(|row| row.get::<_, String>(3))
                        .collect::<rusqlite::Result<Vec<_>>>()?;
                    Ok(steps.join("; "))
                });
                let plan = plan.unwrap();
                assert!(plan.contains("SEARCH m USING") && !plan.contains("TEMP B-TREE"), "{plan}");
            }
        }
    }
}
