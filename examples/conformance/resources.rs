//! Text, binary, templated and watched resources.

use toolrack::prelude::*;

use crate::media;

/// Fixed contents.
#[derive(Deserialize, JsonSchema, Validate)]
pub struct Fixed {}

struct StaticText;
register!(resource StaticText);

impl Resource for StaticText {
    const URI: &'static str = "test://static-text";
    type Input = Fixed;
    type Output = String;

    async fn read(_: Fixed, _: &Context) -> Result<String> {
        Ok("This is the content of the static text resource.".into())
    }
}

struct StaticBinary;
register!(resource StaticBinary);

impl Resource for StaticBinary {
    const URI: &'static str = "test://static-binary";
    const MIME_TYPE: Option<&'static str> = Some("image/png");
    type Input = Fixed;
    type Output = Content;

    async fn read(_: Fixed, _: &Context) -> Result<Content> {
        Ok(media::image())
    }
}

pub struct Watched;
register!(resource Watched);

impl Resource for Watched {
    const URI: &'static str = "test://watched-resource";
    type Input = Fixed;
    type Output = String;

    async fn read(_: Fixed, _: &Context) -> Result<String> {
        Ok("Subscribe to hear of updates.".into())
    }
}

/// The data of one id.
#[derive(Deserialize, JsonSchema, Validate)]
struct Variables {
    #[garde(length(chars, min = 1))]
    id: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Record {
    id: String,
    template_test: bool,
    data: String,
}

struct Template;
register!(resource Template);

impl Resource for Template {
    const URI: &'static str = "test://template/{id}/data";
    type Input = Variables;
    type Output = Record;

    async fn read(Variables { id }: Variables, _: &Context) -> Result<Record> {
        let data = format!("Data for ID: {id}");
        Ok(Record {
            id,
            template_test: true,
            data,
        })
    }
}
