//! Hunks, and where in a file they go. The search is GNU patch's at `--fuzz=0`.

use rocsmith_diagnostic::{Error, Result};

use crate::report::Finding;

/// As far as GNU patch goes by default. It is only ever reported.
const MAX_FUZZ: usize = 2;

/// The lines of `text`, each with its ending.
pub(crate) fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

#[derive(Clone)]
pub(crate) struct Hunk {
    /// The line numbers in its header, old and new.
    starts: [usize; 2],
    /// A space, `-` or `+`, and the line as it is in the file.
    lines: Vec<(u8, Vec<u8>)>,
}

/// Start and length, old and new.
fn ranges(line: &[u8]) -> Option<[(usize, usize); 2]> {
    let line = String::from_utf8_lossy(line.strip_prefix(b"@@ -")?);
    let (old, new) = line.split_once(" @@")?.0.split_once(" +")?;
    let range = |text: &str| {
        let (start, length) = text.split_once(',').unwrap_or((text, "1"));
        Some((start.parse::<u32>().ok()? as usize, length.parse::<u32>().ok()? as usize))
    };
    Some([range(old)?, range(new)?])
}

impl Hunk {
    pub(crate) fn is_header(line: &[u8]) -> bool {
        ranges(line).is_some()
    }

    /// Reads the hunk that starts at `text[*at]`, and moves `at` past it.
    pub(crate) fn read(text: &[Vec<u8>], at: &mut usize) -> Result<Self> {
        let first = *at + 1;
        let miscounted = |how: &str| {
            Error::bad_input(format!("the hunk at line {first} has {how} lines than it counts"))
                .hint("if it was edited by hand, correct the numbers after its `@@`")
        };
        let [(old_start, mut old), (new_start, mut new)] = ranges(&text[*at]).ok_or_else(|| {
            Error::bad_input(format!("line {first} is not like `@@ -1,3 +1,4 @@`"))
        })?;
        let mut lines: Vec<(u8, Vec<u8>)> = Vec::new();
        loop {
            *at += 1;
            let (sign, line): (u8, &[u8]) = match text.get(*at).map(Vec::as_slice) {
                Some([b'\\', ..]) => {
                    // `\ No newline at end of file`, in any language.
                    if let Some((_, line)) = lines.last_mut() {
                        line.pop_if(|byte| *byte == b'\n');
                    }
                    continue;
                }
                _ if old == 0 && new == 0 => break,
                Some([sign @ (b' ' | b'-' | b'+'), line @ ..]) => (*sign, line),
                // Editors strip the space from such a context line, and blank lines from the end.
                Some(line @ ([b'\n' | b'\t', ..] | b"\r\n")) => (b' ', line),
                None if old == new
                    && old <= 3
                    && lines.last().is_some_and(|(sign, _)| *sign == b' ') =>
                {
                    (b' ', b"\n")
                }
                _ => return Err(miscounted("fewer")),
            };
            old = old.checked_sub(usize::from(sign != b'+')).ok_or_else(|| miscounted("other"))?;
            new = new.checked_sub(usize::from(sign != b'-')).ok_or_else(|| miscounted("other"))?;
            lines.push((sign, line.to_vec()));
        }
        *at = text.len().min(*at);
        // GNU patch would drop such a line in silence. `--` starts a mail's signature.
        match text.get(*at).map(Vec::as_slice) {
            Some([b'-', b'-', ..]) | None => {}
            Some([b'+' | b'-', ..]) => return Err(miscounted("more")),
            Some(_) => {}
        }
        Ok(Self { starts: [old_start, new_start], lines })
    }

    pub(crate) fn reversed(&self) -> Self {
        let flip = |(sign, line): &(u8, Vec<u8>)| match sign {
            b'-' => (b'+', line.clone()),
            b'+' => (b'-', line.clone()),
            _ => (b' ', line.clone()),
        };
        Self {
            starts: [self.starts[1], self.starts[0]],
            lines: self.lines.iter().map(flip).collect(),
        }
    }

    pub(crate) fn is_from_nothing(&self) -> bool {
        self.starts[0] == 0 && self.fits_anywhere()
    }

    /// Whether it expects no line at all, and so fits anywhere.
    pub(crate) fn fits_anywhere(&self) -> bool {
        self.old().next().is_none()
    }

    fn old(&self) -> impl Iterator<Item = &[u8]> {
        self.lines.iter().filter(|(sign, _)| *sign != b'+').map(|(_, line)| line.as_slice())
    }

    /// The index of the line at which its header puts it.
    fn stated(&self) -> usize {
        self.starts[0].saturating_sub(usize::from(!self.fits_anywhere()))
    }

    /// How many lines of context it starts and ends with.
    fn context(&self) -> (usize, usize) {
        let is_context = |line: &&(u8, Vec<u8>)| line.0 == b' ';
        let leading = self.lines.iter().take_while(is_context).count();
        (leading, self.lines[leading..].iter().rev().take_while(is_context).count())
    }

    /// The match nearest to `guess` that is not before `floor`.
    fn locate(&self, file: &[&[u8]], guess: usize, floor: usize, how: Match) -> Option<usize> {
        let old: Vec<_> = self.old().collect();
        let last = file.len().checked_sub(old.len()).filter(|last| *last >= floor)?;
        let (leading, trailing) = self.context();
        let fuzz = if let Match::Fuzz(lines) = how { lines } else { 0 };
        let [skip_first, skip_last] =
            [leading, trailing].map(|side| (side + fuzz).checked_sub(leading.max(trailing)));
        let compared =
            skip_first.unwrap_or(0).min(leading)..old.len() - skip_last.unwrap_or(0).min(trailing);
        let fits = |at: &usize| {
            (floor..=last).contains(at)
                && compared.clone().all(|index| match how {
                    Match::AnyEnding => split_ending(file[at + index]) == split_ending(old[index]),
                    Match::Trimmed => {
                        file[at + index].trim_ascii_end() == old[index].trim_ascii_end()
                    }
                    _ => file[at + index] == old[index],
                })
        };
        // Context that is shorter on one side ran into an end of the file, and must still be
        // there. Otherwise a patch that appends lines would apply a second time.
        if skip_last.is_none() {
            Some(last).filter(fits)
        } else if skip_first.is_none() && self.starts[0] <= 1 {
            Some(0).filter(fits)
        } else {
            let guess = guess.clamp(floor, last);
            (0..=last).flat_map(|away| [guess + away, guess.wrapping_sub(away)]).find(fits)
        }
    }

    /// The same change with the context that `file` has, if it fits there only with fuzz. Also how
    /// much fuzz, and the line.
    pub(crate) fn refitted(&self, file: &[&[u8]]) -> Option<(Self, usize, usize)> {
        let find = |hunk: &Self, how| hunk.locate(file, hunk.stated(), 0, how);
        let with_fuzz = |hunk: &Self| {
            (1..=MAX_FUZZ).find_map(|fuzz| Some((fuzz, find(hunk, Match::Fuzz(fuzz))?)))
        };
        if find(self, Match::AnyEnding).is_some() {
            return None;
        }
        // Lines that are there already would be added a second time.
        let adds_lines = self.lines.iter().any(|(sign, _)| *sign == b'+');
        if adds_lines && with_fuzz(&self.reversed()).is_some() {
            return None;
        }
        let (fuzz, at) = with_fuzz(self)?;
        let mut hunk = self.clone();
        hunk.starts[0] = at + 1;
        let old_lines = hunk.lines.iter_mut().filter(|(sign, _)| *sign != b'+');
        for ((_, line), found) in old_lines.zip(&file[at..]) {
            *line = found.to_vec();
        }
        Some((hunk, fuzz, at + 1))
    }

    /// Why it does not fit, in so far as that helps to mend it.
    fn miss(&self, file: &[&[u8]], guess: usize, finding: Finding) -> Finding {
        let undo = self.reversed();
        if !undo.fits_anywhere() && undo.locate(file, guess, 0, Match::AnyEnding).is_some() {
            return finding.with_message("is already there");
        }
        match (1..=MAX_FUZZ).find(|fuzz| self.locate(file, guess, 0, Match::Fuzz(*fuzz)).is_some())
        {
            Some(lines) => Finding { fuzz: Some(lines), ..finding }.with_message(format!(
                "does not match, except with fuzz {lines}, which only a refresh uses"
            )),
            None if self.locate(file, guess, 0, Match::Trimmed).is_some() => {
                finding.with_message("does not match, for white space at the ends of its lines")
            }
            None => finding.with_message("does not match"),
        }
    }
}

#[derive(Clone, Copy)]
enum Match {
    Exact,
    /// LF and CRLF are alike.
    AnyEnding,
    /// White space at the end of a line may differ.
    Trimmed,
    /// So many lines of the outer context may differ.
    Fuzz(usize),
}

/// A line's text, and whether it has an ending.
fn split_ending(line: &[u8]) -> (&[u8], bool) {
    let text = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n"));
    (text.unwrap_or(line), text.is_some())
}

/// The patched text and what was inexact about it, or else the hunks that do not fit.
pub(crate) fn apply(
    path: &str,
    before: &[u8],
    hunks: &[Hunk],
) -> Result<(Vec<u8>, Vec<Finding>), Vec<Finding>> {
    let file = lines(before);
    let mut after = Vec::new();
    let mut notes = Vec::new();
    let mut faults = Vec::new();
    let mut push = |line: &[u8]| {
        // A line that had no ending needs one once another follows it.
        if after.last().is_some_and(|byte| *byte != b'\n') {
            after.push(b'\n');
        }
        after.extend_from_slice(line);
    };
    let mut copied = 0;
    let mut offset = 0;
    for (number, hunk) in (1..).zip(hunks) {
        let finding =
            Finding { hunk: Some(number), line: Some(hunk.starts[0]), ..Finding::new(path) };
        let guess = hunk.stated().saturating_add_signed(offset);
        let exact = hunk.locate(&file, guess, copied, Match::Exact);
        let Some(at) = exact.or_else(|| hunk.locate(&file, guess, copied, Match::AnyEnding)) else {
            faults.push(hunk.miss(&file, guess, finding));
            continue;
        };
        offset = at as isize - hunk.stated() as isize;
        if offset != 0 {
            let moved = Finding { offset: Some(offset), ..finding.clone() };
            notes.push(moved.with_message(format!("applies at an offset of {offset:+}")));
        }
        if exact.is_none() {
            notes.push(
                finding.with_message("has other line endings than the file, which keeps its own"),
            );
        }
        for line in &file[copied..at] {
            push(line);
        }
        copied = at;
        // The last context stays uncopied, since the next hunk may start with it.
        for (sign, line) in &hunk.lines[..hunk.lines.len() - hunk.context().1] {
            match (sign, split_ending(line)) {
                (b'+', (text, true)) if exact.is_none() => {
                    let crlf = file[at].ends_with(b"\r\n");
                    push(&[text, if crlf { b"\r\n" } else { b"\n" }].concat());
                }
                (b'+', _) => push(line),
                (b' ', _) => push(file[copied]),
                _ => {}
            }
            copied += usize::from(*sign != b'+');
        }
    }
    for line in &file[copied..] {
        push(line);
    }
    if faults.is_empty() { Ok((after, notes)) } else { Err(faults) }
}
