//! One walk over a syntax tree, for all six grammars.

mod functions;

use super::{Body, Function, Handler, Language, Literal, Role, Source, Test};
use crate::pattern::re;
use std::ops::Range;
use tree_sitter::{Node, Parser};

/// How far up from a literal to look for the comparison or table that it is part of.
const LITERAL_CONTEXT: usize = 8;

/// A node on the way down, with what its earlier siblings say of it.
#[derive(Clone, Copy)]
struct Visit<'t> {
    node: Node<'t>,
    /// Where the attributes and comments directly above it start.
    lead: usize,
    /// The indexes in the path of the nearest class, and whether a function or test is already open.
    owner: Option<usize>,
    in_function: bool,
}

struct Outliner<'s, 'a, 't> {
    source: &'s mut Source<'a>,
    path: Vec<Visit<'t>>,
    blanks: Vec<Range<usize>>,
}

pub fn fill(source: &mut Source) -> Option<()> {
    let mut parser = Parser::new();
    parser.set_language(&source.language.grammar(&source.path)).ok()?;
    let tree = parser.parse(source.text, None)?;
    let mut outliner = Outliner { source, path: Vec::new(), blanks: Vec::new() };
    let mut cursor = tree.walk();
    let mut previous: Option<Visit> = None;
    // No recursion: a file may nest as deep as it likes.
    'walk: loop {
        let enters = outliner.enter(cursor.node(), previous);
        previous = None;
        if enters && cursor.goto_first_child() {
            continue;
        }
        loop {
            previous = outliner.path.pop();
            if cursor.goto_next_sibling() {
                break;
            }
            if !cursor.goto_parent() {
                break 'walk;
            }
        }
    }
    let Outliner { source, blanks, .. } = outliner;
    let mut code = source.text.as_bytes().to_vec();
    for blank in blanks {
        code[blank].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
    }
    source.code = String::from_utf8(code).ok()?;
    if tree.root_node().has_error() {
        source.syntax_error.get_or_insert(0);
    }
    Some(())
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !is_comment(*child)).collect()
}

fn is_comment(node: Node) -> bool {
    node.kind().ends_with("comment")
}

fn is_function_value(node: Node) -> bool {
    matches!(node.kind(), "arrow_function" | "function_expression" | "generator_function")
}

fn is_docstring(statement: Node) -> bool {
    statement.kind() == "expression_statement"
        && statement.named_child_count() == 1
        && statement.named_child(0).is_some_and(|it| it.kind() == "string")
}

impl<'a, 't> Outliner<'_, 'a, 't> {
    fn text(&self, node: Node) -> &'a str {
        self.source.text.get(node.byte_range()).unwrap_or_default()
    }

    fn field(&self, node: Node, name: &str) -> Option<&'a str> {
        node.child_by_field_name(name).map(|child| self.text(child))
    }

    fn above(&self, levels: usize) -> Option<Visit<'t>> {
        self.path.get(self.path.len().checked_sub(levels + 1)?).copied()
    }

    /// Whether to go on into the node.
    fn enter(&mut self, node: Node<'t>, previous: Option<Visit<'t>>) -> bool {
        let leads = |it: &Visit| {
            (is_comment(it.node) || it.node.kind() == "attribute_item")
                && it.node.end_position().row + 1 >= node.start_position().row
        };
        let lead = previous.filter(leads).map_or(node.start_byte(), |previous| previous.lead);
        let (mut owner, in_function) =
            self.path.last().map_or((None, false), |parent| (parent.owner, parent.in_function));
        let kind = node.kind();
        if node.is_named()
            && matches!(
                kind,
                "class_definition"
                    | "class_declaration"
                    | "abstract_class_declaration"
                    | "class"
                    | "impl_item"
                    | "trait_item"
                    | "interface_declaration"
            )
        {
            owner = Some(self.path.len());
        }
        self.path.push(Visit { node, lead, owner, in_function });
        let language = self.source.language;
        if node.is_error() || node.is_missing() || language == Language::Python && self.is_not_python_3(node, previous)
        {
            self.source.syntax_error.get_or_insert(node.start_byte());
        }
        if is_comment(node) || language == Language::Python && is_docstring(node) {
            self.blanks.push(node.byte_range());
            return false;
        }
        match kind {
            _ if !node.is_named() => {}
            "string" | "template_string" | "string_literal" | "raw_string_literal" | "interpreted_string_literal" => {
                self.literal(node, true)
            }
            "integer"
            | "float"
            | "number"
            | "integer_literal"
            | "float_literal"
            | "int_literal"
            | "decimal_integer_literal" => self.literal(node, false),
            "assert_statement" | "expression_statement" | "with_statement" => self.assertion(node),
            "except_clause" | "catch_clause" => self.handler(node),
            "mod_item" if self.source.text[lead..node.start_byte()].contains("cfg(test)") => {
                self.source.test_modules.push(lead..node.end_byte())
            }
            "call_expression" if matches!(language, Language::JavaScript | Language::TypeScript) => {
                self.test_call(node)
            }
            "function_definition"
            | "function_declaration"
            | "generator_function_declaration"
            | "method_definition"
            | "function_item"
            | "method_declaration"
                if !in_function =>
            {
                self.function(node)
            }
            _ if is_function_value(node) && !in_function => self.function(node),
            _ => {}
        }
        true
    }

    /// The grammar takes Python 2 and some bad indentation without complaint.
    fn is_not_python_3(&self, node: Node, previous: Option<Visit>) -> bool {
        let in_block = self.above(1).is_some_and(|parent| matches!(parent.node.kind(), "block" | "module"));
        let is_statement = |it: Node| it.is_named() && !is_comment(it) && it.kind() != "line_continuation";
        let is_misaligned = previous.is_some_and(|previous| {
            let column = |it: Node| {
                it.start_position().column
                    - if it.start_byte() == 3
                        && it.start_position().row == 0
                        && self.source.text.starts_with('\u{feff}')
                    {
                        3
                    } else {
                        0
                    }
            };
            is_statement(previous.node)
                && previous.node.end_position().row < node.start_position().row
                && column(previous.node) != column(node)
        });
        matches!(node.kind(), "print_statement" | "exec_statement")
            || node.kind() == "block" && node.byte_range().is_empty()
            || in_block && is_statement(node) && is_misaligned
    }

    fn body(&self, body: Node) -> Body {
        let entry = match self.source.language {
            Language::Python => Some(children(body).first().map_or(body.start_byte(), Node::start_byte)),
            _ => matches!(body.kind(), "block" | "statement_block").then(|| body.start_byte() + 1),
        };
        Body { range: body.byte_range(), entry }
    }

    fn open_function(&mut self) {
        if let Some(visit) = self.path.last_mut() {
            visit.in_function = true;
        }
    }

    fn assertion(&mut self, statement: Node) {
        let text = self.text(statement);
        let start = &text[..text.floor_char_boundary(80)];
        let asserts =
            re!(r"^(await |with )?(self\.|t\.|pytest\.|console\.)?(assert|expect\(|raises\()").is_match(start);
        // These stand where an honest test never gets to.
        let always_fails =
            re!(r"^(self\.|t\.)?assert(\.fail|[.A-Za-z!]*[ (](False|false|0)(?-u:\b)\s*([,);]|$))").is_match(start);
        let in_block = self.above(1).is_some_and(|parent| matches!(parent.node.kind(), "block" | "statement_block"));
        if asserts && !always_fails && in_block {
            self.source.assertions.push(statement.byte_range());
        }
    }

    fn handler(&mut self, clause: Node) {
        let guarded = self.above(1).and_then(|statement| statement.node.child_by_field_name("body"));
        if let (Some(guarded), Some(body)) =
            (guarded, children(clause).into_iter().rfind(|it| it.kind().ends_with("block")))
        {
            self.source.handlers.push(Handler {
                guarded: guarded.byte_range(),
                header: clause.start_byte()..body.start_byte(),
                body: self.body(body),
            });
        }
    }

    fn literal(&mut self, node: Node, is_text: bool) {
        let text = self.text(node);
        let value = match is_text {
            true => text
                .trim_start_matches(|it: char| it.is_ascii_alphabetic() || it == '#')
                .trim_end_matches('#')
                .trim_matches(['"', '\'', '`']),
            false => text,
        };
        let value = &value[..value.floor_char_boundary(500)];
        let value = if is_text { value.to_owned() } else { value.replace('_', "") };
        self.source.literals.push(Literal { range: node.byte_range(), value, is_text, role: self.role(node) });
    }

    fn role(&self, literal: Node) -> Role {
        let holds = |part: Option<Node>| part.is_some_and(|part| part.byte_range().contains(&literal.start_byte()));
        let branch = |from: usize| {
            let decides = |kind: &str| {
                kind.ends_with("statement")
                    || matches!(kind, "if_expression" | "elif_clause" | "conditional_expression" | "ternary_expression")
            };
            let found = (from..from + LITERAL_CONTEXT)
                .filter_map(|levels| self.above(levels))
                .find(|it| decides(it.node.kind()));
            found.map_or(literal.byte_range(), |it| {
                it.node.start_byte()
                    ..it.node.child_by_field_name("consequence").unwrap_or(it.node).end_byte().max(literal.end_byte())
            })
        };
        for (levels, node) in (1..LITERAL_CONTEXT).filter_map(|levels| Some((levels, self.above(levels)?.node))) {
            match node.kind() {
                "pair" | "keyed_element" => {
                    let table = self.above(levels + 1).filter(|_| holds(node.named_child(0)));
                    return table.map_or(Role::Other, |table| Role::Key(table.node.byte_range()));
                }
                "comparison_operator" | "binary_expression" => {
                    let operator = node
                        .child_by_field_name("operator")
                        .or_else(|| node.child_by_field_name("operators"))
                        .map_or("", |it| self.text(it));
                    if matches!(operator, "==" | "===" | "in" | "!=" | "!==") {
                        return Role::Compared(branch(levels));
                    }
                    if matches!(operator, "<" | ">" | "<=" | ">=") {
                        return Role::Other;
                    }
                }
                "case_clause"
                | "switch_case"
                | "expression_case"
                | "match_arm"
                | "switch_rule"
                | "switch_block_statement_group" => {
                    return if holds(node.named_child(0)) { Role::Compared(node.byte_range()) } else { Role::Other };
                }
                "macro_invocation" if self.field(node, "macro") == Some("matches") => {
                    return Role::Compared(branch(levels));
                }
                "call" | "call_expression" | "method_invocation" => {
                    let callee = self.field(node, "function").or(self.field(node, "name")).unwrap_or_default();
                    let compares = [
                        "includes",
                        "equals",
                        "startswith",
                        "startsWith",
                        "starts_with",
                        "HasPrefix",
                        "contains",
                        "Contains",
                        "Equal",
                    ]
                    .iter()
                    .any(|it| callee.ends_with(it));
                    return if compares { Role::Compared(branch(levels)) } else { Role::Other };
                }
                kind if kind.ends_with("statement") || kind.ends_with("block") => break,
                _ => {}
            }
        }
        Role::Other
    }
}
