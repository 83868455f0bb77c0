//! Predicates as people write them, in symbols, ASCII or plain phrases.

mod evaluate;
mod lex;
mod parse;

pub use evaluate::{Scope, decimal, moment};
pub use parse::parse;

use rust_decimal::Decimal;

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Number(Decimal),
    Text(String),
    Bool(bool),
    Null,
    Name(String),
    Member(Box<Expr>, String),
    Index(Box<Expr>, Box<Expr>),
    Set(Vec<Expr>),
    /// Each end, and whether it is included.
    Interval(Box<[(Expr, bool); 2]>),
    Not(Box<Expr>),
    Binary(Box<Expr>, Operator, Box<Expr>),
    /// `a < b ≤ c`.
    Chain(Box<Expr>, Vec<(Operator, Expr)>),
    Call(String, Vec<Expr>),
    Quantified {
        is_all: bool,
        name: String,
        among: Box<Expr>,
        body: Box<Expr>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Iff,
    Implies,
    Or,
    And,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    NotIn,
    Subset,
    Contains,
    Matches,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}
