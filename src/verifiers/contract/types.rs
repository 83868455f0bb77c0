//! The notations for typed fields: `{a: ℕ, b: Seq(𝕊)?}`, `[a: int, b: str[] | None]` and their kin.

use crate::pattern::re;

const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Any,
    Text,
    Natural,
    Integer,
    Number,
    Bool,
    Date,
    DateTime,
    Uuid,
    Duration,
    Object,
    Null,
    List(Box<Type>),
    Tuple(Vec<Type>),
    Enum(Vec<String>),
    Record(Vec<Field>),
    Union(Vec<Type>),
    /// A name that we do not know, so conformance is undecided.
    Unknown(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub kind: Type,
}

/// A byte offset into the text, and what was expected there.
#[derive(Debug, PartialEq)]
pub struct Error(pub usize, pub &'static str);

impl Error {
    pub fn explain(&self, text: &str, first_line: usize) -> String {
        let before = &text[..self.0];
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        format!("line {}, column {column}: expected {}", first_line + before.matches('\n').count(), self.1)
    }
}

impl Type {
    pub fn is_optional(&self) -> bool {
        matches!(self, Self::Null) || matches!(self, Self::Union(kinds) if kinds.iter().any(Self::is_optional))
    }

    pub fn named(name: &str) -> Self {
        match name {
            "𝕊" | "S" => Self::Text,
            "ℕ" | "N" | "ℕ₀" => Self::Natural,
            "ℤ" | "Z" => Self::Integer,
            "ℝ" | "R" | "ℚ" => Self::Number,
            "𝔹" | "B" => Self::Bool,
            "⊥" => Self::Null,
            _ => match &*name.to_lowercase() {
                "str" | "string" | "text" | "path" | "url" | "uri" | "enum" => Self::Text,
                "nat" | "natural" | "uint" => Self::Natural,
                "int" | "integer" | "long" => Self::Integer,
                "float" | "double" | "number" | "decimal" | "real" => Self::Number,
                "bool" | "boolean" => Self::Bool,
                "date" => Self::Date,
                "datetime" | "timestamp" | "iso8601" => Self::DateTime,
                "uuid" => Self::Uuid,
                "duration" => Self::Duration,
                "object" | "dict" | "map" | "record" => Self::Object,
                "none" | "null" | "nil" => Self::Null,
                "any" | "json" => Self::Any,
                "list" | "array" | "seq" | "set" | "vec" | "sequence" => Self::List(Box::new(Self::Any)),
                _ => Self::Unknown(name.into()),
            },
        }
    }
}

/// A record, with or without `B ≜` in front.
pub fn record(text: &str) -> Result<Vec<Field>, Error> {
    let mut parser = Parser {
        text,
        at: re!(r"^\s*(```\w*\s*|`)?([AB]\s*(≜|:=|=)\s*)?").find(text).map_or(0, |found| found.end()),
    };
    let close = if parser.take("{") {
        "}"
    } else if parser.take("[") {
        "]"
    } else {
        ""
    };
    let fields = parser.fields(close, 0)?;
    parser.finish(fields)
}

pub fn single(text: &str) -> Result<Type, Error> {
    let mut parser = Parser { text, at: 0 };
    let kind = parser.union(0)?;
    parser.finish(kind)
}

/// Whether it starts as a record of typed fields does, so that a later error is the contract's and not prose.
pub fn looks_typed(text: &str) -> bool {
    let first = re!(r#"^\s*(?:[AB]\s*≜\s*)?[{\[]\s*"?\w+"?\??\s*:\s*"?(\w+|[{\[(])"#).captures(text);
    first.is_some_and(
        |found| !matches!(Type::named(&found[1]), Type::Unknown(name) if name.contains(char::is_alphanumeric)),
    )
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Parser<'a> {
    fn rest(&mut self) -> &'a str {
        loop {
            let rest = self.text[self.at..].trim_start();
            self.at = self.text.len() - rest.len();
            let end = if rest.starts_with("(*") {
                "*)"
            } else if rest.starts_with('#') || rest.starts_with("//") {
                "\n"
            } else {
                return rest;
            };
            self.at += rest.find(end).map_or(rest.len(), |found| found + end.len());
        }
    }

    fn take(&mut self, token: &str) -> bool {
        let is_next = self.rest().starts_with(token);
        self.at += if is_next { token.len() } else { 0 };
        is_next
    }

    fn expect(&mut self, token: &'static str) -> Result<(), Error> {
        if self.take(token) { Ok(()) } else { Err(Error(self.at, token)) }
    }

    fn finish<T>(mut self, parsed: T) -> Result<T, Error> {
        if self.rest().trim_matches(['`', '.', '\n', ' ']).is_empty() {
            Ok(parsed)
        } else {
            Err(Error(self.at, "the end"))
        }
    }

    /// A name or a quoted text, and whether it was quoted.
    fn word(&mut self) -> Option<(&'a str, bool)> {
        let found =
            re!(r#"^(?:"([^"\n]{0,200})"|'([^'\n]{0,200})'|`([^`\n]{0,200})`|“([^”\n]{0,200})”|(-?[\w₀⊥][\w₀./-]*))"#)
                .captures(self.rest())?;
        self.at += found[0].len();
        Some((found.iter().skip(1).flatten().next()?.as_str(), found.get(5).is_none()))
    }

    fn fields(&mut self, close: &'static str, depth: usize) -> Result<Vec<Field>, Error> {
        let mut fields = Vec::new();
        while !(if close.is_empty() { self.rest().trim_matches(['`', '.', '\n']).is_empty() } else { self.take(close) })
        {
            let (name, _) = self.word().ok_or(Error(
                self.at,
                if close.is_empty() || !self.text[self.at..].is_empty() { "a field's name" } else { close },
            ))?;
            let may_be_absent = self.take("?");
            let kind = if self.take(":") {
                self.union(depth + 1)?
            } else if close.is_empty() {
                return Err(Error(self.at, ":"));
            } else {
                Type::Any
            };
            fields.push(Field {
                name: name.into(),
                kind: if may_be_absent { Type::Union(vec![kind, Type::Null]) } else { kind },
            });
            self.rest();
            let is_on_a_new_line = self.text[..self.at].trim_end_matches([' ', '\t']).ends_with('\n');
            if !self.take(",")
                && !self.take(";")
                && !is_on_a_new_line
                && !(self.rest().starts_with(close) && (!close.is_empty() || self.rest().len() <= 3))
            {
                return Err(Error(self.at, "a comma or the closing bracket"));
            }
        }
        Ok(fields)
    }

    fn union(&mut self, depth: usize) -> Result<Type, Error> {
        let mut kinds = vec![self.suffixed(depth)?];
        while self.take("|") {
            kinds.push(self.suffixed(depth)?);
        }
        if kinds.len() == 1 {
            return Ok(kinds.remove(0));
        }
        // In `red | green`, the words are members and not types.
        Ok(Type::Union(
            kinds
                .into_iter()
                .map(|kind| if let Type::Unknown(member) = kind { Type::Enum(vec![member]) } else { kind })
                .collect(),
        ))
    }

    fn suffixed(&mut self, mut depth: usize) -> Result<Type, Error> {
        let mut kind = self.simple(depth)?;
        loop {
            depth += 1;
            kind = match () {
                () if depth > MAX_DEPTH => return Err(Error(self.at, "less nesting")),
                () if self.take("[]") => Type::List(Box::new(kind)),
                () if self.take("?") => Type::Union(vec![kind, Type::Null]),
                () => break,
            };
        }
        // A remark such as `(in cents)`.
        self.at += re!(r"^ *\([^()*≤≥<>=\n]{1,200}\)").find(&self.text[self.at..]).map_or(0, |found| found.len());
        Ok(kind)
    }

    fn list(&mut self, close: &'static str, depth: usize) -> Result<Vec<Type>, Error> {
        let mut kinds = vec![self.union(depth + 1)?];
        while self.take(",") {
            kinds.push(self.union(depth + 1)?);
        }
        self.expect(close).map(|()| kinds)
    }

    fn simple(&mut self, depth: usize) -> Result<Type, Error> {
        if depth > MAX_DEPTH {
            return Err(Error(self.at, "less nesting"));
        }
        for (open, close) in [("{", "}"), ("[", "]"), ("(", ")")] {
            if self.take(open) {
                return self.bracketed(close, depth);
            }
        }
        let (name, is_quoted) = self.word().ok_or(Error(self.at, "a type"))?;
        let lower = name.to_lowercase();
        let opening = [("(", ")"), ("[", "]"), ("<", ">"), ("{", "}")]
            .into_iter()
            .find(|(open, _)| self.text[self.at..].starts_with(open) && !self.text[self.at..].starts_with("[]"));
        let kind = Type::named(name);
        let Some((open, close)) = opening.filter(|_| !is_quoted) else {
            return Ok(match kind {
                // JSON can only quote its types, but a quoted word that is none is a value.
                Type::Unknown(_) if is_quoted => single(name)
                    .ok()
                    .filter(|kind| {
                        name.contains(['[', '(', '?']) && !name.contains('"') && !matches!(kind, Type::Unknown(_))
                    })
                    .unwrap_or_else(|| Type::Enum(vec![name.into()])),
                Type::Unknown(_) if name.parse::<f64>().is_ok() || matches!(name, "true" | "false") => {
                    Type::Enum(vec![name.into()])
                }
                other => other,
            });
        };
        self.at += open.len();
        if matches!(&*lower, "enum" | "literal") {
            return self.members(close);
        }
        if matches!(kind, Type::List(_)) && self.starts_a_field() {
            return Ok(Type::List(Box::new(Type::Record(self.fields(close, depth + 1)?))));
        }
        let mut inner = self.list(close, depth)?;
        Ok(match kind {
            Type::List(_) => Type::List(Box::new(inner.remove(0))),
            _ if matches!(&*lower, "optional" | "option") => Type::Union(vec![inner.remove(0), Type::Null]),
            _ if lower == "tuple" => Type::Tuple(inner),
            other => other,
        })
    }

    fn starts_a_field(&mut self) -> bool {
        re!(r#"^"?[\w-]{1,100}"?\??\s*:"#).is_match(self.rest())
    }

    fn bracketed(&mut self, close: &'static str, depth: usize) -> Result<Type, Error> {
        if self.starts_a_field() {
            return self.fields(close, depth + 1).map(Type::Record);
        }
        if close == "}" {
            return self.members(close);
        }
        let mut kinds = self.list(close, depth)?;
        Ok(match (kinds.len(), close) {
            (1, "]") => Type::List(Box::new(kinds.remove(0))),
            (1, _) => kinds.remove(0),
            _ => Type::Tuple(kinds),
        })
    }

    fn members(&mut self, close: &'static str) -> Result<Type, Error> {
        let mut members = Vec::new();
        while !self.take(close) {
            members.push(self.word().ok_or(Error(self.at, "a member of the enum"))?.0.to_owned());
            if !self.take(",") && !self.take("|") && !self.rest().starts_with(close) {
                return Err(Error(self.at, close));
            }
        }
        Ok(if members.is_empty() { Type::Object } else { Type::Enum(members) })
    }
}
