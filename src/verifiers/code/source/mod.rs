//! What tree-sitter shows of a source file: its functions, tests and literals.

mod language;
mod outline;
mod sabotage;

pub use language::{Language, is_test_path};
pub use sabotage::Hollow;

use crate::pattern::re;
use std::ops::Range;

#[derive(Debug)]
pub struct Source<'a> {
    pub path: String,
    pub text: &'a str,
    pub language: Language,
    /// The text with comments and docstrings blanked, so offsets still hold.
    pub code: String,
    /// The offset of the first thing that does not parse.
    pub syntax_error: Option<usize>,
    pub functions: Vec<Function>,
    pub tests: Vec<Test>,
    pub literals: Vec<Literal>,
    /// Statements that check something whenever they are reached.
    pub assertions: Vec<Range<usize>>,
    pub handlers: Vec<Handler>,
    /// Rust's `#[cfg(test)]` modules.
    pub test_modules: Vec<Range<usize>>,
    line_starts: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    /// The first line of its class, trait or `impl`.
    pub owner: Option<String>,
    /// With its decorators and attributes.
    pub range: Range<usize>,
    pub body: Body,
    pub parameters: Vec<String>,
    /// Each result's type, where declared.
    pub returns: Vec<String>,
    pub is_documented: bool,
    pub is_typed: bool,
}

#[derive(Clone, Debug)]
pub struct Body {
    pub range: Range<usize>,
    /// Where a first statement would go. `None` for an arrow function that is one expression.
    pub entry: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Test {
    pub name: String,
    /// With its decorators and the comments above it.
    pub range: Range<usize>,
    pub body: Body,
    /// The names of the classes or groups around it.
    pub group: String,
}

#[derive(Clone, Debug)]
pub struct Literal {
    pub range: Range<usize>,
    /// Without quotes.
    pub value: String,
    pub is_text: bool,
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// Something is compared with it; the range is the branch that this decides.
    Compared(Range<usize>),
    /// A key of the table with this range.
    Key(Range<usize>),
    Other,
}

/// An `except` or `catch`.
#[derive(Clone, Debug)]
pub struct Handler {
    pub guarded: Range<usize>,
    pub header: Range<usize>,
    pub body: Body,
}

impl<'a> Source<'a> {
    pub fn parse(path: &str, text: &'a str) -> Option<Self> {
        let language = Language::of(path)?;
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let mut source = Self {
            path: path.to_owned(),
            text,
            language,
            code: String::new(),
            syntax_error: None,
            functions: vec![],
            tests: vec![],
            literals: vec![],
            assertions: vec![],
            handlers: vec![],
            test_modules: vec![],
            line_starts,
        };
        outline::fill(&mut source)?;
        Some(source)
    }

    pub fn line(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= offset)
    }

    /// `path:line`.
    pub fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.path, self.line(offset))
    }

    pub fn code_in(&self, range: &Range<usize>) -> &str {
        &self.code[range.clone()]
    }

    /// The same for any spacing and comments.
    pub fn normalised(&self, range: &Range<usize>) -> String {
        let code = self.code_in(range);
        match self.language {
            // Indentation means something here.
            Language::Python => {
                code.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
            }
            _ => code.split_whitespace().collect::<Vec<_>>().join(" "),
        }
    }

    pub fn is_test_code(&self, offset: usize) -> bool {
        self.test_modules.iter().any(|module| module.contains(&offset))
    }

    pub fn literals_in(&self, range: &Range<usize>) -> &[Literal] {
        let index = |offset: usize| self.literals.partition_point(|literal| literal.range.start < offset);
        &self.literals[index(range.start)..index(range.end)]
    }

    pub fn assertions_in(&self, range: &Range<usize>) -> &[Range<usize>] {
        let index = |offset: usize| self.assertions.partition_point(|assertion| assertion.start < offset);
        &self.assertions[index(range.start)..index(range.end)]
    }

    /// Whether anything in the test could fail it on purpose, itself or through a helper.
    pub fn checks_something(&self, test: &Test) -> bool {
        let checks = |range: &Range<usize>| {
            let mut code = self.code_in(range).to_owned();
            for trivial in
                self.assertions_in(range).iter().filter(|it| it.end <= range.end && is_tautology(self.code_in(it)))
            {
                code.replace_range(trivial.start - range.start..trivial.end - range.start, &" ".repeat(trivial.len()));
            }
            re!(concat!(
                r"(?-u)[aA]ssert|\bexpect|\.should|\.must|raises|warns|\bthrow|\braise\b|panic|unwrap|\?;|Err\(|[fF]ail|\.(Error|Fatal)f?\(|require\.",
                r"|\b_?(check|verify|ensure|compare|eq|equal|strictEqual|deep\w*Equal|same|ok|is|match|rejects)\w*!?\(|\(t[,)]|\bt\.(true|false|not)",
            ))
            .is_match(&code.replace("console.assert", ""))
        };
        let is_checking_helper = |helper: &Function| {
            crate::verifiers::words::has_identifier(self.code_in(&test.body.range), &helper.name)
                && checks(&helper.body.range)
        };
        checks(&test.body.range)
            || self.code[test.range.start..test.body.range.start].contains("should_panic")
            || self.functions.iter().any(is_checking_helper)
    }
}

/// `assert True`, or a value compared with itself.
fn is_tautology(assertion: &str) -> bool {
    let packed: String = assertion.split_whitespace().collect();
    let Some(found) = re!(r"^(?:self\.|t\.)?(?:assert(?:[._][a-zA-Z]+!?\(|[A-Z][a-zA-Z]+\(|!?\(|)|expect\()(.*?);?$")
        .captures(&packed)
    else {
        return false;
    };
    let inside = found[1].replace(").toBe(", ",").replace(").toEqual(", ",");
    [&inside[..], inside.strip_suffix(')').unwrap_or_default()].iter().any(|inside| {
        let is_mirrored = |link: &&str| {
            let half = inside.len().saturating_sub(link.len()) / 2;
            half > 0 && inside.get(..half).is_some_and(|left| *inside == format!("{left}{link}{left}"))
        };
        matches!(*inside, "True" | "true" | "1")
            || inside.ends_with("orTrue")
            || inside.ends_with("||true")
            || ["==", "===", ","].iter().any(is_mirrored)
    })
}
