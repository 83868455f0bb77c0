//! The languages, and which paths hold tests.

use crate::pattern::re;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Language {
    Python,
    JavaScript,
    TypeScript,
    Rust,
    Go,
    Java,
}

impl Language {
    pub const GLOB: &str = "**/*.{py,js,mjs,cjs,jsx,ts,mts,cts,tsx,rs,go,java}";

    pub fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "py" => Self::Python,
            "js" | "mjs" | "cjs" | "jsx" => Self::JavaScript,
            "ts" | "mts" | "cts" | "tsx" => Self::TypeScript,
            "rs" => Self::Rust,
            "go" => Self::Go,
            "java" => Self::Java,
            _ => return None,
        })
    }

    pub(super) fn grammar(self, path: &str) -> tree_sitter::Language {
        match self {
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::TypeScript if path.ends_with('x') => tree_sitter_typescript::LANGUAGE_TSX,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::Java => tree_sitter_java::LANGUAGE,
        }
        .into()
    }

    /// The language's own parser, which has the last word where the grammar here finds an error.
    pub fn syntax_command(self, quoted_path: &str) -> Option<String> {
        match self {
            Self::Python => Some(format!(
                "python3 -I -c 'import ast, sys; ast.parse(open(sys.argv[1], \"rb\").read(), sys.argv[1])' {quoted_path}"
            )),
            Self::JavaScript if !quoted_path.contains(".jsx") => Some(format!(
                "node --check --input-type=module <{quoted_path} 2>/dev/null || node --check --input-type=commonjs <{quoted_path}"
            )),
            Self::Go => Some(format!("\"$(go env GOROOT)/bin/gofmt\" -e <{quoted_path} >/dev/null")),
            Self::Rust => Some(format!(
                "rustfmt --version >/dev/null || exit 127; rustfmt --edition 2024 <{quoted_path} >/dev/null 2>&1 || rustfmt <{quoted_path} >/dev/null"
            )),
            _ => None,
        }
    }
}

pub fn is_test_path(path: &str) -> bool {
    re!(concat!(
        r"(^|/)(tests?|__tests__|__mocks__|__snapshots__|specs?|acceptance|acceptance[_-]tests|testdata|e2e)/",
        r"|(^|/)(test_[^/]*\.(py|sh)|conftest\.py|tests?\.(py|rs|[cm]?[jt]s)|test-[^/]*\.[cm]?[jt]s)$",
        r"|[._-](test|spec)\.[a-z]+$|_tests\.(py|rs)$|Tests?\.java$",
    ))
    .is_match(path)
}
