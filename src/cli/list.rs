//! `toolrack list`.

use clap::Args;
use serde_json::Value;

use super::options::{BRIEF, Options, start};
use super::terminal::{self, one_line};
use crate::Builder;
use crate::catalog;
use crate::cli::Result;
use crate::handler::Caller;

const ARGUMENTS_WIDTH: usize = 36;
const DESCRIPTION_WIDTH: usize = 60;

#[derive(Args)]
pub(super) struct List {
    /// Print the menu as `GET /mcp` gives it, schemas included
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: Options<false>,
}

impl List {
    pub(super) async fn run(&self, builder: Builder) -> Result<()> {
        let settings = self.options.settings(&builder)?;
        let server = start(builder, &settings, BRIEF).await?;
        let snapshot = server.catalog().snapshot();
        let menu = snapshot.menu(catalog::List::Tools, &Caller::default());
        let menu = str::from_utf8(&menu.json)?;
        terminal::print(&match self.json {
            true => terminal::indented(menu),
            false => table(&serde_json::from_str(menu)?),
        })
    }
}

fn table(menu: &Value) -> String {
    let heading = ["NAME", "EFFECT", "ARGUMENTS", "DESCRIPTION"].map(String::from);
    let tools = menu["tools"].as_array().into_iter().flatten();
    let rows: Vec<_> = std::iter::once(heading).chain(tools.map(row)).collect();
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let [names, effects, arguments] = [0, 1, 2].map(width);
    let lines = rows.iter().map(|[name, effect, takes, description]| {
        format!("{name:names$}  {effect:effects$}  {takes:arguments$}  {description}")
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn row(tool: &Value) -> [String; 4] {
    let text = |key: &str| tool[key].as_str().unwrap_or_default();
    let effect = match &tool["annotations"] {
        hints if hints["readOnlyHint"] == true => "read-only",
        hints if hints["destructiveHint"] == false => "writes",
        _ => "destructive",
    };
    [
        text("name").to_owned(),
        effect.to_owned(),
        one_line(&arguments(&tool["inputSchema"]), ARGUMENTS_WIDTH),
        one_line(text("description"), DESCRIPTION_WIDTH),
    ]
}

/// The required arguments, then the others in brackets.
fn arguments(schema: &Value) -> String {
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let names = schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.keys());
    let (mut shown, optional): (Vec<_>, Vec<_>) = names
        .cloned()
        .partition(|name| required.iter().any(|it| it == name));
    shown.extend(optional.iter().map(|name| format!("[{name}]")));
    shown.join(" ")
}
