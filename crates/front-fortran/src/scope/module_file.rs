//! Reads gfortran's module files, which are compressed lists in parentheses.
//!
//! The lists at the top are: operators, user operators, generic names, common blocks, equivalences, reductions,
//! symbols, and the public names of those. A symbol is a number, its name, its module, a label, a scope, and a list.

use super::{Role, ScopeId, ScopeKind, Scopes, Symbol, TypeSpec, type_key};
use crate::syntax::{Term, Triplet};
use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

/// gfortran 8 to 14 write version 15, and gfortran 15 writes version 16.
const VERSIONS: [&str; 2] = ["GFORTRAN module version '15'", "GFORTRAN module version '16'"];
const LARGEST_FILE: u64 = 256 << 20;
const DEEPEST: usize = 200;

enum Item<'a> {
    Word(&'a str),
    List(Vec<Item<'a>>),
}

impl<'a> Item<'a> {
    fn word(&self) -> &'a str {
        if let Item::Word(word) = self { word } else { "" }
    }

    fn list(&self) -> &[Item<'a>] {
        if let Item::List(items) = self { items } else { &[] }
    }
}

fn parse(mut text: &str) -> Option<Vec<Item<'_>>> {
    let mut open = vec![Vec::new()];
    loop {
        text = text.trim_start();
        let Some(first) = text.chars().next() else { return open.pop().filter(|_| open.is_empty()) };
        let (item, length) = match first {
            '(' if open.len() < DEEPEST => {
                open.push(Vec::new());
                text = &text[1..];
                continue;
            }
            '(' => return None,
            ')' => (Item::List(open.pop()?), 1),
            '\'' => {
                let mut end = 0;
                while text[end..].starts_with('\'') {
                    end += text[end + 1..].find('\'')? + 2;
                }
                (Item::Word(&text[1..end - 1]), end)
            }
            _ => {
                let end = text.find(|c: char| c.is_whitespace() || "()".contains(c)).unwrap_or(text.len());
                (Item::Word(&text[..end]), end)
            }
        };
        open.last_mut()?.push(item);
        text = &text[length..];
    }
}

/// Fills the scope of a module from its file.
pub fn read(scopes: &mut Scopes, id: ScopeId, path: &Path) -> Option<()> {
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(std::fs::File::open(path).ok()?).take(LARGEST_FILE).read_to_end(&mut bytes).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let (head, body) = text.split_once('\n')?;
    VERSIONS.iter().find(|version| head.starts_with(**version))?;
    let sections = parse(body)?;
    let [_, _, generics, _, _, _, entries, names] = &sections[..] else { return None };

    let mut symbols = BTreeMap::new();
    for entry in entries.list().chunks_exact(6) {
        let (number, fields) = (entry[0].word(), entry[5].list());
        let mut symbol = symbol(entry[1].word(), fields).unwrap_or_else(unknown);
        symbol.identity = format!("{}:{}", entry[2].word(), entry[1].word());
        if fields.first()?.list().first()?.word() == "DERIVED" {
            symbol.role = Role::Type(derived_type(scopes, id, fields.get(1)?)?);
            scopes[id].symbols.insert(type_key(number), symbol.clone());
        }
        symbols.insert(number, symbol);
    }
    for name in names.list().chunks_exact(3) {
        let symbol = symbols.get(name[2].word()).filter(|_| name[1].word() == "0").cloned().unwrap_or_else(unknown);
        let name = name[0].word().to_ascii_lowercase();
        let key = if matches!(symbol.role, Role::Type(_)) { type_key(&name) } else { name };
        scopes[id].symbols.insert(key, symbol);
    }
    for generic in generics.list() {
        scopes.declare(id, generic.list().first()?.word()).role = Role::Unknown("it is generic");
    }
    Some(())
}

fn unknown() -> Symbol {
    Symbol {
        role: Role::Unknown("it is defined in another file, and is no number or array of numbers"),
        ..Symbol::default()
    }
}

/// The fields are: attributes, components, type, two for dummies, a list of those, any value, and the shape.
fn symbol(name: &str, fields: &[Item]) -> Option<Symbol> {
    let is_constant = match fields.first()?.list().first()?.word() {
        "VARIABLE" => false,
        "PARAMETER" => true,
        "PROCEDURE" => {
            return Some(Symbol { role: Role::Unknown("its body is not in this file"), ..Symbol::default() });
        }
        _ => return None,
    };
    let mut symbol = entity(name, fields.get(2)?, fields.get(6 + usize::from(is_constant))?, &fields[0])?;
    if is_constant {
        symbol.attributes.insert("parameter".into());
        symbol.value = Some(constant(fields.get(6)?)?);
    }
    Some(symbol)
}

/// A component is a number, its name, its type, its shape, two lists of parameters, and its attributes.
fn derived_type(scopes: &mut Scopes, module: ScopeId, components: &Item) -> Option<ScopeId> {
    let members = scopes.add(ScopeKind::Type, "", Some(module), 0..0);
    for component in components.list() {
        let [_, name, ty, shape, _, _, attributes, ..] = component.list() else { return None };
        let mut symbol = entity(name.word(), ty, shape, attributes).unwrap_or_else(unknown);
        symbol.identity = name.word().into();
        scopes[members].symbols.insert(name.word().into(), symbol);
    }
    // The first component of an extension is its parent.
    let first = components.list().first().map(|component| component.list()).unwrap_or_default();
    if let [_, _, ty, ..] = first
        && let [kind, parent, ..] = ty.list()
        && kind.word() == "DERIVED"
    {
        scopes[members].extends = Some(parent.word().into());
    }
    Some(members)
}

fn entity(name: &str, ty: &Item, shape: &Item, attributes: &Item) -> Option<Symbol> {
    let attributes = attributes.list().iter().skip(7).map(|word| word.word().to_ascii_lowercase()).collect();
    let [base, kind, ..] = ty.list() else { return None };
    let ty = match base.word() {
        "DERIVED" => TypeSpec::Derived(kind.word().into(), false),
        base => TypeSpec::Intrinsic(base.to_ascii_lowercase(), Some(Term::integer(kind.word()))),
    };
    let shape = match shape.list() {
        [] => Vec::new(),
        [_, corank, form, bounds @ ..] if corank.word() == "0" => {
            let pair = |pair: &[Item]| match form.word() {
                "DEFERRED" => Some(Triplet::default()),
                "EXPLICIT" => {
                    Some(Triplet { first: Some(constant(&pair[0])?), last: Some(constant(&pair[1])?), step: None })
                }
                _ => None,
            };
            bounds.chunks_exact(2).map(pair).collect::<Option<_>>()?
        }
        _ => return None,
    };
    let symbol = Symbol { name: name.into(), ty: Some(ty), shape, attributes, ..Symbol::default() };
    (!symbol.is("cray_pointee proc_pointer")).then_some(symbol)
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
