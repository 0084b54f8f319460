//! The declarations at file scope, and which of them libclang has read as the user's compiler does.
//!
//! gcc's headers use types and built-in functions that clang lacks. Macros stand in for the types, and the bodies of
//! the headers' inline functions are taken out. An error that remains spoils its declaration, and each that names what
//! a spoilt one declares, since clang then recovers in silence.

use super::dialect::Dialect;
use super::nesting::is_too_deep;
use super::tokens::{Source, blank};
use crate::Error;
use crate::clang::{Complaint, Cursor, Translation};
use crate::error::refuse;
use clang_sys::*;
use std::collections::HashSet;
use std::ops::Range;

const QUADRUPLE: &str = if cfg!(target_arch = "x86_64") { "__float128" } else { "long double" };

/// gcc's keywords, for which the C library has typedefs if another compiler reads it.
const STAND_INS: [(&str, &str); 6] = [
    ("_Float32", "float"),
    ("_Float64", "double"),
    ("_Float32x", "double"),
    ("_Float64x", "long double"),
    ("__float80", "long double"),
    ("_Float128", QUADRUPLE),
];

/// Attributes that change layouts or symbols in ways that are not modelled.
const REFUSED: [&str; 9] =
    ["overloadable", "scalar_storage_order", "hardbool", "ms_struct", "gcc_struct", "copy", "weakref", "symver", "omp"];

/// All from one `;` or function's body at file scope up to the next.
#[derive(Clone)]
pub struct Declaration<'t> {
    pub tokens: Range<usize>,
    /// The `{` of a function's body.
    pub body: Option<usize>,
    pub cursors: Vec<Cursor<'t>>,
    pub is_system: bool,
    pub is_spoilt: bool,
    /// It is an inline function of a system header, whose body libclang has not seen.
    pub is_left_out: bool,
}

pub struct Parsed {
    translation: Translation,
    complaints: Vec<Complaint>,
    pieces: Vec<Declaration<'static>>,
}

impl Declaration<'_> {
    /// Its tokens but for a function's body.
    pub fn head(&self) -> Range<usize> {
        self.tokens.start..self.body.unwrap_or(self.tokens.end)
    }
}

/// Whether the `{` at `brace` opens a function's body, in a declaration that begins at `start` and has no `=`.
fn opens_body(source: &Source, start: usize, brace: usize) -> bool {
    let mut end = brace;
    while end > start && source.word(end - 1) == ")" {
        match source.tokens[end - 1].partner.checked_sub(1) {
            Some(word) if source.is_attribute(word) => end = word,
            _ => return true,
        }
    }
    end <= start || source.word(end - 1) == "]"
}

/// The declarations as tokens alone show them. A function in the old style is in several pieces.
fn pieces(source: &Source) -> Vec<Declaration<'static>> {
    let (mut pieces, mut start, mut has_initialiser) = (Vec::new(), 0, false);
    for at in source.outermost(0..source.tokens.len()) {
        has_initialiser |= source.word(at) == "=";
        let body = (source.word(at) == "{" && !has_initialiser && opens_body(source, start, at)).then_some(at);
        if body.is_some() || source.word(at) == ";" || source.skip(at) == source.tokens.len() {
            let (tokens, is_system) = (start..source.skip(at), source.is_system(start));
            pieces.push(Declaration {
                tokens,
                body,
                cursors: Vec::new(),
                is_system,
                is_spoilt: false,
                is_left_out: false,
            });
            (start, has_initialiser) = (source.skip(at), false);
        }
    }
    pieces
}

pub fn parse(source: &Source, dialect: &Dialect) -> Result<Parsed, Error> {
    if is_too_deep(source) {
        return refuse("a statement that nests too deeply");
    }
    let (mut text, mut pieces) = (source.text.to_vec(), pieces(source));
    for directive in source.directives.iter().filter(|directive| !directive.is_for_libclang()) {
        blank(&mut text[directive.bytes.clone()]);
    }
    let mut typedefs = HashSet::new();
    for piece in &mut pieces {
        let is_refused =
            |name: &&str| REFUSED.contains(name) && !(piece.is_system && matches!(*name, "copy" | "overloadable"));
        if let Some(name) = source.attributes(piece.tokens.clone()).find(is_refused) {
            return refuse(format!("the attribute `{name}`"));
        }
        if source.is_asm(piece.tokens.start + usize::from(source.word(piece.tokens.start) == "__extension__")) {
            return refuse("assembly at file scope");
        }
        let is_inline = |head| source.words(head).any(|word| matches!(word.trim_matches('_'), "inline" | "static"));
        if let Some(body) = piece.body.filter(|_| piece.is_system && is_inline(piece.head())) {
            let bytes = source.bytes(body..piece.tokens.end);
            blank(&mut text[bytes.clone()]);
            (text[bytes.start], piece.body, piece.is_left_out) = (b';', None, true);
        } else if source.word(piece.tokens.start) == "typedef" {
            typedefs.insert(source.word(piece.tokens.end.saturating_sub(2)));
        }
    }
    let mut flags = ["-x", "c", "-undef", "-nostdinc", "-Wno-everything", "-ferror-limit=0"].map(String::from).to_vec();
    flags.extend(["-fdollars-in-identifiers", "-fno-spell-checking", "-D__malloc__(...)="].map(String::from));
    let missing = STAND_INS.iter().filter(|(name, _)| !typedefs.contains(name));
    flags.extend(missing.map(|(name, ty)| format!("-D{name}={ty}")).chain(dialect.for_libclang.iter().cloned()));
    let attempt = |standard: &str| {
        let flags = [&flags[..], &[format!("-std={standard}")]].concat();
        let (translation, complaints) = Translation::parse_text(&text, &flags)?;
        Ok::<_, Error>(Parsed { translation, complaints, pieces: pieces.clone() })
    };
    if let Some(standard) = &dialect.standard {
        return attempt(standard);
    }
    // Only `auto` without a type is valid in both of the standards that compilers default to, with two meanings.
    let infers_type = |at: usize| source.word(at) == "auto" && source.word(at + 2) == "=";
    if (0..source.tokens.len()).any(infers_type) {
        return refuse("`auto` without a type, and no `-std`");
    }
    let older = attempt("gnu17")?;
    if older.users_errors(source) == 0 {
        return Ok(older);
    }
    let newer = attempt("gnu2x").ok().filter(|newer| newer.users_errors(source) < older.users_errors(source));
    Ok(newer.unwrap_or(older))
}

impl Parsed {
    fn piece_at(&self, source: &Source, offset: usize) -> usize {
        let token = source.token_at(offset);
        self.pieces.partition_point(|piece| piece.tokens.end <= token).min(self.pieces.len().saturating_sub(1))
    }

    fn users_errors(&self, source: &Source) -> usize {
        let pieces = self.complaints.iter().filter_map(|error| self.pieces.get(self.piece_at(source, error.offset)));
        pieces.filter(|piece| !piece.is_system).count()
    }

    /// It fails if a type or a variable of the user's is spoilt, or a function is lost.
    pub fn declarations(&self, source: &Source) -> Result<Vec<Declaration<'_>>, Error> {
        let mut pieces: Vec<Declaration> = self.pieces.clone();
        for cursor in self.translation.top_level() {
            if let Some(piece) = pieces.get_mut(self.piece_at(source, cursor.location().offset())) {
                piece.is_spoilt |= cursor.is_invalid();
                piece.cursors.push(cursor);
            }
        }
        for complaint in &self.complaints {
            if let Some(piece) = pieces.get_mut(self.piece_at(source, complaint.offset)) {
                piece.is_spoilt = true;
            }
        }
        let (mut all, mut spoilt) = (Vec::<Declaration>::new(), HashSet::new());
        for mut piece in pieces {
            piece.is_spoilt |= !spoilt.is_empty() && source.words(piece.tokens.clone()).any(|w| spoilt.contains(w));
            while piece.body.is_some() && !piece.cursors.iter().any(|cursor| cursor.kind() == CXCursor_FunctionDecl) {
                let Some(earlier) = all.pop().filter(|earlier| earlier.body.is_none()) else { break };
                piece.is_spoilt |= earlier.is_spoilt;
                (piece.tokens.start, piece.cursors) = (earlier.tokens.start, earlier.cursors);
            }
            let is_function = piece.cursors.last().is_some_and(|cursor| cursor.kind() == CXCursor_FunctionDecl);
            let defines = |cursor: &Cursor| {
                cursor.body().is_some() && cursor.end().offset() == source.bytes(piece.tokens.clone()).end
            };
            let is_whole = piece.body.is_some() && piece.cursors.last().is_some_and(defines) && is_function;
            if (piece.body.is_some() && !is_whole) || (piece.is_spoilt && !piece.is_system && !is_function) {
                let first =
                    self.complaints.iter().find(|error| error.offset >= source.tokens[piece.tokens.start].start);
                let line = source.tokens[piece.tokens.start].line;
                let why = first.map_or("it uses what libclang could not read", |error| &error.message);
                return Err(Error::Rejected(format!("{}:{}: {why}", source.files[line.file].name(), line.number)));
            }
            if piece.is_spoilt {
                // An error in a function's body leaves its callers as they are.
                let head = source.bytes(piece.head());
                let has_error = self.complaints.iter().any(|error| head.contains(&error.offset));
                if !is_whole || has_error || source.words(piece.head()).any(|word| spoilt.contains(word)) {
                    let enumerators = piece
                        .cursors
                        .iter()
                        .filter(|cursor| cursor.kind() == CXCursor_EnumDecl)
                        .flat_map(|enumeration| enumeration.children());
                    spoilt.extend(enumerators.chain(piece.cursors.iter().copied()).map(Cursor::name));
                }
            }
            all.push(piece);
        }
        Ok(all)
    }
}
