//! A program's output as a result. Long text is kept for a while, so that its later pages do not
//! run the program again.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::tool::Arguments;
use crate::{Content, Context, Error, Reply, Result};

const KEPT_FOR: Duration = Duration::from_mins(15);
const MAX_KEPT_BYTES: usize = 32 << 20;

/// Which page of which call's output is wanted.
pub(super) struct Page<'a> {
    pub tool: &'a str,
    pub arguments: &'a Arguments,
    /// What the tool calls its offset.
    pub argument: &'static str,
    pub offset: usize,
    pub is_read_only: bool,
}

struct Kept {
    key: String,
    text: Arc<str>,
    at: Instant,
}

#[derive(Default)]
pub(super) struct Outputs(Mutex<VecDeque<Kept>>);

impl Outputs {
    /// `None` if the program must be run.
    pub(super) fn later_page(&self, page: &Page<'_>, context: &Context) -> Option<Result<Reply>> {
        if page.offset == 0 {
            return None;
        }
        let (key, all) = (
            page.key(context),
            self.0.lock().unwrap_or_else(PoisonError::into_inner),
        );
        let text = all
            .iter()
            .find(|it| it.key == key && it.at.elapsed() < KEPT_FOR)
            .map(|it| it.text.clone());
        drop(all);
        match text {
            Some(text) => Some(page.of(&text, context)),
            None if page.is_read_only => None,
            None => Some(Err(Error::refuse(format!(
                "No output of a call with these arguments is kept, and nothing was run. To run it, leave `{}` out.",
                page.argument
            )))),
        }
    }

    pub(super) fn reply(
        &self,
        stdout: Vec<u8>,
        page: &Page<'_>,
        context: &Context,
    ) -> Result<Reply> {
        let is_binary = stdout.contains(&0) && str::from_utf8(&stdout).is_err();
        if let Some(mime) = Content::image_type(&stdout)
            .filter(|_| stdout.contains(&0) || str::from_utf8(&stdout).is_err())
        {
            return Ok(match stdout.len() {
                ..=Content::MAX_IMAGE_BYTES => Content::image(stdout, mime).into(),
                bytes => Reply::text(format!(
                    "It ran, but its image of {bytes} bytes is over the {} that a model takes.",
                    Content::MAX_IMAGE_BYTES
                )),
            });
        }
        let (text, _, has_faults) = encoding_rs::UTF_8.decode(&stdout);
        if is_binary && encoding_rs::Encoding::for_bom(&stdout).is_none() {
            return Ok(Reply::text(format!(
                "It ran, and printed {} bytes that are neither text nor an image.",
                stdout.len()
            )));
        }
        let text = if has_faults {
            text + "\n[Some bytes are not UTF-8, and are shown as \u{fffd}.]"
        } else {
            text
        };
        if text.trim().is_empty() {
            return Ok(Reply::text("It succeeded, and printed nothing."));
        }
        if text.chars().nth(context.page_size().0).is_some() {
            self.keep(page.key(context), &text);
        } else if page.offset == 0
            && text.trim_start().starts_with('{')
            && let Ok(object) = serde_json::from_str::<&RawValue>(&text)
        {
            return Reply::json(object);
        }
        page.of(&text, context)
    }

    fn keep(&self, key: String, text: &str) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|old| old.key != key);
        all.push_front(Kept {
            key,
            text: text.into(),
            at: Instant::now(),
        });
        let mut bytes = 0;
        all.retain(|kept| {
            bytes += kept.key.len() + kept.text.len();
            bytes <= MAX_KEPT_BYTES && kept.at.elapsed() < KEPT_FOR
        });
    }
}

impl Page<'_> {
    fn key(&self, context: &Context) -> String {
        json!([
            context.caller().subject(),
            self.tool,
            Value::from(self.arguments.clone())
        ])
        .to_string()
    }

    fn of(&self, text: &str, context: &Context) -> Result<Reply> {
        let mut page = context.page_size().chars(text, self.offset)?;
        if let Some(at) = page.rfind("call again with offset=").filter(|_| {
            text.chars()
                .nth(self.offset + context.page_size().0)
                .is_some()
        }) {
            let start = at + "call again with ".len();
            page.replace_range(start..start + "offset".len(), self.argument);
        }
        Ok(Reply::text(page))
    }
}
