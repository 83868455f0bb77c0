//! Reads plain text: tables, aligned columns, `key: value` lines, and what is left as prose.

use super::{MAX_SENTENCE_BYTES, Reader, is_instruction, is_short};
use crate::pattern::re;
use crate::verifiers::claims::corpus::{Content, Field, Form, Setting};
use crate::verifiers::claims::text;
use std::rc::Rc;

/// Of one record.
const MAX_LINES: usize = 60;

impl Reader<'_> {
    pub(super) fn text(&mut self, setting: &Rc<Setting>, text: &str) {
        let text = text::plain(&re!(r"(?s)<!--.*?-->").replace_all(text, "\n"));
        let lines: Vec<&str> = text.lines().filter(|line| line.contains(char::is_alphanumeric)).collect();
        let (mut at, mut in_section) = (0, setting.clone());
        while at < lines.len() {
            if let Some(heading) = re!(r"^#{1,6} +(.{1,60})$").captures(lines[at]) {
                let mut below = Setting::clone(setting);
                below.terms.extend(text::terms(&heading[1]));
                in_section = Rc::new(Setting { title: heading[1].trim().into(), ..below });
            }
            let setting = &in_section;
            at += self
                .sections(setting, &lines[at..])
                .or_else(|| self.table(setting, &lines[at..]))
                .or_else(|| self.status_lines(setting, &lines[at..]))
                .or_else(|| self.labelled_lines(setting, &lines[at..]))
                .or_else(|| self.aligned_lines(setting, &lines[at..]))
                .unwrap_or_else(|| {
                    self.prose(setting, lines[at]);
                    1
                });
        }
    }

    /// A header and rows with as many cells. Gives the number of lines read.
    fn table(&mut self, setting: &Rc<Setting>, lines: &[&str]) -> Option<usize> {
        let separators = [re!(r"\s*\|\s*"), re!("\t"), re!(r" {2,}"), re!(r"[,;]")];
        let cells = |line: &str, separator: &regex::Regex| {
            separator
                .split(line.trim().trim_matches('|').trim())
                .map(|cell| cell.trim_matches(['"', '*', '`']).to_owned())
                .collect::<Vec<_>>()
        };
        // Columns set apart by spaces need a header that looks like one: in capitals, or words above figures.
        let has_digit = |line: &str| line.contains(|letter: char| letter.is_ascii_digit());
        let is_over_figures = |header: &[String]| {
            header.len() > 2 && !has_digit(lines[0]) && lines.get(1).is_some_and(|row| has_digit(row))
        };
        let is_header = |index: usize, header: &[String]| {
            let is_name = |cell: &String| {
                cell.len() < 40
                    && cell.split(' ').count() <= 4
                    && !cell.starts_with(|first: char| first.is_ascii_digit() || first == ' ')
                    && !cell.contains(['=', ':'])
            };
            header.len() > 1
                && header.iter().all(is_name)
                && (index != 2 || !lines[0].contains(char::is_lowercase) || is_over_figures(header))
        };
        let (separator, header) = separators
            .iter()
            .enumerate()
            .filter(|_| lines[0].len() < 1000)
            .map(|(index, it)| (index, it, cells(lines[0], it)))
            .find(|(index, _, header)| is_header(*index, header))
            .map(|(_, it, header)| (it, header))?;
        let row = |line: &&str| {
            let by_separator = Some(cells(line, separator)).filter(|row| row.len() == header.len());
            by_separator.or_else(|| cells_under(lines[0], line).filter(|row| row.len() == header.len()))
        };
        let rows: Vec<Vec<String>> = lines[1..].iter().map_while(row).collect();
        let table = (!rows.is_empty()).then(|| self.list(&header.join(" ")))?;
        for (row, line) in rows.iter().zip(&lines[1..]).filter(|(_, line)| !is_instruction(line)) {
            self.corpus.add_record(
                setting.clone(),
                header.iter().zip(row).map(|(key, cell)| Field::new(key, cell, Content::Text)).collect(),
                line.trim(),
                Some(table),
            );
        }
        Some(1 + rows.len())
    }

    /// Lines such as `mail  OK  size=3GB` or `test mail ... ok`, with no header.
    fn status_lines(&mut self, setting: &Rc<Setting>, lines: &[&str]) -> Option<usize> {
        let row = |line: &&str| {
            let of_a_test = || {
                re!(
                    r"^\s*(?:test )?(\S+)(?: \([\w.]+\))? (?:\.{3,} ?)?(ok|PASSED|FAILED|FAIL|ERROR|SKIPPED|ignored)((?: +\[ *[0-9]+%\])?)\s*$"
                )
            };
            let found = re!(r#"^\s*([A-Za-z][\w.-]*) {2,}([A-Za-z]+) +(\w+=.*)$"#)
                .captures(line)
                .or_else(|| of_a_test().captures(line))
                .filter(|_| !is_instruction(line))?;
            let pairs = re!(r#"(\w+)=("[^"]*"|\S*)"#)
                .captures_iter(&found[3])
                .map(|pair| Field::new(&pair[1], pair[2].trim_matches('"'), Content::Text));
            let named =
                [("name", &found[1]), ("status", &found[2])].map(|(key, text)| Field::new(key, text, Content::Text));
            Some(named.into_iter().chain(pairs).collect::<Vec<_>>())
        };
        let rows: Vec<_> = lines.iter().map_while(row).collect();
        let (count, table) = (rows.len(), (rows.len() > 1).then(|| self.list(self.tool))?);
        for (fields, line) in rows.into_iter().zip(lines) {
            self.corpus.add_record(setting.clone(), fields, line.trim(), Some(table));
        }
        Some(count)
    }

    /// Columns set apart by spaces or bars, with no header.
    fn aligned_lines(&mut self, setting: &Rc<Setting>, lines: &[&str]) -> Option<usize> {
        let cells = |line: &&str| {
            let cells: Vec<&str> = re!(r" {2,}| \| |\t").split(line.trim()).take(27).collect();
            let is_a_row = (3..27).contains(&cells.len())
                && cells.iter().all(|cell| cell.split(' ').count() <= 5 && cell.len() < 60);
            // A letter has no terms, so the made-up key can match nothing.
            let fields = ('a'..='z').zip(cells).map(|(key, cell)| Field::new(&key.to_string(), cell, Content::Text));
            (is_a_row && !is_instruction(line)).then(|| fields.collect::<Vec<_>>())
        };
        let width = cells(&lines[0])?.len();
        let rows: Vec<_> = lines.iter().map_while(cells).take_while(|row| row.len() == width).collect();
        let (count, table) = (rows.len(), (rows.len() > 1).then(|| self.list(self.tool))?);
        for (fields, line) in rows.into_iter().zip(lines) {
            self.corpus.add_record(setting.clone(), fields, line.trim(), Some(table));
        }
        Some(count)
    }

    /// Sections of YAML, INI or Markdown that have the same keys are records of one kind.
    fn sections(&mut self, setting: &Rc<Setting>, lines: &[&str]) -> Option<usize> {
        let sections = Some(twin_sections(lines)).filter(|sections| !sections.is_empty())?;
        let (count, table) = (
            sections.iter().map(Vec::len).sum(),
            self.corpus.table(format!("{} sections", self.tool), self.tool, false),
        );
        let mut shared = Setting::clone(setting);
        shared.terms.retain(|term| !sections[0][0].terms.contains(term));
        let shared = Rc::new(shared);
        sections.into_iter().for_each(|fields| self.corpus.add_record(shared.clone(), fields, "", Some(table)));
        Some(count)
    }

    /// Three or more `key: value` lines are one record.
    fn labelled_lines(&mut self, setting: &Rc<Setting>, lines: &[&str]) -> Option<usize> {
        let mut fields: Vec<Field> = Vec::new();
        // The first key again starts the next record.
        let own = (0..lines.len().min(MAX_LINES)).take_while(|at| twin_sections(&lines[*at..]).is_empty());
        for next in own.map_while(|at| labelled(lines[at])) {
            if fields.first().is_some_and(|first| first.key == next.key) {
                break;
            }
            fields.push(next);
        }
        let count = Some(fields.len()).filter(|count| *count >= 3)?;
        let table = self.corpus.table(self.tool.into(), self.tool, false);
        self.corpus.add_record(setting.clone(), fields, "", Some(table));
        Some(count)
    }

    fn prose(&mut self, setting: &Rc<Setting>, line: &str) {
        for mut sentence in text::sentences(line).into_iter().filter(|sentence| !is_instruction(sentence)) {
            if self.is_echo(sentence) || re!(r"(?i)^(no (results?|matches|rows|records|items)( (were )?found)?|nothing found|\(0 rows\)|无结果|未找到\S{0,6})[.。]?$").is_match(sentence) {
                if text::is_negated(sentence) || sentence.contains("0 r") {
                    self.nothing(setting, "", sentence);
                }
                continue;
            }
            while !sentence.is_empty() {
                let end = sentence.floor_char_boundary(MAX_SENTENCE_BYTES);
                let end = sentence[..end]
                    .rfind([' ', '，'])
                    .filter(|space| end < sentence.len() && *space > end / 2)
                    .unwrap_or(end);
                self.corpus.add_sentence(setting.clone(), sentence[..end].trim(), Form::Sentence);
                sentence = &sentence[end..];
            }
        }
    }
}

/// The cells of a row that is aligned with its header, where one is empty or fills its column.
fn cells_under(header: &str, row: &str) -> Option<Vec<String>> {
    let letters: Vec<char> = row.chars().take(1000).collect();
    let starts = re!(r" {2,}").find_iter(header.trim_end()).map(|gap| header[..gap.end()].chars().count());
    let edges: Vec<usize> = [0].into_iter().chain(starts).chain([letters.len()]).collect();
    let cell = |edges: &[usize]| {
        let is_aligned = edges[0] == 0 || letters.get(edges[0] - 1) == Some(&' ');
        Some(letters.get(edges[0]..edges[1]).filter(|_| is_aligned)?.iter().collect::<String>().trim().to_owned())
    };
    edges.windows(2).map(cell).collect::<Option<_>>().filter(|_| row.contains("  "))
}

fn labelled(line: &str) -> Option<Field> {
    let found = re!(r"^\s*(?:- )?([\p{L}][\p{L}0-9_ .-]{0,30}?)\s*(?::(?:\s+|$)|：|=|\.{3,}\s*)(.*)$")
        .captures(line)
        .filter(|found| is_short(&found[2]) && !is_instruction(line))?;
    (!found[1].contains("  ")).then(|| Field::new(&found[1], &found[2], Content::Text))
}

/// The sections that the lines start with, each as its name and then its fields. Empty unless two share a key.
fn twin_sections(mut lines: &[&str]) -> Vec<Vec<Field>> {
    let section = |lines: &[&str]| {
        let (_, [name]) = re!(r"^\s*(?:#{1,6} +(.{1,60})|\[([\w. -]{1,60})\]|([\w -]{1,60}):)\s*$")
            .captures(lines.first()?)?
            .extract();
        let indent = |line: &str| line.len() - line.trim_start().len();
        let is_inside = |line: &&&str| !lines[0].trim_end().ends_with(':') || indent(line) > indent(lines[0]);
        let fields = lines[1..].iter().take(MAX_LINES).take_while(is_inside).map_while(|line| labelled(line));
        let fields = fields.take_while(|field| !field.text.is_empty());
        Some([Field::new("name", name, Content::Text)].into_iter().chain(fields).collect::<Vec<_>>())
    };
    let mut sections: Vec<Vec<Field>> = Vec::new();
    while let Some(fields) = section(lines) {
        let is_shared = |field: &Field| sections.first().is_none_or(|first| first.iter().any(|it| it.key == field.key));
        if !fields[1..].iter().any(is_shared) {
            break;
        }
        lines = &lines[fields.len()..];
        sections.push(fields);
    }
    if sections.len() > 1 { sections } else { vec![] }
}
