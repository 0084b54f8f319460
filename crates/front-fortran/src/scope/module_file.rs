//! Reads gfortran's module files, which are compressed lists in parentheses.
//!
//! The lists at the top are: operators, user operators, generic names, common blocks, equivalences, reductions,
//! symbols, and the public names of those. A symbol is a number, its name, its module, a label, a scope, and a list.
//! Each is entered under `#` and its number too, since private ones are still part of interfaces and blocks.

use super::lists::{Item, parse};
use super::{
    Binding, Common, Interface, Role, ScopeKind, Scopes, Symbol, external_symbol, generic_key, module_symbol, type_key,
};
use crate::tree::{Argument, ScopeId, Term, Triplet, TypeSpec};
use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;

/// gfortran 8 to 14 write version 15, and gfortran 15 writes version 16.
const VERSIONS: [&str; 2] = ["GFORTRAN module version '15'", "GFORTRAN module version '16'"];
const LARGEST_FILE: u64 = 256 << 20;
/// The operators of the first list, each of which is there once for each of its spellings.
const OPERATORS: &str = "+ - + - * / ** // .and. .or. .eqv. .neqv. == == /= /= > > >= >= < < <= <= .not. =";
const UNREAD: Term = Term::Other("an expression in a module file");

/// Fills the scope of a module from its file.
pub fn read(scopes: &mut Scopes, id: ScopeId, path: &Path) -> Option<()> {
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(std::fs::File::open(path).ok()?).take(LARGEST_FILE).read_to_end(&mut bytes).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let (head, body) = text.split_once('\n')?;
    VERSIONS.iter().find(|version| head.starts_with(**version))?;
    let sections = parse(body)?;
    let [operators, own_operators, generics, blocks, equivalences, _, entries, names] = &sections[..] else {
        return None;
    };
    let entries = Entries(entries.list().chunks_exact(6).map(|entry| (entry[0].word(), entry)).collect());
    for (number, entry) in &entries.0 {
        let mut symbol = entries.symbol(entry).unwrap_or_else(unknown);
        symbol.identity = format!("{}:{}", entry[2].word(), entry[1].word());
        symbol.label = Some(label(entry));
        symbol.attributes.extend((entry[2].word() == "(intrinsic)").then(|| "intrinsic".into()));
        match entry[5].list().first()?.list().first()?.word() {
            "DERIVED" => {
                symbol.role = Role::Type(entries.derived_type(scopes, id, entry)?);
                scopes[id].symbols.insert(type_key(number), symbol.clone());
            }
            "PROCEDURE" => symbol.interface = entries.interface(scopes, id, entry),
            _ => {}
        }
        scopes[id].symbols.insert(format!("#{number}"), symbol);
    }
    for variable in equivalences.list().iter().flat_map(Item::list).filter_map(|member| member.list().get(3)) {
        scopes.declare(id, &key(variable)).attributes.insert("equivalence".into());
    }
    for name in names.list().chunks_exact(3) {
        let symbol = scopes[id].symbols.get(&key(&name[2])).filter(|_| name[1].word() == "0");
        let (symbol, name) = (symbol.cloned().unwrap_or_else(unknown), name[0].word().to_ascii_lowercase());
        let key = if matches!(symbol.role, Role::Type(_)) { type_key(&name) } else { name };
        scopes[id].symbols.insert(key, symbol);
    }
    for block in blocks.list() {
        let [name, first, _, _, label, ..] = block.list() else { return None };
        let next = |member: &&Item| entries.0.get(member.word())?[5].list().get(4).filter(|next| next.word() != "0");
        let members = std::iter::successors(Some(first), next).take(entries.0.len()).map(key).collect();
        let label = Some(label.word().to_owned()).filter(|label| !label.is_empty());
        scopes[id].blocks.insert(name.word().replace("__BLNK__", ""), Common { members, label });
    }
    let mut generic = |name: &str, specifics: &[Item]| {
        // A type is listed as its own constructor.
        let is_type = |own: &Item| scopes[id].symbols.contains_key(&type_key(own.word()));
        let specifics = Vec::from_iter(specifics.iter().filter(|own| !is_type(own)).map(key));
        let symbol = scopes.declare(id, &generic_key(name));
        symbol.role = Role::Unknown("it is generic");
        symbol.specifics.extend(specifics);
    };
    for (operator, specifics) in OPERATORS.split(' ').zip(operators.list()) {
        generic(&format!("operator({operator})"), specifics.list());
    }
    for entry in own_operators.list() {
        generic(&format!("operator(.{}.)", entry.list().first()?.word()), entry.list().get(2..)?);
    }
    for entry in generics.list() {
        generic(entry.list().first()?.word(), entry.list().get(2..)?);
    }
    Some(())
}

fn key(number: &Item) -> String {
    format!("#{}", number.word())
}

fn unknown() -> Symbol {
    Symbol {
        role: Role::Unknown("it is defined in another file, and is no number or array of numbers"),
        ..Symbol::default()
    }
}

/// The words come after a flavour, an intent, and five other fields.
fn attributes(list: &Item) -> BTreeSet<String> {
    let intent = list.list().get(1).map(|intent| format!("intent({})", intent.word()));
    let words = list.list().iter().skip(7).map(|word| word.word().to_owned());
    words.chain(intent).map(|word| word.to_ascii_lowercase().replace("is_bind_c", "bind")).collect()
}

/// The linker's name of a symbol.
fn label(entry: &[Item]) -> String {
    let list = entry[5].list().first().map_or(&[][..], Item::list);
    let has = |wanted: &str| list.iter().any(|word| word.word() == wanted);
    match entry[3].word() {
        "" if (has("EXTERNAL") || has("BODY")) && !has("MODULE_PROCEDURE") => external_symbol(entry[1].word()),
        "" => module_symbol(entry[2].word(), entry[1].word()),
        label => label.into(),
    }
}

/// The symbols by their numbers. The fields of each are: attributes, components, type, the scope of its dummies, the
/// next member of its block, a list of dummies, any value, the shape, the result, and the procedures bound to it.
struct Entries<'a>(BTreeMap<&'a str, &'a [Item<'a>]>);

impl Entries<'_> {
    fn symbol(&self, entry: &[Item]) -> Option<Symbol> {
        let (name, fields) = (entry[1].word(), entry[5].list());
        let is_constant = match fields.first()?.list().first()?.word() {
            "VARIABLE" => false,
            "PARAMETER" => true,
            "PROCEDURE" => {
                let mut symbol = self.entity(name, fields.get(2)?, &Item::List(Vec::new()), &fields[0])?;
                symbol.role = Role::Unknown("its body is not in this file");
                symbol.attributes.insert("procedure".into());
                return Some(symbol);
            }
            _ => return None,
        };
        let mut symbol = self.entity(name, fields.get(2)?, fields.get(6 + usize::from(is_constant))?, &fields[0])?;
        if is_constant {
            symbol.attributes.insert("parameter".into());
            symbol.value = Some(constant(fields.get(6)?).unwrap_or(UNREAD));
        }
        Some(symbol)
    }

    /// The dummies and the result of a procedure, if it has an explicit interface.
    fn interface(&self, scopes: &mut Scopes, module: ScopeId, entry: &[Item]) -> Option<Interface> {
        let [words, _, ty, _, _, dummies, shape, result, ..] = entry[5].list() else { return None };
        if let Some(model) = ty.list().get(2).filter(|model| model.word() != "0") {
            return Some(Interface::Named(key(model)));
        }
        (words.list().get(3)?.word() != "UNKNOWN").then_some(())?;
        let id = scopes.add(ScopeKind::Interface, entry[1].word(), Some(module), 0..0);
        let body = &mut scopes[id];
        (body.symbol, body.attributes) = (label(entry), attributes(words));
        (body.is_elemental, body.is_pure) = (body.is("elemental"), body.is("pure"));
        for dummy in dummies.list().iter().map(|number| self.0.get(number.word())) {
            let name = dummy.map_or("$label", |dummy| dummy[1].word());
            body.symbols.insert(name.into(), dummy.and_then(|dummy| self.symbol(dummy)).unwrap_or_else(unknown));
            body.dummies.push(name.into());
        }
        if body.is("function") {
            body.result = self.0.get(result.word()).unwrap_or(&entry)[1].word().into();
            let mut symbol = self.entity(&body.result, ty, shape, words).unwrap_or_else(unknown);
            symbol.attributes.retain(|word| word == "allocatable" || word == "pointer");
            symbol.attributes.insert("result".into());
            body.symbols.insert(body.result.clone(), symbol);
        }
        Some(Interface::Body(id))
    }

    /// A component is a number, its name, its type, its shape, two lists of parameters, its attributes, its access,
    /// and its initial value.
    fn derived_type(&self, scopes: &mut Scopes, module: ScopeId, entry: &[Item]) -> Option<ScopeId> {
        let (fields, name) = (entry[5].list(), entry[1].word().to_ascii_lowercase());
        let (id, components) = (scopes.add(ScopeKind::Type, &name, Some(module), 0..0), fields.get(1)?.list());
        let members = &mut scopes[id];
        for component in components {
            let [_, name, ty, shape, _, _, attributes, rest @ ..] = component.list() else { return None };
            let mut symbol = self.entity(name.word(), ty, shape, attributes).unwrap_or_else(unknown);
            symbol.identity = name.word().into();
            let value = rest.get(1).and_then(|value| value.list().first());
            symbol.value = value.map(|form| if form.word() == "NULL" { Term::NULL } else { UNREAD });
            members.symbols.insert(name.word().into(), symbol);
            members.order.push(name.word().into());
        }
        // The first component of an extension is its parent.
        if fields[0].list().get(6)?.word() != "0" {
            members.extends = Some(components.first()?.list().get(2)?.list().get(1)?.word().into());
            members.attributes.insert("extension".into());
        }
        // A type with components has a word for their access too.
        let bound = fields.get(8 + usize::from(!components.is_empty()))?.list();
        members.attributes.extend(bound.first().filter(|finals| !finals.list().is_empty()).map(|_| "final".into()));
        // Those with names, the user's own operators, and the others by their numbers.
        for (k, binding) in
            (1..4).flat_map(|k| bound.get(k).map_or(&[][..], Item::list).iter().map(move |own| (k, own)))
        {
            let [name, fields] = binding.list() else { return None };
            let key = match k {
                1 => name.word().to_owned(),
                2 => format!("operator(.{}.)", name.word()),
                _ => format!("operator({})", OPERATORS.split(' ').nth(name.word().parse().ok()?)?),
            };
            if fields.list().get(3)?.word() == "GENERIC" {
                let specifics = fields.list().last()?.list().iter().skip(1).step_by(2);
                members
                    .generics
                    .entry(generic_key(&key))
                    .or_default()
                    .extend(specifics.map(|own| own.word().to_owned()));
            }
        }
        for binding in bound.get(1).map_or(&[][..], Item::list) {
            let [name, fields] = binding.list() else { return None };
            let name = name.word().to_owned();
            if let [_, _, pass, kind, _, dummy, _, procedure] = fields.list()
                && kind.word() == "SPECIFIC"
            {
                let passed = (pass.word() == "PASS").then(|| dummy.word().into());
                members.bindings.insert(name, Binding { procedure: key(procedure), passed });
            }
        }
        Some(id)
    }

    fn entity(&self, name: &str, ty: &Item, shape: &Item, words: &Item) -> Option<Symbol> {
        let [base, kind, rest @ ..] = ty.list() else { return None };
        let ty = match (base.word(), kind.word()) {
            ("DERIVED", number) => TypeSpec::Derived(number.into(), false),
            ("CLASS", container) => self.class_of_scalar(container)?,
            ("CHARACTER", "1") => {
                let is_deferred = rest.iter().any(|word| word.word() == "DEFERRED_CL");
                let length = rest.get(4)?.list().first().and_then(|length| self.term(length));
                let open = if is_deferred { Term::Triplet(Box::default()) } else { Term::Star };
                TypeSpec::Intrinsic("character".into(), Some(length.unwrap_or(open)))
            }
            ("CHARACTER", _) => TypeSpec::Other,
            (base, kind) => TypeSpec::Intrinsic(base.to_ascii_lowercase(), Some(Term::integer(kind))),
        };
        let shape = match shape.list() {
            [] => Vec::new(),
            [_, corank, form, bounds @ ..] if corank.word() == "0" && form.word() != "ASSUMED_RANK" => {
                let open = (form.word() == "ASSUMED_SIZE").then_some(Term::Star);
                let pair = |pair: &[Item]| Triplet {
                    first: self.term(&pair[0]),
                    last: self.term(&pair[1]).or(open.clone()),
                    step: None,
                };
                bounds.chunks_exact(2).map(pair).collect()
            }
            _ => return None,
        };
        let symbol =
            Symbol { name: name.into(), ty: Some(ty), shape, attributes: attributes(words), ..Symbol::default() };
        (!symbol.is("cray_pointee proc_pointer")).then_some(symbol)
    }

    /// The first component of a container has the declared type, and any shape. Its name tells of pointers and allocatables.
    fn class_of_scalar(&self, container: &str) -> Option<TypeSpec> {
        let entry = self.0.get(container)?;
        let [_, _, ty, shape, ..] = entry[5].list().get(1)?.list().first()?.list() else { return None };
        let is_plain = entry[1].word().ends_with("_t") && shape.list().is_empty();
        Some(if is_plain { TypeSpec::Derived(ty.list().get(1)?.word().into(), true) } else { TypeSpec::Other })
    }

    /// A bound or a length, unless it is left out.
    fn term(&self, item: &Item) -> Option<Term> {
        (!item.list().is_empty()).then(|| constant(item).or_else(|| self.formula(item)).unwrap_or(UNREAD))
    }

    fn formula(&self, item: &Item) -> Option<Term> {
        let [form, _, _, first, second, rest @ ..] = item.list() else { return None };
        let part = |item| self.term(item).map(Box::new);
        Some(match (form.word(), first.word()) {
            ("VARIABLE", number) => {
                let is_whole =
                    |part: &Item| part.list().get(1).and_then(|how| how.list().first()).map(Item::word) == Some("FULL");
                let entry = self.0.get(number).filter(|_| second.list().iter().all(is_whole))?;
                Term::Name(if entry[2].word().is_empty() { entry[1].word().into() } else { key(first) })
            }
            ("OP", "PARENTHESES") => Term::Parentheses(part(second)?),
            ("OP", "UMINUS") => Term::Unary("-".into(), part(second)?),
            ("OP", word) => {
                let signs = [("PLUS", "+"), ("MINUS", "-"), ("TIMES", "*"), ("DIVIDE", "/")];
                Term::Binary(signs.iter().find(|pair| pair.0 == word)?.1.into(), part(second)?, part(rest.first()?)?)
            }
            ("FUNCTION", number) => {
                let name = self.0.get(number).filter(|entry| entry[2].word() == "(intrinsic)")?[1].word();
                let terms = second.list().iter().map_while(|argument| self.term(argument.list().get(1)?));
                let arguments = terms.map(|term| Argument { keyword: None, term, text: String::new() });
                Term::Apply(Term::Name(name.into()).into(), arguments.collect(), Default::default())
            }
            _ => return None,
        })
    }
}

fn constant(item: &Item) -> Option<Term> {
    let [form, ty, _, first, rest @ ..] = item.list() else { return None };
    if form.word() == "ARRAY" {
        return first
            .list()
            .iter()
            .map(|element| constant(element.list().first()?))
            .collect::<Option<_>>()
            .map(Term::List);
    }
    let [base, kind, ..] = ty.list() else { return None };
    let number = |item: &Item| {
        let (sign, digits) = item.word().strip_prefix('-').map_or(("+", item.word()), |digits| ("-", digits));
        let digits = match digits.split_once('@') {
            Some((fraction, exponent)) => format!("0x{fraction}p{}", exponent.parse::<i32>().ok()?.checked_mul(4)?),
            None => digits.into(),
        };
        Some(Box::new(Term::Unary(sign.into(), Term::Number(digits, Some(Term::integer(kind.word()).into())).into())))
    };
    match (form.word(), base.word()) {
        ("CONSTANT", "INTEGER" | "REAL") => number(first).map(|term| *term),
        ("CONSTANT", "COMPLEX") => Some(Term::Complex(number(first)?, number(rest.first()?)?)),
        ("CONSTANT", "LOGICAL") => Some(Term::Logical(first.word() != "0")),
        _ => None,
    }
}
