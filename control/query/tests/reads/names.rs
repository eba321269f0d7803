//! What a CHAT or TO argument resolves to.

use waxwing_api::TagChatRequest;
use waxwing_archive::NameKind;
use waxwing_query::{Reader, Scope, Target};

use crate::fixture::*;

fn people() -> Fixture {
    let fixture = Fixture::new();
    fixture.name(ANA, NameKind::Saved, "Ana Silva");
    fixture.name(BEN, NameKind::Push, "Mum");
    fixture.name(CY, NameKind::Saved, "Zoë Marsh");
    fixture.name(CHOIR, NameKind::Subject, "Banana choir [music]");
    [ANA, BEN, CHOIR].into_iter().for_each(|chat| fixture.say(chat, BEN, "hi"));
    fixture
}

fn loose(fixture: &Fixture, text: &str) -> Result<String, String> {
    fixture.within(&Scope::everything(), |reader| Ok(reader.chat(text)?.address.clone()))
}

fn strict(fixture: &Fixture, text: &str) -> Result<String, String> {
    fixture.within(&Scope::everything(), |reader| {
        Ok(match reader.recipient(text)? {
            Target::Known(entry) => entry.address.clone(),
            Target::New(address) => format!("new {address}"),
        })
    })
}

#[test]
fn reading_takes_the_closest_fit() {
    let fixture = people();
    for (text, chat) in [
        ("ana", ANA),
        ("SILVA ana", ANA),
        ("zoe", CY),
        ("mum", BEN),
        ("nan", CHOIR),
        ("(202) 555-0102", BEN),
        ("0103", CY),
        (CHOIR, CHOIR),
    ] {
        assert_eq!(loose(&fixture, text).as_deref(), Ok(chat), "{text}");
    }
    assert!(loose(&fixture, "nobody").unwrap_err().starts_with("no chat fits"));
}

#[test]
fn sending_takes_only_what_cannot_be_mistaken() {
    let mut fixture = people();
    for text in
        [" ana  SILVA ", "+1 202 555 0101", "12025550101@c.us", "12025550101:3@s.whatsapp.net"]
    {
        assert_eq!(strict(&fixture, text).as_deref(), Ok(ANA), "{text}");
    }
    for (text, suggestion) in
        [("Ana", "+12025550101"), ("Mum", "a name they chose"), ("555 0101", "Ana Silva")]
    {
        assert!(strict(&fixture, text).unwrap_err().contains(suggestion), "{text}");
    }
    assert!(strict(&fixture, "07700 900123").unwrap_err().contains("lacks a country"));
    fixture.settings.default_country = Some("GB".into());
    assert_eq!(strict(&fixture, "07700 900123").as_deref(), Ok("new 447700900123@s.whatsapp.net"));
}

#[test]
fn a_name_that_someone_took_does_not_stand_for_another() {
    let fixture = people();
    fixture.name(BEN, NameKind::Push, "Ana Silva");
    assert_eq!(loose(&fixture, "Ana Silva").as_deref(), Ok(ANA));
    fixture.name(BEN, NameKind::Push, "Ana");
    let error = loose(&fixture, "Ana").unwrap_err();
    assert!(error.contains("+12025550101") && error.contains("+12025550102"), "{error}");
    fixture.name(BEN, NameKind::Push, "+12025550149");
    assert!(loose(&fixture, "+12025550149").is_err());
}

#[test]
fn tags_come_by_hand_and_from_trusted_names() {
    let mut fixture = people();
    fixture.settings.tag_regex = r"\[(\w+)\]".to_owned().try_into().unwrap();
    fixture.name(BEN, NameKind::Push, "Ben [music]");
    assert_eq!(strict(&fixture, "#Music").as_deref(), Ok(CHOIR));

    let tag = |add: &[&str], remove: &[&str]| {
        let owned = |tags: &[&str]| tags.iter().map(|tag| tag.to_string()).collect();
        let request = TagChatRequest { chat: "ana".into(), add: owned(add), remove: owned(remove) };
        let tagged = fixture.archive.write(|tx| {
            Reader::new(tx, &Scope::everything(), &fixture.settings).tag_chat(&request)
        });
        tagged.unwrap().chat.unwrap().tags
    };
    assert_eq!(tag(&["#Family", "music"], &[]), ["Family", "music"]);
    assert!(strict(&fixture, "music").unwrap_err().contains("more than one"));
    assert_eq!(tag(&["family"], &["MUSIC"]), ["family"]);
    assert_eq!(strict(&fixture, "family").as_deref(), Ok(ANA));
}

#[test]
fn a_group_cannot_take_a_contacts_first_name_or_number() {
    let fixture = people();
    for subject in ["Ana", "(202) 555-0101"] {
        fixture.name(CHOIR, NameKind::Subject, subject);
        assert!(strict(&fixture, subject).unwrap_err().contains("+12025550101"), "{subject}");
    }
    fixture.name(CHOIR, NameKind::Subject, "Mum");
    assert_eq!(strict(&fixture, "mum").unwrap(), CHOIR);
}

#[test]
fn names_that_were_kept_give_way_to_every_change() {
    let fixture = people();
    let lid = "880000000000103@lid";
    assert_eq!(loose(&fixture, "silva").unwrap(), ANA);

    fixture.name(ANA, NameKind::Saved, "Ana Costa");
    assert!(loose(&fixture, "silva").is_err());
    fixture.name(lid, NameKind::Push, "Silva");
    assert_eq!(loose(&fixture, "silva").unwrap(), lid);
    fixture.write(|tx| tx.join(CY, lid));
    assert_eq!(loose(&fixture, "silva").unwrap(), CY);

    let as_assistant = || fixture.within(&Scope::except([]), |reader| reader.chat("mum").map(drop));
    assert_eq!(as_assistant(), Ok(()));
    fixture.write(|tx| tx.chat(BEN).and_then(|ben| tx.set_ignored(ben, true)));
    assert!(as_assistant().is_err());
}
