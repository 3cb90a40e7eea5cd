//! The macro that finds tool files. It is a package of its own only because Rust requires that.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs, io};

use proc_macro::TokenStream;

const DEFAULT_FOLDER: &str = "src/tools";
/// These are not module names even as raw identifiers.
const RESERVED: [&str; 6] = ["_", "crate", "mod", "self", "Self", "super"];

/// Compiles in every `.rs` file in `src/tools/` and its subfolders. Write it in `src/main.rs`.
///
/// A program elsewhere names the folder beside its own main file: `tools!("examples/shop/tools")`.
#[proc_macro]
pub fn tools(input: TokenStream) -> TokenStream {
    let input = input.to_string();
    let folder = match input.trim_matches('"') {
        "" => DEFAULT_FOLDER,
        named => named,
    };
    let code = folder_module(folder).unwrap_or_else(|error| {
        let message = format!("cannot read the tool files in {folder}: {error}");
        format!("compile_error!({message:?});")
    });
    code.parse().expect("the generated code is well formed")
}

/// `folder` is relative to the package, as are all paths here.
fn folder_module(folder: &str) -> io::Result<String> {
    let mut items = String::new();
    for (name, is_folder) in list(folder)? {
        let path = format!("{folder}/{name}");
        if !is_folder {
            items += &(declare(stem(&name), &name, true) + ";" + &notices(&path)?);
        } else if let Some(owner) = owner_of(&path) {
            if owner.ends_with("/mod.rs") {
                items +=
                    &(declare(&name, &format!("{name}/mod.rs"), true) + ";" + &notices(&owner)?);
            }
            items += &undeclared_tools(folder, &name, &read(&owner)?)?;
        } else {
            items += &folder_module(&path)?;
        }
    }
    let name = folder.rsplit('/').next().unwrap_or(folder);
    Ok(format!("{} {{ {items} }}", declare(name, name, false)))
}

/// The file whose own modules a folder holds, if it has one.
fn owner_of(folder: &str) -> Option<String> {
    let owners = [format!("{folder}.rs"), format!("{folder}/mod.rs")];
    owners.into_iter().find(|file| in_package(file).is_file())
}

/// A folder with an owner is for helpers, but a tool that is dropped into it is served too.
fn undeclared_tools(parent: &str, folder: &str, owner: &str) -> io::Result<String> {
    let mut items = String::new();
    // The owner lists its modules with a macro of its own.
    if owner.contains("dir!") {
        return Ok(items);
    }
    for (name, is_folder) in list(&format!("{parent}/{folder}"))? {
        let (path, module) = (format!("{folder}/{name}"), stem(&name));
        if name == "mod.rs"
            || [";", " "]
                .iter()
                .any(|end| owner.contains(&format!("mod {module}{end}")))
        {
            continue;
        }
        if is_folder {
            items += &undeclared_tools(parent, &path, "")?;
        } else if code_lines(&read(&format!("{parent}/{path}"))?)
            .any(|line| line.contains("register!"))
        {
            items += &(declare(stem(&path), &path, true) + ";");
        }
    }
    Ok(items)
}

/// The start of a module's declaration. Any file name works, through `#[path]`.
fn declare(name: &str, path: &str, is_file: bool) -> String {
    let mut module = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if RESERVED.contains(&module.as_str()) || module.starts_with(|c: char| c.is_ascii_digit()) {
        module.insert(0, '_');
    }
    let is_plain = module == name && (!is_file || path.ends_with(".rs"));
    let place = if is_plain {
        String::new()
    } else {
        format!("#[path = {path:?}]")
    };
    let case = if module.contains(char::is_uppercase) || module.contains("__") {
        "#[allow(non_snake_case)]"
    } else {
        ""
    };
    format!("{place} {case} mod r#{module}")
}

/// Has the server warn of each handler that its file neither registers nor hands to other code.
fn notices(file: &str) -> io::Result<String> {
    let (text, mut notices) = (read(file)?, String::new());
    for (name, word) in [
        ("Tool", ""),
        ("Prompt", "prompt "),
        ("Resource", "resource "),
    ] {
        let start = format!("impl {name} for ");
        for handler in text.lines().filter_map(|line| line.strip_prefix(&start)) {
            let handler = handler.trim_end_matches([' ', '{']);
            let is_used = code_lines(&text).any(|line| {
                let mut words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
                (line.contains("register!") || line.contains("Entry::") || line.starts_with("pub"))
                    && words.any(|it| it == handler)
            });
            if !is_used {
                let notice = format!(
                    "`{handler}` in {file} is not served; add `register!({word}{handler});` to that file"
                );
                let _ = write!(
                    notices,
                    "::toolrack::__private::inventory::submit!(::toolrack::__private::Notice({notice:?}));"
                );
            }
        }
    }
    Ok(notices)
}

fn code_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines()
        .map(str::trim_start)
        .filter(|line| !line.starts_with("//"))
}

/// The Rust files and the folders, sorted, and without the hidden files that editors leave.
fn list(folder: &str) -> io::Result<Vec<(String, bool)>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(in_package(folder))? {
        let entry = entry?;
        let (name, is_folder) = (
            entry.file_name().to_string_lossy().into_owned(),
            entry.path().is_dir(),
        );
        if !name.starts_with('.') && (is_folder || stem(&name) != name) {
            found.push((name, is_folder));
        }
    }
    found.sort();
    Ok(found)
}

fn stem(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((stem, extension)) if extension.eq_ignore_ascii_case("rs") => stem,
        _ => name,
    }
}

fn read(file: &str) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(in_package(file))?).into_owned())
}

fn in_package(path: &str) -> std::path::PathBuf {
    Path::new(&env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join(path)
}
