//! A prompt, read once for all rules: its form, what it asks for, of whom and for when.

use super::names::{self, Name};
use super::periods::{self, Period};
use super::tokens::{self, Kind, Token};
use super::vocabulary::{Class, Metric, Settings, entries};
use std::ops::Range;

#[derive(Debug)]
pub struct Prompt<'a> {
    pub text: &'a str,
    pub tokens: Vec<Token<'a>>,
    pub periods: Vec<Period>,
    pub names: Vec<Name>,
    /// For each token: it is no part of a name, a quotation or a period.
    pub plain: Vec<bool>,
    pub form: Form,
    /// The words that say what is asked for: "How many *days* did…", "What is the *total cost* for…".
    pub head: Range<usize>,
    pub mentions: Vec<Mention<'a>>,
    /// The person's metric that is asked for, if one is.
    pub asked: Option<Mention<'a>>,
}

/// Each holds the index of the token that decides it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Open(usize),
    YesNo(usize),
    Order(usize),
    Statement,
}

#[derive(Clone, Debug)]
pub struct Mention<'a> {
    pub name: &'a str,
    pub metric: &'a Metric,
    pub tokens: Range<usize>,
}

impl<'a> Prompt<'a> {
    pub fn read(text: &'a str, settings: &'a Settings) -> Self {
        let tokens = tokens::split(text, settings.lexicon());
        let periods = periods::find(&tokens);
        let names = names::find(&tokens, &periods);
        let mut plain = vec![true; tokens.len()];
        for range in periods.iter().map(|period| &period.tokens).chain(names.iter().map(|name| &name.tokens)) {
            plain[range.clone()].fill(false);
        }
        let mut prompt = Self {
            text,
            tokens,
            periods,
            names,
            plain,
            form: Form::Statement,
            head: 0..0,
            mentions: vec![],
            asked: None,
        };
        prompt.form = prompt.find_form();
        prompt.head = prompt.find_head();
        prompt.mentions = prompt.find_mentions(settings);
        prompt.add_uncapitalised_subject();
        prompt.asked = prompt.find_asked();
        prompt
    }

    /// The token at `index`, unless it is part of a name or a period.
    pub fn plain(&self, index: usize) -> Option<&Token<'a>> {
        self.tokens.get(index).filter(|_| self.plain[index])
    }

    pub fn plain_tokens(&self) -> impl Iterator<Item = (usize, &Token<'a>)> {
        self.tokens.iter().enumerate().filter(|(index, _)| self.plain[*index])
    }

    pub fn is(&self, index: usize, class: Class) -> bool {
        self.plain(index).is_some_and(|token| token.is(class))
    }

    pub fn word(&self, index: usize) -> &str {
        self.tokens.get(index).map_or("", |token| &token.folded)
    }

    /// The token `distance` places before `index`.
    pub fn before(&self, index: usize, distance: usize) -> Option<&Token<'a>> {
        self.tokens.get(index.checked_sub(distance)?)
    }

    pub fn span(&self, range: &Range<usize>) -> Range<usize> {
        self.tokens[range.start].span.start..self.tokens[range.end - 1].span.end
    }

    pub fn quote(&self, range: &Range<usize>) -> &'a str {
        &self.text[self.span(range)]
    }

    /// A name as written, without quotes or a possessive ending.
    pub fn spelling(&self, name: &Name) -> &'a str {
        let (first, last) = (&self.tokens[name.tokens.start], &self.tokens[name.tokens.end - 1]);
        let after_its_quote = last.span.start + self.text[last.span.clone()].find(last.text).unwrap_or(0);
        if name.tokens.len() == 1 {
            first.text
        } else {
            &self.text[first.span.start..after_its_quote + last.text.len()]
        }
    }

    pub fn name_at(&self, index: usize) -> Option<&Name> {
        let candidate = self.names.get(self.names.partition_point(|name| name.tokens.end <= index))?;
        candidate.tokens.contains(&index).then_some(candidate)
    }

    pub fn in_period(&self, index: usize) -> bool {
        let candidate = self.periods.get(self.periods.partition_point(|period| period.tokens.end <= index));
        candidate.is_some_and(|period| period.tokens.contains(&index))
    }

    pub fn people(&self) -> impl Iterator<Item = &Name> {
        self.names.iter().filter(|name| name.may_be_person)
    }

    pub fn complete_period(&self) -> Option<&Period> {
        self.periods.iter().find(|period| period.complete)
    }

    pub fn activity(&self) -> Option<usize> {
        self.plain_tokens().find(|(_, token)| token.is(Class::Activity)).map(|(index, _)| index)
    }

    /// Whether the answer is a person or a list of people: "Who…", "Which workers…".
    pub fn asks_for_people(&self) -> bool {
        matches!(self.form, Form::Open(at) if self.word(at).starts_with("who"))
            || self
                .head
                .clone()
                .next_back()
                .is_some_and(|last| self.is(last, Class::Role) || self.is(last, Class::Group))
    }

    pub fn starts_clause(&self, index: usize) -> bool {
        names::starts_sentence(&self.tokens, index) || self.tokens[index - 1].is_mark(",:;—–-")
    }

    /// The question word that opens the clause at `start`, perhaps after a preposition.
    pub fn question_word_at(&self, start: usize) -> Option<usize> {
        let asks = |at: &usize| self.tokens.get(*at).is_some_and(|token| token.is(Class::Question));
        let lead = (start..start + 3).take_while(|at| self.is(*at, Class::Preposition) || self.is(*at, Class::Filler));
        Some(start + lead.count()).filter(asks)
    }

    fn find_form(&self) -> Form {
        let mut open = None;
        for start in (0..self.tokens.len()).filter(|index| self.starts_clause(*index)) {
            let is_new_sentence = names::starts_sentence(&self.tokens, start);
            if let Some(at) = self
                .question_word_at(start)
                .filter(|at| is_new_sentence || self.plain[*at] || self.tokens[start - 1].is_mark(":"))
            {
                // "When the build failed, was it retried?" only starts like an open question.
                let is_subordinate = matches!(self.word(at), "when" | "where") && !self.is(at + 1, Class::Auxiliary);
                let is_relative =
                    !is_new_sentence && self.name_at(start.saturating_sub(2)).is_some() && !self.opens_with_lead_in();
                if !is_subordinate && !is_relative {
                    return Form::Open(at);
                }
                open = open.or(Some(at).filter(|_| is_subordinate));
                continue;
            }
            let first =
                (start..self.tokens.len()).find(|at| !matches!(self.word(*at), "please" | "kindly")).unwrap_or(start);
            if self.is(first, Class::Auxiliary) {
                return Form::YesNo(first);
            }
            let orders = [Class::Verification, Class::Order, Class::VagueVerb];
            if open.is_none()
                && self.plain(first).is_some_and(|token| token.is_any(&orders))
                && !self.is_noun_phrase(first)
            {
                return Form::Order(first);
            }
        }
        // "Mount Kazbek lies in which country?"
        let in_place = |(at, token): &(usize, &Token)| {
            let after_preposition = self.before(*at, 1).is_some_and(|before| before.is(Class::Preposition));
            token.is(Class::Question)
                && self.tokens.len() - at <= 5
                && (after_preposition || matches!(&*token.folded, "what" | "how"))
        };
        let addresses_reader = self.tokens.first().is_some_and(|first| first.is(Class::Filler));
        let in_place = self.plain_tokens().find(in_place).filter(|_| !addresses_reader).map(|(at, _)| at);
        open.or(in_place).map_or(Form::Statement, Form::Open)
    }

    fn opens_with_lead_in(&self) -> bool {
        self.tokens
            .first()
            .is_some_and(|first| first.is_any(&[Class::Preposition, Class::Filler]) || first.folded.ends_with("ing"))
    }

    /// "Report R-17: who wrote it?" starts with a noun, not an order.
    fn is_noun_phrase(&self, index: usize) -> bool {
        self.tokens.get(index + 1).is_some_and(|next| matches!(next.kind, Kind::Id | Kind::Number))
            && self.tokens.get(index + 2).is_some_and(|mark| mark.is_mark(":,—–-"))
    }

    fn find_head(&self) -> Range<usize> {
        let Form::Open(at) = self.form else { return 0..0 };
        let mut start = at + 1;
        let is_copula = |word: &str| matches!(word, "is" | "are" | "was" | "were");
        if self.word(at) == "how" && matches!(self.word(start), "many" | "much") || is_copula(self.word(start)) {
            start += 1;
        }
        if let Some(owner) = self.name_at(start).filter(|name| self.tokens[name.tokens.end - 1].possessive) {
            start = owner.tokens.end;
        }
        let ends = |index: usize| {
            let token = &self.tokens[index];
            let counts =
                token.folded == "of" && matches!(self.word(index - 1), "number" | "amount" | "count" | "total");
            let is_verb =
                token.is(Class::Activity) && index > start && self.tokens[index - 1].is_plural() && at + 1 == start;
            token.is_any(&[Class::Auxiliary, Class::Preposition, Class::Question]) && !counts
                || token.is_mark("?(")
                || token.folded == "that"
                || is_verb
                || self.is(index - 1, Class::Role) && token.is(Class::Activity)
        };
        let start = start.min(self.tokens.len());
        start..(start..self.tokens.len()).find(|index| ends(*index)).unwrap_or(self.tokens.len())
    }

    fn find_mentions(&self, settings: &'a Settings) -> Vec<Mention<'a>> {
        let mut mentions: Vec<Mention> = Vec::new();
        for (index, token) in self.tokens.iter().enumerate() {
            let is_free = mentions.last().is_none_or(|last| last.tokens.end <= index);
            if !is_free || token.kind == Kind::Quoted || !self.plain[index] {
                continue;
            }
            let matches =
                |words: &[String]| words.iter().enumerate().all(|(step, word)| self.word(index + step) == word);
            let term = settings.lexicon().terms_from(&token.folded).iter().find(|(words, _)| matches(words));
            if let Some((words, name)) = term
                && let Some(metric) = settings.metrics.get(name)
            {
                mentions.push(Mention { name, metric, tokens: index..index + words.len() });
            }
        }
        mentions
    }

    /// "How many days did ana silva work": the words between the two verbs are a name.
    fn add_uncapitalised_subject(&mut self) {
        let Some(verb) = (self.head.end..self.tokens.len()).find(|index| self.is(*index, Class::Activity)) else {
            return;
        };
        let is_unknown = |at: usize| {
            self.plain(at).is_some_and(|token| {
                token.kind == Kind::Word && (token.classes.is_empty() || token.is(Class::Particle))
            })
        };
        let Some(lead) = (0..verb).rev().find(|at| !is_unknown(*at) && self.name_at(*at).is_none()) else { return };
        let range = lead + 1..verb;
        let follows_verb = self.is(lead, Class::Auxiliary) || self.is(lead, Class::Role);
        let has_lower_case = range.clone().any(|at| is_unknown(at) && !self.word(at).ends_with("ly"));
        if follows_verb && has_lower_case && range.len() <= 4 && !self.mentions.is_empty() {
            self.plain[range.clone()].fill(false);
            self.names.retain(|name| !range.contains(&name.tokens.start));
            let place = self.names.partition_point(|name| name.tokens.start < range.start);
            self.names.insert(place, Name::spanning(&self.tokens, range, true));
        }
    }

    fn find_asked(&self) -> Option<Mention<'a>> {
        let is_open = matches!(self.form, Form::Open(_));
        let mut candidates =
            self.mentions.iter().filter(|mention| !is_open || self.head.contains(&mention.tokens.start));
        let activity = self.activity();
        let is_a_persons = |mention: &&Mention| match &mention.metric.cues {
            Some(cues) => {
                let is_cue = |token: &Token| token.classes.is_empty() || token.is(Class::Label);
                let cued = |token: &Token| is_cue(token) && entries(cues).any(|cue| cue == token.folded);
                let is_label =
                    self.is(mention.tokens.start, Class::Label) && self.name_at(mention.tokens.end).is_some();
                !is_label
                    && (activity.is_some() || self.plain_tokens().any(|(_, token)| cued(token)))
                    && !self.has_a_thing_as_subject()
            }
            None => self.is_owned_by_a_person(mention),
        };
        // Only the first few can be the one asked for, which keeps a long prompt linear.
        candidates.by_ref().take(4).find(is_a_persons).cloned()
    }

    /// "How many hours did the batch job log…" is not about a person's time.
    fn has_a_thing_as_subject(&self) -> bool {
        let verb = self.head.end;
        if !matches!(self.word(verb), "did" | "does" | "do" | "has" | "have" | "will") {
            return false;
        }
        let subject = || {
            (verb + 1..self.tokens.len())
                .take_while(|at| !self.is(*at, Class::Activity) && !self.is(*at, Class::Preposition))
        };
        let names_people = subject().any(|at| {
            self.is(at, Class::Role)
                || self.is(at, Class::Group)
                || self.name_at(at).is_some_and(|name| name.may_be_person)
        });
        let first = self.tokens.get(verb + 1);
        !names_people
            && first.is_some_and(|first| first.is_any(&[Class::Determiner, Class::Label]) || first.kind == Kind::Id)
    }

    /// "The cost for Ana SILVA" and "the total cost in May" are; "the cost of shipment S-1" is not.
    fn is_owned_by_a_person(&self, mention: &Mention) -> bool {
        let modifier =
            self.before(mention.tokens.start, 1).filter(|before| before.is_content_word() && !before.possessive);
        if mention.tokens.len() == 1 && modifier.is_some_and(|word| !word.is_any(&[Class::Modifier, Class::Activity])) {
            return false;
        }
        let is_compound =
            self.plain(mention.tokens.end).is_some_and(|next| next.is_content_word() && next.classes.is_empty());
        if is_compound && self.head.contains(&mention.tokens.end) {
            return false;
        }
        let stands_for_people =
            |token: &Token| token.is_any(&[Class::Role, Class::Group, Class::Placeholder]) || token.kind == Kind::Slot;
        let is_topic = |(at, token): (usize, &Token)| {
            let is_known = token.is_any(&[Class::Currency, Class::Modifier, Class::Activity, Class::Period]);
            !self.head.contains(&at) && (token.is_content_word() && !is_known || token.kind == Kind::Id)
        };
        let owns = |name: &Name| {
            let lead = self.before(name.tokens.start, 1);
            let is_place = name.words.iter().any(|_| self.tokens[name.tokens.start].is(Class::Places));
            let follows_a_topic = (mention.tokens.end..name.tokens.start)
                .any(|at| self.plain(at).is_some_and(|token| is_topic((at, token)) && !token.is(Class::Role)));
            !is_place
                && !follows_a_topic
                && (self.tokens[name.tokens.end - 1].possessive
                    || lead.is_some_and(|lead| {
                        lead.is_any(&[Class::Preposition, Class::Auxiliary, Class::Role]) || lead.folded == "that"
                    }))
        };
        self.people().take(4).any(owns)
            || self.plain_tokens().any(|(_, token)| stands_for_people(token))
            || self.names.is_empty() && !self.plain_tokens().any(is_topic)
    }
}
