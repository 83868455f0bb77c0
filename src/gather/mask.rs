//! Hides secrets in gathered text. A mask is as long as what it hides, so offsets into files still hold.

use crate::pattern::re;

/// Shorter secrets, such as RabbitMQ's "guest", are ordinary words too.
const MIN_SECRET_BYTES: usize = 8;

pub struct Mask {
    own_secrets: Vec<String>,
}

impl Mask {
    pub fn new(secrets: &[String]) -> Self {
        Self { own_secrets: secrets.iter().filter(|secret| secret.len() >= MIN_SECRET_BYTES).cloned().collect() }
    }

    /// Bytes that are not UTF-8 become `?`.
    pub fn bytes(&self, bytes: &[u8]) -> String {
        self.text(
            bytes.utf8_chunks().map(|chunk| chunk.valid().to_owned() + &"?".repeat(chunk.invalid().len())).collect(),
        )
    }

    pub fn text(&self, mut text: String) -> String {
        for secret in &self.own_secrets {
            text = text.replace(secret, &"*".repeat(secret.len()));
        }
        let tokens = re!(concat!(
            r"(?-u:\b)(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|sk-|[sr]k_live_|hf_|npm_|pypi-|AIza)([A-Za-z0-9_-]{20,})",
            r"|(?-u:\b)(?:AKIA|ASIA)([A-Z0-9]{16})",
            r"|(?-u:\b)eyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]{8,}\.([A-Za-z0-9_-]{16,})",
            r"|PRIVATE KEY-----([A-Za-z0-9+/=\r\n\\ ]{40,})",
            r"|[a-z]://[A-Za-z0-9._%-]+:([A-Za-z0-9._~%!+=-]{6,})@",
        ));
        let hide = |found: &regex::Captures| {
            let (whole, secret) =
                (found.get_match(), found.iter().skip(1).flatten().next().unwrap_or(found.get_match()));
            // A run of plain words, such as `hf_download_and_convert_model`, is an identifier.
            let is_random =
                secret.as_str().contains(|letter: char| !letter.is_ascii_lowercase() && !"_-".contains(letter));
            let hides = is_random || whole.as_str().ends_with('@');
            let hidden = |(at, letter): (usize, char)| {
                if hides && secret.range().contains(&(whole.start() + at)) && !"\r\n\\".contains(letter) {
                    '*'
                } else {
                    letter
                }
            };
            whole.as_str().char_indices().map(hidden).collect::<String>()
        };
        tokens.replace_all(&text, hide).into_owned()
    }
}
