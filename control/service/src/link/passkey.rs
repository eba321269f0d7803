//! The script with which the owner makes a passkey's assertion in their own browser.

use base64::{Engine, prelude::BASE64_STANDARD};

const FUNCTION: &str = include_str!("passkey.js");

/// The options are in base64, in which nothing can end the string that holds them.
pub fn script(options: &str) -> String {
    let code = FUNCTION.lines().map(str::trim).filter(|line| !line.starts_with('/'));
    let function = code.collect::<String>();
    format!("({})(\"{}\")", function.trim_end_matches(';'), BASE64_STANDARD.encode(options))
}

#[cfg(test)]
mod tests {
    #[test]
    fn whatever_the_server_sends_changes_only_the_string_at_the_end() {
        let (plain, hostile) =
            (super::script(""), super::script("\");alert(`\u{1b}[2J\n</script>"));
        let data = hostile.strip_prefix(plain.trim_end_matches("\")")).unwrap();
        let data = data.strip_suffix("\")").unwrap();
        assert!(data.chars().all(|c| c.is_ascii_alphanumeric() || "+/=".contains(c)), "{data}");
        assert!(!plain.contains('\n') && !plain.contains("//"), "{plain}");
    }
}
