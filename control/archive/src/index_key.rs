//! The number under which the search index holds a message.
//!
//! The index stores each key as its distance from the one before, so room that a row id leaves for
//! a million messages a second would cost every word of every message nearly two bytes.

use std::ops::RangeInclusive;

use crate::MessageRow;
use crate::ids::stored_as_integer;

/// Keys have room for 256 messages a second. The rest of a crowded second lie in a range of their
/// own, after all the others. Within each range, keys are in the order of their rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct IndexKey(pub i64);

stored_as_integer!(IndexKey);

const PLACE_BITS: u32 = 8;
const PLACES: i64 = 1 << PLACE_BITS;
const CROWDED: i64 = 1 << 62;

impl IndexKey {
    pub fn of(row: MessageRow) -> Self {
        match row.0 - (row.time() << MessageRow::ARRIVAL_BITS) {
            place @ ..PLACES => Self(row.time() << PLACE_BITS | place),
            _ => Self(CROWDED + row.0),
        }
    }

    pub fn row(self) -> MessageRow {
        MessageRow(match self.is_crowded() {
            true => self.0 - CROWDED,
            false => self.0 >> PLACE_BITS << MessageRow::ARRIVAL_BITS | (self.0 % PLACES),
        })
    }

    /// [`Self::row`] in SQL, for a column of usual or of crowded keys.
    pub fn row_sql(column: &str, crowded: bool) -> String {
        match crowded {
            true => format!("({column} - {CROWDED})"),
            false => format!(
                "({column} >> {PLACE_BITS} << {} | {column} % {PLACES})",
                MessageRow::ARRIVAL_BITS
            ),
        }
    }

    pub(crate) fn is_crowded(self) -> bool {
        self.0 >= CROWDED
    }

    /// The usual or the crowded keys of the seconds from `first` to `last`.
    pub fn between(first: MessageRow, last: MessageRow, crowded: bool) -> RangeInclusive<Self> {
        let (first, last) = (MessageRow::first_at(first.time()), MessageRow::last_at(last.time()));
        match crowded {
            true => Self(CROWDED + first.0)..=Self(CROWDED + last.0),
            false => Self::of(first)..=Self(last.time() << PLACE_BITS | (PLACES - 1)),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn rows() -> impl Strategy<Value = MessageRow> {
        let time = prop_oneof![0..3_i64, 1_800_000_000..1_800_000_003_i64, Just(i64::MAX)];
        let place = prop_oneof![0..2_i64, 254..258_i64, Just((1 << MessageRow::ARRIVAL_BITS) - 1)];
        (time, place).prop_map(|(time, place)| MessageRow(MessageRow::first_at(time).0 + place))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_key_gives_its_row_back_and_keeps_its_order_in_its_range(one in rows(), other in rows()) {
            let (key, other_key) = (IndexKey::of(one), IndexKey::of(other));
            prop_assert_eq!(key.row(), one);
            if key.is_crowded() == other_key.is_crowded() {
                prop_assert_eq!(key.cmp(&other_key), one.cmp(&other));
            }
            for crowded in [false, true] {
                let is_within = key.is_crowded() == crowded && one.time() == other.time();
                prop_assert_eq!(IndexKey::between(other, other, crowded).contains(&key), is_within);
            }
        }
    }
}
