//! Replacing parts of a file, and leaving every other byte alone.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use memchr::memmem;

use super::fault::{Fault, unless_stopped};
use super::format::{Format, crlf_places, shown};
use super::read::Stored;
use super::resolve::{display, split};
use super::sight::Sight;
use super::write::refuse_paging_notes;
use super::{Workspace, diff, draft, line_ends, lock, mismatch};
use crate::{Result, Stop};

/// How many times the edits are tried if something else changes the file meanwhile.
const ATTEMPTS: usize = 5;
/// Edits that are further apart than this get separate diffs, which takes less memory.
const FAR_BYTES: usize = 8 << 10;

/// One replacement in a file.
#[derive(Clone, Copy, Debug)]
pub struct Edit<'a> {
    /// Must occur exactly once in the text as [`Workspace::read_text`] gives it.
    pub old_text: &'a str,
    /// What takes its place.
    pub new_text: &'a str,
}

/// An edit that has been found in the text as it is shown.
struct Splice<'a> {
    number: usize,
    span: Range<usize>,
    new_text: Cow<'a, str>,
}

struct Edited {
    text: String,
    /// Places between far-apart edits, where [`diff::unified`] may split the old and new text.
    cuts: Vec<[usize; 2]>,
}

impl Workspace {
    /// Makes all of `edits` in a file or none, and gives a short diff. The file keeps its encoding
    /// and its line ends. With `dry_run`, nothing is written.
    ///
    /// # Errors
    /// An edit does not match exactly once, or those of [`write_text`](Self::write_text).
    pub fn edit_text(
        &self,
        path: impl AsRef<Path>,
        edits: &[Edit],
        dry_run: bool,
        stop: &Stop,
    ) -> Result<String> {
        self.check_writable()?;
        self.at(path.as_ref(), |root, resolved| {
            self.refuse_own_config(root, resolved)?;
            let (parent, name) = split(resolved)?;
            let dir = root.open_dir(parent)?;
            let _turn = super::turn_for(dir.symlink_metadata(name)?.len(), stop)?;
            self.sweep_once(&dir, parent);
            let _lock = lock::wait_for(&dir, parent, stop)?;
            for _ in 0..ATTEMPTS {
                let stored = Stored::read(&dir, name, self.max_whole_bytes())?;
                let old = stored.text(root, resolved)?;
                Fault::if_read_only(&stored.metadata)?;
                let Edited { text: new, cuts } = apply(&old, edits, stop)?;
                if new == old {
                    return Ok(format!(
                        "{} is unchanged: the new text is the same as the old.",
                        display(resolved)
                    ));
                }
                refuse_paging_notes(&old, &new)?;
                let bytes = Format::of(&stored.bytes).encode(&new);
                self.refuse_too_large(bytes.len())?;
                let verb = if dry_run {
                    "Nothing was written. This would change"
                } else {
                    match draft::save(&dir, name, Some(&stored), &bytes, stop) {
                        Err(Fault::Changed) => continue,
                        saved => saved?,
                    }
                    self.recent
                        .saw(resolved, |before| Sight::after_edit(before, &old, &new));
                    "Edited"
                };
                let changes = diff::unified(&old, &new, &cuts);
                return Ok(format!("{verb} {}:\n{changes}", display(resolved)));
            }
            Err(Fault::Changed)
        })
    }
}

/// Edits are looked for in the text as the caller saw it. One that is not there may build on those
/// before it, so these are made first, and it is looked for again.
fn apply(stored: &str, edits: &[Edit], stop: &Stop) -> Result<Edited, Fault> {
    let (mut stored, mut done, mut cuts) = (Cow::Borrowed(stored), 0, Vec::new());
    while done < edits.len() {
        let text = shown(&stored);
        let mut splices = Vec::new();
        for (number, edit) in (1..).zip(edits).skip(done) {
            unless_stopped(stop)?;
            let refuse = |why: String| {
                let when = if done > 0 {
                    ", after the edits before it,"
                } else {
                    ""
                };
                Fault::Refused(format!(
                    "is unchanged: the old_text of edit {number}{when} {why}"
                ))
            };
            let mut pair = [edit.old_text, edit.new_text].map(Cow::Borrowed);
            // A caller who knows that the file has CRLF may spell it so.
            if edit.old_text.contains("\r\n") && !text.contains(edit.old_text) {
                pair = [edit.old_text, edit.new_text].map(shown);
            }
            let [old_text, new_text] = pair;
            let finder = memmem::Finder::new(old_text.as_bytes());
            let Some(start) = finder.find(text.as_bytes()) else {
                if splices.is_empty() {
                    return Err(refuse(mismatch::missing(&text, &old_text, &new_text)));
                }
                break;
            };
            if (text.as_bytes().get(start + 1..)).is_some_and(|rest| finder.find(rest).is_some()) {
                return Err(refuse(mismatch::too_often(&text, &old_text)));
            }
            splices.push(Splice {
                number,
                span: start..start + old_text.len(),
                new_text,
            });
        }
        done += splices.len();
        let is_only_round = splices.len() == edits.len();
        let edited = splice(&stored, splices)?;
        cuts = if is_only_round {
            edited.cuts
        } else {
            Vec::new()
        };
        stored = edited.text.into();
    }
    Ok(Edited {
        text: stored.into_owned(),
        cuts,
    })
}

fn splice(stored: &str, mut splices: Vec<Splice>) -> Result<Edited, Fault> {
    splices.sort_by_key(|splice| splice.span.start);
    if let Some([a, b]) =
        (splices.array_windows()).find(|[a, b]| b.span.start < a.span.end.max(a.span.start + 1))
    {
        return Err(Fault::Refused(format!(
            "is unchanged: edits {} and {} overlap. Make them one edit.",
            a.number.min(b.number),
            a.number.max(b.number)
        )));
    }
    let (mut hidden, mut hidden_count) = (crlf_places(stored).peekable(), 0);
    // Maps an offset in the shown text to the stored text, adding a byte for each CRLF before it.
    // Offsets must be passed in order.
    let mut stored_place = |place: usize| {
        while hidden.next_if(|at| at - hidden_count < place).is_some() {
            hidden_count += 1;
        }
        place + hidden_count
    };
    let (mut text, mut done) = (String::with_capacity(stored.len() + 1024), 0);
    let mut cuts = Vec::new();
    for Splice { span, new_text, .. } in splices {
        let (start, end) = (stored_place(span.start), stored_place(span.end));
        let usual = line_ends::at(
            stored,
            if stored[start..end].ends_with('\n') {
                end - 1
            } else {
                end
            },
        );
        let between = &stored.as_bytes()[done..start];
        if between.len() > FAR_BYTES
            && let Some(end) = memchr::memrchr(b'\n', &between[..between.len() / 2])
        {
            cuts.push([done + end + 1, text.len() + end + 1]);
        }
        text += &stored[done..start];
        text += &line_ends::carry_over(&stored[start..end], &new_text, usual);
        done = end;
    }
    text += &stored[done..];
    Ok(Edited { text, cuts })
}
