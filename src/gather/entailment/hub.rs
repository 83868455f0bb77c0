//! Finds the model's files in a folder, or downloads them into the Hugging Face cache.

use super::{Failure, Settings};
use crate::gather::{blocking, lock};
use indicatif::{ProgressBar, ProgressStyle};
use sha2::{Digest, Sha256};
use std::env::var;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::io::AsyncWriteExt;

const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
/// The combiner's weights were fitted to this revision of the default model.
const PINNED: (&str, &str) = ("cross-encoder/nli-deberta-v3-small", "fa2804872c3b4bd748f38c0185cc85775361e735");

pub async fn folder(settings: &Settings) -> Result<PathBuf, Failure> {
    let model = &settings.model;
    let unavailable = |cause: String| {
        Failure::Outage(format!(
            "the entailment model {model} cannot be had: {cause}. Set entailment.model to a folder with {}",
            FILES.join(", ")
        ))
    };
    if Path::new(model).is_dir() {
        return Ok(model.into());
    }
    if !crate::pattern::re!(r"^[A-Za-z0-9][A-Za-z0-9._-]*/[A-Za-z0-9][A-Za-z0-9._-]*$").is_match(model) {
        return Err(unavailable("it is neither a folder nor a name on the hub".into()));
    }
    let revision = settings.revision.as_deref().unwrap_or(if model == PINNED.0 { PINNED.1 } else { "main" });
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
    let is_pinned_weights = url.contains(PINNED.1) && name == "model.safetensors";
    let expected = "ebc79588dd73ccfb6a3f6078519cfbf512c5305384c5ea1845bc71cd32216e86";
    anyhow::ensure!(
        !is_pinned_weights || hex::encode(digest.finalize()) == expected,
        "{name} does not have its pinned SHA-256"
    );
    file.sync_all().await?;
    Ok(tokio::fs::rename(partial, to).await?)
}
