//! Phone numbers as people write them, turned into the digits that would be dialled from abroad.

use phonenumber::country::Id;

use crate::{digits, fold};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PhoneError {
    #[error("that is not a phone number; write one such as +1 202 555 0101")]
    NotANumber,
    #[error(
        "that number lacks a country; start it with + and the country code, or set default_country"
    )]
    NoCountry,
    #[error("default_country must be a two-letter country code, such as GB")]
    UnknownCountry,
}

/// A country code and subscriber number have at most 15 digits together (E.164).
const DIGITS: std::ops::RangeInclusive<usize> = digits::TAIL..=15;

/// Returns the country code and number, digits only. `default_country` is a code such as `GB`.
pub fn parse(text: &str, default_country: Option<&str>) -> Result<String, PhoneError> {
    let Written { digits, has_plus } = Written::read(text).ok_or(PhoneError::NotANumber)?;
    let country = default_country.filter(|code| !code.is_empty()).map(country).transpose()?;
    let number = match (has_plus, country) {
        (true, _) => digits,
        (false, Some(country)) => dialled_in(country, digits)?,
        (false, None) => match digits.strip_prefix("00") {
            Some(rest) => rest.to_owned(),
            None if is_plainly_international(&digits) => digits,
            None => return Err(PhoneError::NoCountry),
        },
    };
    let number = without_trunk_zero(number);
    if DIGITS.contains(&number.len()) && !number.starts_with('0') {
        Ok(number)
    } else {
        Err(PhoneError::NotANumber)
    }
}

/// Whether the digits from [`parse`] are a known kind of number, or as long as their country's mobile
/// numbers. The library's ranges age, and its lengths hardly do.
pub fn is_whole(digits: &str) -> bool {
    let Ok(number) = phonenumber::parse(None, display(digits)) else { return false };
    let code = number.code().value();
    let length = (digits.len() - code.to_string().len()) as u16;
    let mobile = number_plan(code).and_then(|plan| plan.descriptors().mobile());
    mobile.is_some_and(|mobile| mobile.possible_length().contains(&length))
        || number.is_valid() && dialled(&number) == digits
}

/// The digits of `text`, if it holds nothing but digits and what people put between them.
pub fn digits(text: &str) -> Option<String> {
    Written::read(text).map(|written| written.digits)
}

/// Whether `typed`, which are digits, are part of `number` or are its national form.
pub fn holds(number: &str, typed: &str) -> bool {
    number.contains(typed)
        || (typed.len() >= digits::TAIL
            && number.ends_with(typed.trim_start_matches('0'))
            && !typed.bytes().all(|digit| digit == b'0'))
}

/// A number as waxwing shows it, and as every argument takes it back.
pub fn display(digits: &str) -> String {
    format!("+{digits}")
}

/// Checks a `default_country` setting.
pub fn check_country(code: &str) -> Result<(), PhoneError> {
    country(code).map(drop)
}

fn country(code: &str) -> Result<Id, PhoneError> {
    code.trim().to_ascii_uppercase().parse().map_err(|_| PhoneError::UnknownCountry)
}

struct Written {
    digits: String,
    has_plus: bool,
}

impl Written {
    fn read(text: &str) -> Option<Self> {
        let folded = fold(text);
        let text = folded.trim().trim_start_matches("tel:").trim_start_matches('(');
        let rest = text.strip_prefix('+');
        let body = rest.map_or_else(|| text.to_owned(), |rest| rest.replace("(0)", ""));
        let digits: String = body.chars().filter(char::is_ascii_digit).collect();
        let is_clean = body
            .bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'\t' || digits::is_spacing(byte));
        (is_clean && !digits.is_empty() && digits.len() <= 20)
            .then_some(Self { digits, has_plus: rest.is_some() })
    }
}

fn dialled_in(country: Id, digits: String) -> Result<String, PhoneError> {
    let national =
        phonenumber::parse(Some(country), &digits).map_err(|_| PhoneError::NotANumber)?;
    if !national.is_valid() && is_plainly_international(&digits) {
        return Ok(digits);
    }
    Ok(dialled(&national))
}

/// Hardly any country's own numbers reach twelve digits without a leading zero.
fn is_plainly_international(digits: &str) -> bool {
    !digits.starts_with('0')
        && (digits.len() >= 12
            || (digits.len() == 11
                && phonenumber::parse(None, display(digits)).is_ok_and(|number| number.is_valid())))
}

/// Mends `+44 07700…`. The library is trusted with nothing else here, since its tables age.
fn without_trunk_zero(digits: String) -> String {
    if digits.starts_with('1') || !digits.bytes().take(4).any(|digit| digit == b'0') {
        return digits;
    }
    let Ok(number) = phonenumber::parse(None, display(&digits)) else { return digits };
    let code = number.code().value();
    let has_trunk_zero = number_plan(code).is_some_and(|plan| plan.national_prefix() == Some("0"));
    match digits.strip_prefix(&format!("{code}0")) {
        Some(national) if has_trunk_zero => format!("{code}{}", national.trim_start_matches('0')),
        _ => digits,
    }
}

fn number_plan(code: u16) -> Option<&'static phonenumber::Metadata> {
    phonenumber::metadata::DATABASE.by_code(&code)?.first().copied()
}

fn dialled(number: &phonenumber::PhoneNumber) -> String {
    format!("{}{}", number.code().value(), number.national())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_dialled_digits() {
        for (text, country, digits) in [
            ("+44 7700 900123", None, "447700900123"),
            ("+44 (0)7700-900123", None, "447700900123"),
            ("+44 07700 900123", Some("US"), "447700900123"),
            ("44 07700 900123", None, "447700900123"),
            ("0044 7700 900123", None, "447700900123"),
            ("447700900123", Some("US"), "447700900123"),
            ("447700900123", Some("GB"), "447700900123"),
            ("07700 900123", Some("gb"), "447700900123"),
            ("011 44 7700 900123", Some("US"), "447700900123"),
            ("(202) 555-0101", Some("US"), "12025550101"),
            ("1 202 555 0101", None, "12025550101"),
            ("001 202 555 0101", Some("GB"), "12025550101"),
            ("12025550101", Some("GB"), "12025550101"),
            ("\u{202a}+1 202‑555‑0101\u{202c}", None, "12025550101"),
            ("tel:+1.202.555.0101", None, "12025550101"),
            ("+39 06 6988 1234", None, "390669881234"),
            ("+٢٠ ١٠٠ ١٢٣ ٤٥٦٧", None, "201001234567"),
        ] {
            assert_eq!(parse(text, country).as_deref(), Ok(digits), "{text} in {country:?}");
        }
    }

    #[test]
    fn a_number_with_a_digit_too_few_or_too_many_is_not_whole() {
        for digits in ["12025550171", "447700900123", "442079460123", "4915123456789"] {
            assert!(is_whole(digits), "{digits}");
        }
        for digits in ["1202555017", "120255501711", "44770090012", "4477009001234", "9991234567"] {
            assert!(!is_whole(digits), "{digits}");
        }
    }

    #[test]
    fn doubtful_numbers_are_refused() {
        assert_eq!(parse("07700 900123", None), Err(PhoneError::NoCountry));
        assert_eq!(parse("202 555 0101", None), Err(PhoneError::NoCountry));
        assert_eq!(parse("202 555 0101", Some("Narnia")), Err(PhoneError::UnknownCountry));
        for text in ["", "Ana", "+1 202", "+1 800 FLOWERS", "+1 202 555 0101 +1 202 555 0102"] {
            assert_eq!(parse(text, Some("US")), Err(PhoneError::NotANumber), "{text}");
        }
    }
}
