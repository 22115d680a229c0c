//! JSON schemas of the files that people write, for editors and linters.
//!
//! They give the keys, their types and their meaning. They cannot say what depends on another
//! file, or on whether a file is in an overlay.

use schemars::Schema;
use schemars::transform::{RecursiveTransform, Transform};
use serde_json::Value;

use crate::component::file::ComponentFile;
use crate::device::file::DevicesFile;
use crate::lock::file::LockFile;
use crate::matrix::MatrixFile;
use crate::read::FileKind;
use crate::recipe::file::RecipeFile;
use crate::shipped::DistrosFile;
use crate::stack::file::StackFile;
use crate::suite::UpstreamSuite;
use crate::target::TargetsFile;
use crate::waiver::WaiversFile;

/// Each kind of file by name, with its schema.
pub fn schemas() -> Vec<(&'static str, Value)> {
    vec![
        ("component", for_toml::<ComponentFile>()),
        ("devices", for_toml::<DevicesFile>()),
        ("distros", for_toml::<DistrosFile>()),
        ("lock", for_toml::<LockFile>()),
        ("matrix", for_toml::<MatrixFile>()),
        ("recipe", for_toml::<RecipeFile>()),
        ("stack", for_toml::<StackFile>()),
        ("suite", for_toml::<UpstreamSuite>()),
        ("targets", for_toml::<TargetsFile>()),
        ("waivers", for_toml::<WaiversFile>()),
    ]
}

fn for_toml<T: FileKind>() -> Value {
    let mut schema = Schema::try_from(T::schema()).expect("a file's schema is an object");
    RecursiveTransform(forbid_null).transform(&mut schema);
    schema.to_value()
}

/// schemars lets an optional key be `null`, which TOML does not have.
fn forbid_null(schema: &mut Schema) {
    if let Some(Value::Array(types)) = schema.get("type")
        && let [only, null] = &types[..]
        && null == "null"
    {
        schema.insert("type".to_owned(), only.clone());
    }
    if let Some(Value::Array(choices)) = schema.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
}
