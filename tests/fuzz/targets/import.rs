//! Chat exports, as text or in a zip, and JSONL, imported into an archive and exported again.

#![no_main]

use std::fs;
use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use waxwing_api::{ExportFormat, ImportFormat, ImportRequest};
use waxwing_fuzz::{Account, write_seeds, zip};
use waxwing_transfer::Error;

/// In the first byte, whose low two bits are the date order and next two the export's format.
const ZIPPED: u8 = 16;
const NAMES_ME: u8 = 32;

static ACCOUNT: LazyLock<Account> = LazyLock::new(Account::create);

fuzz_target!(init: write_seeds(SEEDS), |input: &[u8]| {
    let [choice, bytes @ ..] = input else { return };
    let path = ACCOUNT.directory().join("WhatsApp Chat with Ann.txt");
    fs::write(&path, if choice & ZIPPED == 0 { bytes.into() } else { zip(bytes) }).unwrap();
    let request = ImportRequest {
        path: path.to_str().unwrap().into(),
        date_order: (choice & 3).into(),
        me: if choice & NAMES_ME == 0 { "" } else { "Bob" }.into(),
        ..Default::default()
    };
    check(&request, [ExportFormat::Csv, ExportFormat::Txt, ExportFormat::Html].get(usize::from(choice >> 2) & 3));
});

fn check(request: &ImportRequest, format: Option<&ExportFormat>) {
    let Account { archive, settings, .. } = &*ACCOUNT;
    let import = || waxwing_transfer::import(archive, settings, request.clone(), &mut |_| true);
    let summary = match import() {
        Ok(summary) => summary,
        Err(error @ (Error::Archive(_) | Error::Sql(_))) => panic!("blamed on storage: {error}"),
        Err(_) => return assert_eq!(ACCOUNT.export(ExportFormat::Jsonl), ""),
    };
    ACCOUNT.assert_consistent();
    let exported = ACCOUNT.export(ExportFormat::Jsonl).lines().count() as u64;
    if summary.format() == ImportFormat::ChatExport {
        assert_eq!(exported, summary.added);
    }
    if let Some(format) = format {
        ACCOUNT.export(*format);
    }
    if let Ok(again) = import() {
        assert_eq!(again.added, 0, "the same file adds nothing the second time");
    }
    ACCOUNT.empty();
}

const SEEDS: [(u8, &str); 9] = [
    (
        0,
        "27/03/2022, 21:41 - Ann: hi\nthere\n27/03/2022, 21:42 - Bob: <Media omitted>\n\
         27/03/2022, 21:43 - Ann added Bob\n27/03/2022, 21:44 - +1 202-555-0101: null\n",
    ),
    (
        NAMES_ME | 4,
        "[3/27/22, 9:41:00\u{202f}PM] Bob: ok \u{200e}<This message was edited>\n\
         \u{200e}[3/27/22, 9:42:00 PM] Ann: \u{200e}image omitted\n\
         [3/27/22, 9:43:00 PM] Ann: \u{200e}Missed video call\n",
    ),
    (
        8,
        "27.03.22, 21:41 - Ann: POLL:\nWhen?\nOPTION: six (2 votes)\n\
         27.03.22, 21:42 - Ann: location: https://maps.google.com/?q=52.5,13.4\n\
         27.03.22, 21:43 - Bob: This message was deleted\n",
    ),
    (12, "[R4/3/27 21:41:00] 李: 好\n[2022年3月27日 午後9:41:00] Ann: a\n"),
    (1, "\u{200f}۲۷/۳/۲۰۲۲، ۲۱:۴۱ - Ann: a\n30/10/2022, 02:30 - Bob: b\n"),
    (
        ZIPPED | 8,
        "_chat.txt\0[27/03/2022, 21:41:00] Ann: \u{200e}<attached: 00000001-PHOTO-2022-03-27-21-41-00.jpg>\n\
         \x0000000001-PHOTO-2022-03-27-21-41-00.jpg\0picture",
    ),
    (
        ZIPPED,
        "WhatsApp Chat with Ann.txt\x0027/03/2022, 21:41 - Ann: PTT-20220327-WA0001.opus (file attached)\n\
         \0PTT-20220327-WA0001.opus\0sound",
    ),
    (
        4,
        r#"{"chat":"12025550101@s.whatsapp.net","chatName":"Ann","time":"2022-03-27T21:41:00Z","whatsappId":"A","sender":"12025550101@s.whatsapp.net","senderName":"Ann","text":"hi","edited":true,"starred":true,"reactions":[{"emoji":"a","sender":"1@lid"}]}
{"chat":"12025550101@s.whatsapp.net","time":"2022-03-27T21:42:00Z","fromMe":true,"sender":"12025550100@s.whatsapp.net","kind":2,"attachment":{"fileName":"a.jpg","mimeType":"image/jpeg","size":"9"},"replyTo":{"whatsappId":"A","sender":"1@lid","text":"hi"},"mentions":[{"id":"1@lid"}],"expireTime":"2030-01-01T00:00:00Z","kept":true,"album":"A","transcript":"hi"}"#,
    ),
    (
        8,
        r#"{"chat":"120363000000000001@g.us","chatKind":2,"time":"2022-03-27T21:41:00Z","senderName":"Bob","kind":8,"location":{"latitude":52.5,"longitude":13.4},"poll":{"question":"When?","options":[{"name":"six"}]},"call":{"video":true,"seconds":9},"contactCards":[{"name":"A","vcard":"B"}],"event":{"name":"A"},"earlierVersions":[{"text":"a","time":"2022-03-27T21:41:00Z"}],"delivery":2}"#,
    ),
];
