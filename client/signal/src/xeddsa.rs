//! Signatures by Curve25519 keys, as Signal deploys XEdDSA.
//!
//! Unlike the published scheme, the sign of the signer's Edwards key is not forced to zero: it
//! travels in the top bit of the signature.
//!
//! One rule decides acceptance, singly and in a batch: `s` is reduced, the key does not have small
//! order, and `8(sB - R - hA)` is zero. Without the factor of eight a signer could craft a signature
//! whose fate depended on the batch that it fell into.

use std::cell::RefCell;
use std::collections::HashMap;

use curve25519_dalek::constants::ED25519_BASEPOINT_POINT;
use curve25519_dalek::edwards::CompressedEdwardsY;
use curve25519_dalek::traits::VartimeMultiscalarMul;
use curve25519_dalek::{EdwardsPoint, MontgomeryPoint, Scalar};
use rand::{CryptoRng, RngExt};
use sha2::{Digest, Sha512};
use zeroize::Zeroizing;

use crate::{KeyPair, PublicKey, Secret};

pub type Signature = [u8; 64];

const SIGN_BIT: u8 = 0x80;

/// Keeps the nonce's hash input apart from any challenge's, which starts with a point.
const NONCE_PREFIX: [u8; 32] = {
    let mut prefix = [0xFF; 32];
    prefix[0] = 0xFE;
    prefix
};

/// Larger batches save little more.
const BATCH: usize = 4096;
/// A batch with a forgery is cut into this many parts, and so on until they are single claims.
const PARTS: usize = 16;
/// How many converted keys a thread keeps from one batch to the next.
const MOST_SIGNERS: usize = 1024;

impl KeyPair {
    pub fn sign(&self, message: &[u8], rng: &mut (impl CryptoRng + ?Sized)) -> Signature {
        let (secret, public) = self.edwards();
        let noise = Secret::<64>::random(rng);
        let nonce =
            Zeroizing::new(hash(&[&NONCE_PREFIX, secret.as_bytes(), message, noise.expose()]));
        let commitment = EdwardsPoint::mul_base(&nonce).compress();
        let challenge = hash(&[commitment.as_bytes(), public.as_bytes(), message]);

        let mut signature = [0; 64];
        signature[..32].copy_from_slice(commitment.as_bytes());
        signature[32..].copy_from_slice((*nonce + challenge * *secret).as_bytes());
        signature[63] |= public.as_bytes()[31] & SIGN_BIT;
        signature
    }
}

impl PublicKey {
    #[must_use]
    pub fn verify(&self, message: &[u8], signature: &[u8]) -> bool {
        let claim = Claim { key: *self, message, signature };
        Signers::default().equation(&claim).is_some_and(|equation| equation.holds())
    }
}

/// The claim that `key` signed `message`.
pub struct Claim<'a> {
    pub key: PublicKey,
    pub message: &'a [u8],
    pub signature: &'a [u8],
}

/// Gives for each claim what [`PublicKey::verify`] would, several times faster.
pub fn verify_batch(claims: &[Claim<'_>], rng: &mut dyn CryptoRng) -> Vec<bool> {
    thread_local!(static SIGNERS: RefCell<Signers> = RefCell::default());
    let mut verdicts = Vec::with_capacity(claims.len());
    for batch in claims.chunks(BATCH) {
        let equations: Vec<_> = SIGNERS.with_borrow_mut(|signers| {
            if signers.0.len() > MOST_SIGNERS {
                *signers = Signers::default();
            }
            batch.iter().map(|claim| signers.equation(claim)).collect()
        });
        judge(&equations, rng, &mut verdicts);
    }
    verdicts
}

fn judge(equations: &[Option<Equation>], rng: &mut dyn CryptoRng, verdicts: &mut Vec<bool>) {
    if let [single] = equations {
        verdicts.push(single.as_ref().is_some_and(Equation::holds));
    } else if all_hold(equations.iter().flatten(), rng) {
        verdicts.extend(equations.iter().map(Option::is_some));
    } else {
        equations
            .chunks(equations.len().div_ceil(PARTS))
            .for_each(|part| judge(part, rng, verdicts));
    }
}

/// Checks a random linear combination, in which each signer's key appears once.
fn all_hold<'a>(equations: impl Iterator<Item = &'a Equation>, rng: &mut dyn CryptoRng) -> bool {
    let mut base = Scalar::ZERO;
    let mut by_signer = HashMap::new();
    let mut terms = Vec::new();
    for Equation { signer, commitment, challenge, response } in equations {
        let weight = Scalar::from(rng.random::<u128>());
        base -= weight * response;
        by_signer.entry(signer.encoded).or_insert((Scalar::ZERO, signer.point)).0 +=
            weight * challenge;
        terms.push((weight, *commitment));
    }
    terms.extend(by_signer.into_values());
    terms.push((base, ED25519_BASEPOINT_POINT));
    let (scalars, points) = (terms.iter().map(|term| term.0), terms.iter().map(|term| term.1));
    EdwardsPoint::vartime_multiscalar_mul(scalars, points).is_small_order()
}

/// `response * B = commitment + challenge * signer`.
struct Equation {
    signer: Signer,
    commitment: EdwardsPoint,
    challenge: Scalar,
    response: Scalar,
}

impl Equation {
    fn holds(&self) -> bool {
        let expected = EdwardsPoint::vartime_double_scalar_mul_basepoint(
            &self.challenge,
            &-self.signer.point,
            &self.response,
        );
        (expected - self.commitment).is_small_order()
    }
}

#[derive(Clone, Copy)]
struct Signer {
    point: EdwardsPoint,
    encoded: CompressedEdwardsY,
}

/// Keys in Edwards form, by key and sign. A conversion costs as much as a batched check.
#[derive(Default)]
struct Signers(HashMap<(PublicKey, u8), Option<Signer>>);

impl Signers {
    fn equation(&mut self, claim: &Claim<'_>) -> Option<Equation> {
        let (commitment, response) = claim.signature.split_first_chunk::<32>()?;
        let mut response: [u8; 32] = response.try_into().ok()?;
        let sign = response[31] >> 7;
        response[31] &= !SIGN_BIT;
        let signer = (*self.0.entry((claim.key, sign)).or_insert_with(|| {
            let point = MontgomeryPoint(*claim.key.as_bytes()).to_edwards(sign)?;
            (!point.is_small_order()).then(|| Signer { point, encoded: point.compress() })
        }))?;
        Some(Equation {
            signer,
            commitment: CompressedEdwardsY(*commitment).decompress()?,
            challenge: hash(&[commitment, signer.encoded.as_bytes(), claim.message]),
            response: Scalar::from_canonical_bytes(response).into_option()?,
        })
    }
}

fn hash(parts: &[&[u8]]) -> Scalar {
    let digest = parts.iter().fold(Sha512::new(), Sha512::chain_update).finalize();
    Scalar::from_bytes_mod_order_wide(&digest.into())
}

#[cfg(test)]
mod tests {
    use curve25519_dalek::constants::EIGHT_TORSION;
    use rand::SeedableRng;
    use rand::rngs::StdRng;

    use super::*;

    #[test]
    fn a_commitment_with_torsion_has_the_same_fate_alone_and_in_any_batch() {
        let rng = &mut StdRng::seed_from_u64(1);
        let key = KeyPair::generate(rng);
        let (secret, public) = key.edwards();
        let honest = key.sign(b"hello", rng);
        for torsion in EIGHT_TORSION {
            let nonce = Scalar::from(rng.random::<u128>());
            let commitment = (EdwardsPoint::mul_base(&nonce) + torsion).compress().to_bytes();
            let response = nonce + hash(&[&commitment, public.as_bytes(), b"hello"]) * *secret;
            let mut crafted = [commitment, response.to_bytes()].concat();
            crafted[63] |= public.as_bytes()[31] & SIGN_BIT;

            assert!(key.public().verify(b"hello", &crafted));
            let claims = [&crafted[..], &honest].map(|signature| Claim {
                key: key.public(),
                message: b"hello",
                signature,
            });
            let equations = claims.map(|claim| Signers::default().equation(&claim).unwrap());
            assert!((0..16).all(|_| all_hold(equations.iter(), rng)));
        }
    }

    #[test]
    fn a_key_of_small_order_signs_nothing() {
        // For such a key any `R = sB` satisfies the equation.
        let signature =
            [ED25519_BASEPOINT_POINT.compress().to_bytes(), Scalar::ONE.to_bytes()].concat();
        for point in EIGHT_TORSION {
            assert!(
                !PublicKey::from_bytes(point.to_montgomery().0).verify(b"anything", &signature)
            );
        }
    }
}
