//! Finds in the workspace the paths that an agent wrote on another machine.

use crate::event::evidence::{Asked, Evidence, ask_all};
use crate::event::fault::Fault;
use crate::event::task::relative_path;

const MAX_PATH_PARTS: usize = 40;

pub fn join(folder: &str, path: &str) -> String {
    [folder, path].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
}

/// Where a path may lie, likeliest first. An absolute one may start anywhere above the workspace.
pub fn candidates(path: &str, folder: &str, at: &str) -> Result<Vec<String>, Fault> {
    let path = path.trim().replace('\\', "/");
    let is_absolute = path.starts_with('/') || path.get(1..3) == Some(":/");
    let inside =
        relative_path(path.trim_start_matches('/')).filter(|inside| inside.matches('/').count() < MAX_PATH_PARTS);
    let inside = inside.ok_or_else(|| Fault::malformed(at, format!("{path:?} leads outside the workspace")))?;
    let mut found = match is_absolute {
        true => [0]
            .into_iter()
            .chain(inside.match_indices('/').map(|(slash, _)| slash + 1))
            .map(|start| inside[start..].to_owned())
            .collect(),
        false => vec![join(folder, &inside), inside],
    };
    found.dedup();
    Ok(found)
}

/// The first candidate that exists.
pub fn first_present(evidence: &Evidence, candidates: &[String]) -> Asked<Option<String>> {
    let files = ask_all(candidates.iter().map(|path| evidence.file(path)))?;
    Ok(candidates.iter().zip(files).find(|(_, file)| file.is_some()).map(|(path, _)| path.clone()))
}

pub fn quoted(path: &str) -> String {
    format!("'{}'", path.replace('\'', "'\\''"))
}
