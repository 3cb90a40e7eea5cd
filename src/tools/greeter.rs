use toolrack::prelude::*;

/// Generates a friendly greeting for a given name.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    /// Who to greet.
    #[garde(length(chars, min = 1))]
    name: String,
}

#[derive(Serialize, JsonSchema)]
struct Output {
    message: String,
}

struct Greeter;
register!(Greeter);

impl Tool for Greeter {
    type Input = Input;
    type Output = Output;

    const ANNOTATIONS: Annotations = Annotations::READ_ONLY;

    async fn call(input: Input, _: &Context) -> Result<Output> {
        let message = format!("Hello, {}!", input.name);
        Ok(Output { message })
    }
}
