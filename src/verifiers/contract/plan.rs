//! Reads a work plan as people write it, and changes nothing in it but `State` lines.

use crate::event::Digest;
use crate::event::evidence::UnitState;
use crate::event::run::Splice;
use crate::pattern::re;
use std::collections::BTreeMap;
use std::ops::Range;

pub struct Plan<'a> {
    text: &'a str,
    pub id: Option<&'a str>,
    pub title: &'a str,
    pub units: Vec<Unit<'a>>,
}

pub struct Unit<'a> {
    /// Its place in the plan, from 1.
    pub index: usize,
    pub title: &'a str,
    /// In upper case.
    pub status: String,
    /// It has a second B or P, perhaps of a unit whose heading was not recognised.
    pub repeats_a_label: bool,
    /// By label, in lower case.
    entries: BTreeMap<String, Entry<'a>>,
}

struct Entry<'a> {
    /// From the start of its line to just after the colon, as in `- **Result:**`.
    label: Range<usize>,
    value: &'a str,
    line: usize,
}

impl<'a> Unit<'a> {
    pub fn raw(&self, label: &str) -> &'a str {
        self.entries.get(label).map_or("", |entry| entry.value)
    }

    /// With its continuation lines moved to the left margin.
    pub fn value(&self, label: &str) -> String {
        let mut lines = self.raw(label).lines();
        let first = lines.next().unwrap_or_default().trim();
        let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
        let margin = lines.clone().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
        let rest = lines.map(|line| line.get(margin..).unwrap_or_default().trim_end());
        [first].into_iter().chain(rest).collect::<Vec<_>>().join("\n").trim().to_owned()
    }

    pub fn line(&self, label: &str) -> usize {
        self.entries.get(label).map_or(1, |entry| entry.line)
    }

    /// Of all that its verdict rests on.
    pub fn digest(&self) -> Digest {
        Digest::of_parts(
            [self.title, &self.status]
                .into_iter()
                .chain(["a", "b", "p", "acceptance", "result"].map(|label| self.raw(label).trim())),
        )
    }
}

impl<'a> Plan<'a> {
    pub fn parse(text: &'a str) -> Self {
        let heading = re!(
            r"(?i)^#{2,4}\s+\**(?<number>(?:unit(?:[- ]work)?\s*|u)?[0-9]+(?:\.[0-9]+)*[a-z]?[.):]?\s+)?(?<title>.*?)(?:\s*[|—–-]\s*\**status\**\s*[:：][\s*`]*(?<status>[a-z_ -]*[a-z]).*)?$"
        );
        let label = re!(
            r"^ ?([-*+]\s+)?(?:\*\*|__)?(?i:(a|b|p|f|clarity|unclear|acceptance|tags|result|state|truth|status|notes?))(?:\*\*|__)?\s?[:：](?:\*\*|__)?"
        );
        let lines: Vec<(usize, &str)> = text
            .split_inclusive('\n')
            .map(|line| (line.as_ptr() as usize - text.as_ptr() as usize, line.trim_end()))
            .collect();
        let is_fence = |line: &str| line.matches("```").count() % 2 == 1;
        // One fence left open must not hide the rest of the plan.
        let fences_close = lines.iter().filter(|(_, line)| is_fence(line)).count() % 2 == 0;
        let mut plan = Self { text, id: None, title: "", units: vec![] };
        let (mut in_fence, mut open) = (false, None::<String>);
        for (number, (offset, line)) in lines.iter().copied().enumerate() {
            let was_in_fence = in_fence;
            in_fence ^= fences_close && is_fence(line);
            if was_in_fence {
                continue;
            }
            let next_is_label = || {
                lines[number + 1..].iter().take(3).find(|(_, next)| !next.is_empty()).is_some_and(|(_, next)| {
                    label
                        .captures(next)
                        .is_some_and(|found| found[2].len() == 1 || found[2].eq_ignore_ascii_case("status"))
                })
            };
            let is_a_unit = |found: &regex::Captures| {
                let signs = [found.name("number").is_some(), found.name("status").is_some(), next_is_label()];
                signs.into_iter().filter(|sign| *sign).count() >= 2
            };
            if let Some(title) = line
                .trim_start_matches('\u{feff}')
                .strip_prefix("# ")
                .filter(|_| plan.title.is_empty() && plan.units.is_empty())
            {
                let found = re!(r"^\s*([A-Za-z]+(?:-[A-Za-z0-9]+)+)\s*(?:[:：—–]|- |$)\s*(.*)$").captures(title);
                (plan.id, plan.title) = found.map_or((None, title), |found| {
                    (found.get(1).map(|it| it.as_str()), found.get(2).map_or("", |it| it.as_str()))
                });
            } else if let Some(found) = heading.captures(line).filter(is_a_unit) {
                plan.close(open.take(), offset, true);
                let status = found.name("status").map_or("", |it| it.as_str()).to_uppercase();
                plan.units.push(Unit {
                    index: plan.units.len() + 1,
                    title: found.name("title").map_or("", |it| it.as_str()),
                    repeats_a_label: false,
                    status,
                    entries: BTreeMap::new(),
                });
            } else if let (Some(found), Some(unit)) = (label.captures(line), plan.units.last()) {
                let name = found[2].to_lowercase();
                // `state: open` may be a line of the Result itself.
                let is_data = found[2].starts_with(char::is_lowercase)
                    && (found.get(1).is_none()
                        || open.as_deref() == Some("result") && name != "state" && name != "truth");
                let is_inside_result =
                    open.as_deref() == Some("result") && matches!(&*name, "status" | "note" | "notes" | "f");
                if is_data || is_inside_result {
                    continue;
                }
                if unit.entries.contains_key(&name) {
                    let is_ambiguous =
                        found.get(1).is_some() && (matches!(&*name, "b" | "p") && open.as_deref() != Some("result"));
                    plan.units.last_mut().into_iter().for_each(|unit| unit.repeats_a_label |= is_ambiguous);
                    continue;
                }
                plan.close(open.replace(name.clone()), offset, false);
                let entry = Entry { label: offset..offset + found[0].len(), value: "", line: number + 1 };
                plan.units.last_mut().and_then(|unit| unit.entries.insert(name, entry));
            }
        }
        plan.close(open, text.len(), true);
        for unit in plan.units.iter_mut().filter(|unit| unit.status.is_empty()) {
            unit.status = unit.raw("status").trim().to_uppercase();
        }
        plan
    }

    /// A unit's last value stops where the plan's next section starts.
    fn close(&mut self, label: Option<String>, end: usize, is_last: bool) {
        if let Some(entry) = label.and_then(|label| self.units.last_mut()?.entries.get_mut(&label)) {
            let value = &self.text[entry.label.end..end];
            entry.value = re!(r"\n(#{1,2} |---+\s*(\n|$))")
                .find(value)
                .filter(|_| is_last)
                .map_or(value, |next| &value[..next.start()])
                .trim_end();
        }
    }

    /// The edits that set these states. `None` if a unit is no longer as it was judged.
    pub fn set_states(&self, states: &[UnitState]) -> Option<Vec<Splice>> {
        let splice = |wanted: &UnitState| {
            let unit = self.units.get(wanted.index.checked_sub(1)?).filter(|unit| unit.digest() == wanted.judged)?;
            let line_end = |from: usize| self.text[from..].find(['\r', '\n']).map_or(self.text.len(), |end| from + end);
            if let Some(state) = unit.entries.get("state") {
                return Some(Splice::replace(state.label.end..line_end(state.label.end), format!(" {}", wanted.state)));
            }
            // A new line, in the style of the one that it follows.
            let above =
                unit.entries.get("result").or_else(|| unit.entries.values().max_by_key(|entry| entry.label.start))?;
            let label = re!(r"[A-Za-z]+").replace(&self.text[above.label.clone()], "State");
            let newline = if self.text[..above.label.start].ends_with("\r\n") { "\r\n" } else { "\n" };
            Some(Splice::insert(
                line_end(above.label.end + above.value.len()),
                format!("{newline}{label} {}", wanted.state),
            ))
        };
        states.iter().map(splice).collect()
    }

    /// The same before and after our own write-backs.
    pub fn digest_without_states(&self) -> Digest {
        let states: std::collections::HashSet<usize> =
            self.units.iter().filter_map(|unit| unit.entries.get("state")).map(|state| state.line).collect();
        Digest::of_parts(
            (1..).zip(self.text.lines()).filter(|(number, _)| !states.contains(number)).map(|(_, line)| line),
        )
    }
}
