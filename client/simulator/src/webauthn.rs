//! An account's passkey: the browser that signs with it, and the server's check of the signature.

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{
    ECDSA_P256_SHA256_ASN1, ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, KeyPair,
    UnparsedPublicKey,
};
use base64::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::Error;
use crate::error::{Verdict, require, violation};
use crate::people::PersonId;
use crate::world::World;

/// The flags for a user who was present and verified.
const VERIFIED: u8 = 0b101;

pub struct Passkey {
    id: Vec<u8>,
    key: EcdsaKeyPair,
}

/// What a browser's virtual authenticator needs, in standard base64.
#[derive(Serialize, Deserialize)]
pub struct ExportedPasskey {
    pub id: String,
    /// PKCS #8.
    pub private_key: String,
}

fn signed_data(authenticator: &[u8], client: &[u8]) -> Vec<u8> {
    [authenticator, &Sha256::digest(client)].concat()
}

impl World {
    fn passkey(&mut self, person: PersonId) -> &Passkey {
        let id = self.random_bytes::<16>();
        self[person].passkey.get_or_insert_with(|| {
            let key = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_ASN1_SIGNING);
            Passkey { id, key: key.expect("the system has randomness") }
        })
    }

    pub fn export_passkey(&mut self, person: PersonId) -> Result<ExportedPasskey, Error> {
        let Passkey { id, key } = self.passkey(person);
        let private_key = BASE64_STANDARD.encode(key.to_pkcs8v1().map_err(Error::refused)?);
        Ok(ExportedPasskey { id: BASE64_STANDARD.encode(id), private_key })
    }

    /// Takes request options and gives a credential, both in WebAuthn's JSON.
    pub fn sign_with_passkey(&mut self, person: PersonId, options: &str) -> Result<String, Error> {
        let options: Value = serde_json::from_str(options).map_err(Error::refused)?;
        let origin = &self.settings.passkey_origin;
        let client =
            json!({"type": "webauthn.get", "challenge": options["challenge"], "origin": origin})
                .to_string();
        let domain = Sha256::digest(options["rpId"].as_str().unwrap_or_default());
        let authenticator = [&domain[..], &[VERIFIED, 0, 0, 0, 0]].concat();
        let Passkey { id, key } = self.passkey(person);
        let signature =
            key.sign(&SystemRandom::new(), &signed_data(&authenticator, client.as_bytes()));
        let text = |bytes: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(bytes);
        let response = json!({
            "clientDataJSON": text(client.as_bytes()),
            "authenticatorData": text(&authenticator),
            "signature": text(signature.map_err(Error::refused)?.as_ref()),
            "userHandle": text(b"owner"),
        });
        let id = text(id);
        Ok(json!({"id": id, "rawId": id, "type": "public-key", "response": response}).to_string())
    }

    /// Whether this person's passkey signed `challenge` on the right page.
    pub fn verify_assertion(
        &mut self,
        person: PersonId,
        challenge: &str,
        credential_id: &[u8],
        assertion: &[u8],
    ) -> Verdict<bool> {
        let assertion: Value = serde_json::from_slice(assertion).map_err(violation)?;
        let bytes = |path| {
            let text = assertion.pointer(path).and_then(Value::as_str);
            text.and_then(|text| BASE64_URL_SAFE_NO_PAD.decode(text).ok()).ok_or_else(|| {
                violation(format!("an assertion needs {path} in unpadded base64url"))
            })
        };
        require(bytes("/rawId")? == credential_id, "the credential's id must be the assertion's")?;
        let (client, authenticator) =
            (bytes("/response/clientDataJSON")?, bytes("/response/authenticatorData")?);
        let seen: Value = serde_json::from_slice(&client).map_err(violation)?;
        let is_for_this = seen["type"] == "webauthn.get"
            && seen["challenge"] == challenge
            && seen["origin"] == self.settings.passkey_origin
            && authenticator.starts_with(&Sha256::digest(&self.settings.passkey_domain))
            && authenticator.get(32).is_some_and(|flags| flags & VERIFIED == VERIFIED);
        let Passkey { id, key } = self.passkey(person);
        let is_signed = UnparsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, key.public_key())
            .verify(&signed_data(&authenticator, &client), &bytes("/response/signature")?);
        Ok(is_for_this && id == credential_id && is_signed.is_ok())
    }
}
