//! A stage contract: Markdown with the sections `A: Input`, `B: Output` and `P…`.

use super::terms::{Condition, Terms};
use super::types::{self, Field, Type};
use crate::pattern::re;

const MAX_DEPTH: usize = 16;

/// Errors name the line and column.
pub fn parse(text: &str) -> Result<Terms, String> {
    let mut terms = Terms::default();
    let (mut section, mut section_level, mut in_fence) = (String::new(), 0, false);
    let mut declarations: [Vec<(usize, &str)>; 2] = Default::default();
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        if line.trim_start().starts_with("```") {
            in_fence = !in_fence;
        } else if let Some(found) = re!(r"^(#+)\s+\**(.*)").captures(line).filter(|_| !in_fence) {
            let name = re!(r"(?i)^([ABF]|P(?:_[a-z]+|pre|post)?)\s*[:：—–-]")
                .captures(&found[2])
                .map(|name| name[1].to_lowercase());
            if name.is_some() || found[1].len() <= section_level {
                let is_pre = name.as_ref().is_some_and(|name| name.starts_with('p'))
                    && found[2].to_lowercase().contains("precondition");
                (section, section_level) =
                    (if is_pre { "p_pre".into() } else { name.unwrap_or_default() }, found[1].len());
            }
        } else if in_fence && matches!(&*section, "a" | "b") {
            declarations[usize::from(section == "b")].push((number, line));
        } else if section.starts_with('p') && !line.trim().is_empty() {
            let item = re!(r"^\s*(?:[-*+]|[0-9]+[.)])\s+(?:\[[ xX]\]\s*)?(.*)").captures(line);
            let is_remark = line.trim_end().ends_with(':') || line.starts_with("---") || line.starts_with('>');
            match (item, terms.conditions.last_mut()) {
                (None, Some(last)) if line.starts_with(' ') && !in_fence => last.text += &format!(" {}", line.trim()),
                (None, _) if is_remark => {}
                (item, _) => terms.conditions.push(Condition {
                    text: item.map_or(line, |it| it.get(1).map_or("", |it| it.as_str())).trim().into(),
                    is_of_input: section.contains("pre"),
                    is_binding: !section.contains("pre"),
                }),
            }
        }
    }
    let parts = |condition: &Condition| match condition.text.contains("`; `") {
        true => condition.text.split("; ").map(|text| Condition { text: text.into(), ..*condition }).collect(),
        false => vec![condition.clone()],
    };
    terms.conditions = terms.conditions.iter().flat_map(parts).collect();
    let [input, output] = declarations.map(|lines| {
        lines
            .into_iter()
            .filter(|(_, line)| !line.trim().is_empty() && !line.trim_start().starts_with('#'))
            .collect::<Vec<_>>()
    });
    terms.input = fields(&input, "", 0, &mut vec![])?;
    terms.output = fields(&output, "b.", 0, &mut terms.conditions)?;
    if terms.output.is_empty() {
        return Err("line 1, column 1: expected a section `## B: Output` with its fields in a fence".into());
    }
    Ok(terms)
}

/// `name: type  # comment`, where deeper lines are the fields of the one above. A range in a comment becomes a condition.
fn fields(
    lines: &[(usize, &str)],
    path: &str,
    depth: usize,
    ranges: &mut Vec<Condition>,
) -> Result<Vec<Field>, String> {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t', '-']).len();
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some((number, line)) = lines.get(at).copied() {
        let inner = lines[at + 1..].iter().take_while(|(_, next)| indent(next) > indent(line)).count();
        let (declaration, comment) = line.split_once(" #").unwrap_or((line, ""));
        let parts = re!(r"^[\s-]*([\w.-]+)(\?)?\s*:(.*)$").captures(declaration).filter(|_| depth < MAX_DEPTH);
        let parts =
            parts.ok_or_else(|| format!("line {number}, column {}: expected `name: type`", indent(line) + 1))?;
        let (name, written) = (&parts[1], parts.get(3).map_or(0..0, |it| it.range()));
        let mut kind = match declaration[written.clone()].trim() {
            "" => Type::Any,
            _ => types::single(&declaration[written.clone()])
                .map_err(|error| types::Error(written.start + error.0, error.1).explain(line, number))?,
        };
        let members = re!(r"\{([^{}]+)\}")
            .captures(comment)
            .map(|it| it[1].to_owned())
            .or_else(|| re!(r#"^\s*("?[\w-]+"?(?:\s*\|\s*"?[\w-]+"?)+)"#).captures(comment).map(|it| it[1].to_owned()));
        let is_enum = parts[3].contains("enum")
            || members
                .as_ref()
                .is_some_and(|members| members.contains('|') || comment.trim() == format!("{{{members}}}"));
        if let Some(members) = members.filter(|_| is_enum) {
            refine(
                &mut kind,
                &Type::Enum(
                    members
                        .split([',', '|'])
                        .map(|member| member.trim().trim_matches(['"', '\'', '`']).to_owned())
                        .collect(),
                ),
            );
        }
        if inner > 0 {
            let is_list = parts[3].contains("[]") || lines[at + 1].1.trim_start().starts_with('-');
            let mut of_items = vec![];
            let record = Type::Record(fields(
                &lines[at + 1..=at + inner],
                &format!("{path}{name}."),
                depth + 1,
                if is_list { &mut of_items } else { ranges },
            )?);
            refine(
                &mut kind,
                &if is_list && !parts[3].contains('[') && !matches!(Type::named(parts[3].trim()), Type::List(_)) {
                    Type::List(Box::new(record))
                } else {
                    record
                },
            );
        }
        if let Some(range) = range_in(comment)
            .filter(|_| re!(r"(?i)int|num|float|dec|[ℕℤℝ]").is_match(&parts[3]) && !parts[3].contains('['))
        {
            let guard = if kind.is_optional() { format!("{path}{name} ≠ ⊥ ⟹ ") } else { String::new() };
            ranges.push(Condition {
                text: format!("{guard}{path}{name} {range}"),
                is_of_input: false,
                is_binding: true,
            });
        }
        found.push(Field {
            name: name.into(),
            kind: if parts.get(2).is_some() { Type::Union(vec![kind, Type::Null]) } else { kind },
        });
        at += 1 + inner;
    }
    Ok(found)
}

/// Puts a closer type in place of the plain one inside lists and options.
fn refine(kind: &mut Type, closer: &Type) {
    match kind {
        Type::List(inner) => refine(inner, closer),
        Type::Union(kinds) => refine(&mut kinds[0], closer),
        _ => *kind = closer.clone(),
    }
}

/// The right side of a predicate, from `[0, 1)`, `0-100`, `between 1 and 5` or `≥ 0`.
fn range_in(comment: &str) -> Option<String> {
    let firm = re!(r"(?i)typical|usual|e\.g|example").find(comment).map_or(comment, |hedge| &comment[..hedge.start()]);
    if let Some(interval) = re!(r"[\[(]\s*(-?[0-9.]+|-∞)\s*,\s*(-?[0-9.]+|∞)\s*[\])]").find(firm) {
        return Some(format!("∈ {}", interval.as_str()));
    }
    let ends = re!(r"(?i)(?:^|[,;(:]|range|from|between|scale)\s*(-?[0-9]+(?:\.[0-9]+)?)\s*(?:-|–|\.\.|to|and)\s*(-?[0-9]+(?:\.[0-9]+)?)\s*(?:$|[%,;)]|inclusive)").captures(firm);
    let bound = || {
        re!(r"(?i)(?:^|[,;(]|must be)\s*((?:[≤≥]|[<>]=?)\s*-?[0-9]+(?:\.[0-9]+)?)\s*(?:$|[,;)])")
            .captures(firm)
            .map(|found| found[1].to_owned())
    };
    ends.map(|found| format!("∈ [{}, {}]", &found[1], &found[2])).or_else(bound)
}
