//! Makes numbers and text within a schema's bounds, format and pattern.

use fastrand::Rng;
use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::Value;

use crate::json::Members;
use crate::schema::pattern;

const LONGEST: usize = 10_000;
const MOST_STEPS: usize = 4 * LONGEST;
const WORDS: [&str; 16] = [
    "amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "heron", "inlet", "juniper",
    "kelp", "lark", "maple", "north", "otter", "pine",
];

pub(super) fn words(random: &mut Rng) -> String {
    [(); 2]
        .map(|()| WORDS[random.usize(..WORDS.len())])
        .join("-")
}

pub(super) fn number(schema: &Value, is_whole: bool, random: &mut Rng) -> Value {
    let bound = |keyword: &str| schema[keyword].as_f64();
    let step = bound("multipleOf")
        .filter(|step| !is_whole || step.fract() == 0.0)
        .unwrap_or(1.0);
    // The bounds as numbers of steps.
    let least = [
        bound("minimum").map(|it| (it / step).ceil()),
        bound("exclusiveMinimum").map(|it| (it / step).floor() + 1.0),
    ];
    let most = [
        bound("maximum").map(|it| (it / step).floor()),
        bound("exclusiveMaximum").map(|it| (it / step).ceil() - 1.0),
    ];
    let (least, most) = (
        least.into_iter().flatten().fold(f64::MIN, f64::max),
        most.into_iter().flatten().fold(f64::MAX, f64::min),
    );
    let number = match least <= most {
        true => {
            (least.max(1.0) + f64::from(random.u16(..1000)))
                .min(most)
                .max(least)
                * step
        }
        // No whole step lies between the bounds.
        false => {
            let either = |first, second| bound(first).or(bound(second)).unwrap_or_default();
            either("minimum", "exclusiveMinimum").midpoint(either("maximum", "exclusiveMaximum"))
        }
    };
    if number.fract() == 0.0 && number.abs() < 9e15 {
        (number as i64).into()
    } else {
        number.into()
    }
}

/// `name` is the member that holds the text, which stands in for a format that the schema lacks. It also gives the
/// steps that its pattern took.
pub(super) fn text(schema: &Value, name: &str, random: &mut Rng) -> (String, usize) {
    let length = |keyword: &str| {
        schema[keyword]
            .as_u64()
            .map(|length| length.min(LONGEST as u64) as usize)
    };
    let (least, most) = (
        length("minLength").unwrap_or(0),
        length("maxLength").unwrap_or(LONGEST),
    );
    let parsed = schema
        .text("pattern")
        .and_then(|text| regex_syntax::parse(&pattern::translate(text).ok()?).ok());
    let Some(pattern) = parsed else {
        let usual = in_format(
            schema.text("format").unwrap_or(&name.to_ascii_lowercase()),
            random,
        );
        return (
            usual
                .chars()
                .chain(std::iter::repeat('x'))
                .take(usual.len().max(least).min(most))
                .collect(),
            0,
        );
    };
    let (mut text, mut steps) = (String::new(), 0);
    for further in [4, least, most.min(8), 1, least / 2, 0] {
        text.clear();
        let mut left = MOST_STEPS;
        write_match(&pattern, further, random, &mut text, &mut left);
        steps += MOST_STEPS - left;
        if (least..=most).contains(&text.chars().count()) {
            break;
        }
    }
    (text, steps)
}

fn in_format(format: &str, random: &mut Rng) -> String {
    let (words, day) = (
        words(random),
        format!("2024-{:02}-{:02}", random.u8(1..=12), random.u8(1..=28)),
    );
    let time = format!("{:02}:{:02}:00Z", random.u8(..24), random.u8(..60));
    match format {
        "date" => day,
        "time" => time,
        "duration" => "PT1H".to_owned(),
        "byte" => "ZmFrZQ==".to_owned(),
        "hostname" => format!("{words}.example.com"),
        "ipv4" => format!("192.0.2.{}", random.u8(1..255)),
        "ipv6" => format!("2001:db8::{:x}", random.u16(1..)),
        "int32" | "int64" | "uint32" | "uint64" | "decimal" => random.u16(1..).to_string(),
        "uuid" => format!(
            "{:08x}-0000-4000-8000-{:012x}",
            random.u32(..),
            random.u64(..1 << 48)
        ),
        _ if format == "date-time" || format.ends_with("_at") => format!("{day}T{time}"),
        _ if format.ends_with("email") => format!("{words}@example.com"),
        _ if format.starts_with("uri") || format.ends_with("url") => {
            format!("https://example.com/{words}")
        }
        _ => format!("{words}-{}", random.u8(10..100)),
    }
}

/// Each repetition goes on `further` times past its least, if it may. The parser bounds the depth, and `steps` the work.
fn write_match(
    pattern: &Hir,
    further: usize,
    random: &mut Rng,
    text: &mut String,
    steps: &mut usize,
) {
    if *steps == 0 || text.len() > LONGEST {
        return;
    }
    *steps -= 1;
    match pattern.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => *text += &String::from_utf8_lossy(&literal.0),
        HirKind::Class(class) => {
            let ranges: Vec<(char, char)> = match class {
                Class::Unicode(class) => class
                    .iter()
                    .take(20)
                    .map(|range| (range.start(), range.end()))
                    .collect(),
                Class::Bytes(class) => class
                    .iter()
                    .map(|range| (range.start().into(), range.end().into()))
                    .collect(),
            };
            let is_in = |letter: &char| {
                ranges
                    .iter()
                    .any(|(start, end)| (start..=end).contains(&letter))
            };
            let plain: Vec<char> = ('0'..='9')
                .chain('a'..='z')
                .chain('A'..='Z')
                .filter(is_in)
                .collect();
            text.extend(
                random
                    .choice(plain)
                    .or(('!'..='~').find(is_in))
                    .or(ranges.first().map(|(start, _)| *start)),
            );
        }
        HirKind::Repetition(repeated) => {
            let times = (repeated.min as usize)
                .saturating_add(further)
                .min(repeated.max.map_or(usize::MAX, |most| most as usize));
            for _ in 0..times {
                if *steps > 0 && text.len() <= LONGEST {
                    write_match(&repeated.sub, further, random, text, steps);
                } else {
                    break;
                }
            }
        }
        HirKind::Capture(group) => write_match(&group.sub, further, random, text, steps),
        HirKind::Concat(parts) => parts
            .iter()
            .for_each(|part| write_match(part, further, random, text, steps)),
        HirKind::Alternation(branches) => random
            .choice(branches)
            .into_iter()
            .for_each(|branch| write_match(branch, further, random, text, steps)),
    }
}
