//! The bundle verifier's input, and the bundle itself as real plans write it.

use crate::event::evidence::{Asked, Evidence};
use crate::event::fault::Fault;
use crate::event::task::{or_default, parse_field, relative_path};
use crate::pattern::re;
use crate::verifiers::code::paths;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
pub struct Input {
    pub task_id: Option<String>,
    tasker_dir: Option<String>,
    bundle_path: Option<String>,
    bundle: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Bundle {
    pub name: Option<String>,
    pub target_dir: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub context: Context,
    #[serde(deserialize_with = "or_default")]
    pub behaviors: Vec<Value>,
    #[serde(deserialize_with = "or_default")]
    pub files: Vec<PlannedFile>,
    #[serde(deserialize_with = "or_default")]
    pub acceptance_criteria: Vec<Criterion>,
    pub constraints: Value,
    pub task_type: Option<String>,
    pub refactor_context: Option<Refactor>,
    pub state_machine: Option<StateMachine>,
}

#[derive(Default, Deserialize)]
pub struct Context {
    pub steel_thread: Option<bool>,
}

#[derive(Deserialize)]
pub struct PlannedFile {
    pub path: String,
    pub action: Option<String>,
    pub purpose: Option<String>,
}

#[derive(Deserialize)]
pub struct Criterion {
    pub criterion: String,
    pub verification: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Refactor {
    pub refactor_directive: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub design_changes: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StateMachine {
    #[serde(deserialize_with = "or_default")]
    pub transitions_covered: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    pub guards_enforced: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    pub states_reached: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    pub transitions_detail: Vec<Transition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Transition {
    pub id: String,
    pub from_state: Option<String>,
    pub to_state: Option<String>,
    pub trigger: Option<String>,
    /// Each a condition, or `{"condition": …, "invariant_id": …}`.
    #[serde(deserialize_with = "or_default")]
    pub guards: Vec<Value>,
}

impl PlannedFile {
    pub fn is_to_go(&self) -> bool {
        self.action.as_deref().is_some_and(|action| action.eq_ignore_ascii_case("delete"))
    }
}

impl Bundle {
    pub fn is_refactor(&self) -> bool {
        self.task_type.as_deref().is_some_and(|kind| kind.eq_ignore_ascii_case("refactor"))
    }

    /// All that the plan says of the task.
    pub fn brief(&self) -> String {
        let behaviours =
            self.behaviors.iter().flat_map(|it| [&it["name"], &it["description"]]).filter_map(Value::as_str);
        let criteria = self.acceptance_criteria.iter().map(|it| &*it.criterion);
        let purposes = self.files.iter().filter_map(|it| it.purpose.as_deref());
        self.name
            .as_deref()
            .into_iter()
            .chain(behaviours)
            .chain(criteria)
            .chain(purposes)
            .collect::<Vec<_>>()
            .join("\n")
    }
}

/// The four-line text message, as the equivalent object.
pub fn from_message(message: &str) -> Result<Value, Fault> {
    let line = |label: &str| {
        message
            .lines()
            .filter_map(|line| line.split_once(':'))
            .find(|(name, _)| name.trim().eq_ignore_ascii_case(label))
            .map(|(_, value)| value.trim().trim_end_matches('/'))
    };
    let task_id = re!(r"(?i)verify task +(\S+)")
        .captures(message)
        .ok_or_else(|| Fault::malformed("data", "expected `Verify task ID`"))?;
    let target = line("target").ok_or_else(|| Fault::malformed("data", "the message has no `Target:` line"))?;
    let tasker = line("tasker_dir").map_or(format!("{target}/.tasker"), str::to_owned);
    // The workspace is the lowest folder that holds both.
    let shared = target
        .split('/')
        .zip(tasker.split('/'))
        .take_while(|(one, other)| one == other)
        .map(|(part, _)| part)
        .collect::<Vec<_>>()
        .join("/");
    if shared.is_empty() {
        return Err(Fault::malformed("data", "TASKER_DIR and Target have no folder in common"));
    }
    let inside = |path: &str| path[shared.len()..].trim_start_matches('/').to_owned();
    Ok(
        json!({"task_id": &task_id[1], "tasker_dir": inside(&tasker), "target": inside(target), "workspace": {"path": shared}}),
    )
}

pub struct Loaded {
    pub task_id: String,
    pub report_path: String,
    /// Or why there is none.
    pub bundle: Result<Bundle, String>,
    pub bundle_path: String,
}

impl Input {
    pub fn load(self, evidence: &Evidence) -> Asked<Loaded> {
        let inline_id = self.bundle.as_ref().and_then(|bundle| bundle["task_id"].as_str().map(str::to_owned));
        let task_id = self.task_id.or(inline_id).ok_or_else(|| Fault::malformed("task_id", "missing"))?;
        if task_id.is_empty() || task_id.len() > 200 || task_id.contains(['/', '\\', '\0']) {
            return Err(Fault::malformed("task_id", format!("{task_id:?} cannot be part of a file's name")).into());
        }
        let folders = paths::candidates(self.tasker_dir.as_deref().unwrap_or(".tasker"), "", "tasker_dir")?;
        let tasker = paths::first_present(evidence, &folders)?.or(folders.last().cloned()).unwrap_or_default();
        let usual = paths::join(&tasker, &format!("bundles/{task_id}-bundle.json"));
        let bundle_path = self
            .bundle_path
            .as_deref()
            .map_or(Some(usual), relative_path)
            .ok_or_else(|| Fault::malformed("bundle_path", "leads outside the workspace"))?;
        let report_path = paths::join(
            bundle_path.rsplit_once('/').map_or("", |(folder, _)| folder),
            &format!("{task_id}-verification.json"),
        );
        let read = |path: &str| {
            let text = evidence.file(path)?.map(|file| file.text.trim_start_matches('\u{feff}'));
            let value = text
                .map(|text| {
                    serde_json::from_str::<Value>(text)
                        .map_err(|error| Fault::malformed(path, format!("not JSON: {error}")))
                })
                .transpose()?;
            Ok::<_, crate::event::evidence::Halt>(value.map(|value| parse_field::<Bundle>(&value, path)).transpose()?)
        };
        let bundle = self.bundle.map_or_else(|| read(&bundle_path), |inline| Ok(Some(parse_field(&inline, "bundle")?)));
        let (bundle, task) = (bundle, read(&paths::join(&tasker, &format!("tasks/{task_id}.json"))));
        let (bundle, task) = (bundle?, task?.unwrap_or_default());
        let bundle = bundle.map(|bundle| Bundle {
            task_type: bundle.task_type.or(task.task_type),
            refactor_context: bundle.refactor_context.or(task.refactor_context),
            state_machine: bundle.state_machine.or(task.state_machine),
            ..bundle
        });
        Ok(Loaded {
            task_id,
            report_path,
            bundle: bundle.ok_or_else(|| format!("There is no bundle at {bundle_path}, and none in the event.")),
            bundle_path,
        })
    }
}
