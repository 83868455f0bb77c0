//! "Lyon has the most" and "Lyon is cheaper than Nice".

use super::{State, certain};
use crate::pattern::re;
use crate::verifiers::claims::claim::Claim;
use crate::verifiers::claims::compare::agreement;
use crate::verifiers::claims::corpus::{Content, Corpus};
use crate::verifiers::claims::series::{Point, Series, Shape};
use crate::verifiers::claims::text::{self, is_negated};
use crate::verifiers::claims::units::Dimension;
use crate::verifiers::claims::{Check, rows};
use std::ops::Range;

/// What a word such as "cheapest" ranks by, and which way.
struct Order {
    wants_most: bool,
    /// Names that its column may have. Empty if the word could rank anything.
    hint: &'static str,
    is_by_moment: bool,
    is_by_speed: bool,
}

impl Order {
    fn of(word: &str) -> Self {
        let word = word.to_lowercase();
        let is_by_moment = re!("^(earli|soon|late|new|old)|recent|早|晚").is_match(&word);
        let hint = match () {
            () if re!("expensive|cheap|贵|便宜").is_match(&word) => {
                "price amount rate total rent premium 价格 金额 票价"
            }
            () if re!("slow|fast|quick|long|short|soon|慢|快").is_match(&word) => {
                "latency duration time ms seconds minutes hours days speed length 耗时"
            }
            () if re!("heav|light").is_match(&word) => "weight mass use",
            () if re!("warm|hot|cold|cool").is_match(&word) => "temperature high max",
            () if re!("near|clos|f[au]rth").is_match(&word) => "distance",
            () => "",
        };
        let wants_least = re!(
            "^(low|small|few|less|the least|cheap|short|fast|quick|light|earli|soon|old|cold|cool|near|clos)|[低小少快短早]|便宜"
        );
        Self {
            wants_most: !wants_least.is_match(&word),
            hint,
            is_by_moment,
            is_by_speed: re!("fast|slow|quick").is_match(&word),
        }
    }

    fn beats(&self, series: &Series, one: &Point, other: &Point) -> bool {
        let is_a_time = series.unit.is_some_and(|unit| unit.dimension == Dimension::Time)
            || ["latenc", "durat", "time"].iter().any(|term| series.is_labelled(term));
        let is_reversed = self.is_by_speed && !is_a_time;
        if self.wants_most != is_reversed { one.amount > other.amount } else { one.amount < other.amount }
    }

    /// The series that the claim's words rank by, where they say which.
    fn series<'c>(
        &self,
        corpus: &'c Corpus,
        claim: &Claim,
        place: &Range<usize>,
        relevant: &[usize],
    ) -> Option<Series<'c>> {
        let rows = relevant.iter().map(|index| corpus.siblings(*index)).find(|rows| rows.len() > 1).unwrap_or_default();
        let mut all: Vec<Series> = Series::columns(corpus, rows);
        all.retain(|column| column.points.len() == rows.len());
        all.extend(Series::times(corpus, rows));
        all.extend(
            relevant.iter().take(3).filter_map(|index| Series::of_fields(corpus, *index)).filter(|_| rows.is_empty()),
        );
        let is_hinted = |series: &Series| {
            text::terms(self.hint).any(|term| series.is_labelled(&term))
                || self.hint.starts_with("price")
                    && series.unit.is_some_and(|unit| matches!(unit.dimension, Dimension::Money(_)))
        };
        all.retain(|series| match series.shape {
            Shape::Moments => self.is_by_moment,
            Shape::Durations => is_hinted(series),
            _ => is_hinted(series) || self.hint.is_empty() && !self.is_by_moment,
        });
        let weights = claim.weights(place);
        let fit = |series: &Series| {
            let is_quoted = series
                .points
                .iter()
                .any(|point| claim.quantities.iter().any(|it| agreement(it, &series.value(point.amount)).is_some()));
            series.fit(&weights)
                + 0.5 * f64::from(is_quoted || all.len() == 1)
                + 0.1 * f64::from(text::terms(self.hint).take(2).any(|term| series.is_labelled(&term)))
        };
        let best = (0..all.len())
            .filter(|at| fit(&all[*at]) >= 0.5)
            .max_by(|one, other| fit(&all[*one]).total_cmp(&fit(&all[*other])))?;
        Some(all.swap_remove(best))
    }
}

/// The one point that this stretch of the claim names.
fn named<'s>(corpus: &Corpus, claim: &Claim, series: &'s Series, range: &Range<usize>) -> Option<&'s Point> {
    let is_named = |point: &&Point| {
        let passage = &corpus.passages[point.cite.passage];
        match point.cite.field.filter(|_| series.shape == Shape::Fields) {
            Some(field) => passage.fields[field]
                .key_terms
                .first()
                .is_some_and(|key| claim.tokens_in(range).any(|it| it.term == *key)),
            None => rows::is_named(passage, claim, range),
        }
    };
    let has_a_value_said = |point: &&Point| {
        let fields = &corpus.passages[point.cite.passage].fields;
        series.shape != Shape::Fields
            && fields.iter().any(|it| it.content == Content::Text && rows::picks(claim, range, it))
    };
    only(series.points.iter().filter(is_named)).or_else(|| only(series.points.iter().filter(has_a_value_said)))
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

fn carried<'s>(corpus: &Corpus, claim: &Claim, series: &'s Series) -> Option<&'s Point> {
    let is_carried = |point: &&Point| rows::is_carried(&corpus.passages[point.cite.passage], claim);
    only(series.points.iter().filter(is_carried)).filter(|_| claim.leans_back() && series.shape != Shape::Fields)
}

pub fn extreme(corpus: &Corpus, claim: &Claim, relevant: &[usize]) -> Option<State> {
    let found = re!(concat!(
        r"(?i)(?-u:\b)(?:(?:high|larg|bigg|long|slow|heavi|busi|great|low|small|few|cheap|short|fast|quick|light|earli|soon|lat|new|old|warm|hott|cold|cool|near|clos|farth|furth)(?:est|er of the two)",
        r"|(?:the )?most recent(?:ly)?|the (?:most|least)(?: expensive)?|peaked)(?-u:\b)|最(?:[高大多贵慢长低小少快短早晚]|便宜)",
    ))
    .find(claim.text)?;
    let (place, order) = (found.range(), Order::of(found.as_str()));
    let clause = claim.clause_at(place.start);
    if is_negated(&claim.text[clause.start..place.start])
        || re!(r"(?i)(second|third|next|one of|among|at|第.)[ -]?(the )?$").is_match(&claim.text[..place.start])
    {
        return None;
    }
    let series = order.series(corpus, claim, &place, relevant)?;
    let by_its_value = || {
        let is_quoted =
            |point: &&Point| claim.quantities.iter().any(|it| agreement(it, &series.value(point.amount)).is_some());
        only(series.points.iter().filter(is_quoted))
    };
    let point = [claim.segment_at(place.start), clause.clone(), claim.whole()]
        .iter()
        .find_map(|range| named(corpus, claim, &series, range))
        .or_else(|| carried(corpus, claim, &series))
        .or_else(by_its_value)?;
    // "The cheapest direct flight" is compared with the direct ones alone.
    let own = &corpus.passages[point.cite.passage];
    let qualifier = place.end..claim.segment_at(place.start).end.max(place.end);
    let is_a_peer = |other: &&Point| {
        let mut said = own
            .fields
            .iter()
            .enumerate()
            .filter(|(at, field)| Some(*at) != own.name && rows::picks(claim, &qualifier, field));
        said.all(|(_, field)| {
            corpus.passages[other.cite.passage].fields.iter().any(|it| it.key == field.key && it.text == field.text)
        })
    };
    let check = match series.points.iter().filter(is_a_peer).find(|other| order.beats(&series, other, point)) {
        Some(better) => Check::Contradicted(better.cite),
        None => Check::Follows(point.cite),
    };
    Some(certain(place, check))
}

pub fn comparison(corpus: &Corpus, claim: &Claim, relevant: &[usize]) -> Option<State> {
    let found = re!(concat!(
        r"(?i)(?-u:\b)(?<word>(?:more|less)(?: expensive)?|(?:high|larg|bigg|long|slow|heavi|busi|great|low|small|few|cheap|short|fast|quick|light|earli|soon|lat|new|old|warm|hott|cold|cool|near|clos|farth|furth)er)",
        r"(?: [^,;]{0,40}?)? than (?<other>[^,;]+)",
    ))
    .captures(claim.text)
    .or_else(|| re!(r"比(?<other>[^，。]{1,14}?)更?(?<word>便宜|[贵高低多少快慢早晚大小长短])").captures(claim.text))?;
    let (word, other) = (found.name("word")?, found.name("other")?.range());
    let before = claim.clause_at(word.start()).start.min(other.start)..other.start;
    let is_a_bound = claim.quantities.iter().any(|it| it.span.start == other.start && it.number().is_some());
    if is_a_bound || is_negated(&claim.text[before.clone()]) {
        return None;
    }
    let order = Order::of(word.as_str());
    let series = order.series(corpus, claim, &word.range(), relevant)?;
    let other = named(corpus, claim, &series, &other)?;
    let one = named(corpus, claim, &series, &before)
        .or_else(|| carried(corpus, claim, &series))
        .filter(|one| one.cite != other.cite)?;
    let check =
        if order.beats(&series, one, other) { Check::Follows(one.cite) } else { Check::Contradicted(other.cite) };
    Some(certain(word.range(), check))
}
