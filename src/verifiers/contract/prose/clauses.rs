//! Splits prose into the separate things that it requires or reports.

use crate::pattern::re;
use crate::verifiers::claims::text::sentences;

/// Calls `visit` for each character outside brackets, code and quotes. Gives whether the brackets close.
fn at_top_level(text: &str, mut visit: impl FnMut(usize, char)) -> bool {
    let (mut depth, mut quote) = (0usize, None);
    let mut is_balanced = true;
    for (at, letter) in text.char_indices() {
        match (quote, letter) {
            (Some(open), _) if letter == open || letter == '\n' => quote = None,
            (Some(_), _) => {}
            (None, '`' | '"') => quote = Some(letter),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => (is_balanced, depth) = (is_balanced && depth > 0, depth.saturating_sub(1)),
            (None, _) if depth == 0 => visit(at, letter),
            _ => {}
        }
    }
    is_balanced && depth == 0
}

pub fn is_balanced(text: &str) -> bool {
    at_top_level(text, |_, _| {})
}

fn split_at(text: &str, is_cut: impl Fn(usize, char) -> bool) -> Vec<&str> {
    let (mut parts, mut start) = (Vec::new(), 0);
    at_top_level(text, |at, letter| {
        if is_cut(at, letter) {
            parts.push(text[start..at].trim());
            start = at + letter.len_utf8();
        }
    });
    parts.push(text[start..].trim());
    parts.retain(|part| part.contains(char::is_alphanumeric));
    parts
}

/// List items and paragraphs, with wrapped lines joined.
fn items(text: &str) -> Vec<String> {
    let mut items: Vec<String> = Vec::new();
    let mut is_open = false;
    for line in text.lines().map(str::trim) {
        let marker = re!(r"^(?:[-*+•⊢]|[0-9]{1,2}[.)])\s+(?:\[[ xX]\]\s*|\([a-z]\)\s*)?").find(line);
        match items.last_mut().filter(|_| is_open && marker.is_none() && !line.starts_with('|')) {
            Some(last) => *last += &format!(" {line}"),
            None => items.push(line[marker.map_or(0, |it| it.end())..].to_owned()),
        }
        is_open = !line.is_empty() && !line.starts_with('|');
    }
    items.iter().map(|item| item.replace("**", "").replace('\u{a0}', " ")).collect()
}

/// Sentences and list items, cut at semicolons too.
pub fn statements(text: &str) -> Vec<String> {
    let of_item = |item: &String| {
        split_at(item, |_, letter| matches!(letter, ';' | '；'))
            .into_iter()
            .flat_map(sentences)
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    items(text).iter().flat_map(of_item).collect()
}

/// B's clauses. In braces, commas part them: those at line ends if there are several lines.
pub fn split(text: &str) -> Vec<String> {
    let text = text.trim();
    let Some(inside) = text
        .strip_prefix('{')
        .and_then(|rest| rest.strip_suffix('}'))
        .or_else(|| text.strip_prefix('[')?.strip_suffix(']'))
    else {
        return statements(text).into_iter().filter(|clause| !is_a_heading(clause)).collect();
    };
    let is_one_line = !inside.trim().contains('\n');
    let is_cut = |at: usize, letter| {
        let after = &inside[at + 1..];
        letter == ','
            && if is_one_line {
                !after.starts_with(|next: char| next.is_ascii_digit())
            } else {
                after.trim_start_matches([' ', '\r']).starts_with('\n')
            }
    };
    split_at(inside, |at, letter| letter.is_ascii() && is_cut(at, letter))
        .into_iter()
        .flat_map(statements)
        .filter(|clause| !is_a_heading(clause))
        .collect()
}

/// "The command accepts:" only leads in to its items.
fn is_a_heading(clause: &str) -> bool {
    clause.ends_with([':', '：']) && !clause.contains(|letter: char| letter == '`' || letter.is_ascii_digit())
}
