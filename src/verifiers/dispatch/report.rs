//! The dispatch verifier's report.

use super::input::Call;
use crate::event::{Finding, Severity};
use schemars::JsonSchema;
use serde::Serialize;
use std::collections::BTreeSet;

type Pair<'a> = (&'a str, &'a str);

#[derive(Serialize, JsonSchema)]
#[serde(tag = "status", rename_all = "lowercase")]
#[schemars(rename = "DispatchReport")]
pub enum Report<'a> {
    Approved { validated_calls: Vec<Pair<'a>>, validation_summary: Approval },
    Rejected { errors: Vec<Error<'a>>, validation_summary: Rejection },
}

#[derive(Serialize, JsonSchema)]
pub struct Approval {
    total_tasks: usize,
    all_checks_passed: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Rejection {
    total_tasks: usize,
    failed_tasks: usize,
    passed_tasks: usize,
    critical_issues: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct Error<'a> {
    task_index: Option<usize>,
    task: Option<Pair<'a>>,
    violation: &'a str,
    details: &'a str,
    suggestion: &'a str,
}

impl<'a> Report<'a> {
    pub(super) fn new(calls: &'a [Call], findings: &'a [(Option<usize>, Finding)]) -> Self {
        let pair = |call: &'a Call| (call.subagent, call.prompt);
        let error = |(task_index, finding): &'a (Option<usize>, Finding)| Error {
            task_index: *task_index,
            task: task_index.map(|index| pair(&calls[index])),
            violation: finding.rule.rsplit('/').next().unwrap_or_default(),
            details: &finding.message,
            suggestion: &finding.fix,
        };
        let errors: Vec<_> = findings.iter().filter(|(_, it)| it.severity == Severity::Critical).map(error).collect();
        let total_tasks = calls.len();
        if errors.is_empty() {
            let validation_summary = Approval { total_tasks, all_checks_passed: true };
            return Self::Approved { validated_calls: calls.iter().map(pair).collect(), validation_summary };
        }
        let failed_tasks = errors.iter().filter_map(|error| error.task_index).collect::<BTreeSet<_>>().len();
        let passed_tasks = total_tasks - failed_tasks;
        let validation_summary = Rejection { total_tasks, failed_tasks, passed_tasks, critical_issues: errors.len() };
        Self::Rejected { errors, validation_summary }
    }
}
