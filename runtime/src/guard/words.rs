//! Finds whole values in what a person has written, and links in what a model has.

use serde_json::Value;

/// The longest value that a person can vouch for by saying it.
const MOST_WORDS_OF_A_VALUE: usize = 8;
const MOST_WORDS: usize = 2_000;

const OPENING: [char; 12] = ['"', '\'', '`', '(', '[', '{', '<', '*', '“', '‘', '«', '„'];
const CLOSING: [char; 17] = [
    '"', '\'', '`', ')', ']', '}', '>', '*', '”', '’', '»', '.', ',', ';', ':', '!', '?',
];
/// These stand before a value, and say what kind it is.
const SIGNS: [char; 6] = ['#', '@', '$', '€', '£', '¥'];
/// A browser reads each of these in a host's name as a dot.
const DOTS: [char; 4] = ['.', '。', '．', '｡'];
const SCHEMES: [&str; 8] = [
    "http:",
    "https:",
    "mailto:",
    "javascript:",
    "data:",
    "tel:",
    "sms:",
    "file:",
];

/// A plain value as the text by which it is compared, so that `7` and `"7"` are one value.
pub(super) fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => {
            let mut value = other.clone();
            toolwire_spec::json::canonicalize(&mut value);
            value.to_string()
        }
    }
}

/// Each value that the text holds whole: every run of words, with and without the punctuation round it.
pub(super) fn values_in(text: &str) -> Vec<String> {
    let words: Vec<&str> = text.split_whitespace().take(MOST_WORDS).collect();
    let mut values = Vec::new();
    // A full store drops the oldest values first, so the single words come last.
    for length in (1..=MOST_WORDS_OF_A_VALUE).rev() {
        for run in words.windows(length) {
            let run = run.join(" ");
            let bare = run.trim_start_matches(OPENING).trim_end_matches(CLOSING);
            if bare != run {
                values.push(bare.to_owned());
            }
            values.push(run);
        }
    }
    for word in &words {
        let bare = word.trim_start_matches(OPENING).trim_end_matches(CLOSING);
        // A mail domain such as `@x.example` is no link to that host.
        let unsigned = bare
            .strip_prefix(SIGNS)
            .filter(|rest| !bare.starts_with('@') || !rest.contains('.'))
            .unwrap_or(bare);
        values.push(unsigned.to_owned());
        values.extend(
            unsigned
                .strip_suffix("'s")
                .or(unsigned.strip_suffix("’s"))
                .map(str::to_owned),
        );
        values.extend(without_trailing_zeros(unsigned).map(str::to_owned));
        if bare.matches('@').count() > 1 {
            values.extend(bare.split([',', ';']).map(str::to_owned));
        }
        values.extend(links_in(word).map(str::to_owned));
    }
    values.retain(|value| !value.is_empty());
    values
}

/// `10.5` for `10.50`. With three decimals the point may be one of thousands, so `1.000` is not `1`.
fn without_trailing_zeros(word: &str) -> Option<&str> {
    let (whole, fraction) = word.split_once('.')?;
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    (is_digits(whole) && is_digits(fraction) && fraction.len() < 3)
        .then(|| word.trim_end_matches('0').trim_end_matches('.'))
}

/// The text's words, without the punctuation and markup round them.
pub(super) fn plain_words(text: &str) -> impl Iterator<Item = &str> {
    let is_a_break = |c: char| c.is_whitespace() || "\"`()[]{}<>|".contains(c);
    let words = text
        .split(is_a_break)
        .map(|word| word.trim_start_matches(OPENING).trim_end_matches(CLOSING));
    words.filter(|word| !word.is_empty())
}

/// Each word that is, or could be shown as, a link, a domain or a mail address.
pub(super) fn links_in(text: &str) -> impl Iterator<Item = &str> {
    plain_words(text).filter(|word| is_link(word))
}

fn is_link(word: &str) -> bool {
    let lower = word.to_lowercase();
    // An escape can stand for any of the signs that make a link.
    let is_escaped = lower.contains("&#") || lower.contains("&period") || lower.contains("%2e");
    let has_scheme = SCHEMES.iter().any(|scheme| lower.contains(scheme)) || lower.contains("\\\\");
    let has_slashes = lower.contains("//") && lower.contains(char::is_alphanumeric);
    let is_mail = lower
        .split_once('@')
        .is_some_and(|(user, host)| !user.is_empty() && !host.is_empty());
    is_escaped || has_scheme || has_slashes || is_mail || has_host(&lower)
}

/// Whether a dot is followed by what could be a top-level domain, or the word has an IPv4 address.
fn has_host(word: &str) -> bool {
    // Invisible characters and Markdown's backslashes do not keep a name from being a link.
    let visible: String = word
        .chars()
        .filter(|c| c.is_alphanumeric() || DOTS.contains(c) || "/:-_,".contains(*c))
        .collect();
    let labels: Vec<&str> = visible.split(DOTS).collect();
    let is_top_level = |label: &&str| label.chars().take_while(|c| c.is_alphabetic()).count() >= 2;
    let is_address =
        labels.len() >= 4 && labels[1..3].iter().all(|label| label.parse::<u8>().is_ok());
    is_address
        || labels
            .windows(2)
            .any(|pair| !pair[0].is_empty() && is_top_level(&pair[1]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_values_are_said() {
        let said = values_in(
            "Send $1000.50 (or 1,200) to bob@x.example, as in 'Blue Harbor' #42 and docs/plan.",
        );
        for value in [
            "1000.50",
            "1000.5",
            "1,200",
            "bob@x.example",
            "Blue Harbor",
            "42",
            "docs/plan",
        ] {
            assert!(said.iter().any(|own| own == value), "{value}");
        }
        for value in [
            "100",
            "1000",
            "50",
            "200",
            "1",
            "ob@x.example",
            "x.example",
            "bob",
            "docs",
            "4",
            "",
        ] {
            assert!(said.iter().all(|own| own != value), "{value}");
        }
    }

    #[test]
    fn links_are_found_in_each_disguise() {
        let links = [
            "evil.example",
            "[here](https://evil.example/a)",
            "a@evil",
            "<a href='//evil'>",
            "evil。example",
            "evil\u{200b}.\u{200b}example",
            "evil\\.example",
            "evil&#46;example",
            "10.0.0.1/x",
            "http:evil",
        ];
        for text in links {
            assert!(links_in(text).next().is_some(), "{text}");
        }
        assert_eq!(
            links_in("It costs 10.50, e.g. in v1.2... Thanks, @ann. // done").next(),
            None
        );
    }
}
