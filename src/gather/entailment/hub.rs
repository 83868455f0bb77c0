//! Finds the model's files in a folder, or downloads them into the Hugging Face cache.

use super::{Checkpoint, Failure};
use crate::gather::{blocking, lock};
use indicatif::{ProgressBar, ProgressStyle};
use sha2::{Digest, Sha256};
use std::env::var;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::io::AsyncWriteExt;

const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
/// The default models, with the revisions that the combiner was fitted to and the SHA-256 of their weights.
const PINNED: [[&str; 3]; 2] = [
    [
        "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
        "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
        "06d6fd89edd4f97816831626daafbdb0b029cf63bae8edc0bccab1d64e2e7707",
    ],
    [
        "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7",
        "b5113eb38ab63efdd7f280f8c144ea8b13f978ce",
        "7c8e29f1115986d032e92b0fbaa0bdef1062a46f658b08705f237c05014a8541",
    ],
];

pub async fn folder(checkpoint: &Checkpoint) -> Result<PathBuf, Failure> {
    let Checkpoint { name: model, key, .. } = checkpoint;
    let unavailable = |cause: String| {
        Failure::Outage(format!(
            "the entailment model {model} cannot be had: {cause}. Set {key} to a folder with {}",
            FILES.join(", ")
        ))
    };
    if Path::new(model).is_dir() {
        return Ok(model.into());
    }
    if !crate::pattern::re!(r"^[A-Za-z0-9][A-Za-z0-9._-]*/[A-Za-z0-9][A-Za-z0-9._-]*$").is_match(model) {
        return Err(unavailable("it is neither a folder nor a name on the hub".into()));
    }
    let pinned = PINNED.iter().find(|[name, ..]| name == model).map(|[_, revision, _]| *revision);
    let revision = checkpoint.revision.as_deref().or(pinned).unwrap_or("main");
    let folder = cache()
        .join(format!("models--{}", model.replace('/', "--")))
        .join("snapshots")
        .join(revision.replace('/', "--"));
    let missing = || FILES.into_iter().filter(|name| !folder.join(name).exists());
    if missing().next().is_none() {
        return Ok(folder);
    }
    if var("HF_HUB_OFFLINE").is_ok_and(|offline| matches!(&*offline.to_lowercase(), "1" | "true" | "yes" | "on")) {
        return Err(unavailable("it is not in the cache, and HF_HUB_OFFLINE is set".into()));
    }
    let lock_file = folder.join(".lock");
    let _turn = blocking(move || Ok(lock(&lock_file)?)).await?;
    let endpoint = var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
    for name in missing() {
        let url = format!("{}/{model}/resolve/{revision}/{name}", endpoint.trim_end_matches('/'));
        download(&url, &folder.join(name)).await.map_err(|error| unavailable(format!("{error:#}")))?;
    }
    Ok(folder)
}

fn cache() -> PathBuf {
    let users = || {
        directories::BaseDirs::new().map_or("/var/cache".into(), |dirs| dirs.cache_dir().to_owned()).join("huggingface")
    };
    var("HF_HUB_CACHE")
        .map_or_else(|_| var("HF_HOME").map_or_else(|_| users(), PathBuf::from).join("hub"), PathBuf::from)
}

async fn download(url: &str, to: &Path) -> anyhow::Result<()> {
    let patience =
        Duration::from_secs(var("HF_HUB_DOWNLOAD_TIMEOUT").ok().and_then(|seconds| seconds.parse().ok()).unwrap_or(60));
    let mut request =
        reqwest::Client::builder().connect_timeout(Duration::from_secs(20)).read_timeout(patience).build()?.get(url);
    if let Ok(token) = var("HF_TOKEN") {
        request = request.bearer_auth(token);
    }
    let mut response = request.send().await?.error_for_status()?;
    let name = to.file_name().unwrap_or_default().to_string_lossy();
    tracing::info!(file = %name, megabytes = response.content_length().unwrap_or(0) >> 20, "downloading the entailment model");
    let style = ProgressStyle::with_template("{bar:30} {bytes}/{total_bytes}, {eta} left")?;
    let progress = ProgressBar::new(response.content_length().unwrap_or(0)).with_style(style);
    let (partial, mut digest) = (to.with_extension("partial"), Sha256::new());
    let mut file = tokio::fs::File::create(&partial).await?;
    while let Some(chunk) = response.chunk().await? {
        file.write_all(&chunk).await?;
        digest.update(&chunk);
        progress.inc(chunk.len() as u64);
    }
    progress.finish_and_clear();
    let pinned = PINNED.iter().find(|[_, revision, _]| url.contains(revision) && name == "model.safetensors");
    anyhow::ensure!(
        pinned.is_none_or(|[.., expected]| hex::encode(digest.finalize()) == *expected),
        "{name} does not have its pinned SHA-256"
    );
    file.sync_all().await?;
    Ok(tokio::fs::rename(partial, to).await?)
}
