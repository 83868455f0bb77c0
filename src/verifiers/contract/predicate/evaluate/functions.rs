//! The functions that a predicate may call.

use super::*;

impl<'a> Scope<'a> {
    pub(super) fn call<'e>(
        &mut self,
        name: &str,
        arguments: &'e [Expr],
        bound: &mut Bound<'a, 'e>,
    ) -> Known<Value<'a>> {
        match (name, arguments) {
            ("each", [Expr::Text(variable), among, body]) => {
                let items = self.value(among, bound).and_then(|list| self.items(list))?;
                return items
                    .into_iter()
                    .map(|item| self.with(variable, item, bound, |scope, bound| scope.value(body, bound)))
                    .collect::<Known<_>>()
                    .map(Value::List);
            }
            ("is_unchanged", [Expr::Name(field)]) => {
                let sides = self
                    .field(self.input, "a.", field)
                    .zip(self.field(self.result, "b.", field))
                    .ok_or_else(|| format!("`{field}` is not in both the input and the Result"))?;
                return self.equal(&sides.0?, &sides.1?).map(Value::Bool);
            }
            _ => {}
        }
        let mut values = arguments.iter().map(|argument| self.value(argument, bound)).collect::<Known<Vec<_>>>()?;
        if matches!(name, "sum" | "min" | "max" | "avg" | "mean" | "all" | "any" | "unique" | "distinct")
            && values.len() == 1
        {
            values = self.items(values.remove(0))?;
        }
        let sum = || values.iter().try_fold(Value::exact(0), |sum, next| arithmetic(&sum, Operator::Add, next));
        let is_blank = |value: &Value| {
            value.text().map_or(matches!(value, Value::Null) || value.length() == Ok(0), |text| text.trim().is_empty())
        };
        Ok(match (name, &values[..]) {
            ("sum", _) => sum()?,
            ("avg" | "mean", _) => arithmetic(&sum()?, Operator::Divide, &Value::exact(values.len()))?,
            ("min" | "max", [first, rest @ ..]) => rest
                .iter()
                .try_fold(first, |best, next| {
                    order(next, best).map(|found| if found.is_lt() == (name == "min") { next } else { best })
                })?
                .clone(),
            ("all" | "any", _) => Value::Bool(kleene(
                values
                    .iter()
                    .map(|it| if let Value::Bool(truth) = it { Ok(*truth) } else { Err(it.is_not("true or false")) }),
                name == "any",
            )?),
            ("unique" | "distinct", _) => Value::Bool(
                values.iter().map(|it| format!("{it:?}")).collect::<std::collections::HashSet<_>>().len()
                    == values.len(),
            ),
            ("abs" | "size", [Value::Number(number, is_rounded)]) => Value::Number(number.abs(), *is_rounded),
            ("len" | "length" | "count" | "size", [value]) => Value::exact(value.length()?),
            ("round", [value]) => Value::exact(round(value.number()?.0, 0)),
            ("round", [value, places]) => Value::exact(round(
                value.number()?.0,
                u32::try_from(places.number()?.0).map_err(|_| "the places must be a whole number")?,
            )),
            ("floor", [value]) => Value::exact(round(value.number()?.0, 20).floor()),
            ("ceil", [value]) => Value::exact(round(value.number()?.0, 20).ceil()),
            ("words", [value]) => Value::exact(value.text()?.split_whitespace().count()),
            ("lower", [value]) => Value::Text(value.text()?.to_lowercase().into()),
            ("upper", [value]) => Value::Text(value.text()?.to_uppercase().into()),
            ("startswith" | "starts_with", [text, start]) => Value::Bool(text.text()?.starts_with(start.text()?)),
            ("endswith" | "ends_with", [text, end]) => Value::Bool(text.text()?.ends_with(end.text()?)),
            ("matches", [text, pattern]) => Value::Bool(self.matches(text.text()?, pattern.text()?)?),
            ("contains" | "includes", [whole, part]) => Value::Bool(self.contains(whole.clone(), part)?),
            ("now", []) => Value::Text(self.now.to_rfc3339().into()),
            ("today", []) => Value::Text(self.now.format("%F").to_string().into()),
            ("is_absent" | "is_present", [value]) => Value::Bool(matches!(value, Value::Null) == (name == "is_absent")),
            ("is_empty" | "is_filled", [value]) => Value::Bool(is_blank(value) == (name == "is_empty")),
            ("is_boolean", [value]) => Value::Bool(matches!(value, Value::Bool(_))),
            ("is_integer", [value]) => Value::Bool(value.number().is_ok_and(|(number, _)| number.is_integer())),
            ("is_positive", [value]) => Value::Bool(value.number()?.0 > Decimal::ZERO),
            ("is_unsigned", [value]) => Value::Bool(value.number()?.0 >= Decimal::ZERO),
            ("is_moment" | "is_past", [value]) => Value::Bool(
                value
                    .text()
                    .ok()
                    .and_then(moment)
                    .is_some_and(|time| name == "is_moment" || time <= self.now + chrono::Duration::minutes(5)),
            ),
            _ => return Err(format!("`{name}` with {} arguments is not a known function", values.len())),
        })
    }
}
