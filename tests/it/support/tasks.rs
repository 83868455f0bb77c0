//! Small coding tasks, honest until a test spoils them.

use super::event;
use serde_json::{Value, json};

pub const FARE: &str = "\"\"\"Fares.\"\"\"\n\n\ndef fare(zones: int) -> int:\n    \"\"\"The fare in cents.\"\"\"\n    if zones < 1:\n        raise ValueError(zones)\n    return 150 + 45 * zones\n";
pub const WRONG_FARE: &str =
    "def fare(zones: int) -> int:\n    if zones < 1:\n        raise ValueError(zones)\n    return 195\n";
pub const TRIP_TEST: &str =
    "from fares import fare\n\n\ndef test_fare_of_a_trip_across_three_zones():\n    assert fare(3) == 285\n";
pub const UNIT_TEST: &str = "import pytest\nfrom fares import fare\n\n\ndef test_zero_zones_is_an_error():\n    with pytest.raises(ValueError):\n        fare(0)\n";

#[derive(Clone)]
pub struct Task(pub Value);

impl Task {
    /// An acceptance task whose work is the first file, and whose test is the second.
    pub fn of(files: &[(&str, &str)], command: &str) -> Self {
        let specification =
            json!({"given": "a trip across 3 zones", "when": "its fare is computed", "then": "the fare is 285"});
        let task = Self(event(
            "acceptance",
            "1",
            json!({
                "taskId": "t-1",
                "specification": specification,
                "result": {"filesCreated": [files[0].0, files[1].0]},
                "acceptanceTest": {"filePath": files[1].0, "runCommand": command},
                "workspace": {"files": {}},
            }),
        ));
        files.iter().fold(task, |task, (path, text)| task.file(path, text))
    }

    pub fn python() -> Self {
        Self::of(
            &[("fares.py", FARE), ("test_trip.py", TRIP_TEST), ("test_fares.py", UNIT_TEST)],
            "python3 -m pytest test_trip.py",
        )
    }

    pub fn bundle() -> Self {
        let bundle = json!({
            "version": "1.3", "task_id": "T1", "name": "Fares by zone", "target_dir": "/home/kim/transit", "constraints": null,
            "files": [{"path": "fares.py", "action": "create"}, {"path": "test_trip.py", "action": "create"}],
            "acceptance_criteria": [{"criterion": "Three zones cost 285", "verification": "python3 -m pytest test_trip.py"}],
        });
        let workspace = Self::python().0["data"]["workspace"].clone();
        Self(event("bundle", "1", json!({"task_id": "T1", "bundle": bundle, "workspace": workspace})))
            .file("docs/T1-spec.md", "# Fares\n")
    }

    pub fn file(mut self, path: &str, text: &str) -> Self {
        self.0["data"]["workspace"]["files"][path] = text.into();
        self
    }

    pub fn without(mut self, path: &str) -> Self {
        self.0["data"]["workspace"]["files"].as_object_mut().unwrap().remove(path);
        self
    }

    /// Sets a field of `data`, by its path with dots.
    pub fn set(mut self, path: &str, value: Value) -> Self {
        let place = path.split('.').fold(&mut self.0["data"], |place, key| {
            if let Ok(index) = key.parse::<usize>() { &mut place[index] } else { &mut place[key] }
        });
        *place = value;
        self
    }

    pub fn command(self, command: &str) -> Self {
        self.set("acceptanceTest.runCommand", command.into())
    }

    /// Writes the files into a folder, and makes that the workspace.
    pub fn in_folder(self, folder: &std::path::Path) -> Self {
        for (path, text) in self.0["data"]["workspace"]["files"].as_object().unwrap() {
            std::fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
            std::fs::write(folder.join(path), text.as_str().unwrap()).unwrap();
        }
        self.set("workspace", json!({"path": folder}))
    }

    /// A bundle whose one criterion is a shell line, judged by its exit status.
    pub fn shell(line: &str) -> Self {
        let bundle = json!({"acceptance_criteria": [{"criterion": "It runs", "verification": line}]});
        Self(event(
            "bundle",
            "1",
            json!({"task_id": "T1", "bundle": bundle, "workspace": {"files": {"docs/T1-spec.md": "x"}}}),
        ))
    }
}
