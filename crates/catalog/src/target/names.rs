//! Reads the names that people, shops, build systems and `lspci` have for GPUs.

use rocsmith_diagnostic::{Error, Result};

use super::id::TargetId;
use super::list::Targets;
use crate::suggest::{self, shown};

/// More words than any product's name has, with its maker and brand.
const LONGEST_NAME: usize = 9;

/// What the driver calls the GPU of many APUs. It tells nothing.
const ANY_APU: [&str; 2] = ["Radeon", "Graphics"];

pub(super) const SEE_TARGETS: &str = "`rocsmith targets` lists every target, family and product";

/// What is left of a name without case, spacing and punctuation.
pub(super) fn plain_key(name: &str) -> String {
    let name = name.to_lowercase().replace("(tm)", "");
    name.chars().filter(|character| character.is_alphanumeric()).collect()
}

/// The same, and without the words that people leave out of a product's name.
pub(crate) fn product_key(name: &str) -> String {
    let key = plain_key(name);
    let brands = ["amd", "radeon", "instinct", "rx"];
    let bare = brands.iter().fold(&*key, |key, brand| key.strip_prefix(brand).unwrap_or(key));
    bare.strip_suffix("graphics").unwrap_or(bare).to_owned()
}

/// One target in a list.
pub(super) struct Entry {
    pub(super) target: TargetId,
    /// The [`product_key`] of the product that stood for it, if one did.
    pub(super) product: Option<String>,
}

impl Targets {
    pub(super) fn entries(&self, list: &str) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for line in list.lines() {
            if line.contains('[') {
                entries.push(self.pci_device(line)?);
                continue;
            }
            // Gentoo writes each target as a USE flag, with `-` before one that is turned off.
            let words =
                line.split_whitespace().filter(|word| !word.starts_with("-amdgpu_targets_"));
            let line = Vec::from_iter(words).join(" ").replace("amdgpu_targets_", "");
            for piece in line.split([',', ';']) {
                entries.extend(self.entries_in_words(&words_of(piece))?);
            }
        }
        Ok(entries)
    }

    fn entries_in_words(&self, words: &[&str]) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        // Product names have spaces, so an unknown word may belong to the words before it.
        let mut next = 0;
        let mut phrase_start = 0;
        while next < words.len() {
            if let Some(named) = self.word(words[next])? {
                entries.extend(named.into_iter().map(|target| Entry { target, product: None }));
                next += 1;
                phrase_start = next;
            } else if let Some((length, entry)) = self.product(&words[next..]) {
                entries.push(entry);
                phrase_start = next;
                next += length;
            } else if self.is_retail_word(words[next]) || words[next..].starts_with(&ANY_APU) {
                next += 1;
            } else if looks_like_id(words[next]) {
                return Err(self.unknown(words[next]));
            } else {
                let phrase = words[phrase_start..].iter().take_while(|word| !looks_like_id(word));
                return Err(self.unknown(&phrase.copied().collect::<Vec<_>>().join(" ")));
            }
        }
        if entries.is_empty() && !words.is_empty() {
            return Err(self.unknown(&words.join(" ")));
        }
        Ok(entries)
    }

    /// Reads `CHIP [PRODUCTS]`, alone or in a whole line of `lspci`. The chip decides. Where one
    /// name is used for several chips, the first product does.
    fn pci_device(&self, line: &str) -> Result<Entry> {
        let device = line.rsplit_once("[AMD/ATI]").map_or(line, |(_, device)| device).trim();
        let mut names = device.split(['[', ']']).take(2);
        let found = names.find_map(|name| self.product(&words_of(&name.replace('/', " "))));
        let (_, Entry { target, .. }) = found.ok_or_else(|| self.unknown(device))?;
        Ok(Entry { target, product: None })
    }

    /// A processor or family, with settings.
    fn word(&self, word: &str) -> Result<Option<Vec<TargetId>>> {
        // File and folder names have `-` in place of `:`.
        let id = word.to_lowercase().replace("-xnack", ":xnack").replace("-sramecc", ":sramecc");
        let mut parts = id.split(':');
        let name = parts.next().unwrap_or_default();
        let mut targets: Vec<_> = match (self.shared(name), self.families.get(name)) {
            (Some(processor), _) => vec![TargetId::new(processor)],
            (_, Some(family)) => {
                family.iter().flat_map(|member| self.shared(member)).map(TargetId::new).collect()
            }
            _ => return Ok(None),
        };
        for setting in parts {
            for target in &mut targets {
                let context = || format!("`{}` is not a possible target", shown(word));
                target.set(setting).map_err(|error| error.context(context()))?;
            }
        }
        Ok(Some(targets))
    }

    /// The longest name of a product or a chip that `words` begin with, and its length in words.
    fn product(&self, words: &[&str]) -> Option<(usize, Entry)> {
        (1..=words.len().min(LONGEST_NAME)).rev().find_map(|length| {
            let name = words[..length].concat();
            let key = product_key(&name);
            let (index, product) = match self.products.get(&key) {
                Some(index) => (index, Some(key)),
                None => (self.chips.get(&plain_key(&name))?, None),
            };
            Some((length, Entry { target: TargetId::new(&self.processors[*index]), product }))
        })
    }

    /// A maker's name or a size of memory, as in `Sapphire RX 6700 XT 12GB`.
    fn is_retail_word(&self, word: &str) -> bool {
        let key = plain_key(word);
        let unit = key.trim_start_matches(|character: char| character.is_ascii_digit());
        self.retail_words.contains(&key) || unit == "gb" || unit == "g" && unit != key
    }

    pub(super) fn unknown(&self, written: &str) -> Error {
        let error = Error::bad_input(format!("unknown target `{}`", shown(written)));
        let lower = written.to_lowercase();
        let run_together: Vec<_> = lower
            .split("gfx")
            .skip(1)
            .map(|rest| format!("gfx{}", rest.trim_end_matches([':', '/', '|'])))
            .collect();
        if run_together.len() > 1
            && run_together.iter().all(|id| matches!(self.word(id), Ok(Some(_))))
        {
            return error.hint(format!("did you mean `{}`?", shown(&run_together.join(","))));
        }
        let name = lower.split(':').next().unwrap_or_default();
        let prefixed = format!("gfx{name}");
        let mut near = match self.processor(&prefixed) {
            Some(processor) => vec![processor.name.as_str()],
            None => suggest::nearest(name, self.names()),
        };
        if near.is_empty() {
            near = suggest::nearest(name, self.families.keys().map(String::as_str));
        }
        if near.is_empty() {
            // A product with another number is no misspelling, and may well have another GPU.
            let key = product_key(written);
            let digits = |key: &str| key.replace(|letter: char| !letter.is_ascii_digit(), "");
            let alike = self.products.keys().filter(|other| digits(other) == digits(&key));
            let keys = suggest::nearest(&key, alike.map(String::as_str));
            let products = self
                .processors()
                .flat_map(|processor| &processor.products)
                .map(|product| product.name.as_str());
            near = products.filter(|name| keys.contains(&product_key(name).as_str())).collect();
        }
        if near.is_empty() {
            return error.hint(SEE_TARGETS);
        }
        error.hint(format!("did you mean {}?", suggest::either(&near))).hint(SEE_TARGETS)
    }
}

/// The words of `text`, without the quotes, the name of a setting and the triple that come with
/// them when a build's flags are pasted.
fn words_of(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for word in text.split_whitespace() {
        let value = word.rsplit('=').next().unwrap_or(word);
        let id = value.split_once("amdhsa-").map_or(value, |(_, id)| id.trim_start_matches('-'));
        words.extend(id.split(['_', '"', '\'', '\u{feff}']).filter(|word| !word.is_empty()));
    }
    words
}

fn looks_like_id(word: &str) -> bool {
    word.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("gfx"))
}
