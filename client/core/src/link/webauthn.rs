//! The two JSON documents of the passkey step: the server's options and the browser's assertion.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};

use crate::AnswerError;

/// Real options and assertions take under 2 KiB.
const LONGEST: usize = 64 << 10;

/// What the options ask to have signed, and what a browser says that it signed.
#[derive(Deserialize)]
struct Challenged {
    challenge: String,
}

fn decode(text: &str) -> Option<Vec<u8>> {
    BASE64_URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok()
}

pub fn challenge_in(json: &[u8]) -> Option<Vec<u8>> {
    let json = Some(json).filter(|json| json.len() <= LONGEST)?;
    decode(&serde_json::from_slice::<Challenged>(json).ok()?.challenge)
}

/// Only these fields go to the server, whatever else a browser adds.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Credential {
    id: String,
    raw_id: String,
    r#type: String,
    response: Response,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Response {
    #[serde(rename = "clientDataJSON")]
    client_data: String,
    authenticator_data: String,
    signature: String,
    user_handle: Option<String>,
}

pub struct Assertion {
    pub credential_id: Vec<u8>,
    pub json: Vec<u8>,
}

impl Assertion {
    /// A console puts quotes around what it shows, and a terminal may break it into lines.
    pub fn read(pasted: &str, challenge: &[u8]) -> Result<Self, AnswerError> {
        let read = || {
            let pasted = Some(pasted).filter(|pasted| pasted.len() <= LONGEST)?;
            let object = pasted.get(pasted.find('{')?..=pasted.rfind('}')?)?;
            let credential: Credential =
                serde_json::from_str(&object.split_whitespace().collect::<String>()).ok()?;
            let Response { client_data, authenticator_data, signature, .. } = &credential.response;
            decode(authenticator_data).and(decode(signature))?;
            let signed = challenge_in(&decode(client_data)?)?;
            let credential_id = decode(&credential.raw_id)?;
            Some((signed, Self { credential_id, json: serde_json::to_vec(&credential).ok()? }))
        };
        let (signed, assertion) = read().ok_or(AnswerError::NotAnAssertion)?;
        if signed == challenge { Ok(assertion) } else { Err(AnswerError::OtherChallenge) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn credential(challenge: &str) -> String {
        let client = BASE64_URL_SAFE_NO_PAD.encode(format!(r#"{{"challenge":"{challenge}"}}"#));
        format!(
            r#"{{"id":"AQI","rawId":"AQI","type":"public-key","response":{{"clientDataJSON":"{client}","authenticatorData":"Aw","signature":"BA","userHandle":null}}}}"#
        )
    }

    #[test]
    fn a_paste_means_the_same_however_it_was_copied() {
        let clean = credential("CQ");
        let wrapped: Vec<_> = clean.as_bytes().chunks(17).map(String::from_utf8_lossy).collect();
        let with_more = clean.replacen('{', r#"{"clientExtensionResults": {"prf": "x"}, "#, 1);
        for pasted in [format!("< '{clean}'\n"), wrapped.join("\r\n"), with_more] {
            let assertion = Assertion::read(&pasted, &[9]).unwrap();
            assert_eq!(
                (assertion.credential_id, assertion.json),
                (vec![1, 2], clean.clone().into())
            );
        }
    }

    #[test]
    fn a_part_of_a_paste_or_an_old_one_is_refused() {
        let clean = credential("CQ");
        for end in 0..clean.len() {
            let refusal = Assertion::read(&clean[..end], &[9]).err();
            assert_eq!(refusal, Some(AnswerError::NotAnAssertion));
        }
        assert_eq!(Assertion::read("} {", &[9]).err(), Some(AnswerError::NotAnAssertion));
        assert_eq!(Assertion::read(&clean, &[8]).err(), Some(AnswerError::OtherChallenge));
    }
}
