//! Tools that put questions to the client. The same code serves both eras of the protocol.

use toolrack::Capability;
use toolrack::prelude::*;

/// Defines a tool that replies with the text that its questions lead to.
macro_rules! asking {
    ($(#[$doc:meta])* $tool:ident($($argument:ident),*), |$questions:ident| $text:expr) => {
        $(#[$doc])*
        #[derive(Deserialize, JsonSchema, Validate)]
        #[garde(allow_unvalidated)]
        struct $tool {
            $($argument: String,)*
            #[serde(skip)]
            text: String,
        }
        register!($tool);

        impl Tool for $tool {
            type Input = Self;
            type Output = String;

            async fn ask(input: &mut Self, $questions: &Questions) -> Result<()> {
                $(let $argument = &input.$argument;)*
                input.text = $text;
                Ok(())
            }

            async fn call(input: Self, _: &Context) -> Result<String> {
                Ok(input.text)
            }
        }
    };
}

fn ask_name(questions: &Questions, key: &str) -> Result<String> {
    #[derive(Deserialize, JsonSchema, Validate)]
    struct Form {
        #[garde(length(chars, min = 1))]
        name: String,
    }
    Ok(questions
        .elicit::<Form>(key, "What is your name?")?
        .accepted()?
        .name)
}

fn ask_ok(questions: &Questions) -> Result<bool> {
    #[derive(Deserialize, JsonSchema, Validate)]
    struct Form {
        #[garde(skip)]
        ok: bool,
    }
    Ok(questions
        .elicit::<Form>("confirm", "Please confirm")?
        .accepted()?
        .ok)
}

fn ask_capital(questions: &Questions) -> Result<String> {
    questions.sample("capital_question", "What is the capital of France?", 100)
}

fn ask_roots(questions: &Questions) -> Result<String> {
    let roots = questions.roots("client_roots")?.into_iter();
    Ok(roots.map(|root| root.uri).collect::<Vec<_>>().join(", "))
}

fn show_form(
    questions: &Questions,
    message: &str,
    properties: serde_json::Value,
    required: &[&str],
) -> Result<String> {
    let schema = json!({ "type": "object", "properties": properties, "required": required });
    Ok(
        match questions.elicit_with_schema("form", message, schema)? {
            Answer::Accepted(content) => format!("action=accept, content={}", json!(content)),
            Answer::Declined => "action=decline".into(),
            Answer::Cancelled => "action=cancel".into(),
        },
    )
}

asking! {
    /// Has the client's model answer a prompt.
    TestSampling(prompt), |questions| format!("LLM response: {}", questions.sample("answer", prompt, 100)?)
}

asking! {
    /// Shows the user a message and a form.
    TestElicitation(message), |questions| {
        let fields = json!({
            "username": { "type": "string", "description": "A name to go by." },
            "email": { "type": "string", "description": "An email address." },
        });
        let answer = show_form(questions, message, fields, &["username", "email"])?;
        format!("User response: {answer}")
    }
}

asking! {
    /// Shows a form with a default for each type of field.
    TestElicitationSep1034Defaults(), |questions| {
        let statuses = ["active", "inactive", "pending"];
        let fields = json!({
            "name": { "type": "string", "default": "John Doe" },
            "age": { "type": "integer", "default": 30 },
            "score": { "type": "number", "default": 95.5 },
            "status": { "type": "string", "enum": statuses, "default": "active" },
            "verified": { "type": "boolean", "default": true },
        });
        format!("Elicitation completed: {}", show_form(questions, "Check these.", fields, &[])?)
    }
}

asking! {
    /// Shows a form with each way to write a choice.
    TestElicitationSep1330Enums(), |questions| {
        let untitled = json!({ "type": "string", "enum": ["option1", "option2", "option3"] });
        let titled = [1, 2, 3].map(|n| json!({ "const": format!("value{n}"), "title": format!("Choice {n}") }));
        let fields = json!({
            "untitledSingle": untitled,
            "titledSingle": { "type": "string", "oneOf": titled },
            "legacyEnum": {
                "type": "string",
                "enum": ["opt1", "opt2", "opt3"],
                "enumNames": ["Option One", "Option Two", "Option Three"],
            },
            "untitledMulti": { "type": "array", "items": untitled },
            "titledMulti": { "type": "array", "items": { "anyOf": titled } },
        });
        format!("Elicitation completed: {}", show_form(questions, "Choose.", fields, &[])?)
    }
}

asking! {
    /// Asks for a name, and greets it.
    TestInputRequiredResultElicitation(), |questions| format!("Hello, {}!", ask_name(questions, "user_name")?)
}

asking! {
    /// Asks for a name, and repeats it.
    TestStreamingElicitation(), |questions| ask_name(questions, "user_name")?
}

asking! {
    /// Asks the client's model a question.
    TestInputRequiredResultSampling(), |questions| ask_capital(questions)?
}

asking! {
    /// Needs a client that can sample.
    TestMissingCapability(), |questions| ask_capital(questions)?
}

asking! {
    /// Lists the client's roots.
    TestInputRequiredResultListRoots(), |questions| format!("Roots: {}", ask_roots(questions)?)
}

asking! {
    /// Asks for a confirmation. It replies only if the request state has passed the server's check.
    TestInputRequiredResultRequestState(), |questions| format!("state-ok: {}", ask_ok(questions)?)
}

asking! {
    /// Asks for a confirmation, for a client that will alter the request state.
    TestInputRequiredResultTamperedState(), |questions| ask_ok(questions)?.to_string()
}

asking! {
    /// Puts one question of each kind, all at once.
    TestInputRequiredResultMultipleInputs(), |questions| {
        let name = ask_name(questions, "user_name");
        let greeting = questions.sample("greeting", "Generate a greeting", 50);
        let roots = ask_roots(questions);
        format!("{} {}, in {}", greeting?, name?, roots?)
    }
}

asking! {
    /// Asks for a name, and only then for a colour.
    TestInputRequiredResultMultiRound(), |questions| {
        let name = ask_name(questions, "step1")?;
        let message = format!("What is your favourite colour, {name}?");
        let fields = json!({ "color": { "type": "string" } });
        format!("{name}: {}", show_form(questions, &message, fields, &["color"])?)
    }
}

asking! {
    /// Asks the user if the client can, and else its model.
    TestInputRequiredResultCapabilities(), |questions| {
        if questions.can_answer(Capability::Elicitation) {
            ask_name(questions, "user_name")?
        } else {
            ask_capital(questions)?
        }
    }
}
