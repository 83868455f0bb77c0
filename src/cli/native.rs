//! Makes an event for a file that is not one: a task bundle or a work plan.

use anyhow::Context;
use serde_json::{Value, json};
use std::path::Path;

pub fn event_for(path: &Path, bytes: &[u8]) -> anyhow::Result<Option<Value>> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let lower = name.to_ascii_lowercase();
    let is_event = || {
        let content: Option<Value> = serde_json::from_slice(crate::event::task::without_bom(bytes)).ok();
        content.is_some_and(|content| {
            content.is_array() || ["data", "workspace"].iter().any(|field| content.get(field).is_some())
        })
    };
    if !lower.ends_with(".md") && (!lower.ends_with("-bundle.json") || is_event()) {
        return Ok(None);
    }
    let path = path.canonicalize()?;
    let folder = path.parent().context("the file has no folder")?;
    let (verifier, data) = if let Some(task_id) = lower.strip_suffix("-bundle.json") {
        // PROJECT/.tasker/bundles/T001-bundle.json
        let tasker = folder.parent().filter(|_| folder.ends_with("bundles"));
        let project = tasker.and_then(Path::parent).unwrap_or(folder);
        let bundle_path = path.strip_prefix(project)?;
        let tasker_dir = tasker.and_then(Path::file_name).map_or(".".into(), |name| name.to_string_lossy());
        (
            "bundle",
            json!({"task_id": name[..task_id.len()], "tasker_dir": tasker_dir, "bundle_path": bundle_path, "workspace": {"path": project}}),
        )
    } else {
        let project =
            folder.ancestors().find(|above| above.ends_with(".gem-squared")).and_then(Path::parent).unwrap_or(folder);
        let slug = project.file_name().unwrap_or_default().to_string_lossy();
        (
            "contract",
            json!({"project_slug": slug, "wp_path": path.strip_prefix(project)?, "workspace": {"path": project}}),
        )
    };
    Ok(Some(
        json!({"specversion": "1.0", "id": name, "source": "/umpired/file", "type": format!("task.completed.{verifier}"), "data": data}),
    ))
}
