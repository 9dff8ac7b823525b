//! Splits names and text into words.

/// Splits at anything but letters and digits, and where the case turns: `getHTTPStatus` is `get http status`.
pub fn split(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|run| !run.is_empty())
    {
        let letters: Vec<(usize, char)> = run.char_indices().collect();
        let mut start = 0;
        for (index, pair) in letters.windows(2).enumerate() {
            let ((_, before), (offset, letter)) = (pair[0], pair[1]);
            // The `s` of `URLs` starts no word.
            let word_follows = letters.len() > index + 3 && letters[index + 2].1.is_lowercase();
            if letter.is_uppercase() && (!before.is_uppercase() || word_follows) {
                words.push(run[start..offset].to_lowercase());
                start = offset;
            }
        }
        words.push(run[start..].to_lowercase());
    }
    words
}
