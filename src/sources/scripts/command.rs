//! `[command.NAME]`: a program and its arguments, with no shell between.

use std::path::Path;
use std::sync::Arc;

use super::run::{Invocation, Runner};
use super::template::{Template, Written};
use super::tool::Definition;
use crate::sources::{Group, Loader, Problem, Source};

pub(crate) struct Commands {
    pub(super) runner: Arc<Runner>,
}

impl Source for Commands {
    const TABLE: &'static str = "command";
    type Config = Definition;

    async fn load(
        &mut self,
        name: &str,
        definition: &Definition,
        loader: &mut Loader,
    ) -> Result<Group, Problem> {
        let Some([Written::One(program), arguments @ ..]) = definition.run.as_deref() else {
            return Err(Problem::at(
                "run",
                r#"give the program and its arguments, such as ["git", "log", "{path}"]"#,
            ));
        };
        if program.contains('{') {
            return Err(Problem::at("run", "the program cannot come from an input"));
        }
        let template = Template::new(arguments, &definition.inputs)?;
        let program = definition.program(program, "run", loader.folder())?;
        template.refuse_code(&program)?;
        loader.protect(program.code(template.literals()));
        let required: Vec<_> = (definition.inputs.iter())
            .filter(|(_, input)| !input.kind().2)
            .map(|(name, _)| name.clone())
            .collect();
        let offer = definition.offer(name, &self.runner, move |arguments| {
            // Many programs take no file to mean every file.
            if let Some(name) = required.iter().find(|it| {
                arguments
                    .get(*it)
                    .and_then(|it| it.as_array())
                    .is_some_and(Vec::is_empty)
            }) {
                return Err(crate::Error::invalid(name, "must have at least one item"));
            }
            let mut command = program.command();
            command.args(template.fill(arguments)?);
            Ok(Invocation {
                command,
                input: None,
            })
        })?;
        Ok(Group {
            written: vec![offer],
            ..Group::default()
        })
    }

    fn variables(definition: &Definition, _: &Path) -> Vec<String> {
        definition.env.clone()
    }
}
