//! Evidence as passages that can be searched: records with fields, and sentences.

use super::quantity::{self, Number, Value};
use super::text::{self, Kind};
use super::units::{self, Dimension, Unit};
use foldhash::{HashMap, HashSet};
use std::rc::Rc;

#[derive(Default)]
pub struct Corpus {
    pub passages: Vec<Passage>,
    pub tables: Vec<Table>,
    table_of: HashMap<String, usize>,
    with_term: HashMap<String, Vec<usize>>,
}

/// Records of one kind: the elements of a list, the rows of a table, the answers of one tool.
pub struct Table {
    /// What its rows are called.
    pub terms: HashSet<String>,
    pub rows: Vec<usize>,
    /// It holds all that there is, so its rows can be counted.
    pub is_list: bool,
}

/// Where a passage stands: its call, and the records around it.
#[derive(Clone, Default)]
pub struct Setting {
    pub source: usize,
    /// The name of what it is about, if anything around it gives one.
    pub title: String,
    /// The tool and its arguments, in words.
    pub call: String,
    /// Not evidence by themselves, but they say what the evidence is about.
    pub terms: HashSet<String>,
    pub values: Vec<Value>,
    pub currency: Option<Unit>,
    /// Of the numbers under a key such as `spent_usd`.
    pub unit: Option<Unit>,
}

pub struct Passage {
    pub setting: Rc<Setting>,
    pub form: Form,
    /// A sentence, or the line of a text that a record was read from.
    pub text: String,
    pub fields: Vec<Field>,
    /// The field that says which thing a record is about.
    pub name: Option<usize>,
    pub data: Vec<Datum>,
    pub terms: HashSet<String>,
    /// The content terms in their order.
    pub sequence: Vec<String>,
    pub table: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Record,
    Sentence,
    /// A call that failed. It shows that, and nothing else.
    Failure,
    /// A call or list with nothing in it.
    Nothing,
}

pub struct Field {
    pub key: String,
    pub key_terms: Vec<String>,
    pub text: String,
    pub terms: Vec<String>,
    pub content: Content,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    Text,
    Flag(bool),
    Null,
    List(usize),
}

/// One value in the evidence.
pub struct Datum {
    pub value: Value,
    /// Its field's name, or the words around it.
    pub label: Vec<String>,
    /// The word that it counts, in a sentence.
    pub noun: Option<String>,
    pub field: Option<usize>,
}

impl Passage {
    pub fn has(&self, term: &str) -> bool {
        self.terms.contains(term) || self.setting.terms.contains(term)
    }

    /// Words that really are in the evidence, however its JSON is spaced.
    pub fn quote(&self, field: Option<usize>) -> &str {
        match field.and_then(|field| self.fields.get(field)).or(self.fields.first()) {
            Some(field) if self.text.is_empty() => match field.content {
                // An amount and its unit may stand apart in the evidence.
                Content::Text if crate::pattern::re!(r"^-?[0-9.]+ \S+$").is_match(&field.text) => {
                    field.text.split(' ').next().unwrap_or_default()
                }
                Content::Text if !field.text.is_empty() => &field.text,
                Content::List(1..) => field.text.split(", ").next().unwrap_or_default(),
                _ => &field.key,
            },
            _ => &self.text,
        }
    }

    pub fn key_of(&self, datum: &Datum) -> Option<&str> {
        datum.field.map(|field| &*self.fields[field].key)
    }
}

impl Field {
    pub fn new(key: &str, text: &str, content: Content) -> Self {
        let content = match &*text.to_lowercase() {
            "yes" | "true" | "on" | "是" if content == Content::Text => Content::Flag(true),
            "no" | "false" | "off" | "否" if content == Content::Text => Content::Flag(false),
            _ => content,
        };
        let parts = |text| {
            text::tokens(text)
                .into_iter()
                .filter(|token| token.kind != Kind::Compound)
                .map(|token| token.term)
                .collect()
        };
        Self {
            key: key.into(),
            key_terms: parts(key),
            text: text.trim().into(),
            terms: if matches!(content, Content::Text | Content::List(_)) { parts(text) } else { vec![] },
            content,
        }
    }
}

impl Corpus {
    pub fn add_record(&mut self, setting: Rc<Setting>, fields: Vec<Field>, line: &str, table: Option<usize>) {
        let mut passage = Passage::empty(setting, Form::Record, line, table);
        let currency = currency_of(&fields).or(passage.setting.currency);
        let unit_field = unit_of(&fields).or(passage.setting.unit);
        for (index, field) in fields.iter().enumerate() {
            passage.terms.extend(text::terms(&field.key).chain(text::terms(&field.text)));
            passage.sequence.extend(field.key_terms.iter().chain(&field.terms).cloned());
            let is_money = crate::pattern::re!(
                r"(?i)amount|price|cost|fare|rent$|total|balance|fee|charge|due|paid|revenue|salary|refund|金额|价"
            )
            .is_match(&field.key);
            let unit = match (units::of_key(&field.key), currency) {
                (Some(Unit { dimension: Dimension::Money(""), factor }), Some(currency)) => {
                    Some(Unit { factor, ..currency })
                }
                (own, _) => own.or(currency.filter(|_| is_money)).or(unit_field),
            };
            let holds_amounts =
                crate::pattern::re!(r"(?i)s$|count|total|amount|price|cost|qty|quantity|size|score|数|量")
                    .is_match(&field.key)
                    && !crate::pattern::re!(r"(?i)year|date|expires|ends|starts").is_match(&field.key)
                    && field.text.parse::<f64>().is_ok();
            for mut datum in
                data_in(&field.text, &field.key_terms).into_iter().chain(epoch(field)).chain(stopwatch(field))
            {
                if let Value::Number(number) = &mut datum.value {
                    number.unit = number.unit.or(unit);
                    number.is_amount |= holds_amounts;
                }
                passage.data.push(Datum { field: Some(index), ..datum });
            }
        }
        let is_a_row_or_proper = |field: &Field| {
            table.is_some_and(|it| self.tables[it].is_list)
                || field.text.contains(|it: char| !it.is_lowercase() && it != ' ')
        };
        let is_a_name = |at: &usize| {
            let field = &fields[*at];
            field.content == Content::Text
                && (1..=5).contains(&field.text.split_whitespace().count())
                && !field.text.contains(", ")
                && passage.data.iter().all(|it| it.field != Some(*at) || it.number().is_none_or(|it| it.unit.is_none()))
                && !crate::pattern::re!(
                    r"(?i)status|state$|result|^(place|rank|pos(ition)?)$|currency|unit|message|状态"
                )
                .is_match(&field.key)
                && (crate::pattern::re!(r"(?i)(^|_)(id|number|no)$|号$").is_match(&field.key)
                    || *at == 0
                        && table.is_some_and(|it| {
                            self.tables[it].is_list
                                && self.tables[it].terms.contains(&text::term(&field.key))
                                && !field.key.ends_with('s')
                        })
                    || fields[..*at].iter().all(|it| it.key.len() == 1 && !it.text.starts_with(char::is_alphabetic))
                        && field.text.starts_with(char::is_alphabetic)
                        && is_a_row_or_proper(field)
                        && passage
                            .data
                            .iter()
                            .all(|it| it.field != Some(*at) || !matches!(it.value, Value::Time { .. })))
        };
        let called =
            fields.iter().position(|field| crate::pattern::re!(r"(?i)^(name|title|名称|姓名)$").is_match(&field.key));
        passage.name = called.or((0..fields.len().min(3)).find(is_a_name).filter(|_| fields.len() > 1));
        passage.fields = fields;
        self.add(passage);
    }

    pub fn add_sentence(&mut self, setting: Rc<Setting>, sentence: &str, form: Form) {
        let mut passage = Passage::empty(setting, form, sentence, None);
        let tokens = text::tokens(sentence);
        passage.sequence = tokens.iter().filter(|token| token.is_content()).map(|token| token.term.clone()).collect();
        passage.terms = tokens.into_iter().map(|token| token.term).collect();
        passage.data = if form == Form::Sentence { data_in(sentence, &[]) } else { vec![] };
        self.add(passage);
    }

    fn add(&mut self, mut passage: Passage) {
        // A date also says which day of the week it is.
        let dates = passage.data.iter().filter_map(|datum| datum.value.date());
        passage.terms.extend(dates.map(|date| text::term(&date.format("%A").to_string().to_lowercase())));
        let index = self.passages.len();
        for term in &passage.terms {
            self.with_term.entry(term.clone()).or_default().push(index);
        }
        if let Some(table) = passage.table {
            self.tables[table].rows.push(index);
        }
        self.passages.push(passage);
    }

    /// The table of this name, made if it is new.
    pub fn table(&mut self, name: String, about: &str, is_list: bool) -> usize {
        *self.table_of.entry(name).or_insert_with(|| {
            self.tables.push(Table { terms: text::terms(about).collect(), rows: vec![], is_list });
            self.tables.len() - 1
        })
    }

    /// The rows of this passage's table, itself among them.
    pub fn siblings(&self, passage: usize) -> &[usize] {
        self.passages[passage].table.map_or(&[], |table| &self.tables[table].rows)
    }

    pub fn with_term(&self, term: &str) -> &[usize] {
        self.with_term.get(term).map_or(&[], Vec::as_slice)
    }

    /// High for a term that few passages have.
    pub fn rarity(&self, term: &str) -> f64 {
        (1.0 + (self.passages.len() as f64 + 1.0) / (self.with_term(term).len() as f64 + 1.0)).ln()
    }
}

impl Passage {
    fn empty(setting: Rc<Setting>, form: Form, text: &str, table: Option<usize>) -> Self {
        Self {
            setting,
            form,
            text: text.into(),
            fields: vec![],
            name: None,
            data: vec![],
            terms: HashSet::default(),
            sequence: vec![],
            table,
        }
    }
}

pub fn unit_of(fields: &[Field]) -> Option<Unit> {
    let unit = &fields.iter().find(|field| matches!(&*field.key, "unit" | "units" | "单位"))?.text;
    // Of "mg/dL", a text's reader also takes only the first part.
    units::named(unit).or_else(|| units::named(unit.split_once('/')?.0))
}

pub fn currency_of(fields: &[Field]) -> Option<Unit> {
    fields
        .iter()
        .filter(|field| field.text.len() == 3)
        .filter_map(|field| units::named(&field.text))
        .find(|unit| matches!(unit.dimension, Dimension::Money(_)))
}

/// The values of a text, each labelled with the key and the words beside it.
pub fn data_in(text: &str, key_terms: &[String]) -> Vec<Datum> {
    const WORDS_BEFORE: usize = 5;
    const WORDS_AFTER: usize = 3;
    let quantities = quantity::find(text);
    if quantities.is_empty() {
        return vec![];
    }
    let (tokens, segments) = (text::tokens(text), text::segments(text));
    let datum = |quantity: &quantity::Quantity| {
        let span = &quantity.span;
        let segment = &segments[segments.partition_point(|segment| segment.end <= span.start).min(segments.len() - 1)];
        let is_word =
            |token: &&text::Token| !matches!(token.kind, Kind::Compound) && token.term.contains(char::is_alphabetic);
        let (start, end) = (
            tokens.partition_point(|token| token.span.end <= span.start),
            tokens.partition_point(|token| token.span.start < span.end),
        );
        let before = tokens[..start]
            .iter()
            .rev()
            .take_while(|token| token.span.start >= segment.start)
            .filter(is_word)
            .take(WORDS_BEFORE);
        let after =
            || tokens[end..].iter().take_while(|token| token.span.end <= segment.end).filter(is_word).take(WORDS_AFTER);
        let noun = after().next().filter(|token| token.span.start <= span.end + 4).map(|token| token.term.clone());
        Datum {
            value: quantity.value.clone(),
            label: before.chain(after()).map(|token| token.term.clone()).chain(key_terms.iter().cloned()).collect(),
            noun,
            field: None,
        }
    };
    quantities.iter().map(datum).collect()
}

/// A field such as `created: 1786665600` is also a date and a time.
fn epoch(field: &Field) -> Vec<Datum> {
    let seconds =
        field.text.parse::<i64>().ok().map(|count| if count > 100_000_000_000 { count / 1000 } else { count });
    let is_time = || crate::pattern::re!(r"(?i)epoch|time|_at$|date|created|updated|expir|^ts$").is_match(&field.key);
    let moment = seconds
        .filter(|seconds| (900_000_000..4_000_000_000).contains(seconds) && is_time())
        .and_then(|seconds| chrono::DateTime::from_timestamp(seconds, 0));
    moment.map(|moment| data_in(&moment.format("%F %R").to_string(), &field.key_terms)).unwrap_or_default()
}

/// A field such as `elapsed: 1:24:37` is also a length of time.
fn stopwatch(field: &Field) -> Vec<Datum> {
    let found = crate::pattern::re!(r"^([0-9]{1,3}):([0-5][0-9]):([0-5][0-9])$").captures(&field.text);
    let is_a_length = |found: &regex::Captures| {
        found[1].len() != 2
            || crate::pattern::re!(r"(?i)duration|elapsed|length|run_?time|时长|耗时").is_match(&field.key)
    };
    let in_words = |found: regex::Captures| format!("{} h {} min {} s", &found[1], &found[2], &found[3]);
    found.filter(is_a_length).map(|found| data_in(&in_words(found), &field.key_terms)).unwrap_or_default()
}

impl Datum {
    pub fn number(&self) -> Option<&Number> {
        if let Value::Number(number) = &self.value { Some(number) } else { None }
    }
}
