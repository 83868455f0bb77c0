//! Precedence climbing over the tokens, with no backtracking.

use super::super::types::Error;
use super::lex::{Token, lex};
use super::{Expr, Operator};
use crate::pattern::re;
use rust_decimal::Decimal;

const MAX_DEPTH: usize = 48;
const COMPARISON: u8 = 6;
const SUM: u8 = 7;

pub fn parse(text: &str, is_field: &dyn Fn(&str) -> bool) -> Result<Expr, Error> {
    let text = text.trim_end_matches(|last: char| last == '.' || last.is_whitespace());
    // After a comparison, `2,000` is one number.
    let grouped = re!(r"([<>=≠≤≥] ?[0-9]{1,3})((?:,[0-9]{3})+)(?-u:\b)");
    let text =
        &*grouped.replace_all(text, |found: &regex::Captures| format!("{}{}", &found[1], found[2].replace(',', "")));
    // A closing remark is dropped, unless it makes an exception.
    let remark = re!(r"[^\s∧∨¬⟹=≠<>≤≥∈∉⊆×÷·%^,+*/-] \(([A-Za-z][A-Za-z0-9_ ,-]*)\)$").captures(text).filter(|found| {
        !re!(r"(?i)except|unless|only|(?-u:\b)(if|when|for|or)(?-u:\b)").is_match(&found[1]) && !is_field(&found[1])
    });
    let end = remark.and_then(|found| found.get(1)).map_or(text.len(), |inside| inside.start() - 2);
    let mut parser = Parser { tokens: lex(&text[..end], is_field)?, at: 0, end, depth: 0 };
    let mut parsed = parser.expression(0)?;
    while parser.take(",") {
        parsed = binary(parsed, Operator::And, parser.expression(0)?);
    }
    if parser.at < parser.tokens.len() { Err(parser.error("an operator")) } else { Ok(parsed) }
}

fn binary(left: Expr, operator: Operator, right: Expr) -> Expr {
    Expr::Binary(Box::new(left), operator, Box::new(right))
}

struct Parser<'a> {
    tokens: Vec<(usize, Token<'a>)>,
    at: usize,
    end: usize,
    depth: usize,
}

fn infix(symbol: &str) -> Option<(Operator, u8)> {
    use Operator::*;
    Some(match symbol {
        "⇔" => (Iff, 1),
        "⟹" => (Implies, 2),
        "∨" => (Or, 3),
        "∧" => (And, 4),
        "=" => (Equal, COMPARISON),
        "≠" => (Unequal, COMPARISON),
        "<" => (Less, COMPARISON),
        "≤" => (AtMost, COMPARISON),
        ">" => (Greater, COMPARISON),
        "≥" => (AtLeast, COMPARISON),
        "∈" | "between" => (In, COMPARISON),
        "∉" => (NotIn, COMPARISON),
        "⊆" => (Subset, COMPARISON),
        "contains" => (Contains, COMPARISON),
        "matches" => (Matches, COMPARISON),
        "+" => (Add, SUM),
        "-" => (Subtract, SUM),
        "*" => (Multiply, 8),
        "/" => (Divide, 8),
        "%" => (Remainder, 8),
        "^" => (Power, 10),
        _ => return None,
    })
}

impl<'a> Parser<'a> {
    fn peek(&self, ahead: usize) -> Option<&Token<'a>> {
        self.tokens.get(self.at + ahead).map(|(_, token)| token)
    }

    fn take(&mut self, symbol: &str) -> bool {
        let is_next = self.peek(0) == Some(&Token::Symbol(symbol));
        self.at += usize::from(is_next);
        is_next
    }

    fn error(&self, expected: &'static str) -> Error {
        Error(self.tokens.get(self.at).map_or(self.end, |(offset, _)| *offset), expected)
    }

    fn expect(&mut self, symbol: &'static str) -> Result<(), Error> {
        if self.take(symbol) { Ok(()) } else { Err(self.error(symbol)) }
    }

    fn expression(&mut self, weakest: u8) -> Result<Expr, Error> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(self.error("less nesting"));
        }
        let mut left = self.prefix()?;
        let mut is_chain = false;
        loop {
            left = match self.peek(0).cloned() {
                Some(Token::Test(test)) if weakest <= COMPARISON => {
                    self.at += 1;
                    Expr::Call(format!("is_{test}"), vec![left])
                }
                Some(Token::Symbol("⊥")) if weakest <= COMPARISON => {
                    self.at += 1;
                    Expr::Call("is_absent".into(), vec![left])
                }
                Some(Token::Symbol("if")) if weakest <= 2 => {
                    self.at += 1;
                    binary(self.expression(3)?, Operator::Implies, left)
                }
                Some(Token::Symbol(symbol)) => {
                    let Some((operator, strength)) = infix(symbol).filter(|(_, strength)| *strength >= weakest) else {
                        break;
                    };
                    self.at += 1;
                    if strength == COMPARISON {
                        left = self.comparison(left, symbol, operator, std::mem::replace(&mut is_chain, true))?;
                        continue;
                    }
                    let groups_right = matches!(operator, Operator::Implies | Operator::Power);
                    binary(left, operator, self.expression(strength + u8::from(!groups_right))?)
                }
                _ => break,
            };
            is_chain = false;
        }
        self.depth -= 1;
        Ok(left)
    }

    fn comparison(&mut self, mut left: Expr, symbol: &str, operator: Operator, is_chain: bool) -> Result<Expr, Error> {
        let mut right = self.expression(SUM)?;
        if symbol == "between" || self.take("..") {
            self.take("∧");
            right = Expr::Interval(Box::new([(right, true), (self.expression(SUM)?, true)]));
        }
        if self.peek(0) == Some(&Token::Test("words")) {
            self.at += 1;
            left = Expr::Call("words".into(), vec![left]);
        }
        // "`x = true` in A" says whose field the left side is.
        if let (Expr::Name(name), Expr::Bool(_) | Expr::Number(_) | Expr::Text(_), Some(side)) =
            (&left, &right, self.side())
        {
            left = Expr::Member(Box::new(Expr::Name(side.into())), name.clone());
        }
        Ok(match left {
            Expr::Chain(first, mut links) if is_chain => {
                links.push((operator, right));
                Expr::Chain(first, links)
            }
            _ => Expr::Chain(Box::new(left), vec![(operator, right)]),
        })
    }

    fn side(&mut self) -> Option<&'static str> {
        let side = match self.peek(0)? {
            Token::Test("of_input") => "a",
            Token::Test("of_result") => "b",
            _ => return None,
        };
        self.at += 1;
        Some(side)
    }

    fn prefix(&mut self) -> Result<Expr, Error> {
        let token = self.peek(0).cloned().ok_or_else(|| self.error("a value"))?;
        self.at += 1;
        let atom = match token {
            Token::Number(number) if self.is_percent_sign() => Expr::Number(number / Decimal::ONE_HUNDRED),
            Token::Number(number) => Expr::Number(number),
            Token::Text(text) => Expr::Text(text.replace("\\\"", "\"")),
            Token::Name(name) if name.eq_ignore_ascii_case("true") || name.eq_ignore_ascii_case("false") => {
                Expr::Bool(name.len() == 4)
            }
            Token::Name(name) if self.take("(") => Expr::Call(name.to_lowercase(), self.arguments()?),
            Token::Name(name) => self.side().map_or_else(
                || Expr::Name(name.into()),
                |side| Expr::Member(Box::new(Expr::Name(side.into())), name.into()),
            ),
            Token::Symbol("⊥") => Expr::Null,
            Token::Symbol("⊤") => Expr::Bool(true),
            Token::Symbol("∞") => Expr::Number(Decimal::MAX),
            Token::Symbol("∅") => Expr::Set(vec![]),
            Token::Symbol("¬") => return Ok(Expr::Not(Box::new(self.expression(5)?))),
            Token::Symbol("-") => {
                return Ok(binary(Expr::Number(Decimal::ZERO), Operator::Subtract, self.expression(9)?));
            }
            Token::Symbol("if") => return self.conditional(),
            Token::Symbol(quantifier @ ("∀" | "∃")) => return self.quantified(quantifier == "∀"),
            Token::Symbol("|") => {
                let inside = self.expression(SUM)?;
                self.expect("|").map(|()| Expr::Call("size".into(), vec![inside]))?
            }
            Token::Symbol("{") => Expr::Set(self.items(&["}"])?.0),
            Token::Symbol(open @ ("(" | "[")) => match (self.items(&[")", "]"])?, open) {
                ((mut items, ")"), "(") if items.len() == 1 => match items.remove(0) {
                    // In brackets, a comparison is a value and not the start of a chain.
                    chain @ Expr::Chain(..) => binary(chain, Operator::And, Expr::Bool(true)),
                    other => other,
                },
                ((mut items, close), _)
                    if items.len() == 2 && !items.iter().any(|item| matches!(item, Expr::Text(_))) =>
                {
                    Expr::Interval(Box::new([(items.remove(0), open == "["), (items.remove(0), close == "]")]))
                }
                ((items, _), _) => Expr::Set(items),
            },
            _ => {
                self.at -= 1;
                return Err(self.error("a value"));
            }
        };
        self.suffixes(atom)
    }

    /// `15%`, but not `n % 2`.
    fn is_percent_sign(&mut self) -> bool {
        !matches!(self.peek(1), Some(Token::Number(_) | Token::Name(_) | Token::Symbol("("))) && self.take("%")
    }

    fn suffixes(&mut self, mut value: Expr) -> Result<Expr, Error> {
        loop {
            if let (Some(Token::Symbol(".")), Some(Token::Name(member))) = (self.peek(0), self.peek(1).cloned()) {
                self.at += 2;
                value = match self.take("(") {
                    true => Expr::Call(member.to_lowercase(), [value].into_iter().chain(self.arguments()?).collect()),
                    false => Expr::Member(Box::new(value), member.into()),
                };
            } else if matches!(value, Expr::Name(_) | Expr::Member(..) | Expr::Index(..)) && self.take("[") {
                let every = self.take("*") || self.peek(0) == Some(&Token::Symbol("]"));
                value = if every { value } else { Expr::Index(Box::new(value), Box::new(self.expression(0)?)) };
                self.expect("]")?;
            } else {
                return Ok(value);
            }
        }
    }

    fn arguments(&mut self) -> Result<Vec<Expr>, Error> {
        Ok(self.items(&[")"])?.0)
    }

    fn items(&mut self, closers: &[&'static str]) -> Result<(Vec<Expr>, &'static str), Error> {
        let mut items = Vec::new();
        loop {
            if let Some(close) = closers.iter().find(|close| self.take(close)) {
                return Ok((items, close));
            }
            if !items.is_empty() && !self.take(",") && !self.take("..") {
                return Err(self.error(closers[0]));
            }
            let item = self.expression(0)?;
            items.push(if self.take("∀") || self.peek(0) == Some(&Token::Name("for")) {
                self.comprehension(item)?
            } else {
                item
            });
        }
    }

    /// `line.price for line in lines`, as the call `each(name, list, value)`.
    fn comprehension(&mut self, value: Expr) -> Result<Expr, Error> {
        self.at += usize::from(self.peek(0) == Some(&Token::Name("for")));
        let (name, among) = self.binding()?;
        Ok(Expr::Call("each".into(), vec![Expr::Text(name), among, value]))
    }

    fn binding(&mut self) -> Result<(String, Expr), Error> {
        let Some(Token::Name(name)) = self.peek(0).cloned() else { return Err(self.error("a name")) };
        self.at += 1;
        self.expect("∈")?;
        Ok((name.into(), self.expression(SUM)?))
    }

    fn quantified(&mut self, is_all: bool) -> Result<Expr, Error> {
        let (name, among) = self.binding()?;
        let _ = self.take(":") || self.take(",") || self.take(".") || self.take("|");
        Ok(Expr::Quantified { is_all, name, among: Box::new(among), body: Box::new(self.expression(0)?) })
    }

    fn conditional(&mut self) -> Result<Expr, Error> {
        let condition = self.expression(3)?;
        if !(self.take(",") | self.take(":") | self.take("⟹")) {
            return Err(self.error("then"));
        }
        let then = binary(condition.clone(), Operator::Implies, self.expression(2)?);
        if self.peek(0) != Some(&Token::Name("else")) {
            return Ok(then);
        }
        // The condition is copied, so nested ones would double each time.
        self.depth += MAX_DEPTH / 6;
        self.at += 1;
        Ok(binary(then, Operator::And, binary(condition, Operator::Or, self.expression(2)?)))
    }
}
