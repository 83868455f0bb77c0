//! Words that are all in the evidence, but in another role: reversed, of another field, or denied.

use super::{State, certain};
use crate::pattern::re;
use crate::verifiers::claims::claim::Claim;
use crate::verifiers::claims::corpus::{Content, Corpus, Field, Form, Passage};
use crate::verifiers::claims::text::{self, Kind, Token, is_negated};
use crate::verifiers::claims::{Check, Citation, rows};

pub fn check(corpus: &Corpus, claim: &Claim, relevant: &[usize]) -> impl Iterator<Item = State> {
    [
        reversed_direction(corpus, claim, relevant),
        name_of_another_field(corpus, claim, relevant),
        said_to_be_absent(corpus, claim),
        said_of_another(corpus, claim, relevant),
        item_of_another_row(corpus, claim, relevant),
        done_too_soon(corpus, claim, relevant),
    ]
    .into_iter()
    .flatten()
}

/// "From Paris to Rome", where the record goes from Rome to Paris and none goes the other way.
fn reversed_direction(corpus: &Corpus, claim: &Claim, relevant: &[usize]) -> Option<State> {
    let found = re!(r"(?i)(?-u:\b)from (.{1,40}?) to (.{1,40})").captures(claim.text)?;
    let names = |part: usize, field: &Field| {
        !field.terms.is_empty() && text::terms(&found[part]).take(field.terms.len()).eq(field.terms.iter().cloned())
    };
    let ends = |index: &usize| {
        let fields = &corpus.passages[*index].fields;
        let start = fields.iter().position(|it| {
            re!(r"(?i)^(from|origin|source|src|sender|departure)").is_match(&it.key) && it.content == Content::Text
        })?;
        let end = fields.iter().find(|it| {
            re!(r"(?i)^(to($|_)|dest|dst|target|recipient|arrival)").is_match(&it.key) && it.content == Content::Text
        })?;
        Some((Citation { passage: *index, field: Some(start) }, &fields[start], end))
    };
    let (cite, ..) = relevant.iter().filter_map(ends).find(|(_, start, end)| names(2, start) && names(1, end))?;
    let goes_that_way_too = relevant.iter().filter_map(ends).any(|(_, start, end)| names(1, start) && names(2, end));
    (!goes_that_way_too).then(|| certain(found.get_match().range(), Check::Contradicted(cite)))
}

/// "The pilot is Ines Valdora", where she is the record's engineer.
fn name_of_another_field(corpus: &Corpus, claim: &Claim, relevant: &[usize]) -> Option<State> {
    let is_said = |term: &String| claim.tokens.iter().any(|token| token.term == *term);
    let is_a_name = |field: &&Field| {
        field.content == Content::Text && re!(r"^\p{Lu}[\p{L}'’-]+( \p{Lu}[\p{L}'’-]+){1,2}$").is_match(&field.text)
    };
    let words: Vec<&Token> = claim.content().collect();
    let of_record = |&index: &usize| {
        let fields = &corpus.passages[index].fields;
        let is_asked_for = |field: &&Field| {
            field.key_terms.len() == 1 && is_said(&field.key_terms[0]) && !field.terms.iter().any(is_said)
        };
        let asked = fields.iter().filter(is_a_name).find(is_asked_for)?;
        let is_given = |field: &&Field| field.terms.iter().all(is_said) && !field.key_terms.iter().any(is_said);
        let given = fields.iter().filter(is_a_name).find(is_given)?;
        let is_all_it_says =
            words.iter().all(|token| given.terms.contains(&token.term) || asked.key_terms.contains(&token.term))
                && re!(r" (is|was) ").is_match(claim.text);
        let is_joined = |pair: &[&Token]| {
            asked.key_terms[0] == pair[0].term
                && given.terms.first() == Some(&pair[1].term)
                && claim.text.get(pair[0].span.end..pair[1].span.start).is_some_and(|joint| {
                    matches!(joint, " is " | " was " | ": ")
                        || claim.text[..pair[0].span.end].ends_with("ed") && matches!(joint, " to " | " by ")
                })
        };
        let cite = Citation { passage: index, field: fields.iter().position(|field| field.key == asked.key) };
        (is_all_it_says || words.windows(2).any(is_joined)).then(|| certain(claim.whole(), Check::Contradicted(cite)))
    };
    // Of several rows, only the nearest is meant.
    let alone = relevant.iter().skip(1).take(2).filter(|index| corpus.siblings(**index).len() < 2);
    relevant.iter().take(1).chain(alone).filter(|_| !is_negated(claim.text)).find_map(of_record)
}

/// "It has a leak", where the only mention is "No leak."
fn said_to_be_absent(corpus: &Corpus, claim: &Claim) -> Option<State> {
    if is_negated(claim.text) || re!(r"(?i)free|without|absen|zero|lack|clear|check|test|rul").is_match(claim.text) {
        return None;
    }
    let denial = |token: &Token| {
        let [index] = corpus.with_term(&token.term) else { return None };
        let passage = Some(&corpus.passages[*index]).filter(|passage| passage.form == Form::Sentence)?;
        let mut absent = re!(r"(?i)(?:^|[,;] |has |had |and |with )no ([a-z]+)(?:[.,;]|$| (?:was |were )?(?:found|seen|present|reported|detected))").captures_iter(&passage.text);
        absent
            .any(|found| text::term(&found[1]) == token.term)
            .then(|| certain(token.span.clone(), Check::Contradicted(Citation { passage: *index, field: None })))
    };
    claim.content().find_map(denial)
}

/// "The Skua was withdrawn", where the evidence says that of the Petrel and knows the Skua from elsewhere.
fn said_of_another(corpus: &Corpus, claim: &Claim, relevant: &[usize]) -> Option<State> {
    let words: Vec<&Token> = claim.content().collect();
    let of_sentence = |&index: &usize| {
        let passage =
            Some(&corpus.passages[index]).filter(|it| it.form == Form::Sentence && !text::leans_back(&it.text))?;
        // The subject ends with the last of its opening words that the sentence lacks.
        let opening = words.iter().take_while(|it| is_proper(claim.text, it) || !passage.has(&it.term)).count().min(4);
        let (subject, rest) = words.split_at(words[..opening].iter().rposition(|it| !passage.has(&it.term))? + 1);
        let shared = |passage: &Passage| rest.iter().filter(|it| passage.has(&it.term)).count();
        let tokens = text::tokens(&passage.text);
        let theirs: Vec<&Token> = (tokens.iter().filter(|it| it.is_content()))
            .take_while(|it| rest.iter().all(|ours| ours.term != it.term))
            .filter(|it| !claim.context.contains(&it.term) && subject.iter().all(|ours| ours.term != it.term))
            .collect();
        let is_ours = |it: &&Passage| subject.iter().all(|ours| it.terms.contains(&ours.term));
        let elsewhere: Vec<&Passage> = relevant.iter().map(|it| &corpus.passages[*it]).filter(is_ours).collect();
        let is_apart = |other: &&Passage| {
            2 * shared(other) < rest.len() && !theirs.last().is_some_and(|it| other.terms.contains(&it.term))
        };
        let is_swapped = rest.len() > 2
            && 4 * shared(passage) >= 3 * rest.len()
            && (1..=3).contains(&theirs.len())
            && !elsewhere.is_empty()
            && elsewhere.iter().all(is_apart);
        let are_names =
            subject.iter().all(|it| is_proper(claim.text, it)) && theirs.iter().all(|it| is_proper(&passage.text, it));
        (is_swapped && (are_names || subject.len().min(theirs.len()) > 1)).then(|| State {
            span: subject[0].span.start..subject[subject.len() - 1].span.end,
            check: Check::Contradicted(Citation { passage: index, field: None }),
            is_tentative: !are_names || subject.iter().chain(&theirs).all(|it| it.kind != Kind::Name),
        })
    };
    relevant.iter().take(3).find_map(of_sentence)
}

/// "I paid it", where the payment is pending.
fn done_too_soon(corpus: &Corpus, claim: &Claim, relevant: &[usize]) -> Option<State> {
    let verb = re!(
        r"(?i)(?:^(?:I|we)(?:'ve| have)?|ha(?:s|ve) been) (transferred|paid|sent|refunded|deployed|booked)(?-u:\b)"
    )
    .captures(claim.text)?
    .get(1)?;
    let (passage, record) = relevant.first().map(|index| (*index, &corpus.passages[*index]))?;
    let is_unfinished = |field: &Field| {
        re!("(?i)^(status|state)$").is_match(&field.key)
            && re!("(?i)^(pending|queued|draft|failed|declined|rejected)$").is_match(&field.text)
            && !rows::says(claim, &claim.whole(), field)
    };
    let cite = Citation { passage, field: Some(record.fields.iter().position(is_unfinished)?) };
    let is_of_the_act = record.has(&text::term(&verb.as_str().to_lowercase())) && !claim.text.contains("request");
    is_of_the_act.then(|| certain(verb.range(), Check::Contradicted(cite)))
}

fn is_proper(text: &str, token: &Token) -> bool {
    let word = &text[token.span.clone()];
    word.starts_with(char::is_uppercase) || word.contains('_')
}

/// "The pie contains mustard", where only the curry's list has it.
fn item_of_another_row(corpus: &Corpus, claim: &Claim, relevant: &[usize]) -> Option<State> {
    let [row] = rows::named(corpus, claim, relevant)[..] else { return None };
    if is_negated(claim.text) || re!(r"(?i)free|other|only|than|lack|miss|need|but ").is_match(claim.text) {
        return None;
    }
    let own = &corpus.passages[row];
    own.fields.iter().enumerate().filter(|(_, field)| matches!(field.content, Content::List(_))).find_map(
        |(at, list)| {
            let others = corpus.siblings(row).iter().flat_map(|other| &corpus.passages[*other].fields);
            let items = others.filter(|field| field.key == list.key).flat_map(|field| field.text.split(", "));
            let mut foreign = items
                .take(200)
                .map(|item| Field::new("", item, Content::Text))
                .filter(|item| !item.terms.iter().any(|term| own.has(term)));
            foreign
                .any(|item| rows::says(claim, &claim.whole(), &item))
                .then(|| certain(claim.whole(), Check::Contradicted(Citation { passage: row, field: Some(at) })))
        },
    )
}
