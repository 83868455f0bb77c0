//! JUnit XML, from any runner.

use super::{Status, TestResult};

/// The XML parser recurses, and real reports nest a few levels.
const MAX_DEPTH: isize = 200;

pub fn read(text: &str) -> Option<Vec<TestResult>> {
    let step = |tag: regex::Match| match tag.as_str() {
        closing if closing.starts_with("</") => -1,
        empty => isize::from(!empty.ends_with("/>")),
    };
    let tags =
        crate::pattern::re!(r#"(?s)<!\[CDATA\[.*?\]\]>|<!--.*?-->|</?[^<>!?"']+(?:"[^"<]*"|'[^'<]*'|[^<>"'])*>"#)
            .find_iter(text);
    tags.filter(|tag| !tag.as_str().starts_with("<!"))
        .map(step)
        .try_fold(0, |depth, step| (depth < MAX_DEPTH).then_some(depth + step))?;
    let document = roxmltree::Document::parse(text.trim_start_matches('\u{feff}')).ok()?;
    let read_case = |case: roxmltree::Node| {
        let name = case.attribute("name").unwrap_or_default();
        let id = case.attribute("classname").map_or(name.to_owned(), |class| format!("{class}.{name}"));
        let verdict = ["failure", "error", "skipped"]
            .into_iter()
            .find_map(|tag| case.children().find(|child| child.has_tag_name(tag)));
        let message = verdict.map(|it| {
            [it.attribute("type"), it.attribute("message"), it.text()]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(" ")
        });
        let status =
            verdict.map_or(Status::Pass, |it| if it.has_tag_name("skipped") { Status::Skip } else { Status::Fail });
        let function = name.split(['(', '[']).next().unwrap_or(name);
        TestResult::new(case.attribute("file").map(str::to_owned), &id, function, status, &message.unwrap_or_default())
    };
    Some(document.descendants().filter(|node| node.has_tag_name("testcase")).map(read_case).collect())
}
