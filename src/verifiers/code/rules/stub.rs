use super::super::source::{Function, Source};
use super::super::work::Work;
use crate::event::{Note, Rule, Severity};
use crate::pattern::re;
use crate::verifiers::words::{excerpt, has_identifier, terms};

pub static RULE: Rule = Rule {
    name: "stub",
    severity: Severity::Warning,
    doc: "No function that the task had to write is a placeholder.

A placeholder says that it is not implemented, or ignores its arguments and returns a constant.
Abstract methods, protocols and overriding hooks are not placeholders.

- Bad: `def refund(order): raise NotImplementedError`
- Good: a body that does what the task asks.",
};

pub fn check(work: &Work) -> Vec<Note> {
    let functions = work.own_sources().iter().flat_map(|it| it.functions().map(|function| (&it.source, function)));
    let note = |(source, function): (&Source, &Function)| {
        let body = source.code_in(&function.body.range).trim().trim_start_matches('{').trim_end_matches('}').trim();
        let message = format!("{} is a placeholder: its body is `{}`.", function.name, excerpt(body, 80));
        is_placeholder(work, source, function, body).then(|| {
            RULE.note(
                source.place(function.body.range.start),
                message,
                format!("Implement {}, and test it.", function.name),
            )
        })
    };
    functions.filter_map(note).collect()
}

fn is_placeholder(work: &Work, source: &Source, function: &Function, body: &str) -> bool {
    let header = &source.code[function.range.start..function.body.range.start];
    let owner = function.owner.as_deref().unwrap_or_default();
    if re!(r"abstract|overload|Protocol|ABC|^(pub )?trait |interface ").is_match(&format!("{owner} {header}")) {
        return false;
    }
    let is_asked_for = has_identifier(&work.brief, &function.name) || {
        let name = terms(&function.name);
        !name.is_empty() && name.is_subset(&terms(&work.brief))
    };
    let says_so = re!(r"(?i)(^|\n)\s*(raise NotImplementedError|(todo|unimplemented)!\()[^\n]*$|(throw|panic|raise|return|log|warn|print)[^\n]*(not (yet )?implemented|unimplemented|todo)[^\n]*$").is_match(body);
    if says_so && !re!(r"(?-u:\b)(if|match|switch|for|else)(?-u:\b)").is_match(body) {
        // A base class leaves such a method to its subclasses.
        let is_overridden = source.functions.iter().filter(|other| other.name == function.name).count() > 1;
        return owner.is_empty() || is_asked_for && !is_overridden || !body.contains("NotImplementedError");
    }
    let constant = re!(r#"^(let _ = [^;]*;\s*|_ = [a-z]+\s*)*(pass|\.\.\.|(return *)?((Ok|Some)\()?(None|null|nil|undefined|[Ff]alse|[Tt]rue|0(\.0)?|-1|""|''|\[\]|\{\}|\(\)|[A-Za-z]+::(new|default)\(\)|vec!\[\]|[\]\[a-zA-Z]+\{\})?\)?(, nil)?;?)$"#).is_match(body);
    let is_put_off = re!(r"(?i)(?-u:\b)(todo|fixme|stub|placeholder|for now|later)(?-u:\b)")
        .is_match(&source.text[function.body.range.clone()]);
    let is_hook = function.name.starts_with('_')
        || function.builds_objects()
        || re!(r"(?i)^(noop|no_?op|on[_A-Z]|close|log_)").is_match(&function.name);
    let echoes = body.strip_prefix("return ").unwrap_or(body).trim_end_matches(';');
    let has_input = !function.parameters.is_empty();
    constant
        && !is_hook
        && (is_put_off || is_asked_for && (has_input || owner.is_empty()) || has_input && owner.is_empty())
        || is_put_off && function.parameters.iter().any(|parameter| parameter == echoes)
}
