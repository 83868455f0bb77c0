//! Evaluates a predicate in exact decimals and three-valued logic: true, false, or unknown and why.

mod functions;

use super::super::conform::shown;
use super::super::types::{Field, Type};
use super::{Expr, Operator};
use chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};
use rust_decimal::{Decimal, RoundingStrategy};
use serde_json::Value as Json;
use std::cmp::Ordering;

/// Nested quantifiers could otherwise run for ever.
const MAX_STEPS: usize = 20_000_000;

pub struct Scope<'a> {
    pub input: (&'a Json, &'a [Field]),
    pub result: (&'a Json, &'a [Field]),
    /// A bare name is the input's field first.
    pub is_of_input: bool,
    pub now: DateTime<Utc>,
    /// The names that were read, with their values, for the report.
    pub seen: Vec<String>,
    pub steps: usize,
}

#[derive(Clone, Debug)]
enum Value<'a> {
    /// The flag is set once a division has had to round.
    Number(Decimal, bool),
    Text(std::borrow::Cow<'a, str>),
    Bool(bool),
    Null,
    List(Vec<Value<'a>>),
    /// A list or record of the input or result.
    Data(&'a Json),
}

type Known<T> = Result<T, String>;
type Bound<'a, 'e> = Vec<(&'e str, Value<'a>)>;

pub fn decimal(value: &Json) -> Option<Decimal> {
    let text = value.as_number()?.as_str();
    Decimal::from_str_exact(text).or_else(|_| Decimal::from_scientific(text)).ok()
}

/// An ISO 8601 date or time. One with no zone is in UTC.
pub fn moment(text: &str) -> Option<DateTime<Utc>> {
    let plain = || {
        ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%MZ"]
            .iter()
            .find_map(|format| NaiveDateTime::parse_from_str(text, format).ok())
    };
    let day = || NaiveDate::parse_from_str(text, "%Y-%m-%d").ok()?.and_hms_opt(0, 0, 0);
    text.get(4..5).filter(|dash| *dash == "-")?;
    text.parse().ok().or_else(|| Some(plain().or_else(day)?.and_utc()))
}

impl<'a> Value<'a> {
    fn of(json: &'a Json) -> Known<Self> {
        Ok(match json {
            Json::Null => Self::Null,
            Json::Bool(truth) => Self::Bool(*truth),
            Json::Number(_) => {
                Self::Number(decimal(json).ok_or_else(|| format!("{} has too many digits", shown(json)))?, false)
            }
            Json::String(text) => Self::Text(text.into()),
            _ => Self::Data(json),
        })
    }

    fn exact(number: impl Into<Decimal>) -> Self {
        Self::Number(number.into(), false)
    }

    fn number(&self) -> Known<(Decimal, bool)> {
        if let Self::Number(number, is_rounded) = self {
            Ok((*number, *is_rounded))
        } else {
            Err(self.is_not("a number"))
        }
    }

    fn text(&self) -> Known<&str> {
        if let Self::Text(text) = self { Ok(text) } else { Err(self.is_not("text")) }
    }

    fn length(&self) -> Known<usize> {
        match self {
            Self::Text(text) => Ok(text.chars().count()),
            Self::List(items) => Ok(items.len()),
            Self::Data(Json::Array(items)) => Ok(items.len()),
            Self::Data(Json::Object(fields)) => Ok(fields.len()),
            _ => Err(self.is_not("a list or text")),
        }
    }

    fn is_not(&self, wanted: &str) -> String {
        let found = match self {
            Self::Number(number, _) => number.to_string(),
            Self::Text(text) => shown(&Json::from(&**text)),
            Self::Bool(truth) => truth.to_string(),
            Self::Null => "a missing value".into(),
            _ => "a list or record".into(),
        };
        format!("{found} is not {wanted}")
    }
}

impl<'a> Scope<'a> {
    pub fn holds(&mut self, predicate: &Expr) -> Known<bool> {
        self.truth(predicate, &mut vec![])
    }

    pub fn is_field(&self, name: &str) -> bool {
        [self.result, self.input]
            .iter()
            .any(|(data, fields)| data.get(name).is_some() || fields.iter().any(|field| field.name == name))
    }

    fn spend(&mut self, steps: usize) -> Known<()> {
        self.steps += steps;
        if self.steps > MAX_STEPS { Err("it takes too many steps".into()) } else { Ok(()) }
    }

    fn items(&mut self, value: Value<'a>) -> Known<Vec<Value<'a>>> {
        self.spend(value.length().unwrap_or(0))?;
        match value {
            Value::List(items) => Ok(items),
            Value::Data(Json::Array(items)) => items.iter().map(Value::of).collect(),
            other => Err(other.is_not("a list")),
        }
    }

    fn truth<'e>(&mut self, expr: &'e Expr, bound: &mut Bound<'a, 'e>) -> Known<bool> {
        match self.value(expr, bound)? {
            Value::Bool(truth) => Ok(truth),
            other => Err(other.is_not("true or false")),
        }
    }

    fn value<'e>(&mut self, expr: &'e Expr, bound: &mut Bound<'a, 'e>) -> Known<Value<'a>> {
        use Operator::*;
        self.spend(1)?;
        Ok(match expr {
            Expr::Number(number) => Value::exact(*number),
            Expr::Text(text) => Value::Text(text.clone().into()),
            Expr::Bool(truth) => Value::Bool(*truth),
            Expr::Null => Value::Null,
            Expr::Name(name) => self.name(name, bound)?,
            Expr::Member(owner, name) => self.member(owner, name, bound)?,
            Expr::Index(list, index) => {
                let (list, index) = (self.value(list, bound)?, self.value(index, bound)?);
                let Value::Data(data) = list else { return Err(list.is_not("a list")) };
                let place = || {
                    i64::try_from(index.number().ok()?.0)
                        .ok()
                        .and_then(|at| usize::try_from(if at < 0 { at + list.length().ok()? as i64 } else { at }).ok())
                };
                Value::of(
                    index
                        .text()
                        .ok()
                        .map_or_else(|| data.get(place()?), |key| data.get(key))
                        .ok_or("there is no such element")?,
                )?
            }
            Expr::Set(items) => {
                Value::List(items.iter().map(|item| self.member_of_a_set(item, bound)).collect::<Known<_>>()?)
            }
            Expr::Interval(ends) => {
                Value::List(ends.iter().map(|(end, _)| self.member_of_a_set(end, bound)).collect::<Known<_>>()?)
            }
            Expr::Not(inner) => Value::Bool(!self.truth(inner, bound)?),
            Expr::Binary(left, operator @ (And | Or | Implies), right) => {
                let left = self.truth(left, bound).map(|truth| truth != (*operator == Implies));
                let decisive = *operator != And;
                Value::Bool(if left == Ok(decisive) {
                    decisive
                } else {
                    kleene([left, self.truth(right, bound)], decisive)?
                })
            }
            Expr::Binary(left, Iff, right) => Value::Bool(self.truth(left, bound)? == self.truth(right, bound)?),
            Expr::Binary(left, operator, right) => {
                arithmetic(&self.value(left, bound)?, *operator, &self.value(right, bound)?)?
            }
            Expr::Chain(first, links) => {
                let lefts = [&**first].into_iter().chain(links.iter().map(|(_, right)| right));
                Value::Bool(kleene(
                    lefts.zip(links).map(|(left, (operator, right))| self.compare(left, *operator, right, bound)),
                    false,
                )?)
            }
            Expr::Call(name, arguments) => self.call(name, arguments, bound)?,
            Expr::Quantified { is_all, name, among, body } => {
                let items = self.value(among, bound).and_then(|list| self.items(list))?;
                Value::Bool(kleene(
                    items.into_iter().map(|item| self.with(name, item, bound, |scope, bound| scope.truth(body, bound))),
                    !is_all,
                )?)
            }
        })
    }

    fn with<'e, T>(
        &mut self,
        name: &'e str,
        item: Value<'a>,
        bound: &mut Bound<'a, 'e>,
        work: impl FnOnce(&mut Self, &mut Bound<'a, 'e>) -> T,
    ) -> T {
        bound.push((name, item));
        let result = work(self, bound);
        bound.pop();
        result
    }

    /// In `{RAIL, bus}`, a word that names no field stands for itself.
    fn member_of_a_set<'e>(&mut self, item: &'e Expr, bound: &mut Bound<'a, 'e>) -> Known<Value<'a>> {
        match item {
            Expr::Name(word) if !self.is_field(word) && bound.iter().all(|(name, _)| name != word) => {
                Ok(Value::Text(word.clone().into()))
            }
            other => self.value(other, bound),
        }
    }

    fn field(&mut self, (data, fields): (&'a Json, &[Field]), prefix: &str, name: &str) -> Option<Known<Value<'a>>> {
        let is_optional =
            || !data.is_null() && fields.iter().any(|field| field.name == name && field.kind.is_optional());
        let found = data.get(name).or_else(|| is_optional().then_some(&Json::Null))?;
        if self.seen.len() < 8
            && !self.seen.iter().any(|seen| {
                seen.strip_prefix(prefix)
                    .and_then(|rest| rest.strip_prefix(name))
                    .is_some_and(|rest| rest.starts_with(" ="))
            })
        {
            self.seen.push(format!("{prefix}{name} = {}", shown(found)));
        }
        Some(Value::of(found))
    }

    fn name(&mut self, name: &str, bound: &Bound<'a, '_>) -> Known<Value<'a>> {
        if let Some((_, value)) = bound.iter().rfind(|(known, _)| *known == name) {
            return Ok(value.clone());
        }
        let sides = if self.is_of_input { [self.input, self.result] } else { [self.result, self.input] };
        // The first side that declares the name owns it, even where its value is missing.
        let owner = sides
            .iter()
            .position(|(data, fields)| data.get(name).is_some() || fields.iter().any(|field| field.name == name));
        if let Some(found) = owner.and_then(|side| self.field(sides[side], "", name)) {
            return found;
        }
        match name {
            "now" | "today" => self.call(name, &[], &mut vec![]),
            "result" | "b" if self.result.1.is_empty() => Value::of(self.result.0),
            _ if sides.iter().flat_map(|(_, fields)| *fields).any(|field| has_member(&field.kind, name)) => {
                Ok(Value::Text(name.to_owned().into()))
            }
            _ => Err(format!("nobody gave `{name}`")),
        }
    }

    fn member<'e>(&mut self, owner: &'e Expr, name: &str, bound: &mut Bound<'a, 'e>) -> Known<Value<'a>> {
        if let Expr::Name(owner) = owner
            && bound.iter().all(|(known, _)| known != owner)
            && !self.is_field(owner)
        {
            return match &*owner.to_lowercase() {
                "a" | "input" => {
                    self.field(self.input, "a.", name).unwrap_or_else(|| Err(format!("the input has no `{name}`")))
                }
                "b" | "result" | "output" => {
                    self.field(self.result, "b.", name).unwrap_or_else(|| Err(format!("the Result has no `{name}`")))
                }
                // `invoice.total` for the field `invoice_total`.
                _ => self.name(&format!("{owner}_{name}"), bound),
            };
        }
        let owner = self.value(owner, bound)?;
        let of = |data: &'a Json| data.get(name).ok_or_else(|| format!("nobody gave `{name}`")).and_then(Value::of);
        match owner {
            Value::Data(record @ Json::Object(_)) => of(record),
            _ if matches!(name, "length" | "size" | "count") => owner.length().map(Value::exact),
            Value::Data(Json::Array(items)) => {
                self.spend(items.len()).and_then(|()| items.iter().map(of).collect::<Known<_>>()).map(Value::List)
            }
            other => Err(other.is_not("a record")),
        }
    }

    fn compare<'e>(
        &mut self,
        left: &'e Expr,
        operator: Operator,
        right: &'e Expr,
        bound: &mut Bound<'a, 'e>,
    ) -> Known<bool> {
        use Operator::*;
        let one = self.value(left, bound)?;
        if let (In | NotIn, Expr::Interval(ends), false) =
            (operator, right, matches!(&one, Value::Text(text) if moment(text).is_none()))
        {
            let sides = ends.iter().zip([Ordering::Greater, Ordering::Less]);
            let inside = sides.map(|((end, is_included), side)| {
                order(&one, &self.value(end, bound)?).map(|found| found == side || *is_included && found.is_eq())
            });
            return Ok(kleene(inside, false)? == (operator == In));
        }
        let other = match (right, &one) {
            (Expr::Name(word), Value::Text(_)) if !word.contains(char::is_lowercase) => {
                self.member_of_a_set(right, bound)?
            }
            _ => self.value(right, bound)?,
        };
        Ok(match operator {
            Equal | Unequal => self.equal(&one, &other)? == (operator == Equal),
            Less => order(&one, &other)?.is_lt(),
            AtMost => order(&one, &other)?.is_le(),
            Greater => order(&one, &other)?.is_gt(),
            AtLeast => order(&one, &other)?.is_ge(),
            In | NotIn => self.contains(other, &one)? == (operator == In),
            Contains => self.contains(one, &other)?,
            Subset => {
                let items = self.items(one)?;
                kleene(items.iter().map(|item| self.contains(other.clone(), item)), false)?
            }
            _ if matches!(right, Expr::Text(_)) => self.matches(one.text()?, other.text()?)?,
            // "x in B matches x in A".
            _ => self.equal(&one, &other)?,
        })
    }

    fn matches(&mut self, text: &str, pattern: &str) -> Known<bool> {
        self.spend(200 + text.len())?;
        // Contracts mean ASCII digits by \d, and the Unicode class is slow to compile.
        let ascii = pattern.replace(r"\\", r"\").replace(r"\d", "[0-9]");
        let compiled = regex::RegexBuilder::new(&ascii)
            .size_limit(1 << 22)
            .build()
            .map_err(|_| format!("{pattern} is not a regular expression that can be read"))?;
        Ok(compiled.is_match(text))
    }

    fn contains(&mut self, whole: Value<'a>, part: &Value<'a>) -> Known<bool> {
        match &whole {
            Value::Text(text) => Ok(text.contains(part.text()?)),
            Value::Data(Json::Object(fields)) => Ok(fields.contains_key(part.text()?)),
            _ => {
                let items = self.items(whole)?;
                kleene(items.iter().map(|item| self.equal(item, part)), true)
            }
        }
    }

    fn equal(&mut self, one: &Value<'a>, other: &Value<'a>) -> Known<bool> {
        Ok(match (one, other) {
            // A third has no exact decimal, so it equals what it rounds to, at two places or more.
            (Value::Number(exact, false), Value::Number(rounded, true))
            | (Value::Number(rounded, true), Value::Number(exact, false)) => {
                let places = exact.scale().clamp(2, 14);
                round(*rounded, places) == round(*exact, places)
            }
            (Value::Number(one, true), Value::Number(other, true)) => round(*one, 14) == round(*other, 14),
            (Value::Number(one, _), Value::Number(other, _)) => one == other,
            (Value::Text(one), Value::Text(other)) => {
                one == other || moment(one).is_some_and(|time| Some(time) == moment(other))
            }
            (Value::Bool(one), Value::Bool(other)) => one == other,
            (Value::Null, Value::Null) => true,
            (Value::Data(one @ Json::Object(_)), Value::Data(other)) => one == other,
            (Value::List(_) | Value::Data(Json::Array(_)), Value::List(_) | Value::Data(Json::Array(_))) => {
                let (one, other) = (self.items(one.clone())?, self.items(other.clone())?);
                one.len() == other.len()
                    && kleene(one.iter().zip(&other).map(|(one, other)| self.equal(one, other)), false)?
            }
            _ => false,
        })
    }
}

fn has_member(kind: &Type, word: &str) -> bool {
    match kind {
        Type::Enum(members) => members.iter().any(|member| member == word),
        Type::List(item) => has_member(item, word),
        Type::Union(kinds) | Type::Tuple(kinds) => kinds.iter().any(|kind| has_member(kind, word)),
        Type::Record(fields) => fields.iter().any(|field| has_member(&field.kind, word)),
        _ => false,
    }
}

/// One decisive part settles it even where others are unknown: `false` for "and", `true` for "or".
fn kleene(parts: impl IntoIterator<Item = Known<bool>>, decisive: bool) -> Known<bool> {
    let mut result = Ok(!decisive);
    for part in parts {
        match part {
            Ok(truth) if truth == decisive => return Ok(decisive),
            Err(why) if result.is_ok() => result = Err(why),
            _ => {}
        }
    }
    result
}

fn round(number: Decimal, places: u32) -> Decimal {
    number.round_dp_with_strategy(places, RoundingStrategy::MidpointAwayFromZero)
}

fn order(one: &Value, other: &Value) -> Known<Ordering> {
    if let (Value::Text(first), Value::Text(second)) = (one, other) {
        return moment(first)
            .zip(moment(second))
            .map(|(first, second)| first.cmp(&second))
            .ok_or_else(|| one.is_not("a number or a date"));
    }
    let ((one, is_rounded), (other, is_other_rounded)) = (one.number()?, other.number()?);
    Ok(if is_rounded || is_other_rounded { round(one, 20).cmp(&round(other, 20)) } else { one.cmp(&other) })
}

fn arithmetic<'a>(left: &Value, operator: Operator, right: &Value) -> Known<Value<'a>> {
    let ((one, left_rounded), (other, right_rounded)) = (left.number()?, right.number()?);
    let power = || {
        (0..u16::try_from(other).ok().filter(|times| other.is_integer() && *times <= 1000)?)
            .try_fold(Decimal::ONE, |product, _| product.checked_mul(one))
    };
    let result = match operator {
        Operator::Add => one.checked_add(other),
        Operator::Subtract => one.checked_sub(other),
        Operator::Multiply => one.checked_mul(other),
        Operator::Divide => one.checked_div(other),
        Operator::Remainder => one.checked_rem(other),
        _ => power(),
    };
    let result = result.ok_or("the arithmetic overflows or divides by zero")?;
    Ok(Value::Number(
        result,
        left_rounded
            || right_rounded
            || result.normalize().mantissa().unsigned_abs() >= 10u128.pow(22) && !result.is_integer(),
    ))
}
