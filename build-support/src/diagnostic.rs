//! Errors that point into the user's files, rendered as rustc renders its own.

use std::ops::Range;
use std::rc::Rc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use proc_macro2::Span;

/// A file's text, and the name that messages give it.
pub struct SourceFile {
    pub name: String,
    pub text: String,
}

/// One error.
pub struct Diagnostic {
    pub(crate) message: String,
    labels: Vec<(Rc<SourceFile>, Range<usize>, String)>,
    help: Option<String>,
}

impl Diagnostic {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            labels: Vec::new(),
            help: None,
        }
    }

    /// Underlines a span of a Rust file.
    pub(crate) fn at(self, file: &Rc<SourceFile>, span: Span, label: &str) -> Self {
        self.within(file, span.byte_range(), label)
    }

    /// Underlines a range of any file.
    pub(crate) fn within(
        mut self,
        file: &Rc<SourceFile>,
        range: Range<usize>,
        label: &str,
    ) -> Self {
        let range = if file.text.get(range.clone()).is_some() {
            range
        } else {
            0..0
        };
        self.labels.push((file.clone(), range, label.to_owned()));
        self
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// One diagnostic for each mistake that a parser found.
    pub(crate) fn from_syntax(file: &Rc<SourceFile>, error: syn::Error) -> Vec<Self> {
        error
            .into_iter()
            .map(|each| Self::new(each.to_string()).at(file, each.span(), ""))
            .collect()
    }

    fn render(&self) -> String {
        let snippets = self
            .labels
            .iter()
            .enumerate()
            .map(|(index, (file, range, label))| {
                let kind = if index == 0 {
                    AnnotationKind::Primary
                } else {
                    AnnotationKind::Context
                };
                let underline = kind.span(range.clone()).label(
                    Some(label)
                        .filter(|label| !label.is_empty())
                        .map(String::as_str),
                );
                Snippet::source(&file.text)
                    .path(&file.name)
                    .annotation(underline)
            });
        let group = Group::with_title(Level::ERROR.primary_title(&self.message)).elements(snippets);
        Renderer::plain()
            .render(&[group.elements(self.help.as_ref().map(|help| Level::HELP.message(help)))])
    }
}

/// Everything that a build has to say.
#[derive(Default)]
pub struct Report {
    /// What fails the build.
    pub errors: Vec<Diagnostic>,
    /// One line each.
    pub warnings: Vec<String>,
    /// What `toolwire check` says beside them.
    pub notes: Vec<String>,
}

impl Report {
    /// The errors, each with its source lines.
    pub fn render_errors(&self) -> String {
        self.errors
            .iter()
            .map(|error| error.render() + "\n\n")
            .collect()
    }
}

impl From<Diagnostic> for Report {
    fn from(error: Diagnostic) -> Self {
        Self {
            errors: vec![error],
            ..Self::default()
        }
    }
}
