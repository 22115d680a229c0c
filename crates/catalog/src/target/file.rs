//! Reads `manifests/targets.toml`, and the overlays' files that add to it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::list::Targets;
use super::names::{plain_key, product_key};
use super::processor::{Matrix, Processor, Product, Simd, SimulatedDevice, Tuning};
use crate::citation::{Sources, Strength};
use crate::field::{CodeObjectVersion, Count, Name, NonEmpty, Number, RelativePath, Text, strings};
use crate::read::{FileError, FileKind, Located, Problem, TomlFile, check_each};
use crate::suggest::among;

/// The GPUs.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
#[schemars(title = "manifests/targets.toml")]
pub(crate) struct TargetsFile {
    /// Where the facts are from, each under a key.
    #[serde(default)]
    sources: Sources,
    /// What related processors share. Only an overlay may leave this out.
    architectures: Option<BTreeMap<String, ArchitectureTable>>,
    /// Each GPU and generic target, by its gfx name. Only an overlay may leave this out.
    processors: Option<BTreeMap<Name, Located<ProcessorTable>>>,
    /// Names for lists of processors.
    #[serde(default)]
    families: BTreeMap<Located<Name>, NonEmpty<Located<String>>>,
    /// Words that shops put around a product's name, such as a card's maker. They are passed over.
    #[serde(default)]
    retail_words: Vec<Text>,
}

impl FileKind for TargetsFile {}

impl TargetsFile {
    /// The `device` that this file gives `processor`, if its name has this [`product_key`].
    pub(crate) fn simulated(&self, processor: &str, key: &str) -> Option<SimulatedDevice> {
        let device = self.table(processor)?.device.as_ref()?;
        (product_key(&device.name) == key).then(|| device.to_device())
    }

    /// Whether this file gives `processor` a product whose name has this [`product_key`].
    pub(crate) fn has_product(&self, processor: &str, key: &str) -> bool {
        self.table(processor).is_some_and(|table| {
            let mut names = table.products.iter().chain(&table.unverified_products);
            names.any(|name| product_key(name) == key)
        })
    }

    fn table(&self, processor: &str) -> Option<&ProcessorTable> {
        let mut tables = self.processors.iter().flatten();
        tables.find(|(name, _)| name.as_str() == processor).map(|(_, table)| &**table)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct ArchitectureTable {
    /// The leading number of its processors' names.
    generation: Count,
    /// The numbers of lanes that a wave can have: 32, 64 or both.
    wave_sizes: NonEmpty<Located<u32>>,
    /// One of `wave-sizes`.
    default_wave_size: Located<u32>,
    /// The LDS that a workgroup can have.
    lds_bytes: Count,
    /// The vector registers that a kernel can have.
    vgprs: Count,
    /// The accumulation registers that a kernel can have.
    agprs: Option<Count>,
    /// The scalar registers that a kernel can have.
    sgprs: Count,
    /// The most threads in a workgroup.
    max_workgroup_size: Count,
    /// Its matrix instructions.
    matrix: Matrix,
    /// What one SIMD holds, for occupancy.
    simd: Option<SimdTable>,
    /// How well it is known.
    strength: Strength,
    /// A key of `sources`.
    source: Located<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct SimdTable {
    /// The most waves at once.
    waves: Count,
    /// Its vector registers, for each lane.
    vgprs: Count,
    /// The step in which vector registers are handed out.
    vgpr_granule: Count,
    /// Its scalar registers, where they limit the waves.
    sgprs: Option<Count>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
#[schemars(extend("dependencies" = { "architecture": ["elf-machine", "strength", "source"] }))]
struct ProcessorTable {
    /// A key of `architectures`. An overlay that only adds products leaves it out.
    architecture: Option<Located<String>>,
    /// Its `EF_AMDGPU_MACH`.
    elf_machine: Option<Number<u8, 1, 255>>,
    /// The settings that a target ID can have.
    features: Option<Vec<Feature>>,
    /// The product that the simulator poses as, and the default in `devices.toml`. A generic
    /// target has none.
    device: Option<DeviceTable>,
    /// The processors that a generic target runs on.
    #[serde(default)]
    members: NonEmpty<Located<String>>,
    /// The products that have it.
    #[serde(default)]
    products: Vec<Located<String>>,
    /// Products that are said to have it, which no source confirms.
    #[serde(default)]
    unverified_products: Vec<Located<String>>,
    /// The names of its chips, as the kernel, Mesa and `lspci` have them.
    code_names: Option<Vec<Text>>,
    /// Its folders of logic files: the general one, then its variants.
    logic: Option<Vec<RelativePath>>,
    /// The processor whose tuning it gets where it has none.
    borrow_from: Option<Located<String>>,
    /// The processor whose file in `tuning/` it uses, if it has none of its own.
    tuned_as: Option<Located<String>>,
    /// The lowest code object version that can name it.
    min_code_object: Option<CodeObjectVersion>,
    /// The GPU that `HSA_OVERRIDE_GFX_VERSION` may be suggested for.
    runs_code_of: Option<Located<String>>,
    /// What one SIMD holds, if that differs from its architecture.
    simd: Option<SimdTable>,
    /// How well it is known.
    strength: Option<Strength>,
    /// A key of `sources`.
    source: Option<Located<String>>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Feature {
    Sramecc,
    Xnack,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct DeviceTable {
    /// A product's name.
    name: Text,
    /// How many compute units that product has.
    compute_units: Count,
    /// Whether it is an APU.
    #[serde(default)]
    integrated: bool,
    /// How well the number of compute units is known.
    strength: Strength,
}

/// What a processor's table may refer to, gathered from all the files.
#[derive(Default)]
struct Definitions<'a> {
    /// Each holds what the processors of that architecture have in common.
    architectures: BTreeMap<&'a str, Processor>,
    processors: BTreeSet<&'a str>,
    families: BTreeMap<String, Vec<String>>,
}

/// A processor's table, with the index of the file that has it.
type Origin<'a> = (usize, &'a Located<ProcessorTable>);

impl Targets {
    /// Reads the files. A later one adds to the families, and adds or replaces architectures and
    /// processors. A known processor's table with no `architecture` only adds products.
    pub(crate) fn read(files: &[TomlFile<TargetsFile>]) -> Result<Self, FileError> {
        let definitions = Definitions::read(files)?;
        let mut by_name = BTreeMap::<&str, Processor>::new();
        let mut origins = BTreeMap::<&str, Origin<'_>>::new();
        for (file_index, file) in files.iter().enumerate() {
            for (name, table) in file.content.processors.iter().flatten() {
                origins.insert(name, (file_index, table));
                if let Some(known) = by_name.get_mut(name.as_str())
                    && table.architecture.is_none()
                {
                    add_products(known, table).map_err(|problem| file.locate(problem))?;
                } else {
                    let processor =
                        file.read(|file| definitions.processor(name, table, &file.sources))?;
                    by_name.insert(name, processor);
                }
            }
        }
        let mut processors: Vec<_> = by_name.into_values().collect();
        processors.sort_by_key(|processor| (processor.is_generic(), processor.generation));

        // Of two processors that clash, the one from the later file is blamed.
        let mut in_file_order = Vec::from_iter(0..processors.len());
        in_file_order.sort_by_key(|index| origins[processors[*index].name.as_str()].0);
        let mut products = BTreeMap::new();
        let mut chips = BTreeMap::new();
        for (place, &index) in in_file_order.iter().enumerate() {
            let (file_index, table) = origins[processors[index].name.as_str()];
            let refusal = |message: String| files[file_index].locate(table.problem(message));
            check_against_others(&processors, index, &in_file_order[..place]).map_err(refusal)?;
            for Product { name, .. } in &processors[index].products {
                if let Some(other) = products.insert(product_key(name), index) {
                    let owner = &processors[other].name;
                    return Err(refusal(format!("`{name}` is already a product of {owner}")));
                }
            }
            for name in &processors[index].code_names {
                if let Some(other) = chips.insert(plain_key(name), index) {
                    let owner = &processors[other].name;
                    return Err(refusal(format!("`{name}` is already a chip of {owner}")));
                }
            }
            link_generic_targets(&mut processors, index);
        }
        let processors = processors.into_iter().map(Arc::new).collect();
        let retail_words = files.iter().flat_map(|file| &file.content.retail_words);
        let retail_words = retail_words.map(|word| plain_key(word)).collect();
        Ok(Self { processors, families: definitions.families, products, chips, retail_words })
    }
}

impl<'a> Definitions<'a> {
    fn read(files: &'a [TomlFile<TargetsFile>]) -> Result<Self, FileError> {
        let mut definitions = Self::default();
        for (file_index, file) in files.iter().enumerate() {
            let TargetsFile { sources, architectures, processors, .. } = &file.content;
            if file_index == 0 && architectures.is_none() {
                return Err(file.locate(Problem::missing("architectures")));
            }
            if file_index == 0 && processors.is_none() {
                return Err(file.locate(Problem::missing("processors")));
            }
            for (name, table) in architectures.iter().flatten() {
                let common =
                    table.to_processor(name, sources).map_err(|problem| file.locate(problem))?;
                definitions.architectures.insert(name, common);
            }
            definitions
                .processors
                .extend(processors.iter().flatten().map(|(name, _)| name.as_str()));
        }
        for file in files {
            file.read(|file| definitions.add_families(file))?;
        }
        Ok(definitions)
    }

    fn add_families(&mut self, file: &TargetsFile) -> Result<(), Problem> {
        for (name, members) in &file.families {
            if self.processors.contains(name.as_str()) {
                return Err(name.problem(format!("`{}` is already a processor", name.as_str())));
            }
            let members = check_each(members, |member| self.processor_name(member))?;
            self.families.entry(name.to_string()).or_default().extend(members);
        }
        Ok(())
    }

    fn processor_name(&self, name: &str) -> Result<String, String> {
        among("processor", name, self.processors.iter().copied())
    }

    fn processor(
        &self,
        name: &str,
        table: &Located<ProcessorTable>,
        sources: &Sources,
    ) -> Result<Processor, Problem> {
        let architecture = table
            .needs("architecture", &table.architecture)?
            .check(|name| among("architecture", name, self.architectures.keys().copied()))?;
        let common = self.architectures[architecture.as_str()].clone();
        let device = if table.members.is_empty() {
            table.needs("device", &table.device)?.to_device()
        } else if table.device.is_some() {
            return Err(
                table.problem("a generic target has no `device`: it uses its first member's")
            );
        } else {
            SimulatedDevice::default()
        };
        let other_processor = |name: &Option<Located<String>>| match name {
            Some(name) => name.check(|name| self.processor_name(name)).map(Some),
            None => Ok(None),
        };
        let features = table.features.as_deref().unwrap_or_default();
        let families =
            self.families.iter().filter(|(_, members)| members.iter().any(|member| member == name));
        let strength = *table.needs("strength", &table.strength)?;
        Ok(Processor {
            name: name.to_owned(),
            families: families.map(|(family, _)| family.clone()).collect(),
            elf_machine: table.needs("elf-machine", &table.elf_machine)?.0,
            xnack: features.contains(&Feature::Xnack),
            sramecc: features.contains(&Feature::Sramecc),
            min_code_object: table.min_code_object.map(|version| version.0),
            simd: table.simd.as_ref().map(SimdTable::to_simd).or(common.simd),
            members: check_each(&table.members, |member| self.processor_name(member))?,
            runs_code_of: other_processor(&table.runs_code_of)?,
            products: table.all_products()?,
            code_names: table.code_names.iter().flatten().map(|name| name.to_string()).collect(),
            device,
            tuning: Tuning {
                logic: strings(table.logic.as_deref().unwrap_or_default()),
                borrow_from: other_processor(&table.borrow_from)?,
                tuned_as: other_processor(&table.tuned_as)?,
            },
            citation: sources.cite(table.needs("source", &table.source)?, strength)?,
            ..common
        })
    }
}

impl ArchitectureTable {
    /// A processor with only the fields that an architecture decides.
    fn to_processor(&self, name: &str, sources: &Sources) -> Result<Processor, Problem> {
        let mut wave_sizes = Vec::new();
        for size in self.wave_sizes.iter() {
            if !matches!(**size, 32 | 64) {
                return Err(size.problem("a wave size is 32 or 64"));
            }
            wave_sizes.push(**size);
        }
        if !wave_sizes.contains(&self.default_wave_size) {
            return Err(self.default_wave_size.problem("the default is not one of `wave-sizes`"));
        }
        Ok(Processor {
            architecture: name.to_owned(),
            generation: self.generation.0,
            wave_sizes,
            default_wave_size: *self.default_wave_size,
            lds_bytes: self.lds_bytes.0,
            vgprs: self.vgprs.0,
            agprs: self.agprs.map_or(0, |agprs| agprs.0),
            sgprs: self.sgprs.0,
            simd: self.simd.as_ref().map(SimdTable::to_simd),
            max_workgroup_size: self.max_workgroup_size.0,
            matrix: self.matrix,
            limits_citation: sources.cite(&self.source, self.strength)?,
            ..Processor::default()
        })
    }
}

impl SimdTable {
    fn to_simd(&self) -> Simd {
        Simd {
            waves: self.waves.0,
            vgprs: self.vgprs.0,
            vgpr_granule: self.vgpr_granule.0,
            sgprs: self.sgprs.map(|sgprs| sgprs.0),
        }
    }
}

impl DeviceTable {
    fn to_device(&self) -> SimulatedDevice {
        SimulatedDevice {
            name: self.name.to_string(),
            compute_units: self.compute_units.0,
            integrated: self.integrated,
            strength: self.strength,
        }
    }
}

impl ProcessorTable {
    fn all_products(&self) -> Result<Vec<Product>, Problem> {
        let lists = [
            (&self.products, Strength::Documented),
            (&self.unverified_products, Strength::Unverified),
        ];
        let mut products = Vec::new();
        for (names, strength) in lists {
            for name in names {
                if product_key(name).is_empty() {
                    return Err(
                        name.problem(format!("`{}` names no particular product", name.as_str()))
                    );
                }
                products.push(Product { name: name.to_string(), strength });
            }
        }
        Ok(products)
    }

    fn has_only_products(&self) -> bool {
        matches!(
            self,
            Self {
                architecture: None,
                elf_machine: None,
                features: None,
                device: None,
                members,
                products: _,
                unverified_products: _,
                code_names: None,
                logic: None,
                borrow_from: None,
                tuned_as: None,
                min_code_object: None,
                runs_code_of: None,
                simd: None,
                strength: None,
                source: None,
            } if members.is_empty()
        )
    }
}

fn add_products(known: &mut Processor, table: &Located<ProcessorTable>) -> Result<(), Problem> {
    if !table.has_only_products() {
        return Err(table.problem(
            "without `architecture`, this table can only add `products` and `unverified-products`",
        ));
    }
    let mut products = table.all_products()?;
    products.retain(|new| {
        known.products.iter().all(|old| product_key(&old.name) != product_key(&new.name))
    });
    known.products.extend(products);
    Ok(())
}

/// Checks the processor at `index`. `earlier` are the indexes of those that were checked before.
fn check_against_others(
    processors: &[Processor],
    index: usize,
    earlier: &[usize],
) -> Result<(), String> {
    let processor = &processors[index];
    for (other_index, other) in processors.iter().enumerate() {
        let name = &other.name;
        if other.elf_machine == processor.elf_machine && earlier.contains(&other_index) {
            return Err(format!("{name} has the same `elf-machine`"));
        }
        if processor.members.contains(name) && other.is_generic() {
            return Err(format!("the member {name} is itself generic"));
        }
        if processor.runs_code_of.as_ref() == Some(name)
            && other.architecture != processor.architecture
        {
            return Err(format!("{name} has another architecture, so its code cannot be run"));
        }
        if processor.tuning.borrow_from.as_ref() == Some(name) && other.tuning.logic.is_empty() {
            return Err(format!("{name} has no `logic` to borrow"));
        }
    }
    Ok(())
}

/// Tells the processor at `index` which generic targets it runs. If it is generic itself, it gets
/// the device of its first member.
fn link_generic_targets(processors: &mut [Processor], index: usize) {
    let name = &processors[index].name;
    let generics = processors.iter().filter(|generic| generic.members.contains(name));
    processors[index].generic_machines = generics.map(|generic| generic.elf_machine).collect();
    let first_member = processors[index].members.first();
    if let Some(member) = processors.iter().find(|other| Some(&other.name) == first_member) {
        processors[index].device = member.device.clone();
    }
}
