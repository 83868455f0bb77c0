//! Terms, sentences, clauses and negation, in English and Chinese.

use crate::pattern::re;
use crate::verifiers::words::{is_stop_word, split, stem};
use foldhash::HashMap;
use std::ops::Range;
use std::sync::LazyLock;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

#[derive(Clone, Debug)]
pub struct Token {
    pub term: String,
    pub span: Range<usize>,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Word,
    /// A word that adds nothing to be checked, such as "currently", though it can help to find a field.
    Light,
    /// Capitalised inside a sentence.
    Name,
    /// `pg-archive-2` as a whole; its parts are tokens too.
    Compound,
    Digits,
    /// Two Chinese characters, or one that stands alone.
    Han,
}

impl Token {
    /// The evidence has to account for it.
    pub fn is_content(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::Name | Kind::Han)
    }
}

/// One line for each list: see the file's own comments.
const LEXICON: &str = include_str!("lexicon.txt");

pub fn lexicon(section: &str) -> impl Iterator<Item = &'static str> {
    LEXICON.lines().filter_map(move |line| line.strip_prefix(section)?.strip_prefix(": "))
}

static SYNONYMS: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
    let group = |line: &'static str| {
        line.split(' ').map(move |word| (stem(word), stem(line.split(' ').next().unwrap_or_default())))
    };
    lexicon("same").flat_map(group).collect()
});

static LIGHT: LazyLock<foldhash::HashSet<String>> =
    LazyLock::new(|| lexicon("light").flat_map(|line| line.split(' ')).map(stem).collect());

pub fn is_light(term: &str) -> bool {
    LIGHT.contains(term)
}

pub fn leans_back(sentence: &str) -> bool {
    re!(r"^(?i:it|he|she|they|this|that|these|his|her|its|their)(?-u:\b)|^[它他她]").is_match(sentence)
}

pub const HARD_SPACES: [char; 2] = ['\u{a0}', '\u{202f}'];

/// Without a byte-order mark, and with ordinary spaces.
pub fn plain(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace(HARD_SPACES, " ")
}

pub fn is_han(letter: char) -> bool {
    matches!(letter, '\u{3400}'..='\u{9fff}' | '\u{3040}'..='\u{30ff}' | '\u{ac00}'..='\u{d7af}')
}

pub fn term(lower: &str) -> String {
    let stem = if lower.is_ascii() {
        stem(lower)
    } else {
        stem(&lower.nfkd().filter(|letter| !is_combining_mark(*letter)).collect::<String>())
    };
    SYNONYMS.get(&stem).cloned().unwrap_or(stem)
}

pub fn tokens(text: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    for run in re!(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]+|[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]]+(?:[-./@'’][\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]]+|,[0-9]{3})*").find_iter(text) {
        if run.as_str().starts_with(is_han) {
            add_han(run.as_str(), run.start(), &mut tokens);
            continue;
        }
        let word = ["'s", "’s", "n't", "n’t", "'ve", "'re", "'ll", "'d", "'m"].iter().find_map(|ending| run.as_str().strip_suffix(ending)).unwrap_or(run.as_str());
        let mut add = |term: String, kind| tokens.push(Token { term, span: run.range(), kind });
        if word.bytes().all(|byte| byte.is_ascii_digit() || b",.".contains(&byte)) {
            add(word.replace(',', ""), Kind::Digits);
            continue;
        }
        let parts = split(word);
        if parts.len() > 1 {
            add(word.to_lowercase(), Kind::Compound);
        }
        let opens_sentence = text[..run.start()].trim_end_matches([' ', '"', '“', '(', '*']).chars().next_back().is_none_or(|before| ".!?:\n-|".contains(before));
        for part in parts.iter().filter(|part| !is_stop_word(part) && !matches!(&***part, "ca" | "wo" | "cannot") && part.chars().nth(1).is_some()) {
            let kind = match () {
                () if part.contains(|letter: char| letter.is_ascii_digit()) => Kind::Digits,
                () if LIGHT.contains(&stem(part)) => Kind::Light,
                () if word.starts_with(char::is_uppercase) && !opens_sentence => Kind::Name,
                () => Kind::Word,
            };
            add(term(part), kind);
        }
    }
    tokens
}

fn add_han(run: &str, start: usize, tokens: &mut Vec<Token>) {
    static FILLER: LazyLock<regex::Regex> = LazyLock::new(|| {
        regex::Regex::new(&lexicon("filler").collect::<Vec<_>>().join(" ").replace(' ', "|"))
            .expect("the lexicon has plain words")
    });
    for piece in FILLER.split(run).filter(|piece| !piece.is_empty()) {
        let offset = start + (piece.as_ptr() as usize - run.as_ptr() as usize);
        let edges: Vec<usize> = piece.char_indices().map(|(at, _)| at).chain([piece.len()]).collect();
        for window in edges.windows(edges.len().min(3)) {
            let (from, to) = (window[0], window[window.len() - 1]);
            let term = SYNONYMS.get(&piece[from..to]).map_or(&piece[from..to], String::as_str).to_owned();
            tokens.push(Token { term, span: offset + from..offset + to, kind: Kind::Han });
        }
    }
}

pub fn terms(text: &str) -> impl Iterator<Item = String> + use<> {
    tokens(text).into_iter().map(|token| token.term)
}

/// The sentences of one line.
pub fn sentences(line: &str) -> Vec<&str> {
    let mut sentences = Vec::new();
    let mut start = 0;
    for end in re!(r#"[.!?]+["”')*]*\s+|[。！？]+[”」]?"#).find_iter(line) {
        let word = line[start..end.start()].rsplit([' ', '(']).next().unwrap_or_default();
        let is_abbreviation = end.as_str().starts_with('.')
            && re!(r"^([A-Z]|([A-Za-z]\.)+[A-Za-z]|Mr|Mrs|Ms|Dr|Dra|Prof|Sr|Jr|St|Mt|No|vs|approx|Inc|Ltd|Co|Gen|Sen|Rep|Gov|Lt|Sgt|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)$").is_match(word)
            && !(word.len() == 1 && re!(r"^([0-9]|(The|It|This|An?|You|Your|There) )").is_match(&line[end.end()..]))
            && !(word.ends_with(".m") && line[end.end()..].starts_with(char::is_uppercase));
        if !is_abbreviation && line[start..end.start()].matches('`').count().is_multiple_of(2) {
            sentences.push(line[start..end.end()].trim());
            start = end.end();
        }
    }
    sentences.push(line[start..].trim());
    sentences.retain(|sentence| sentence.contains(char::is_alphanumeric));
    sentences
}

fn cut(text: &str, at: &regex::Regex) -> Vec<Range<usize>> {
    let starts: Vec<usize> =
        [0].into_iter().chain(at.find_iter(text).map(|found| found.start())).chain([text.len()]).collect();
    starts.windows(2).map(|pair| pair[0]..pair[1]).filter(|range| !range.is_empty()).collect()
}

/// The smallest stretches that keep a value with what it is said of.
pub fn segments(text: &str) -> Vec<Range<usize>> {
    cut(text, re!(r", |[;，；、]| (?:and|but|while|whereas|because|versus|vs\.?|compared|based on) | [—–→] "))
}

/// The stretches that one negation governs.
pub fn clauses(text: &str) -> Vec<Range<usize>> {
    let mut clauses = Vec::new();
    for clause in cut(text, joints()) {
        // "Parking is free, Wi-Fi is not" is two clauses; "parking and Wi-Fi are not" is one.
        let mut start = clause.start;
        for joint in re!(r"(?:,| and) (?:[\w-]+ ){1,4}?(?:is|are|was|were)(?-u:\b)").find_iter(&text[clause.clone()]) {
            let at = clause.start + joint.start();
            if re!(r" (is|are|was|were) ").is_match(&text[start..at]) {
                clauses.push(std::mem::replace(&mut start, at)..at);
            }
        }
        clauses.push(start..clause.end);
    }
    clauses
}

fn joints() -> &'static regex::Regex {
    re!(
        r"(?i)[;，；。]|,? (?:but|however|although|though|while|whereas|because|so|without|with no|which)(?-u:\b)|,? and (?:no|not|it|they|there|the|is|are|was|were|has|have|does|do|did|[a-z]+n't|[a-z]+ no(?:thing)?|offers|provides|accepts)(?-u:\b)|, (?:no|not|it|they|the|as (?:the|it|that|they)|since)(?-u:\b)"
    )
}

pub fn is_negated(text: &str) -> bool {
    re!(r"(?i)(?-u:\b)(?:not|no|never|none|neither|nor|without|cannot|lacks?|lacking|nothing|nobody|unable)(?-u:\b)(?:[^-.]|\.\s*$|$)|n['’]t(?-u:\b)|不[^仅但过同少久断错]|[没未无勿]|禁止|并非")
        .is_match(&re!(r"(?i)not (?:only|just)|no (?:more|less|fewer|later) than|(?:nobody|no one|none|nothing) (?:but|except|other than)|^no,|未来|无论|无线").replace_all(text, ""))
}

/// "Auto" and "automatic", "renew" and "renewal".
pub fn is_kin(one: &str, other: &str) -> bool {
    one == other
        || one.is_ascii() && one.len().min(other.len()) >= 4 && (one.starts_with(other) || other.starts_with(one))
}
