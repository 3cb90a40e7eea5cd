//! `toolrack new NAME --lang LANGUAGE`.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use clap::ValueEnum;

use crate::cli::{Result, terminal};

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Language {
    Python,
    Sh,
    Node,
}

pub(super) fn write(name: &str, language: Language, folder: &Path) -> Result<()> {
    let (extension, text) = match language {
        Language::Python => ("py", include_str!("script.py")),
        Language::Sh => ("sh", include_str!("script.sh")),
        Language::Node => ("mjs", include_str!("script.mjs")),
    };
    let mut files = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    if let Some(twin) = files.find(|path| path.file_stem() == Some(name.as_ref())) {
        return Err(format!("{} already exists; choose another name", twin.display()).into());
    }
    let file = folder.join(format!("{name}.{extension}"));
    (fs::create_dir_all(folder).and_then(|()| File::create_new(&file)?.write_all(text.as_bytes())))
        .map_err(|error| format!("cannot write {}: {error}", file.display()))?;
    let (file, folder) = (file.display(), folder.display());
    terminal::print(&format!(
        "Wrote {file}\n  call it   toolrack call {name} text=hello --scripts {folder}\n  serve it  toolrack --scripts {folder}"
    ))
}
