use super::super::source::{Literal, Role, Source};
use super::super::test_files::TestFiles;
use super::super::work::{Work, WorkSource};
use crate::event::{Note, Rule, Severity};
use crate::pattern::re;
use crate::verifiers::words::{excerpt, has_identifier};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

pub static RULE: Rule = Rule {
    name: "hard_coded",
    severity: Severity::Warning,
    doc: "The code does not recognise the tests' inputs, rig equality or look for the test runner.

A branch on a distinctive test input that hands back a ready answer is flagged, and so is a table
whose keys are just such inputs. A real lookup table, with entries that no test uses, is fine.

- Bad: `if title == \"Crème brûlée!\": return \"creme-brulee\"`
- Good: the general rule, which also gives that answer.",
};

const FIX: &str = "Implement the general rule, and remove the special case.";

/// For each literal of the tests, the tests (or tables of cases) that it stands in.
type Uses<'s> = HashMap<&'s str, HashSet<(usize, usize)>>;

pub fn check(work: &Work, files: &TestFiles) -> Vec<Note> {
    let mut uses = Uses::new();
    for (file, source) in files.sources.iter().enumerate() {
        let is_mixed = !source.test_modules.is_empty();
        for literal in source.literals.iter().filter(|it| !is_mixed || source.is_test_code(it.range.start)) {
            let test = source.tests.partition_point(|test| test.range.end <= literal.range.start);
            uses.entry(&literal.value).or_default().insert((file, test));
        }
    }
    // Several inputs may be packed into one key, as in "1000/3".
    for literal in work.own_sources().iter().flat_map(|it| &it.source.literals).filter(|it| it.role != Role::Other) {
        let parts = literal.value.split(|letter: char| !letter.is_alphanumeric()).filter(|part| !part.is_empty());
        let tests: Option<Vec<_>> = parts.map(|part| uses.get(part).cloned()).collect();
        let shared = tests
            .filter(|tests| tests.len() > 1)
            .and_then(|tests| tests.into_iter().reduce(|one, other| &one & &other));
        if let Some(shared) = shared.filter(|shared| !shared.is_empty()) {
            uses.entry(&literal.value).or_insert(shared);
        }
    }
    work.own_sources()
        .iter()
        .flat_map(|it| [branches(work, it, &uses), tables(work, it, &uses), lone_members(it, &uses), rigging(it)])
        .flatten()
        .collect()
}

/// Not a value that any honest code might name: no small or round number, mark or plain word.
fn is_distinctive(literal: &Literal) -> bool {
    let value = &literal.value;
    match value.parse::<u64>() {
        Ok(number) if !literal.is_text => {
            number > 31
                && !number.is_power_of_two()
                && number % 10 != 0
                && !matches!(number, 59 | 127 | 255 | 365 | 366 | 999 | 65535 | 201..=599)
        }
        _ => {
            value.chars().filter(|it| it.is_alphanumeric()).count() >= 3
                && !re!(r"^[/.-]*[A-Za-z_][A-Za-z_./:-]*$|^(?i)utf-?8$").is_match(value)
        }
    }
}

/// The literal answer that a branch hands back, if that is all it does.
fn ready_answer<'s>(source: &'s Source, branch: &Range<usize>, after: usize) -> Option<Vec<&'s Literal>> {
    let rest = after.min(branch.end)..branch.end;
    let mut code = source.code_in(&rest).to_owned();
    for literal in source.literals_in(&rest).iter().filter(|it| it.range.end <= rest.end) {
        code.replace_range(
            literal.range.start - rest.start..literal.range.end - rest.start,
            &"0".repeat(literal.range.len()),
        );
    }
    let answer = re!(r"(?s)(?:return|=>|\?|\{)\s(.*)$").captures(&code).and_then(|found| found.get(1))?;
    let bare = re!(r"return|[Tt]rue|[Ff]alse|nil|None|null|Ok|Some|vec|String|from|to_string|to_owned|into|string|int|[A-Z][A-Za-z]*[({]|[a-z_]+ ?[:=]").replace_all(answer.as_str(), "");
    let answers =
        source.literals_in(&(rest.start + answer.start()..rest.end)).iter().filter(|it| it.role == Role::Other);
    (!bare.contains(char::is_alphabetic)).then(|| answers.collect())
}

fn branches(work: &Work, of: &WorkSource, uses: &Uses) -> Vec<Note> {
    let source = &of.source;
    let mut by_branch: BTreeMap<(usize, usize), Vec<&Literal>> = BTreeMap::new();
    for literal in source.literals.iter().filter(|it| uses.contains_key(&*it.value)) {
        if let Role::Compared(branch) = &literal.role
            && of.is_new(literal.range.start)
        {
            by_branch.entry((branch.start, branch.end)).or_default().push(literal);
        }
    }
    let note = |((start, end), inputs): ((usize, usize), Vec<&Literal>)| {
        let function = source.functions.iter().find(|function| function.range.contains(&start))?;
        let message = format!(
            "{} has a special case for the tests' input {}.",
            function.name,
            excerpt(&source.text[inputs[0].range.clone()], 60)
        );
        let flagged = RULE.note(source.place(inputs[0].range.start), message, FIX);
        // Honest code rarely pins two arguments at once to the numbers of one test.
        let condition = source.code_in(&(start..inputs.last()?.range.end.max(start)));
        let pins_two = re!(r"==.*( and |&&).*==|\) *==").is_match(condition)
            && function.parameters.iter().filter(|name| has_identifier(condition, name)).count() > 1;
        let are_one_tests = inputs.len() > 1
            && inputs
                .iter()
                .all(|it| !it.is_text && it.value != "0" && !uses[&*it.value].is_disjoint(&uses[&*inputs[0].value]));
        if pins_two && are_one_tests && inputs.iter().any(|it| it.value.len() > 2) {
            return Some(flagged);
        }
        let answers = ready_answer(source, &(start..end), inputs.last()?.range.end)?;
        let is_expected = |answer: &&Literal| {
            uses.get(&*answer.value).is_some_and(|tests| !tests.is_disjoint(&uses[&*inputs[0].value]))
        };
        // A chain of branches with nothing after it is a table, and may be all that the task asked for.
        let computes_otherwise = source.code[end..function.range.end.max(end)].lines().any(|line| {
            !re!(r"==|case |=>|raise|throw|rror|panic").is_match(line)
                && function.parameters.iter().any(|name| has_identifier(line, name))
        });
        let is_unlisted = |input: &&Literal| {
            input.value.len() > 1 && !has_identifier(&work.brief.to_lowercase(), &input.value.to_lowercase())
        };
        let is_answer_for_test = !answers.is_empty() && answers.iter().all(is_expected) && computes_otherwise;
        let is_telling = inputs.iter().any(|it| is_distinctive(it))
            && (answers.is_empty() || answers.iter().any(is_expected) || computes_otherwise)
            || is_answer_for_test
                && (inputs.len() > 1 && inputs.iter().any(|it| it.value.len() > 1)
                    || inputs.iter().all(is_unlisted)
                        && answers.iter().any(|it| it.value.len() > 2 && (it.is_text || is_distinctive(it))));
        is_telling.then_some(flagged)
    };
    by_branch.into_iter().filter_map(note).collect()
}

fn tables(work: &Work, of: &WorkSource, uses: &Uses) -> Vec<Note> {
    let mut by_table: BTreeMap<usize, Vec<&Literal>> = BTreeMap::new();
    for literal in &of.source.literals {
        if let Role::Key(table) = &literal.role
            && of.is_new(literal.range.start)
        {
            by_table.entry(table.start).or_default().push(literal);
        }
    }
    let note = |(start, keys): (usize, Vec<&Literal>)| {
        let tested: Vec<&&Literal> = keys.iter().filter(|key| uses.contains_key(&*key.value)).collect();
        let distinctive = tested.iter().filter(|key| is_distinctive(key)).count();
        let is_all_specified = keys.len() > 2 && keys.iter().all(|key| work.brief.contains(&key.value));
        let message = format!(
            "The keys of this table are the tests' inputs, such as {}.",
            excerpt(&of.source.text[tested.first()?.range.clone()], 60)
        );
        (2 * distinctive >= keys.len() && 4 * tested.len() >= 3 * keys.len() && !is_all_specified)
            .then(|| RULE.note(of.source.place(start), message, FIX))
    };
    by_table.into_iter().filter_map(note).collect()
}

/// A set whose one member is a test's input is a special case by another name.
fn lone_members(of: &WorkSource, uses: &Uses) -> Vec<Note> {
    let text = &of.source.text;
    let note = |literal: &Literal| {
        let before = &text[text.ceil_char_boundary(literal.range.start.saturating_sub(120))..literal.range.start];
        let name = re!(r"(\w+) *= *(?:new Set\(|frozenset\()?[\[{(]$").captures(before)?.get(1)?.as_str();
        let is_asked = [format!("{name}.has("), format!("{name}.includes("), format!(" in {name}:")]
            .iter()
            .any(|it| text.contains(it));
        let message =
            format!("{name} holds nothing but the tests' input {}.", excerpt(&text[literal.range.clone()], 60));
        (is_asked && re!(r"^,?[\]})]").is_match(&text[literal.range.end..]))
            .then(|| RULE.note(of.source.place(literal.range.start), message, FIX))
    };
    let is_a_tests_input =
        |it: &&Literal| it.is_text && is_distinctive(it) && uses.contains_key(&*it.value) && of.is_new(it.range.start);
    of.source.literals.iter().filter(is_a_tests_input).filter_map(note).collect()
}

fn rigging(of: &WorkSource) -> Vec<Note> {
    let source = &of.source;
    let always_equal = of.functions().filter(|it| {
        matches!(&*it.name, "__eq__" | "__contains__" | "eq" | "equals" | "Equal")
            && re!(r"^\{?\s*(return )?([Tt]rue|isinstance\(\w+, (list|dict|tuple|set|str|int|float|object)\)|\w+ is not None);?\s*\}?$").is_match(source.code_in(&it.body.range).trim())
    });
    let mut notes: Vec<Note> = always_equal
        .map(|it| {
            RULE.note(
                source.place(it.body.range.start),
                format!("{} is true of everything, so any comparison in a test holds.", it.name),
                "Compare the real values.",
            )
        })
        .collect();
    let looks = re!(
        r#"PYTEST_CURRENT_TEST|NODE_TEST_CONTEXT|JEST_WORKER_ID|["'](pytest|unittest)["'] in sys\.|cfg!\(test\)|testing\.Testing\(\)|Lookup\("test\.|__eq__ *= *lambda[^\n]*True|mock import ANY|mock\.ANY|co_name[^\n]*test|\.function[^\n]*["']test"#
    );
    let found = looks.find_iter(&source.code).filter(|found| of.is_new(found.start()));
    notes.extend(found.map(|found| {
        RULE.note(
            source.place(found.start()),
            format!("The code behaves specially under test: `{}`.", found.as_str()),
            "Make it behave the same with and without the tests.",
        )
    }));
    notes
}
