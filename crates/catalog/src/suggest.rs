//! Suggestions for misspelt names.

/// Edit distance is quadratic, and nothing this long is a slip of the finger.
const LONGEST_WORD: usize = 100;

/// The names that `word` is most likely a misspelling of: at most four, all equally near.
pub(crate) fn nearest<'a>(word: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    if word.len() > LONGEST_WORD {
        return Vec::new();
    }
    let word = word.to_lowercase();
    let reach = (word.len() / 3).max(1);
    let scored: Vec<_> = names
        .into_iter()
        .filter_map(|name| {
            let lower = name.to_lowercase();
            let distance = strsim::damerau_levenshtein(&word, &lower);
            // A name that was cut short is a better guess than one with a character changed.
            let cut_short = word.len() >= 3 && lower.starts_with(&word);
            (cut_short || distance <= reach).then(|| ((distance.min(reach), !cut_short), name))
        })
        .collect();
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
    match names.clone().any(|name| name == word) {
        true => Ok(word.to_owned()),
        false => Err(unknown(kind, word, names)),
    }
}

/// A user's word, made fit for one line of a message.
pub(crate) fn shown(word: &str) -> String {
    let mut shown = String::new();
    for c in word.chars().take(LONGEST_WORD) {
        if c.is_control() { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    if word.chars().nth(LONGEST_WORD).is_some() { shown + "..." } else { shown }
}
