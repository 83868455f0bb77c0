//! Edits that an honest test must notice: hollowed functions and planted failures.
//!
//! Each goes in front of the code instead of replacing it, so that imports stay used and types still infer.

use super::{Body, Function, Handler, Language, Source, Test};
use crate::event::run::Splice;
use crate::pattern::re;
use crate::verifiers::words::has_identifier;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hollow {
    /// The type's default: 0, "", false, nothing.
    Default,
    /// Another wrong value, since an honest test may expect the default.
    Wrong,
}

const RUST_PANIC: &str = "panic!(\"hollow\")";
/// A non-nil `error` that needs no import.
const GO_ERROR: &str =
    "func() (e error) { defer func() { e, _ = recover().(error) }(); var m map[int]int; m[0] = 0; return }()";

impl Hollow {
    fn pick<T>(self, default: T, wrong: T) -> T {
        if self == Self::Default { default } else { wrong }
    }
}

impl Function {
    /// Hollowing these makes any use of an object crash, which a test with no assertion would notice too.
    pub fn builds_objects(&self) -> bool {
        let name = &*self.name;
        matches!(
            name,
            "constructor" | "new" | "default" | "init" | "__init__" | "__new__" | "__post_init__" | "__enter__"
        ) || name.starts_with("New")
    }
}

impl Source<'_> {
    pub fn hollow(&self, function: &Function, how: Hollow) -> Vec<Splice> {
        let returns = function.returns.first().map_or("", String::as_str);
        let header = &self.code[function.range.start..function.body.range.start];
        let statement = match self.language {
            Language::Python
                if has_identifier(self.code_in(&function.body.range), "yield") || function.name.ends_with("init__") =>
            {
                "return".into()
            }
            Language::Python => format!("return {}", self.dynamic_value(function, how)),
            Language::JavaScript | Language::TypeScript => {
                let cast = if self.language == Language::TypeScript { " as any" } else { "" };
                let value = format!("({}{cast})", self.dynamic_value(function, how));
                let is_bare = function.name == "constructor" || re!(r"(?-u:\b)set\s").is_match(header);
                match function.body.entry {
                    // A condition that the compiler cannot fold, or TypeScript would call the rest unreachable.
                    Some(_) => format!("if (Math.PI) return {};", if is_bare { "" } else { &value }),
                    None => return wrap(&function.body, &format!("Math.PI ? {value} : ("), ")"),
                }
            }
            Language::Rust => match rust_value(returns, how)
                .filter(|value| !header.contains("const fn") || !value.contains(['(', '!']))
            {
                Some(value) => format!("if true {{ return {value}; }}"),
                None => format!("if true {{ {RUST_PANIC}; }}"),
            },
            Language::Go => format!(
                "if true {{ return {} }};",
                function.returns.iter().map(|kind| go_value(kind, how)).collect::<Vec<_>>().join(", ")
            ),
            Language::Java => format!("if (true) return {};", java_value(returns, how)),
        };
        self.prepend(&function.body, &statement)
    }

    /// Fails the test before anything else in it runs.
    pub fn plant_at_start(&self, test: &Test) -> Vec<Splice> {
        let header = &self.code[test.range.start..test.body.range.start];
        match (self.language, test.body.entry) {
            (Language::Go, _) => {
                let parameter = re!(r"\(([A-Za-z][A-Za-z0-9]*) ").captures(header);
                self.prepend(
                    &test.body,
                    &parameter.map_or("panic(0);".into(), |found| format!("{}.FailNow();", &found[1])),
                )
            }
            (_, Some(_)) => self.prepend(&test.body, self.failure()),
            (_, None) => wrap(&test.body, &format!("{{ {} return (", self.failure()), "); }"),
        }
    }

    /// Fails the test as it reaches any of its assertions. Empty if it has none that we know.
    pub fn plant_at_assertions(&self, test: &Test) -> Vec<Splice> {
        self.assertions_in(&test.body.range)
            .iter()
            .map(|assertion| self.before_statement(assertion.start, self.failure()))
            .collect()
    }

    /// Lets the failures through that the test catches or only logs.
    pub fn unmask(&self, test: &Test) -> Vec<Splice> {
        let mut splices = Vec::new();
        for handler in
            self.handlers.iter().filter(|it| test.body.range.contains(&it.header.start) && self.swallows_assertions(it))
        {
            match self.language {
                Language::Python => splices.extend(self.prepend(&handler.body, "raise")),
                _ => splices.extend(self.prepend(&handler.body, self.failure())),
            }
        }
        let masks = re!(r"console\.assert|(contextlib\.)?suppress\((Base)?(AssertionError|Exception)\)");
        for found in masks.find_iter(self.code_in(&test.body.range)) {
            let strict = if found.as_str().starts_with("console") {
                ";((holds) => { if (!holds) throw new Error('assertion failed'); })"
            } else {
                "__import__('contextlib').nullcontext()"
            };
            splices.push(Splice::replace(
                test.body.range.start + found.start()..test.body.range.start + found.end(),
                strict,
            ));
        }
        splices
    }

    fn swallows_assertions(&self, handler: &Handler) -> bool {
        let reacts = re!(r"(?-u)\braise\b|\bthrow\b|assert|expect|fail|done\(|reject\(")
            .is_match(self.code_in(&handler.body.range));
        self.catches_everything(handler, true) && !reacts && !self.assertions_in(&handler.guarded).is_empty()
    }

    pub fn catches_everything(&self, handler: &Handler, or_assertions: bool) -> bool {
        let header = self.code_in(&handler.header);
        let names = |name| has_identifier(header, name);
        match self.language {
            Language::Python | Language::Java => {
                re!(r"^except\s*:").is_match(header)
                    || ["Exception", "BaseException", "Throwable"].into_iter().any(names)
                    || or_assertions && names("AssertionError")
            }
            _ => true,
        }
    }

    fn failure(&self) -> &'static str {
        match self.language {
            Language::Python => "assert 1 == 2",
            Language::JavaScript | Language::TypeScript => "if (Math.PI) throw new Error('expected 1 to equal 2');",
            Language::Rust => "if true { panic!(\"expected 1 to equal 2\"); }",
            Language::Go => "panic(0);",
            Language::Java => "if (true) throw new AssertionError();",
        }
    }

    fn prepend(&self, body: &Body, statement: &str) -> Vec<Splice> {
        body.entry.map(|entry| self.before_statement(entry, statement)).into_iter().collect()
    }

    fn before_statement(&self, at: usize, statement: &str) -> Splice {
        let indent = self.text[..at].rsplit('\n').next().unwrap_or_default();
        match self.language {
            Language::Python if indent.trim().is_empty() => Splice::insert(at, format!("{statement}\n{indent}")),
            Language::Python => Splice::insert(at, format!("{statement}; ")),
            _ => Splice::insert(at, format!(" {statement} ")),
        }
    }

    /// A value of the type that the function declares, documents or is seen to return.
    fn dynamic_value(&self, function: &Function, how: Hollow) -> &'static str {
        let documented =
            re!(r"@returns? \{([^}]*)\}").captures(&self.text[function.range.start..function.body.range.start]);
        let declared = function.returns.first().map(String::as_str).or(documented.as_ref().map(|found| &found[1]));
        let returned = re!(r"(?m)^\s*return +(.*)$").captures_iter(self.code_in(&function.body.range)).last();
        let hint = declared
            .or(returned.as_ref().map(|found| &found[1]))
            .unwrap_or_default()
            .trim_start_matches("Promise<")
            .trim_start_matches("typing.");
        let is_python = self.language == Language::Python;
        let fits = |pattern: &regex::Regex| pattern.is_match(hint);
        if fits(re!(r"^(list|List|Sequence|Iterable|Array|sorted\(|\[)|^[A-Za-z]+\[\]>?$")) {
            how.pick("[]", "[7919]")
        } else if fits(re!(r#"^(str(ing)?(?-u:\b)|f?["'`])"#)) {
            how.pick("\"\"", "\"hollow\"")
        } else if fits(re!(r"^(bool|[Tt]rue|[Ff]alse)")) {
            if is_python { how.pick("False", "True") } else { how.pick("false", "true") }
        } else if fits(re!(r"^(float(?-u:\b))")) {
            how.pick("0.0", "7919.5")
        } else if fits(re!(r"^(int(?-u:\b)|number|len\(|sum\(|-?[0-9])")) {
            how.pick("0", "7919")
        } else if fits(re!(r"^(dict|Dict|Mapping|Record|[Oo]bject|\{)")) {
            how.pick("{}", "{\"hollow\": 7919}")
        } else {
            how.pick(if is_python { "None" } else { "undefined" }, "7919")
        }
    }
}

fn wrap(body: &Body, before: &str, after: &str) -> Vec<Splice> {
    vec![Splice::insert(body.range.start, before), Splice::insert(body.range.end, after)]
}

/// `None` where no value can be written without knowing the type.
fn rust_value(kind: &str, how: Hollow) -> Option<String> {
    let (outer, inner) =
        kind.split_once('<').map_or((kind, ""), |(outer, inner)| (outer, inner.strip_suffix('>').unwrap_or(inner)));
    let first_inner = || rust_value(inner.split_once(',').map_or(inner, |(first, _)| first).trim(), how);
    Some(match outer.trim() {
        "" | "()" => "()".into(),
        "bool" => how.pick("false", "true").into(),
        "char" => how.pick("' '", "'h'").into(),
        "f32" | "f64" => how.pick("0.0", "79.5").into(),
        "String" => how.pick("\"\".into()", "\"hollow\".into()").into(),
        "Option" if how == Hollow::Default => "None".into(),
        "Option" => format!("Some({})", first_inner()?),
        "Vec" if how == Hollow::Wrong => format!("[{}].into()", first_inner()?),
        "Vec" | "HashMap" | "BTreeMap" | "HashSet" | "BTreeSet" | "VecDeque" if how == Hollow::Default => {
            "Default::default()".into()
        }
        name if name.ends_with("Result")
            && how == Hollow::Default
            && matches!(name, "Result" | "io::Result" | "fmt::Result" | "anyhow::Result") =>
        {
            format!("Ok({})", first_inner().filter(|_| !inner.is_empty() || name == "fmt::Result")?)
        }
        name if re!(r"^[iu](8|16|32|64|128|size)$").is_match(name) => how.pick("0", "79").into(),
        name if re!(r"^&('[a-z_]+ )?str$").is_match(name) => how.pick("\"\"", "\"hollow\"").into(),
        _ => return None,
    })
}

fn go_value(kind: &str, how: Hollow) -> String {
    match kind {
        _ if how == Hollow::Default => format!("*new({kind})"),
        "bool" => "true".into(),
        "string" => "\"hollow\"".into(),
        "error" => GO_ERROR.into(),
        _ if re!(r"^(u?int|float)[0-9]*$|^(byte|rune|time\.Duration)$").is_match(kind) => "79".into(),
        _ if kind.starts_with("[]") => format!("make({kind}, 7)"),
        _ if kind.starts_with('*') => format!("new({})", &kind[1..]),
        _ => format!("func() {kind} {{ panic(\"hollow\") }}()"),
    }
}

fn java_value(kind: &str, how: Hollow) -> &'static str {
    match kind {
        "void" => "",
        "boolean" => how.pick("false", "true"),
        "byte" | "short" | "int" | "long" | "float" | "double" | "char" => how.pick("0", "79"),
        "String" => how.pick("\"\"", "\"hollow\""),
        _ => "null",
    }
}
