//! "All the invoices are paid": what is said of every row must hold in each.

use super::{State, certain, flags};
use crate::pattern::re;
use crate::verifiers::claims::claim::Claim;
use crate::verifiers::claims::compare::{is_comparable, within_bound};
use crate::verifiers::claims::corpus::{Content, Corpus, Passage, Table};
use crate::verifiers::claims::series::Series;
use crate::verifiers::claims::text::{is_kin, is_negated};
use crate::verifiers::claims::{Check, Citation, rows};
use std::ops::Range;

pub fn check(corpus: &Corpus, claim: &Claim, relevant: &[usize]) -> Option<State> {
    let found = re!(concat!(
        r"(?i)(?-u:\b)(?<all>all|every(?:one|body|thing)?|each|both|none)(?-u:\b)(?<who>[^,;]{0,60}?) (?<what>(?:is|are|was|were|has|have|had|[a-z]+ed)(?-u:\b)[^,;]*)",
        r"|(?-u:\b)(?<those>[^,;]{0,60}) (?:is|are|was|were|have) (?<each>all|both) (?<said>[^,;]*)",
        r"|(?-u:\b)(?<done>(?:is|are|was|were|has|have) [^,;]*?) (?:[io]n|at|across) (?<over>all|both|every|each) (?<places>[^,;]*)",
        r"|(?<these>[^，。；]{0,20}?)(?<du>都|均|全部)(?<predicate>[^，。；]+)",
    ))
    .captures(claim.text)?;
    let part = |names: [&str; 4]| names.iter().find_map(|name| found.name(name));
    let (word, subject, predicate) = (
        part(["all", "each", "over", "du"])?,
        part(["who", "those", "places", "these"])?.range(),
        part(["what", "said", "done", "predicate"])?.range(),
    );
    let is_hedged = re!(r"(?i)(not|almost|nearly|n't|at|in|after|above|for|of|不) ?$")
        .is_match(&claim.text[..word.start()])
        && found.name("over").is_none()
        || found.name("over").is_some() && is_negated(claim.text)
        || re!("[成首古京]都|都市|[平人日月年]均|均价").is_match(claim.text)
        || re!(r"(?i)except|apart from|(?-u:\b)but |other|remaining|rest of|either| or |除|其[余他]")
            .is_match(claim.text);
    if is_hedged {
        return None;
    }
    let is_denied = word.as_str().eq_ignore_ascii_case("none") != is_negated(&claim.text[predicate.clone()]);
    let of_table = |table: &&Table| {
        let rows = speaks_of(corpus, claim, table, &subject)?;
        if word.as_str().eq_ignore_ascii_case("both") && rows.len() != 2 {
            return None;
        }
        of_a_bound(corpus, claim, &rows, &predicate, is_denied)
            .or_else(|| of_a_value(corpus, claim, table, &rows, &predicate, is_denied))
    };
    let check = rows::tables(corpus, relevant).iter().find_map(of_table)?;
    Some(certain(word.range(), check))
}

/// The rows that the subject stands for. `None` if it has words or a count that the table does not explain.
fn speaks_of(corpus: &Corpus, claim: &Claim, table: &Table, subject: &Range<usize>) -> Option<Vec<usize>> {
    let named: Vec<usize> =
        table.rows.iter().copied().filter(|row| rows::is_named(&corpus.passages[*row], claim, subject)).collect();
    let rows = if named.len() > 1 { named } else { rows::selected(corpus, claim, table, subject) };
    let first = &corpus.passages[*rows.first()?];
    let is_explained = |term: &str| {
        table.terms.iter().any(|it| is_kin(it, term)) || rows.iter().any(|row| corpus.passages[*row].has(term))
    };
    let unexplained = claim
        .content()
        .filter(|token| subject.contains(&token.span.start) && token.term.is_ascii() && !is_explained(&token.term));
    let mut counts = claim.quantities.iter().filter(|it| subject.contains(&it.span.start)).filter_map(|it| it.number());
    // One word may be the answer's own name for the rows.
    (rows.len() > 1
        && !first.fields.is_empty()
        && unexplained.count() <= 1
        && counts.all(|count| count.unit.is_some() || count.amount == rows.len() as f64))
    .then_some(rows)
}

fn of_a_bound(
    corpus: &Corpus,
    claim: &Claim,
    rows: &[usize],
    predicate: &Range<usize>,
    is_denied: bool,
) -> Option<Check> {
    let bound = claim.quantities.iter().find(|it| predicate.contains(&it.span.start) && !it.is_exact())?;
    let mut columns = Series::columns(corpus, rows);
    columns.retain(|column| is_comparable(&bound.value, &column.value(column.points[0].amount)));
    let weights = claim.weights(&bound.span);
    let column = columns
        .iter()
        .filter(|it| columns.len() == 1 || it.fit(&weights) >= 0.8)
        .max_by(|one, other| one.fit(&weights).total_cmp(&other.fit(&weights)))?;
    // "Not above 5" was already read as a bound of its own.
    let wanted = !is_denied || is_negated(&claim.text[predicate.clone()]);
    let exception = column.points.iter().find(|point| within_bound(bound, &column.value(point.amount)) != Some(wanted));
    Some(exception.map_or(Check::Follows(column.points[0].cite), |point| Check::Contradicted(point.cite)))
}

fn of_a_value(
    corpus: &Corpus,
    claim: &Claim,
    table: &Table,
    rows: &[usize],
    predicate: &Range<usize>,
    is_denied: bool,
) -> Option<Check> {
    let is_off = flags::says_off(&claim.text[predicate.clone()]);
    let said = table.rows.iter().map(|row| &corpus.passages[*row]).find_map(|row| {
        row.fields.iter().enumerate().find_map(|(at, field)| match field.content {
            Content::Flag(_) => (flags::mention(row, field, claim, predicate))
                .or_else(|| flags::mention(row, field, claim, &(0..predicate.end)).filter(|(_, words)| *words > 1))
                .map(|_| field),
            Content::Text => (Some(at) != row.name && rows::picks(claim, predicate, field)).then_some(field),
            _ => None,
        })
    })?;
    let cell = |row: &Passage| row.fields.iter().position(|field| field.key == said.key);
    let mut cite = None;
    for (index, row) in rows.iter().map(|row| (*row, &corpus.passages[*row])) {
        let at = cell(row)?;
        let here = *cite.insert(Citation { passage: index, field: Some(at) });
        let is_so = match row.fields[at].content {
            Content::Flag(flag) => flag != is_off,
            Content::Null => return Some(Check::Absent),
            _ => rows::picks(claim, predicate, &row.fields[at]),
        };
        if is_so == is_denied {
            return Some(Check::Contradicted(here));
        }
    }
    cite.map(Check::Follows)
}
