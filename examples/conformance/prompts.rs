//! Prompts with arguments, completion, each kind of content, and a question.

use toolrack::prelude::*;

use crate::media;

/// A fixed message.
#[derive(Deserialize, JsonSchema, Validate)]
pub struct Fixed {}

struct TestSimplePrompt;
register!(prompt TestSimplePrompt);

impl Prompt for TestSimplePrompt {
    type Input = Fixed;
    type Output = String;

    async fn get(_: Fixed, _: &Context) -> Result<String> {
        Ok("This is a simple prompt for testing.".into())
    }
}

/// Not registered: a tool adds and removes it.
pub struct Transient;

impl Prompt for Transient {
    type Input = Fixed;
    type Output = Content;

    async fn get(_: Fixed, _: &Context) -> Result<Content> {
        Ok(Content::text("I come and go.").said_by_assistant())
    }
}

struct TestPromptWithImage;
register!(prompt TestPromptWithImage);

impl Prompt for TestPromptWithImage {
    type Input = Fixed;
    type Output = Reply;

    async fn get(_: Fixed, _: &Context) -> Result<Reply> {
        Ok(vec![
            media::image(),
            Content::text("Please analyze the image above."),
        ]
        .into())
    }
}

/// Repeats its two arguments.
#[derive(Deserialize, JsonSchema, Validate)]
#[garde(allow_unvalidated)]
struct Pair {
    /// The first argument.
    arg1: String,
    /// The second argument.
    arg2: String,
}

struct TestPromptWithArguments;
register!(prompt TestPromptWithArguments);

impl Prompt for TestPromptWithArguments {
    type Input = Pair;
    type Output = String;

    async fn get(Pair { arg1, arg2 }: Pair, _: &Context) -> Result<String> {
        Ok(format!(
            "Prompt with arguments: arg1='{arg1}', arg2='{arg2}'"
        ))
    }

    async fn complete(completion: &Completion, _: &Context) -> Result<Vec<String>> {
        let words = ["paris", "park", "party"].into_iter();
        Ok(words
            .filter(|word| word.starts_with(&completion.typed))
            .map(String::from)
            .collect())
    }
}

/// Embeds a document under the given URI.
#[derive(Deserialize, JsonSchema, Validate)]
#[serde(rename_all = "camelCase")]
struct Embedding {
    /// The document's URI.
    #[garde(url)]
    resource_uri: String,
}

struct TestPromptWithEmbeddedResource;
register!(prompt TestPromptWithEmbeddedResource);

impl Prompt for TestPromptWithEmbeddedResource {
    type Input = Embedding;
    type Output = Reply;

    async fn get(input: Embedding, _: &Context) -> Result<Reply> {
        let text = "Embedded resource content for testing.";
        let document = Content::document(input.resource_uri, text, "text/plain");
        Ok(vec![
            document,
            Content::text("Please process the embedded resource above."),
        ]
        .into())
    }
}

/// Asks the user what to write about.
#[derive(Deserialize, JsonSchema, Validate)]
#[garde(allow_unvalidated)]
struct Asked {
    #[serde(skip)]
    context: String,
}

struct TestInputRequiredResultPrompt;
register!(prompt TestInputRequiredResultPrompt);

impl Prompt for TestInputRequiredResultPrompt {
    type Input = Asked;
    type Output = String;

    async fn ask(input: &mut Asked, questions: &Questions) -> Result<()> {
        #[derive(Deserialize, JsonSchema, Validate)]
        struct Form {
            #[garde(length(chars, min = 1))]
            context: String,
        }
        let form =
            questions.elicit::<Form>("user_context", "What context should the prompt use?")?;
        input.context = form.accepted()?.context;
        Ok(())
    }

    async fn get(input: Asked, _: &Context) -> Result<String> {
        Ok(format!("Write about: {}", input.context))
    }
}
