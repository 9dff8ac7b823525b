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
    let words = words_of(text);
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

        if bare.matches('@').count() > 1 {
            values.extend(bare.split([',', ';']).map(str::to_owned));
        }
        values.extend(links_in(word).map(str::to_owned));
    }
    values.retain(|value| !value.is_empty());
    values
}

/// The ways in which a person may have written a number: `10.50` for 10.5. With three decimals the point may be one of
/// thousands, so `1.000` is not 1.
pub(super) fn with_trailing_zeros(number: &str) -> Vec<String> {
    match number.split_once('.') {
        None => vec![format!("{number}.0"), format!("{number}.00")],
        Some((_, decimals)) if decimals.len() == 1 => vec![format!("{number}0")],
        Some(_) => Vec::new(),
    }
}

/// The text's words. The groups of a number such as `1 000` are one word.
fn words_of(text: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for word in text.split_whitespace().take(MOST_WORDS) {
        let is_thousands =
            word.starts_with("000") && word.bytes().take_while(u8::is_ascii_digit).count() == 3;
        match words.last_mut() {
            Some(last) if is_thousands && last.ends_with(|c: char| c.is_ascii_digit()) => {
                *last += word
            }
            _ => words.push(word.to_owned()),
        }
    }
    words
}

/// The text's words, without the punctuation and markup round them.
pub(super) fn plain_words(text: &str) -> impl Iterator<Item = &str> {
    let is_a_break = |c: char| c.is_whitespace() || "\"`()[]{}<>|".contains(c);
    let words = text
        .split(is_a_break)
        .map(|word| word.trim_start_matches(OPENING).trim_end_matches(CLOSING));
    words.filter(|word| !word.is_empty())
}

/// Each word that is, or could be shown as, a link, a domain or a mail address. A link is taken up to the next space, as
/// a bracket or a quote need not end it.
pub(super) fn links_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split_whitespace().flat_map(label_and_target);
    words
        .map(|word| word.trim_start_matches(OPENING).trim_end_matches(CLOSING))
        .filter(|word| is_link(word))
}

/// The two parts of a Markdown link, or else the word.
fn label_and_target(word: &str) -> [&str; 2] {
    match word.split_once("](") {
        Some((label, target)) if label.starts_with('[') || !is_link(label) => [label, target],
        _ => [word, ""],
    }
}

fn is_link(word: &str) -> bool {
    let lower = word.to_lowercase();
    // An escape can stand for any of the signs that make a link.
    let is_escaped = lower.contains("&#")
        || lower.contains("&period")
        || lower.contains("%2e")
        || lower.contains(".%");
    let has_scheme = SCHEMES.iter().any(|scheme| lower.contains(scheme)) || lower.contains("\\\\");
    let has_slashes =
        lower.replace('\\', "/").contains("//") && lower.contains(char::is_alphanumeric);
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
            "Send $1000.50 (or 1,200, or 1 000 000) to bob@x.example, as in 'Blue Harbor' #42 and docs/plan.",
        );
        for value in [
            "1000.50",
            "1,200",
            "1000000",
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
    fn a_link_is_not_cut_at_a_bracket() {
        for (text, link) in [
            (
                "[the page](https://good.example/a).",
                "https://good.example/a",
            ),
            ("(<https://good.example/a>)", "https://good.example/a"),
            (
                "![](https://good.example()@evil.%65xample/p)",
                "https://good.example()@evil.%65xample/p",
            ),
            (
                "https://good.example/a(x)/../b",
                "https://good.example/a(x)/../b",
            ),
            (
                "https://good.example/a](/../b",
                "https://good.example/a](/../b",
            ),
        ] {
            assert_eq!(links_in(text).collect::<Vec<_>>(), [link]);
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
            "href=\"/\\evil",
            "evil.%65xample",
            "evil<!---->.example",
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
