//! A folder of scripts, each a tool that is named after its file.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::run::{Invocation, Runner};
use super::tool::{Definition, text_of, unpassable};
use super::{header, interpreter};
use crate::child::program::folders_of;
use crate::sources::config_file::ConfigFile;
use crate::sources::{Group, Loader, Offer, Problem, Source};
use crate::{Error, StartError};

/// Only this much of a file is read, since data may lie beside the scripts.
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

pub(crate) struct Scripts {
    pub(super) folder: Option<PathBuf>,
    pub(super) runner: Arc<Runner>,
}

/// `[scripts]` with `dir = "DIR"`, or for several folders `[scripts.NAME]` with the same.
#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = r#"expected the folder, as in dir = "scripts""#
)]
pub enum Folder {
    Plain(PathBuf),
    Table { dir: PathBuf },
}

impl Folder {
    fn path(&self) -> &Path {
        let (Self::Plain(dir) | Self::Table { dir }) = self;
        dir
    }
}

struct Script {
    path: PathBuf,
    text: String,
    has_bom: bool,
    header: ConfigFile,
}

impl Source for Scripts {
    const TABLE: &'static str = "scripts";
    type Config = Folder;

    async fn load(
        &mut self,
        _: &str,
        config: &Folder,
        loader: &mut Loader,
    ) -> Result<Group, Problem> {
        let folder = loader.folder().join(config.path());
        let unreadable = |error: io::Error| {
            Problem::at(
                "dir",
                format!("cannot read the folder {}: {error}", folder.display()),
            )
        };
        loader.depend_on(&folder);
        loader.protect([path::absolute(&folder).map_err(unreadable)?]);
        let (mut group, mut names) = (
            Group {
                title: "scripts".into(),
                ..Group::default()
            },
            HashSet::new(),
        );
        for path in files_in(&folder).map_err(unreadable)? {
            loader.depend_on(&path);
            let name = path
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned();
            let Some(script) = Script::read(path).filter(|_| loader.is_chosen(&name)) else {
                continue;
            };
            let offer = script.and_then(|script| {
                let at_file = |why| StartError::new(format!("{}: {why}", script.path.display()));
                loader.check_name(&name).map_err(at_file)?;
                if !names.insert(name.clone()) {
                    return Err(at_file(format!(
                        "another script is named `{name}`; rename one"
                    )));
                }
                let definition = script.header.whole()?;
                script
                    .offer(&name, &definition, &self.runner, loader)
                    .map_err(|problem| script.header.locate(problem))
            });
            match offer {
                Ok(offer) => group.written.push(offer),
                Err(fault) => group.faults.push(fault.to_string()),
            }
        }
        group.summary = format!(
            "Scripts in {}: {} served",
            folder.display(),
            group.written.len()
        );
        if group.written.is_empty() && group.faults.is_empty() {
            group.warnings.push(format!(
                "No file in {} has a header that starts with `# --- toolrack`.",
                folder.display()
            ));
        }
        Ok(group)
    }

    fn variables(config: &Folder, home: &Path) -> Vec<String> {
        let scripts = files_in(&home.join(config.path()))
            .into_iter()
            .flatten()
            .filter_map(|path| Script::read(path)?.ok());
        scripts
            .filter_map(|script| script.header.whole::<Definition>().ok())
            .flat_map(|it| it.env)
            .collect()
    }

    fn table_from_settings(&self) -> Option<(&'static str, Folder)> {
        Some(("scripts", Folder::Plain(self.folder.clone()?)))
    }

    fn flag_for(_: &str) -> String {
        "--scripts".into()
    }
}

/// Sorted, and without what editors leave behind.
fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let is_left_over = |name: &str| {
        name.starts_with(['.', '#'])
            || ["~", ".bak", ".orig", ".swp", ".tmp"]
                .iter()
                .any(|end| name.ends_with(end))
    };
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.path().is_file() && !is_left_over(&entry.file_name().to_string_lossy()) {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}

impl Script {
    /// `None` if the file has no header.
    fn read(path: PathBuf) -> Option<Result<Self, StartError>> {
        let mut bytes = Vec::new();
        if let Err(error) =
            File::open(&path).and_then(|file| file.take(MAX_SCRIPT_BYTES).read_to_end(&mut bytes))
        {
            return Some(Err(StartError::new(format!(
                "{}: cannot read it: {error}",
                path.display()
            ))));
        }
        let (text, has_bom) = (
            encoding_rs::UTF_8.decode(&bytes).0.into_owned(),
            encoding_rs::Encoding::for_bom(&bytes).is_some(),
        );
        // A manual that shows a header is not a script.
        if path.extension().is_some_and(|it| {
            ["md", "txt", "rst"]
                .iter()
                .any(|known| it.eq_ignore_ascii_case(known))
        }) {
            return None;
        }
        Some(header::read(&path, &text)?.map(|header| Self {
            path,
            text,
            has_bom,
            header,
        }))
    }

    fn offer(
        &self,
        name: &str,
        definition: &Definition,
        runner: &Arc<Runner>,
        loader: &Loader,
    ) -> Result<Offer, Problem> {
        if definition.run.is_some() {
            return Err(Problem::at(
                "run",
                "only a command has this key; a script names its interpreter in a #! line",
            ));
        }
        let (interpreter, own) = interpreter::choose(&self.path, &self.text).ok_or_else(|| {
            Problem::at(
                "#!",
                "start the file with a #! line that names its interpreter",
            )
        })?;
        let program = definition.program(interpreter, "#!", loader.folder())?;
        let path = path::absolute(&self.path).map_err(|error| Problem::at("#!", error))?;
        loader.protect(
            program
                .code(own.iter().copied())
                .into_iter()
                .chain(folders_of(&path)),
        );
        let arguments = interpreter::arguments(&program, &own, &path, &self.text, self.has_bom);

        let mut variables = Vec::<(String, String, bool)>::new();
        for input in definition.inputs.keys() {
            let variable = format!(
                "ARG_{}",
                input
                    .to_ascii_uppercase()
                    .replace(|c: char| !c.is_ascii_alphanumeric(), "_")
            );
            if variables.iter().any(|(_, other, _)| *other == variable) {
                return Err(Problem::at(
                    input,
                    format!("another input is {variable} too; rename one"),
                )
                .under(&["inputs"]));
            }
            let is_used = self.text.contains(&variable);
            variables.push((input.clone(), variable, is_used));
        }
        definition.offer(name, runner, move |given| {
            let mut command = program.command();
            command.args(&arguments);
            for (input, variable, is_used) in &variables {
                let Some(value) = given
                    .get(input)
                    .filter(|it| !matches!(it, Value::Null | Value::Array(_) | Value::Object(_)))
                else {
                    continue;
                };
                let text = text_of(value);
                match unpassable(&text) {
                    None => _ = command.env(variable, text),
                    Some(fault) if *is_used => return Err(Error::invalid(input, fault)),
                    // The script reads it from stdin, which takes anything.
                    Some(_) => {}
                }
            }
            Ok(Invocation {
                command,
                input: Some(serde_json::to_string(given)? + "\n"),
            })
        })
    }
}
