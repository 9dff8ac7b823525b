//! Whether a key that no schema declares is a misspelling of one that is declared.

/// What may stand between the words of a key.
const SEPARATORS: [char; 4] = ['_', '-', '.', ' '];
/// A typo is looked for only where the longer key has this many letters. Short keys are too often different words, as
/// `data` and `date` are.
const SHORTEST_WITH_TYPO: usize = 5;
/// A word that is shorter than this tells keys apart by each letter, as in `user_id` and `user_ip`.
const SHORTEST_WORD_WITH_TYPO: usize = 3;

/// How a key differs from a declared one. An earlier kind is surer to be a mistake.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum NearMiss {
    /// Only in case and separators: `dryRun` for `dry_run`.
    Style,
    /// By a plural, or by one letter that is added, missing, wrong or swapped with the next.
    Typo,
}

/// A key without its case and separators.
pub(super) struct FoldedKey(Vec<Letter>);

#[derive(Clone, Copy)]
struct Letter {
    lower: char,
    /// The length of the word that it is in.
    word_length: usize,
}

impl FoldedKey {
    pub fn new(key: &str) -> Self {
        let mut letters = Vec::new();
        let mut word = Vec::new();
        let mut follows_lower_case = false;
        for letter in key.chars() {
            let is_separator = SEPARATORS.contains(&letter);
            if is_separator || (follows_lower_case && letter.is_uppercase()) {
                end_word(&mut word, &mut letters);
            }
            if !is_separator {
                word.extend(letter.to_lowercase());
            }
            follows_lower_case = letter.is_lowercase();
        }
        end_word(&mut word, &mut letters);
        Self(letters)
    }

    /// How this key misses the declared one, if it is near it. It takes time in step with the shorter of the two.
    pub fn near_miss_of(&self, declared: &Self) -> Option<NearMiss> {
        let longest = self.0.len().max(declared.0.len());
        let start = shared_length(self.0.iter(), declared.0.iter());
        let given = &self.0[start..];
        let meant = &declared.0[start..];
        let end = shared_length(given.iter().rev(), meant.iter().rev());
        let given = &given[..given.len() - end];
        let meant = &meant[..meant.len() - end];

        let is_long = longest >= SHORTEST_WITH_TYPO;
        let is_typo = match (given, meant) {
            ([], []) if longest > 0 => return Some(NearMiss::Style),
            ([], [extra]) | ([extra], []) => {
                let is_plural = extra.lower == 's' && end == 0 && start > 1;
                is_plural || (is_long && extra.may_be_typo())
            }
            ([wrong], [right]) => is_long && wrong.may_be_typo() && right.may_be_typo(),
            ([first, second], [one, other]) => {
                let is_swapped = first.lower == other.lower && second.lower == one.lower;
                is_swapped
                    && longest >= SHORTEST_WITH_TYPO - 1
                    && one.may_be_typo()
                    && other.may_be_typo()
            }
            ([y], [i, e, s]) | ([i, e, s], [y]) => {
                end == 0 && [y.lower, i.lower, e.lower, s.lower] == ['y', 'i', 'e', 's']
            }
            _ => false,
        };
        is_typo.then_some(NearMiss::Typo)
    }
}

impl Letter {
    /// Digits and signs tell keys apart on purpose, as in `line1` and `line2`, or `type` and `@type`.
    fn may_be_typo(self) -> bool {
        self.lower.is_alphabetic() && self.word_length >= SHORTEST_WORD_WITH_TYPO
    }
}

fn end_word(word: &mut Vec<char>, letters: &mut Vec<Letter>) {
    let word_length = word.len();
    letters.extend(word.drain(..).map(|lower| Letter { lower, word_length }));
}

/// How many letters the two have in common before they first differ.
fn shared_length<'a>(
    one: impl Iterator<Item = &'a Letter>,
    other: impl Iterator<Item = &'a Letter>,
) -> usize {
    one.zip(other)
        .take_while(|(one, other)| one.lower == other.lower)
        .count()
}
