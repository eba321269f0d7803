//! Seeded properties of the guard chain, checked against plain counting.

use jiff::civil::Time;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use waxwing_api::Guard;
use waxwing_policy::SendConfig;
use waxwing_policy::clock::Tick;
use waxwing_policy::guard::{Act, Attempt, Authority, Facts, Refusal, Verdict, judge};
use waxwing_policy::rules::Level;
use waxwing_policy::usage::{DAY, MINUTE, Usage};

const OWNER: Authority = Authority::Owner { first_contact: true, again: false };

fn config(toml: &str) -> SendConfig {
    toml::from_str(toml).unwrap()
}

fn attempt(act: Act, authority: Authority) -> Attempt {
    Attempt { act, authority, content: [0; 32], forbidden: None, recipient: "+12025550101".into() }
}

/// Nothing stands in the way.
fn open() -> Facts {
    Facts {
        enabled: true,
        paused: false,
        barred: None,
        stranger: false,
        restriction: None,
        usage: Usage::default(),
        last_duplicate: None,
        waiting: Vec::new(),
        now: Tick(0),
        local: Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC),
    }
}

fn refusal(verdict: Verdict) -> Option<Refusal> {
    if let Verdict::Refused(refusal) = verdict { Some(refusal) } else { None }
}

/// The most that any window of `length` holds.
fn busiest(times: &[Tick], length: SignedDuration) -> usize {
    let within = |start: &Tick| {
        times.iter().filter(|time| *time >= start && time.since(*start) < length).count()
    };
    times.iter().map(within).max().unwrap_or(0)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_pattern_of_attempts_beats_a_cap_and_each_wait_is_exact(
        (minute, day, firsts, gap) in (1..6usize, 1..30usize, 1..4usize, 0..8i64),
        steps in prop::collection::vec((prop_oneof![8 => 0..9_000i64, 1 => 0..40_000_000i64], any::<bool>(), any::<bool>()), 0..120),
    ) {
        let config = config(&format!("per_minute = {minute}\nper_day = {day}\nfirst_contacts_per_day = {firsts}\nmin_gap = '{gap}s'"));
        let (mut facts, mut messages, mut strangers, mut reactions) = (open(), vec![], vec![], vec![]);
        for (pause, stranger, reacts) in steps {
            (facts.now, facts.stranger) = (Tick(facts.now.0 + pause), stranger);
            let attempt = attempt(if reacts { Act::Reaction } else { Act::Message }, OWNER);
            match judge(&attempt, &facts, &config) {
                Verdict::Go(permit) => {
                    facts.usage.count(&permit);
                    if reacts { &mut reactions } else { &mut messages }.push(facts.now);
                    strangers.extend((stranger && !reacts).then_some(facts.now));
                }
                Verdict::Refused(Refusal { guard, wait, .. }) => {
                    let guard_after = |wait| {
                        let later = Facts { now: facts.now.plus(wait), ..facts.clone() };
                        refusal(judge(&attempt, &later, &config)).map(|refusal| refusal.guard)
                    };
                    prop_assert_ne!(guard_after(wait.unwrap()), Some(guard));
                    prop_assert_eq!(guard_after(wait.unwrap() - SignedDuration::from_secs(1)), Some(guard));
                }
                Verdict::NeedsApproval => prop_assert!(false, "the owner was asked for approval"),
            }
        }
        prop_assert!(busiest(&messages, MINUTE) <= minute && busiest(&messages, DAY) <= day);
        prop_assert!(busiest(&messages, SignedDuration::from_secs(gap)) <= 1);
        prop_assert!(busiest(&strangers, DAY) <= firsts && busiest(&reactions, MINUTE) <= 15);
    }

    #[test]
    fn the_first_obstacle_in_the_chain_is_the_one_named(obstacles in prop::array::uniform12(prop::bool::weighted(0.15)), approved: bool) {
        let [off, paused, barred, unlisted, file, unnamed, restricted, night, day, minute, gap, repeat] = obstacles;
        let mut facts = Facts {
            enabled: !off,
            paused,
            barred: barred.then(|| Refusal::new(Guard::NeverSend, "")),
            stranger: true,
            restriction: restricted.then_some((463, Tick(1))),
            last_duplicate: repeat.then_some(Tick(0)),
            ..open()
        };
        let Verdict::Go(earlier) = judge(&attempt(Act::Message, OWNER), &open(), &config("")) else { unreachable!() };
        facts.usage.count(&earlier);
        let config = config(&format!(
            "hours = '{}'\nper_day = {}\nper_minute = {}\nmin_gap = '{}s'",
            if night { "8-22" } else { "any" }, 2 - u8::from(day), 2 - u8::from(minute), u8::from(gap),
        ));
        let level = if unlisted { Level::Read } else { Level::Send };
        let attempt = Attempt {
            forbidden: file.then(|| Refusal::new(Guard::Attachment, "")),
            ..attempt(Act::Message, Authority::Delegate { level, named: !unnamed, approved })
        };
        let order = [
            Guard::SendingOff, Guard::Paused, Guard::NeverSend, Guard::Access, Guard::Attachment, Guard::FirstContact,
            Guard::Restricted, Guard::Hours, Guard::DayCap, Guard::MinuteCap, Guard::Gap, Guard::Duplicate,
        ];
        let expected = order.into_iter().zip(obstacles).find_map(|(guard, stands)| stands.then_some(guard));
        match judge(&attempt, &facts, &config) {
            Verdict::Refused(refusal) => prop_assert_eq!(Some(refusal.guard), expected),
            Verdict::NeedsApproval => prop_assert!(expected.is_none() && !approved),
            Verdict::Go(_) => prop_assert!(expected.is_none() && approved),
        }
    }

    #[test]
    fn hours_wrap_midnight_and_name_their_opening(opens in 0..24i8, length in 1..24i8, minutes in 0..525_600i64) {
        let config = config(&format!("hours = '{opens}:00-{}:00'", (opens + length) % 24));
        let zone = TimeZone::get("Europe/Berlin").unwrap();
        let local = Timestamp::from_second(1_800_000_000 + minutes * 60).unwrap().to_zoned_datetime(zone);
        let is_open = (local.hour() - opens).rem_euclid(24) < length;
        let refusal = refusal(judge(&attempt(Act::Message, OWNER), &Facts { local: local.clone(), ..open() }, &config));
        prop_assert_eq!(refusal.is_none(), is_open);
        if let Some(refusal) = refusal {
            prop_assert_eq!((&local + refusal.wait.unwrap()).time(), Time::new(opens, 0, 0, 0).unwrap());
        }
    }
}

#[test]
fn hours_caps_and_gap_never_stop_the_owner_from_revoking() {
    let config = config("hours = '08:00-22:00'\nper_minute = 0\nper_day = 0");
    assert!(matches!(judge(&attempt(Act::Revoke, OWNER), &open(), &config), Verdict::Go(_)));
    let delegate =
        Authority::Delegate { level: Level::SendUnconfirmed, named: true, approved: false };
    assert!(refusal(judge(&attempt(Act::Revoke, delegate), &open(), &config)).is_some());
    assert!(
        refusal(judge(&attempt(Act::Revoke, OWNER), &Facts { paused: true, ..open() }, &config))
            .is_some()
    );
}

#[test]
fn settings_past_a_ceiling_or_out_of_form_do_not_load() {
    for (line, cause) in [
        ("per_minute = 21", "ceiling of 20"),
        ("per_day = 201", "ceiling of 200"),
        ("min_gap = '-5s'", "from 0s"),
        ("min_gap = 'soon'", "from 0s"),
        ("hours = '25:00-26:00'", "08:00-22:00"),
        ("attach_dirs = ['share']", "absolute"),
        ("per_hour = 1", "unknown field"),
    ] {
        let error = toml::from_str::<SendConfig>(line).unwrap_err().to_string();
        assert!(error.contains(cause), "{line}: {error}");
    }
    let loose =
        config("per_minute = 20\nduplicate_window = '7d'\nhours = '22:30-6'\ncommand = '/bin/a b'");
    assert_eq!(config(&toml::to_string(&loose).unwrap()), loose);
    assert_eq!(loose.command, ["/bin/a b"]);
}
