//! Reading `manifests/targets.toml`.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::list::product_key;
use super::{Device, Matrix, Processor, Product, Simd, Targets, Tuning};
use crate::component::CODE_OBJECTS;
use crate::evidence::{Sources, Strength};
use crate::read::{Document, Node, Table, words};
use crate::suggest;

impl Targets {
    /// Reads the files. A later one adds to the families, and adds or replaces architectures and
    /// processors. A known processor's table with no `architecture` only adds products.
    pub(crate) fn read(documents: &[Document<'_>]) -> Self {
        let roots: Vec<_> = documents.iter().map(Document::root).collect();
        let sources: Vec<_> = roots.iter().map(Sources::read).collect();
        let (mut architectures, mut tables) = (BTreeMap::new(), Vec::new());
        for (layer, (root, sources)) in roots.iter().zip(&sources).enumerate() {
            let part = |key| if layer == 0 { root.need(key) } else { root.get(key) }.entries();
            let read =
                |(name, node): (_, Node<'_>)| (name, architecture(name, &node.table(), sources));
            architectures.extend(part("architectures").map(read));
            tables.extend(part("processors").map(|(name, node)| (name, (layer, node))));
        }
        let nodes: BTreeMap<_, _> = tables.iter().copied().collect();
        let names: Vec<_> = nodes.keys().copied().collect();
        let mut families = BTreeMap::<_, Vec<_>>::new();
        for (name, node) in roots.iter().flat_map(|root| root.get("families").entries()) {
            node.check_key(words::name);
            if nodes.contains_key(name) {
                node.error(format!("`{name}` is already a processor"));
            }
            families.entry(name.to_owned()).or_default().extend(processor_names(node, &names));
        }

        let mut processors = BTreeMap::<_, Processor>::new();
        for (name, (layer, node)) in tables {
            node.check_key(words::name);
            let table = node.table();
            if let Some(known) = processors.get_mut(name)
                && !table.get("architecture").exists()
            {
                let mut more = products(&table);
                more.retain(|new| known.products.iter().all(|old| old.name != new.name));
                known.products.extend(more);
                continue;
            }
            let base =
                table.need("architecture").one_of("architecture", architectures.keys().copied());
            let families = families.iter().filter(|(_, members)| members.iter().any(|m| m == name));
            let base = Processor {
                name: name.to_owned(),
                families: families.map(|(family, _)| family.clone()).collect(),
                ..base.map(|base| architectures[base].clone()).unwrap_or_default()
            };
            processors.insert(name, processor(base, &table, &names, &sources[layer]));
        }
        let mut processors: Vec<_> = processors.into_values().collect();
        processors.sort_by_key(|processor| (processor.is_generic(), processor.generation));

        let products = relate(&mut processors, &nodes);
        Self { processors: processors.into_iter().map(Arc::new).collect(), families, products }
    }
}

/// Checks the processors against each other, and joins generic targets to their members.
///
/// `nodes` has each one's table, with the number of its file. Gives each product's processor.
fn relate(
    processors: &mut [Processor],
    nodes: &BTreeMap<&str, (usize, Node<'_>)>,
) -> BTreeMap<String, usize> {
    // Of two that clash, the one from the later file is blamed.
    let mut indexes: Vec<_> = (0..processors.len()).collect();
    indexes.sort_by_key(|index| nodes[processors[*index].name.as_str()].0);
    let mut products = BTreeMap::new();
    for (place, &index) in indexes.iter().enumerate() {
        let (_, node) = nodes[processors[index].name.as_str()];
        check_relatives(processors, index, &indexes[..place], node);
        for product in &processors[index].products {
            if let Some(other) = products.insert(product_key(&product.name), index) {
                node.error(format!(
                    "`{}` is already a product of {}",
                    product.name, processors[other].name
                ));
            }
        }
        let generics = processors.iter().filter(|it| it.members.contains(&processors[index].name));
        processors[index].generic_machines = generics.map(|it| it.elf_machine).collect();
        let first = processors[index].members.first();
        if let Some(member) = processors.iter().find(|other| Some(&other.name) == first) {
            processors[index].device = member.device.clone();
        }
    }
    products
}

/// What the processors of one architecture have in common.
fn architecture(name: &str, table: &Table<'_>, sources: &Sources<'_>) -> Processor {
    let wave_size = |node: Node<'_>| {
        let size = node.count();
        if ![0, 32, 64].contains(&size) {
            node.error("a wave size is 32 or 64");
        }
        size
    };
    let wave_sizes: Vec<_> = table.need("wave-sizes").some_items().map(wave_size).collect();
    let default = table.need("default-wave-size");
    let default_wave_size = default.count();
    if default.exists() && !wave_sizes.contains(&default_wave_size) {
        default.error("the default is not one of `wave-sizes`");
    }
    let matrix = table.need("matrix").parse(|text| match text {
        "none" => Ok(Matrix::None),
        "wmma" => Ok(Matrix::Wmma),
        "mfma" => Ok(Matrix::Mfma),
        _ => Err(suggest::unknown("kind of matrix instruction", text, ["none", "wmma", "mfma"])),
    });
    Processor {
        architecture: name.to_owned(),
        generation: table.need("generation").count(),
        wave_sizes,
        default_wave_size,
        lds_bytes: table.need("lds-bytes").count(),
        vgprs: table.need("vgprs").count(),
        agprs: table.get("agprs").count(),
        sgprs: table.need("sgprs").count(),
        simd: simd(table),
        max_workgroup_size: table.need("max-workgroup-size").count(),
        matrix: matrix.unwrap_or_default(),
        limits_evidence: sources.evidence(table),
        ..Processor::default()
    }
}

fn processor(
    base: Processor,
    table: &Table<'_>,
    names: &[&str],
    sources: &Sources<'_>,
) -> Processor {
    let features: Vec<_> = (table.get("features").items())
        .filter_map(|node| node.one_of("feature", ["sramecc", "xnack"].into_iter()))
        .collect();
    let members = table.get("members");
    let device =
        if members.exists() { Device::default() } else { device(&table.need("device").table()) };
    let borrow_from = table.get("borrow-from").one_of("processor", names.iter().copied());
    Processor {
        elf_machine: table.need("elf-machine").number_in(1..=u8::MAX).unwrap_or_default(),
        xnack: features.contains(&"xnack"),
        sramecc: features.contains(&"sramecc"),
        min_code_object: table.get("min-code-object").number_in(CODE_OBJECTS),
        simd: simd(table).or(base.simd),
        members: processor_names(members, names),
        runs_code_of: (table.get("runs-code-of").one_of("processor", names.iter().copied()))
            .map(str::to_owned),
        products: products(table),
        device,
        tuning: Tuning {
            logic: table
                .get("logic")
                .items()
                .filter_map(|node| node.parse(words::relative_path))
                .collect(),
            borrow_from: borrow_from.map(str::to_owned),
        },
        evidence: sources.evidence(table),
        ..base
    }
}

fn products(table: &Table<'_>) -> Vec<Product> {
    let list = |key, strength| {
        table.get(key).items().filter_map(move |node| {
            node.parse(|name| match product_key(name).is_empty() {
                true => Err(format!("`{name}` names no particular product")),
                false => Ok(Product { name: name.to_owned(), strength }),
            })
        })
    };
    list("products", Strength::Documented)
        .chain(list("unverified-products", Strength::Unverified))
        .collect()
}

fn simd(parent: &Table<'_>) -> Option<Simd> {
    let table = Some(parent.get("simd")).filter(|node| node.exists())?.table();
    Some(Simd {
        waves: table.need("waves").count(),
        vgprs: table.need("vgprs").count(),
        vgpr_granule: table.need("vgpr-granule").count(),
        sgprs: table.get("sgprs").number_in(1..=u32::MAX),
    })
}

fn device(table: &Table<'_>) -> Device {
    Device {
        name: table.need("name").text(),
        compute_units: table.need("compute-units").count(),
        integrated: table.get("integrated").flag().unwrap_or(false),
        strength: table.need("strength").parse(Strength::parse).unwrap_or_default(),
    }
}

fn processor_names(list: Node<'_>, names: &[&str]) -> Vec<String> {
    let known =
        list.some_items().filter_map(|node| node.one_of("processor", names.iter().copied()));
    known.map(str::to_owned).collect()
}

fn check_relatives(processors: &[Processor], index: usize, earlier: &[usize], node: Node<'_>) {
    let this = &processors[index];
    for (other_index, other) in processors.iter().enumerate() {
        let name = &other.name;
        let same_machine = other.elf_machine == this.elf_machine && this.elf_machine != 0;
        if same_machine && earlier.contains(&other_index) {
            node.error(format!("{name} has the same `elf-machine`"));
        }
        if this.members.contains(name) && other.is_generic() {
            node.error(format!("the member {name} is itself generic"));
        }
        if this.runs_code_of.as_ref() == Some(name) && other.architecture != this.architecture {
            node.error(format!("{name} has another architecture, so its code cannot be run"));
        }
        if this.tuning.borrow_from.as_ref() == Some(name) && other.tuning.logic.is_empty() {
            node.error(format!("{name} has no `logic` to borrow"));
        }
    }
}
