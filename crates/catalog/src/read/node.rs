//! Typed access to TOML values, which records what is wrong with them.

use std::cell::RefCell;
use std::fmt::Display;
use std::ops::RangeInclusive;

use toml::Spanned;
use toml::de::DeValue;

use super::Document;
use crate::suggest;

/// A value, or the place of an absent one. An absent value reads as empty, with no complaint.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    document: &'a Document<'a>,
    key: &'a str,
    value: Option<&'a DeValue<'a>>,
    offset: usize,
}

impl<'a> Node<'a> {
    pub(super) fn new(
        document: &'a Document<'a>,
        key: &'a str,
        value: Option<&'a Spanned<DeValue<'a>>>,
        parent_offset: usize,
    ) -> Self {
        let offset = value.map_or(parent_offset, |value| value.span().start);
        Self { document, key, value: value.map(Spanned::get_ref), offset }
    }

    pub(crate) fn child(self, key: &'a str) -> Self {
        Self::new(self.document, key, self.value.and_then(|value| value.get(key)), self.offset)
    }

    pub(crate) fn exists(self) -> bool {
        self.value.is_some()
    }

    pub(crate) fn error(self, message: impl Into<String>) {
        self.document.problems.add(self.document.path, self.document.line(self.offset), message);
    }

    fn expect<T>(self, kind: &str, view: impl FnOnce(&'a DeValue<'a>) -> Option<T>) -> Option<T> {
        let value = self.value?;
        view(value).or_else(|| {
            let (key, found) = (suggest::shown(self.key), value.type_str());
            self.error(format!("expected {kind} for `{key}`, found {found}"));
            None
        })
    }

    pub(crate) fn str(self) -> Option<&'a str> {
        self.expect("a string", DeValue::as_str)
    }

    /// A string whose lines end in a line feed, however the file was saved.
    pub(crate) fn text(self) -> String {
        self.str().unwrap_or_default().replace("\r\n", "\n")
    }

    /// A string, through a parser whose error is the message.
    pub(crate) fn parse<T>(self, parser: impl FnOnce(&'a str) -> Result<T, String>) -> Option<T> {
        parser(self.str()?).map_err(|message| self.error(message)).ok()
    }

    /// A string that must be one of `names`.
    pub(crate) fn one_of<'n>(
        self,
        kind: &str,
        names: impl Iterator<Item = &'n str> + Clone,
    ) -> Option<&'a str> {
        self.parse(|word| suggest::among(kind, word, names).map(|_| word))
    }

    pub(crate) fn flag(self) -> Option<bool> {
        self.expect("`true` or `false`", DeValue::as_bool)
    }

    pub(crate) fn number_in<T>(self, range: RangeInclusive<T>) -> Option<T>
    where
        T: TryFrom<i64> + PartialOrd + Display,
    {
        let written = self.expect("an integer", DeValue::as_integer)?;
        let number = i64::from_str_radix(written.as_str(), written.radix()).ok();
        let number = number.and_then(|n| T::try_from(n).ok()).filter(|n| range.contains(n));
        if number.is_none() {
            self.error(format!("`{}` must be from {} to {}", self.key, range.start(), range.end()));
        }
        number
    }

    /// A positive number.
    pub(crate) fn count(self) -> u32 {
        self.number_in(1..=u32::MAX).unwrap_or_default()
    }

    pub(crate) fn items(self) -> impl Iterator<Item = Self> {
        let items =
            self.expect("a list", DeValue::as_array).into_iter().flat_map(|list| list.iter());
        items.map(move |item| Self::new(self.document, self.key, Some(item), self.offset))
    }

    /// The items of a list that may not be empty.
    pub(crate) fn some_items(self) -> impl Iterator<Item = Self> {
        if self.value.and_then(DeValue::as_array).is_some_and(|list| list.is_empty()) {
            self.error(format!("`{}` is empty", self.key));
        }
        self.items()
    }

    /// A table whose keys are names that its author chose.
    pub(crate) fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        let entries = self.expect("a table", DeValue::as_table).into_iter().flatten();
        entries.map(move |(key, value)| {
            let name: &str = key.get_ref();
            let node = Self::new(self.document, name, Some(value), self.offset);
            (name, Self { offset: key.span().start, ..node })
        })
    }

    /// Checks the key that this value stands under.
    pub(crate) fn check_key<T>(self, parser: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        parser(self.key).map_err(|message| self.error(message)).ok()
    }

    /// A table whose keys the format fixes.
    pub(crate) fn table(self) -> Table<'a> {
        let value = self.expect("a table", |value| value.is_table().then_some(value));
        Table { node: Self { value, ..self }, asked: RefCell::default() }
    }
}

/// A table that, when dropped, reports every key that was never asked for.
pub(crate) struct Table<'a> {
    node: Node<'a>,
    asked: RefCell<Vec<&'static str>>,
}

impl<'a> Table<'a> {
    pub(crate) fn get(&self, key: &'static str) -> Node<'a> {
        #[cfg(test)]
        crate::schema::tests::note(key);
        let mut asked = self.asked.borrow_mut();
        if !asked.contains(&key) {
            asked.push(key);
        }
        self.node.child(key)
    }

    pub(crate) fn need(&self, key: &'static str) -> Node<'a> {
        let child = self.get(key);
        if self.node.exists() && !child.exists() {
            self.node.error(format!("`{key}` is missing"));
        }
        child
    }
}

impl Drop for Table<'_> {
    fn drop(&mut self) {
        let asked = self.asked.borrow();
        for (key, node) in self.node.entries().filter(|(key, _)| !asked.contains(key)) {
            node.error(suggest::unknown("key", key, asked.iter().copied()));
        }
    }
}
