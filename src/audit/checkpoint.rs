//! Keys, and checkpoints as C2SP signed notes.

use anyhow::{Context, anyhow, ensure};
use signed_note::{Note, Signer, StandardSigner, StandardVerifier, VerifierList};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use tlog_tiles::{Checkpoint, Hash};

pub struct Key {
    signer: StandardSigner,
    pub public: String,
}

impl Key {
    /// Writes `path` for its owner alone, and `path.pub`. It never replaces a key.
    pub fn generate(path: &Path, name: &str) -> anyhow::Result<String> {
        ensure!(signed_note::is_key_name_valid(name), "--name: expected a name with no space and no plus sign");
        let public_file = path.with_added_extension("pub");
        ensure!(!public_file.exists(), "{} exists; choose another name", public_file.display());
        let (private, public) = signed_note::generate_key(&mut rand_core::OsRng, name);
        let file = std::fs::OpenOptions::new().write(true).create_new(true).mode(0o600).open(path);
        // The public half is in the key file too, so that the sealer needs one secret only.
        writeln!(file.with_context(|| format!("cannot create {}", path.display()))?, "{private}\n{public}")?;
        std::fs::write(public_file, format!("{public}\n"))?;
        Ok(public)
    }

    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let text = read_text(path)?;
        let wrong = || anyhow!("{} is not a key from `umpired audit keygen`", path.display());
        let [private, public] = text.split_whitespace().collect::<Vec<_>>()[..] else { return Err(wrong()) };
        Ok(Self { signer: StandardSigner::new(private).map_err(|_| wrong())?, public: public.into() })
    }

    pub(super) fn sign(&self, size: u64, root: Hash) -> anyhow::Result<String> {
        let checkpoint = Checkpoint::new(self.signer.name(), size, root, "").map_err(|error| anyhow!("{error}"))?;
        let mut note = Note::new(&checkpoint.to_bytes(), &[])?;
        note.add_sigs(&[&self.signer])?;
        Ok(String::from_utf8(note.to_bytes())?)
    }
}

/// A key or a checkpoint, as it was before any editor or mail program saved it.
pub fn read_text(path: &Path) -> anyhow::Result<String> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').trim().lines().flat_map(|line| [line.trim_end(), "\n"]).collect())
}

/// The outer error is a wrong key file; the inner says why the note is not to be trusted.
pub fn open(note: &str, public_key: &str) -> anyhow::Result<Result<Checkpoint, String>> {
    let verifier = StandardVerifier::new(public_key.trim())
        .map_err(|_| anyhow!("that is not a public key; give the .pub file from `umpired audit keygen`"))?;
    let verified = || {
        let note = Note::from_bytes(note.as_bytes()).ok()?;
        note.verify(&VerifierList::new(vec![Box::new(verifier)])).ok()?;
        Checkpoint::from_bytes(note.text()).ok()
    };
    Ok(verified().ok_or_else(|| "the checkpoint was edited, or was not signed with this key".into()))
}

/// All or nothing, and on the disk before it returns.
pub(super) fn write(path: &Path, note: &str) -> anyhow::Result<()> {
    let written = || {
        let path = std::path::absolute(path)?;
        let folder = path.parent().unwrap_or(&path);
        let mut file = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o644)).tempfile_in(folder)?;
        file.write_all(note.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        std::fs::File::open(folder)?.sync_all()
    };
    written().with_context(|| format!("cannot write {}", path.display()))
}
