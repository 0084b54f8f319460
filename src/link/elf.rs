//! What the link needs to know of an object or a shared library.

use object::{Object as _, ObjectKind, ObjectSection, ObjectSymbol, SymbolKind};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Symbols {
    /// The global ones, each with whether it is weak. Common ones count.
    defined: BTreeSet<(String, bool)>,
    undefined: BTreeSet<String>,
    /// Each with its size.
    local: BTreeSet<(String, u64)>,
}

pub const SECTION: &str = ".stayput";

impl Symbols {
    pub fn defined(&self) -> impl Iterator<Item = &String> {
        self.defined.iter().map(|(name, _)| name)
    }

    pub fn undefined(&self) -> impl Iterator<Item = &String> {
        self.undefined.iter()
    }

    /// Whether a relocatable link of objects with the symbols `parts`, and of nothing else, gives these.
    pub fn is_union<'a>(&self, parts: impl Iterator<Item = &'a Symbols>) -> bool {
        let mut all = Symbols::default();
        for part in parts.cloned() {
            all.defined.extend(part.defined);
            all.undefined.extend(part.undefined);
            all.local.extend(part.local);
        }
        self.defined == all.defined && self.local == all.local && self.undefined.is_subset(&all.undefined)
    }
}

pub struct Elf<'a> {
    pub symbols: Symbols,
    /// Those that a shared library needs.
    pub libraries: Vec<String>,
    /// The contents of the section for payloads.
    pub payloads: &'a [u8],
    /// It holds no machine code, only gcc's form for `-flto`, and its real symbols are hidden in that.
    pub is_slim: bool,
}

/// None if `bytes` are no ELF file, or a damaged one.
pub fn read(bytes: &[u8]) -> Option<Elf<'_>> {
    let file = object::File::parse(bytes).ok()?;
    let text = |name| String::from_utf8_lossy(name).into_owned();
    let mut symbols = Symbols::default();
    let table = if file.kind() == ObjectKind::Dynamic { file.dynamic_symbol_table() } else { file.symbol_table() };
    // Without its section headers, a shared library still has symbols, but not where they are looked for here.
    if file.kind() == ObjectKind::Dynamic && table.is_none() {
        return None;
    }
    for symbol in table.iter().flat_map(object::ObjectSymbolTable::symbols) {
        let name = text(symbol.name_bytes().ok()?);
        if name.is_empty() || name.starts_with(".L") || matches!(symbol.kind(), SymbolKind::File | SymbolKind::Section)
        {
            continue;
        } else if symbol.is_undefined() {
            symbols.undefined.insert(name);
        } else if symbol.is_global() {
            symbols.defined.insert((name, symbol.is_weak()));
        } else {
            symbols.local.insert((name, symbol.size()));
        }
    }
    let libraries = file.import_libraries().ok()?.map(|library| Some(text(library.ok()?.name())));
    let payloads = file.section_by_name(SECTION).and_then(|section| section.data().ok());
    let is_slim = symbols.defined().any(|name| name == "__gnu_lto_slim");
    Some(Elf { libraries: libraries.collect::<Option<_>>()?, payloads: payloads.unwrap_or_default(), is_slim, symbols })
}
