//! Finds the instructions in code objects that the simulator lacks, without running any.

use std::collections::BTreeMap;

use rocsmith_diagnostic::Result;
use rocsmith_formats::code_object::CodeObject;

use crate::decoder::code_at;
use crate::dialect::Dialect;
use crate::disassembly::{Disassembler, ELF_HEADER_BYTES, instructions, object_with};
use crate::isa::{Form, Instruction, Line, form, likely_length};

/// `s_nop 0`, twice. It follows each example, so that one whose length was guessed too short does
/// not swallow the next.
const SEPARATOR: [u8; 8] = [0, 0, 0x80, 0xbf, 0, 0, 0x80, 0xbf];

/// The instructions of any number of code objects for one processor.
#[derive(Default)]
pub struct Census {
    /// The ELF header of one of them, which tells the disassembler the processor.
    header: Vec<u8>,
    /// For waves of 32 and of 64, the dialect and the forms that were met.
    sizes: [Option<(Dialect, Forms)>; 2],
}

type Forms = foldhash::HashMap<Form, Occurrences>;

#[derive(Clone)]
struct Occurrences {
    /// The encoding that sorts first, so that the example does not depend on the order of files.
    example: Vec<u8>,
    count: u64,
}

/// Instructions that the simulator refuses for one reason.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unmodelled {
    /// What a fault would say.
    pub reason: String,
    /// One of them, as `llvm-objdump` shows it.
    pub example: String,
    /// How many there are.
    pub count: u64,
}

impl Census {
    /// Counts the instructions of every function. `None` if the processor is not modelled.
    pub fn of(bytes: &[u8], object: &CodeObject) -> Option<Self> {
        let mut census = Self { header: bytes[..ELF_HEADER_BYTES].to_vec(), ..Self::default() };
        let kernels = object.kernels.values();
        let wave_sizes = BTreeMap::from_iter(
            kernels.map(|kernel| (kernel.code.end, kernel.descriptor.wavefront_size)),
        );
        for function in &object.functions {
            // A function that kernels call has their wave size.
            let size = wave_sizes.get(&function.end).or(wave_sizes.values().next());
            let wave64 = size == Some(&64);
            let dialect = Dialect::of(object, wave64)?;
            let (_, forms) =
                census.sizes[usize::from(wave64)].get_or_insert((dialect, Forms::default()));
            let mut code = code_at(bytes, object, function);
            while !code.is_empty() {
                let (encoding, rest) = code.split_at(likely_length(dialect.generation, code));
                let first = || Occurrences { example: encoding.to_vec(), count: 0 };
                forms.entry(form(dialect.generation, encoding)).or_insert_with(first).count += 1;
                code = rest;
            }
        }
        Some(census)
    }

    /// Adds the census of further code objects for the same processor.
    pub fn add(&mut self, more: Self) {
        self.header = more.header;
        for (own, more) in self.sizes.iter_mut().zip(more.sizes) {
            let Some((dialect, more)) = more else { continue };
            let (_, forms) = own.get_or_insert((dialect, Forms::default()));
            for (form, Occurrences { example, count }) in more {
                let first = || Occurrences { example: example.clone(), count: 0 };
                let known = forms.entry(form).or_insert_with(first);
                known.count += count;
                if example < known.example {
                    known.example = example;
                }
            }
        }
    }

    /// How many instructions were counted.
    pub fn instructions(&self) -> u64 {
        let forms = self.sizes.iter().flatten().flat_map(|(_, forms)| forms.values());
        forms.map(|occurrences| occurrences.count).sum()
    }

    /// What would fault if it were reached, sorted by reason.
    pub fn unmodelled(&self, disassembler: &dyn Disassembler) -> Result<Vec<Unmodelled>> {
        let mut found = BTreeMap::new();
        for (dialect, forms) in self.sizes.iter().flatten() {
            let examples = BTreeMap::from_iter(
                forms.values().map(|occurrences| (&occurrences.example, occurrences.count)),
            );
            let code = examples.keys().flat_map(|example| example.iter().chain(&SEPARATOR));
            let object = object_with(&self.header, &Vec::from_iter(code.copied()));
            let disassembly = disassembler.disassemble(&object)?;
            let texts = BTreeMap::from_iter(instructions(&disassembly));
            for (encoding, count) in examples {
                let text = texts.get(encoding).copied();
                let Some((reason, example)) = refusal(encoding, text, *dialect) else { continue };
                let first = || Unmodelled { reason: reason.clone(), example, count: 0 };
                found.entry(reason.clone()).or_insert_with(first).count += count;
            }
        }
        Ok(found.into_values().collect())
    }
}

/// Why the simulator refuses an encoding with this `text`, and how to show it.
fn refusal(encoding: &[u8], text: Option<&str>, dialect: Dialect) -> Option<(String, String)> {
    let words = Vec::from_iter(encoding.as_chunks().0.iter().copied().map(u32::from_le_bytes));
    match text {
        // Linkers and compilers fill the gaps between functions with these.
        Some("s_code_end") => None,
        _ if words == [0] => None,
        Some(text) => {
            let instruction =
                Instruction::decode(Line { address: 0, text, word: words[0] }, dialect);
            instruction.unknown().map(|reason| (reason.to_owned(), text.to_owned()))
        }
        None => {
            let words = Vec::from_iter(words.iter().map(|word| format!("{word:08X}")));
            Some(("the disassembler knows no such instruction".into(), words.join(" ")))
        }
    }
}
