//! Regular expressions written in the source.

/// Compiles a literal pattern once, on first use.
macro_rules! re {
    ($pattern:expr) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a pattern in the source is valid"));
        &*COMPILED
    }};
}

pub(crate) use re;
