//! Seeded cases for property tests, which double as fuzzers.

use std::time::{Duration, Instant};

pub use fastrand::Rng;
use serde_json::{Value, json};

/// The seeds `0..count`. With `TOOLWIRE_FUZZ_SECONDS` set, further ones follow for that long.
pub fn cases(count: u64) -> impl Iterator<Item = Case> {
    let seconds =
        std::env::var("TOOLWIRE_FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let end = Instant::now() + Duration::from_secs(seconds);
    let goes_on = move |seed: &u64| {
        let goes_on = *seed < count || Instant::now() < end;
        if !goes_on {
            println!("{seed} cases");
        }
        goes_on
    };
    (0..).take_while(goes_on).map(|seed| Case {
        seed,
        rng: Rng::with_seed(seed),
    })
}

/// It prints its seed if the test fails.
pub struct Case {
    seed: u64,
    pub rng: Rng,
}

impl Drop for Case {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the failing seed is {}", self.seed);
        }
    }
}

pub fn pick<'a, T>(rng: &mut Rng, items: &'a [T]) -> &'a T {
    &items[rng.usize(..items.len())]
}

/// Text of the pieces that mean something in a URL, a header or a form.
pub fn hostile_text(rng: &mut Rng) -> String {
    const PIECES: [&str; 32] = [
        "a", "Z9", ".", "..", "/", "//", "\\", "%", "%2e", "%2E%2e", "%2f", "%00", "?", "#", "&",
        "=", ";", ",", "+", " ", "\t", "\r\n", "\0", "@", ":", "{", "}", "[", "\"", "é",
        "\u{202e}", "\u{ff0e}",
    ];
    (0..rng.usize(0..5)).map(|_| *pick(rng, &PIECES)).collect()
}

pub fn hostile_value(rng: &mut Rng, depth: usize) -> Value {
    match rng.u8(..if depth == 0 { 8 } else { 12 }) {
        0 => pick(rng, &[Value::Null, json!(true), json!(false)]).clone(),
        1 => pick(
            rng,
            &[
                json!(0),
                json!(-1),
                json!(2.5),
                json!(1e300),
                json!(u64::MAX),
                json!(i64::MIN),
            ],
        )
        .clone(),
        2..8 => hostile_text(rng).into(),
        8 | 9 => (0..rng.usize(..3))
            .map(|_| hostile_value(rng, depth - 1))
            .collect(),
        _ => Value::Object(
            (0..rng.usize(..3))
                .map(|_| (hostile_text(rng), hostile_value(rng, depth - 1)))
                .collect(),
        ),
    }
}

/// Cuts, repeats or overwrites a few stretches.
pub fn mutate_bytes(rng: &mut Rng, bytes: &mut Vec<u8>) {
    for _ in 0..rng.usize(1..4) {
        let start = rng.usize(..=bytes.len());
        let end = bytes.len().min(start + rng.usize(..40));
        let new = match rng.u8(..4) {
            0 => Vec::new(),
            1 => bytes[start..end].repeat(rng.usize(2..5)),
            2 => hostile_text(rng).into_bytes(),
            _ => vec![rng.u8(..)],
        };
        bytes.splice(start..end, new);
    }
}
