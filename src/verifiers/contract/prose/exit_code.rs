//! A command that must end with a given status. Commands quoted in a plan are never run.

use super::{Account, Point, has};
use crate::pattern::re;
use crate::verifiers::claims::claim::Claim;
use crate::verifiers::contract::clause::Standing;
use std::ops::Range;

pub(super) fn exits(text: &str) -> impl Iterator<Item = (Range<usize>, Option<u32>)> {
    let pattern = re!(
        r"(?i)(?:exit(?:s|ed|ing)?(?: with)?(?: an?)?(?: (?:exit )?(?:code|status))?(?: of| was| is)?|return(?:s|ed)? (?:exit )?(?:status|code)|(?:with )?exit (?:code|status)|退出码为?)[ :=`]*(?:([0-9]{1,3})(?-u:\b)|(zero|cleanly)|non-?zero)"
    );
    let read = |found: regex::Captures| {
        (found.get_match().range(), found.get(1).and_then(|it| it.as_str().parse().ok()).or(found.get(2).map(|_| 0)))
    };
    pattern
        .captures_iter(text)
        .map(read)
        .filter(|(span, status)| status.is_none_or(|status| status < 200 || text[span.clone()].contains("xit")))
}

fn commands(text: &str) -> impl Iterator<Item = regex::Match<'_>> {
    let is_command = |code: &regex::Match| {
        re!(r"^(\./|bin/)\S|^[a-z][a-z0-9_.-]*( +[-a-z./:]\S*( .*)?)?$").is_match(code.as_str())
            && !re!(r"^[\w/-]+\.[a-z]{2,4}$|: ").is_match(code.as_str())
            || code.as_str().ends_with(".sh")
    };
    re!("`([^`]+)`").captures_iter(text).filter_map(|found| found.get(1)).filter(is_command)
}

pub(super) fn check(account: &Account, clause: &Claim, relevant: &[usize]) -> Vec<Point> {
    let stated = exits(clause.text).next();
    let implied = || {
        re!(r"(?i)`,? (?:must )?(succeeds?|passes|pass|is green|runs cleanly)")
            .captures(clause.text)
            .and_then(|found| Some((found.get(1)?.range(), Some(0))))
    };
    let Some((span, wanted)) = stated.clone().or_else(implied) else { return vec![] };
    let mut named: Vec<&str> =
        commands(clause.text).filter(|command| command.start() < span.start).map(|command| command.as_str()).collect();
    let reported: Vec<(usize, Range<usize>, Option<u32>)> = relevant
        .iter()
        .flat_map(|index| exits(account.statements[*index].text).map(|(at, status)| (*index, at, status)))
        .collect();
    let agrees = |status: Option<u32>| status == wanted || wanted.is_none() && status != Some(0);
    if named.is_empty() {
        named.push("");
    }
    let point = |command: &str| {
        let follows_it = |(index, at, _): &&(usize, Range<usize>, Option<u32>)| {
            let text = account.statements[*index].text;
            let is_another = |other: regex::Match| {
                other.as_str().contains(' ')
                    && !other.as_str().starts_with(command)
                    && other.as_str().split(' ').next() == command.split(' ').next()
            };
            text[..at.start].rfind(command).is_some_and(|start| {
                !commands(&text[start + command.len()..at.start].replacen('`', "", 1)).any(is_another)
            })
        };
        let shared = |index: usize| clause.content().filter(|token| has(&account.statements[index], token)).count();
        let own: Vec<_> = match command {
            "" => reported.iter().filter(|it| reported.iter().all(|other| shared(other.0) <= shared(it.0))).collect(),
            _ => reported.iter().filter(follows_it).collect(),
        };
        // The last try counts, also where it is told without the command's name.
        let is_a_retry = |it: &&(usize, Range<usize>, Option<u32>)| {
            re!(r"(?i)again|re-?ran|re-?run|retr|second (try|run|attempt)|after (the |that )?fix|now")
                .is_match(account.statements[it.0].text)
                && commands(account.statements[it.0].text).next().is_none()
        };
        let last = own
            .last()
            .copied()
            .map(|last| reported.iter().filter(|it| it.0 > last.0).rfind(is_a_retry).unwrap_or(last));
        let alone = || {
            reported
                .iter()
                .next_back()
                .filter(|it| reported.len() == 1 && commands(account.statements[it.0].text).next().is_none())
        };
        let found = if command.is_empty() {
            own.iter().copied().rfind(|it| agrees(it.2) && own.iter().all(|other| other.0 == it.0)).or(last)
        } else {
            last.or_else(alone)
        };
        let (standing, statement) = match found {
            Some((index, _, status)) if agrees(*status) => (Standing::Met, *index),
            Some((index, ..)) if !command.is_empty() || !reported.iter().any(|it| agrees(it.2)) => {
                (Standing::Violated, *index)
            }
            _ if stated.is_none() => return None,
            _ => {
                return Some(Point {
                    span: span.clone(),
                    standing: Standing::Undecided,
                    statement: None,
                    because: "the Result gives no exit status for it".into(),
                });
            }
        };
        Some(Point { span: span.clone(), standing, statement: Some(statement), because: account.quote(statement) })
    };
    named.into_iter().filter_map(point).collect()
}
