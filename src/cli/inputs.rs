//! Reads events from files, folders and standard input.

use super::native;
use crate::event::task::without_bom;
use anyhow::{Context, bail};
use serde_json::value::RawValue;
use std::io::Read;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Events {
    /// .json or .jsonl files of events, folders of them, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The verifier for events that name none
    #[arg(long, value_name = "NAME", ignore_case = true)]
    pub verifier: Option<crate::event::Verifier>,
}

pub struct Input {
    /// For people: `events.jsonl:3`.
    pub origin: String,
    pub body: Vec<u8>,
    /// Where a relative workspace path starts from.
    pub folder: PathBuf,
}

pub fn read(paths: &[PathBuf]) -> anyhow::Result<Vec<Input>> {
    let mut inputs = Vec::new();
    for path in paths {
        let before = inputs.len();
        if path == Path::new("-") {
            let mut bytes = Vec::new();
            std::io::stdin().read_to_end(&mut bytes).context("cannot read standard input")?;
            inputs.extend(split("-", &std::env::current_dir()?, &bytes, false));
        } else if path.is_dir() {
            for entry in walkdir::WalkDir::new(path).follow_links(true).max_depth(1).sort_by_file_name() {
                let file = entry?.into_path();
                if file.is_file() && matches!(&*extension(&file), "json" | "jsonl" | "ndjson") {
                    inputs.extend(read_file(&file)?);
                }
            }
        } else {
            inputs.extend(read_file(path)?);
        }
        if inputs.len() == before {
            bail!("{} holds no events; give .json or .jsonl files, a folder of them, or -", path.display());
        }
    }
    Ok(inputs)
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn read_file(path: &Path) -> anyhow::Result<Vec<Input>> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (origin, whole_path) = (path.display().to_string(), std::path::absolute(path)?);
    let folder = whole_path.parent().unwrap_or(&whole_path);
    Ok(match native::event_for(&whole_path, &bytes)? {
        Some(event) => vec![Input { origin, body: event.to_string().into(), folder: folder.to_owned() }],
        None => split(&origin, folder, &bytes, matches!(&*extension(path), "jsonl" | "ndjson")),
    })
}

/// One JSON value, a list of them, or several in a row. What is not JSON is kept, to get its `error` verdict.
fn split(name: &str, folder: &Path, bytes: &[u8], is_lines: bool) -> Vec<Input> {
    let bytes = without_bom(bytes);
    let input = |origin: String, body: &[u8]| Input { origin, body: body.to_vec(), folder: folder.to_owned() };
    if let Ok(list) = serde_json::from_slice::<Vec<&RawValue>>(bytes) {
        return list
            .iter()
            .enumerate()
            .map(|(index, event)| input(format!("{name}[{index}]"), event.get().as_bytes()))
            .collect();
    }
    let lines = || {
        (1..)
            .zip(bytes.split(|byte| *byte == b'\n').map(|line| without_bom(line).trim_ascii()))
            .filter(|(_, line)| !line.is_empty())
    };
    let is_json = |text| serde_json::from_slice::<&RawValue>(text).is_ok();
    if !is_lines && is_json(bytes) {
        return vec![input(name.to_owned(), bytes.trim_ascii())];
    }
    if !lines().next().is_some_and(|(_, first)| is_json(first)) {
        match serde_json::Deserializer::from_slice(bytes).into_iter().collect::<Result<Vec<&RawValue>, _>>() {
            Ok(values) => {
                return values
                    .iter()
                    .enumerate()
                    .map(|(index, it)| input(format!("{name}[{index}]"), it.get().as_bytes()))
                    .collect();
            }
            Err(_) if !is_lines && !lines().any(|(_, line)| line.starts_with(b"{\"") && is_json(line)) => {
                return vec![input(name.to_owned(), bytes)];
            }
            Err(_) => {}
        }
    }
    lines().map(|(number, line)| input(format!("{name}:{number}"), line)).collect()
}
