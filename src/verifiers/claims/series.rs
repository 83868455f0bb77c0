//! Values of one kind that can be added up or ranked: a table's column, or a record that holds only amounts.

use super::Citation;
use super::claim::{Weights, total};
use super::corpus::{Corpus, Passage};
use super::quantity::{Number, Value};
use super::text::is_kin;
use super::units::{self, Unit};
use std::collections::BTreeMap;

pub struct Series<'c> {
    pub label: Vec<&'c str>,
    pub unit: Option<Unit>,
    pub shape: Shape,
    pub points: Vec<Point>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Column,
    /// The fields of one record, such as an amount for each day.
    Fields,
    /// A column of dates or times, in seconds.
    Moments,
    /// The time between each row's two dates or times.
    Durations,
}

#[derive(Clone, Copy)]
pub struct Point {
    pub cite: Citation,
    pub amount: f64,
}

impl<'c> Series<'c> {
    /// The columns of numbers.
    pub fn columns(corpus: &'c Corpus, rows: &[usize]) -> Vec<Self> {
        let mut columns: BTreeMap<&str, Self> = BTreeMap::new();
        for (row, passage) in rows.iter().map(|row| (*row, &corpus.passages[*row])) {
            for datum in passage.data.iter().filter(|datum| datum.field != passage.name) {
                let (Some(key), Some(number)) = (passage.key_of(datum), datum.number()) else { continue };
                let start = || Self::new(datum.label.iter(), number.unit, Shape::Column);
                columns.entry(key).or_insert_with(start).add(Citation { passage: row, field: datum.field }, number);
            }
        }
        columns.into_values().filter(|column| column.points.len() > 1).collect()
    }

    /// The columns of dates and times, and the time between them where there are two.
    pub fn times(corpus: &'c Corpus, rows: &[usize]) -> Vec<Self> {
        let mut columns: BTreeMap<&str, Self> = BTreeMap::new();
        for point in rows.iter().flat_map(|row| moments(corpus, *row)) {
            let Some(field) = point.cite.field.map(|at| &corpus.passages[point.cite.passage].fields[at]) else {
                continue;
            };
            let start = || Self::new(field.key_terms.iter(), None, Shape::Moments);
            columns.entry(&field.key).or_insert_with(start).points.push(point);
        }
        let mut columns: Vec<Self> = columns.into_values().filter(|it| it.points.len() == rows.len()).collect();
        if let [one, other] = &columns[..] {
            let between = |(one, other): (&Point, &Point)| Point { amount: (one.amount - other.amount).abs(), ..*one };
            let points = one.points.iter().zip(&other.points).map(between).collect();
            columns.push(Self { label: vec!["durat"], unit: units::named("s"), shape: Shape::Durations, points });
        }
        columns
    }

    /// A record of amounts in one unit. A total that it gives itself is left out.
    pub fn of_fields(corpus: &'c Corpus, index: usize) -> Option<Self> {
        let passage = &corpus.passages[index];
        let unit = passage.data.last()?.number()?.unit;
        let mut terms: Vec<&String> = passage.setting.terms.iter().collect();
        terms.sort();
        let mut series = Self::new(terms.into_iter(), unit, Shape::Fields);
        let data = || passage.data.iter().filter(|datum| datum.field != passage.name);
        for datum in data() {
            let number = datum.number().filter(|number| number.unit == unit && !number.is_year())?;
            if !crate::pattern::re!("(?i)total|sum|合计|总").is_match(passage.key_of(datum)?) {
                series.add(Citation { passage: index, field: datum.field }, number);
            }
        }
        (data().count() + usize::from(passage.name.is_some()) == passage.fields.len() && series.points.len() > 1)
            .then_some(series)
    }

    fn new(label: impl Iterator<Item = &'c String>, unit: Option<Unit>, shape: Shape) -> Self {
        Self { label: label.map(String::as_str).collect(), unit, shape, points: vec![] }
    }

    fn add(&mut self, cite: Citation, number: &Number) {
        let amount = Number::plain(0.0, self.unit).readings_of(number).first().copied().unwrap_or(number.amount);
        self.points.push(Point { cite, amount });
    }

    pub fn is_labelled(&self, term: &str) -> bool {
        self.label.iter().any(|label| is_kin(label, term))
    }

    /// How much of the claim's words name it.
    pub fn fit(&self, weights: &Weights) -> f64 {
        total(weights, |term| self.is_labelled(term))
    }

    pub fn sum(&self) -> f64 {
        self.points.iter().map(|point| point.amount).sum()
    }

    pub fn value(&self, amount: f64) -> Value {
        Value::Number(Number::plain(amount, self.unit))
    }
}

/// A passage's dates and times in seconds. A time that follows a date in one field is part of it.
pub fn moments(corpus: &Corpus, index: usize) -> impl Iterator<Item = Point> {
    let Passage { data, .. } = &corpus.passages[index];
    let clock = |at: usize| match data.get(at)?.value {
        Value::Time { minutes, .. } => Some(60.0 * f64::from(minutes)),
        _ => None,
    };
    let day = move |at: usize| Some(data.get(at)?.value.day_number()? * units::DAY);
    let is_joined =
        move |at: usize| day(at).is_some() && clock(at + 1).is_some() && data[at].field == data[at + 1].field;
    (0..data.len()).filter(move |at| *at == 0 || !is_joined(at - 1)).filter_map(move |at| {
        let amount = day(at).map(|day| day + clock(at + 1).filter(|_| is_joined(at)).unwrap_or(0.0)).or(clock(at))?;
        Some(Point { cite: Citation { passage: index, field: data[at].field }, amount })
    })
}
