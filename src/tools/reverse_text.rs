use toolrack::prelude::*;
use unicode_segmentation::UnicodeSegmentation;

/// Longer text would keep a worker from other calls for too long.
const MAX_BYTES_ON_WORKER: usize = 32 << 10;

/// Reverses text by the characters that a reader sees, so accents, flags and emoji stay whole.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    /// The text to reverse.
    #[garde(skip)]
    text: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Output {
    reversed_text: String,
}

struct ReverseText;
register!(ReverseText);

impl Tool for ReverseText {
    type Input = Input;
    type Output = Output;

    const NAME: Option<&str> = Some("reverseText");
    const ANNOTATIONS: Annotations = Annotations::READ_ONLY;

    async fn call(Input { text }: Input, context: &Context) -> Result<Output> {
        let is_short = text.len() <= MAX_BYTES_ON_WORKER;
        let reverse = move || text.graphemes(true).rev().collect();
        let reversed_text = if is_short {
            reverse()
        } else {
            context.compute(move |_| Ok(reverse())).await?
        };
        Ok(Output { reversed_text })
    }
}
