//! Indented lines of Rust, and doc comments that stay text.

use std::fmt::{Arguments, Write};

#[derive(Default)]
pub(super) struct Writer {
    text: String,
    depth: usize,
}

/// Writes one formatted line.
macro_rules! write_line {
    ($out:expr, $($format:tt)*) => { $out.line(format_args!($($format)*)) };
}
pub(super) use write_line as line;

impl Writer {
    pub fn line(&mut self, line: Arguments) {
        for _ in 0..self.depth {
            self.text.push_str("    ");
        }
        let _ = self.text.write_fmt(line);
        self.text.push('\n');
    }

    pub fn open(&mut self, head: &str) {
        self.line(format_args!("{head} {{"));
        self.depth += 1;
    }

    pub fn close(&mut self) {
        if self.text.ends_with("\n\n") {
            self.text.pop();
        }
        self.depth -= 1;
        self.line(format_args!("}}\n"));
    }

    /// Writes a document's text as rustdoc. No indent or fence is left that would make it a doctest, no tag that
    /// would make it HTML, and no character that reorders source text.
    pub fn doc(&mut self, text: &str) {
        for line in text.trim().lines() {
            let mut safe = String::with_capacity(line.len());
            for letter in line.trim().chars() {
                match letter {
                    '<' => safe.push_str("&lt;"),
                    '`' | '~' if safe.ends_with(letter) => safe.extend(['\\', letter]),
                    '!'..='~' => safe.push(letter),
                    '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {}
                    _ if !letter.is_whitespace() && !letter.is_control() => safe.push(letter),
                    _ if safe.is_empty() || safe.ends_with(' ') => {}
                    _ => safe.push(' '),
                }
            }
            self.line(format_args!(
                "///{}{safe}",
                if safe.is_empty() { "" } else { " " }
            ));
        }
    }

    pub fn finish(self) -> String {
        self.text.trim_end().to_owned() + "\n"
    }
}
