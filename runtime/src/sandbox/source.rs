//! Turns what a model has written into the body of an async function. Models are asked for such a body, but also write
//! it in a Markdown fence, or as a function. Each line keeps its number, so that an error names the right one.

use super::tokens::Token::{self, Sign, Word};
use super::tokens::tokens;
use crate::{Error, Result};

const LANGUAGES: [&str; 4] = ["javascript", "typescript", "js", "ts"];

pub(crate) fn function_body(code: &str) -> Result<String> {
    let code = without_fence(code)?;
    Ok(running_its_function(&code).unwrap_or(code))
}

/// No valid program starts with three backticks.
fn without_fence(code: &str) -> Result<String> {
    let fenced = code.trim();
    let fence = &fenced[..fenced.len() - fenced.trim_start_matches('`').len()];
    if fence.len() < 3 {
        return Ok(code.to_owned());
    }
    let not_one_block = || {
        Error::invalid(
            "the code is not one whole Markdown block; send it without a fence or other text",
        )
    };
    let inside = fenced[fence.len()..]
        .strip_suffix(fence)
        .ok_or_else(not_one_block)?;
    if inside
        .lines()
        .any(|line| line.trim_start().starts_with(fence))
    {
        return Err(not_one_block());
    }
    let first_word = inside.split(char::is_whitespace).next().unwrap_or_default();
    let names_a_language = LANGUAGES.contains(&first_word.to_ascii_lowercase().as_str());
    let body = if names_a_language {
        &inside[first_word.len()..]
    } else {
        inside
    };
    let space_before = &code[..code.len() - code.trim_start().len()];
    Ok(format!("{space_before}{body}"))
}

/// If the code only defines a function, or calls that and drops its result, this gives code that returns the result.
fn running_its_function(code: &str) -> Option<String> {
    let (all, places) = tokens(code);
    let first = match all[..] {
        [Word("export"), Word("default"), ..] => 2,
        [Word("export"), ..] => 1,
        _ => 0,
    };
    let last = all.iter().rposition(|token| *token != Sign(b';'))?;
    let tokens = all.get(first..=last)?;
    let start = places.get(first)?.start;
    let lines_before = "\n".repeat(code[..start].matches('\n').count());
    let text = &code[start..places[last].end];

    if let Some(definition) = function_length(tokens)
        && definition == tokens.len()
    {
        let argument = argument_for(tokens)?;
        return Some(format!("{lines_before}return ({text})({argument});"));
    }
    if is_called_at_once(tokens) {
        return Some(format!("{lines_before}return {text};"));
    }
    let (name, length) = named_function(tokens)?;
    let rest = tokens[length..]
        .strip_prefix(&[Sign(b';')])
        .unwrap_or(&tokens[length..]);
    if rest.is_empty() {
        let argument = argument_for(tokens)?;
        return Some(format!("{lines_before}{text}; return {name}({argument});"));
    }
    let call = rest.strip_prefix(&[Word("await")]).unwrap_or(rest);
    if call.first() == Some(&Word(name)) && is_one_call(without_catch(&call[1..])) {
        let (definition, call) = text.split_at(places[last + 1 - rest.len()].start - start);
        return Some(format!("{lines_before}{definition}; return {call};"));
    }
    None
}

/// What to call the function with. One that has any parameter other than `tools` is not meant to run by itself.
fn argument_for(function: &[Token]) -> Option<&'static str> {
    let body = (0..function.len()).find(|at| {
        matches!(
            function[*at..],
            [Sign(b'='), Sign(b'>'), ..] | [Sign(b')'), Sign(b'{' | b'='), ..]
        )
    })?;
    match function[..body] {
        [.., Sign(b'(')] => Some(""),
        [.., Sign(b'('), Sign(b'{'), Word("tools"), Sign(b'}')] => Some("{ tools }"),
        [.., Sign(b','), Word("tools")] => None,
        [.., Word("tools")] => Some("tools"),
        _ => None,
    }
}

/// Whether the tokens are `(function)(..)`, with or without `await`.
fn is_called_at_once(tokens: &[Token]) -> bool {
    let tokens = tokens.strip_prefix(&[Word("await")]).unwrap_or(tokens);
    tokens.first() == Some(&Sign(b'('))
        && function_length(tokens)
            .is_some_and(|length| is_one_call(without_catch(&tokens[length..])))
}

/// A call's arguments, without a `.catch(..)` after them.
fn without_catch<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    if let Some(length) = group_length(tokens, b'(')
        && let [Sign(b'.'), Word("catch"), handler @ ..] = &tokens[length..]
        && is_one_call(handler)
    {
        return &tokens[..length];
    }
    tokens
}

fn is_one_call(arguments: &[Token]) -> bool {
    group_length(arguments, b'(') == Some(arguments.len())
}

/// The name and the length of the function that the tokens start with, if it is declared or given to a variable.
fn named_function<'a>(tokens: &[Token<'a>]) -> Option<(&'a str, usize)> {
    match *tokens {
        [Word("async"), Word("function"), Word(name), ..] | [Word("function"), Word(name), ..] => {
            Some((name, function_length(tokens)?))
        }
        [Word("const" | "let" | "var"), Word(name), Sign(b'='), ..] => {
            Some((name, 3 + function_length(&tokens[3..])?))
        }
        _ => None,
    }
}

/// How many tokens the function has that these start with. It may stand in one pair of parentheses.
fn function_length(tokens: &[Token]) -> Option<usize> {
    if let Some(length) = bare_function_length(tokens) {
        return Some(length);
    }
    let length = group_length(tokens, b'(')?;
    let inside = &tokens[1..length - 1];
    (bare_function_length(inside)? == inside.len()).then_some(length)
}

fn bare_function_length(tokens: &[Token]) -> Option<usize> {
    let mut at = usize::from(tokens.first() == Some(&Word("async")));
    if tokens.get(at) == Some(&Word("function")) {
        at += 1;
        if let Some(Word(_)) = tokens.get(at) {
            at += 1;
        }
        at += group_length(&tokens[at..], b'(')?;
        return Some(at + group_length(&tokens[at..], b'{')?);
    }
    at += match tokens.get(at)? {
        Word(_) => 1,
        _ => group_length(&tokens[at..], b'(')?,
    };
    let body = tokens[at..].strip_prefix(&[Sign(b'='), Sign(b'>')])?;
    Some(at + 2 + group_length(body, b'{').or_else(|| expression_length(body))?)
}

/// The length of an arrow function's expression, if that is one chain such as `await tools.a(..).b[0]`. Anything
/// longer could end at a line break, which only a parser can tell.
fn expression_length(tokens: &[Token]) -> Option<usize> {
    let mut at = usize::from(tokens.first() == Some(&Word("await")));
    if let Some(Word(_)) = tokens.get(at) {
        at += 1;
    }
    loop {
        at += match tokens[at..] {
            [Sign(b'.'), Word(_), ..] => 2,
            [Sign(open @ (b'(' | b'[')), ..] => group_length(&tokens[at..], open)?,
            _ => return Some(at),
        };
    }
}

/// How many tokens there are from the bracket `open` that these start with, up to and with the one that closes it.
fn group_length(tokens: &[Token], open: u8) -> Option<usize> {
    if tokens.first() != Some(&Sign(open)) {
        return None;
    }
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate() {
        match token {
            Sign(b'(' | b'[' | b'{') => depth += 1,
            Sign(b')' | b']' | b'}') => depth -= 1,
            _ => {}
        }
        if depth == 0 {
            return Some(at + 1);
        }
    }
    None
}
