//! A node of the selection tree, as it is read.
//!
//! Serde reads a tagged enum by copying all that is under it, and so would copy each size table
//! once for every level above it. This has the fields of every kind of node, and is read directly.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Decision, Library, Property, Row, TableRow};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Fields {
    #[serde(rename = "type")]
    kind: String,
    rows: Option<Vec<Row>>,
    property: Option<Property>,
    map: Option<BTreeMap<String, Library>>,
    value: Option<String>,
    properties: Option<Vec<Property>>,
    table: Option<Vec<TableRow>>,
    distance: Option<String>,
    index: Option<u32>,
    features: Option<Vec<rmpv::Value>>,
    trees: Option<Vec<Decision>>,
    null_value: Option<Box<Library>>,
}

impl TryFrom<Fields> for Library {
    type Error = String;

    fn try_from(it: Fields) -> Result<Self, String> {
        fn need<T>(field: Option<T>, name: &str) -> Result<T, String> {
            field.ok_or_else(|| format!("missing field `{name}`"))
        }
        Ok(match it.kind.as_str() {
            "Hardware" => Self::Hardware { rows: need(it.rows, "rows")? },
            "Problem" => Self::Problem { rows: need(it.rows, "rows")? },
            "ProblemMap" => Self::ProblemMap {
                property: need(it.property, "property")?,
                map: need(it.map, "map")?,
            },
            "Placeholder" => Self::Placeholder { value: need(it.value, "value")? },
            "Matching" => Self::Matching {
                properties: need(it.properties, "properties")?,
                table: need(it.table, "table")?,
                distance: need(it.distance, "distance")?,
            },
            "Single" => Self::Single { index: need(it.index, "index")? },
            "DecisionTree" => Self::DecisionTree {
                features: need(it.features, "features")?,
                trees: need(it.trees, "trees")?,
                // In rocBLAS 5 a forest has no answer of its own, and leaves it to the next branch.
                null_value: it.null_value.unwrap_or_else(|| Self::Problem { rows: vec![] }.into()),
            },
            other => return Err(format!("unknown kind of library `{other}`")),
        })
    }
}
