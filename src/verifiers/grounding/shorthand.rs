//! Spells out what an answer says in short, so that each fact can be checked alone.

use crate::pattern::re;
use crate::verifiers::claims::states::is_a_state;

/// "A is late, as is B" and "A and B cost 4 and 5 respectively" are two sentences each.
pub fn spelt_out(sentence: &str, previous: &str) -> Vec<String> {
    likewise(sentence, previous).or_else(|| respectively(sentence)).unwrap_or_else(|| vec![sentence.to_owned()])
}

fn likewise(sentence: &str, previous: &str) -> Option<Vec<String>> {
    let found = re!(concat!(
        r"(?i)(?:^|[,;] (?:and )?| \(| and )(?:(?:so|as) (?:is|are|was|were|has|have|did) (?<after>\S+(?: \S+){0,2}?)",
        r"|(?:the )?same (?:goes )?for (?<same>\S+(?: \S+){0,2}?)|(?<before>\S+(?: \S+){0,2}?) (?:is|are|was|were|has|have|did),? (?:too|as well))\)?[.!]?$",
    ))
    .captures(sentence)?;
    let subject = ["after", "same", "before"].iter().find_map(|name| found.name(name))?.as_str();
    let head = &sentence[..found.get_match().start()];
    let model = if head.is_empty() { previous } else { head };
    let predicate = re!(r" (?:is|are|was|were|has|have|[a-z]+ed)(?-u:\b).*").find(model)?.as_str();
    // "As is usual" has no subject.
    let is_a_subject =
        !re!("(?i)^(usual|typical|common|expected|required|customary|often|the case|standard)").is_match(subject);
    let both = [head.to_owned(), format!("{subject}{predicate}")];
    is_a_subject.then(|| both.into_iter().filter(|it| !it.is_empty()).collect())
}

fn respectively(sentence: &str) -> Option<Vec<String>> {
    let (_, [one, other, verb, first, second, unit]) = re!(
        r"^([^,]+?) and ([^,]+?)( (?:are|were|have|had|cost|take|weigh|[a-z]+ed)(?: [a-z]+)*) (\S*[0-9]\S*(?: \S+)?) and (\S*[0-9][^\s,]*)([^,]*?),? respectively\.?$"
    )
    .captures(sentence)?
    .extract();
    let first_unit = if first.contains(' ') { "" } else { unit };
    Some(vec![format!("{one}{verb} {first}{first_unit}."), format!("{other}{verb} {second}{unit}.")])
}

/// A bare name under "Passed:" or "These jobs are late:" is said to be so.
pub fn under_heading(item: &str, heading: &str) -> Option<String> {
    let is_bare =
        item.split(' ').count() <= 4 && !re!(r"[:：,，(]| (is|are|was|were|has|have|[a-z]+ed)(?-u:\b)").is_match(item);
    let at_its_end = re!(r"(?i) (?:are|were|is|was|been|have|has) (?:still |currently |now )?((?:not )?[a-z]+):$");
    let is_told = |state: &&str| {
        let word = state.trim_start_matches("not ");
        is_a_state(word) || re!("^(down|up|late|ready|deleted|removed|changed|created|fixed)$").is_match(word)
    };
    let at_its_start = || re!(r"^((?i:not )?[A-Za-z]+)(?: [a-z]+)?:?$").captures(heading);
    let state = at_its_end.captures(heading).or_else(at_its_start)?[1].to_lowercase();
    Some(&*state)
        .filter(|state| is_bare && is_told(state))
        .map(|state| format!("{} is {state}", item.trim_end_matches('.')))
}

/// "All tests passed" states something; "Failed tests" only says what follows.
pub fn is_a_headline(heading: &str) -> bool {
    let last = heading.trim_end_matches(['.', '!']).rsplit_once(' ').map(|(_, last)| last.to_lowercase());
    last.is_some_and(|word| {
        is_a_state(&word) || re!("^(issued|completed?|sent|fixed|deployed|booked|done)$").is_match(&word)
    }) || re!(r"\p{Han}已\p{Han}{2}$").is_match(heading)
}
