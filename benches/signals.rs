//! Helps the Python benchmarks, with the entailment model in this process.
//!
//! `signals facts CACHE` reads grounding cases and prints what decided each fact; model scores are kept in CACHE.
//! `signals pairs` reads lists of `[premise, hypothesis]`, and prints their scores and the time taken.

use serde_json::{Value, json};
use std::collections::HashMap;
use std::io::Write;
use umpired::config::Config;
use umpired::event::Verifier;
use umpired::event::evidence::{Entailment, Evidence, Observation, Probe};
use umpired::gather::entailment::Entailer;
use umpired::verifiers::{Case, grounding};

type Pair = (String, String);

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    umpired::cli::use_ring_for_tls();
    let settings = Config::load(None)?.engine;
    let entailer = Entailer::new(&settings.gather.entailment);
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let score = async |pairs: &[Pair]| entailer.score(pairs).await.map_err(|failure| anyhow::anyhow!("{failure:?}"));
    match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["pairs"] => {
            for line in std::io::stdin().lines() {
                let (pairs, started): (Vec<Pair>, _) = (serde_json::from_str(&line?)?, std::time::Instant::now());
                println!("{}", json!({"scores": score(&pairs).await?, "seconds": started.elapsed().as_secs_f64()}));
            }
        }
        ["facts", cache] => {
            let known = std::fs::read_to_string(cache).unwrap_or_default();
            let mut known: HashMap<Pair, Entailment> =
                known.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
            let mut cache = std::fs::OpenOptions::new().create(true).append(true).open(cache)?;
            for line in std::io::stdin().lines() {
                let (labelled, mut evidence): (Value, _) = (serde_json::from_str(&line?)?, Evidence::default());
                let facts = loop {
                    let data = &labelled["event"]["data"];
                    let case = Case {
                        verifier: Verifier::Grounding,
                        data,
                        settings: &settings.verifiers,
                        evidence: &evidence,
                        time: Default::default(),
                    };
                    let explained = grounding::explain(&case);
                    let pair = |probe| {
                        if let Probe::Entail { premise, hypothesis } = probe {
                            Some((premise, hypothesis))
                        } else {
                            None
                        }
                    };
                    let pairs: Vec<Pair> = evidence.take_missing().into_iter().filter_map(pair).collect();
                    if pairs.is_empty() {
                        break explained.unwrap_or_default();
                    }
                    let new: Vec<Pair> = pairs.iter().filter(|pair| !known.contains_key(pair)).cloned().collect();
                    for scored in new.iter().cloned().zip(score(&new).await?) {
                        cache.write_all(format!("{}\n", json!(scored)).as_bytes())?;
                        known.extend([scored]);
                    }
                    evidence.extend(
                        pairs
                            .into_iter()
                            .map(|pair| (Observation::Entailment(known[&pair]), pair))
                            .map(|(seen, (premise, hypothesis))| (Probe::Entail { premise, hypothesis }, seen)),
                    );
                };
                let facts: Vec<Value> = (facts.into_iter())
                    .map(|(fact, it)| json!({"fact": fact, "class": it.class, "proved": it.is_proved, "culprit": it.culprit, "signals": it.signals.into_iter().collect::<HashMap<_, _>>()}))
                    .collect();
                println!("{}", json!(facts));
            }
        }
        _ => eprintln!("run this through benches/run"),
    }
    Ok(())
}
