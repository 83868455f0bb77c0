//! Files that a clause says must exist, looked for in the workspace.

use super::Point;
use crate::event::evidence::{Asked, ask_all};
use crate::event::task::relative_path;
use crate::pattern::re;
use crate::verifiers::Case;
use crate::verifiers::claims::claim::Claim;
use crate::verifiers::claims::text::is_negated;
use crate::verifiers::contract::clause::Standing;

/// `has_project` is false where the workspace holds the plan alone, and so shows nothing.
pub(super) fn check(case: &Case, clause: &Claim, has_project: bool) -> Asked<Vec<Point>> {
    let must_exist = re!(r"(?i)exist|creat|writ|add|present|generat|committed|存在").is_match(clause.text)
        || clause.content().all(|token| clause.text[token.span.clone()].contains('.'));
    if !has_project || !must_exist || is_negated(clause.text) || re!(r"(?i)delet|remov").is_match(clause.text) {
        return Ok(vec![]);
    }
    let paths = re!(r"(?:^|[\s`(])((?:[\w.-]+/)*[\w-][\w.-]*\.[A-Za-z][a-z0-9]{1,6})(?:[`,;:)]|\.?(?:\s|$))")
        .captures_iter(clause.text)
        .filter_map(|found| found.get(1));
    let point = |named: regex::Match| {
        let Some(path) = relative_path(named.as_str()) else { return Ok(None) };
        let folder = path.rsplit_once('/').map(|(folder, _)| case.evidence.file(folder)).transpose();
        let (file, folder) = (case.evidence.file(&path), folder);
        let (file, folder) = (file?, folder?.flatten());
        let name = format!("**/{}", globset::escape(path.rsplit('/').next().unwrap_or_default()));
        let is_nowhere = file.is_none()
            && clause.text.contains("exist")
            && !re!("^(dist|build|out|target)/").is_match(&path)
            && case.evidence.search(&[name], None)?.is_empty();
        let (standing, because) = match (file, folder.is_some() || is_nowhere) {
            (Some(_), _) => (Standing::Met, format!("{path} is in the workspace")),
            // With its folder missing too, the path may start elsewhere, or be build output.
            (None, true) => (Standing::Violated, format!("{path} is not in the workspace")),
            (None, false) => (Standing::Undecided, format!("{path} is not in the workspace")),
        };
        Ok(Some(Point { span: named.range(), standing, statement: None, because }))
    };
    Ok(ask_all(paths.take(50).map(point))?.into_iter().flatten().collect())
}
