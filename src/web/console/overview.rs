//! The front page: outcomes over time, and the commonest failing rules.

use super::{App, Frame, Page, render};
use crate::event::Outcome;
use askama::Template;
use axum::extract::{Query, State};
use chrono::{DateTime, Utc};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Name, bars, and hours in each bar.
const WINDOWS: [(&str, i64, i64); 3] = [("24h", 24, 1), ("7d", 28, 6), ("30d", 30, 24)];
const RULES_SHOWN: usize = 10;

#[derive(Deserialize)]
pub struct Choice {
    window: Option<String>,
}

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview<'a> {
    frame: Frame,
    window: &'static str,
    totals: Vec<(Outcome, u64)>,
    bars: Vec<Bar>,
    tallest: u64,
    rules: Vec<(&'a str, u64)>,
}

struct Bar {
    label: String,
    parts: Vec<Part>,
}

/// Its top and height are percentages of the chart's.
struct Part {
    outcome: Outcome,
    count: u64,
    top: f64,
    height: f64,
}

pub(super) async fn page(State(app): State<Arc<App>>, Query(choice): Query<Choice>) -> Page {
    let (window, bar_count, hours) =
        WINDOWS.into_iter().find(|it| Some(it.0) == choice.window.as_deref()).unwrap_or(WINDOWS[0]);
    let first = Utc::now().timestamp() / 3600 / hours - bar_count + 1;
    let counts = app.counts.now().await?;
    let (mut by_bar, mut by_rule) = (vec![[0; 4]; bar_count as usize], BTreeMap::<&str, u64>::new());
    for ((hour, signature), count) in &counts {
        let Some(bar) = usize::try_from(hour / hours - first).ok().and_then(|index| by_bar.get_mut(index)) else {
            continue;
        };
        bar[signature.outcome() as usize] += count;
        for rule in signature.rules().filter(|_| signature.outcome() != Outcome::Pass) {
            *by_rule.entry(rule).or_default() += count;
        }
    }
    let tallest = by_bar.iter().map(|bar| bar.iter().sum()).max().unwrap_or(0);
    let bar = |(counts, index): (&[u64; 4], i64)| {
        let (start, mut top) = (DateTime::from_timestamp(index * hours * 3600, 0).unwrap_or_default(), 100.0);
        let part = |(outcome, count): (Outcome, &u64)| {
            let height = *count as f64 * 100.0 / tallest as f64;
            top -= height;
            Part { outcome, count: *count, top, height }
        };
        let parts = Outcome::ALL.into_iter().zip(counts).filter(|(_, count)| **count > 0).map(part).collect();
        Bar { label: start.format(if hours < 24 { "%-d %b %H:%M" } else { "%-d %b" }).to_string(), parts }
    };
    let mut rules: Vec<_> = by_rule.into_iter().collect();
    rules.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    rules.truncate(RULES_SHOWN);
    let totals = Outcome::ALL.map(|outcome| (outcome, by_bar.iter().map(|bar| bar[outcome as usize]).sum())).into();
    let bars = by_bar.iter().zip(first..).map(bar).collect();
    Ok(render(&Overview { frame: Frame::of(&app, "overview"), window, totals, bars, tallest, rules }))
}
