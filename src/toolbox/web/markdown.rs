//! Simplified HTML as Markdown.

use htmd::element_handler::{Context, HandlerResult, Handlers};
use htmd::node::Node;
use htmd::options::{BulletListMarker, Options};
use htmd::{Element, HtmlToMarkdown};

use super::math::grouped;
use super::outline::{CELL, DENOMINATOR, ROW, TABLE, VERBATIM};
use crate::Result;

/// Spans are honoured this far across, since each one can add a cell to every later row.
const MAX_SPANNED_COLUMNS: usize = 32;

pub(super) fn convert(html: &str) -> Result<String> {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        bare_pre_as_code_block: true,
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder()
        .options(options)
        .add_handler(vec![TABLE], table)
        .add_handler(vec![ROW, CELL, "div"], block)
        .add_handler(vec!["a", "img"], link)
        // Without markers, a struck-out price would read as current, and 10 to the 6th as 106.
        .add_handler(vec!["del"], struck_out)
        .add_handler(vec!["sub", "sup", DENOMINATOR], script)
        .add_handler(vec![VERBATIM], verbatim)
        .build();
    Ok(converter.convert(html)?)
}

fn struck_out(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let text = handlers.walk_children_content(element.node, element.context);
    (!text.trim().is_empty()).then(|| format!("~~{text}~~").into())
}

fn script(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let text = handlers.walk_children_content(element.node, element.context);
    let mark = match element.tag {
        "sup" => "^",
        "sub" => "_",
        _ => "",
    };
    let after = &text[text.trim_end().len()..];
    let words = match text.trim().replace("\\-", "-").replace("\\+", "+") {
        words if words.is_empty() => return Some(text.into()),
        // A footnote has brackets of its own.
        words if words.starts_with(['[', '\\']) => words,
        words => grouped(&words),
    };
    Some(format!("{mark}{words}{after}").into())
}

fn verbatim(_: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    Some(element.node.attr("text")?.to_string().into())
}

fn block(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let text = handlers.walk_children_content(element.node, element.context);
    if element.context.literal {
        // Highlighted code often has a block for each line.
        return Some(format!("{}\n", text.trim_end_matches('\n')).into());
    }
    Some(format!("\n\n{}\n\n", text.trim()).into())
}

/// The converter's own links have backslashes in their URLs, which a model would copy. Links and
/// images with no words are left out.
fn link(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let node = element.node;
    let (mark, target, text) = match element.tag {
        "img" => (
            "!",
            node.attr("src"),
            node.attr("alt")?.replace(['[', ']'], " "),
        ),
        _ => (
            "",
            node.attr("href"),
            handlers.walk_children_content(node, element.context),
        ),
    };
    let words = squeeze(&text);
    let Some(target) = target.filter(|_| !words.is_empty() && !element.context.literal) else {
        return Some(text.into());
    };
    let target = match &*target {
        url if url.contains(['(', ')', ' ']) => format!("<{url}>"),
        url => url.to_owned(),
    };
    let before = &text[..text.len() - text.trim_start().len()];
    let after = &text[text.trim_end().len()..];
    Some(format!("{before}{mark}[{words}]({target}){after}").into())
}

/// The converter's own tables lose row headings and ignore spans, which puts figures under the
/// wrong column.
fn table(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let holds_layout = |node: &Node| matches!(node.tag_name(), Some(TABLE | "pre" | "h1" | "h2"));
    let children = element.node.children();
    if children
        .iter()
        .any(|child| child.find(holds_layout).is_some())
    {
        return block(handlers, element);
    }
    let mut text = String::from("\n\n");
    let mut spans = [0; MAX_SPANNED_COLUMNS];
    let mut rows = Vec::new();
    for child in children.iter() {
        if child.tag_name() == Some(ROW) {
            rows.push(row(handlers, &child, &mut spans));
        } else if let caption = one_line(handlers, &child)
            && !caption.is_empty()
        {
            text += &format!("{caption}\n\n");
        }
    }
    rows.retain(|(_, line)| line.contains(|c| c != '|' && c != ' '));
    let width = rows.iter().map(|(width, _)| *width).max().unwrap_or(0);
    for (index, (own_width, line)) in rows.iter().enumerate() {
        text += line;
        if index == 0 {
            text += &format!(
                "{}\n|{}",
                " |".repeat(width - own_width),
                " --- |".repeat(width)
            );
        }
        text.push('\n');
    }
    Some((text + "\n").into())
}

/// A row's width and text. `spans` counts the rows that each column is still taken for.
fn row(handlers: &dyn Handlers, row: &Node, spans: &mut [usize]) -> (usize, String) {
    let (mut column, mut line) = (0, String::from("|"));
    for cell in row.children().iter() {
        let text = one_line(handlers, &cell);
        if text.is_empty() && cell.tag_name() != Some(CELL) {
            continue;
        }
        while spans.get(column).is_some_and(|&rows| rows > 0) {
            line += " |";
            column += 1;
        }
        let span = |name| {
            cell.attr(name)
                .and_then(|text| text.parse().ok())
                .unwrap_or(1)
                .max(1)
        };
        for taken in spans.iter_mut().skip(column).take(span("colspan")) {
            *taken = span("rowspan");
        }
        line += &format!(" {} |", text.replace('|', "\\|"));
        column += 1;
    }
    for rows in spans {
        *rows = rows.saturating_sub(1);
    }
    (column, line)
}

fn one_line(handlers: &dyn Handlers, node: &Node) -> String {
    let text = handlers
        .handle(node, Context::BLOCK)
        .map(|done| done.content);
    squeeze(&text.unwrap_or_default())
}

/// Each run of white space as one space, and none at the ends.
pub(super) fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
