//! Long-running tools, for the scenarios of the tasks extension.

use std::time::Duration;

use toolrack::TaskUse;
use toolrack::prelude::*;

/// Takes whatever a scenario sends.
#[derive(Deserialize, JsonSchema, Validate)]
#[garde(allow_unvalidated)]
struct Input {
    name: Option<String>,
    seconds: Option<f32>,
    label: Option<String>,
    filename: Option<String>,
}

#[derive(Deserialize, JsonSchema, Validate)]
#[garde(allow_unvalidated)]
struct Form {
    name: Option<String>,
    confirm: Option<bool>,
}

/// A tool that asks for a form under each of `$keys`, and then runs `$body`.
macro_rules! fixture {
    ($tool:ident, $is_long:literal, $tasks:ident, $keys:expr, |$input:pat_param| $body:expr) => {
        struct $tool;
        register!($tool);

        impl Tool for $tool {
            type Input = Input;
            type Output = String;

            const LONG_RUNNING: bool = $is_long;
            const TASKS: TaskUse = TaskUse::$tasks;

            async fn ask(input: &mut Input, questions: &Questions) -> Result<()> {
                for form in
                    $keys.map(|key: &str| questions.elicit::<Form>(key, "Please fill this in."))
                {
                    let form = form?.accepted()?;
                    if form.confirm == Some(false) {
                        return Err("The user said no.".into());
                    }
                    input.name = form.name.or(input.name.take());
                }
                Ok(())
            }

            async fn call($input: Input, _: &Context) -> Result<String> {
                $body
            }
        }
    };
}

fn hello(input: Input) -> Result<String> {
    Ok(format!("Hello, {}!", input.name.unwrap_or_default()))
}

async fn compute(input: Input) -> Result<String> {
    tokio::time::sleep(Duration::try_from_secs_f32(input.seconds.unwrap_or(0.0))?).await;
    Ok(format!("Computed {}.", input.label.unwrap_or_default()))
}

fixture!(Greet, false, Offered, [], |input| hello(input));
fixture!(SlowCompute, true, Offered, [], |input| compute(input).await);
fixture!(FailingJob, true, Required, [], |_| Err(
    "This job always fails.".into()
));
fixture!(ProtocolErrorJob, true, Offered, [], |_| Err(
    Error::unexpected("it breaks on purpose")
));
fixture!(ConfirmDelete, true, AsksInside, ["sure"], |input| Ok(
    format!("Deleted {:?}.", input.filename)
));
fixture!(MultiInput, true, AsksInside, ["name", "sure"], |input| {
    hello(input)
});
fixture!(TestToolWithTask, true, Required, ["user_name"], |input| {
    hello(input)
});
