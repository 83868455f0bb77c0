//! Splits an answer (prose, lists, tables) into the facts that it states.

use super::shorthand::{is_a_headline, spelt_out, under_heading};
use crate::pattern::re;
use crate::verifiers::claims::quantity::{self, Quantity, Value};
use crate::verifiers::claims::text::{self, sentences};

/// Every item below a heading carries it, so only its end is kept.
const MAX_HEADING_BYTES: usize = 1024;

#[derive(Clone, Debug)]
pub struct Fact {
    pub text: String,
    /// What came before it, which says what "it" is.
    pub context: String,
    pub is_critical: bool,
}

pub fn split(answer: &str) -> Vec<Fact> {
    let mut facts: Vec<Fact> = Vec::new();
    let (mut heading, mut columns, mut in_advice) = (String::new(), Vec::<String>::new(), false);
    let answer = text::plain(answer).replace('’', "'");
    let lines = answer.lines().map(str::trim);
    let mut lines = lines.filter(|line| line.contains(char::is_alphanumeric) && !line.starts_with("```")).peekable();
    while let Some(line) = lines.next() {
        let marker = re!(r"^(?:[-*•+]\s+|[0-9]{1,3}(?:[.)]\s+|、)|#+\s+|>\s*|(?i:step) [0-9]+[:.]\s*)+")
            .find(line)
            .map_or("", |found| found.as_str());
        let plain =
            re!(r"\[([^\]]+)\]\([^)]*\)").replace_all(&line[marker.len()..], "$1").replace("**", "").replace('`', "");
        if line.starts_with('|') {
            let cells: Vec<String> = plain.trim_matches('|').split('|').map(|cell| cell.trim().to_owned()).collect();
            if columns.is_empty() {
                columns = cells;
                continue;
            }
            let said = columns.iter().zip(&cells).skip(1).filter(|(_, cell)| cell.contains(char::is_alphanumeric));
            facts.extend(said.map(|(column, cell)| Fact {
                text: cell_in_words(&cells[0], column, cell),
                context: format!("{heading} {}", columns[0]),
                is_critical: true,
            }));
            continue;
        }
        columns.clear();
        let is_item = !marker.is_empty() && !marker.starts_with('#');
        let mut previous =
            if is_item { heading.clone() } else { facts.last().map(|last| last.text.clone()).unwrap_or_default() };
        for sentence in sentences(&plain) {
            let is_heading = sentence.ends_with([':', '：']) || marker.starts_with('#');
            if is_heading || !is_item {
                in_advice =
                    is_heading && re!(r"(?i)recommend|suggest|next steps|you (could|might)|建议").is_match(sentence);
            }
            if is_heading {
                heading =
                    sentence[sentence.ceil_char_boundary(sentence.len().saturating_sub(MAX_HEADING_BYTES))..].into();
            }
            // An id in a heading only says what the list is about.
            let is_a_value = |it: &Quantity| {
                !is_heading
                    || !matches!(it.value, Value::Code(_))
                    || re!(" (is|are|was|were|has|have) ").is_match(sentence)
            };
            let has_a_value = sentence.contains(|letter: char| letter.is_ascii_digit())
                && quantity::find(sentence).iter().any(is_a_value)
                && !sentence.contains("words")
                && !sentence.contains("assage")
                || re!(r"(?i)^(there are )?(two|three|four|five) [a-z]+ (are|were|have)").is_match(sentence);
            let leads_a_list = lines.peek().is_some_and(|next| next.starts_with(['-', '*', '•', '|', '1']));
            let is_a_title =
                is_heading && !(is_a_headline(sentence) && (!leads_a_list || sentence.starts_with("All ")));
            if is_a_title && !has_a_value || is_item && in_advice {
                continue;
            }
            let in_full = under_heading(sentence, &heading).filter(|_| is_item && !is_heading);
            let in_full = in_full.map_or_else(|| spelt_out(sentence, &previous), |sentence| vec![sentence]);
            for part in in_full.iter().flat_map(|sentence| parts(sentence)).filter_map(statement) {
                let is_critical = !re!(r"(?i)^(overall|in (summary|conclusion|short)|that('s| is) (good|great|all)|good news|this is (good|great))").is_match(&part) || has_a_value;
                facts.push(Fact { text: part.clone(), context: std::mem::replace(&mut previous, part), is_critical });
            }
        }
    }
    facts
}

fn cell_in_words(row: &str, column: &str, cell: &str) -> String {
    let unit = re!(r"^(.*?)\s*[(（]([^)）]+)[)）]$")
        .captures(column)
        .filter(|_| cell.ends_with(|last: char| last.is_ascii_digit()));
    unit.map_or_else(|| format!("{row} {column}: {cell}"), |found| format!("{row} {}: {cell} {}", &found[1], &found[2]))
}

/// The independent clauses of a compound sentence.
fn parts(sentence: &str) -> Vec<&str> {
    let joints = re!(
        r"(?:; |, (?:but|so|while|whereas|although) |, and (?:it|they|there|he|she|you|I|we|the [a-z]+(?: [a-z]+)? (?:is|are|was|were|has|have)) |，(?:但是?|建议|请)?)"
    );
    let (mut parts, mut start) = (Vec::new(), 0);
    for joint in joints.find_iter(sentence) {
        let is_long = |part: &str| {
            part.split(' ').count() >= 3 - usize::from(part.ends_with("ed")) || part.contains(text::is_han)
        };
        let (before, after) = (&sentence[start..joint.start()], &sentence[joint.end()..]);
        // A bare Chinese comma parts a value from a whole statement, which the value must not shelter.
        let is_a_joint = joint.as_str() != "，"
            || re!(r"[0-9] ?\S{0,3}$").is_match(before) && re!(r"^\p{Han}{10,}。?$").is_match(after);
        if is_a_joint && is_long(before) && is_long(after) {
            parts.push(&sentence[start..joint.start()]);
            start = joint.start()
                + re!(r"^(?:; |, [a-z]+ |，(?:但是?)?)").find(joint.as_str()).map_or(0, |found| found.len());
        }
    }
    parts.push(&sentence[start..]);
    parts
}

/// What is stated, without its lead-in. `None` for greetings, questions, advice and admissions of not knowing.
fn statement(part: &str) -> Option<String> {
    let lead_in = re!(concat!(
        r"(?i)^(?:(?:yes|no|not yet|not quite|sure|certainly|of course|unfortunately|sorry|hi|hello|okay|however|additionally|also|therefore|finally|good news|congratulations|well done|(?:nice|great|good) (?:work|job)|note|",
        r"i'm sorry|i apologi[sz]e|(?:based on|according to|as per) (?:the |your )?[^,]{0,50}|是的|好的|抱歉|您好|你好|根据[^，]{0,12})[,!:，！] ?(?:but )?)+",
    ));
    let said = lead_in.replace(part.trim(), "");
    let said = re!(r"(?i)^(?:you should|please) (?:also )?(?:know|note|be aware|remember|keep in mind) that ")
        .replace(&said, "");
    let said = re!(r"(?i) ?\((?:see |from |source: )?passages? [^)]*\)|\[[0-9, ]+\]").replace_all(&said, "");
    let is_talk = re!(concat!(
        r"(?i)[?？]\W*$|^(?:hi|hello|hey|dear|thanks|thank you|good (?:morning|afternoon|evening|luck|news\W*$)|sure|certainly|of course|sorry\W*$|you're welcome|happy to|glad to|congratulations|well done|(?:nice|great|good) (?:work|job|going|choice)|great question|enjoy|have an? (?:good|great|nice|lovely|safe|wonderful))(?:(?-u:\b)|$)|^sorry (?:about|for|to)[^,0-9]*$",
        r"|^(?:(?:please|let me|let us|feel free|consider|try)(?-u:\b)|here(?:'s| is| are)[^0-9:]*$|(?:i |we )?hope(?:fully)? |if you(?:'d| would| need| want| have| like| can)[^,]*, (?:please|i |let|feel|just))",
        r"|^(?:i|we)(?:'d| would| can| could| also| strongly|'ll| will)* (?:recommend|suggest|advise|be happy|help|gladly|look into|check again|try again)|^i(?:'d| would) (?:also )?(?:[a-gi-z]|head|h[iou])|^you (?:may|might) (?:want|wish|like)|^you (?:should|could) |^it(?:'s| is| may be| would be) (?:best|worth|a good idea|advisable|wise)",
        r"|(?-u:\b)(?:i|we)(?:'m| am| are| was| were| do| did| have| could| can)?(?: ?n[o'’]t| unable| not able|'t| no)(?: been able)?(?: to)? (?:know|sure|have (?:any|enough|that|the|access|info)|tell|say|confirm|determine|verify|answer|provide|information|certain|retrieve|get|check|access)",
        r"|none of the (?:passages|sources|results|documents) (?:provide|mention|contain|say)|you can (?:also )?refer to|unable to (?:answer|determine|confirm|provide)|(?:passages?|context|data|sources?|results?|article) (?:provided )?(?:do(?:es)? ?n[o']t|did ?n[o']t) (?:contain|provide|mention|specify|say|include|give|state)|no (?:specific |further )?(?:information|mention) (?:is |was )?(?:about|on|of|regarding|provided|available|in)",
        r"|^(?:您好|你好|谢谢|感谢|建议|请|如有|如需|如果您|希望|祝)|(?:无法|不能)(?:确定|确认|回答)|不知道|不清楚",
    ));
    let has_content = text::tokens(&said).iter().any(|token| token.kind != text::Kind::Light)
        || re!(r"(?i)^(no \S+|nothing) (was |were )?found").is_match(&said);
    // A greeting or a request does not shelter the values after it.
    let shelters_a_value = !said.trim_end().ends_with(['?', '？'])
        && re!(r"(?i)^(?:hi|hello|hey|dear|thanks|thank you|sure|please note|please be aware|here(?:'s| is))(?-u:\b).*[0-9]|^(?:please|you should) .*(?:[$€£¥] ?[0-9]|[0-9] (?:EUR|USD|GBP))|^you should (?:receive|hear|arrive)")
            .is_match(&said)
        && !said.contains("words");
    if is_talk.is_match(&said) && !shelters_a_value {
        // The reason given for a piece of advice is a fact, though.
        let reason = re!(
            r"(?i)^(?:i|we|you|please|consider)(?-u:\b)[^?]*?,? (?:since|because|given that) ((?:it|they|the|your) [^?]+)$"
        );
        return statement(&reason.captures(&said)?[1]);
    }
    has_content.then(|| said.trim().to_owned())
}
