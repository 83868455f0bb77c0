//! A DeBERTa-v3 sequence classifier, for inference only.
//!
//! Three things make it quick: the position projections are computed once, texts are joined end to
//! end instead of padded, and the last layer computes only each text's first token.

use super::attention::{Head, Rows, exp, softmax};
use super::linear::{Linear, sum, vectorised};
use crate::event::evidence::Entailment;
use anyhow::{Context, anyhow, ensure};
use rayon::prelude::*;
use safetensors::tensor::{Dtype, Metadata, SafeTensors};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use tokenizers::{Tokenizer, TruncationParams};

/// Enough to keep the kernels busy, and few enough for the activations to stay in cache.
const TOKENS_A_BATCH: usize = 384;

#[derive(Deserialize)]
struct Config {
    hidden_size: usize,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    max_position_embeddings: usize,
    position_buckets: usize,
    layer_norm_eps: f32,
    position_biased_input: bool,
    share_att_key: bool,
    #[serde(default)]
    conv_kernel_size: usize,
    id2label: BTreeMap<usize, String>,
}

pub struct Model {
    config: Config,
    tokenizer: Tokenizer,
    /// The word embeddings stay on disk: they are most of the file, and a text needs a few rows.
    weights: Weights,
    embedding_norm: Norm,
    layers: Vec<Layer>,
    buckets: Vec<usize>,
    pooler: Linear,
    classifier: Linear,
    entails: usize,
    contradicts: Option<usize>,
}

struct Layer {
    query: Linear,
    key_and_value: Linear,
    position_queries: Vec<f32>,
    position_keys: Vec<f32>,
    mix: Linear,
    mix_norm: Norm,
    widen: Linear,
    narrow: Linear,
    narrow_norm: Norm,
}

impl Model {
    pub fn load(folder: &Path) -> anyhow::Result<Self> {
        let text = std::fs::read(folder.join("config.json"))
            .with_context(|| format!("{} has no config.json", folder.display()))?;
        let config: Config =
            serde_json::from_slice(&text).context("config.json is not that of a DeBERTa-v3 classifier")?;
        ensure!(
            !config.position_biased_input
                && config.share_att_key
                && config.conv_kernel_size == 0
                && config.position_buckets > 1,
            "it is not a DeBERTa-v3 model"
        );
        let label = |start: &str| {
            config.id2label.iter().find(|(_, label)| label.to_lowercase().starts_with(start)).map(|(index, _)| *index)
        };
        let (entails, contradicts) =
            (label("entail").context("id2label has no entailment label")?, label("contradict"));
        let weights = Weights::open(&folder.join("model.safetensors"), config.layer_norm_eps)?;
        let mut positions = weights.tensor("deberta.encoder.rel_embeddings.weight")?;
        weights.norm("deberta.encoder.LayerNorm")?.apply(&mut positions, None);
        let layers = || {
            (0..config.num_hidden_layers)
                .map(|index| Layer::load(&weights, index, &positions))
                .collect::<anyhow::Result<_>>()
        };
        let (tokenizer, layers) = rayon::join(|| Tokenizer::from_file(folder.join("tokenizer.json")), layers);
        let mut tokenizer = tokenizer.map_err(|error| anyhow!("tokenizer.json: {error}"))?;
        let truncation = TruncationParams { max_length: config.max_position_embeddings, ..Default::default() };
        tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(|error| anyhow!("{error}"))?;
        Ok(Self {
            embedding_norm: weights.norm("deberta.embeddings.LayerNorm")?,
            pooler: weights.linear(&["pooler.dense"])?,
            classifier: weights.linear(&["classifier"])?,
            buckets: buckets(&config),
            layers: layers?,
            config,
            tokenizer,
            weights,
            entails,
            contradicts,
        })
    }

    pub fn score(&self, pairs: &[(String, String)]) -> anyhow::Result<Vec<Entailment>> {
        // Text that spells a special token stays text.
        let plain = |text: &str| text.replace("[SEP]", "(SEP)").replace("[CLS]", "(CLS)");
        let (mut scores, mut ids, mut texts) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (premise, hypothesis)) in pairs.iter().enumerate() {
            let encoded = self
                .tokenizer
                .encode_fast((plain(premise), plain(hypothesis)), true)
                .map_err(|error| anyhow!("{error}"))?;
            texts.push(ids.len()..ids.len() + encoded.len());
            ids.extend(encoded.get_ids());
            if ids.len() >= TOKENS_A_BATCH || index + 1 == pairs.len() {
                let (ids, texts) = (std::mem::take(&mut ids), std::mem::take(&mut texts));
                // Inside the pool, so that each of the many small steps does not have to wake it.
                scores.extend(rayon::scope(|_| self.classify(&ids, &texts))?);
            }
        }
        Ok(scores)
    }

    fn classify(&self, ids: &[u32], texts: &[Range<usize>]) -> anyhow::Result<Vec<Entailment>> {
        let width = self.config.hidden_size;
        let embed = |id: &u32| {
            self.weights.read(
                "deberta.embeddings.word_embeddings.weight",
                Some(*id as usize * width..(*id as usize + 1) * width),
            )
        };
        let mut hidden = ids.iter().map(embed).collect::<anyhow::Result<Vec<_>>>()?.concat();
        self.embedding_norm.apply(&mut hidden, None);
        for (index, layer) in self.layers.iter().enumerate() {
            hidden = self.forward(layer, hidden, texts, index + 1 == self.layers.len());
        }
        let mut pooled = self.pooler.apply(&hidden);
        gelu(&mut pooled);
        let scores = |logits: &mut [f32]| {
            softmax(logits);
            let share = |label: Option<usize>| {
                label.and_then(|label| logits.get(label)).map_or(0, |share| (share * 10_000.0).round() as u16)
            };
            Entailment { entails: share(Some(self.entails)), contradicts: share(self.contradicts) }
        };
        Ok(self.classifier.apply(&pooled).chunks_mut(self.classifier.outputs).map(scores).collect())
    }

    fn forward(&self, layer: &Layer, hidden: Vec<f32>, texts: &[Range<usize>], is_last: bool) -> Vec<f32> {
        let (width, heads) = (self.config.hidden_size, self.config.num_attention_heads);
        let head_width = width / heads;
        let keys_and_values = layer.key_and_value.apply(&hidden);
        let asking = if is_last {
            texts.iter().flat_map(|text| &hidden[text.start * width..][..width]).copied().collect()
        } else {
            hidden
        };
        let queries = layer.query.apply(&asking);
        let asked = |text: usize| if is_last { text..text + 1 } else { texts[text].clone() };
        let attend = |job: usize| {
            let (text, column) = (job / heads, job % heads * head_width);
            let rows = |values, range: Range<usize>, stride: usize, offset: usize| Rows {
                values: &<[f32]>::as_ref(values)[range.start * stride + offset + column..],
                count: range.len(),
                stride,
                width: head_width,
            };
            let positions = 0..layer.position_keys.len() / width;
            let head = Head {
                queries: rows(&queries[..], asked(text), width, 0),
                keys: rows(&keys_and_values[..], texts[text].clone(), 2 * width, 0),
                values: rows(&keys_and_values[..], texts[text].clone(), 2 * width, width),
                position_queries: rows(&layer.position_queries[..], positions.clone(), width, 0),
                position_keys: rows(&layer.position_keys[..], positions, width, 0),
                buckets: &self.buckets,
            };
            head.attend()
        };
        let mut context = vec![0.0; asking.len()];
        for (job, attended) in
            (0..texts.len() * heads).into_par_iter().map(attend).collect::<Vec<_>>().into_iter().enumerate()
        {
            for (token, row) in asked(job / heads).zip(attended.chunks(head_width)) {
                context[token * width + job % heads * head_width..][..head_width].copy_from_slice(row);
            }
        }
        let mut mixed = layer.mix.apply(&context);
        layer.mix_norm.apply(&mut mixed, Some(&asking));
        let mut wide = layer.widen.apply(&mixed);
        gelu(&mut wide);
        let mut output = layer.narrow.apply(&wide);
        layer.narrow_norm.apply(&mut output, Some(&mixed));
        output
    }
}

impl Layer {
    fn load(weights: &Weights, index: usize, positions: &[f32]) -> anyhow::Result<Self> {
        let name = |part: &str| format!("deberta.encoder.layer.{index}.{part}");
        let query = weights.linear(&[&name("attention.self.query_proj")])?;
        let key_and_value = weights.linear(&[&name("attention.self.key_proj"), &name("attention.self.value_proj")])?;
        Ok(Self {
            position_queries: query.apply(positions),
            position_keys: key_and_value.apply(positions).chunks(query.outputs).step_by(2).flatten().copied().collect(),
            query,
            key_and_value,
            mix: weights.linear(&[&name("attention.output.dense")])?,
            mix_norm: weights.norm(&name("attention.output.LayerNorm"))?,
            widen: weights.linear(&[&name("intermediate.dense")])?,
            narrow: weights.linear(&[&name("output.dense")])?,
            narrow_norm: weights.norm(&name("output.LayerNorm"))?,
        })
    }
}

/// Near distances have a position each; far ones share theirs, on a log scale.
fn buckets(config: &Config) -> Vec<usize> {
    let (longest, span) = (config.max_position_embeddings as i64, config.position_buckets as i64);
    let exact = (span / 2) as f32;
    let bucket = |distance: i64| {
        let far = distance.abs() as f32;
        let shared = ((far / exact).ln() / ((longest - 1) as f32 / exact).ln() * (exact - 1.0)).ceil() + exact;
        (if far <= exact { distance } else { shared as i64 * distance.signum() } + span).clamp(0, 2 * span - 1) as usize
    };
    (1 - longest..longest).map(bucket).collect()
}

/// With the error function of Abramowitz and Stegun, 7.1.26.
fn gelu(values: &mut [f32]) {
    values.par_chunks_mut(16_384).for_each(|values| {
        vectorised(
            #[inline(always)]
            || {
                for value in values {
                    let x = value.abs() * std::f32::consts::FRAC_1_SQRT_2;
                    let t = (1.0 + 0.327_591_1 * x).recip();
                    let tail = t
                        * (0.254_829_6 + t * (-0.284_496_74 + t * (1.421_413_7 + t * (-1.453_152 + t * 1.061_405_4))))
                        * exp(-x * x);
                    *value *= 0.5 + 0.5 * (1.0 - tail).copysign(*value);
                }
            },
        );
    });
}

struct Norm {
    weight: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    fn apply(&self, matrix: &mut [f32], residual: Option<&[f32]>) {
        let width = self.weight.len();
        matrix.par_chunks_mut(width).enumerate().with_min_len(32).for_each(|(index, row)| {
            vectorised(
                #[inline(always)]
                || {
                    if let Some(residual) = residual {
                        row.iter_mut().zip(&residual[index * width..]).for_each(|(value, residual)| *value += residual);
                    }
                    let mean = sum(row, |value| value) / width as f32;
                    let scale = (sum(row, |value| (value - mean) * (value - mean)) / width as f32 + self.epsilon)
                        .sqrt()
                        .recip();
                    row.iter_mut()
                        .zip(&self.weight)
                        .zip(&self.bias)
                        .for_each(|((value, weight), bias)| *value = (*value - mean) * scale * weight + bias);
                },
            );
        });
    }
}

/// A safetensors file, read a piece at a time.
struct Weights {
    file: File,
    metadata: Metadata,
    start: usize,
    epsilon: f32,
}

impl Weights {
    fn open(path: &Path, epsilon: f32) -> anyhow::Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        // SAFETY: only the header is read through the map, and the cache replaces files by renaming.
        let (header, metadata) = SafeTensors::read_metadata(&unsafe { memmap2::Mmap::map(&file) }?)?;
        Ok(Self { file, metadata, start: 8 + header, epsilon })
    }

    fn read(&self, name: &str, part: Option<Range<usize>>) -> anyhow::Result<Vec<f32>> {
        let tensor = self.metadata.info(name).with_context(|| format!("the weights lack {name}"))?;
        let (size, count) = (tensor.dtype.bitsize() / 8, tensor.shape.iter().product());
        let part = part.unwrap_or(0..count);
        ensure!(part.end <= count, "the tokenizer has a token that {name} lacks");
        let mut bytes = vec![0; part.len() * size];
        self.file.read_exact_at(&mut bytes, (self.start + tensor.data_offsets.0 + part.start * size) as u64)?;
        Ok(match tensor.dtype {
            Dtype::F32 => bytes.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect(),
            Dtype::F16 => bytes.as_chunks().0.iter().map(|bytes| half::f16::from_le_bytes(*bytes).to_f32()).collect(),
            Dtype::BF16 => bytes.as_chunks().0.iter().map(|bytes| half::bf16::from_le_bytes(*bytes).to_f32()).collect(),
            other => anyhow::bail!("{name} is {other}, not floating point"),
        })
    }

    fn tensor(&self, name: &str) -> anyhow::Result<Vec<f32>> {
        self.read(name, None)
    }

    /// Several layers with one input become one.
    fn linear(&self, names: &[&str]) -> anyhow::Result<Linear> {
        let joined = |part: &str| {
            names
                .iter()
                .map(|name| self.tensor(&format!("{name}.{part}")))
                .collect::<anyhow::Result<Vec<_>>>()
                .map(|parts| parts.concat())
        };
        Linear::new(&joined("weight")?, joined("bias")?)
    }

    fn norm(&self, name: &str) -> anyhow::Result<Norm> {
        Ok(Norm {
            weight: self.tensor(&format!("{name}.weight"))?,
            bias: self.tensor(&format!("{name}.bias"))?,
            epsilon: self.epsilon,
        })
    }
}
