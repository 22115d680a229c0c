//! Suggestions for misspelt names.

/// Edit distance is quadratic, and nothing this long is a slip of the finger.
const LONGEST_WORD: usize = 100;

/// The names that `word` is most likely a misspelling of: at most four, all equally near.
pub(crate) fn nearest<'a>(word: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    if word.len() > LONGEST_WORD {
        return Vec::new();
    }
    let word = word.to_lowercase();
    let max_distance = (word.len() / 3).max(1);
    let mut scored = Vec::new();
    for name in names {
        let lower = name.to_lowercase();
        let distance = strsim::damerau_levenshtein(&word, &lower);
        // A name that was cut short is a better guess than one with a character changed.
        let cut_short = word.len() >= 3 && lower.starts_with(&word);
        if cut_short || distance <= max_distance {
            scored.push(((distance.min(max_distance), !cut_short), name));
        }
    }
    let best = scored.iter().map(|(score, _)| *score).min();
    scored.iter().filter(|(score, _)| Some(*score) == best).map(|(_, name)| *name).take(4).collect()
}

/// Quotes names, as in "`a`, `b` or `c`".
pub(crate) fn either(names: &[impl AsRef<str>]) -> String {
    let quoted: Vec<_> = names.iter().map(|name| format!("`{}`", name.as_ref())).collect();
    match quoted.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => quoted.concat(),
    }
}

/// Says that `word` is no `kind`, with the nearest of `names`, or all of them if they are few.
pub(crate) fn unknown<'a>(
    kind: &str,
    word: &str,
    names: impl IntoIterator<Item = &'a str>,
) -> String {
    let names: Vec<_> = names.into_iter().collect();
    let near = nearest(word, names.iter().copied());
    let advice = match (near.len(), names.len()) {
        (1.., _) => format!("; did you mean {}?", either(&near)),
        (0, 1..=16) => format!("; expected {}", either(&names)),
        _ => String::new(),
    };
    format!("unknown {kind} `{}`{advice}", shown(word))
}

/// Passes `word` if it is one of `names`. The error is that of [`unknown`].
pub(crate) fn among<'a>(
    kind: &str,
    word: &str,
    names: impl Iterator<Item = &'a str> + Clone,
) -> Result<String, String> {
    if names.clone().any(|name| name == word) {
        Ok(word.to_owned())
    } else {
        Err(unknown(kind, word, names))
    }
}

/// A user's word, made fit for one line of a message.
pub(crate) fn shown(word: &str) -> String {
    one_line(word, LONGEST_WORD)
}

/// At most `limit` characters of `text`, with control characters escaped.
pub(crate) fn one_line(text: &str, limit: usize) -> String {
    let mut line = String::new();
    for character in text.chars().take(limit) {
        if character.is_control() {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    if text.chars().nth(limit).is_some() { line + "..." } else { line }
}
