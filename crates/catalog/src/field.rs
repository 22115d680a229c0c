//! The types of the values in data files. Each checks what it can as serde reads it.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use semver::Version;
use serde::Deserialize;
use serde::de::{self, Visitor};

use crate::version::{Range, parse_exact};
use crate::{code_object, words};

/// Declares a type that is a string in the file, and holds what `$parse` makes of that string.
macro_rules! string_field {
    ($name:ident($value:ty) = $parse:path) => {
        #[derive(PartialEq, Eq, PartialOrd, Ord, schemars::JsonSchema)]
        #[schemars(with = "String")]
        pub(crate) struct $name(pub(crate) $value);

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str($crate::field::StringParser($parse)).map(Self)
            }
        }

        impl std::ops::Deref for $name {
            type Target = $value;

            fn deref(&self) -> &$value {
                &self.0
            }
        }
    };
}
pub(crate) use string_field;

/// Parses a string while the deserializer is still at it. With `#[serde(try_from)]`, a wrong item
/// in a list would be reported on the list's first line.
pub(crate) struct StringParser<T>(pub(crate) fn(&str) -> Result<T, String>);

impl<T> Visitor<'_> for StringParser<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        self.0(text).map_err(E::custom)
    }
}

string_field!(Name(String) = words::name);
string_field!(PackageRequest(String) = words::package);
string_field!(RelativePath(String) = words::relative_path);
string_field!(AbsolutePath(String) = words::absolute_path);
string_field!(DebianVersion(String) = words::package_version);
string_field!(License(String) = words::license);
string_field!(Sha256(String) = words::sha256);
string_field!(ExactVersion(Version) = parse_exact);
string_field!(Text(String) = with_line_feeds);

/// Free text, whose lines end in a line feed however the file was saved.
fn with_line_feeds(text: &str) -> Result<String, String> {
    Ok(text.replace("\r\n", "\n"))
}

/// The strings in a list of fields.
pub(crate) fn strings(fields: &[impl Deref<Target = String>]) -> Vec<String> {
    fields.iter().map(|field| String::clone(field)).collect()
}

#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub(crate) struct VersionRange(pub(crate) Range);

impl TryFrom<String> for VersionRange {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Range::parse(&text).map(Self)
    }
}

/// An integer from `MIN` to `MAX`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "i64", bound = "T: TryFrom<i64>")]
pub(crate) struct Number<T, const MIN: i64, const MAX: i64>(pub(crate) T);

pub(crate) type Count = Number<u32, 1, { u32::MAX as i64 }>;

pub(crate) type CodeObjectVersion =
    Number<u8, { *code_object::VERSIONS.start() as i64 }, { *code_object::VERSIONS.end() as i64 }>;

impl<T: TryFrom<i64>, const MIN: i64, const MAX: i64> TryFrom<i64> for Number<T, MIN, MAX> {
    type Error = String;

    fn try_from(number: i64) -> Result<Self, String> {
        match T::try_from(number) {
            Ok(value) if (MIN..=MAX).contains(&number) => Ok(Self(value)),
            _ => Err(format!("the number must be from {MIN} to {MAX}, not {number}")),
        }
    }
}

impl<T, const MIN: i64, const MAX: i64> JsonSchema for Number<T, MIN, MAX> {
    fn schema_name() -> Cow<'static, str> {
        format!("From{MIN}To{MAX}").into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "integer", "minimum": MIN, "maximum": MAX })
    }
}

/// A list that a file may not write as `[]`. It is empty only as the default of a key left out.
#[derive(Deserialize)]
#[serde(try_from = "Vec<T>")]
pub(crate) struct NonEmpty<T>(Vec<T>);

impl<T> TryFrom<Vec<T>> for NonEmpty<T> {
    type Error = &'static str;

    fn try_from(items: Vec<T>) -> Result<Self, Self::Error> {
        if items.is_empty() { Err("the list is empty") } else { Ok(Self(items)) }
    }
}

impl<T> Default for NonEmpty<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for NonEmpty<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: JsonSchema> JsonSchema for NonEmpty<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("NonEmpty{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "array", "items": generator.subschema_for::<T>(), "minItems": 1 })
    }
}
