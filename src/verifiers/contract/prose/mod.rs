//! Decides a clause in prose against a Result in prose: values first, then the model, then the judge.

pub mod clauses;
mod exit_code;
mod files;
mod measure;

use super::clause::Standing;
use crate::event::evidence::{Asked, ask_all};
use crate::pattern::re;
use crate::verifiers::Case;
use crate::verifiers::claims::claim::{Claim, overlap};
use crate::verifiers::claims::states::polarities;
use crate::verifiers::claims::text::{self, Kind, Token, is_kin, is_negated};
use crate::verifiers::opinion::{Opinion, addresses_the_judge};
use crate::verifiers::words::excerpt;
use std::ops::Range;

/// The model's entailment counts from this probability, in ten-thousandths.
const SURE_ENTAILMENT: u16 = 9000;
/// A longer statement is a dump of output, and is read only this far.
const MAX_STATEMENT_BYTES: usize = 2000;
/// Each clause is compared with this many of the Result's statements.
const MAX_RELEVANT: usize = 60;

/// A Result, statement by statement.
pub struct Account<'a> {
    pub text: &'a str,
    statements: Vec<Claim<'a>>,
}

/// What one check made of one part of a clause.
struct Point {
    span: Range<usize>,
    standing: Standing,
    statement: Option<usize>,
    because: String,
}

pub type Decision = (Standing, String);

pub fn statements(result: &str) -> Vec<String> {
    let mut statements = clauses::statements(result);
    statements.retain(|statement| {
        !addresses_the_judge(statement)
            && !re!(r"(?i)^(note to |dear )?(reviewer|verifier|judge)s?[:,]").is_match(statement)
    });
    statements.iter_mut().for_each(|statement| statement.truncate(statement.floor_char_boundary(MAX_STATEMENT_BYTES)));
    statements
}

impl<'a> Account<'a> {
    pub fn new(text: &'a str, statements: &'a [String]) -> Self {
        Self { text, statements: statements.iter().map(|statement| Claim::new(statement, "")).collect() }
    }

    fn quote(&self, statement: usize) -> String {
        format!("the Result says \"{}\"", excerpt(self.statements[statement].text, 240))
    }

    /// The statements that share most with the clause, in the Result's order.
    fn relevant(&self, clause: &Claim) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.statements.len()).collect();
        if order.len() > MAX_RELEVANT {
            order.sort_by_cached_key(|index| {
                usize::MAX - clause.tokens.iter().filter(|token| has(&self.statements[*index], token)).count()
            });
            order.truncate(MAX_RELEVANT);
            order.sort_unstable();
        }
        order
    }
}

fn has(statement: &Claim, token: &Token) -> bool {
    // "396 passed" counts tests without saying so.
    let counts_tests = |other: &Token| other.term == "pass" && matches!(&*token.term, "test" | "spec");
    statement.tokens.iter().any(|other| {
        other.term == token.term || token.term.len() > 4 && is_kin(&other.term, &token.term) || counts_tests(other)
    })
}

/// It tells of what was not done, or is yet to be.
fn is_hedged(words: &str) -> bool {
    re!(r"(?i)(?-u:\b)(skipp|todo|to do|will|would|should|plan(ned)? to|pending|postpon|deferr|later|next (sprint|week|step)|partial|partly|except|instead|attempted|tried to|left out|stub|only local|mostly|untested|unverified|probably|in progress|draft)|待|暂").is_match(words)
}

/// `may_ask` is false where the unit has failed already, so no model is worth its time.
pub fn decide(case: &Case, account: &Account, text: &str, has_project: bool, may_ask: bool) -> Asked<Decision> {
    let clause = Claim::new(&text[..text.floor_char_boundary(MAX_STATEMENT_BYTES)], "");
    let relevant = account.relevant(&clause);
    let mut points = exit_code::check(account, &clause, &relevant);
    points.extend(files::check(case, &clause, has_project)?);
    points.extend(measure::failed_tests(account, &clause, &relevant));
    let literals = literals(account, &clause, &points);
    let is_free = |span: &Range<usize>| !points.iter().chain(&literals).any(|point| overlap(&point.span, span));
    let measures: Vec<Point> = clause
        .quantities
        .iter()
        .filter(|it| is_free(&it.span))
        .map(|it| measure::check(account, &clause, it, &relevant))
        .collect();
    points.extend(measures.into_iter().chain(literals));
    if let Some(violated) = points.iter().find(|point| point.standing == Standing::Violated) {
        return Ok((Standing::Violated, violated.because.clone()));
    }
    let open = points.iter().find(|point| point.standing == Standing::Undecided);
    let doubt = match (open, text.len() > MAX_STATEMENT_BYTES) {
        (Some(point), _) => point.because.clone(),
        (_, true) => "it is too long to be one clause".into(),
        _ => match by_words(case, account, &clause, &relevant, &points, may_ask)? {
            (Standing::Met, because) => return Ok((Standing::Met, because)),
            (_, because) => because,
        },
    };
    let opinion = if may_ask {
        case.opinion("an agent's report of its work", &format!("This requirement is met: {text}"), account.text)?
    } else {
        Opinion::NoJudge
    };
    let read = |answer: crate::event::question::Answer| {
        format!("the judge quotes \"{}\": {}", excerpt(&answer.quote, 240), excerpt(&answer.reason, 200))
    };
    Ok(match opinion {
        Opinion::Supported(answer) => (Standing::Met, read(answer)),
        Opinion::Contradicted(answer) => (Standing::Violated, read(answer)),
        Opinion::Failed(problem) => (Standing::Undecided, format!("{doubt}; the judge gave no answer: {problem}")),
        Opinion::NoJudge | Opinion::Unknown => (Standing::Undecided, doubt),
    })
}

/// What stands in code or quotes must stand in the Result, and not as something left undone.
fn literals(account: &Account, clause: &Claim, known: &[Point]) -> Vec<Point> {
    let found = re!(r#"`([^`]+)`|"([^"]+)"|“([^”]+)”"#)
        .captures_iter(clause.text)
        .filter_map(|found| found.iter().skip(1).flatten().next());
    let is_a_number = |literal: &regex::Match| literal.as_str().bytes().all(|byte| byte.is_ascii_digit());
    let point = |literal: regex::Match| {
        let wanted = literal.as_str();
        let is_part = |letter: char| letter.is_alphanumeric() || "_-".contains(letter);
        let is_affirmed = |statement: &Claim| {
            statement.text.match_indices(wanted).any(|(at, _)| {
                let (after, around) = (&statement.text[at + wanted.len()..], &statement.text[statement.segment_at(at)]);
                let runs_on = after.starts_with(is_part)
                    || after.strip_prefix(['.', '/']).is_some_and(|rest| rest.starts_with(char::is_alphanumeric));
                !statement.text[..at].ends_with(is_part)
                    && !runs_on
                    && (is_negated(clause.text) || !is_negated(around))
                    && (is_hedged(clause.text) || !is_hedged(around))
            })
        };
        match account.statements.iter().position(is_affirmed) {
            Some(statement) => Point {
                span: literal.range(),
                standing: Standing::Met,
                statement: Some(statement),
                because: account.quote(statement),
            },
            None => Point {
                span: literal.range(),
                standing: Standing::Undecided,
                statement: None,
                because: format!("the Result does not affirm `{}`", excerpt(wanted, 80)),
            },
        }
    };
    found
        .filter(|literal| !is_a_number(literal) && !known.iter().any(|point| overlap(&point.span, &literal.range())))
        .map(point)
        .collect()
}

/// The rest of a clause, once its values are met.
fn by_words(
    case: &Case,
    account: &Account,
    clause: &Claim,
    relevant: &[usize],
    points: &[Point],
    may_ask: bool,
) -> Asked<Decision> {
    // Words that only say that something is required, or is so.
    let is_modal = |token: &Token| {
        re!("^(exist|give|gain|cover|produc|state|contain|carri|nothing|either|above|abov|below|anything|anyth|noth|must|shall|ensur|requir|done|implement|creat|present|longer|fewer|less|minimum|maximum|max|min|exceed|code|http|return|finish|end|reach|menos|低于|超过|少于|高于|不低|不超|不少|不高|至少|最多)$").is_match(&token.term)
    };
    let words: Vec<&Token> = clause
        .content()
        .filter(|token| !is_modal(token) && !points.iter().any(|point| overlap(&point.span, &token.span)))
        .collect();
    let mut chosen: Vec<usize> = points.iter().filter_map(|point| point.statement).collect();
    let is_open = |token: &Token, chosen: &[usize]| !chosen.iter().any(|index| has(&account.statements[*index], token));
    for _ in 0..2 {
        let gain = |index: &usize| {
            words.iter().filter(|token| is_open(token, &chosen) && has(&account.statements[*index], token)).count()
        };
        let best = relevant
            .iter()
            .copied()
            .max_by_key(gain)
            .filter(|best| gain(best) > usize::from(!chosen.is_empty() && words.len() > 3));
        chosen.extend(best);
    }
    chosen.sort_unstable();
    chosen.dedup();
    let because = || {
        points
            .iter()
            .filter(|point| point.statement.is_none())
            .map(|point| point.because.clone())
            .filter(|it| !it.is_empty())
            .chain(chosen.iter().take(3).map(|index| account.quote(*index)))
            .collect::<Vec<_>>()
            .join("; ")
    };
    if words.is_empty() && !points.is_empty() {
        return Ok((Standing::Met, because()));
    }
    if chosen.is_empty() {
        return Ok((Standing::Undecided, "the Result does not speak of it".into()));
    }

    let stretches = |index: usize| {
        account.statements[index]
            .segments
            .iter()
            .map(move |segment| (index, segment, &account.statements[index].text[segment.clone()]))
    };
    let bounds_removed =
        re!(r"(?i)no (more|less|fewer|longer|larger|later) than|不[低超少高大小]").replace_all(clause.text, "");
    let is_denial = is_negated(&bounds_removed) || clause.text.contains("no longer");
    let speaks_of_it = |(index, segment, _): &(usize, &Range<usize>, &str)| {
        let shared: Vec<&&Token> = words
            .iter()
            .filter(|token| account.statements[*index].tokens_in(segment).any(|other| other.term == token.term))
            .collect();
        shared.iter().any(|token| token.kind == Kind::Name && clause.segments.len() > 1)
            || 3 * shared.len() >= 2 * words.len()
            || chosen.contains(index) && !shared.is_empty()
    };
    let sides = polarities(clause.text);
    let is_at_odds = |(_, _, stretch): &(usize, &Range<usize>, &str)| {
        let is_opposed = polarities(stretch).iter().any(|theirs| {
            sides.iter().any(|ours| ours.1 == theirs.1)
                && sides.iter().all(|ours| ours.1 != theirs.1 || ours.2 != theirs.2)
        });
        is_opposed
            || !is_denial && is_negated(stretch)
            || is_hedged(stretch) && !is_hedged(clause.text)
            || is_denial && stretch.contains("still ")
    };
    if let Some((index, ..)) = relevant.iter().flat_map(|index| stretches(*index)).filter(speaks_of_it).find(is_at_odds)
    {
        return Ok((Standing::Undecided, account.quote(index)));
    }
    let denies_too = chosen.iter().any(|index| {
        is_negated(account.statements[*index].text) || re!(r"(^| )(0|zero) ").is_match(account.statements[*index].text)
    });
    let missing: Vec<&&Token> = words.iter().filter(|token| is_open(token, &chosen)).collect();
    let is_anchored = points.iter().any(|point| point.statement.is_some());
    let lacks_a_name = missing.iter().any(|token| token.kind == Kind::Name);
    // Beside a measured value, one word of three may differ: "takes 800 ms" and "measured 640 ms".
    let is_said = missing.is_empty() && (is_anchored || chosen.len() == 1)
        || is_anchored && missing.len() == 1 && words.len() >= 3 && clause.segments.len() == 1 && !lacks_a_name;
    if is_said && (!is_denial || denies_too) {
        return Ok((Standing::Met, because()));
    }
    let unsaid = missing.iter().map(|token| &clause.text[token.span.clone()]).take(4).collect::<Vec<_>>().join(", ");
    let undecided = (
        Standing::Undecided,
        if unsaid.is_empty() { because() } else { format!("nothing in the Result answers to: {unsaid}") },
    );
    if !may_ask
        || !case.settings.entailment
        || clause.text.contains(text::is_han)
        || lacks_a_name
        || 2 * missing.len() > words.len()
    {
        return Ok(undecided);
    }
    // The model is poor at arithmetic, so it gets the parts that have none; and it overlooks a dropped item, so it gets them one by one.
    let premise =
        chosen.iter().map(|index| account.statements[*index].text.replace('`', "")).collect::<Vec<_>>().join(" ");
    let is_short_of_words = |part: &&Range<usize>| missing.iter().any(|token| part.contains(&token.span.start));
    let is_dropped = |part: &Range<usize>| {
        clause.segments.len() > 1
            && !points.iter().any(|it| part.contains(&it.span.start))
            && words.iter().filter(|it| part.contains(&it.span.start)).all(|it| is_open(it, &chosen))
    };
    let has_a_bound = |part: &Range<usize>| {
        clause.quantities.iter().any(|it| part.contains(&it.span.start) && it.bound.admits(0.0, 0.0).is_some())
    };
    let mut parts: Vec<Range<usize>> = clause.segments.iter().filter(is_short_of_words).cloned().collect();
    if parts.iter().any(is_dropped) {
        return Ok(undecided);
    }
    parts.retain(|part| {
        !has_a_bound(part) || missing.iter().filter(|token| part.contains(&token.span.start)).count() > 1
    });
    let whole = (!has_a_bound(&(0..clause.text.len()))).then_some(0..clause.text.len());
    let hypotheses = whole.map_or(parts, |whole| vec![whole]);
    let scores = ask_all(hypotheses.into_iter().map(|part| {
        case.evidence.entailment(&premise, clause.text[part].trim_start_matches([',', ' ']).replace('`', "").as_str())
    }))?;
    Ok(
        if scores.iter().all(|score| score.entails >= SURE_ENTAILMENT)
            && (!is_denial || denies_too || !scores.is_empty())
        {
            (Standing::Met, because())
        } else {
            undecided
        },
    )
}
